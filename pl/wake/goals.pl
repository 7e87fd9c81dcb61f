:- module(goals,
          [ gap/3,                      % +Goal, +Things, -Gap
            goal_here/3,                % +Map, +Colours, -Goal
            concerns/2,                 % +Goal, +Thing
            state_gap/4,                % +Map, +Goal, +State, -Gap
            explanations/2,             % +Player, -Goals
            guesses/2                   % +Player, -Goals
          ]).
:- set_prolog_flag(optimise, true).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, include/3]).
:- use_module(library(lists), [member/2]).
:- use_module(library(pairs), [pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module(mind).
:- use_module(world, [here/3]).

/** <module> What might clear a level

A goal relates two colours and names no place. reach(A, B) says that every thing
of colour B wants a thing of colour A at it. A and B may be one colour: then
things of different sizes want each other, as a block and its socket do.
alike(Colours) asks that of each of several colours.
*/

%!  goal_here(+Map, +Colours:list, -Goal) is det.
%   What is asked of one colour is asked of those whose things have the same sizes in this level.
goal_here(Map, [A, B], Goal) :-
    known(Map, start, Start),
    known(Map, things(Start), Things),
    (   A == B,
        sizes(Things, A, Sizes),
        findall(Colour, sizes(Things, Colour, Sizes), Colours),
        Colours = [_, _|_]
    ->  Goal = alike(Colours)
    ;   Goal = reach(A, B)
    ).

sizes(Things, Colour, Sizes) :-
    setof(Size, Place^member([Colour, Size|Place], Things), Sizes).

%!  gap(+Goal, +Things:list, -Gap:number) is det.
%   How far Things are from meeting Goal: the sum of the distances still to go, in half pixels.
gap(alike(Colours), Things, Gap) :-
    aggregate_all(sum(Part), ( member(Colour, Colours), gap(reach(Colour, Colour), Things, Part) ), Gap).
gap(reach(A, B), Things, Gap) :-
    include(coloured(A), Things, Movers),
    include(coloured(B), Things, Targets),
    foldl(add_nearest(Movers), Targets, 0, Gap).

coloured(Colour, [Colour|_]).

add_nearest(Movers, Target, Gap0, Gap) :-
    nearest(Movers, Target, 256, Distance),
    Gap is Gap0 + Distance.

nearest([], _, Distance, Distance).
nearest([[A, SizeA, XA, YA]|Movers], Target, Distance0, Distance) :-
    Target = [B, SizeB, XB, YB],
    (   A == B,
        SizeA == SizeB
    ->  Distance1 = Distance0
    ;   Distance1 is min(Distance0, abs(XA - XB) + abs(YA - YB))
    ),
    nearest(Movers, Target, Distance1, Distance).

%!  concerns(+Goal, +Thing) is semidet.
concerns(alike(Colours), [Colour|_]) :-
    memberchk(Colour, Colours).
concerns(reach(A, B), [Colour|_]) :-
    ( Colour == A -> true ; Colour == B ).

%!  state_gap(+Map, +Goal, +State, -Gap:number) is det.
%   As gap/3, remembered. The map also keeps the least gap so far, as least(Goal).
state_gap(Map, Goal, State, Gap) :-
    (   known(Map, gap(Goal, State), Gap)
    ->  true
    ;   known(Map, things(State), Things),
        gap(Goal, Things, Gap),
        note(Map, gap(Goal, State), Gap),
        known(Map, least(Goal), Gap, Least0),
        Least is min(Least0, Gap),
        note(Map, least(Goal), Least)
    ).

%!  explanations(+Player, -Goals:list) is det.
%   The player has just cleared a level. Goals were nearer then than at its start, and hardly any
%   other state was as near. The closest fit comes first.
explanations(Player, Goals) :-
    here(Player, Map, End),
    known(Map, start, Start),
    known(Map, before, Last),
    known(Map, things(Start), Things),
    findall(State, limit(200, ( trie_gen(Map, seen(State), _), State \== End )), States),
    findall(Misfit-Goal,
            ( candidate(Map, Things, Goal, Targets),
              state_gap(Map, Goal, End, AtEnd),
              state_gap(Map, Goal, Last, AtLast),
              Gap is min(AtEnd, AtLast),                % What arrives may be hidden by its target.
              state_gap(Map, Goal, Start, Before),
              Gap * 2 < Before,
              aggregate_all(count, ( member(State, States), state_gap(Map, Goal, State, G), G =< Gap ), Rivals),
              length(States, Count),
              Rivals =< Count / 5,
              kinship(Goal, Things, Kinship),
              Misfit is (Gap / Targets + 4 + Targets) * (1 + 10 * Rivals / Count) / Kinship
            ),
            Found),
    ranked(Found, Goals).

%!  guesses(+Player, -Goals:list) is det.
%   The goals that are not met at the start: like colours first, then those with the fewest things.
guesses(Player, Goals) :-
    here(Player, Map, _),
    known(Map, start, Start),
    known(Map, things(Start), Things),
    findall(Doubt-Goal,
            ( candidate(Map, Things, Goal, Targets),
              state_gap(Map, Goal, Start, Gap),
              Gap > 3 * Targets,
              Goal = reach(A, _),
              aggregate_all(count, member([A|_], Things), Movers),
              kinship(Goal, Things, Kinship),
              Doubt is (Targets + Movers) / Kinship ** 2
            ),
            Found),
    ranked(Found, Goals).

candidate(Map, Things, reach(A, B), Targets) :-
    setof(Colour, mobile_colour(Map, Things, Colour), Mobile),
    setof(Colour, Rest^member([Colour|Rest], Things), Colours),
    member(A, Mobile),
    member(B, Colours),
    (   A == B
    ->  once(( member([A, Size|_], Things), member([A, Other|_], Things), Other \== Size ))
    ;   true
    ),
    aggregate_all(count, member([B|_], Things), Targets).

mobile_colour(Map, Things, Colour) :-
    member([Colour, Size|_], Things),
    known(Map, mobile(Colour, Size), _).

%   Things that belong together tend to share a colour or a shape.
kinship(reach(A, B), Things, Kinship) :-
    (   A == B
    ->  Kinship = 3
    ;   member([A, Size|_], Things),
        Size > 4,
        memberchk([B, Size|_], Things)
    ->  Kinship = 2
    ;   Kinship = 1
    ).

ranked(Found, Goals) :-
    keysort(Found, Sorted),
    pairs_values(Sorted, Goals).
