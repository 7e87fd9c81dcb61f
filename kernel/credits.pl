:- module(credits,
          [ quote/2,                    % +Call, -Quote
            shortfall/3,                % +Call, +Quote, -Message
            draws/2,                    % +Call, -Draws
            settlement/4                % +Quote, +Outcome, +Model, -Credits
          ]).
:- use_module(library(error), [must_be/2]).
:- use_module(library(lists), [nth0/3]).
:- use_module(packs, [first_says/2]).
:- use_module(policy, [like_any/2]).
:- use_module(vocabulary, [effect/2]).

/** <module> Credits: what a call reserves, and what it is charged in the end

Packs set prices through base_price(+Call, -Credits), for passing the gateway,
and premium(+Call, -Credits), for the tool. The first answer of each stands.
*/

:- multifile packs:hook/1.
packs:hook(base_price/2).
packs:hook(premium/2).

%!  quote(+Call:dict, -Quote:dict) is det.
%   Quote has the `base` and `premium` of Call, and their sum, `estimated`, which is what it reserves.
quote(Call, _{base: Base, premium: Premium, estimated: Estimated}) :-
    get_dict(mesh, Call, Mesh),
    price(Mesh, base_price(Call, Base), Base),
    price(Mesh, premium(Call, Premium), Premium),
    Estimated is Base + Premium.

price(Mesh, Hook, Price) :-
    (   first_says(Mesh, Hook)
    ->  must_be(nonneg, Price)
    ;   Price = 0
    ).

%!  shortfall(+Call:dict, +Quote:dict, -Message:string) is semidet.
%   The account's budget does not cover Quote. Call has a `balance` once reserving has fallen short.
shortfall(Call, Quote, Message) :-
    get_dict(balance, Call, Balance),
    Balance \== unlimited,
    get_dict(estimated, Quote, Estimated),
    Estimated > Balance,
    format(string(Message),
           "The call costs ~d and the account has ~d credits left. The operator can raise its budget.",
           [Estimated, Balance]).

%!  draws(+Call:dict, -Draws:dict) is det.
%   The places, among Call's limits, of the allowances that it takes its `credits` from,
%   and of those that count it as one of their `calls`.
draws(Call, _{credits: Credits, calls: Calls}) :-
    findall(Place, allowance(Call, Place, credits), Credits),
    findall(Place, allowance(Call, Place, calls), Calls).

allowance(Call, Place, Unit) :-
    get_dict(limits, Call, Limits),
    nth0(Place, Limits, Limit),
    get_dict(allowance, Limit, _),
    (   get_dict(counting, Limit, Patterns)
    ->  Unit = calls,
        like_any(Call, Patterns)
    ;   get_dict(effects, Limit, Effects)
    ->  Unit = calls,
        effect(Call, Effect),
        memberchk(Effect, Effects)
    ;   Unit = credits
    ).

%!  settlement(+Quote:dict, +Outcome:oneof([delivered,undelivered,not_run]), +Model:nonneg,
%!             -Credits:dict) is det.
%   Credits is the envelope's account of the charge. A call that ran always pays the base,
%   and the credits that it spent on a Model.
settlement(Quote, Outcome, Model, Credits) :-
    _{base: Base0, premium: Premium0, estimated: Estimated} :< Quote,
    due(Outcome, Base0-Premium0, Base-Premium),
    Charged is Base + Premium + Model,
    (   Outcome == not_run
    ->  Saved = 0
    ;   Saved is Estimated - Base - Premium
    ),
    Credits0 = _{charged: Charged, estimated: Estimated, base: Base, premium: Premium, llm: Model,
                 saved: Saved},
    (   Saved > 0
    ->  put_dict(waived_undelivered, Credits0, @(true), Credits)
    ;   Credits = Credits0
    ).

due(delivered, Price, Price).
due(undelivered, Base-_, Base-0).
due(not_run, _, 0-0).
