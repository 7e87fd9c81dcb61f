:- use_module('../pl/flows/schedule').
:- use_module('../pl/flows/validation', [validated/2]).
:- use_module('../pl/flows/demux', [fan_out/5]).
:- use_module(calls).

:- begin_tests(flow_schedule).

%   Run a graph to its end, ending some of the running nodes at random in each turn. Events are newest first.
played(Nodes, Width, Outcomes, Events) :-
    schedule(Nodes, Width, Schedule0),
    advance([], Schedule0, Schedule, Turn),
    played(Turn, [], Schedule, Width, Outcomes, [], Events).

played(Start-Passed, Running0, Schedule0, Width, Outcomes, Events0, Events) :-
    findall(Kind-Id, ( member(Id, Start), Kind = start ; member(Id-Kind, Passed) ), New),
    append(New, Events0, Events1),
    append(Start, Running0, Running1),
    length(Running1, Count),
    assertion(Count =< Width),
    (   random_select(First, Running1, Others)
    ->  random_subseq(Others, More, Running),
        findall(Id-Outcome,
                ( member(Id, [First|More]), ( memberchk(Id-Outcome, Outcomes) -> true ; Outcome = 0 ) ),
                Ended),
        advance(Ended, Schedule0, Schedule, Next),
        findall(ended-Id, member(Id-_, Ended), Events2, Events1),
        played(Next, Running, Schedule, Width, Outcomes, Events2, Events)
    ;   Events = Events1
    ).

fates(Events, Fates) :-
    findall(Id-Kind, ( member(Kind-Id, Events), Kind \== ended ), Unsorted),
    msort(Unsorted, Fates).

random_graph(Nodes) :-
    findall(Id-Needs,
            ( between(1, 12, Id),
              findall(Earlier-Kind,
                      ( between(1, Id, Earlier), Earlier < Id, maybe(0.25),
                        random_member(Kind, [data, data, order, order, 0, 1]) ),
                      Needs)
            ),
            Nodes).

skips(Nodes, Id) :-
    memberchk(Id-Needs, Nodes),
    member(Earlier-Kind, Needs),
    ( Kind == 1 ; Kind \== order, skips(Nodes, Earlier) ),
    !.

ancestor(Nodes, Id, Ancestor) :-
    memberchk(Id-Needs, Nodes),
    member(Earlier-_, Needs),
    ( Ancestor = Earlier ; ancestor(Nodes, Earlier, Ancestor) ).

test(each_node_runs_or_is_skipped_once_and_after_its_ancestors, forall(between(1, 50, Seed))) :-
    set_random(seed(Seed)),
    random_graph(Nodes),
    played(Nodes, 3, [], Events),
    fates(Events, Fates),
    findall(Id-Fate, ( member(Id-_, Nodes), ( skips(Nodes, Id) -> Fate = skipped ; Fate = start ) ), Expected),
    assertion(Fates == Expected),
    forall(( append(_, [start-Id|Before], Events), ancestor(Nodes, Id, Earlier), \+ skips(Nodes, Earlier) ),
           assertion(memberchk(ended-Earlier, Before))).

test(a_failure_blocks_all_that_has_not_started, Fates == [1-start, 2-blocked, 3-blocked]) :-
    played([1-[], 2-[], 3-[1-data]], 1, [1-failed], Events),
    fates(Events, Fates).

test(waiting_holds_back_only_what_needs_it, Fates == [1-start, 2-start]) :-
    played([1-[], 2-[], 3-[1-order]], 1, [1-waiting], Events),
    fates(Events, Fates).

test(a_write_in_doubt_is_not_resent,
     forall(( member(State, [running, unknown]), member(Retry, [true, false]) ))) :-
    resumption(State, write, @(Retry), Action),
    Action \== run.

test(only_writes_have_unknown_outcomes, States == [unknown, failed, failed]) :-
    maplist(failure_state, [write, write, read], [upstream_error, upstream_error, upstream_error],
            [unknown, '', unknown], States).

:- end_tests(flow_schedule).

:- begin_tests(flow_validation).

mesh(Packs, Mesh) :-
    with_packs(Packs, Mesh),
    offer(Mesh, 'db.run', _{parameters: [sql], hints: _{readOnlyHint: @(true)}}),
    offer(Mesh, 'mail.send_email', _{parameters: [to]}),
    offer(Mesh, 'post.send_email', _{parameters: [to]}),
    offer(Mesh, 'flow.request-approval', _{origin: builtin, effect: none}).

caller(Mesh, _{account: ann, mesh: Mesh, operator: @(false), server: '', limits: [], client: '', depth: 1,
               balance: unlimited}).

report(Packs, Changes, Given, Report) :-
    mesh(Packs, Mesh),
    caller(Mesh, Caller),
    Plain = _{edges: [], finished: @(false), ordered: @(true), literal: _{}, arguments: [], inputs: [],
              links: []},
    findall(Node, ( nth0(Place, Given, Own), Node = Plain.put(_{place: Place, id: Place}).put(Own) ), Nodes),
    Open = _{takes: _{}, required: [], closed: @(false), problem: Changes.get(problem, '')},
    validated(_{caller: Caller.put(Changes), nodes: Nodes, inputs: any, unconfirmed: Changes.get(guessed, []),
                contracts: _{'db.run': Open, 'mail.send_email': Open}},
              Report).

checks(Changes, Given, Checks) :-
    report([], Changes, Given, Report),
    findall(Check, ( member(Fault, Report.faults), get_dict(check, Fault, Check) ), Checks).

needs(Packs, Given, Needs) :-
    report(Packs, _{}, Given, Report),
    findall(Places, ( member(Node, Report.nodes), pairs_keys(Node.needs, Places) ), Needs).

sql(Text, _{tool: 'db.run', literal: _{sql: Text}, arguments: [sql-[string]]}).

test(reads_run_together_between_writes, Needs == [[], [], [0, 1], [2], [3], []]) :-
    maplist(sql, ['SELECT 1', 'SELECT 2', 'INSERT INTO t VALUES (1)', 'INSERT INTO t VALUES (2)', 'SELECT 3'],
            Steps),
    append(Steps, [_{tool: 'mail.send_email'}], Given),
    needs([], Given, Needs).

test(a_pack_can_order_steps, Needs == [[], [0]]) :-
    needs(["lane(_, all, alone)."], [_{tool: 'mail.send_email'}, _{tool: 'post.send_email'}], Needs).

test(an_approval_is_a_barrier, Needs == [[], [0], [1]]) :-
    needs([], [_{tool: 'mail.send_email'}, _{tool: 'flow.request-approval'}, _{tool: 'post.send_email'}],
          Needs).

test(a_bound_statement_may_write, Effect == write) :-
    report([], _{}, [_{tool: 'db.run', arguments: [sql-[]]}], Report),
    Effect = Report.effect.

test(only_the_dearest_branch_is_budgeted, [Enough, Short] == [[], [budget]]) :-
    Given = [_{tool: ''}, _{tool: 'mail.send_email', edges: [0-0]}, _{tool: 'mail.send_email', edges: [0-1]}],
    checks(_{balance: 3}, Given, Enough),
    checks(_{balance: 2}, Given, Short).

test(guesses_matter_only_in_a_plan_that_writes, [Reading, Writing] == [[], [confirmation]]) :-
    sql('SELECT 1', Read),
    checks(_{guessed: ['s1.to']}, [Read], Reading),
    checks(_{guessed: ['s1.to']}, [_{tool: 'mail.send_email'}], Writing).

test(a_lapsed_login_is_a_fault, Checks == [credentials]) :-
    checks(_{problem: 'It wants a login (HTTP 401).'}, [_{tool: 'mail.send_email'}], Checks).

test(a_policy_that_errs_refuses, Check == policy) :-
    report(["deny(_, r, m) :- atom_length(_, _)."], _{}, [_{tool: 'mail.send_email'}], Report),
    [Fault] = Report.faults,
    Check = Fault.check.

test(a_forward_reference_is_told_from_a_cycle, [Forward, Cycle] == [[bindings], [cycles]]) :-
    checks(_{}, [_{tool: '', edges: [1-data]}, _{tool: ''}], Forward),
    checks(_{}, [_{tool: '', edges: [0-data]}], Cycle).

test(demux_leaves_out_what_policy_hides, Tools == ['post.send_email']) :-
    mesh([], Mesh),
    caller(Mesh, Caller),
    fan_out(Caller.put(limits, [_{integrations: [post]}]), send_email, strict, [to], Targets),
    maplist(get_dict(tool), Targets, Tools).

:- end_tests(flow_validation).
