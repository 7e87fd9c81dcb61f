:- module(question_nouns,
          [ noun//2,                    % +Sort, -Slot
            modified_noun//3,           % +Sort, -Slot, -Parts
            ending_in//2,               % -Word, :Rule
            attribute//1,               % -Part
            key//1,                     % -Slot
            period_key//1,              % -Slot
            superlative//2,             % -Dimension, -Direction
            scale_slot/3,               % +Dimension, +Direction, -Slot
            disowned/2,                 % +Candidate, -Thing
            slot/3                      % +Sort, +Candidates, -Slot
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2, nth1/3]).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(schema).
:- use_module(tokens).

/** <module> Noun phrases: columns, tables, and the values that stand before them

What a noun names stays open, as a Slot ?(Candidates), until the whole question is known.
Parts are what a phrase says on the side: "won deals" names deals, and tests their stage.
*/

:- meta_predicate ending_in(-, //, ?, ?).

%!  slot(+Sort:atom, +Candidates:list(pair), -Slot) is semidet.
%   Slot has those of Candidates that are of Sort, and at least one.
slot(Sort, Candidates, ?(Kept)) :-
    include(of_sort(Sort), Candidates, Kept),
    Kept \== [].

%   "Products" may stand for product_id, and "hires" for year_hired, but not as a number.
of_sort(Sort, Cost-Thing0) :-
    disowned(Thing0, Thing),
    \+ ( memberchk(Sort, [number, ordered]), Cost > 2, Thing = col(_, _), identifier(Thing) ),
    \+ ( Sort == number, Cost > 4, Thing = col(_, _), year_column(Thing) ),
    once(sort_of(Sort, Thing)).

%!  disowned(+Candidate, -Thing) is det.
disowned(Candidate, Thing) :-
    ( Candidate = own(Own) -> Thing = Own ; Thing = Candidate ).

sort_of(any, _).
sort_of(table, rows(_)).
sort_of(column, Thing) :-
    Thing \= rows(_).
sort_of(Kind, col(Table, Name)) :-
    kind(col(Table, Name), Kind).
sort_of(number, calc(_, _, _)).
sort_of(ordered, Thing) :-
    ( sort_of(number, Thing) ; sort_of(date, Thing) ).
sort_of(quantity, Thing) :-
    ( Thing = calc(_, _, _) ; Thing = col(_, _), quantity(Thing) ).
sort_of(countable, Thing) :-
    \+ sort_of(quantity, Thing).

%!  noun(+Sort:atom, -Slot)// is nondet.
%   A candidate is own(Column) if the words say which table it is of.
noun(Sort, Slot) -->
    candidates(Candidates),
    { slot(Sort, Candidates, Slot) }.

candidates(Candidates) -->
    simple(Candidates),
    gloss(Candidates).
candidates(Candidates) -->                      % "account industry", "the customer's name"
    ending_in(Owner, named(noun, Owners)),
    ( one_of([['\'', s], ['’', s], '\'', '.']) ; { \+ plural(Owner) ; Owner == sales } ),
    ending_in(Last, simple(Columns)),
    { Last \== by, \+ participle(Last) },
    { findall(Cost-own(col(Table, Name)),
              ( member(First-rows(Table), Owners), member(Second-col(Table, Name), Columns), Cost is First + Second ),
              Candidates)
    }.
candidates(Candidates) -->                      % "region name", "names of regions"
    (   named(noun, Columns), one_of([name, names])
    ;   one_of([name, names]), word(of), optional([the, all, [all, the]]), named(noun, Columns)
    ),
    { \+ memberchk(_-rows(_), Columns),
      findall(Cost-Name, ( member(Cost0-Column, Columns), name_of(Column, Name), Cost is Cost0 + 1 ), Candidates)
    }.
candidates(Candidates) -->                      % "price times quantity"
    named(noun, Lefts),
    { member(Op-Words, [times-[times, *, [multiplied, by]], minus-[minus], plus-[plus, +], over-[[divided, by], /]]) },
    one_of(Words),
    named(noun, Rights),
    { findall(Cost-calc(Op, Left, Right),
              ( member(First-Left, Lefts), member(Second-Right, Rights), sort_of(number, Left), sort_of(number, Right),
                Left = col(Table, _), Right = col(Other, _), reaches(Table, Other), Cost is First + Second ),
              Candidates)
    }.

%!  ending_in(-Word:atom, :Rule)// is nondet.
%   Word is the last that Rule reads.
ending_in(Word, Rule, Words, Rest) :-
    phrase(Rule, Words, Rest),
    once(append(_, [w(Word, _, _)|Rest], Words)).

name_of(Column, Name) :-
    (   link(Column, col(Parent, _)),
        label(Parent, Label)
    ->  Name = Label
    ;   kind(Column, text),
        \+ identifier(Column),
        \+ ( name_words(Column, Words), memberchk(name, Words) ),
        Name = Column
    ).

%   Every table's rows have a "name" and an "id", whatever its columns are called. Such words, which say
%   little without an owner, have `relative` among their candidates.
simple([9-relative|Candidates]) -->
    [w(Word, _, Names)],
    { relative(Word, Role),
      ( memberchk(name(1, noun, Named), Names) -> true ; Named = [] ),
      findall(2-Column, ( table_facts(Table, _), role(Role, Table, Column) ), Implied),
      append(Named, Implied, Candidates),
      Candidates \== []
    }.
simple(Candidates, Words, Rest) :-
    named(noun, Candidates, Words, Rest),
    \+ ( Words = [w(Word, _, _)|Rest], relative(Word, _) ).

relative(Word, Role) :-
    lemma(Word, Lemma),
    memberchk(Lemma-Role, [name-label, id-primary_key, date-none, description-none]).

role(label, Table, Column) :-
    label(Table, Column).
role(primary_key, Table, Column) :-
    primary_key(Table, Column).

gloss(Candidates) -->
    word(Word),
    { lemma(Word, Lemma),
      memberchk(Lemma-Head, [address-email, number-phone]),
      forall(member(_-Column, Candidates), ( name_words(Column, Words), last(Words, Head) ))
    }.
gloss(Candidates) -->                           % "an active value of 1"
    one_of([value, flag]),
    { once(( member(1-Column, Candidates), flag(Column, _, _) )) }.
gloss(Candidates) -->
    (   word('('), named(noun, Again), word(')'),
        { member(_-Thing, Again), memberchk(_-Thing, Candidates) }
    ->  []
    ;   []
    ).

%!  attribute(-Part)// is nondet.
%   A value, or a column that says yes or no, used as an adjective.
attribute(test(?(Candidates))) -->
    named(value, Candidates).
attribute(test(?(Candidates))) -->              % "unpaid"
    word(Word),
    { member(Prefix, [un, in, non]),
      atom_concat(Prefix, Stem, Word),
      findall(2-is(Column, [No]), ( column(Column, _), own_words(Column, [Stem]), flag(Column, _, No) ), Candidates),
      Candidates \== []
    }.
attribute(test(?(Candidates))) -->
    named(noun, Columns),
    { findall(Cost-is(Column, [Yes]), ( member(Cost-Column, Columns), Cost < 4, flag(Column, Yes, _) ), Candidates),
      Candidates \== []
    }.

%!  modified_noun(+Sort:atom, -Slot, -Parts:list)// is nondet.
modified_noun(Sort, Slot, []) -->
    noun(Sort, Slot).
modified_noun(Sort, Slot, [Part|Parts]) -->
    attribute(Part),
    ( noun(Sort, Slot), { Parts = [] } ; attribute(Second), noun(Sort, Slot), { Parts = [Second] } ).

%!  key(-Slot)// is nondet.
%   What rows may be grouped or sorted by.
key(Slot) -->
    ( noun(any, Slot) ; period_key(Slot) ).
key(Slot) -->
    one_of([[type, of], [kind, of], [number, of]]),
    noun(column, Slot).

%!  period_key(-Slot)// is nondet.
%   "month", "close month", "day of the week".
period_key(?(Candidates)) -->
    (   period_word(Unit),
        { findall(3-Column, main_date(Column), Dates) }
    ;   noun(date, ?(Dates)),
        period_word(Unit)
    ;   period_word(Unit),
        one_of([of, [of, the]]),
        noun(date, ?(Dates))
    ),
    { findall(Cost-bucket(Unit, Column), ( member(Cost-Date, Dates), disowned(Date, Column) ),
              Candidates),
      Candidates \== []
    }.

period_word(Unit) -->
    (   word(Word),
        { lemma(Word, Unit), ( calendar_unit(Unit) -> true ; Unit == weekday ) }
    ;   one_of([[day, of, week], [day, of, the, week]]),
        { Unit = weekday }
    ).

%!  superlative(-Dimension:atom, -Direction:atom)// is nondet.
superlative(Dimension, Direction) -->
    word(Word),
    { Word \== (-), scale(_, _, Word, Dimension, Direction) }.
superlative(Dimension, Direction) -->
    word(Degree),
    word(Word),
    { scale(Word, _, _, Dimension, Most),
      ( Degree == most -> Direction = Most ; Degree == least, reversed(Most, Direction) )
    }.
superlative(Dimension, desc) -->
    word(most),
    word(Word),
    { memberchk(Word-Dimension, [recently-time, highly-degree]) }.
superlative(degree, Direction) -->
    word(Word),
    { memberchk(Word-Direction, [maximum-desc, max-desc, top-desc, most-desc, minimum-asc, min-asc, least-asc, fewest-asc]) }.

reversed(asc, desc).
reversed(desc, asc).

%!  scale_slot(+Dimension:atom, +Direction:atom, -Slot) is semidet.
%   The sort keys, each Column-Direction, that an adjective may stand for.
scale_slot(Dimension, Direction, ?(Candidates)) :-
    findall(Cost-(Column-Way), scale_key(Dimension, Direction, Column, Way, Cost), Candidates),
    Candidates \== [].

scale_key(time, Direction, Column, Direction, 1) :-
    column(Column, _),
    ( kind(Column, date) -> main_date(Column) ; year_column(Column), \+ ( Column = col(Table, _), kind(col(Table, _), date) ) ).
scale_key(age, Direction, Column, Way, 3) :-
    reversed(Direction, Way),
    scale_key(time, Way, Column, Way, _),
    \+ onset(Column).
scale_key(Dimension, Direction, Column, Way, Cost) :-
    findall(Lemmas-Sense, dimension(Dimension, Lemmas, Sense), Ranked),
    nth1(Cost, Ranked, Lemmas-Sense),
    column(Column, Facts),
    once(( member(Lemma, Facts.lemmas), memberchk(Lemma, Lemmas) )),
    \+ incidental(Column, Lemma),
    (   Sense == same
    ->  quantity(Column),
        Way = Direction
    ;   sort_of(ordered, Column),
        reversed(Direction, Way)
    ).

%   The largest deal is not that of the largest expected_amount, nor the cheapest order that of the least shipping_cost.
incidental(col(Table, Name), Lemma) :-
    own_words(col(Table, Name), [First, _|_]),
    (   memberchk(First, [shipping, delivery, freight, handling, tax, discount])
    ;   column(col(Table, Other), _),
        own_words(col(Table, Other), [Lemma])
    ),
    !.
