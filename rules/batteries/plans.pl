% Battery: plans v1.0.0
% The progress of an agent's plans: which interstitials are ready or blocked, and how a run stands.
%
% The SDK's sequencer writes these facts, and starts what ready/2 says:
%
%     plan_run(Run, Digest, Goal)
%     plan_node(Run, Node, Kind, Place)         Place counts from 1, in the order written.
%     plan_needs(Run, Node, Earlier)
%     node_event(Run, Node, State)              State: pending, running, done, failed, waiting or unknown.
%     node_result(Run, Node, Json)
%     node_verdict(Run, Node, Verdict, [Subject, Relation, Object])

battery_export(plans, 'node_state/3', 'node_state(Run, Node, State): as last recorded, or blocked').
battery_export(plans, 'ready/2', 'ready(Run, Node): it has not started, and all that it waits for is done').
battery_export(plans, 'waits_for/3', 'waits_for(Run, Node, Earlier): by its data, or by the kinds of the two').
battery_export(plans, 'run_status/2', 'run_status(Run, Status): running, completed, waiting or failed').
battery_export(plans, 'stale_run/1', 'stale_run(Run): it is old enough to be forgotten').

:- dynamic plan_run/3, plan_node/4, plan_needs/3, node_event/3, node_result/3, node_verdict/4.
:- table plan_stuck/2.

waits_for(Run, Node, Earlier) :-
    plan_needs(Run, Node, Earlier).
waits_for(Run, Node, Earlier) :-
    plan_node(Run, Node, Kind, Place),
    plan_precedes(EarlierKind, Kind),
    plan_node(Run, Earlier, EarlierKind, EarlierPlace),
    EarlierPlace < Place.
waits_for(Run, Node, Check) :-          % What is verified is used only once it has passed.
    plan_needs(Run, Node, Source),
    plan_needs(Run, Check, Source),
    plan_node(Run, Check, verify, _),
    \+ plan_node(Run, Node, verify, _),
    plan_node(Run, Check, _, CheckPlace),
    plan_node(Run, Node, _, Place),
    CheckPlace < Place.

% Memory comes before any external call. Steps that change a cell or the future keep their place.
plan_precedes(memory, acquire).
plan_precedes(_, logic).
plan_precedes(logic, _).
plan_precedes(_, schedule).

ready(Run, Node) :-
    plan_node(Run, Node, _, _),
    plan_recorded(Run, Node, pending),
    \+ ( waits_for(Run, Node, Earlier), \+ plan_recorded(Run, Earlier, done) ).

node_state(Run, Node, State) :-
    plan_node(Run, Node, _, _),
    plan_recorded(Run, Node, Recorded),
    (   Recorded == pending,
        plan_stuck(Run, Node)
    ->  State = blocked
    ;   State = Recorded
    ).

plan_recorded(Run, Node, State) :-
    findall(Each, node_event(Run, Node, Each), States),
    last([pending|States], State).

plan_stuck(Run, Node) :-
    waits_for(Run, Node, Earlier),
    plan_recorded(Run, Earlier, State),
    (   memberchk(State, [failed, waiting, unknown])
    ;   State == pending,
        plan_stuck(Run, Earlier)
    ).

run_status(Run, Status) :-
    plan_run(Run, _, _),
    findall(State, node_state(Run, _, State), States),
    (   member(State-Standing, [running-running, pending-running, failed-failed, unknown-failed, waiting-waiting]),
        memberchk(State, States)
    ->  Status = Standing
    ;   Status = completed
    ).

% The newest 200 runs are kept, and of the newest 1,000 those that could be resumed.
stale_run(Run) :-
    findall(Each, plan_run(Each, _, _), Oldest),
    reverse(Oldest, Newest),
    nth1(Age, Newest, Run),
    Age > 200,
    (   Age > 1000
    ->  true
    ;   \+ ( plan_node(Run, Node, _, _), \+ node_event(Run, Node, done) )
    ).
