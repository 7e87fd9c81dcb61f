:- module(question_phrases,
          [ phrase_parts//2             % +Today, -Parts
          ]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module(conditions).
:- use_module(lexicon).
:- use_module(measures).
:- use_module(nouns).
:- use_module(orders).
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
    plural, every, per      the last noun was a plural; the last group was said with "each", or with "per"
    doubt(Reason)           refuses this reading of the words
    cost(N)                 makes this reading of the words less likely than another
*/

%!  phrase_parts(+Today, -Parts:list)// is nondet.
phrase_parts(Today, Parts) -->
    condition(Today, Parts).
phrase_parts(_, Parts) -->
    ( subject(Parts) ; aggregate(Parts) ; grouping(Parts) ; ordering(Parts) ; ranking(Parts) ; operator(Parts) ).

subject([thing(Slot)|Parts]) -->
    ending_in(Word, noun(any, Slot)),
    { Slot = ?(Candidates),                     % A verb is no noun, unless a column has just that name.
      ( participle(Word) -> once(( member(1-Column, Candidates), \+ ( column(Column, Facts), last(Facts.words, at) ) )) ; true ),
      ( sub_atom(Word, _, _, 0, ing) -> \+ forall(member(Cost-_, Candidates), Cost > 2) ; true ),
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
aggregate([measure(agg(count, Slot, [])), cost(-1)|Parts]) -->
    ending_in(headcount, modified_noun(table, Slot, Parts)).
aggregate([measure(tally(Slot))|Parts]) -->
    one_of([[how, much]]),
    optional([total]),
    modified_noun(quantity, Slot, Parts).
aggregate([measure(agg(count, Slot, [])), overall(Op)|Parts]) -->       % "the average number of deals per account"
    aggregate_word(Op),
    { memberchk(Op, [mean, median]) },
    one_of([[number, of], [count, of]]),
    modified_noun(table, Slot, Parts),
    grouping_ahead.
aggregate([measure(agg(Op, implied, [])), cost(Cost)]) -->
    ( \+ noun(quantity, _) -> { Cost = 4 } ; { Cost = 6 } ),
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
    (   (   one_of([each, [for, every], [in, every], [each, of, the]]), { Manner = [every] }
        ;   word(per), { Manner = [per] }
        ;   one_of([ [grouped, by], [group, by], [broken, down, by], [split, by], [breakdown, by], [for, different],
                     [in, different], [for, the, different], [from, different], [for, all, the, different],
                     [by, different], [of, different], [across, different] ]),
            { Manner = [] }
        ),
        optional([different, distinct]),
        { Role = each }
    ;   word(by),
        optional([the, their, its]),
        { Role-Manner = by-[] }
    ),
    keys(Role, Keys),
    { append(Keys, Manner, Parts) }.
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
    [w(Word, Token, _)],
    { ( Token.capital == @(true) -> Token.start =:= 0 ; true ),
      memberchk(Word-Unit, [daily-day, weekly-week, monthly-month, quarterly-quarter, yearly-year, annual-year]) }.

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

operator([not]) -->
    ( negator ; one_of([outside, [outside, of], non, neither]) ).
operator([glue(except), not]) -->
    (   one_of([except, excluding, exclude, [except, for], [other, than]])
    ;   one_of([filter, leave, leaving, take, taking]),
        word(out)
    ).
operator([not, thing(Slot), cost(-2)]) -->             % "never been ordered"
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
