:- module(question_phrases,
          [ phrase_parts//2             % +Today, -Parts
          ]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module(conditions).
:- use_module(keys, [link/2]).
:- use_module(lexicon).
:- use_module(nouns).
:- use_module(queries, [mentions/2]).
:- use_module(schema).
:- use_module(tokens).

/** <module> The phrases of a question

A question is phrases with glue between them. Each phrase gives some of these parts:

    thing(Slot)             a table or a column, on its own
    aside(Slot)             a table that is named only in passing
    measure(Term)           an aggregate
    test(Condition), not, no  see the module `conditions`
    each(Term), by(Term)    a group; a group or an order, by what else is asked
    sort(Term), way(Dir)    an order; `sorting` is the verb alone
    best(Term-Dir)          "with the highest amount"
    extreme(Term, Dir)      "the highest amount": the amount, or what has it; `single` if it is one row's
    limit(N), top(Dir)      "top 5"
    distinct, whole, total, share, overall(Op)
    cost(N)                 makes this reading of the words less likely than another
*/

%!  phrase_parts(+Today, -Parts:list)// is nondet.
phrase_parts(Today, Parts) -->
    condition(Today, Parts).
phrase_parts(_, Parts) -->
    ( subject(Parts) ; aggregate(Parts) ; grouping(Parts) ; ordering(Parts) ; ranking(Parts) ; operator(Parts) ).

subject([thing(Slot)|Parts]) -->
    ending_in(Word, noun(any, Slot)),
    { \+ ( participle(Word), Slot = ?(Candidates), \+ memberchk(1-_, Candidates) ),
      ( plural(Word) -> Parts = [plural] ; Parts = [] )
    }.
subject([thing(?(Firsts)), glue(and), thing(?(Lasts))]) -->
    optional([full, [first, and, last]]),
    one_of([name, names]),
    { findall((1-First)-(1-Last),
              ( First = col(Table, _), Last = col(Table, _), column(First, _), own_words(First, [first, name]),
                \+ label(Table, _), column(Last, _), own_words(Last, [last, name]) ),
              Pairs),
      Pairs \== [],
      pairs_keys_values(Pairs, Firsts, Lasts)
    }.
subject([thing(Slot)]) -->
    period_key(Slot).
subject([thing(Slot)]) -->                      % "how old"
    word(how),
    word(Word),
    { scale(Word, _, _, Dimension, desc),
      Dimension \== time,
      scale_slot(Dimension, desc, ?(Keys)),
      findall(Cost-Column, member(Cost-(Column-desc), Keys), Columns),
      slot(quantity, Columns, Slot)
    }.

aggregate([measure(Term)|Parts]) -->
    measure(Term, Parts).
aggregate(Parts) -->                            % "the average, lowest and highest amount"
    operations([First, Second|Others]),
    optional([of, [of, the]]),
    modified_noun(ordered, Slot, Said),
    { findall(measure(agg(Op, Slot, [])), member(Op, [First, Second|Others]), Measures), append(Measures, Said, Parts) }.
aggregate([measure(agg(count, implied, [])), cost(3)]) -->
    one_of([[how, many], count, counts, number, [total, number], [total, count], [number, of, times], [how, many, times],
            [how, often], frequency]).
aggregate([measure(tally(Slot))|Parts]) -->
    one_of([[how, much]]),
    optional([total]),
    modified_noun(quantity, Slot, Parts).
aggregate([measure(agg(count, Slot, [])), overall(Op)|Parts]) -->       % "the average number of deals per account"
    aggregate_word(Op),
    { memberchk(Op, [mean, median]) },
    one_of([[number, of], [count, of]]),
    modified_noun(table, Slot, Parts).
aggregate([measure(agg(Op, implied, [])), cost(4)]) -->
    operation(Op),
    { memberchk(Op, [sum, mean, median]) },
    \+ ( { Op \== sum }, ( ending_in(Word, noun(table, _)), { plural(Word) } ; periodic(_) ) ).
aggregate([measure(agg(mean, ?(Own), []))|Parts]) -->                   % "the average cost per visit"
    measure(agg(mean, ?(Columns), []), Parts),
    word(per),
    noun(table, ?(Tables)),
    { findall(Cost-own(col(Table, Name)), ( member(_-rows(Table), Tables), member(Cost-col(Table, Name), Columns) ), Own),
      Own \== []
    }.
aggregate([measure(agg(min, Slot, [])), measure(agg(max, Slot, []))]) -->
    ( noun(ordered, Slot), word(range) ; one_of([[range, of]]), noun(ordered, Slot) ),
    \+ word(from),
    \+ ( optional([of]), amount(_) ).
aggregate([share]) -->
    one_of([percentage, percent, share, '%']),
    word(of).

operations([Op|Ops]) -->
    operation(Op),
    (   one_of([',', and, [',', and]]),
        optional([the]),
        operations(Ops)
    ;   { Ops = [] }
    ).

operation(Op) -->
    (   aggregate_word(Op)
    ;   superlative(Dimension, Direction),
        { memberchk(Dimension, [degree, size, time]), memberchk(Direction-Op, [desc-max, asc-min]) }
    ).

grouping(Parts) -->
    (   one_of([ each, per, [for, every], [in, every], [grouped, by], [group, by], [broken, down, by], [split, by],
                 [breakdown, by], [for, different], [in, different], [for, the, different], [from, different],
                 [for, all, the, different], [by, different], [of, different], [each, of, the], [across, different] ]),
        optional([different, distinct]),
        { Role = each }
    ;   word(by),
        optional([the, their, its]),
        { Role = by }
    ),
    keys(Role, Parts).
grouping([each(implied), cost(3)]) -->
    one_of([each, [each, one], [each, of, them]]).
grouping([each(?(Candidates))]) -->
    periodic(Unit),
    { findall(Cost-Key, ( main_date(Column), Cost-Key = 3-bucket(Unit, Column)
                        ; name_words(col(Table, Name), [Unit]), Cost-Key = 1-col(Table, Name) ),
              Candidates),
      Candidates \== []
    }.

periodic(Unit) -->
    word(Word),
    { memberchk(Word-Unit, [daily-day, weekly-week, monthly-month, quarterly-quarter, yearly-year, annual-year]) }.

keys(Role, [Part|Parts]) -->
    (   key(Term), { Said = [] }
    ;   { member(Sort, [table, quantity]) }, modified_noun(Sort, Term, Said), { Said \== [] }
    ;   { Role == by }, ( measure(Term, Said) ; word(count), { Term-Said = agg(count, implied, [])-[] } )
    ),
    { Part =.. [Role, Term] },
    (   { Parts = Said }
    ;   one_of([and, ',', [',', and], [and, by], [and, per], [and, each], [then, by], [and, then, by], [',', then, by]]),
        keys(Role, More),
        { append(Said, More, Parts) }
    ).

key(Term) -->
    ( noun(any, Term) ; period_key(Term) ).
key(Term) -->
    one_of([[type, of], [kind, of], [number, of]]),
    noun(column, Term).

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
ordering([sort(Key)]) -->                       % "oldest first", "from old to young"
    optional([sorted, ordered]),
    (   superlative(Dimension, Direction),
        word(first)
    ;   word(from),
        pole(Dimension, Direction),
        word(to),
        pole(Dimension, Other),
        { Other \== Direction }
    ),
    { scale_slot(Dimension, Direction, Key) }.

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

alphabetical -->
    one_of([alphabetical, alphabetically, alphabetic, lexicographical, lexicographic, lexicographically]).

pole(Dimension, Direction) -->
    optional([the]),
    ( superlative(Dimension, Direction) ; word(Word), { scale(Word, _, _, Dimension, Direction) } ).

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
    superlative(Dimension, Direction),
    ( quantity_of ; optional([[number, of]]) ),
    { Dimension == time -> Sort = ordered ; Sort = number },
    { \+ memberchk(Dimension, [age, price, speed, weight, merit]) -> Fit = any ; Fit = Dimension },
    modified_noun(Sort, Slot, Said),
    { \+ ( Dimension == time, Slot = ?([_-Only]), additive(Only) ) },
    { Slot = ?([_-own(_)|_]) -> Parts = [single|Said] ; Parts = Said },
    { Fit == any -> true ; scale_slot(Fit, Direction, ?(Keys)), Slot = ?(Columns),
                           once(( member(_-Column, Columns), memberchk(_-(Column-Direction), Keys) )) }.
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

operator([not]) -->
    ( negator ; one_of([except, excluding, exclude, [except, for], [other, than], outside, [outside, of], non, neither]) ).
operator([not, thing(Slot), cost(2)]) -->       % "never been ordered"
    negator,
    optional([been, yet, [yet, been]]),
    ending_in(Word, noun(table, Slot)),
    { participle(Word) }.
operator([no]) -->
    one_of([no, without, [not, a, single], zero]).
operator([distinct]) -->
    one_of([distinct, different, unique, distinctive]).
operator([whole]) -->
    one_of([all, every, [all, the]]),
    one_of([information, info, details, columns, fields, data]).
operator([total, cost(-6)]) -->
    one_of([[in, total], [in, all], together, altogether, combined]).
operator([]) -->
    one_of([[break, down], [breakdown, of], [how, much, does], [how, much, do]]).
operator([]) -->
    one_of([[distribution, of]]),
    \+ \+ ( noun(any, _), one_of([by, per]) ).
operator([]) -->
    one_of([named, called, titled]),
    \+ \+ named(value, _).
