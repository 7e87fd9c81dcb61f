:- module(pursuit, [pursuit_move/3]).   % +Player, +Goal, -Move
:- set_prolog_flag(optimise, true).
:- use_module(library(apply), [foldl/4, include/3, maplist/3, partition/4]).
:- use_module(library(heaps), [add_to_heap/4, empty_heap/1, get_from_heap/4]).
:- use_module(library(lists), [append/3, member/2, reverse/2]).
:- use_module(library(ordsets), [ord_subset/2]).
:- use_module(goals, [concerns/2, gap/3]).
:- use_module(mind).
:- use_module(world, [chances/5, here/3, links/3]).

/** <module> Plans toward a goal, in a model of how things move

Only the things that the goal concerns are imagined, so all else may be in any
state. A thing goes where the same move took it from the same place; from a new
place it is hoped to shift as that move last shifted its kind. A plan is
dropped at its first surprise, which has taught the model something.
*/

%!  pursuit_move(+Player, +Goal, -Move:integer) is semidet.
%   Fails when the model knows no way to come nearer to Goal, nor anything left to find out.
pursuit_move(Player, Goal, Move) :-
    here(Player, Map, State),
    known(Map, things(State), Things),
    include(concerns(Goal), Things, Concerned),
    partition(mobile(Map), Concerned, Movers0, Fixed),
    msort(Movers0, Movers),
    note(Map, been(Goal, Movers), true),
    known(Map, options(State), Options),
    (   known(Map, plan(Goal), [Expected-Move|Plan]),
        ord_subset(Movers, Expected),           % A thing may pass behind another.
        open_move(Player, Map, State, Options, Move)
    ->  note(Map, been(Goal, Expected), true)
    ;   Movers \== [],
        unknown_direction(Player, Map, State, Options, Movers, Move)
    ->  count(Map, pressed(Move)),
        Plan = []
    ;   findall(M, ( member([M|_], Options), shifts_any(Map, Movers, M) ), Moves),
        include(open_move(Player, Map, State, Options), Moves, First),
        plan(Player, model(Map, Goal, Fixed, Moves), First, Movers, [_-Move|Plan])
    ),
    note(Map, plan(Goal), Plan).

mobile(Map, [Colour, Size|_]) :-
    known(Map, mobile(Colour, Size), _).

%   A model that lacks a direction misses most ways, so such a key gets a few tries first.
unknown_direction(Player, Map, State, Options, Movers, Key) :-
    between(1, 4, Key),
    \+ shifts_any(Map, Movers, Key),
    \+ ( known(Map, pressed(Key), Count), Count >= 6 ),
    \+ known(Map, tried(State, Key), _),
    open_move(Player, Map, State, Options, Key).

shifts_any(Map, Movers, Move) :-
    member([Colour, Size|_], Movers),
    known(Map, shift(Move, Colour, Size), _),
    !.

%   Not known to do nothing or to kill, here or wherever it was applied to the like. Else the model learns a wall.
open_move(Player, Map, State, Options, Move) :-
    Option = [Move|_],
    memberchk(Option, Options),
    (   (   known(Map, tried(State, Move), _)
        ->  links(Map, State, Links),
            memberchk(Move-_, Links)
        ;   chances(Player, Map, Option, Response, Death),
            Response > 0.06,
            Death < 0.6
        )
    ->  true
    ;   known(Map, things(State), Things),
        forall(member(Thing, Things), note(Map, goes(Move, Thing), Thing)),
        fail
    ).

%   Best first, to the arrangement with the least gap among those that the player has not been in.
plan(Player, Model, First, Movers, Plan) :-
    weight(Player, imagination, Arrangements),
    Model = model(_, _, _, Moves),
    length([_|Moves], Breadth),
    Most is truncate(Arrangements / Breadth),
    new_mind(Seen),
    trie_insert(Seen, Movers, true),
    empty_heap(Empty),
    foldl(imagine(Model, Seen, node(Movers, 0, [])), First, Empty-(inf-[]), Heap-Best),
    deepen(Most, Model, Seen, Heap-Best, Reversed),
    trie_destroy(Seen),
    reverse(Reversed, Plan).

deepen(Left0, Model, Seen, Heap0-Best0, Way) :-
    (   succ(Left, Left0),
        Best0 = Least-_,
        Least >= 1,
        get_from_heap(Heap0, _, Node, Heap)
    ->  Model = model(_, _, _, Moves),
        foldl(imagine(Model, Seen, Node), Moves, Heap-Best0, Next),
        deepen(Left, Model, Seen, Next, Way)
    ;   Best0 = _-Way
    ).

imagine(model(Map, Goal, Fixed, _), Seen, node(Movers, Steps0, Way0), Move, Heap0-Best0, Heap-Best) :-
    (   maplist(goes(Map, Move), Movers, Moved),
        msort(Moved, Next),
        trie_insert(Seen, Next, true)
    ->  append(Next, Fixed, Things),
        gap(Goal, Things, Gap),
        Steps is Steps0 + 1,
        Way = [Movers-Move|Way0],
        Priority is Gap + 2 * Steps,
        add_to_heap(Heap0, Priority, node(Next, Steps, Way), Heap),
        Score is Gap + Steps / 1000,
        (   Best0 = Least-_,
            Score < Least,
            \+ known(Map, been(Goal, Next), _)
        ->  Best = Score-Way
        ;   Best = Best0
        )
    ;   Heap-Best = Heap0-Best0
    ).

goes(Map, Move, Thing, New) :-
    (   known(Map, goes(Move, Thing), New)
    ->  true
    ;   Thing = [Colour, Size, X0, Y0],
        known(Map, shift(Move, Colour, Size), DX-DY)
    ->  X is X0 + DX,
        Y is Y0 + DY,
        X > 0, X < 128, Y > 0, Y < 128,
        New = [Colour, Size, X, Y]
    ;   New = Thing
    ).
