:- module(question_steps,
          [ query_plan/2                % +Query, -Plan
          ]).
:- use_module(library(apply), [exclude/3, foldl/4, foldl/5, maplist/3, partition/4]).
:- use_module(library(lists), [append/3, last/2, list_to_set/2, member/2]).
:- use_module(library(terms), [mapsubterms/3]).
:- use_module(fields).
:- use_module(keys).
:- use_module(queries).
:- use_module(schema).

/** <module> A checked query as steps for flow.into

The root's rows are filtered, widened with what they look up and with the totals of their
related rows, filtered again, grouped, sorted and cut. No join adds a row. While the steps
are made, each is step(Binding, Tool, Args), and a table is the Binding of the step that gives it.
*/

:- meta_predicate chain(5, +, +, -, ?, ?).

%!  query_plan(+Query:dict, -Plan:list(dict)) is det.
query_plan(Query, Plan) :-
    once(phrase(query(Query, _), Steps0)),
    foldl(once_each, Steps0, [], Steps),
    foldl(numbered, Steps, Plan, 1, _).

%   A table that is needed twice is read once.
once_each(step(Result, Tool, Args), Earlier, Steps) :-
    (   dict_keys(Args, []),
        memberchk(step(Result, Tool, _), Earlier)
    ->  Steps = Earlier
    ;   append(Earlier, [step(Result, Tool, Args)], Steps)
    ).

numbered(step(result(Id), Tool, Args0), step{id: Id, tool: Tool, args: Args}, Number, Next) :-
    atom_concat(s, Number, Id),
    Next is Number + 1,
    written(Args0, Args).

step(Tool, Args, result(Id)) -->
    [step(result(Id), Tool, Args)].

source(Table, Rows) -->
    { table_facts(Table, Facts) },
    (   { Facts.ref == '' }
    ->  { atom_concat('tables.', Table, Tool) },
        step(Tool, args{}, Rows)
    ;   { Rows = Facts.ref }
    ).

query(Query, Result) -->
    rows(Query, Rows0),
    columns(Query, Rows0, Rows),
    overall(Query, Rows, Result).

%   The answer, with each term under its field's name.
rows(Query, Rows) -->
    { Root = Query.from,
      findall(Term, row_term(Query, Term), Terms0),
      list_to_set(Terms0, Terms),
      partition(local(Root), Query.where, Early, Late),
      findall(Name-Text, ( folded(Query, Column), field(Root, Column, Name), around('lower(trim(', Name, '))', Text) ), Folded)
    },
    source(Root, Rows0),
    filter(Root, Early, Rows0, Rows1),
    widened(Query, Terms, Rows1, Rows2),
    filter(Root, Late, Rows2, Rows3),
    added(Folded, Rows3, Alike),
    groups(Query, Alike, Rows4),
    filter(Root, Query.having, Rows4, Rows5),
    distinct(Query, Rows5, Rows6),
    sorted(Query, Rows6, Rows).

%   What must be known of each row before any grouping.
row_term(Query, Term) :-
    query_term(Query, Whole),
    row_part(Query, Whole, Term).

row_part(Query, Whole, Term) :-
    (   group_aggregate(Query.from, Whole)
    ->  Whole = agg(_, Of, Conditions),
        ( counted(Query, Of, Part) ; tested(all(Conditions), Part) ),
        row_part(Query, Part, Term)
    ;   Term = Whole
    ).

%   The rows of another table are counted by their key.
counted(Query, Of, Term) :-
    (   Of = rows(Table)
    ->  once(lookup(Query.via, Query.from, Table, Links)),
        last(Links, _-Term)
    ;   Term = Of
    ).

local(Root, Condition) :-
    forall(tested(Condition, Term), ( Term = col(Root, _), \+ gapped(Term) )).

gapped(Column) :-
    column(Column, Facts),
    Facts.gaps == @(true).

filter(_, [], Rows, Rows) -->
    !.
filter(Root, Conditions, Rows0, Rows) -->
    where(Root, Conditions, Where),
    step('frame.filter', args{payload: Rows0, where: Where}, Rows).

where(Root, Conditions0, Where) -->
    { findall(Query, ( member(Condition, Conditions0), scalar_in(Condition, Query) ), Queries) },
    foldl(scalar, Queries, Bound),
    { mapsubterms(bound(Bound), Conditions0, Conditions),
      maplist(condition_argument(Root), Conditions, Where)
    }.

scalar_in(test(_, _, scalar(Query)), Query).
scalar_in(not(Condition), Query) :-
    scalar_in(Condition, Query).
scalar_in(Group, Query) :-
    ( Group = any(Conditions) ; Group = all(Conditions) ),
    member(Condition, Conditions),
    scalar_in(Condition, Query).

scalar(Query, scalar(Query)-first(Value)) -->
    rows(Query, Rows),
    { Query.select = [Term], field(Query.from, Term, Name) },
    step('frame.pluck', args{payload: Rows, field: Name}, Value).

bound(Bound, scalar(Query), Value) :-
    memberchk(scalar(Query)-Value, Bound).

widened(Query, Terms, Rows0, Rows) -->
    { _{from: Root, via: Via} :< Query,
      partition(related_aggregate(Root), Terms, Related, Plain),
      findall(Column, ( member(Term, Plain), column_in(Term, Column) ), Columns0),
      list_to_set(Columns0, Columns),
      findall(Link, ( member(col(Table, _), Columns), once(lookup(Via, Root, Table, Path)), member(Link, Path) ), Links0),
      list_to_set(Links0, Links),
      findall(Column, ( member(Column, Columns) ; member(Column-_, Links) ), Wanted),
      findall(Name-Text, computed(Root, Columns, Plain, Name, Text), Computed)
    },
    chain(looked_up(Root, Wanted), Links, Rows0, Rows1),
    chain(related(Query), Related, Rows1, Rows2),
    added(Computed, Rows2, Rows).

column_in(col(Table, Name), col(Table, Name)).
column_in(bucket(_, Column), Column).
column_in(calc(_, Left, Right), Column) :-
    member(Column, [Left, Right]).

computed(Root, Columns, _, Name, Text) :-
    member(Column, Columns),
    gapped(Column),
    field(Root, Column, Name),
    around('number_or_null(', Name, ')', Text).
computed(Root, _, Terms, Name, Text) :-
    member(Term, Terms),
    formula(Root, Term, Text),
    field(Root, Term, Name).

added([], Rows, Rows) -->
    !.
added(Pairs, Rows0, Rows) -->
    { dict_pairs(Add, add, Pairs) },
    step('frame.select', args{payload: Rows0, add: Add}, Rows).

%   Each item's steps take the table that the last one's gave.
chain(_, [], Rows, Rows) -->
    !.
chain(Rule, [Item|Items], Rows0, Rows) -->
    call(Rule, Item, Rows0, Rows1),
    chain(Rule, Items, Rows1, Rows).

looked_up(Root, Wanted, Column-Key, Rows0, Rows) -->
    { Key = col(Table, _),
      findall(col(Table, Own), member(col(Table, Own), [Key|Wanted]), Columns0),
      list_to_set(Columns0, Columns),
      findall(spec{field: Name, as: As}, ( member(col(_, Name), Columns), field(Root, col(Table, Name), As) ), Specs),
      maplist(field(Root), [Column, Key], [Ours, Theirs])
    },
    source(Table, Whole),
    step('frame.select', args{payload: Whole, columns: Specs}, Narrow),
    joined(Rows0, Ours, Narrow, Theirs, Rows).

joined(Left, Ours, Right, Theirs, Rows) -->
    { dict_pairs(On, on, [Ours-Theirs]) },
    step('frame.join', args{left: Left, right: Right, on: On, type: left}, Rows).

related(Query, Term, Rows0, Rows) -->
    { _{from: Root, via: Via} :< Query,
      Term = agg(Op, Of, Conditions),
      table_of(Of, Table),
      bridge(Root, Table, Bridge),
      once(lookup(Via, Bridge, Root, Links)),
      last(Links, Column-Key),
      new_query(Bridge, Empty),
      Total = agg(Op, Of, []),
      maplist(field(Bridge), [Column, Total], [Theirs, Inner]),
      maplist(field(Root), [Key, Term], [Ours, Name]),
      around('coalesce(', Name, ', 0)', Zeroed)
    },
    rows(Empty.put(_{select: [Total], by: [Column], where: Conditions, via: Via}), Totals),
    step('frame.select', args{payload: Totals, columns: [spec{field: Theirs, as: Ours}, spec{field: Inner, as: Name}]},
         Named),
    joined(Rows0, Ours, Named, Ours, Rows1),
    ( { memberchk(Op, [count, count_distinct, sum]) } -> added([Name-Zeroed], Rows1, Rows) ; { Rows = Rows1 } ).

groups(Query, Rows, Rows) -->
    { \+ grouped(Query) },
    !.
groups(Query, Rows0, Rows) -->
    { Root = Query.from,
      findall(Term, ( query_term(Query, Term), group_aggregate(Root, Term) ), Terms0),
      list_to_set(Terms0, Terms),
      maplist(field(Root), Query.by, By),
      findall(Name-Text, ( member(Term, Terms), percentage(Root, Term, Name, Text) ), Shares),
      ( Shares == [] -> All = [] ; All = [spec{op: count, as: 'all rows'}] )
    },
    foldl(aggregate(Query), Terms, Specs),
    { append(Specs, All, Agg) },
    step('frame.group', args{payload: Rows0, by: By, agg: Agg}, Rows1),
    added(Shares, Rows1, Rows).

percentage(Root, Term, Name, Text) :-
    Term = agg(percent, _, _),
    field(Root, Term, Name),
    around('100 * ', Name, ' / `all rows`', Text).

aggregate(Query, Term, Spec) -->
    { Root = Query.from,
      Term = agg(Op0, Of, Conditions),
      field(Root, Term, Name),
      (   counted(Query, Of, Measured)
      ->  field(Root, Measured, Field),
          ( Of = rows(_) -> Op = count_distinct ; Op0 == percent -> Op = count ; Op = Op0 ),
          Spec0 = spec{op: Op, field: Field, as: Name}
      ;   Spec0 = spec{op: count, as: Name}
      )
    },
    where(Root, Conditions, Where),
    { Where == [] -> Spec = Spec0 ; Spec = Spec0.put(where, Where) }.

distinct(Query, Rows0, Rows) -->
    (   { Query.distinct == true }
    ->  { shown(Query, Terms),
          maplist(field(Query.from), Terms, Names),
          ( Names == [] -> Args = args{payload: Rows1} ; Args = args{payload: Rows1, by: Names} )
        },
        ( { Query.limit == none } -> { Rows1 = Rows0 } ; sorted(Query.put(_{limit: none, per: [], ties: false}), Rows0, Rows1) ),
        step('data.unique', Args, Rows)
    ;   { Rows = Rows0 }
    ).

%   A row without a value is neither the highest nor the lowest.
sorted(Query, Rows0, Rows) -->
    { _{from: Root, order: Order, limit: Limit, per: Per} :< Query },
    (   { Order = [First-_|_] }
    ->  { findall(key{field: Name, order: Way}, ( member(Term-Way, Order), field(Root, Term, Name) ), By),
          maplist(field(Root), Per, Groups),
          exclude(unset, [limit-Limit, per-Groups, ties- @(Query.ties)], Cut),
          dict_pairs(Args, args, [payload-Rows1, by-By|Cut]),
          ( Limit \== none, may_lack(Root, First) -> Present = [test(First, not_empty, none)] ; Present = [] )
        },
        filter(Root, Present, Rows0, Rows1),
        step('frame.sort', Args, Rows)
    ;   { Limit == none }
    ->  { Rows = Rows0 }
    ;   step('frame.slice', args{payload: Rows0, limit: Limit}, Rows)
    ).

unset(_-Value) :-
    memberchk(Value, [none, [], @(false)]).

may_lack(Root, Term) :-
    \+ ( Term = agg(Op, _, _), memberchk(Op, [count, count_distinct, sum]) ),
    \+ ( Term = col(Root, _), filled(Term), \+ gapped(Term) ).

columns(Query, Rows0, Rows) -->
    { Root = Query.from,
      shown(Query, Shown),
      ( Shown == [] -> findall(col(Root, Name), column(col(Root, Name), _), Terms) ; Terms = Shown ),
      headings(Root, Terms, Specs)
    },
    step('frame.select', args{payload: Rows0, columns: Specs}, Rows).

overall(Query, Rows, Rows) -->
    { Query.overall == none },
    !.
overall(Query, Rows0, Rows) -->
    { (   Query.overall == count
      ->  Spec = spec{op: count}
      ;   shown(Query, Terms),
          headings(Query.from, Terms, Specs),
          last(Specs, Last),
          ( is_dict(Last) -> Name = Last.as ; Name = Last ),
          Spec = spec{op: Query.overall, field: Name}
      )
    },
    step('frame.group', args{payload: Rows0, agg: [Spec]}, Rows).
