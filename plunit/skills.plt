:- module(skills_tests, []).
:- use_module(library(plunit)).
:- use_module(calls, [with_packs/2]).
:- use_module('../kernel/effects', [run_with/3]).
:- use_module('../kernel/skill_checks', [flaw/3]).
:- use_module('../pl/skills/posteriors').
:- use_module('../pl/skills/skill_gate', [reviews/2, verdicts/3]).
:- use_module('../pl/skills/sleep_cycle', [slept/2]).

skill(Fields, Skill) :-
    Skill = _{skill_id: a, summary: a, recipe: '', evidence: [], posterior: [0, 0], posterior_by_game: _{},
              provenance: _{scope: level}, quarantined: @(false), failures: 0, deprioritized: @(false),
              expectation: _{kind: push}}.put(Fields).

after(Outcomes, Skill) :-
    skill(_{}, New),
    foldl(outcome, Outcomes, New, Skill).

outcome(+Game, Skill0, Skill) :- confirmed(Game, ref, Skill0, Skill).
outcome(-Game, Skill0, Skill) :- falsified(Game, ref, broken, Skill0, Skill).

:- begin_tests(posteriors).

test(survival, forall(( between(0, 4, C), between(0, 4, F), member(Q, [true, false]) ))) :-
    skill(_{posterior: [C, F], quarantined: @(Q)}, Skill),
    (   surviving('', Skill)
    ->  assertion(( Q == false, C > F, C + F >= 3 ))
    ;   assertion(( Q == true ; C =< F ; C + F < 3 ))
    ).

test(quarantine, forall(member(Outcomes-Flag, [[-g]-true, [+g, -g]-false, [+g, -g, -g]-true,
                                               [-g, +g, +g, +g]-true]))) :-
    after(Outcomes, Skill),
    assertion(get_dict(quarantined, Skill, @(Flag))).

test(by_game, Flags == [@(true), @(false), @(true)]) :-
    after([+a, +a, +a, -b], Skill),
    findall(Flag, ( member(Game, [a, b, unplayed]), survivals(Game, [Skill], [Flag]) ), Flags).

test(ladder, Scopes == [level, game, family, universal, universal]) :-
    findall(Scope,
            ( between(0, 4, Count),
              findall(+Game, ( between(1, Count, N), atom_concat(g, N, Game), between(1, 3, _) ), Outcomes),
              after([+other|Outcomes], Skill),
              Scope = Skill.provenance.scope
            ),
            Scopes).

test(evidence_is_bounded, Count == 30) :-
    findall(+g, between(1, 100, _), Outcomes),
    after(Outcomes, Skill),
    length(Skill.evidence, Count).

:- end_tests(posteriors).

% An environment in which four pushes moved a box, and of three pulls one did not.

line(Kind, N, _{ref: Ref, text: Text, novel: @(true), advances: @(false), kind: Kind}) :-
    atomic_list_concat([Kind, N], Ref),
    format(atom(Text), "at step ~w the player chose to ~w and the box moved by one cell", [N, Kind]).

trace_of(Fields, Trace) :-
    findall(Line, ( member(Kind-Count, [push-4, pull-3]), between(1, Count, N), line(Kind, N, Line) ), Lines),
    Trace = _{lines: Lines, forbidden: [ls20]}.put(Fields).

candidate(Fields, Candidate) :-
    line(push, 1, Line),
    Candidate = _{summary: 'A push moves the box.', category: mechanic, evidence: [Line.text],
                  recipe: _{when: w, do: d, expect: e, verify: '[EXPLOIT] it moves', avoid: a},
                  expectation: _{kind: push}}.put(Fields).

:- public mined/2, replayed/4, revised/4.

mined(_, [Candidate]) :-
    candidate(_{expectation: _{kind: pull}}, Candidate).

replayed(_, Expectation, Held, Broke) :-
    memberchk(Expectation.kind-Held-Broke, [push-[push1, push2, push3, push4]-[], pull-[pull1, pull2]-[pull3],
                                            once-[push1]-[]]).

revised(_, Candidate0, Doubt, Candidate) :-
    Doubt.refs == [pull3],
    Candidate = Candidate0.put(expectation/kind, push).

night(Model, Fields, _{mesh: Mesh, environment: e, module: skills_tests, model: @(Model), timeout: 1, trace: Trace}) :-
    with_packs([], Mesh),
    trace_of(Fields, Trace).

answer(Skills-_, 'library.list', _, _{result: _{skills: Skills}}).
answer(_-Said, 'inference.invoke', Args, Answer) :-
    memberchk(Args.task-Answer, Said).

verdicts_on(Night, World, Candidates, Names) :-
    run_with(verdicts(Night, Candidates, Verdicts), answer(World), _),
    findall(Name, ( member(Verdict, Verdicts), get_dict(verdict, Verdict, Name) ), Names).

opinion(Fields, _{result: _{value: Value}}) :-
    Value = _{advantage: 0.9, grounding: 0.9, weakness: none, pending: @(false)}.put(Fields).

:- begin_tests(skill_checks).

test(flaws, forall(member(Fields-Kind,
                          [ _{summary: ' '}-form, _{recipe: _{when: w}}-form, _{category: hunch}-form,
                            _{recipe: _{when: w, do: d, expect: e, verify: v, avoid: a}}-form,
                            _{evidence: []}-form, _{expectation: text}-form,
                            _{evidence: ['the box moved by one cell']}-quote,
                            _{evidence: ['at step 1 the player chose to push and the box flew']}-quote,
                            _{retrieval_labels: ['LS20 doors']}-coordinate
                          ]))) :-
    trace_of(_{}, Trace),
    candidate(Fields, Candidate),
    flaw(Trace, Candidate, Doubt),
    assertion(get_dict(kind, Doubt, Kind)).

test(positions, forall(member(Summary, ['Reach row 38', 'Click (3, 9)', 'go to 3,9', 'when x=4', 'On Level 2',
                                        'level2 only', 'the second level', 'level two', 'the 3rd column']))) :-
    trace_of(_{}, Trace),
    candidate(_{summary: Summary}, Candidate),
    assertion(flaw(Trace, Candidate, _{kind: coordinate, text: _, refs: _})),
    put_dict(positional, Trace, @(false), Flat),
    assertion(\+ flaw(Flat, Candidate, _)).

test(relations_pass, [forall(member(Summary, ['ACTION1 moves colour 9 by 5 cells', 'Fill the row to end the level',
                                              'The box 2 cells away'])), fail]) :-
    trace_of(_{}, Trace),
    candidate(_{summary: Summary}, Candidate),
    flaw(Trace, Candidate, _).

:- end_tests(skill_checks).

:- begin_tests(skill_gate).

test(without_a_model, Names == [refused, refused, low, low, commit, low]) :-
    night(false, _{}, Night),
    line(pull, 1, Elsewhere),
    maplist(candidate, [_{expectation: _{kind: pull}}, _{expectation: _{}}, _{expectation: _{kind: once}},
                        _{evidence: [Elsewhere.text]}, _{}, _{}], Candidates),
    verdicts_on(Night, []-[], Candidates, Names).

test(a_miner_awards_itself_nothing, fail) :-
    night(false, _{}, Night),
    candidate(_{posterior: [9, 0]}, Candidate),
    run_with(verdicts(Night, [Candidate], [Verdict]), answer([]-[]), _),
    get_dict(posterior, Verdict.skill, _).

test(one_rule_on_both_axes, Names-Flag == [low]- @(true)) :-
    night(false, _{theorist: @(true)}, Night),
    candidate(_{}, Candidate),
    verdicts_on(Night, []-[], [Candidate], Names),
    skill(_{}, Skill),
    run_with(reviews(Night, [Finding]), answer([Skill]-[]), _),
    Flag = Finding.value.

test(only_confidence_commits,
     forall(( member(Fields-Name, [_{}-commit, _{advantage: 0.7, grounding: 0.7, combined: 0.99}-low,
                                   _{pending: @(true)}-pending, _{advantage: 7}-failed,
                                   _{advantage: -1, grounding: -1}-failed]),
              opinion(Fields, Answer)
            ; member(Code-Name, [model_timeout-timed_out, model_error-failed]),
              Answer = _{error: _{code: Code, message: m}}
            ))) :-
    night(true, _{}, Night),
    candidate(_{}, Candidate),
    verdicts_on(Night, []-[judge-Answer], [Candidate], Names),
    assertion(Names == [Name]).

test(review, Found == [worn-quarantined, twin-deprioritized]) :-
    night(false, _{}, Night),
    maplist(skill, [_{skill_id: worn, failures: 3}, _{skill_id: needed}, _{skill_id: twin},
                    _{skill_id: untried, expectation: @(none)}], Skills),
    run_with(reviews(Night, Findings), answer(Skills-[]), _),
    findall(Id-Rule, ( member(Finding, Findings), _{skill_id: Id, rule: Rule} :< Finding ), Found).

:- end_tests(skill_gate).

gated(Night-World, 'gate.submit', Args, _{result: Verdicts}) :-
    !,
    run_with(verdicts(Night, Args.candidates, Verdicts), answer(World), _).
gated(_, 'gate.review', _, _{result: []}) :-
    !.
gated(_-World, Tool, Args, Answer) :-
    answer(World, Tool, Args, Answer).

:- begin_tests(sleep_cycle).

test(rewrites_from_the_doubt, Kinds-Dropped == [pull, push]-[]) :-
    night(false, _{}, Night),
    run_with(slept(Night, Report), gated(Night-([]-[])), Calls),
    findall(Kind, ( member('gate.submit'-_{candidates: [One]}, Calls), Kind = One.expectation.kind ), Kinds),
    Dropped = Report.dropped.

test(a_model_rewrites_twice_and_no_more, Told-Verdict == [false, true, true]-low) :-
    night(true, _{}, Night),
    candidate(_{expectation: '{"kind": "push"}'}, Draft),
    opinion(_{advantage: 0.1, weakness: 'It only churns.'}, Low),
    run_with(slept(Night, Report), gated(Night-([]-[judge-Low, miner-_{result: _{value: _{skills: [Draft]}}}])), Calls),
    findall(Flag,
            ( member('inference.invoke'-Args, Calls),
              ( sub_string(Args.prompt, _, _, _, "It only churns.") -> Flag = true ; Flag = false )
            ),
            Told),
    [Dropped] = Report.dropped,
    Verdict = Dropped.verdict.

:- end_tests(sleep_cycle).
