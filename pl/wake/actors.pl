:- module(actors,
          [ new_player/3,               % +Mesh, +Seed, -Player
            next_move/6                 % +Player, +Role, +Goal, +Done, +Granted, -Move
          ]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/roles', [play_weights/2]).
:- use_module(goals, [goal_here/3, state_gap/4]).
:- use_module(mind).
:- use_module(pursuit, [pursuit_move/3]).
:- use_module(search, [search_move/3]).
:- use_module(world, [here/3]).

/** <module> The explorer, the tester and the solver, without a model */

%!  new_player(+Mesh:atom, +Seed:integer, -Player) is det.
%   Player is wrapped for janus.
new_player(Mesh, Seed, prolog(Player)) :-
    new_mind(Player),
    note(Player, seed, Seed),
    play_weights(Mesh, Weights),
    forall(member(Name-Weight, Weights), note(Player, weight(Name), Weight)).

%!  next_move(+Player, +Role:atom, +Goal:list, +Done:nonneg, +Granted:nonneg, -Move) is det.
%   The move of an agent that has made Done of its Granted moves, or `refuted` when a tester has seen enough.
%   Half of a grant goes to plans. The rest goes to search near the goal, which needs no model of motion.
next_move(Player, _, [], _, _, Move) :-
    !,
    search_move(Player, none, Move).
next_move(Player, Role, Colours, Done, Granted, Move) :-
    here(Player, Map, State),
    goal_here(Map, Colours, Goal),
    (   Role == tester,
        Done > 0,
        State \== over,
        state_gap(Map, Goal, State, Gap),
        Gap < 3
    ->  Move = refuted
    ;   Done * 2 < Granted,
        pursuit_move(Player, Goal, Planned)
    ->  note(Map, route, []),
        Move = Planned
    ;   search_move(Player, Goal, Move)
    ).
