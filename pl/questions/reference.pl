:- module(question_reference,
          [ resolved/5,                 % +Context, +Parts0, -Anchor, -Parts, -Cost
            misplaced/3                 % +Open, +Parts, -Reason
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/5]).
:- use_module(library(lists), [append/3, last/2, member/2, nth0/3, nth0/4, reverse/2, same_length/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(library(terms), [mapsubterms/3]).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts).
:- use_module(queries, [mentions/2]).
:- use_module(schema).

/** <module> Which table's column each noun and value names

A noun is first taken for a table or for a column. A column then belongs, if it can, to its
owner: the table after "of", or else the last table named. The farther from it, the more it costs.
*/

%!  resolved(+Context, +Parts0:list, -Anchor:atom, -Parts:list, -Cost:number) is nondet.
%   Parts has no slots. Anchor is the table that the question is about: the first that it names, or else
%   that of Context, the last query, or else any.
resolved(Context, Parts0, Anchor, Parts, Cost) :-
    foldl(with_tables_chosen, Parts0, Parts1, 0, Chosen),
    findall(Table, ( member(p(_, Each), Parts1), named_table(Each, Table) ), Named),
    (   Context = query(Anchor)
    ->  true
    ;   member(p(_, Part), Parts1),
        Part \= each(_),
        Part \= by(_),
        named_table(Part, Anchor)
    ->  true
    ;   setof(Table, ( slot_table(Parts1, Table) ; member(Table, Named) ), Tables),
        member(Anchor, Tables)
    ),
    ( memberchk(Anchor, Named) -> Start = Chosen ; Named == [] -> Start = Chosen ; Start is Chosen + 1 rdiv 16 ),
    filled(Parts1, [], scene(Anchor, Named), Parts, Start, Cost).

%!  misplaced(+Open:list, +Parts:list, -Reason:atom) is nondet.
%   Parts, which resolve Open, take a word of the wrong table.
%   A bare "description" is not of a table that nothing else in the question is of. In "colour code and
%   description" it may be the colour's.
misplaced(Open, Parts, 'Say which table each name, id, date or description is of.') :-
    nth0(Place, Open, p(Lead, thing(?(Candidates)))),
    memberchk(_-relative, Candidates),
    nth0(Place, Parts, p(_, thing(col(Table, Name))), Others),
    (   mentions(Others, _),
        \+ mentions(Others, Table)
    ;   Lead == [and],
        Before is Place - 1,
        nth0(Before, Parts, p(_, thing(First))),
        name_words(First, FirstWords),
        append([Shared|More], [_], FirstWords),
        name_words(col(Table, Name), Words),
        \+ memberchk(Shared, Words),
        \+ name_words(rows(Table), [Shared]),
        last(Words, Head),
        append([Shared|More], [Head], Meant),
        column(Rival, _),
        name_words(Rival, Meant)
    ).
misplaced(Open, Parts, Reason) :-       % "the amount of Retail accounts in 2026"
    append(Said, [p(_, test(when(?(Candidates), _))), p([], undated)|_], Open),
    same_length(Said, Before),
    append(Before, [p(_, test(when(col(Table, Name), _)))|After], Parts),
    ( part(Before, Part) ; Part = measure(_), part(After, Part) ),
    dated_too(Part, Table, Candidates, col(Measured, Other)),
    format(atom(Reason), 'That time may be the ~w of ~w, or the ~w of ~w. Name the column, or say it next to its table.', [Other, Measured, Name, Table]).

%   Part asks about rows that belong to those of Table, and that have a time of their own in Column.
dated_too(Part, Table, Candidates, col(Measured, Name)) :-
    ( Part = measure(_) ; Part = thing(_) ; Part = extreme(_, _) ),
    mentions(Part, Measured),
    Measured \== Table,
    memberchk(_-col(Measured, Name), Candidates),
    reaches(Measured, Table).

with_tables_chosen(p(Lead, Part0), p(Lead, Part), Cost0, Cost) :-
    (   sub_term(?(Candidates), Part0),
        memberchk(_-rows(_), Candidates)
    ->  aggregate_all(min(Each), member(Each-rows(_), Candidates), Least),
        (   member(Least-rows(Table), Candidates),
            Choice = rows(Table),
            Cost is Cost0 + Least
        ;   findall(Each-Column,
                    ( member(Each-Column, Candidates), Column \= rows(_), \+ mere_key(Each-Column, Candidates) ),
                    Columns),
            Columns \== [],
            Choice = ?(Columns),
            Cost = Cost0
        ),
        replaced(?(Candidates), Choice, Part0, Part)
    ;   Part-Cost = Part0-Cost0
    ).

%   "Customer" is the table, and not the customer_id that leads to it or numbers its rows.
mere_key(Cost-Column, Candidates) :-
    Cost > 1,
    member(Less-rows(Parent), Candidates),
    ( link(Column, col(Parent, _)), Less < Cost ; Less =< Cost, primary_key(Parent, Key), Key == Column ).

replaced(Old, New, Term0, Term) :-
    mapsubterms(swap(Old, New), Term0, Term).

swap(Old, New, Old, New).

named_table(Part, Table) :-
    (   sub_term(rows(Table), Part)
    ->  true
    ;   sub_term(?(Candidates), Part),
        setof(Own, Cost^Name^member(Cost-own(col(Own, Name)), Candidates), [Table])
    ->  true
    ).

slot_table(Parts, Table) :-
    sub_term(?(Candidates), Parts),
    member(_-Thing, Candidates),
    table_of(Thing, Table).

filled([], _, _, [], Cost, Cost).
filled([p(Lead, Part0)|Later], Earlier, Scene, [p(Lead, Part)|Parts], Cost0, Cost) :-
    owner(Part0, Earlier, Later, Scene, Owner),
    slots_filled(Part0, Lead, Owner, Scene, Part, Cost0, Cost1),
    \+ borrowed(Part0, Later, Part),
    filled(Later, [Part|Earlier], Scene, Parts, Cost1, Cost).

%   The names of banks are not those of their customers, though banks have no other.
borrowed(thing(?(Candidates)), Later, thing(col(Table, _))) :-
    memberchk(_-relative, Candidates),
    described(thing(_), Later, Owner),
    Owner \== Table,
    \+ same_rows(Owner, Table).

slots_filled(Part0, Lead, Owner, Scene, Part, Cost0, Cost) :-
    (   sub_term(?(Candidates), Part0)
    ->  findall(Total-Thing, ( member(Candidate, Candidates), cost(Candidate, Lead, Owner, Scene, Thing, Total) ), Costed),
        aggregate_all(min(Each), member(Each-_, Costed), Least),
        setof(Thing, member(Least-Thing, Costed), Things),
        member(Choice, Things),
        replaced(?(Candidates), Choice, Part0, Part1),
        Cost1 is Cost0 + Least,
        slots_filled(Part1, Lead, Owner, Scene, Part, Cost1, Cost)
    ;   Part-Cost = Part0-Cost0
    ).

owner(Part, Earlier, Later, scene(Anchor, _), Owner) :-
    (   described(Part, Later, Table)
    ->  Owner = Table
    ;   Part = thing(_),
        memberchk(each(rows(Table)), Earlier)
    ->  Owner = Table
    ;   Part = test(when(?(Candidates), _)),            % "the amount of each account in 2026"
        Later = [p([], undated)|_],
        once(( member(Last, Earlier), sub_term(rows(Passing), Last) )),
        ( Last = aside(_) ; Last = each(_) ),
        member(Before, Earlier),
        dated_too(Before, Passing, Candidates, col(Table, _))
    ->  Owner = Table
    ;   Part \= thing(_),
        Part \= measure(_),
        member(Before, Earlier),
        ( Before = thing(rows(Table)) ; Before = aside(rows(Table)) ; Before = each(rows(Table))
        ; Before = measure(agg(_, rows(Table), _)) ; Before = test(test(agg(_, rows(Table), _), _, _))
        ; Before = best(agg(_, rows(Table), _)-_) )
    ->  Owner = Table
    ;   Owner = Anchor
    ).

%   "The name and city of the largest EMEA account"; "won deals".
described(Part, Later, Table) :-
    append(Between, [p(Lead, Next)|_], Later),
    ( Next = thing(rows(Table)) ; Next = each(rows(Table)) ; Next = aside(rows(Table)) ),
    !,
    findall(Word, ( member(p(Words, _), [p(Lead, Next)|Between]), member(Word, Words) ), Glue),
    (   ( Part = thing(_) ; Part = measure(_) ; Part = extreme(_, _) )
    ->  ( Glue == [] -> true ; among(Glue, [of, for, among, in, from, do, does, did, across]) ),
        \+ among(Glue, ['.', ?, that, which, who, whose, with, has, have])
    ;   Glue == [],
        Next = thing(_)
    ).

%   A column of a table that the question does not name must be named well.
cost(Own-Thing0, Lead, Owner, scene(_, Named), Thing, Cost) :-
    (   Thing0 = own(Thing)
    ->  Far = 0
    ;   Thing = Thing0,
        table_of(Thing, Table),
        (   Table == Owner
        ->  Far = 0
        ;   distance(Owner, Table, Distance)
        ->  (   memberchk(Table, Named)
            ->  Far = 3
            ;   \+ ( Thing = col(_, _), Own > 3, Named \== [], \+ additive(Thing) ),
                Far is 3 + Distance rdiv 8
            )
        ;   Far = 15
        )
    ),
    fit(Thing, Lead, Owner, Named, Fit),
    Cost is Own + Far + Fit.

%   "To Oslo" is no origin, and the "cities in Luxembourg" are not those of that name.
fit(is(Column, _), Lead, Owner, Named, Fit) :-
    !,
    name_words(Column, Words),
    (   reverse(Lead, Back),
        member(Word, Back),
        heading_word(Said, Word),
        member(Own, Words),
        heading_word(Heading, Own)
    ->  Said == Heading,
        Fit = -1
    ;   \+ ( last(Lead, Word), memberchk(Word, [in, from]), memberchk(Owner, Named), label(Owner, Column) ),
        Fit = 0
    ).
fit(_, _, _, _, 0).
