:- module(search, [search_move/3]).     % +Player, +Goal, -Move
:- set_prolog_flag(optimise, true).
:- use_module(library(apply), [foldl/4]).
:- use_module(library(lists), [reverse/2]).
:- use_module(goals, [state_gap/4]).
:- use_module(mind).
:- use_module(world, [chances/5, foresee/4, here/3, links/3]).

/** <module> Search for new states, in the game itself

Every move costs an action, the walk to it too. So the next probe is the one
with the most worth for its distance, over the links that the map knows. Worth
is the chance of a response, times the novelty of the state and of the place
aimed at, times the nearness of the goal if there is one.
*/

%!  search_move(+Player, +Goal, -Move:integer) is det.
%   Goal is a hypothesis or `none`. The move 0 resets the level.
search_move(Player, Goal, Move) :-
    here(Player, Map, State),
    (   known(Map, route, [State-Move|Route])
    ->  true
    ;   abandon_route(Map),
        best_route(Player, Map, Goal, State, [_-Move|Route])
    ),
    note(Map, route, Route).

%   A state that the player failed to reach is worth less, or it would try for ever.
abandon_route(Map) :-
    (   known(Map, route, Route),
        reverse(Route, [Target-_|_])
    ->  count(Map, missed(Target))
    ;   true
    ).

best_route(Player, Map, Goal, State, Route) :-
    known(Map, start, Start),
    (   State == over
    ->  Route = [over-0]
    ;   new_mind(Seen),
        trie_insert(Seen, State, true),
        (   known(Map, fresh, false),
            trie_insert(Seen, Start, true)
        ->  Later = [Start-[State-0]]
        ;   Later = []
        ),
        weight(Player, horizon, Horizon),
        weight(Player, patience, Patience),
        spread([State-[]], Later, Patience, Horizon, at(Player, Map, Goal, Seen), 0-[], _-Reversed),
        trie_destroy(Seen),
        reverse(Reversed, Route)
    ).

%   Breadth first: Layer holds the states that cost Cost to probe from, each with the way there, reversed.
spread([], Later, Cost0, Left, At, Best0, Best) :-
    Best0 = Worth-_,
    (   ( Later == [] ; Worth * Cost0 > 1 ; Left < 0, Worth > 1.0e-4 )
    ->  Best = Best0
    ;   Cost is Cost0 + 1,
        spread(Later, [], Cost, Left, At, Best0, Best)
    ).
spread([State-Way|Layer], Later0, Cost, Left0, At, Best0, Best) :-
    At = at(Player, Map, Goal, Seen),
    appeal(Player, Map, Goal, State, Appeal),
    known(Map, ceiling(State), 1, Ceiling),
    Best0 = Worth0-_,
    (   Appeal * Ceiling / Cost > Worth0,
        best_option(Player, Map, State, Value-Move),
        Worth is Appeal * Value / Cost,
        Worth > Worth0
    ->  Best1 = Worth-[State-Move|Way]
    ;   Best1 = Best0
    ),
    links(Map, State, Links),
    onward(Links, Seen, State, Way, Later0, Later),
    Left is Left0 - 1,
    spread(Layer, Later, Cost, Left, At, Best1, Best).

onward([], _, _, _, Later, Later).
onward([Move-Next|Links], Seen, State, Way, Later0, Later) :-
    (   trie_insert(Seen, Next, true)
    ->  Later1 = [Next-[State-Move|Way]|Later0]
    ;   Later1 = Later0
    ),
    onward(Links, Seen, State, Way, Later1, Later).

appeal(Player, Map, Goal, State, Appeal) :-
    known(Map, seen(State), Seen),
    known(Map, missed(State), 0, Missed),
    weight(Player, novelty, Novelty),
    (   Goal == none
    ->  Nearness = 1
    ;   state_gap(Map, Goal, State, Gap),
        known(Map, least(Goal), Least),
        weight(Player, greed, Greed),
        Nearness is ((Least + 8) / (Gap + 8)) ** Greed
    ),
    Appeal is Nearness / ((1 + Seen) ** Novelty * (1 + Missed) ** 2).

%   Values mostly fall as a level is explored, so the last one found bounds the next.
best_option(Player, Map, State, Value-Move) :-
    known(Map, options(State), Options),
    rate(Map, misled, 0.05, Misled),
    foldl(better(Player, Map, State, Misled), Options, 0-0, Value-Move),
    note(Map, ceiling(State), Value).

better(Player, Map, State, Misled, Option, Value0-Move0, Best) :-
    Option = [Move, _, _, _, Aim],
    chances(Player, Map, Option, Response, Death),
    Chance is Response * (1 - Death) ** 2,
    (   Chance > Value0,
        (   known(Map, tried(State, Move), Tries)
        ->  News is 1.0e-4 / Tries ** 2           % The game may hide part of its state.
        ;   Chance > 0.2,
            foresee(Map, State, Option, _)
        ->  News is 0.01 + Misled / 4
        ;   Aim =\= 0,
            known(Map, visits(Aim), Visits)
        ->  weight(Player, wanderlust, Wanderlust),
            News is (1 + Visits) ** (-Wanderlust)
        ;   News = 1
        ),
        known(Player, seed, Seed),
        term_hash(t(Seed, State, Move), Hash),
        Value is Chance * News * (1 - Hash mod 1000 / 5000),
        Value > Value0
    ->  Best = Value-Move
    ;   Best = Value0-Move0
    ).
