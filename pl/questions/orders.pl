:- module(question_orders,
          [ ordering//1,                % -Parts
            ranking//1                  % -Parts
          ]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(keys, [link/2]).
:- use_module(lexicon).
:- use_module(measures).
:- use_module(nouns).
:- use_module(queries, [mentions/2]).
:- use_module(schema).
:- use_module(tokens).

/** <module> Phrases that sort the rows, or keep the first of them: "sorted by name", "top 5", "the largest" */

%!  ordering(-Parts:list)// is nondet.
ordering([sort(Term)|Parts]) -->
    (   one_of([sorted, sort, ordered, order, ranked, rank, arranged, ordering, sorting]),
        optional([them, it, these, those, [the, results], [the, result]]),
        ( way(Before), { Ways = [way(Before)] } ; { Ways = [] } ),
        one_of([by, on, [according, to], [based, on]])
    ;   optional([sorted, ordered, sort, order]),
        way(Before),
        one_of([of, by]),
        { Ways = [way(Before)] }
    ;   optional([sorted, ordered]),
        one_of([[in, order, of], [in, the, order, of]]),
        { Ways = [] }
    ),
    optional([the, their, its]),
    sort_keys(Term, More),
    { \+ ( Ways == [way(desc)], More = [sort(_)|_] ),   % "In descending order of A and B" may not be said of B.
      append(Ways, More, Parts)
    }.
ordering([way(Direction)]) -->
    optional([sorted, ordered, sort, order, [sort, them], [order, them]]),
    way(Direction).
ordering([sorting, cost(1)]) -->
    one_of([sort, rank, arrange, order]),
    \+ \+ one_of([the, all, our, my]).
ordering([sorting, cost(1)]) -->
    one_of([sort, rank]),
    \+ \+ noun(any, _).
ordering([way(asc), cost(2)]) -->
    one_of([sorted, [in, order]]).
ordering([sort(Key)]) -->                       % "oldest first", "starting with the oldest", "from old to young"
    optional([sorted, ordered]),
    (   superlative(Dimension, Direction),
        word(first)
    ;   starting,
        superlative(Dimension, Direction)
    ;   word(from),
        pole(Dimension, Direction),
        word(to),
        pole(Dimension, Other),
        { Other \== Direction }
    ),
    { scale_slot(Dimension, Direction, Key) }.
ordering([sort(Slot), way(Direction)|Parts]) -->        % "starting with the highest amount"
    starting,
    superlative(Dimension, Direction),
    { memberchk(Dimension, [degree, size, time]) },
    modified_noun(ordered, Slot, Parts).

sort_keys(Term, Parts) -->
    ( way(Before), { Parts = [way(Before)|Parts1] } ; { Parts = Parts1 } ),
    ( key(Term), { Said = [] } ; measure(Term, Said) ; word(count), { Term-Said = agg(count, implied, [])-[] } ),
    (   { Parts1 = Said }
    ;   ( way(After), { Ways = [way(After)] } ; { Ways = [] } ),
        one_of([and, ',', then, [and, then], [',', then]]),
        optional([by]),
        sort_keys(Next, More),
        { append(Ways, [sort(Next)|More], Rest), append(Said, Rest, Parts1) }
    ).

way(Direction) -->
    optional([in, [in, the], [in, a], [in, an]]),
    (   one_of([ascending, asc, increasing]), { Direction = asc }
    ;   one_of([descending, desc, decreasing, reverse, reversed]), { Direction = desc }
    ;   { Direction = asc }, alphabetical
    ),
    ( alphabetical ; [] ),
    optional([order]).
way(Direction) -->
    optional([from]),
    pole(Dimension, Direction),
    { memberchk(Dimension, [degree, size]) },
    ( word(first) ; word(to), pole(Dimension, Other), { Other \== Direction } ).
way(Direction) -->
    starting,
    superlative(degree, Direction),
    \+ noun(any, _).

starting -->
    one_of([starting, beginning]),
    one_of([with, from, at]),
    optional([the]).

alphabetical -->
    one_of([alphabetical, alphabetically, alphabetic, lexicographical, lexicographic, lexicographically]).

pole(Dimension, Direction) -->
    optional([the]),
    ( superlative(Dimension, Direction) ; word(Word), { scale(Word, _, _, Dimension, Direction) } ).

%!  ranking(-Parts:list)// is nondet.
ranking(Parts) -->
    (   optional([top]), whole_number(Count), { Count =< 1000, Parts = [limit(Count)|More] }
    ;   { Parts = More }
    ),
    leader(More).
ranking([limit(Count)|Parts]) -->               % "the largest 5 deals"
    superlative(Dimension, Direction),
    whole_number(Count),
    { scale_slot(Dimension, Direction, Slot), Parts = [best(Slot)] }.
ranking([best(Slot)|Parts]) -->                 % "the last 5 orders"
    word(last),
    ( whole_number(Count), { Parts = [limit(Count)] } ; { Parts = [cost(2)] } ),
    \+ \+ modified_noun(table, _, _),
    { scale_slot(time, desc, Slot) }.
ranking([top(Direction)|Parts]) -->
    ( one_of([top, highest]), { Direction = desc } ; one_of([bottom, lowest]), { Direction = asc } ),
    ( whole_number(Count), { Parts = [limit(Count)] } ; { Parts = [cost(3)] } ).
ranking([limit(Count), top(Direction)]) -->
    whole_number(Count),
    ( one_of([top, highest]), { Direction = desc } ; one_of([bottom, lowest]), { Direction = asc } ).
ranking([limit(Count), first]) -->
    one_of([first, limit, [limit, to]]),
    whole_number(Count).
ranking([limit(Count), cost(4), thing(Slot), plural|Parts]) -->         % "which 3 regions"
    whole_number(Count),
    { Count < 1000 },
    modified_noun(countable, Slot, Parts).

leader([extreme(Slot, Direction)|Parts]) -->
    ending_in(Degree, superlative(Dimension, Direction)),
    ( quantity_of ; optional([[number, of]]) ),
    { Dimension == time -> Sort = ordered ; Sort = number },
    ending_in(Word, modified_noun(Sort, Slot, Said0)),
    { measures(Slot, Dimension, Direction),
      ( memberchk(Degree, [most, least, fewest]) -> numbered(Word, Slot, Said0, Said) ; Said = Said0 ),
      ( of_one_row(Slot, Dimension, Word) -> Parts = [single|Said] ; Parts = Said )
    }.
leader([best(Term-Direction)|Parts]) -->
    superlative(Dimension, Direction),
    { memberchk(Dimension, [degree, size, length]) },
    (   measure(Term, Parts),
        { Term \= tally(_) }
    ;   one_of([count, number, frequency]),
        { Term-Parts = agg(count, implied, [])-[cost(3)] }
    ).
leader([best(Term-Direction)|Parts]) -->
    ( word(most), { Direction = desc } ; one_of([fewest, least]), { Direction = asc } ),
    (   optional([of]),
        counted(Term, Parts),
        { Term \= tally(_) }
    ;   one_of([often, frequently, commonly, times, records, rows, entries]),
        { Term-Parts = agg(count, implied, [])-[] }
    ).
leader([best(Term-Direction)|Parts]) -->        % "whose amount is the highest"
    ( noun(number, Term), { Parts = [] } ; measure(Term, Parts), { Term \= tally(_) } ),
    copula,
    optional([the]),
    superlative(Dimension, Direction),
    { memberchk(Dimension, [degree, size]) },
    \+ noun(column, _).
leader([best(Slot-Direction), cost(1)]) -->     % "who earns the most"
    ending_in(Verb, noun(quantity, Slot)),
    { lemma(Verb, Lemma), memberchk(Lemma, [earn, earned, paid, pay, cost, weigh, weighed]) },
    optional([the]),
    ( word(most), { Direction = desc } ; word(least), { Direction = asc } ),
    \+ noun(any, _).
leader([best(Slot), cost(2)]) -->
    superlative(Dimension, Direction),
    { Dimension \== merit, scale_slot(Dimension, Direction, Slot) }.
leader(Parts) -->
    ( word(most), { Direction = desc } ; word(least), { Direction = asc } ),
    one_of([common, frequent, [commonly, used], [frequently, used]]),
    (   noun(column, Slot), { Parts = [thing(Slot), best(agg(count, implied, [])-Direction)] }
    ;   { Parts = [best(agg(count, implied, [])-Direction), cost(1)] }
    ).
leader([thing(Slot), best(agg(count, implied, [])-desc)]) -->   % Products are popular by their sales, not their number.
    one_of([[most, popular]]),
    noun(column, Slot),
    { Slot = ?(Candidates), \+ ( mentions(Candidates, Table), link(_, col(Table, _)) ) }.

%   An age may be "oldest" and a price "cheapest", but no amount is "latest".
measures(?(Columns), Dimension, Direction) :-
    (   Dimension == time
    ->  \+ forall(member(_-Each, Columns), ( additive(Each) ; link(Each, _) ))
    ;   memberchk(Dimension, [age, price, speed, weight, merit])
    ->  scale_slot(Dimension, Direction, ?(Keys)),
        once(( member(_-Column, Columns), memberchk(_-(Column-Direction), Keys) ))
    ;   true
    ).

%   "The highest deal amount", "the biggest bonus".
of_one_row(?([_-own(_)|_]), _, _).
of_one_row(_, size, Word) :-
    lemma(Word, Lemma),
    uncounted(Lemma),
    \+ extensive(Lemma).
