:- module(question_meaning,
          [ meaning/3,                  % +Anchor, +Parts, -Query
            group_terms/3               % +Root, +Keys, -Terms
          ]).
:- use_module(library(apply), [exclude/3, include/3, maplist/3, partition/4]).
:- use_module(library(lists), [append/2, append/3, last/2, list_to_set/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(finishing).
:- use_module(keys).
:- use_module(logic).
:- use_module(parts).
:- use_module(queries).
:- use_module(roles).
:- use_module(schema).
:- use_module(scopes).
:- use_module(selection).

/** <module> From a question's parts to its query

The subject decides the shape. If an aggregate ranks or tests the rows of another table ("the account with the
most deals") that table is the root. Otherwise the table of the aggregates is, and plain columns are its groups.
*/

%!  meaning(+Anchor:atom, +Parts:list, -Query:dict) is semidet.
%   @throws refusal(Reason)
meaning(Anchor0, Parts0, Query) :-
    counted_table(Anchor0, Parts0, Anchor),
    filtered_total(Parts0, Said),
    conditions_of(Anchor, Said, Parts1),
    with_roles(Anchor, Parts1, Parts),
    selected(Anchor, Parts, Asked),
    list_to_set(Asked, Items),
    sort_keys(Anchor, Parts, Order),
    findall(Term, ( member(Term-_, Order) ; part(Parts, Part), sole_condition(Part, C), tested(C, Term) ), Used),
    include(subsumes_term(agg(_, _, _)), Used, Judges),
    findall(Key, ( part(Parts, each(Key)), Key \== implied ), Keys),
    once(shape(Anchor, Parts, Items, Judges, Keys, Query0, Subject)),
    cut(Parts, Query0.put(order, Order), Query1),
    scoped(Parts, Query1, Query2, Subject),
    finished(Parts, Subject, Query2, Query).

%   "Each account and how many" counts the last table named, not the first.
counted_table(Anchor0, Parts, Anchor) :-
    (   sub_term(agg(_, implied, _), Parts),
        part(Parts, Part),
        sub_term(rows(Table), Part),
        Table \== Anchor0,
        reaches(Table, Anchor0),
        \+ reaches(Anchor0, Table)
    ->  Anchor = Table
    ;   Anchor = Anchor0
    ).

%   With no groups to test, "the total amount over 400" is the total of the amounts over 400.
filtered_total(Parts0, Parts) :-
    (   Parts0 = [p(Lead, test(test(agg(Op, Column, []), Bound, Value)))|Later],
        memberchk(Op, [sum, mean, median]),
        Column = col(_, _),
        Bound \== eq,
        \+ among(Lead, [which, who, whose, where, with, has, have, had]),
        forall(part(Later, Part), memberchk(Part, [test(_), not, undated, unit(_), aside(_), end]))
    ->  Parts = [p(Lead, measure(agg(Op, Column, []))), p([], test(test(Column, Bound, Value)))|Later]
    ;   Parts = Parts0
    ).

sort_keys(Anchor, Parts, Order) :-
    findall(Term-Way, ( part(Parts, rank(Said, Way)), term_of(Anchor, Said, Term) ), Keys),
    list_to_set(Keys, Order).

shape(_, Parts, Items, [], Keys, Query, rows) :-                % "what percentage of deals are won"
    has(Parts, share),
    ( Items == [] ; Items = [rows(_)] ),
    has(Parts, thing(rows(Root))),
    group_terms(Root, Keys, By),
    new_query(Root, _{select: [agg(percent, rows(Root), [])], by: By}, Query).
shape(_, Parts, _, _, _, _, _) :-
    has(Parts, share),
    refuse('A percentage must be of the rows of a table, as in "what percentage of deals are won".', []).
shape(_, Parts, Items, [Judge|Judges], Keys, Query, rows) :-    % "accounts with more than 5 deals"
    table_of(Judge, Measured),
    subject_table(Parts, Measured, Root),
    forall(member(Other, Judges), related_aggregate(Root, Other)),
    subtract(Keys, [rows(Root)], Others),
    group_terms(Root, Others, By),
    (   member(Item, Items),
        group_aggregate(Root, Item)
    ->  exclude(==(rows(Root)), Items, Select)
    ;   By == [],
        ( ( Keys == [] ; memberchk(col(Root, _), Items) ) -> Wanted = Items ; Wanted = [rows(Root)|Items] ),
        row_columns(Root, Parts, Wanted, Select)
    ),
    new_query(Root, _{select: Select, by: By}, Query).
shape(_, Parts, Items, [], Keys, Query, rows) :-                % "each account and its number of deals", if only 0
    partition(subsumes_term(agg(_, _, _)), Items, Measures, Plain),
    once(( member(agg(Op, _, _), Measures), memberchk(Op, [count, count_distinct, sum]) )),
    listed_table(Parts, Plain, Keys, Root),
    forall(member(Measure, Measures), ( related_aggregate(Root, Measure), table_of(Measure, Table), bridge(Root, Table, _) )),
    forall(( member(Item, Plain), table_of(Item, Table) ), reaches(Root, Table)),
    subtract(Plain, [rows(Root)], Columns),
    ( memberchk(col(Root, _), Columns) -> Names = [] ; row_names(Root, Names) ),
    append([Names, Columns, Measures], Select),
    new_query(Root, _{select: Select}, Query).
shape(_, Parts, Items, Judges, Keys, Query, Subject) :-         % "total amount by region"
    partition(subsumes_term(agg(_, _, _)), Items, Measures, Plain),
    append(Measures, Judges, [First|Aggregates]),
    !,
    measured_root([First|Aggregates], Plain, Keys, Root),
    group_columns(Root, Parts, Plain, Keys, Measures, By, Shown),
    ( Measures == [] -> Subject = values ; Subject = rows ),
    (   By == [],
        Judges \== []
    ->  counted_groups(Items, Root, Query)
    ;   append(Shown, Measures, Select),
        new_query(Root, _{select: Select, by: By}, Query)
    ).
shape(Anchor, Parts, Items, [], Keys, Query, Subject) :-        % "names of the won deals"
    (   has(Parts, within)
    ->  Per = Keys, Wanted0 = Items
    ;   Per = [],
        forall(member(Key, Keys), Key = rows(_)),
        include(heading(Parts, Items), Keys, Heads),
        append(Heads, Items, Wanted0)
    ),
    list_to_set(Wanted0, Wanted),
    ( Wanted == [] -> once(rows_meant(Parts)) ; true ),
    findall(Column, ( part(Parts, rank(Column, _)), Column = col(_, _), has(Parts, only_best) ), Ranked),
    append([Wanted, Per, Ranked], Needed),
    row_root(Anchor, Needed, Root),
    row_columns(Root, Parts, Wanted, Select0),
    group_terms(Root, Per, Groups),
    ( Select0 == [] -> Select = [] ; append(Groups, Select0, All), list_to_set(All, Select) ),
    (   Select = [col(Table, _)|_],
        \+ memberchk(rows(_), Wanted),
        \+ ( part(Parts, Part), ( Part = thing(rows(Named)) ; Part = aside(rows(Named)) ; Part = each(rows(Named)) ),
             reaches(Named, Table), \+ said_first(Parts) ),
        forall(member(Column, Select), ( Column = col(Own, _), \+ quantity(Column), \+ label(Own, Column) ))
    ->  Subject = values
    ;   Subject = rows
    ),
    new_query(Root, _{select: Select, per: Groups}, Query).

%   "Price by product" and "the cities of each country" show the product and the country too.
heading(Parts, Items, rows(Table)) :-
    (   \+ has(Parts, every),
        Items \== [],
        label(Table, _)
    ;   \+ memberchk(col(Table, _), Items),
        member(col(Other, _), Items),
        \+ reaches(Table, Other)
    ),
    !.

%   Table is the question's subject, so every row of it is asked about, and not just the groups that other rows fall into.
listed_table(Parts, Plain, Keys, Table) :-
    once(append(Before, [p(_, measure(_))|_], Parts)),
    (   Keys = [rows(Table)]
    ->  has(Parts, every),
        once(( mentions(Before, Table) ; member(p(Lead, each(_)), Parts), among(Lead, [do, does, did, has, have]) ))
    ;   Keys == [],
        part(Before, thing(rows(Table))),
        member(Item, Plain),
        ( Item = rows(Table) ; label(Table, Item) ; primary_key(Table, Key), Key == Item )
    ->  true
    ).

row_names(Table, Columns) :-
    row_column(rows(Table), Name),
    ( \+ unique(Name), primary_key(Table, Key) -> Columns = [Name, Key] ; Columns = [Name] ).

%   With one table at hand, "keep only EMEA" and "sort by amount" need not name it.
rows_meant(Parts) :-
    has(Parts, whole).
rows_meant(Parts) :-
    findall(Table, table_facts(Table, _), [_]),
    ( said(Parts, [keep, filter]) ; has(Parts, rank(_, _)) ).

%   "Which regions have deals" asks for regions, and "the regions of the deals" for a list of deals.
said_first([p(Lead, thing(col(_, _)))|Parts]) :-
    (   last(Lead, Word),
        memberchk(Word, [which, what])
    ->  \+ ( member(p(Glue, thing(rows(_))), Parts), memberchk(of, Glue) )
    ;   \+ said(Parts, [of, for, from, in, by])
    ).

subject_table(Parts, Measured, Root) :-
    once(( append(Before, [p(_, Part)|_], Parts), Part \= measure(_), Part \= thing(_), sub_term(agg(_, _, _), Part) )),
    findall(Table,
            ( part(Before, Named),
              ( Named = thing(rows(Table)) ; Named = each(rows(Table)) ; Named = measure(agg(count, rows(Table), _)) ),
              \+ reaches(Table, Measured)
            ),
            Tables),
    (   last(Tables, Root)
    ->  true
    ;   \+ ( part(Before, Other), ( Other = thing(_) ; Other = each(_) ; Other = measure(_) ) ),
        once(part(Parts, thing(rows(Root)))),
        \+ reaches(Root, Measured)
    ).

%   "How many regions have more than 100 deals".
counted_groups(Items, Root, Query) :-
    (   Items = [agg(count_distinct, Column, [])]
    ->  new_query(Root, _{select: [Column], by: [Column], overall: count}, Query)
    ;   refuse('Say what the rows are to be grouped by.', [])
    ).

measured_root(Aggregates, Plain, Keys, Root) :-
    maplist(table_of, Aggregates, Tables),
    append(Plain, Keys, Groups),
    (   member(Root, Tables),
        forall(member(Table, Tables), reaches(Root, Table)),
        forall(( member(Group, Groups), table_of(Group, Table) ), reaches(Root, Table))
    ->  true
    ;   Tables = [Measured|_],
        member(Group, Groups),
        table_of(Group, Table),
        bridge(Measured, Table, Root),
        Root \== Measured
    ->  true
    ;   refuse('Those totals are of different tables. Ask for each on its own.', [])
    ).

group_columns(Root, Parts, Plain0, Keys, Measures, By, Shown) :-
    subtract(Plain0, [rows(Root)|Keys], Plain),
    (   memberchk(rows(Root), Keys)
    ->  refuse('Each row of ~w would be a group of its own. Say what to group by.', [Root])
    ;   Keys == [],
        ( Plain \== [] ; memberchk(rows(Root), Plain0) ),
        Measures \== [],
        \+ has(Parts, each(implied)),
        (   Plain == []
        ;   forall(member(Measure, Measures), ( Measure = agg(Op, _, _), memberchk(Op, [min, max]) )),
            \+ ( part(Parts, Part), Part \= measure(_), sub_term(agg(_, _, _), Part) )
        ;   member(Column, Plain), Column = col(Root, _), ( unique(Column) ; quantity(Column) )
        )
    ->  refuse('It is not clear whether rows or groups are meant. Ask "by" a column, or for the row "with the highest".', [])
    ;   Keys == [],
        \+ has(Parts, each(implied)),
        once(( part(Parts, First), ( First = measure(_) ; First = thing(_) ) )),
        First = measure(_),
        memberchk(col(_, _), Plain),
        \+ has(Parts, rank(_, _))
    ->  refuse('It is not clear whether a column named after a total is to be grouped by. Say "by" or "for each".', [])
    ;   Keys \== [],
        member(Column, Plain),
        \+ determined(Keys, Column)
    ->  refuse('A group may have several of what is asked for beside its totals.', [])
    ;   true
    ),
    findall(Key, ( member(Key, Keys), \+ ( Key = rows(Table), memberchk(col(Table, _), Plain) ) ), Visible),
    append(Visible, Plain, Asked),
    maplist(visible_term(Root), Asked, Shown0),
    list_to_set(Shown0, Shown),
    findall(rows(Table), ( part(Parts, thing(rows(Table))), Table \== Root, Keys == [], memberchk(col(Table, _), Plain),
                           label(Table, Label), memberchk(Label, Plain) ), Owners),
    append([Asked, Keys, Owners], All),
    group_terms(Root, All, By).

determined(Keys, Term) :-
    member(Key, Keys),
    (   Key = bucket(_, Term)
    ;   ( Key = rows(Table) ; Key = col(Table, _), unique(Key) ; link(Key, col(Table, _)) ),
        table_of(Term, Own),
        reaches(Table, Own)
    ),
    !.

visible_term(Root, Said, Term) :-
    key_terms(Root, Said, [Term|_]).

%!  group_terms(+Root:atom, +Keys:list, -Terms:list) is det.
group_terms(Root, Keys, Terms) :-
    maplist(key_terms(Root), Keys, Lists),
    append(Lists, All),
    list_to_set(All, Terms).

%   To group by a table is to group by its label, and by its key too if two rows may have the same label.
key_terms(Root, Said, Terms) :-
    (   Said = rows(Table)
    ->  (   once(lookup([], Root, Table, Links)),
            last(Links, Column-Key)
        ->  (   label(Table, Label),
                overlap(Column, Key, Share),
                Share >= 1
            ->  ( unique(Label) -> Terms = [Label] ; Terms = [Label, Column] )
            ;   Terms = [Column]
            )
        ;   refuse('A row of ~w has no one row of ~w to be grouped by.', [Root, Table])
        )
    ;   Terms = [Said]
    ).

row_root(Anchor, Items, Root) :-
    maplist(table_of, Items, Tables),
    (   ( Tables = [Root|_], memberchk(rows(Root), Items)
        ; Root = Anchor, \+ memberchk(rows(_), Items)
        ; member(Root, Tables)
        ; Tables = [First|Others], member(Other, Others), bridge(First, Other, Root)
        ),
        forall(member(Table, Tables), reaches(Root, Table))
    ->  true
    ;   refuse('No one evident key joins the tables of those columns.', [])
    ).

row_columns(Root, Parts, Items, Columns) :-
    (   has(Parts, whole)
    ->  forall(member(Item, Items), Item == rows(Root)),
        Columns = []
    ;   Items == [rows(Root)]
    ->  (   label(Root, Label),
            has(Parts, distinct)
        ->  Columns = [Label]
        ;   part(Parts, rank(_, _)),
            ( part(Parts, limit(_)) ; part(Parts, only_best) ),
            \+ said(Parts, [which, what, who])
        ->  Columns = []
        ;   ( said(Parts, [which, what, who]) -> Manner = named ; Manner = listed ),
            shown_as(Root, Manner, Columns)
        )
    ;   maplist(row_column, Items, Columns0),
        list_to_set(Columns0, Columns)
    ).

row_column(Item, Column) :-
    (   Item = rows(Table)
    ->  ( ( label(Table, Column) ; primary_key(Table, Column) ) -> true ; refuse('Say which columns of ~w to show.', [Table]) )
    ;   Column = Item
    ).

cut(Parts, Query0, Query) :-
    findall(Count, part(Parts, limit(Count)), Counts),
    (   Counts = [Count]
    ->  ( Query0.order == [] -> has(Parts, first) ; true ),
        Query = Query0.put(limit, Count)
    ;   Counts == [],
        ( has(Parts, only_best) -> Query = Query0.put(_{limit: 1, ties: true}) ; Query = Query0 )
    ).
