:- module(question_followups,
          [ follows/1,                  % +Parts
            followed/3                  % +Previous, +Parts, -Query
          ]).
:- use_module(library(apply), [exclude/3, foldl/4, include/3, maplist/2]).
:- use_module(library(lists), [append/2, append/3, list_to_set/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(library(terms), [mapsubterms/3]).
:- use_module(keys).
:- use_module(logic).
:- use_module(meaning, [group_terms/3]).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).
:- use_module(scopes).

/** <module> Follow-ups: "now only EMEA", "by owner instead", "top 3" */

%!  follows(+Parts:list) is semidet.
%   The question points back, or says nothing of what is to be shown.
follows(Parts) :-
    Parts = [p(Lead, _)|_],
    (   \+ ( part(Parts, Part), ( Part = thing(_) ; Part = aside(_) ; Part = extreme(_, _)
                                        ; Part = measure(Term), Term \= agg(_, implied, _) ) )
    ;   said(Parts, [instead, same])
    ;   member(Start, [[and], [only], [just], [what, about], [how, about], [now, only], [now, just], [also], [but]]),
        append(Start, _, Lead)
    ;   said(Parts, [those, them, these, their, they]),
        \+ ( part(Parts, Part), sub_term(rows(_), Part) )
    ),
    !.

%!  followed(+Previous:dict, +Parts:list, -Query:dict) is semidet.
%   @throws refusal(Reason)
followed(Previous, Parts0, Query) :-
    Root = Previous.from,
    Previous.overall == none,
    conditions_of(Root, Parts0, Parts),
    ( said(Parts, [also, too, well]) -> Manner = add ; Manner = replace ),
    narrowed(Parts, Manner, Previous, Query1),
    regrouped(Parts, Manner, Query1, Query2),
    reselected(Parts, Manner, Query2, Query3),
    foldl(changed(Parts), Parts, Query3, Query),
    Query \=@= Previous.

%   A new condition on a column takes the place of the old, unless the two bound a range.
narrowed(Parts, Manner, Query0, Query) :-
    new_query(Query0.from, Empty),
    scoped(Parts, Empty, New, rows),
    ( New.where == [] -> true ; Manner == replace ),
    exclude(superseded(New.where), Query0.where, Kept),
    exclude(superseded(New.having), Query0.having, KeptGroups),
    append(Kept, New.where, Where),
    append(KeptGroups, New.having, Having),
    (   member(Condition, New.where),
        tested(Condition, Term),
        table_of(Term, Table),
        query_term(Query0, Total),
        related_aggregate(Query0.from, Total),
        table_of(Total, Table)
    ->  findall(Each, ( member(test(agg(count, _, Some), gt, 0), New.where), member(Each, Some) ), Inner),
        New.where = [_],
        Inner \== [],
        mapsubterms(within(Table, Inner), Query0, Query)
    ;   Query = Query0.put(_{where: Where, having: Having})
    ).

within(Table, New, agg(Op, Of, Old), agg(Op, Of, Conditions)) :-
    table_of(Of, Table),
    exclude(superseded(New), Old, Kept),
    append(Kept, New, Conditions).

superseded(Conditions, Old) :-
    tested(Old, Term),
    member(New, Conditions),
    tested(New, Term),
    \+ ( New = test(_, Op, _), memberchk(Op, [neq, not_in]) ),
    \+ ( Old = test(_, First, _), New = test(_, Second, _), member(Low, [gt, gte]), member(High, [lt, lte]),
         ( First-Second == Low-High ; First-Second == High-Low ) ),
    !.

regrouped(Parts, Manner, Query0, Query) :-
    findall(Key, ( part(Parts, Part), ( Part = each(Key) ; Part = by(Key), \+ ranks(Key) ) ), Keys),
    (   Keys == []
    ->  Query = Query0
    ;   Root = Query0.from,
        include(group_aggregate(Root), Query0.select, Measures0),
        (   Measures0 \== []
        ->  Measures = Measures0
        ;   Query0.order = [Term-_], group_aggregate(Root, Term)
        ->  Measures = [Term]
        ;   Query0.limit == none,
            Measures = [agg(count, rows(Root), [])]
        ),
        group_terms(Root, Keys, New),
        ( Manner == add -> append(Query0.by, New, By) ; By = New ),
        findall(Term-Way, ( member(Term-Way, Query0.order), group_aggregate(Root, Term) ), Order),
        Query = Query0.put(_{by: By, select: Measures, order: Order, distinct: false})
    ).

ranks(Key) :-
    ( Key = agg(_, _, _) ; Key = tally(_) ; Key = col(_, _), quantity(Key) ),
    !.

reselected(Parts, Manner0, Query0, Query) :-
    Root = Query0.from,
    findall(Term, ( part(Parts, Part), asked(Part, Query0, Term) ), Terms),
    ( Parts = [p([and|_], _)|_], \+ said(Parts, [instead]) -> Manner = add ; Manner = Manner0 ),
    (   Terms == []
    ->  Query = Query0
    ;   maplist(group_aggregate(Root), Terms)
    ->  (   grouped(Query0)
        ->  include(group_aggregate(Root), Query0.select, Old),
            ( Manner == add -> Kept = Query0.select ; subtract(Query0.select, Old, Kept) ),
            append(Kept, Terms, Select0),
            list_to_set(Select0, Select),
            (   Manner == replace, Query0.order = [Key-Way], memberchk(Key, Old), Terms = [New]
            ->  Order = [New-Way]
            ;   Order = Query0.order
            ),
            Query0.having == [],
            Query = Query0.put(_{select: Select, order: Order})
        ;   Query0.limit == none,
            Query0.distinct == false,
            Query = Query0.put(_{select: Terms, order: []})
        )
    ;   \+ grouped(Query0),
        \+ memberchk(agg(_, _, _), Terms),
        ( Manner == add, Query0.select \== [] -> append(Query0.select, Terms, Select) ; Select = Terms ),
        Query = Query0.put(select, Select)
    ).

asked(measure(Said), Query, Term) :-
    (   Said = agg(Op, implied, _),
        Op \== count,
        member(agg(_, Column, _), Query.select),
        Column \= rows(_)
    ->  Term = agg(Op, Column, [])
    ;   term_of(Query.from, Said, Term)
    ).
asked(extreme(Column, Way), _, agg(Op, Column, [])) :-
    memberchk(Way-Op, [desc-max, asc-min]).
asked(thing(Term), _, Term) :-
    Term \= rows(_).

changed(Parts, p(_, Part), Query0, Query) :-
    (   ( Part = sort(Said) ; Part = by(Said), ranks(Said) ; Part = best(Said) )
    ->  (   Said = Key-Way
        ->  true
        ;   Key = Said,
            (   part(Parts, Other), ( Other = way(Way) ; Other = top(Way) ) -> true
            ;   Part = by(_) -> Way = desc
            ;   Way = asc
            )
        ),
        sort_term(Key, Query0, Term),
        ordered(Parts, Part, Term-Way, Query0, Query)
    ;   ( Part = top(Way) ; Part = way(Way) )
    ->  (   part(Parts, Other), ( Other = sort(_) ; Other = by(Key), ranks(Key) )
        ->  Query = Query0
        ;   ranking_term(Query0, Term),
            ordered(Parts, Part, Term-Way, Query0, Query)
        )
    ;   Part = limit(Count)
    ->  Query = Query0.put(_{limit: Count, ties: false})
    ;   Part == distinct
    ->  Query = Query0.put(distinct, true)
    ;   \+ memberchk(Part, [share, overall(_), whole]),
        \+ ( Part = thing(rows(Table)), \+ reaches(Query0.from, Table), \+ conditioned(Parts) ),
        Query = Query0
    ).

%   With no number, "the top" and "the largest" keep the first alone.
ordered(Parts, Part, Key, Query0, Query) :-
    (   ( Part = best(_) ; Part = top(_) ),
        \+ has(Parts, limit(_))
    ->  Query = Query0.put(_{order: [Key], limit: 1, ties: true})
    ;   Query = Query0.put(order, [Key])
    ).

sort_term(Said, Query, Term) :-
    (   member(Term, Query.select),
        Term = agg(Op, Of, _),
        ( Said == Of ; Said = agg(Op, implied, _) )
    ->  true
    ;   term_of(Query.from, Said, Term)
    ).

ranking_term(Query, Term) :-
    (   Query.order = [Term-_|_],
        term_kind(Term, number)
    ->  true
    ;   include(subsumes_term(agg(_, _, _)), Query.select, Measures),
        Measures \== []
    ->  Measures = [Term]
    ;   \+ grouped(Query),
        main_quantity(Query.from, Term)
    ).
