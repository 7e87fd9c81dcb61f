:- module(ranking,
          [ weights/2,                  % +Mesh, -Weights
            discovered/3                % +Mesh, +Hits, -Ranked
          ]).
:- use_module(library(apply), [foldl/5, maplist/3]).
:- use_module(library(error), [must_be/2]).
:- use_module(packs, [first_says/2]).

/** <module> What packs may say of the search for tools

  - search_weight(+Name, -Number): the first answer stands. `rules/search.pl` says what each name means.

The first-party tools are many, general and in every mesh, so some of them are a little like any goal. Lest
they crowd out the tools that the operator added, a doubtful match to one counts for less.
*/

:- multifile packs:hook/1.
packs:hook(search_weight/2).

%!  weights(+Mesh:atom, -Weights:dict) is det.
%   Those by which a text is scored against a goal.
weights(Mesh, Weights) :-
    maplist(named_weight(Mesh), [chance, words, words_alone, whole], Pairs),
    dict_pairs(Weights, _, Pairs).

named_weight(Mesh, Name, Name-Weight) :-
    weight(Mesh, Name, Weight).

%   With the shipped pack switched off, search goes by meaning, or else by words, and favours no tool.
weight(Mesh, Name, Weight) :-
    (   first_says(Mesh, search_weight(Name, Weight))
    ->  must_be(number, Weight)
    ;   Name == words_alone
    ->  Weight = 1
    ;   Weight = 0
    ).

%!  discovered(+Mesh:atom, +Hits:list, -Ranked:list) is det.
%   Hits are [Tool, Origin, Score] and Ranked are [Tool, Score], both best first. A first-party tool short of
%   a good match loses that share of its score again, unless it is the best of them and more than a guess.
discovered(Mesh, Hits, Ranked) :-
    weight(Mesh, good_match, Good),
    weight(Mesh, guess, Guess),
    foldl(doubted(Good), Hits, Scored, Guess, _),
    sort(1, @>=, Scored, Sorted),
    maplist(hit, Sorted, Ranked).

%   Bar is the score from which a first-party tool is trusted.
doubted(Good, [Tool, Origin, Score0], Score-Tool, Bar0, Bar) :-
    (   Origin \== builtin
    ->  Score = Score0, Bar = Bar0
    ;   Score0 >= min(Bar0, Good)
    ->  Score = Score0, Bar = Good
    ;   Score is max(1, round(1000 * Score0 * Score0 / Good)) / 1000.0, Bar = Good
    ).

hit(Score-Tool, [Tool, Score]).
