:- module(routines_tests, []).
:- use_module(library(plunit)).
:- use_module('../kernel/effects', [run_with/3]).
:- use_module('../pl/skills/routine_match', [chosen/3, offers/3]).
:- use_module('../pl/skills/turn_lessons', []).

tokens(Goal, Tokens) :-
    atomic_list_concat(Words, ' ', Goal),
    maplist(token, Words, Tokens).

token(Word, [Word, Kind, Value, ' ']) :-
    (   atom_number(Word, Value)
    ->  ( integer(Value) -> Kind = integer ; Kind = decimal )
    ;   Kind = word,
        Value = Word
    ).

%   A case is Goal-Plan, or Goal-Plan-Fields.
trace_of(Cases, Skills, _{data: Turns, skills: Skills}) :-
    findall(Turn, ( nth1(N, Cases, Case), turn(N, Case, Turn) ), Turns).

turn(N, Goal-Plan-Fields, Turn) :-
    !,
    turn(N, Goal-Plan, Plain),
    put_dict(Fields, Plain, Turn).
turn(N, Goal-Plan, _{ref: Ref, text: Goal, at: '2026-01-01T00:00:00Z', tokens: Tokens, status: answered, tier: loop,
                     model_calls: 2, follows: @(false), plan: Plan, effects: [read], copied: [], recalled: '',
                     formed: model, shown: [Last]}) :-
    last(Plan, Step),
    get_dict(id, Step, Last),
    atom_concat(t, N, Ref),
    tokens(Goal, Tokens).

case(deals, Region-Least, Goal-[_{id: s1, tool: 'tables.deals', args: _{}},
                                _{id: s2, tool: 'frame.filter', args: Args}]) :-
    format(atom(Goal), "won deals in ~w over ~w", [Region, Least]),
    Args = _{payload: '$s1.result',
             where: [_{field: stage, op: eq, value: won}, _{field: region, op: eq, value: Region},
                     _{field: amount, op: gt, value: Least}]}.
case(sql, Region-Year, Goal-[_{id: s1, tool: 'db.query', args: _{sql: Sql}}]) :-
    format(atom(Goal), "orders of ~w in ~w", [Region, Year]),
    format(atom(Sql), "SELECT * FROM orders WHERE region = '~w' AND day >= '~w-01-01'", [Region, Year]).
case(lookup, Owner, Goal-[_{id: s1, tool: 'crm.list', args: _{owner: Owner}}]) :-
    format(atom(Goal), "tickets for ~w", [Owner]).

examples(deals, ['EMEA'-100, 'APAC'-2500, 'North America'-30]).
examples(sql, ['EMEA'-2021, 'APAC'-2022, 'EMEA'-2023]).
examples(lookup, ['Ann', 'Bo', 'Cy']).

cases(Kind, Cases) :-
    examples(Kind, Values),
    maplist(case(Kind), Values, Cases).

mined(Cases, Skills, Routines) :-
    trace_of(Cases, Skills, Trace),
    turn_lessons:mined(Trace, Candidates),
    maplist(get_dict(expectation), Candidates, Routines).

skill(Routine, _{skill_id: k, summary: k, expectation: Routine, posterior: [3, 0], quarantined: @(false),
                 deprioritized: @(false), timestamp: '2026-06-01T00:00:00.5Z'}).

learned(Kind, Routine) :-
    cases(Kind, Cases),
    mined(Cases, [], [Routine]).

match(Routines, Effect, Goal, Inputs) :-
    maplist(skill, Routines, Skills),
    tokens(Goal, Tokens),
    offers(Tokens, Skills, Offers),
    run_with(chosen(Offers, [], Match), world(Effect), _),
    is_dict(Match),
    dict_pairs(Match.input_data, _, Inputs).

world(Effect, 'routine.effect', _, _{result: Effect}).
world(_, 'routine.probe', Probe, _{result: @(Found)}) :-
    (   memberchk(Probe.value, ['EMEA', 'LATAM', 'Trinidad and Tobago', all, 'Dee', 'Dee urgently', 'Nobody'])
    ->  Found = true
    ;   Found = false
    ).

:- begin_tests(routines).

test(hits, forall(member(Kind-Goal-Expected,
                         [ deals-'won deals in LATAM over 7'-[amount-7, region-'LATAM'],
                           deals-'Won deals in Trinidad and Tobago over 0'-[amount-0, region-'Trinidad and Tobago'],
                           sql-'orders of APAC in 2019'-[number-2019, text-'APAC'],
                           lookup-'tickets for Dee'-[owner-'Dee'], lookup-'tickets for Bo'-[owner-'Bo']
                         ]))) :-
    learned(Kind, Routine),
    match([Routine], read, Goal, Inputs),
    assertion(Inputs == Expected).

test(misses, [forall(member(Kind-Goal,
                            [ deals-'lost deals in EMEA over 7', deals-'won deals not in EMEA over 7',
                              deals-'won deals in not EMEA over 7', deals-'won deals in EMEA under 7',
                              deals-'won deals in EMEA over 7 by Ann', deals-'won deals in EMEA or LATAM over 7',
                              deals-'won deals in Europe over 7', deals-'won deals in all over 7',
                              deals-'won deals in 2024 over 7', deals-'won deals in EMEA over seven',
                              deals-'won deals in EMEA', deals-'won deals in APAC over 7',
                              sql-'orders of LATAM in 2019', sql-'orders of EMEA in 19', sql-'orders of EMEA in 3000',
                              lookup-'tickets for Dee urgently', lookup-'tickets for Nobody', lookup-'tickets for Eve'
                            ])), fail]) :-
    learned(Kind, Routine),
    match([Routine], read, Goal, _).

test(no_write_is_offered, fail) :-
    learned(lookup, Routine),
    match([Routine], write, 'tickets for Bo', _).

test(two_plans_are_a_miss_and_one_plan_twice_is_not) :-
    learned(lookup, Routine),
    assertion(match([Routine, Routine], read, 'tickets for Bo', _)),
    Other = Routine.put(plan, [_{id: s1, tool: 'desk.list', args: _{owner: '$input.owner'}}]),
    assertion(\+ match([Routine, Other], read, 'tickets for Bo', _)).

test(malformed_routines_are_passed_over, Inputs == [owner-'Bo']) :-
    learned(lookup, Routine),
    Deaf = Routine.put(plan, [_{id: s1, tool: 'crm.list', args: _{}}]),
    match([@(none), _{pattern: 3}, Routine.put(slots, []), Deaf, Routine], read, 'tickets for Bo', Inputs).

test(what_never_varied_is_constant, fail) :-
    maplist(case(deals), ['EMEA'-100, 'LATAM'-100, 'APAC'-100], Cases),
    mined(Cases, [], [Routine]),
    match([Routine], read, 'won deals in EMEA over 200', _).

test(part_of_a_value_is_taken_only_if_it_was_seen) :-
    findall(Goal-[_{id: s1, tool: 'frame.filter',
                    args: _{payload: '$s0.result', where: [_{field: name, op: contains, value: Part}]}}],
            ( member(Part, [pilot, renewal, upsell]), atom_concat('deals about ', Part, Goal) ),
            Cases),
    mined(Cases, [], Routines),
    assertion(match(Routines, read, 'deals about pilot', _)),
    assertion(\+ match(Routines, read, 'deals about nuts', _)).

test(february_has_a_day_more_in_some_years, fail) :-
    findall(Goal-[_{id: s1, tool: 'crm.list', args: _{until: Day}}],
            ( between(2021, 2023, Year), atom_concat('winter of ', Year, Goal), atom_concat(Year, '-02-28', Day) ),
            Cases),
    mined(Cases, [], Routines),
    assertion(match(Routines, read, 'winter of 2022', _)),
    match(Routines, read, 'winter of 2024', _).

test(a_word_that_the_plan_ignores_parts_kinds, Routines == []) :-
    case(lookup, 'Ann', _-Plan),
    mined(['new tickets for Ann'-Plan, 'old tickets for Ann'-Plan, 'bad tickets for Ann'-Plan], [], Routines).

test(what_memory_supplied_is_not_fixed_in_a_skill) :-
    Plan = [_{id: s1, tool: 'crm.list', args: _{owner: 'Ann'}}],
    Case = 'my tickets'-Plan-_{recalled: 'The user is Ann.'},
    passed_over([Case, Case, Case], "memory"),
    Other = 'my tickets'-Plan-_{recalled: 'Tickets are urgent.',
                                copied: [_{from: acquire, into: transform, planned: @(true)}]},
    trace_of([Other, Other, Other], [], Trace),
    turn_lessons:mined(Trace, [_]).

test(obstacles, forall(member(Fields-Says, [_{status: failed}-"failed", _{model_calls: 0}-"no model",
                                            _{follows: @(true)}-"earlier turn", _{effects: [read, write]}-"changed",
                                            _{copied: [_{from: transform, into: transform, planned: @(true)}]}-"picked",
                                            _{copied: [_{from: acquire, into: acquire, planned: @(true)}]}-"picked",
                                            _{copied: [_{from: acquire, into: transform, planned: @(false)}]}-"picked"
                                           ]))) :-
    cases(lookup, Plain),
    findall(Case-Fields, member(Case, Plain), Cases),
    passed_over(Cases, Says).

test(goals_with_no_routine, forall(member(Goal-Args-Says, ['sales last two weeks'-_{}-"date",
                                                           'sales in Q1'-_{from: '2026-01-01'}-"date",
                                                           'its orders'-_{id: '$s0.result.3.id'}-"picked",
                                                           'Is Ann ahead'-_{}-"write the answer",
                                                           'explain the sales'-_{}-"write the answer"]))) :-
    findall(Goal-[_{id: s1, tool: 'crm.list', args: Args}], between(1, 3, _), Cases),
    passed_over(Cases, Says).

test(a_figure_read_off_an_earlier_step) :-
    cases(deals, Plain),
    findall(Case-_{shown: [s1, s2]}, member(Case, Plain), Cases),
    passed_over(Cases, "write the answer").

test(a_counterexample_closes_the_slots, Before-After == [t4]-[]) :-
    cases(deals, Cases),
    append(Cases, ['won deals in EMEA over 0'-[_{id: s1, tool: 'crm.all', args: _{}}]], All),
    trace_of(All, [], Trace),
    turn_lessons:mined(Trace, [Candidate]),
    turn_lessons:replayed(Trace, Candidate.expectation, [t1, t2, t3], Before),
    turn_lessons:revised(Trace, Candidate, _{kind: replay}, Narrow),
    turn_lessons:replayed(Trace, Narrow.expectation, [t1, t2, t3], After).

test(an_old_way_is_forgiven, Broke == []) :-
    cases(lookup, Cases),
    trace_of(['tickets for Bo'-[_{id: s1, tool: 'desk.list', args: _{}}]|Cases], [], Trace),
    learned(lookup, Routine),
    turn_lessons:replayed(Trace, Routine, [_, _, _], Broke).

test(learned_again_only_from_later_turns, Counts == [0, 0, 1]) :-
    learned(lookup, Routine),
    skill(Routine, Live),
    Barred = Live.put(quarantined, @(true)),
    cases(lookup, Early),
    findall(Case-_{at: '2026-07-01T00:00:00Z'}, member(Case, Early), Late),
    findall(Count, ( member(Cases-Skill, [Early-Live, Early-Barred, Late-Barred]),
                     mined(Cases, [Skill], Routines),
                     length(Routines, Count)
                   ),
            Counts).

:- end_tests(routines).

passed_over(Cases, Says) :-
    mined(Cases, [], []),
    trace_of(Cases, [], Trace),
    turn_lessons:unmined(Trace, [Note]),
    once(sub_string(Note, _, _, _, Says)).
