% Battery: states v1.0.0
% State machines and workflows: the next events, replaying a history, shortest routes and faults of design.
%
% It reads these facts:
%
%     transition(Machine, From, Event, To)      Make it a rule to put a guard on it.
%     attribute(Machine, initial, State)
%     attribute(Machine, final, State)          Any number.
%     attribute(Thing, machine, Machine)
%     attribute(Thing, state, State)            Without one, Thing is in the initial state.

battery_export(states, 'state_of/2', 'state_of(Thing, State): where it is now').
battery_export(states, 'can_fire/3', 'can_fire(Thing, Event, Next): Event is allowed now, and leads to Next').
battery_export(states, 'state_after/3',
    'state_after(Machine, Events, State): from the initial state; fails if an event is not allowed').
battery_export(states, 'state_route/4',
    'state_route(Machine, From, To, Events): the fewest events that lead there').
battery_export(states, 'machine_fault/2',
    'machine_fault(Machine, Fault): no_initial_state, unreachable(State), cannot_finish(State) or ambiguous(State, Event)').

:- dynamic transition/4.

state_of(Thing, State) :-
    attribute(Thing, machine, Machine),
    (   attribute(Thing, state, _)
    ->  attribute(Thing, state, State)
    ;   attribute(Machine, initial, State)
    ).

can_fire(Thing, Event, Next) :-
    state_of(Thing, State),
    attribute(Thing, machine, Machine),
    transition(Machine, State, Event, Next).

state_after(Machine, Events, State) :-
    must_be(list, Events),
    attribute(Machine, initial, Initial),
    foldl(states_step(Machine), Events, [Initial], States),
    member(State, States).

state_route(Machine, From, To, Events) :-
    states_state(Machine, From),
    states_search(forward, Machine, [From], Routes),
    gen_assoc(To, Routes, Backwards),
    reverse(Backwards, Events).

machine_fault(Machine, Fault) :-
    distinct(Machine, transition(Machine, _, _, _)),
    states_fault(Machine, Fault).

states_fault(Machine, no_initial_state) :-
    \+ attribute(Machine, initial, _).
states_fault(Machine, unreachable(State)) :-
    states_apart(forward, initial, Machine, State).
states_fault(Machine, cannot_finish(State)) :-
    states_apart(backward, final, Machine, State).
states_fault(Machine, ambiguous(State, Event)) :-
    setof(To, transition(Machine, State, Event, To), [_, _|_]).

states_apart(Direction, End, Machine, State) :-
    setof(Each, attribute(Machine, End, Each), Ends),
    states_search(Direction, Machine, Ends, Routes),
    states_state(Machine, State),
    \+ get_assoc(State, Routes, _).

states_state(Machine, State) :-
    distinct(Machine-State, ( transition(Machine, State, _, _) ; transition(Machine, _, _, State) )).

states_step(Machine, Event, States0, States) :-
    setof(To, From^( member(From, States0), transition(Machine, From, Event, To) ), States).

% Breadth first. Routes maps each state that is reached to its events, the last first.
states_search(Direction, Machine, Starts, Routes) :-
    findall(Start-[], member(Start, Starts), Pairs),
    list_to_assoc(Pairs, Known),
    states_widen(Starts, Direction, Machine, Known, Routes).

states_widen([], _, _, Routes, Routes).
states_widen([State|States], Direction, Machine, Routes0, Routes) :-
    findall(From-Event-To,
            ( member(From, [State|States]), states_edge(Direction, Machine, From, Event, To) ),
            Edges),
    foldl(states_reach, Edges, Routes0-Next, Routes1-[]),
    states_widen(Next, Direction, Machine, Routes1, Routes).

states_edge(forward, Machine, From, Event, To) :-
    transition(Machine, From, Event, To).
states_edge(backward, Machine, From, Event, To) :-
    transition(Machine, To, Event, From).

states_reach(From-Event-To, Routes0-Next0, Routes-Next) :-
    (   get_assoc(To, Routes0, _)
    ->  Routes-Next = Routes0-Next0
    ;   get_assoc(From, Routes0, Events),
        put_assoc(To, Routes0, [Event|Events], Routes),
        Next0 = [To|Next]
    ).
