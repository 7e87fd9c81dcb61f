:- module(question_queries,
          [ new_query/2,                % +Table, -Query
            new_query/3,                % +Table, +Fields, -Query
            group_aggregate/2,          % +Root, +Term
            related_aggregate/2,        % +Root, +Term
            grouped/1,                  % +Query
            query_term/2,               % +Query, -Term
            mentions/2,                 % +Term, -Table
            tested/2,                   % +Condition, -Term
            shown/2,                    % +Query, -Terms
            folded/2,                   % +Query, -Column
            zeroed/2,                   % +Term, -Column
            term_kind/2,                % +Term, -Kind
            negated/2,                  % +Condition, -Negation
            refuse/2                    % +Format, +Arguments
          ]).
:- use_module(library(lists), [append/3, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(keys).
:- use_module(schema).

/** <module> Queries: what a question means

A query is a dict with the fields of a form (docs/questions.md), made of these terms:

    Term      ::= col(Table, Name) | bucket(Unit, Column) | calc(Op, Column, Column)
                | agg(Op, rows(Table) | Term, Conditions)
    Condition ::= test(Term, Op, Value) | any(Conditions) | all(Conditions) | not(Condition)
    Value     ::= a constant | a list of them | term(Term) | scalar(Query)
    order     ::= a list of Term-asc and Term-desc

An aggregate of the table `from`, the root, sums up a group. One of a table that has many
rows for each of the root's is a property of the root's row: an account's number of deals.
*/

%!  new_query(+Table:atom, -Query:dict) is det.
new_query(Table, query{from: Table, select: [], where: [], by: [], having: [], order: [], limit: none, ties: false,
                       per: [], distinct: false, overall: none, via: []}).

%!  new_query(+Table:atom, +Fields:dict, -Query:dict) is det.
new_query(Table, Fields, Query) :-
    new_query(Table, Empty),
    Query = Empty.put(Fields).

%!  group_aggregate(+Root:atom, +Term) is semidet.
group_aggregate(Root, agg(_, Of, _)) :-
    table_of(Of, Table),
    reaches(Root, Table).

%!  related_aggregate(+Root:atom, +Term) is semidet.
related_aggregate(Root, Term) :-
    Term = agg(_, _, _),
    \+ group_aggregate(Root, Term).

%!  grouped(+Query:dict) is semidet.
grouped(Query) :-
    (   Query.by \== []
    ;   query_term(Query, Term),
        group_aggregate(Query.from, Term)
    ),
    !.

%!  query_term(+Query:dict, -Term) is nondet.
%   Term is shown, tested, grouped or sorted by.
query_term(Query, Term) :-
    _{select: Select, by: By, per: Per, where: Where, having: Having, order: Order} :< Query,
    (   member(Terms, [Select, By, Per]),
        member(Term, Terms)
    ;   member(Conditions, [Where, Having]),
        tested(all(Conditions), Term)
    ;   member(Term-_, Order)
    ).

%!  mentions(+Term, -Table:atom) is nondet.
%   Term has in it the rows of Table, or one of its columns.
mentions(Term, Table) :-
    sub_term(Thing, Term),
    compound(Thing),
    ( Thing = col(Table, _) ; Thing = rows(Table) ).

%!  tested(+Condition, -Term) is nondet.
tested(test(Term, _, _), Term).
tested(test(_, _, term(Term)), Term).
tested(not(Condition), Term) :-
    tested(Condition, Term).
tested(Group, Term) :-
    ( Group = any(Conditions) ; Group = all(Conditions) ),
    member(Condition, Conditions),
    tested(Condition, Term).

%!  shown(+Query:dict, -Terms:list) is det.
%   The columns of the answer; none for whole rows. Groups are shown unless `select` names some of them.
shown(Query, Terms) :-
    _{select: Select, by: By} :< Query,
    (   subtract(By, Select, By)
    ->  append(By, Select, Terms)
    ;   Terms = Select
    ).

%!  folded(+Query:dict, -Column) is nondet.
%   Query tells rows apart by Column, in which "Flu" and "flu" must be one value, as they are to a condition.
folded(Query, Column) :-
    setof(Each, told_apart_by(Query, Each), Columns),
    member(Column, Columns),
    Column = col(_, _),
    recased(Column),
    \+ link(Column, _),
    \+ tested(all(Query.having), Column),
    \+ ( query_term(Query, agg(_, _, Conditions)), tested(all(Conditions), Column) ).

told_apart_by(Query, Term) :-
    (   ( member(Term, Query.by) ; member(Term, Query.per) )
    ;   Query.distinct == true,
        member(Term, Query.select)
    ;   query_term(Query, agg(count_distinct, Term, _)),
        group_aggregate(Query.from, agg(count_distinct, Term, _))
    ).

%!  zeroed(+Term, -Column) is semidet.
%   Term adds Column to, or takes it from, what every row has. A salary plus no bonus is the salary.
zeroed(calc(Op, Left, Right), Column) :-
    member(Op-Base-Column, [plus-Left-Right, plus-Right-Left, minus-Left-Right]),
    filled(Base),
    \+ filled(Column),
    !.

%!  term_kind(+Term, -Kind:atom) is det.
term_kind(col(Table, Name), Kind) :-
    kind(col(Table, Name), Kind).
term_kind(calc(_, _, _), number).
term_kind(bucket(Unit, _), Kind) :-
    ( memberchk(Unit, [year, month_of_year, weekday, hour]) -> Kind = number ; Kind = period ).
term_kind(agg(Op, Of, _), Kind) :-
    ( memberchk(Op, [min, max]) -> term_kind(Of, Kind) ; Kind = number ).

%!  negated(+Condition, -Negation) is det.
%   What is "not over 5" is 5 or less, and so is not missing.
negated(Condition, Negation) :-
    (   Condition = test(Term, Op, Value),
        ( opposite(Op, Other) ; opposite(Other, Op) )
    ->  Negation = test(Term, Other, Value)
    ;   Condition = not(Negation0)
    ->  Negation = Negation0
    ;   Negation = not(Condition)
    ).

opposite(eq, neq).
opposite(in, not_in).
opposite(gt, lte).
opposite(lt, gte).
opposite(is_empty, not_empty).
opposite(contains, not_contains).

%!  refuse(+Format, +Arguments:list)
%   @throws refusal(Reason), which ends one attempt at a reading.
refuse(Format, Arguments) :-
    format(atom(Reason), Format, Arguments),
    throw(refusal(Reason)).
