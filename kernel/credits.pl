:- module(credits,
          [ quote/2,                    % +Call, -Quote
            shortfall/3,                % +Call, +Quote, -Message
            settlement/3                % +Quote, +Outcome, -Credits
          ]).
:- use_module(library(error), [must_be/2]).
:- use_module(packs, [first_says/2]).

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

%!  settlement(+Quote:dict, +Outcome:oneof([delivered,undelivered,not_run]), -Credits:dict) is det.
%   Credits is the envelope's account of the charge. A call that ran always pays the base.
settlement(Quote, Outcome, Credits) :-
    _{base: Base0, premium: Premium0, estimated: Estimated} :< Quote,
    due(Outcome, Base0-Premium0, Base-Premium),
    Charged is Base + Premium,
    (   Outcome == not_run
    ->  Saved = 0
    ;   Saved is Estimated - Charged
    ),
    Credits0 = _{charged: Charged, estimated: Estimated, base: Base, premium: Premium, llm: 0, saved: Saved},
    (   Saved > 0
    ->  put_dict(waived_undelivered, Credits0, @(true), Credits)
    ;   Credits = Credits0
    ).

due(delivered, Price, Price).
due(undelivered, Base-_, Base-0).
due(not_run, _, 0-0).
