% Battery: dependencies v1.0.0
% Dependency ordering and project scheduling: what is ready, what blocks what, slack and the critical path.
%
% It reads these facts:
%
%     relation(Task, depends_on, Other)
%     metric(Task, duration, Time)              In any one unit. A milestone has 0.
%     attribute(Task, status, done)
%
% An order or a time throws an error if tasks depend on each other in a cycle, and a time if a duration is
% missing. Times count from 0 and leave `status` aside.

battery_export(dependencies, 'task_order/1', 'task_order(Tasks): every task, after all that it depends on').
battery_export(dependencies, 'task_needs/2', 'task_needs(Task, Other): directly or through others').
battery_export(dependencies, 'task_ready/1',
    'task_ready(Task): it is not done, and all that it depends on is').
battery_export(dependencies, 'task_blocked_by/2',
    'task_blocked_by(Task, Other): it depends on Other, which is not done').
battery_export(dependencies, 'task_in_cycle/1', 'task_in_cycle(Task): it needs itself').
battery_export(dependencies, 'task_schedule/4', 'task_schedule(Task, Start, Finish, Slack): at the earliest').
battery_export(dependencies, 'project_duration/1', 'project_duration(Time): the least time for all tasks').
battery_export(dependencies, 'critical_path/1', 'critical_path(Tasks): a longest chain, first task first').

:- table task_needs/2.

task_needs(Task, Other) :-
    relation(Task, depends_on, Other).
task_needs(Task, Other) :-
    task_needs(Task, Between),
    relation(Between, depends_on, Other).

task_in_cycle(Task) :-
    dependencies_task(Task),
    task_needs(Task, Other),
    Other == Task.

task_blocked_by(Task, Other) :-
    relation(Task, depends_on, Other),
    \+ attribute(Task, status, done),
    \+ attribute(Other, status, done).

task_ready(Task) :-
    dependencies_task(Task),
    \+ attribute(Task, status, done),
    \+ task_blocked_by(Task, _).

task_order(Tasks) :-
    findall(Task, dependencies_task(Task), All),
    empty_assoc(Seen),
    foldl(dependencies_visit, All, Seen-Order, _-[]),
    Tasks = Order.

task_schedule(Task, Start, Finish, Slack) :-
    dependencies_finishes(Order, Finishes, End),
    reverse(Order, Backwards),
    empty_assoc(None),
    foldl(dependencies_longest(later), Backwards, None, Remaining),
    member(Task, Order),
    get_assoc(Task, Finishes, Finish),
    get_assoc(Task, Remaining, Rest),
    dependencies_furthest(earlier, Task, Finishes, Start),
    Slack is max(0, End - Start - Rest).

project_duration(Time) :-
    dependencies_finishes(_, _, Time).

critical_path(Tasks) :-
    dependencies_finishes(Order, Finishes, _),
    reverse(Order, Backwards),
    dependencies_chain(Backwards, Finishes, [], Tasks).

dependencies_task(Task) :-
    distinct(Task,
             ( metric(Task, duration, _) ; relation(Task, depends_on, _) ; relation(_, depends_on, Task) )).

dependencies_visit(Task, Seen0-Order0, Seen-Order) :-
    (   get_assoc(Task, Seen0, Mark)
    ->  (   Mark == open
        ->  throw(error(dependency_cycle(Task), _))
        ;   Seen-Order = Seen0-Order0
        )
    ;   put_assoc(Task, Seen0, open, Seen1),
        findall(Other, relation(Task, depends_on, Other), Others),
        foldl(dependencies_visit, Others, Seen1-Order0, Seen2-[Task|Order]),
        put_assoc(Task, Seen2, placed, Seen)
    ).

dependencies_finishes(Order, Finishes, End) :-
    task_order(Order),
    empty_assoc(None),
    foldl(dependencies_longest(earlier), Order, None, Finishes),
    assoc_to_values(Finishes, Times),
    max_list([0|Times], End).

% The longest chain that ends at Task, or that starts there.
dependencies_longest(Side, Task, Lengths0, Lengths) :-
    (   findall(Time, distinct(Time, metric(Task, duration, Time)), [Duration]),
        number(Duration),
        Duration >= 0
    ->  dependencies_furthest(Side, Task, Lengths0, Others),
        Length is Others + Duration,
        put_assoc(Task, Lengths0, Length, Lengths)
    ;   throw(error(needs_one_duration(Task), _))
    ).

dependencies_furthest(Side, Task, Lengths, Furthest) :-
    findall(Length, ( dependencies_next(Side, Task, Other), get_assoc(Other, Lengths, Length) ), All),
    max_list([0|All], Furthest).

dependencies_next(earlier, Task, Other) :-
    relation(Task, depends_on, Other).
dependencies_next(later, Task, Other) :-
    relation(Other, depends_on, Task).

dependencies_chain(Candidates, Finishes, Path0, Path) :-
    (   aggregate_all(max(Finish, Each),
                      ( member(Each, Candidates), get_assoc(Each, Finishes, Finish) ),
                      max(_, Task))
    ->  findall(Other, relation(Task, depends_on, Other), Others),
        dependencies_chain(Others, Finishes, [Task|Path0], Path)
    ;   Path = Path0
    ).
