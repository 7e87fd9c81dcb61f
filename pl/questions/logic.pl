:- module(question_logic,
          [ conditions_of/3,            % +Anchor, +Parts0, -Parts
            term_of/3,                  % +Anchor, +Said, -Term
            main_quantity/2             % +Table, -Column
          ]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(glue).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).
:- use_module(times).

/** <module> From the tests that a question's phrases say to conditions, joined by its "not" and "or" */

%!  conditions_of(+Anchor:atom, +Parts0:list, -Parts:list) is semidet.
%   Each test becomes holds(Condition), or fails(Condition) after a "not"; those joined by "or" become
%   either(Parts). A "not" before a table becomes none(Table).
conditions_of(Anchor, Parts0, Parts) :-
    tests(Parts0, Anchor, none, Parts1),
    alternatives(Parts1, Parts).

tests([], _, _, []).
tests([p(Lead0, Denial)|Later], Anchor, Last, [p(Lead, Part)|Parts]) :-
    memberchk(Denial, [no, not]),
    !,
    Later = [p(More, Next)|Rest],
    append(Lead0, More, Lead),
    (   Next = test(_),
        Rest = [p([], thing(rows(Table)))|_],
        ( Denial == no ; More \== [] ; \+ reaches(Anchor, Table) )
    ->  Part = none(Table),
        tests(Later, Anchor, Last, Parts)
    ;   Next = test(_)
    ->  tests([p(Lead, Next)|Rest], Anchor, Last, [p(_, holds(Condition))|Parts]),
        Part = fails(Condition)
    ;   Next = thing(rows(Table))
    ->  Part = none(Table),
        tests([p([among], Next)|Rest], Anchor, Last, Parts)
    ;   refuse('It is not clear what "not" applies to.', [])
    ).
tests(Parts, _, _, _) :-
    (   Parts = [p(_, test(test(implied, _, _))), p([], thing(_))|_]
    ;   Parts = [p(_, measure(agg(_, implied, _))), p([], test(test(implied, _, _)))|_]
    ),
    refuse('It is not clear what is compared with that number.', []).
tests([p(Lead, test(Said))|Later], Anchor, Last0, [p(Lead, holds(Condition))|Parts]) :-
    !,
    condition(Said, Anchor, Last0, Condition),
    (   Condition = test(agg(count, rows(Table), _), _, _),         % "more than 2 deals over 50k"
        Later = [p(Joint, _)|_],
        \+ among(Joint, [and, but, or, ','])
    ->  Last = thing(rows(Table))
    ;   Condition = test(Term, _, _),
        term_kind(Term, number)
    ->  Last = Term
    ;   Last = none
    ),
    one_date(Said, Later),
    forall(( Condition \= each(_), following(Later, Part) ), agrees(Part, Lead, Condition)),
    tests(Later, Anchor, Last, Parts).
tests([p(Lead, Part)|Later], Anchor, Last, Parts) :-
    ( ( Part = unit(_) ; Part == undated ) -> Parts = Rest ; Parts = [p(Lead, Part)|Rest] ),
    ( Part = thing(rows(Table)), \+ reaches(Anchor, Table) -> Next = Part ; Next = Last ),
    tests(Later, Anchor, Next, Rest).

%   In "closed in 2025 or 2026" the second time is of the same date as the first.
one_date(Said, Later) :-
    (   Said = when(Column, _),
        ( Later = [p([], undated)|Rest] -> true ; Rest = Later ),
        Rest = [p(_, test(when(Other, _))), p([], undated)|_],
        Other \== Column
    ->  refuse('Say which date each time is of.', [])
    ;   true
    ).

following([p([], Part)|Later], Found) :-
    ( Found = Part ; Part = aside(_), following(Later, Found) ).

%   A unit must be the column's, and "created in May" must not be read from a date of closing.
agrees(Part, Lead, Condition) :-
    once(tested(Condition, Term)),
    once(( sub_term(Column, Term), Column = col(_, _) ; Column = none )),
    (   Part = unit(Unit)
    ->  (   name_words(Column, Words),
            ( lemma(Unit, Lemma), memberchk(Lemma, Words) ; Unit == percent, Column = col(_, Name), sub_atom(Name, _, _, _, '%')
            ; unit(Unit, Usual), member(Word, Usual), memberchk(Word, Words) )
        ->  true
        ;   refuse('The table does not say that this is measured in ~w. Ask without the unit.', [Unit])
        )
    ;   Part == undated,
        ( last(Lead, Word) ; append(_, [Word, of], Lead) ),
        memberchk(Word, [by, to, into, as])
    ->  refuse('Say "in", "before" or "until" that time, in place of "~w".', [Word])
    ;   Part == undated,
        onset(Column)
    ->  Column = col(_, Name),
        refuse('It is not clear that this time is to be the ~w. If it is, name that column.', [Name])
    ;   Part == undated,
        member(Verb, Lead),
        tying_verb(Verb),
        Column = col(Table, Name),
        \+ ( own_words(Column, [Event|_]), same_root(Verb, Event) ),
        (   own_words(Column, Words),
            member(Word, Words),
            \+ memberchk(Word, [date, time, timestamp, datetime, year, month, day])
        ;   kind(col(Table, Other), date),
            \+ main_date(col(Table, Other)),
            \+ memberchk(Verb, [placed, made, dated, happened, occurred])
        )
    ->  refuse('No column says when it was "~w". Did you mean ~w?', [Verb, Name])
    ;   true
    ).

condition(is(Column, each(Groups)), _, _, each(Conditions)) :-
    !,
    findall(test(Column, in, Values), member(Values, Groups), Conditions).
condition(is(Column, Values), _, _, test(Column, in, Values)).
condition(lacks(Column), _, _, Condition) :-
    lacking(Column, Condition).
condition(has(Column), _, _, Condition) :-
    lacking(Column, Lacking),
    (   Lacking = test(_, _, _),
        filled(Column)
    ->  Column = col(_, Name),
        refuse('Every row has some ~w, so it is not clear what is asked about it.', [Name])
    ;   negated(Lacking, Condition)
    ).
condition(when(Column, Time), _, _, Condition) :-
    time_condition(Time, Column, Condition).
condition(scaled(Column-Direction, Said), _, _, test(Column, Op, Value)) :-
    ( Direction == desc -> Op = gt ; Op = lt ),
    ( quantity(Column) -> true ; refuse('No column of numbers measures that.', []) ),
    value(Said, Column, Value).
condition(test(Said, Op, Given), Anchor, Last, test(Term, Op, Value)) :-
    (   Said == implied
    ->  ( Last == none -> unsaid(Anchor, Given, Term) ; Last = thing(rows(Table)) -> unsaid(Table, Given, Term) ; Term = Last )
    ;   Said = tally(Term)
    ->  true
    ;   term_of(Anchor, Said, Term)
    ),
    value(Given, Term, Value).

%   A loan with no fine has a fine of 0. A child with no age is not a newborn.
lacking(Column, Condition) :-
    Empty = test(Column, is_empty, none),
    (   quantity(Column),
        column(Column, Facts),
        Facts.range = [Low, _],
        Low =< 0,
        \+ ( member(Word, Facts.lemmas), intensive(Word) )
    ->  ( Low < 0 -> refuse('Say whether ~w is to be missing, 0 or below 0.', [Facts.name]) ; true ),
        Condition = any([Empty, test(Column, eq, 0)])
    ;   Condition = Empty
    ).

%   What a bare Bound is of: "patients over 65", "products under 50", "deals over 10k".
unsaid(Table, Bound, Column) :-
    (   \+ ( quantity(col(Table, Name)), additive(col(Table, Name)) ),
        findall(Each, ( Each = col(Table, _), quantity(Each), own_words(Each, [Word]), bounds(Bound, Word) ), [Only])
    ->  Column = Only
    ;   main_quantity(Table, Column)
    ).

bounds(_, price).
bounds(Bound, age) :-
    forall(( is_list(Bound) -> member(Years, Bound) ; Years = Bound ), ( integer(Years), between(1, 110, Years) )).

value(Said, Tested, Value) :-
    (   Said = scalar(Op, Of)
    ->  ( Of == same -> Column = Tested ; Column = Of ),
        ( Column = col(Table, _) -> true ; refuse('An average of totals cannot be compared with.', []) ),
        new_query(Table, Query),
        Value = scalar(Query.put(select, [agg(Op, Column, [])]))
    ;   Value = Said
    ).

%!  term_of(+Anchor:atom, +Said, -Term) is det.
%   To count a column is to count its different values.
term_of(Anchor, Said, Term) :-
    (   Said = tally(Column)
    ->  ( link(Column, _) -> Term = agg(count_distinct, Column, []) ; Term = agg(sum, Column, []) )
    ;   Said = agg(count, implied, _)
    ->  Term = agg(count, rows(Anchor), [])
    ;   Said = agg(Op, implied, _)
    ->  main_quantity(Anchor, Column),
        Term = agg(Op, Column, [])
    ;   Said = agg(sum, rows(Table), _)
    ->  main_quantity(Table, Column),
        Term = agg(sum, Column, [])
    ;   Said = agg(count_distinct, rows(Table), _)
    ->  (   label(Table, Label),
            \+ unique(Label)
        ->  refuse('Some of ~w share a name. Ask how many there are, or how many different names.', [Table])
        ;   Term = agg(count, rows(Table), [])
        )
    ;   Said = agg(count, Column, _),
        Column \= rows(_)
    ->  Term = agg(count_distinct, Column, [])
    ;   Term = Said
    ).

%!  main_quantity(+Table:atom, -Column) is det.
%   The amount that goes without saying: the table's one quantity, or its one sum of money.
main_quantity(Table, Column) :-
    findall(col(Table, Name), quantity(col(Table, Name)), All),
    findall(Each, ( member(Each, All), own_words(Each, [Word]),
                    memberchk(Word, [amount, total, revenue, value]) ), Money),
    (   ( Money = [Column] ; All = [Column], additive(Column) )
    ->  true
    ;   refuse('Say which column of ~w is meant.', [Table])
    ).

alternatives([], []).
alternatives([p(Lead, First)|Later0], Parts) :-
    (   memberchk(or, Lead)
    ->  refuse('It is not clear what "or" joins.', [])
    ;   choice(First, Choices),
        append(Asides, [p(Joint, Second)|Later], Later0),
        forall(member(p(Glue, Part), Asides), ( Glue == [], ( Part = aside(_) ; Part = thing(rows(_)) ; Part == plural ) )),
        memberchk(or, Joint)
    ->  (   Second = holds(_),
            First \= fails(_),
            \+ among(Lead, [and, but]),
            \+ ( Later = [p(Next, Third)|_], among(Next, [and, but]), choice(Third, _) )
        ->  append(Choices, [Second], All),
            append(Asides, Later, Rest),
            alternatives([p(Lead, either(All))|Rest], Parts)
        ;   refuse('It is not clear what "or" joins. Put the choices together, as in "EMEA or APAC".', [])
        )
    ;   Parts = [p(Lead, First)|More],
        alternatives(Later0, More)
    ).

choice(holds(Condition), [holds(Condition)]).
choice(fails(Condition), [fails(Condition)]).
choice(either(Choices), Choices).
