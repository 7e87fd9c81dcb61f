:- module(question_keys,
          [ link/2,                     % ?Column, ?Key
            lookup/4,                   % +Via, +From, +To, -Links
            reaches/2,                  % +From, +To
            same_rows/2,                % +From, +To
            bridge/3,                   % +Table, +Other, -Bridge
            distance/3                  % +From, +To, -Distance
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(lexicon).
:- use_module(schema).

/** <module> Which tables join, and on what

A link goes from a column to a key of another table: a column in which no value repeats.
Following a link never adds rows, so nothing is counted twice. Numbers overlap by chance,
so they link only if the names agree too.
*/

longest_path(4).

%!  link(?Column, ?Key) is nondet.
link(Column, Key) :-
    remembered(links(Links)),
    member(Column-Key, Links).

%   Of the keys that a column fits, those with the best evidence. Two tables that share a key link one way.
links(Links) :-
    findall(Column-Key-Rank, evidence(Column, Key, Rank), All),
    findall(Column-Key,
            ( member(Column-Key-Rank, All),
              \+ ( member(Column-_-Better, All), Better @< Rank ),
              \+ ( member(Key-Column-Better, All), Better-Key @< Rank-Column )
            ),
            Found),
    findall(Column-Key, ( member(Column-Key, Found), \+ outranked(Column-Key, Found, All) ), Links).

%   A copy of the parent's name beside its id is the same link again.
outranked(Column-col(Parent, Key), Found, All) :-
    Column = col(Table, _),
    memberchk(Column-col(Parent, Key)-Rank, All),
    member(col(Table, Other)-col(Parent, OtherKey), Found),
    OtherKey \== Key,
    memberchk(col(Table, Other)-col(Parent, OtherKey)-Better, All),
    Better @< Rank.

evidence(Column, Key, rank(Named, Plain, Missing)) :-
    overlap(Column, Key, Share),
    Share >= 0.5,
    once(named(Column, Key, Share, Named)),
    ( identifier(Key) -> Plain = 0 ; Plain = 1 ),
    Missing is 1 - Share.

named(Column, Key, _, 1) :-             % customer_id or customer, to the id of customers
    Key = col(Parent, _),
    ( primary_key(Parent, Key) ; kind(Key, text) ),
    name_words(Column, Words),
    \+ additive(Column),
    ( append(Thing, [Last], Words), key_word(Last) ; Thing = Words ),
    last(Thing, Noun),
    name_words(rows(Parent), Nouns),
    last(Nouns, Head),
    same_noun(Noun, Head),
    \+ own_name(Column).
named(Column, Key, _, 2) :-             % the same name on both sides
    name_words(Column, Words),
    name_words(Key, Words),
    \+ own_name(Column),
    Key = col(Parent, _),
    (   identifier(Key)
    ->  \+ ( Words = [Word], key_word(Word), unique(Column) ),
        ( primary_key(Parent, Key) ; \+ primary_key(Parent, _) ; kind(Key, text) )
    ;   kind(Key, text),
        \+ unique(Column),
        ( once(column(col(Parent, First), _)), Key = col(_, First) ; label(Parent, Key) )
    ).
named(Column, Key, Share, 3) :-         % codes, which do not agree by chance
    Share >= 0.9,
    kind(Key, text),
    column(Column, Facts),
    Facts.different >= 3,
    \+ unique(Column),
    Key = col(Parent, Name),
    ( identifier(Key) ; once(column(col(Parent, First), _)), First == Name ).

%   It is its own table's id.
own_name(Column) :-
    own_words(Column, [Word]),
    key_word(Word),
    unique(Column).

%!  lookup(+Via:list, +From:atom, +To:atom, -Links:list(pair)) is nondet.
%   A shortest chain of links from a row of From to at most one of To. Of several, those through a column of Via.
lookup(Via, From, To, Links) :-
    remembered(shortest(From, To, Paths)),
    include(through(Via), Paths, Chosen),
    ( Chosen == [] -> member(Links, Paths) ; member(Links, Chosen) ).

through(Via, Links) :-
    member(Column-_, Links),
    memberchk(Column, Via),
    !.

shortest(From, To, Paths) :-
    longest_path(Most),
    between(0, Most, Length),
    findall(Links, ( length(Links, Length), path(Links, From, To) ), Paths),
    Paths \== [],
    !.

path([], Table, Table).
path([col(From, Name)-col(Next, Key)|Links], From, To) :-
    link(col(From, Name), col(Next, Key)),
    path(Links, Next, To).

%!  reaches(+From:atom, +To:atom) is semidet.
reaches(From, To) :-
    once(lookup([], From, To, _)).

%!  same_rows(+From:atom, +To:atom) is semidet.
%   Each row of From leads to a row of To that no other leads to.
same_rows(From, To) :-
    lookup([], From, To, Links),
    forall(member(Column-_, Links), unique(Column)),
    !.

%!  bridge(+Table:atom, +Other:atom, -Bridge:atom) is semidet.
%   Each row of Bridge belongs to one of Table and to one of Other. It may be either, and no other is as near.
bridge(Table, Other, Bridge) :-
    remembered(bridge_(Table, Other, Bridge0, _)),
    !,
    Bridge = Bridge0.

bridge_(Table, Other, Bridge, Length) :-
    findall(Far-Between,
            ( table_facts(Between, _),
              once(lookup([], Between, Table, Ours)),
              once(lookup([], Between, Other, Theirs)),
              append(Ours, Theirs, Links),
              length(Links, Far)
            ),
            Found),
    aggregate_all(min(Far), member(Far-_, Found), Length),
    findall(Between, member(Length-Between, Found), [Bridge]).

%!  distance(+From:atom, +To:atom, -Distance:integer) is semidet.
%   The links between two tables, and two more if a row of From may have many of To.
distance(From, To, Distance) :-
    remembered(bridge_(From, To, Bridge, Length)),
    !,
    ( Bridge == From -> Distance = Length ; Distance is Length + 2 ).
