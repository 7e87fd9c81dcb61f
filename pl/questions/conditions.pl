:- module(question_conditions,
          [ condition//2                % +Today, -Parts
          ]).
:- use_module(library(lists), [append/2, append/3, member/2]).
:- use_module(comparisons).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(measures).
:- use_module(nouns).
:- use_module(schema).
:- use_module(times).
:- use_module(tokens).

/** <module> Phrases that narrow the rows

Each gives test(Condition), where a Condition is as in a query but for its slots, and may also be:

  - is(Column, Values), from a slot of values
  - has(Column) and lacks(Column), for "with a bonus" and "with no bonus"
  - when(Column, Time)
  - scaled(Column-Direction, Value), for "older than 30"
  - a test of `implied`, the quantity that goes without saying
*/

%!  condition(+Today, -Parts:list)// is nondet.
condition(_, [Part]) -->
    attribute(Part).
condition(_, Parts) -->                         % "region is EMEA", "the customer 'Acme'", "the EMEA or APAC region"
    (   noun(any, ?(Nouns)),
        equality([Test], Said),
        values(Values)
    ;   values(Values),
        optional([[as, their], [as, its], [as, the], [as, a], [as, an], [for, their]]),
        noun(column, ?(Nouns)),
        { Said = [Test] }
    ),
    { findall(Cost-Value, ( member(First-Noun, Nouns), member(Second-Value, Values), holds(Noun, Value, Extra),
                            Cost is First + Second + Extra ),
              Candidates),
      Candidates \== [],
      Test = test(?(Candidates)),
      (   member(Cheapest-rows(Table), Nouns), \+ ( member(Other-_, Nouns), Other < Cheapest ),
          memberchk(_-is(col(Table, _), _), Candidates)
      ->  Aside = aside(?([0-rows(Table)])),
          ( Said = [not|_] -> Parts = [Aside|Said] ; Parts = [Test, Aside] )      % There are such rows, and they differ.
      ;   Parts = Said
      )
    }.
condition(_, [test(?(Candidates))]) -->
    values(Candidates).
condition(_, Parts) -->                         % "name 'Nobody'", which checks refuse unless the column is redacted
    noun(text, Slot),
    equality([test(test(Slot, eq, Text))], Parts),
    \+ named(value, _),
    ( token(quoted, Text) ; token(email, Text) ; token(code, Text) ; token(phone, Text) ).
condition(_, Parts) -->                         % "customer 42"
    noun(table, ?(Tables)),
    optional([#, number]),
    token(number, Number),
    { findall(Cost-own(Key), ( member(Cost-rows(Table), Tables), primary_key(Table, Key), column(Key, Facts),
                              Facts.range = [_, Highest], Number =< 10 * Highest ),
              Keys),
      Keys \== [],
      integer(Number),
      \+ between(1900, 2100, Number),
      Parts = [test(test(?(Keys), eq, Number)), aside(?(Tables)), cost(4)]
    }.
condition(Today, Parts) -->                     % "amount is over 10k", "total amount between 5 and 10"
    (   noun(number, Term), { Said = [] }
    ;   \+ one_of([how, count]),
        measure(Term, Said),
        ( { Term = agg(count, _, _) } -> \+ \+ ( copula ; one_of([>, <, =, greater, higher, lower]) ) ; [] )
    ),
    (   optional([by, at])
    ;   one_of([of, [of, the], for]),
        \+ ( whole_number(_), ( modified_noun(table, _, _) ; superlative(_, _) ) )      % "the ids of the two shops"
    ),
    predicate([test(test(Term, Op, Value))|More], Parts),
    comparison(Today, Op, Value, Aside),
    unit(Unit),
    { append([Said, Aside, Unit], More) }.
condition(Today, Parts) -->
    so_many(Today, _, Parts).
condition(Today, [doubt('Say "exactly" or "at least" before each number.')|Parts]) -->    % "at least 2 beds and 10 seats"
    so_many(Today, Op, Parts),
    { Op \== eq },
    separator(_),
    \+ \+ amount(_),
    so_many(Today, eq, _),
    \+ or_more(_).
condition(_, [test(test(Slot, Op, Number)), cost(2)]) -->        % "above age 30"
    comparator(Op),
    optional([the, a, an]),
    noun(number, Slot),
    optional([of]),
    amount(Number).
condition(_, [test(test(Term, Op, Number))|Parts]) -->          % "5 deals or more"
    amount(Number),
    counted(Term, Parts),
    or_more(Op).
condition(Today, [test(test(implied, Op, Value))|Parts]) -->    % "over 10k"
    comparison(Today, Op, Value, Aside),
    { Op \== eq, Value \= term(_) },
    unit(Unit),
    \+ one_of([record, records, row, rows, entries, result, results]),
    { append([cost(3)|Aside], Unit, Parts) }.
condition(Today, [test(scaled(Slot, Value))|Parts]) -->     % "older than 30"
    comparative(Dimension, Direction),
    { scale_slot(Dimension, Direction, Slot) },
    word(than),
    operand(Today, Value, Aside),
    unit(Unit),
    { append(Aside, Unit, Parts) }.
condition(Today, [test(test(Slot, Op, Value))]) -->
    age(Today, Op, Value),
    { findall(0-Column, ( quantity(Column), name_words(Column, Words), memberchk(age, Words) ), Ages),
      slot(any, Ages, Slot)
    }.
condition(Today, [test(test(Slot, Op, Value))|Parts]) -->       % "a higher amount than the average"
    (   ( comparative(_, Direction) ; word(more), { Direction = desc } ; one_of([less, fewer]), { Direction = asc } ),
        noun(quantity, Slot),
        word(than),
        operand(Today, Value, Parts),
        { Direction == desc -> Op = gt ; Op = lt }
    ;   ( word(above), { Op = gt } ; word(below), { Op = lt } ),
        optional([-, the]),
        word(average),
        noun(quantity, Slot),
        { Value = scalar(mean, same), Parts = [] }
    ).
condition(Today, Parts) -->                     % "closed in March", "in 2026"
    (   noun(ordered, ?(Nouns)),
        predicate([test(when(Slot, Time))], Parts),
        time_phrase(Today, Time),
        { findall(Cost-Noun, ( member(Cost-Noun, Nouns), disowned(Noun, Column),
                               time_condition(Time, Column, _) ),
                  Candidates)
        }
    ;   time_phrase(Today, Time),
        { time_columns(Time, Candidates), Parts = [test(when(Slot, Time)), undated, cost(1)] }
    ),
    { slot(any, Candidates, Slot) }.
condition(_, Parts) -->                         % "returned after the due date"
    noun(date, Slot),
    predicate([test(test(Slot, Op, term(Other)))], Parts),
    ( one_of([after, [later, than]]), { Op = gt } ; one_of([before, [earlier, than]]), { Op = lt } ),
    optional([the, its, their]),
    noun(date, Other).
condition(_, Parts) -->                         % "name contains 'pilot'"; "titles containing 'Tower'" asks for them too
    ending_in(Word, noun(text, Slot)),
    optional([that, which, do, does, [that, does], [that, do]]),
    predicate([test(test(Slot, Op, Text))], Tested),
    { Parts = Tested ; plural(Word), Parts = [thing(Slot), plural|Tested] },
    text_test(Op),
    fragment(Text).
condition(_, [test(test(Slot, contains, Text))]) -->            % "'pilot' in the name"
    \+ ( [w(_, Token, _)], { Token.kind == word }, word(in) ),
    fragment(Text),
    word(in),
    one_of([the, its, their, his, her]),
    noun(text, Slot).
condition(_, Parts) -->
    noun(column, Slot),
    predicate([test(test(Slot, is_empty, none))], Parts),
    one_of([empty, missing, null, blank]).
condition(_, [test(Test), cost(1)]) -->
    (   one_of([missing, empty, blank, null]),
        { Test = test(Slot, is_empty, none) }
    ;   one_of([no, without]),
        { Test = lacks(Slot) }
    ),
    optional([a, an, any, the, their]),
    belonging(Slot).
condition(_, [test(has(Slot))]) -->             % "have an email"
    one_of([has, have, had, having, got, get, received, receive, [with, a], [with, an]]),
    optional([a, an, any, some]),
    belonging(Slot),
    \+ ( word(Word), { \+ memberchk(Word, [?, '.', in, by, per, for, are, do]) } ).
condition(_, [test(Test)]) -->
    ( word(in), { Test = has(Slot) } ; one_of([[out, of]]), { Test = lacks(Slot) } ),
    ending_in(stock, noun(quantity, Slot)).
condition(_, [test(has(Slot)), cost(1)]) -->    % "not yet returned"
    optional([yet, [yet, been]]),
    \+ named(value, _),
    ending_in(Word, noun(date, Slot)),
    { participle(Word) },
    optional([yet]),
    \+ ( word(Next), { \+ memberchk(Next, [?, '.', per, and]) } ).
condition(_, Parts) -->
    noun(column, ?(Columns)),
    equality([test(?(Candidates))], Parts),
    word(Word),
    { findall(Cost-is(Column, [Value]),
              ( member(Cost-Column, Columns), Column = col(_, _), flag(Column, Yes, No),
                memberchk(Word-Value, [true-Yes, yes-Yes, false-No, no-No]) ),
              Candidates),
      Candidates \== []
    }.

%   "More than 5 deals", "over $10k in sales".
so_many(Today, Op, [test(test(Term, Op, Value))|Parts]) -->
    comparison(Today, Op, Value, []),
    { Value \= term(_), Value \= scalar(_, _) },
    ( optional([of]) ; word(in), \+ named(value, _) ),
    ( counted(Term, Parts) ; measure(Term, Parts) ),
    { \+ ( Op == eq, integer(Value), between(1900, 2100, Value) ) }.

%   A column that a row may be without.
belonging(?(Candidates)) -->
    noun(any, ?(Candidates)),
    { \+ memberchk(_-rows(_), Candidates),
      \+ ( member(_-Column, Candidates), Column = col(_, _), flag(Column, _, _) )
    }.

age(Today, Op, Value) -->
    comparison(Today, Op, Value, []),
    one_of([[years, old], [years, of, age]]).
age(_, Op, Years) -->
    optional([aged, age]),
    whole_number(Years),
    optional([years, [years, old], [years, of, age]]),
    one_of([or, and]),
    ( word(older), { Op = gte } ; word(younger), { Op = lte } ).
age(_, between, [Low, High]) -->
    one_of([[in, their]]),
    whole_number(Low),
    word(s),
    { Low mod 10 =:= 0, High is Low + 9 }.

holds(own(Column), is(Column, _), -1).
holds(Column, is(Column, _), -1).
holds(Column, is(Key, _), -1) :-
    link(Column, Key),
    name_words(Column, Words),
    name_words(Key, Words).
holds(rows(Table), is(col(Table, Name), _), 1) :-
    ( label(Table, col(Table, Name)) -> true ; unique(col(Table, Name)) ).

%   predicate(+Parts0, -Parts): an optional "is" or "is not".
predicate(Parts, Parts) -->
    ( copula ; [] ).
predicate(Parts, [not|Parts]) -->
    ( copula ; [] ),
    negator.

equality(Parts0, Parts) -->
    predicate(Parts0, Parts),
    (   optional([of, =, [=, =], :, as, equals, [equal, to], named, called, titled, in, to, at, for, with])
    ;   word(by),
        \+ noun(column, _)
    ),
    optional([either, the, a, an, [one, of]]).
equality(Parts, [not|Parts]) -->
    one_of([[!, =], [<, >], [other, than]]).

%   Several values of one column. Those joined by "and" are marked, since no row has both.
values(Candidates) -->
    named(value, Firsts),
    (   { Candidates = Firsts }
    ;   separator(Word),
        optional([in, from, the, a, an]),
        values(Others),
        { findall(Cost-is(Column, Values),
                  ( member(First-is(Column, Some), Firsts), member(Second-is(Column, Rest), Others),
                    Cost is (First + Second) // 2,
                    listed(Word, Some, Rest, Values) ),
                  Candidates),
          Candidates \== []
        }
    ).

separator(Word) -->
    (   optional([',']),
        word(Said),
        { memberchk(Said-Word, [or-or, nor-or, and-and]) }
    ;   word(','),
        { Word = (',') }
    ).

listed(Word, Some, Rest, Values) :-
    (   Rest = each(Groups)
    ->  Word \== or,
        Values = each([Some|Groups])
    ;   Word == and
    ->  Values = each([Some, Rest])
    ;   append(Some, Rest, Values)
    ).

text_test(Op) -->
    (   one_of([contains, contain, containing, includes, include, including, mentions, mentioning, like]),
        { Op = contains }
    ;   one_of([has, have, having, with]),
        \+ \+ ( optional([the, a]), one_of([word, substring, letter, text, string]) ),
        { Op = contains }
    ;   one_of([starts, start, starting, begins, begin, beginning]), word(with),
        { Op = starts_with }
    ;   one_of([ends, end, ending]), one_of([with, in]),
        { Op = ends_with }
    ).

fragment(Text) -->
    (   optional([the, a]),
        one_of([word, substring, letter, text, string, phrase])
    ;   []
    ),
    [w(Word, Token, _)],
    { Token.kind \== mark,
      ( Token.capital == @(true) -> true ; \+ glue(Word, _) ),
      Text = Token.text,
      \+ sub_atom(Text, _, _, _, '%')
    }.
