:- module(obstacles, [obstacles/4]).    % +Setting, +Have, +Want, -Obstacles
:- use_module(library(apply), [exclude/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(routes, [floors/4, routes/5]).
:- use_module(view, [makers/3, type_number/3]).

/** <module> What stands between the types that one has and those that one wants */

%!  obstacles(+Setting:dict, +Have:list(atom), +Want:list(atom), -Obstacles:list) is det.
%   Why there is no route: route(Route), one that the budget or the gate rules out, or else
%   type(Type, Tool) for types that cannot be had, where Tool needs Type, or is '' if it is wanted.
obstacles(Setting0, Have, Want, Obstacles) :-
    put_dict(_{budget: unlimited, k: 1}, Setting0, Rich),
    put_dict(gate, Rich, ajar, Open),
    (   member(Setting, [Rich, Open]),
        routes(Setting, Have, Want, [Route], _)
    ->  Obstacles = [route(Route)]
    ;   floors(Open, Have, _, Floors),
        get_dict(view, Open, View),
        findall(type(Type, ''),
                ( member(Type, Want), \+ memberchk(Type, Have), lacking(View, Floors, Type) ),
                Top),
        roots(Top, View, Floors, Top, Obstacles)
    ).

lacking(View, Floors, Type) :-
    \+ ( type_number(View, Type, Number), arg(Number, Floors, Floor), nonvar(Floor) ).

%   The nearest lacking types that nothing makes, or the farthest if each has a maker.
roots(Level, View, Floors, Seen0, Roots) :-
    exclude(made(View), Level, Unmade),
    findall(type(In, Tool),
            ( member(type(Type, _), Level),
              maker_of(View, Type, op(_, Tool, _, Ins, _)),
              member(Number, Ins),
              type_number(View, In, Number),
              lacking(View, Floors, In),
              \+ memberchk(type(In, _), Seen0)
            ),
            Next0),
    sort(1, @<, Next0, Next),
    (   Unmade \== []
    ->  Roots = Unmade
    ;   Next == []
    ->  Roots = Level
    ;   append(Next, Seen0, Seen),
        roots(Next, View, Floors, Seen, Roots)
    ).

made(View, type(Type, _)) :-
    once(maker_of(View, Type, _)).

maker_of(View, Type, Operator) :-
    type_number(View, Type, Number),
    get_dict(id, View, Id),
    makers(Number, Id, Operators),
    member(Operator, Operators).
