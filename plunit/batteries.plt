% Each shipped cell pack is loaded as plain Prolog, into a module of its name.

load_battery(Name) :-
    prolog_load_context(directory, Folder),
    format(atom(File), "~w/../rules/batteries/~w.pl", [Folder, Name]),
    atom_concat(battery_, Name, Module),
    dynamic([Module:attribute/3, Module:metric/3, Module:relation/3]),
    load_files(Module:File, []).

:- maplist(load_battery, [bom, dependencies, roles, states]).

%!  given(+Name:atom, +Facts:list, +Goal) is semidet.
%   Goal is true by the pack Name and just these Facts.
given(Name, Facts, Goal) :-
    atom_concat(battery_, Name, Module),
    abolish_module_tables(Module),
    setup_call_cleanup(
        maplist([Fact, Reference]>>assertz(Module:Fact, Reference), Facts, References),
        once(Module:Goal),
        maplist(erase, References)).

:- begin_tests(roles).

office(Goal) :-
    given(roles,
          [ relation(ann, has_role, editor), relation(editor, inherits, viewer),
            relation(viewer, inherits, viewer), relation(bob, member_of, temps),
            relation(temps, has_role, temp), relation(temp, inherits, editor), relation(cy, has_role, root),
            relation(plan, inside, docs), relation(pay, inside, private), relation(private, inside, docs),
            role_grants(viewer, read, docs), role_grants(editor, write, plan), role_grants(root, '*', '*'),
            role_forbids(temp, '*', private), roles_exclusive(temp, viewer)
          ],
          Goal).

test(inherits_through_roles_and_folders) :- office(can(ann, read, pay)).
test(grants_no_more, fail) :- office(can(ann, write, pay)).
test(a_denial_wins, fail) :- office(can(bob, read, pay)).
test(wildcards) :- office(can(cy, fly, moon)).
test(lists_what_is_allowed, All == [read-docs, read-plan, write-plan]) :-
    office(setof(Action-Resource, can(bob, Action, Resource), All)).
test(lists_who_may, All == [ann, cy]) :- office(setof(User, can(User, read, pay), All)).
test(names_the_role, Role == viewer) :- office(can_by(bob, read, plan, Role)).
test(conflicts, All == [bob, temps]) :- office(setof(User, role_conflict(User, temp, viewer), All)).

:- end_tests(roles).

:- begin_tests(dependencies).

house(More, Goal) :-
    append(More,
           [ metric(roof, duration, 2), metric(walls, duration, 5), metric(pipes, duration, 1),
             metric(base, duration, 3), relation(walls, depends_on, base), relation(pipes, depends_on, base),
             relation(roof, depends_on, walls), relation(roof, depends_on, pipes)
           ],
           Facts),
    given(dependencies, Facts, Goal).

test(order, Order == [base, walls, pipes, roof]) :- house([], task_order(Order)).
test(duration, Time == 10) :- house([], project_duration(Time)).
test(critical_path, Path == [base, walls, roof]) :- house([], critical_path(Path)).
test(slack, Times == 3-4-4) :-
    house([], task_schedule(pipes, Start, Finish, Slack)), Times = Start-Finish-Slack.
test(ready, All == [pipes, walls]) :-
    house([attribute(base, status, done)], setof(Task, task_ready(Task), All)).
test(cycle, All == [base, walls]) :-
    house([relation(base, depends_on, walls)], setof(Task, task_in_cycle(Task), All)).
test(no_order_in_a_cycle, error(dependency_cycle(_))) :-
    house([relation(base, depends_on, roof)], task_order(_)).
test(a_missing_duration, error(needs_one_duration(paint))) :-
    house([relation(paint, depends_on, roof)], project_duration(_)).
test(no_tasks, Path-Time == []-0) :- given(dependencies, [], (critical_path(Path), project_duration(Time))).

:- end_tests(dependencies).

:- begin_tests(bom).

bike(More, Goal) :-
    append(More,
           [ component(bike, wheel, 2), component(bike, bolt, 2), component(bike, bolt, 2),
             component(wheel, spoke, 30), component(wheel, bolt, 2), metric(spoke, cost, 1),
             metric(bolt, cost, 3), metric(wheel, cost, 10)
           ],
           Facts),
    given(bom, Facts, Goal).

test(equal_lines_all_count, All == [bolt-8, spoke-60]) :- bike([], setof(P-Q, bom_raw(bike, P, Q), All)).
test(cost, Cost == 104) :- bike([], bom_cost(bike, Cost)).
test(stock_at_each_level, All == [spoke-30]) :-
    bike([metric(wheel, stock, 3), metric(bolt, stock, 10)], setof(P-Q, bom_shortage(bike, 2, P, Q), All)).
test(used_in, All == [bike, wheel]) :- bike([], setof(Assembly, bom_used_in(spoke, Assembly), All)).
test(a_missing_cost, error(needs_one_cost(bell))) :- bike([component(bike, bell, 1)], bom_cost(bike, _)).
test(a_cycle, error(contains_itself(bike))) :- bike([component(spoke, bike, 1)], bom_cost(bike, _)).
test(shared_parts_are_met_once, Quantity =:= 2 ** 60) :-
    findall(component(N, Next, 1), ( between(1, 60, N), Next is N + 1, between(1, 2, _) ), Facts),
    given(bom, Facts, bom_raw(1, 61, Quantity)).

:- end_tests(bom).

:- begin_tests(states).

order(More, Goal) :-
    append(More,
           [ attribute(order, initial, new), attribute(order, final, sent), attribute(o1, machine, order),
             transition(order, new, hold, held), transition(order, held, free, new),
             transition(order, new, pay, paid), transition(order, paid, send, sent)
           ],
           Facts),
    given(states, Facts, Goal).

test(starts_in_the_initial_state, All == [hold, pay]) :- order([], setof(E, S^can_fire(o1, E, S), All)).
test(goes_on_from_its_state, E-S == send-sent) :- order([attribute(o1, state, paid)], can_fire(o1, E, S)).
test(replay, State == paid) :- order([], state_after(order, [hold, free, pay], State)).
test(replay_of_a_wrong_history, fail) :- order([], state_after(order, [send], _)).
test(route, Events == [free, pay, send]) :- order([], state_route(order, held, sent, Events)).
test(sound, fail) :- order([], machine_fault(order, _)).
test(faults, All == [cannot_finish(lost), unreachable(odd), ambiguous(paid, send)]) :-
    order([transition(order, paid, send, lost), transition(order, odd, go, new)],
          setof(Fault, machine_fault(order, Fault), All)).

:- end_tests(states).
