:- module(chain,
          [ verdict/3,                  % +Name, +Call, -Verdict
            screening/3                 % +Name, +Call, -Verdict
          ]).
:- use_module(catalog, [catalog_tool/3]).
:- use_module(credits, [draws/2, quote/2, shortfall/3]).
:- use_module(deadlines, [promotion_deadline/2]).
:- use_module(packs, [error_text/2]).
:- use_module(policy, [bounded/1, holds/2, judged/2, quotas/2, redactions/2, refusal/2]).
:- use_module(records, [recorded/2]).
:- use_module(vocabulary, [effect/2, origin/2]).
:- use_module(warden, [screened/2]).

/** <module> The verdict on one call, whichever way it came in

A Verdict is a dict. Its `verdict` is one of:

  - `need`: load the input `key` and ask again.
  - `deny`: refuse with the error `code`, for the `reason`.
  - `hold`: wait for approval, for the `reasons`.
  - `allow`: reserve the `quote`, the `quotas` and the `draws` on allowances; commit the `intent` first if
    so marked; run it until the `deadline`; `redact` the result; and have Warden `screen` both ends. A free
    success leaves a row in the ledger only if it is `recorded`.

All but `need` have the `effect` and the `quote`. Policy that errs or overruns its budget denies.
*/

deepest_nesting(8).

%!  verdict(+Name:atom, +Call:dict, -Verdict:dict) is det.
verdict(Name, Call, Verdict) :-
    guarded(decide, Name, Call, Verdict).

%!  screening(+Name:atom, +Call:dict, -Verdict:dict) is det.
%   Only what to `redact`, for the refs in Call's arguments, which become data before it is judged.
screening(Name, Call, Verdict) :-
    guarded(screen, Name, Call, Verdict).

guarded(Question, Name, Call0, Verdict) :-
    (   catch(bounded(answer(Question, Name, Call0, Verdict0)), Ball, undecided(Ball, Verdict0))
    ->  Verdict = Verdict0
    ;   undecided(no_verdict, Verdict)
    ).

answer(Question, Name, Call0, Verdict) :-
    get_dict(mesh, Call0, Mesh),
    catalog_tool(Mesh, Name, Tool),
    put_dict(tool, Call0, Tool, Call1),
    judged(Call1, Call),
    call(Question, Call, Verdict).

screen(Call, _{verdict: allow, effect: none, redact: Redact}) :-
    redactions(Call, Redact).

decide(Call, Verdict) :-
    recorded(Call, Recorded),
    (   Recorded == true
    ->  quote(Call, Quote)
    ;   Quote = _{base: 0, premium: 0, estimated: 0}
    ),
    ruling(Call, Quote, Ruling),
    effect(Call, Effect),
    put_dict(_{effect: Effect, quote: Quote}, Ruling, Verdict).

ruling(Call, _, Ruling) :-
    get_dict(depth, Call, Depth),
    deepest_nesting(Deepest),
    Depth > Deepest,
    !,
    format(string(Message), "Calls nest at most ~d deep.", [Deepest]),
    denial(limit_exceeded, nesting_depth, Message, Ruling).
ruling(Call, Quote, Ruling) :-
    shortfall(Call, Quote, Message),
    !,
    denial(insufficient_credits, budget, Message, Ruling).
ruling(Call, _, _{verdict: deny, code: policy_denied, reason: Refusal}) :-
    refusal(Call, Refusal),
    !.
ruling(Call, _, Ruling) :-
    holds(Call, Holds),
    promotion_deadline(Call, Deadline),
    (   Holds == []
    ->  quotas(Call, Quotas),
        redactions(Call, Redact),
        intent(Call, Intent),
        draws(Call, Draws),
        screened(Call, Places),
        recorded(Call, Recorded),
        Ruling = _{verdict: allow, quotas: Quotas, draws: Draws, intent: @(Intent), deadline: Deadline,
                   redact: Redact, screen: Places, recorded: @(Recorded)}
    ;   Ruling = _{verdict: hold, reasons: Holds, deadline: Deadline}
    ).

%   Our own writes are one transaction of the store. Another server's could be lost in a crash.
intent(Call, Intent) :-
    (   origin(Call, upstream),
        ( effect(Call, write) ; effect(Call, delete) )
    ->  Intent = true
    ;   Intent = false
    ).

undecided(need(Key), _{verdict: need, key: Key}) :-
    !.
undecided(Ball, Verdict) :-
    error_text(Ball, Text),
    format(string(Message), "Policy could not judge the call, so it is refused: ~w", [Text]),
    denial(policy_denied, policy_error, Message, Ruling),
    put_dict(_{effect: write, quote: _{base: 0, premium: 0, estimated: 0}}, Ruling, Verdict).

denial(Code, Rule, Message, _{verdict: deny, code: Code, reason: Reason}) :-
    Reason = _{pack: kernel, rule: Rule, message: Message}.
