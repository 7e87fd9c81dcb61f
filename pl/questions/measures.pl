:- module(question_measures,
          [ measure//2,                 % -Term, -Parts
            aggregate_word//1,          % -Op
            quantity_of//0,
            grouping_ahead//0,
            counted//2,                 % -Term, -Parts
            numbered/4                  % +Word, +Slot, +Parts0, -Parts
          ]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(lexicon).
:- use_module(nouns).
:- use_module(schema).
:- use_module(tokens).

/** <module> Noun phrases that total or count: "the average amount", "how many won deals" */

%!  measure(-Term, -Parts:list)// is nondet.
%   An aggregate that is spelled out.
measure(agg(Op, Slot, []), Parts) -->
    aggregate_word(Op),
    (   optional([of, the, [up, the], [of, the], [of, all], [of, all, the], [number, of]])
    ;   \+ ( { Op == sum }, word(value) ),      % The total value of the stock is not the total stock.
        quantity_of
    ),
    { memberchk(Op, [min, max]) -> Sort = ordered ; Sort = number },
    ( modified_noun(Sort, Slot, Parts) ; size_of(Slot, Parts) ).
measure(agg(Op, Slot, []), []) -->
    noun(quantity, Slot),
    word(Word),
    { memberchk(Word-Op, [total-sum, totals-sum, sum-sum, average-mean]) }.
measure(Term, Parts) -->
    optional([total, [the, total]]),
    (   one_of([ [number, of], [count, of], [counts, of], [#, of], [no, '.', of], [how, many], count,
                 [count, the, number, of], [count, how, many] ])
    ;   one_of([[numbers, of]]),
        grouping_ahead
    ;   \+ named(noun, _),
        one_of([[amount, of]]),
        { \+ ( quantity(Column), name_words(Column, Words), memberchk(amount, Words) ) }
    ),
    optional([the, all, [all, the], [of, the], [of, our], total]),
    counted(Term, Parts),
    { \+ ( Term = tally(?(Columns)), member(_-Column, Columns), name_words(Column, Words), last(Words, Word),
           uncounted(Word) ) }.
measure(agg(count, Slot, []), Parts) -->
    modified_noun(table, Slot, Parts),
    one_of([count, counts]).
measure(Term, Parts) -->                        % "Total orders" counts, "total sales" sums, "total refunds" may do either.
    word(total),
    ending_in(Word, modified_noun(table, Slot, Said)),
    { \+ participle(Word),
      lemma(Word, Lemma),
      (   takings(Lemma)
      ->  Term-Parts = agg(sum, Slot, [])-Said
      ;   Term = agg(count, Slot, []),
          ( uncounted(Lemma) -> Parts = [doubt('Ask for their number, or for the total of a column.')] ; Parts = Said )
      )
    }.

%!  quantity_of// is nondet.
%   Words that add nothing before a column. Before a table they name a column of it.
quantity_of -->
    one_of([[value, of], [amount, of]]),
    \+ noun(table, _).

%!  grouping_ahead// is semidet.
%   Without groups, "the numbers of the flights" are no count.
grouping_ahead(Words, Words) :-
    once(( append(Before, [w(Word, _, _)|_], Words),
           memberchk(Word, [each, per, by, different]),
           \+ ( last(Before, w(Previous, _, _)), memberchk(Previous, [sorted, ordered]) )
         )).

size_of(Slot, [thing(Table)]) -->               % "deal size"
    noun(table, Table),
    word(size),
    { scale_slot(size, desc, ?(Keys)), findall(Cost-Column, member(Cost-(Column-_), Keys), Columns), Slot = ?(Columns) }.

%!  aggregate_word(-Op:atom)// is nondet.
aggregate_word(Op) -->
    { member(Op-Words, [ sum-[total, sum, [sum, total], combined, [grand, total], summed], mean-[average, avg, mean],
                         median-[median], max-[maximum, max, maximal], min-[minimum, min, minimal] ])
    },
    one_of(Words).

%!  counted(-Term, -Parts:list)// is nondet.
%   What follows "how many": rows, the different values of a column, or a column that is itself a number of things.
counted(agg(count, Slot, []), Parts) -->
    \+ rather_a_value,
    ending_in(Word, modified_noun(countable, Slot, Parts)),
    { participle(Word) -> Parts == [], Slot = ?(Candidates), \+ slot(date, Candidates, _) ; true }.
counted(agg(count, ?(Tables), []), [test(?(Kinds)), cost(2)]) -->       % "how many smokers"
    ending_in(Word, attribute(test(?(Candidates)))),
    \+ ( ending_in(Next, noun(table, _)), { \+ participle(Next) } ),
    \+ ( optional([',']), one_of([and, or]), named(value, _) ),
    { plural(Word),
      findall(Cost-is(Column, Values), ( member(Cost-is(Column, Values), Candidates), \+ unique(Column) ), Kinds),
      setof(0-rows(Table), Cost^Name^Values^member(Cost-is(col(Table, Name), Values), Kinds), Tables)
    }.
counted(agg(count_distinct, Slot, []), Parts) -->
    (   one_of([different, distinct, unique])
    ;   optional([different, distinct, unique]),
        one_of([[types, of], [kinds, of], [type, of]]),
        \+ noun(table, _)
    ),
    modified_noun(any, Slot, Parts).
counted(tally(Slot), Parts) -->
    ending_in(Word, modified_noun(quantity, Slot, Said)),
    { numbered(Word, Slot, Said, Parts) }.

%!  numbered(+Word:atom, +Slot, +Parts0:list, -Parts:list) is det.
%   Word asks how many. A column named `floors` says so, but one named `floor` may say which.
numbered(Word, ?(Candidates), Parts0, Parts) :-
    (   plural(Word),
        lemma(Word, Lemma),
        member(_-Thing, Candidates),
        disowned(Thing, Column),
        column(Column, Facts),
        last(Facts.lemmas, Lemma),
        last(Facts.words, Own),
        \+ plural(Own),
        \+ ( member(Each, Facts.lemmas), ( extensive(Each) ; uncounted(Each) ) )
    ->  format(atom(Doubt), 'It is not clear whether ~w says how many, or which. Ask for its total, or how many different.',
               [Facts.name]),
        Parts = [doubt(Doubt)|Parts0]
    ;   Parts = Parts0
    ).

%   "Managers" are the rows with that title, sooner than the values of manager_id.
rather_a_value(Words, Words) :-
    attribute(test(?(Values)), Words, Rest),
    named(noun, Nouns, Words, Rest),
    \+ ( named(noun, _, Words, Later), append(_, [_|Later], Rest) ),
    member(Cost-is(Column, _), Values),
    forall(member(Other-Noun, Nouns),
           (   Noun = col(_, _),
               ( Other > Cost ; Noun == Column, flag(Noun, _, _) ; kind(Noun, number), \+ quantity(Noun) )
           )).
