:- module(test_wake, []).
:- use_module(library(plunit)).
:- use_module(calls, [with_packs/2]).
:- use_module('../kernel/effects', [run_with/3]).
:- use_module('../kernel/roles').
:- use_module('../kernel/skill_checks', [flaw/3]).
:- use_module('../pl/wake/actors').
:- use_module('../pl/wake/goals', [gap/3]).
:- use_module('../pl/wake/hypotheses').
:- use_module('../pl/wake/lessons').
:- use_module('../pl/wake/orchestrator').
:- use_module('../pl/wake/world').

%   A corridor of the cells 1 to 9, with a blue walker at X and a green door in the last. Key 3 is left, 4 right.
scene(X, _{state: X, at: At, options: [[3, -3, 0, Left, 0], [4, -4, 0, Right, 0]], things: [Walker, [14, 4, 90, 9]]}) :-
    walker(X, Walker),
    At is -X, Left is -10 * X - 3, Right is -10 * X - 4.

walker(X, [9, 9, Centre, 9]) :-
    Centre is 10 * X.

player(X, Player) :-
    with_packs([], Mesh),
    new_player(Mesh, 0, prolog(Player)),
    scene(X, Scene),
    enter(Player, Scene).

step(Player, Move, X0, X) :-
    memberchk(Move-Place, [0-5, 3-max(1, X0 - 1), 4-(X0 + 1)]),
    X is Place,
    ( Move =:= 0 -> Outcome = reset ; X =:= 9 -> Outcome = cleared ; Outcome = plain ),
    maplist(walker, [X0, X], Motion),
    ( X =:= X0 -> Moved = [] ; Moved = [Motion] ),
    scene(X, Scene),
    observe(Player, _{move: Move, outcome: Outcome, flicker: 0, moved: Moved, scene: Scene}, _).

walk(_, _, _, 9, []) :-
    !.
walk(Player, Role, Goal, X0, [Move|Moves]) :-
    next_move(Player, Role, Goal, 0, 100, Move),
    step(Player, Move, X0, X),
    walk(Player, Role, Goal, X, Moves).

proposed(Player, Claim, Outcome) :-
    propose(Player, _{claim: Claim, refuted_by: 'Nothing happens.', mover: '', target: ''}, Outcome).

%   Each of Clicks is Colour-Size-Effect, and happens three times.
trace_of(Clicks, Trace) :-
    findall(_{family: Colour, kind: Kind, effect: Effect, novel: @(true), advances: @(false)},
            ( member(Colour-Size-Effect, Clicks), Kind is Size * 65 + 2, between(1, 3, _) ),
            Records),
    digest(Records, Digest),
    put_dict(game, Digest, pond, Trace).

skill(Id, Game, Expectation, Skill) :-
    dict_pairs(Games, _, [Game-[3, 0]]),
    Skill = _{skill_id: Id, summary: Id, expectation: Expectation, quarantined: @(false), surviving: @(true),
              posterior: [3, 0], posterior_by_game: Games, provenance: _{scope: game}}.

:- begin_tests(wake_roles).

test(only_actors_step, all(Role == [explorer, tester, solver])) :-
    with_packs([], Mesh),
    member(Role, [orchestrator, theorist, explorer, tester, solver, stranger]),
    role_limits(Mesh, Role, _{tools: Tools}),
    memberchk('arc.step', Tools).
test(depth, Rules == [allow, agent_depth]) :-
    with_packs([], Mesh),
    findall(Rule, ( member(Depth, [2, 3]),
                    spawn_verdict(Mesh, explorer, Depth, explorer, Verdict),
                    ( is_dict(Verdict) -> get_dict(rule, Verdict, Rule) ; Rule = Verdict )
                  ), Rules).
test(a_stranger_has_no_power, Rule == role_power) :-
    with_packs([], Mesh),
    use_verdict(Mesh, stranger, remember, Verdict),
    get_dict(rule, Verdict, Rule).

:- end_tests(wake_roles).

:- begin_tests(wake_search).

test(the_explorer_finds_the_door_and_that_explains_the_level, Goals == [[9, 14]]) :-
    player(5, Player),
    walk(Player, explorer, [], 5, Moves),
    length(Moves, Count),
    assertion(Count < 25),
    level_cleared(Player, Goals).
test(the_solver_walks_straight_in_the_next_level, Moves == [4, 4, 4, 4, 4, 4]) :-
    player(5, Player),
    step(Player, 3, 5, 4),
    step(Player, 4, 4, 5),
    scene(3, Scene),
    enter(Player, Scene),
    walk(Player, solver, [9, 14], 3, Moves).
test(a_death_is_not_repeated, Moves == [0, 3]) :-
    player(5, Player),
    scene(6, Scene),
    observe(Player, _{move: 4, outcome: died, flicker: 0, moved: [], scene: Scene}, _),
    next_move(Player, explorer, [], 0, 9, First),
    step(Player, First, 6, _),
    next_move(Player, explorer, [], 1, 9, Second),
    Moves = [First, Second].
test(like_colours_pair_across_sizes, Gap == 32) :-
    gap(reach(1, 1), [[1, 4, 0, 0], [1, 4, 2, 0], [1, 9, 0, 10]], Gap).

:- end_tests(wake_search).

:- begin_tests(hypotheses).

test(refused, [forall(member(Claim, ['Reach (3, 9).', 'Go to column 4', 'Clear level 2', ' ', 'the KEY opens it']))]) :-
    player(5, Player),
    proposed(Player, 'The key opens it.', _),
    proposed(Player, Claim, Outcome),
    get_dict(refusal, Outcome, _).
test(exhausted_once_tried) :-
    player(5, Player),
    proposed(Player, 'The key opens it.', Hypothesis),
    assignment(Player, tester, h1, Hypothesis),
    conclude(Player, tester, Hypothesis, @(false), _),
    forall(member(Role, [tester, solver]), ( assignment(Player, Role, h1, Outcome), get_dict(refusal, Outcome, _) )).
test(a_level_cleared_by_chance_confirms_nothing, Statuses == [confirmed, exhausted]) :-
    player(5, Player),
    walk(Player, explorer, [], 5, _),
    level_cleared(Player, _),
    findall(Status,
            ( member(Goal, [[9, 14], [9, 8]]),
              conclude(Player, tester, _{id: h1, goal: Goal, status: open, tries: 0}, @(true), Concluded),
              get_dict(status, Concluded, Status)
            ),
            Statuses).
test(the_orchestrator_only_spawns, Roles == [explorer, theorist, tester, explorer]) :-
    player(5, Player),
    proposed(Player, 'The key opens it.', _),
    flag(spawned, _, 0),
    run_with(orchestrate(Player, _{state: playing, spent: 1, left: 4}, _), spawned, Calls),
    findall(Role, ( member(spawn-Order, Calls), get_dict(role, Order, Role) ), Roles).

spawned(spawn, _, _{result: _{state: playing, spent: 1, left: Left}}) :-
    flag(spawned, Count, Count + 1),
    Left is 3 - Count.

:- end_tests(hypotheses).

:- begin_tests(lessons).

test(what_is_mined_passes_the_kernel) :-
    trace_of([8-4-responded, 9-4-inert, 11-4-died], Trace),
    mined(Trace, Candidates),
    length(Candidates, 3),
    \+ ( member(Candidate, Candidates), flaw(Trace, Candidate, _) ).
test(a_broken_rule_is_narrowed, Size-Broke == 4-[]) :-
    trace_of([8-4-responded, 8-6-inert], Trace),
    mined(Trace, Candidates),
    once(( member(General, Candidates), get_dict(expectation, General, _{move: _, effect: responded}) )),
    revised(Trace, General, _{kind: replay}, Narrow),
    get_dict(expectation, Narrow, Expectation),
    replayed(Trace, Expectation, [_, _, _], Broke),
    Expectation = _{move: _{click: red, size: Size, width: 2}, effect: responded}.
test(an_empty_pattern_holds_nowhere, Held == []) :-
    trace_of([8-4-responded], Trace),
    replayed(Trace, _{move: _{}, effect: responded}, Held, _).
test(a_skill_stays_in_its_game, Summaries-Tools == [ours]-['library.falsify']) :-
    Wrong = _{move: _{click: red}, effect: inert},
    skill(ours, pond, Wrong, Ours),
    skill(theirs, lake, Wrong, Theirs),
    player(5, Player),
    recall(Player, pond, [Ours, Theirs], Summaries),
    trace_of([8-4-responded], Trace),
    findings(Trace, [Ours, Theirs], Findings),
    maplist(get_dict(tool), Findings, Tools).

test(a_loss_later_put_down_to_the_clock_is_left_out, Lines == []) :-
    digest([_{family: -5, kind: 0, effect: expired, novel: @(false), advances: @(false)}], Digest),
    get_dict(lines, Digest, Lines).

:- end_tests(lessons).
