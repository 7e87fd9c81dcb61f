:- use_module('../pl/flows/terms', []).
:- load_files(battery_plans:'../rules/batteries/plans.pl', []).

:- begin_tests(plans).

%!  planned(+Nodes:list, +Events:list(pair), +Goal) is semidet.
%   Goal is true of the run r, whose Nodes are Id-Kind-Needs and whose Events are Id-State.
planned(Nodes, Events, Goal) :-
    findall(Fact,
            (   Fact = plan_run(r, digest, goal)
            ;   nth1(Place, Nodes, Id-Kind-Needs),
                ( Fact = plan_node(r, Id, Kind, Place) ; member(Need, Needs), Fact = plan_needs(r, Id, Need) )
            ;   member(Id-State, Events),
                Fact = node_event(r, Id, State)
            ),
            Facts),
    holding(Facts, Goal).

holding(Facts, Goal) :-
    abolish_module_tables(battery_plans),
    snapshot(( forall(member(Fact, Facts), assertz(battery_plans:Fact)), once(battery_plans:Goal) )).

ready(Nodes, Events, Ready) :-
    planned(Nodes, Events, findall(Node, ready(r, Node), Ready)).

diamond([a-acquire-[], b-transform-[a], c-transform-[a], d-transform-[b, c]]).

test(follows_the_data, forall(member(Events-Wanted, [ []-[a], [a-running]-[], [a-running, a-done]-[b, c],
                                                      [a-done, b-done, c-running]-[],
                                                      [a-done, b-done, c-done]-[d] ]))) :-
    diamond(Nodes),
    ready(Nodes, Events, Wanted).
test(memory_before_external_calls, Ready == [early, m, t]) :-
    ready([early-acquire-[], m-memory-[], a-acquire-[], t-transform-[]], [], Ready).
test(logic_keeps_its_place, First-Second == [a]-[l]) :-
    Nodes = [a-acquire-[], l-logic-[], b-acquire-[]],
    ready(Nodes, [], First),
    ready(Nodes, [a-done], Second).
test(a_schedule_waits_for_all_before_it, Ready == [a, b]) :-
    ready([a-acquire-[], s-schedule-[], b-acquire-[]], [], Ready).
test(what_is_verified_waits_for_its_checks, Ready == [v, w]) :-
    ready([a-acquire-[], v-verify-[a], w-verify-[a], t-transform-[a]], [a-done], Ready).
test(a_failure_blocks_only_what_waits_for_it, States == [done, failed, pending, blocked, blocked]) :-
    diamond(Nodes),
    append(Nodes, [e-transform-[d]], Longer),
    planned(Longer, [a-done, b-failed], findall(State, node_state(r, _, State), States)).
test(a_resumed_step_is_ready_again, Ready == [a]) :-
    diamond(Nodes),
    ready(Nodes, [a-running, a-failed, a-pending], Ready).
test(status, forall(member(Events-Wanted, [ []-running, [a-failed]-failed, [a-unknown]-failed, [a-waiting]-waiting,
                                            [a-done, b-waiting, c-failed]-failed, [a-done, b-failed]-running,
                                            [a-done, b-done, c-done, d-done]-completed ]))) :-
    diamond(Nodes),
    planned(Nodes, Events, run_status(r, Status)),
    assertion(Status == Wanted).
test(keeps_unfinished_runs_longer, Stale == [3, 1]) :-
    findall(plan_run(Run, digest, goal), between(1, 1001, Run), Runs),
    findall(plan_node(Run, a, acquire, 1), between(1, 1001, Run), Nodes),
    append([Runs, Nodes, [node_event(3, a, done), node_event(900, a, done)]], Facts),
    holding(Facts, findall(Run, stale_run(Run), Stale)).

:- end_tests(plans).
