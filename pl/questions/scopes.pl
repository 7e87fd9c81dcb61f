:- module(question_scopes, [scoped/4]).     % +Parts, +Query0, -Query, +Subject
:- use_module(library(apply), [foldl/4, maplist/3, partition/4]).
:- use_module(library(lists), [append/2, append/3, member/2]).
:- use_module(library(terms), [mapsubterms/3]).
:- use_module(keys).
:- use_module(parts).
:- use_module(queries).
:- use_module(schema).

/** <module> Where each condition applies: to the rows, to their related rows, or to groups

"Accounts with won deals over 10k" tests one deal for both. "Accounts that are not in any won deal"
denies that there is one, and "accounts with deals that are not won" does not.
*/

%!  scoped(+Parts:list, +Query0:dict, -Query:dict, +Subject) is semidet.
%   Query has the conditions of Parts. Subject is `rows`, or `values` if the answer is the values of a column.
scoped(Parts, Query0, Query, Subject) :-
    Root = Query0.from,
    placed(Parts, Root, [], Placed),
    findall(Condition, member(own(Condition), Placed), Own0),
    maplist(for_one_row(Subject, Parts), Own0, Own),
    partition(tests_groups(Root), Own, Having, Where0),
    consistent(Where0),
    findall(Bridge, member(related(Bridge, _, _), Placed), Bridges0),
    sort(Bridges0, Bridges),
    (   member(Bridge, Bridges), member(Other, Bridges), Other \== Bridge, reaches(Bridge, Other)
    ->  findall(Item, ( member(Item0, Placed), deepened(Other, Bridge, Item0, Item) ), Merged),
        findall(Each, ( member(Each, Bridges), Each \== Other ), Left)
    ;   Merged-Left = Placed-Bridges
    ),
    foldl(related(Merged), Left, Query0.put(_{where: Where0, having: Having}), Query).

deepened(Shallow, Deep, Item0, Item) :-
    ( Item0 = related(Shallow, Sign, What) -> Item = related(Deep, Sign, What) ; Item = Item0 ).

tests_groups(Root, Condition) :-
    tested(Condition, Term),
    group_aggregate(Root, Term),
    !.

%   Deals "in EMEA and APAC" are in either. Whether industries with such deals need both is not said.
for_one_row(Subject, Parts, Condition0, Condition) :-
    (   Condition0 = each(_),
        ( Subject == values ; member(p(Lead, _), Parts), memberchk(both, Lead) )
    ->  refuse('No one row has both values. Ask with "or", or for each on its own.', [])
    ;   any_of(Condition0, Condition)
    ).

consistent(Conditions) :-
    (   append(_, [test(Term, Op, Value)|Later], Conditions),
        member(test(Term, Other, Bound), Later),
        ( clash(Op, Value, Other, Bound) ; clash(Other, Bound, Op, Value) )
    ->  refuse('No one row can meet both conditions on the same column.', [])
    ;   true
    ).

clash(Op, _, Other, _) :-
    memberchk(Op, [eq, in, between]),
    memberchk(Other, [eq, in, between]).
clash(Op, Low, Other, High) :-
    memberchk(Op, [gt, gte]),
    memberchk(Other, [lt, lte]),
    Low @> High.

%   Seen has the related tables named so far. An item is own(Condition) or related(Bridge, Sign, What).
placed([], _, _, []).
placed([p(Lead, Part)|Parts], Root, Seen, Placed) :-
    (   ( Part = thing(rows(Table)) ; Part = aside(rows(Table)) ; Part = none(Table) )
    ->  named(Part, Table, Root, Placed, More),
        placed(Parts, Root, [Table|Seen], More)
    ;   sole_condition(Part, Condition)
    ->  findall(Bridge, away(Root, Condition, Bridge), Bridges0),
        sort(Bridges0, Bridges),
        (   Bridges == []
        ->  Placed = [own(Condition)|More]
        ;   Bridges = [Bridge],
            \+ ( Part = either(_), tested(Condition, Term), table_of(Term, Near), reaches(Root, Near) )
        ->  (   Part = fails(Denied),
                \+ ( member(Table, Seen), bridge(Root, Table, Bridge), \+ memberchk(but, Lead) )
            ->  any_of(Denied, Any),
                Placed = [related(Bridge, no(Lead), Any)|More]
            ;   Placed = [related(Bridge, yes, Condition)|More]
            )
        ;   refuse('"Or" cannot join a test of ~w with one of its related rows.', [Root])
        ),
        placed(Parts, Root, Seen, More)
    ;   placed(Parts, Root, Seen, Placed)
    ).

named(Part, Table, Root, Placed, More) :-
    (   Table == Root
    ->  ( Part = none(_) -> refuse('It is not clear what "no" applies to.', []) ; Placed = More )
    ;   once(lookup([], Root, Table, Links))
    ->  append(_, [Column-Key], Links),
        (   Part = none(_)
        ->  Placed = [own(test(Key, is_empty, none))|More]
        ;   unique(Column)
        ->  Placed = [own(test(Key, not_empty, none))|More]
        ;   Placed = More
        )
    ;   bridge_of(Root, Table, Bridge),
        ( Part = none(_) -> Sign = no([]) ; Sign = yes ),
        Placed = [related(Bridge, Sign, rows(Table))|More]
    ).

away(Root, Condition0, Bridge) :-
    any_of(Condition0, Condition),
    tested(Condition, Term),
    Term \= agg(_, _, _),
    table_of(Term, Table),
    \+ reaches(Root, Table),
    bridge_of(Root, Table, Bridge).

bridge_of(Root, Table, Bridge) :-
    ( bridge(Root, Table, Bridge) -> true ; refuse('No one evident key joins ~w and ~w.', [Root, Table]) ).

related(Placed, Bridge, Query0, Query) :-
    Root = Query0.from,
    findall(Sign-What, member(related(Bridge, Sign, What), Placed), Items),
    (   append(Before, [no(Lead)-What|After], Items)
    ->  conditions(Before, Affirmed),
        conditions([yes-What|After], Denied),
        (   \+ memberchk(no(_)-_, After),
            \+ totalled(Query0, Bridge),
            \+ memberchk(each(_), Denied),
            ( Affirmed == [] ; memberchk(but, Lead) ; memberchk(and, Lead) )
        ->  ( Affirmed == [] -> Some = [] ; some(Bridge, Affirmed, Some) ),
            append([Query0.where, Some, [test(agg(count, rows(Bridge), Denied), eq, 0)]], Where),
            Query = Query0.put(where, Where)
        ;   refuse('It is not clear what "not" applies to.', [])
        )
    ;   conditions(Items, Conditions),
        (   totalled(Query0, Bridge)
        ->  maplist(any_of, Conditions, Each),
            mapsubterms(restricted(Root, Bridge, Each), Query0, Query)
        ;   some(Bridge, Conditions, Some),
            append(Query0.where, Some, Where),
            Query = Query0.put(where, Where)
        )
    ).

conditions(Items, Conditions) :-
    findall(Condition, ( member(_-Condition, Items), Condition \= rows(_) ), Conditions).

some(Bridge, Conditions, Tests) :-
    partition(subsumes_term(each(_)), Conditions, Lists, Common),
    consistent(Common),
    (   Lists = [each(Choices)]
    ->  findall(test(agg(count, rows(Bridge), [Choice|Common]), gt, 0), member(Choice, Choices), Tests)
    ;   Lists == [],
        Tests = [test(agg(count, rows(Bridge), Common), gt, 0)]
    ).

totalled(Query, Bridge) :-
    query_term(Query, Term),
    restricted(Query.from, Bridge, [], Term, _),
    !.

restricted(Root, Bridge, Conditions, agg(Op, Of, []), agg(Op, Of, Conditions)) :-
    table_of(Of, Table),
    \+ reaches(Root, Table),
    bridge(Root, Table, Own),
    reaches(Bridge, Own),
    ( Own == Bridge -> true ; refuse('Those conditions are too far from what is counted.', []) ).
