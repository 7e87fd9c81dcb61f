:- use_module('../kernel/leases').
:- use_module(calls).

:- begin_tests(leases).

terms(Packs, Tool, Facts, Terms) :-
    with_packs(Packs, Mesh),
    offer(Mesh, 'signal.iir', _{origin: builtin, effect: none, pure: @(true)}.put(Tool)),
    Call = _{account: ann, mesh: Mesh, operator: @(false), server: '', limits: [], client: '', depth: 1,
             timeout: @(none), forwarded: @(false), placeholder: @(false), approved: [], framewise: @(true),
             inputs: [[arguments]-_{q: 2}], withheld: [data]}.put(Facts),
    step_terms('signal.iir', Call, Terms).

refused_by(Packs, Tool, Facts, Rule) :-
    terms(Packs, Tool, Facts, Terms),
    Rule = Terms.reason.rule.

test(a_call_pays_for_a_thousand_frames, Price-Frames == 1-1000) :-
    terms([], _{}, _{}, Terms),
    _{verdict: allow, price: Price, frames: Frames} :< Terms.
test(packs_set_the_price, Price-Frames == 6-10) :-
    terms(["premium(_, 5). frames_per_charge(_, 10)."], _{}, _{}, Terms),
    _{price: Price, frames: Frames} :< Terms.
test(allowances_pay, Places == [1]) :-
    terms([], _{}, _{limits: [_{ceiling: read}, _{allowance: a}]}, Terms),
    get_dict(allowances, Terms, Places).
test(a_rule_on_a_fixed_argument_is_judged_once) :-
    terms(["deny(C, sharp, \"No.\") :- argument(C, q, Q), Q > 9."], _{}, _{}, Terms),
    get_dict(verdict, Terms, allow).

test(refusals, [forall(refusal(Packs, Tool, Facts, Expected)), Rule == Expected]) :-
    refused_by(Packs, Tool, Facts, Rule).

refusal([], _{effect: write}, _{}, side_effect).
refusal([], _{pure: @(false)}, _{}, side_effect).
refusal([], _{}, _{framewise: @(false)}, not_framewise).
refusal([], _{}, _{limits: [_{without: ['signal.*']}]}, tool_withheld).
refusal([], _{}, _{limits: [_{allowance: a, counting: ['signal.*']}]}, counted).
refusal(["quota(_, few, 5, minute)."], _{}, _{}, counted).
refusal(["deny(C, sharp, \"No.\") :- argument(C, q, 2)."], _{}, _{}, sharp).
refusal(["deny(C, odd, \"No.\") :- argument(C, data, [13])."], _{}, _{}, judged_per_call).
refusal(["deny(C, spent, \"No.\") :- spent(C, day, N), N > 9."], _{}, _{}, judged_per_call).
refusal(["hold(_, ask, \"Ask.\")."], _{}, _{}, needs_approval).
refusal(["unleasable(_, \"Call it.\")."], _{}, _{}, unleasable).
refusal(["frames_per_charge(_, 0)."], _{}, _{}, policy_error).

:- end_tests(leases).
