:- module(question_selection,
          [ selected/3,                 % +Anchor, +Parts, -Items
            shown_as/3                  % +Table, +Manner, -Columns
          ]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(logic, [term_of/3]).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).

/** <module> What a question asks to be shown

A column that stands alone is asked for only at the head of a question or in a list.
Anywhere else it qualifies something in a way that was not understood.
*/

%!  selected(+Anchor:atom, +Parts:list, -Items:list) is det.
%   Items has the terms asked for, and rows(Table) for a table that is.
selected(Anchor, Parts, Items) :-
    findall(Item, ( append(Before, [p(Lead, Part)|After], Parts), item(Part, Lead, Before, After, Anchor, Item) ), Items).

item(measure(Said), _, _, _, Anchor, Term) :-
    term_of(Anchor, Said, Term).
item(thing(rows(Table)), Lead0, Before, After, _, rows(Table)) :-
    !,
    lead(Before, Lead0, Lead, Earlier),
    \+ ( next(After, p([], thing(Column))), Column \= rows(_) ),
    \+ ( next(After, p([_, s], thing(_))) ),
    (   \+ asked(Earlier)
    ->  \+ among(Lead, [for, among, of, in, from, across]),
        \+ ( member(p(Again, Later), After), ( Later = thing(col(_, _)) ; Later = measure(_) ),
             among(Again, ['.', ?, list, show, give, return]), \+ append(_, [?, and|_], Again) ),
        \+ ( part(After, measure(_)), among(Lead, [do, does, did]) )
    ;   among(Lead, [and, ',', along]),
        \+ among(Lead, [have, has, had, with, no, do, does]) ; memberchk(along, Lead)
    ->  \+ ( part(Earlier, Part), ( sole_condition(Part, _) ; Part = none(_) ) )
    ).
item(thing(Term), Lead0, Before, After, _, Term) :-
    lead(Before, Lead0, Lead, Earlier),
    (   next(After, p([], thing(Next))),
        \+ ( Next = rows(_), Earlier == [], among(Lead, [which, what]), memberchk(p([], plural), After) )
    ->  out_of_place(Term)
    ;   (   \+ asked(Earlier),
            \+ ( last(Lead, Word), memberchk(Word, [with, has, have]) )
        ;   among(Lead, [and, ',', '.', ?, their, its, along, well, what, show, list, give, s]),
            \+ ( among(Lead, [have, has, had]), \+ among(Lead, [what, ?, '.']) )
        ;   Lead == [],
            Earlier = [p(_, thing(rows(_)))|Rest],
            \+ ( part(Rest, Part), Part \== plural )
        )
    ->  true
    ;   ( part(Before, Part) ; part(After, Part) ),
        Part \= thing(_),
        sub_term(Term, Part)
    ->  fail
    ;   has(Before, thing(Term)),
        \+ among(Lead, [with, has, have, had])
    ->  fail
    ;   out_of_place(Term)
    ).

out_of_place(Term) :-
    once(sub_term(col(_, Name), Term)),
    refuse('It is not clear what is asked about ~w.', [Name]).

%   The glue before a noun is that before its adjectives.
lead(Before, Lead0, Lead, Earlier) :-
    (   Lead0 == [],
        append(Rest, [p(Glue, Part)], Before),
        Part \= thing(_),
        Part \== plural,
        Part \= measure(_)
    ->  lead(Rest, Glue, Lead, Earlier)
    ;   Lead-Earlier = Lead0-Before
    ).

asked(Parts) :-
    member(p(Lead, Part), Parts),
    (   Part = measure(_)
    ;   Part == share
    ;   Part = thing(Thing),
        \+ ( Thing = rows(_), among(Lead, [for, among, in, from]) )
    ),
    !.

%!  shown_as(+Table:atom, +Manner, -Columns:list) is det.
%   What stands for a row of Table. In the Manner `named` that is its label or its key. In the manner `listed` it is
%   the whole row, given as no columns, unless a column has the table's own name.
shown_as(Table, Manner, Columns) :-
    (   label(Table, Label),
        column(Label, Facts),
        ( Manner == named, Facts.different >= 0.8 * Facts.filled ; own_words(Label, []) )
    ->  Columns = [Label]
    ;   Columns = []
    ).
