:- module(leases, [step_terms/3]).      % +Name, +Call, -Terms
:- use_module(library(error), [must_be/2]).
:- use_module(catalog, [catalog_tool/3]).
:- use_module(chain, [verdict/3]).
:- use_module(packs, [error_text/2, first_says/2]).
:- use_module(policy, [bounded/1, judged/2]).
:- use_module(vocabulary, [effect/2, pure/1]).

/** <module> What may be leased, and at what price

A leased step runs for each frame without passing the chain. So it may be
leased only if the chain would allow it on every frame alike. Packs narrow that,
and set the price, through these hooks:

  - unleasable(+Call, -Message): the step may be called, but not leased.
  - frames_per_charge(+Call, -Frames): the price of one call pays for this many frames of the step.
*/

:- multifile packs:hook/1.
packs:hook(unleasable/2).
packs:hook(frames_per_charge/2).

%!  step_terms(+Name:atom, +Call:dict, -Terms:dict) is det.
%   Call is as for verdict/3, with `framewise`: whether the gateway can run the tool on a frame.
%   Terms has the `verdict` `allow`, with the `price` of each so many `frames` and the places of the
%   `allowances` that pay; or `deny`, with a `code` and a `reason`.
step_terms(Name, Call, Terms) :-
    verdict(Name, Call, Verdict),
    catch(bounded(terms(Name, Call, Verdict, Terms)), Ball, undecided(Ball, Terms)).

terms(_, _, Verdict, _{verdict: deny, code: Code, reason: Reason}) :-
    _{verdict: deny, code: Code, reason: Reason} :< Verdict,
    !.
terms(Name, Call0, Verdict, Terms) :-
    get_dict(mesh, Call0, Mesh),
    catalog_tool(Mesh, Name, Tool),
    put_dict(tool, Call0, Tool, Call1),
    judged(Call1, Call),
    (   obstacle(Call, Verdict, Rule, Message)
    ->  denial(Rule, Message, Terms)
    ;   _{quote: Quote, draws: Draws} :< Verdict,
        get_dict(estimated, Quote, Price),
        get_dict(credits, Draws, Allowances),
        charged_every(Mesh, Call, Frames),
        Terms = _{verdict: allow, price: Price, frames: Frames, allowances: Allowances}
    ).

obstacle(Call, _, side_effect, "Only a tool with no side effect, and a result that its arguments fix, is leased.") :-
    \+ ( pure(Call), effect(Call, none) ).
obstacle(Call, _, not_framewise, "Only math.*, signal.* and linalg.* run on frames.") :-
    \+ get_dict(framewise, Call, @(true)).
obstacle(_, Verdict, _, _) :-
    _{verdict: need, key: Key} :< Verdict,
    throw(need(Key)).
obstacle(_, Verdict, needs_approval, "Policy holds each call of the tool for approval.") :-
    get_dict(verdict, Verdict, hold).
obstacle(_, Verdict, counted, "A quota or an allowance counts each call of the tool.") :-
    _{quotas: Quotas, draws: Draws} :< Verdict,
    \+ ( Quotas == [], get_dict(calls, Draws, []) ).
obstacle(Call, _, unleasable, Message) :-
    get_dict(mesh, Call, Mesh),
    first_says(Mesh, unleasable(Call, Said)),
    text_to_string(Said, Message).

charged_every(Mesh, Call, Frames) :-
    (   first_says(Mesh, frames_per_charge(Call, Frames))
    ->  must_be(positive_integer, Frames)
    ;   Frames = 1
    ).

undecided(need([grants]), Terms) :-
    !,
    denial(needs_approval, "Policy holds each call of the tool for approval.", Terms).
undecided(need([Kind|_]), Terms) :-
    !,
    format(string(Message), "Policy reads its input `~w` for each call of the tool.", [Kind]),
    denial(judged_per_call, Message, Terms).
undecided(Ball, Terms) :-
    error_text(Ball, Text),
    format(string(Message), "Policy could not judge the step: ~w", [Text]),
    denial(policy_error, Message, Terms).

denial(Rule, Message, _{verdict: deny, code: not_leasable, reason: Reason}) :-
    Reason = _{pack: kernel, rule: Rule, message: Message}.
