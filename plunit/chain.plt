:- use_module(calls).
:- use_module('../kernel/credits', [settlement/4]).
:- use_module('../kernel/deadlines', [repeat_joins/2]).
:- use_module('../kernel/packs', [load_pack/3]).
:- use_module('../kernel/policy', [standing_verdicts/2]).
:- use_module('../kernel/vocabulary', [like/2]).

:- begin_tests(chain).

%   The verdict, with the rule that refused or held.
outcome(Packs, Name, Args, Facts, Outcome) :-
    verdict_of(Packs, Name, Args, Facts, Verdict),
    (   _{verdict: deny, reason: Reason} :< Verdict
    ->  Outcome = deny(Reason.rule)
    ;   _{verdict: hold, reasons: [Reason|_]} :< Verdict
    ->  Outcome = hold(Reason.rule)
    ;   _{verdict: need, key: Key} :< Verdict
    ->  Outcome = need(Key)
    ;   Outcome = Verdict.verdict
    ).

verdict_of(Packs, Name, Args, Facts, Verdict) :-
    with_packs(Packs, Mesh),
    offer(Mesh, Name, _{}),
    verdict_on(Mesh, Name, Args, Facts, Verdict).

limited(_{ceiling: read}, 'crm.list_deals', allow).
limited(_{ceiling: read}, 'crm.create_deal', deny(side_effect_ceiling)).
limited(_{ceiling: none}, 'crm.list_deals', deny(side_effect_ceiling)).
limited(_{destructive: @(false)}, 'crm.delete_deal', deny(no_destructive_operations)).
limited(_{integrations: [mail]}, 'crm.list_deals', deny(integration_allowlist)).
limited(_{integrations: [crm]}, 'crm.delete_deal', hold(destructive_needs_approval)).

test(limits, [forall(limited(Limit, Name, Expected)), Outcome == Expected]) :-
    outcome([], Name, _{}, _{limits: [Limit]}, Outcome).

test(a_further_limit_never_loosens,
     [forall(( limited(First, Name, deny(_)), member(Loose, [_{ceiling: delete}, _{integrations: [crm]}]) )),
      Outcome = deny(_)]) :-
    outcome([], Name, _{}, _{limits: [Loose, First, Loose]}, Outcome).

test(a_permit_lifts_a_hold, Outcome == allow) :-
    outcome(["permit(C, destructive_needs_approval) :- integration(C, crm)."], 'crm.delete_x', _{}, _{}, Outcome).

test(nothing_lifts_a_denial, Outcome == deny(no)) :-
    outcome(["deny(_, no, \"No.\"). permit(_, _)."], 'crm.delete_x', _{}, _{approved: [no]}, Outcome).

test(policy_fails_closed,
     [forall(member(Body, ["atom_length(_, N), N > 0", "loop", "throw(oops)"])), Outcome == deny(policy_error)]) :-
    format(string(Pack), "deny(_, r, m) :- ~w. loop :- loop.", [Body]),
    outcome([Pack], 'crm.list_deals', _{}, _{}, Outcome).

test(text_is_never_a_number,
     [forall(member(Amount-Expected, [5-allow, 500-deny(big), nan-deny(policy_error), e-deny(policy_error),
                                      '5'-deny(policy_error), [5]-deny(policy_error)])),
      Outcome == Expected]) :-
    outcome(["deny(C, big, m) :- argument(C, amount, A), Cents is A * 100, Cents > 10000."],
            'shop.refund', _{amount: Amount}, _{}, Outcome).

test(an_unloaded_input_never_reads_as_empty, Outcome == need([argument, text])) :-
    outcome(["deny(C, r, m) :- \\+ argument(C, text, _)."], 'crm.note', _{}, _{withheld: [text]}, Outcome).

test(history, Outcome == deny(busy)) :-
    outcome(["deny(C, busy, m) :- ran(C, 'crm.*', hour, N), N > 2."], 'crm.note', _{},
            _{inputs: [[history, 3600]-[['crm.a', 2, 6], ['crm.b', 1, 3], ['mail.c', 9, 9]]]}, Outcome).

covered(_{path: '/tmp/a'}, allow).
covered(_{path: ['/tmp/a', '/tmp/b']}, allow).
covered(_{path: ['/tmp/a', '/etc/b']}, hold(destructive_needs_approval)).
covered(_{path: '/tmp/../etc'}, hold(destructive_needs_approval)).
covered(_{}, hold(destructive_needs_approval)).

test(a_standing_grant, [forall(covered(Args, Expected)), Outcome == Expected]) :-
    Grant = _{rules: [destructive_needs_approval], tool: 'fs.*', where: _{path: '/tmp/*'}},
    outcome([], 'fs.delete', Args, _{inputs: [[grants]-[Grant]]}, Outcome).

test(an_approval_lifts_only_what_was_shown, Outcome == hold(redacted_value_in_write)) :-
    outcome([], 'fs.delete', _{}, _{approved: [destructive_needs_approval], placeholder: @(true)}, Outcome).

test(budget, [forall(member(Balance-Expected, [2-deny(budget), 3-allow])), Outcome == Expected]) :-
    outcome([], 'crm.list_deals', _{}, _{balance: Balance}, Outcome).

test(nesting, Outcome == deny(nesting_depth)) :-
    outcome([], 'crm.list_deals', _{}, _{depth: 9}, Outcome).

test(tool_limits, [forall(member(Limits-Expected,
                                 [ [_{tools: ['crm.*']}]-allow,
                                   [_{tools: ['crm.*']}, _{tools: ['frame.*']}]-deny(tool_allowlist),
                                   [_{tools: []}]-deny(tool_allowlist),
                                   [_{without: ['*.list_*']}]-deny(tool_withheld)
                                 ])),
                   Outcome == Expected]) :-
    outcome([], 'crm.list_deals', _{}, _{limits: Limits}, Outcome).

test(allowances, Credits-Calls == [0]-[2]) :-
    Limits = [_{allowance: ''}, _{allowance: '', counting: ['arc.*']}, _{allowance: '', counting: ['crm.*']}],
    verdict_of([], 'crm.list_deals', _{}, _{limits: Limits}, Verdict),
    _{credits: Credits, calls: Calls} :< Verdict.draws.

test(a_model_is_never_waived, Charged-Saved == 8-2) :-
    settlement(_{base: 1, premium: 2, estimated: 3}, undelivered, 7, Credits),
    _{charged: Charged, saved: Saved} :< Credits.

test(only_the_premium_is_waived, [Charged, Saved, Waived] == [1, 2, @(true)]) :-
    settlement(_{base: 1, premium: 2, estimated: 3}, undelivered, 0, Credits),
    _{charged: Charged, saved: Saved, waived_undelivered: Waived} :< Credits.

deadline(_{}, 35).
deadline(_{forwarded: @(true)}, 50).
deadline(_{forwarded: @(true), client: 'Claude-Code'}, 75).
deadline(_{timeout: 200, client: 'claude-code'}, 95).
deadline(_{client: 'datagrout-conduit'}, 25).
deadline(_{timeout: 0.5}, 0.5).
deadline(_{timeout: -1, client: n8n}, 0).
deadline(_{depth: 1}, 0).

test(deadlines, [forall(deadline(Facts, Expected)), Seconds =:= Expected]) :-
    verdict_of([], 'crm.list_deals', _{}, Facts, Verdict),
    get_dict(deadline, Verdict, Seconds).

test(a_read_goes_stale_and_a_write_does_not, Joins == [read-1, write-1, write-9999]) :-
    findall(E-Age, ( member(E, [read, write]), member(Age, [1, 9999]), repeat_joins(E, Age) ), Joins).

test(a_tool_is_hidden_only_when_no_arguments_could_pass, Verdicts == ['a.x'-allow, 'b.x'-deny]) :-
    with_packs(["deny(C, r1, m) :- \\+ argument(C, reason, _). deny(C, r2, m) :- integration(C, b)."], Mesh),
    offer(Mesh, 'a.x', _{}),
    offer(Mesh, 'b.x', _{}),
    standing_verdicts(_{mesh: Mesh, operator: @(false), limits: []}, All),
    findall(Tool-Verdict, ( member(Each, All), _{tool: Tool, verdict: Verdict} :< Each ), Verdicts).

broken("a.\ndeny(C, r, m) :- tool(C, x.\n", "/p.pl:2: syntax error").
broken("\n\ndeny(C, r, m) :- \\+ toool(C, x).", "/p.pl:3: toool/2 is not defined").

test(a_broken_pack_names_file_and_line, forall(broken(Text, Start))) :-
    load_pack('/p.pl', Text, [Problem]),
    string_concat(Start, _, Problem).

test(like, [forall(member(Pattern-Text-Expected, ['a*c'-abc-true, 'a*a'-a-false, '*'-''-true, 'a?'-ab-false,
                                                 '*b*d'-abcbd-true, '1*'-12-true])),
            Matches == Expected]) :-
    ( like(Pattern, Text) -> Matches = true ; Matches = false ).

:- end_tests(chain).

:- begin_tests(steady).

pack("deny(C, r, m) :- argument(C, n, N), big(N). big(N) :- N > 5.", true).
pack("deny(C, r, m) :- now(C, T), T > 0.", true).
pack("deny(_, r, m) :- get_time(T), T > 0.", false).
pack("deny(_, r, m) :- \\+ late. late :- findall(T, get_time(T), [_]).", false).
pack("deny(_, r, m) :- random(2) > 0.", false).
pack("deny(_, r, m) :- G = get_time(_), G.", false).
pack(":- dynamic off/0. deny(_, r, m) :- off.", false).

test(only_a_pack_that_cannot_look_outside, [forall(pack(Text, Expected)), Steady == Expected]) :-
    with_packs([Text], Mesh),
    ( packs:steady(Mesh) -> Steady = true ; Steady = false ).

:- end_tests(steady).
