:- module(question_forms,
          [ form_query/3,               % +Form, -Query, -Errors
            query_form/2,               % +Query, -Form
            form_texts/2,               % +Form, -Texts
            column_name/3               % +Root, +Column, -Name
          ]).
:- use_module(library(apply), [foldl/4, include/3, maplist/3]).
:- use_module(library(lists), [append/3, list_to_set/2, member/2]).
:- use_module(library(pairs), [pairs_keys/2]).
:- use_module(queries).
:- use_module(schema).

/** <module> Forms: queries as JSON, for a follow-up to build on or for a model to write */

%!  form_query(+Form:dict, -Query:dict, -Errors:list(atom)) is det.
%   Errors has what is wrong with each field. Query is complete only if there are none.
form_query(Form, Query, Errors) :-
    catch(( root(Form, Root),
            new_query(Root, Query0),
            fields(Form, Pairs),
            foldl(attempt(Root), Pairs, Query0-Errors, Query-[])
          ),
          refusal(Error),
          Errors = [Error]).

attempt(Root, Key-Given, Query0-Errors, Query-Rest) :-
    catch(( once(field(Key, Root, Given, Value)), put_dict(Key, Query0, Value, Query), Errors = Rest ),
          refusal(Reason),
          ( format(atom(Error), 'In `~w`: ~w', [Key, Reason]), Query = Query0, Errors = [Error|Rest] )).

%   Models write null, "" or [] for what they leave out.
fields(Object, Pairs) :-
    (   is_dict(Object)
    ->  dict_pairs(Object, _, All),
        include(given, All, Pairs)
    ;   refuse('~q is not an object.', [Object])
    ).

given(Key-Value) :-
    Value \== @(none),
    ( Key == value -> true ; \+ memberchk(Value, ['', []]) ).

root(Form, Root) :-
    findall(Table, table_facts(Table, _), Tables),
    (   get_dict(from, Form, Given),
        atom(Given)
    ->  ( atom_concat('tables.', Name, Given) -> true ; Name = Given ),
        chosen(table, Name, Tables, Root)
    ;   Tables = [Root]
    ->  true
    ;   atomic_list_concat(Tables, ', ', Listed),
        refuse('`from` must name a table: ~w.', [Listed])
    ).

chosen(What, Given, Names, Name) :-
    (   (   memberchk(Given, Names),
            Name = Given
        ;   atom(Given),
            downcase_atom(Given, Lower),
            findall(Each, ( member(Each, Names), downcase_atom(Each, Lower) ), [Name])
        )
    ->  true
    ;   atomic_list_concat(Names, ', ', Listed),
        refuse('There is no ~w ~q. Choose from: ~w.', [What, Given, Listed])
    ).

field(from, Root, _, Root).
field(Key, Root, Given, Items) :-
    item_reader(Key, Reader),
    ( is_list(Given) -> List = Given ; List = [Given] ),
    maplist(call(Reader, Root), List, Items0),
    list_to_set(Items0, Items).
field(limit, _, Given, Given) :-
    ( integer(Given), between(1, 1_000_000_000, Given) -> true ; refuse('Give a whole number from 1, or leave it out.', []) ).
field(Key, _, Given, Truth) :-
    memberchk(Key, [ties, distinct]),
    truth(Given, Truth).
field(overall, _, Given, Op) :-
    chosen(aggregate, Given, [count, sum, mean, min, max, median], Op).
field(Key, _, _, _) :-
    chosen(field, Key, [from, select, where, by, having, order, limit, ties, per, distinct, overall, via], Known),
    refuse('Write it as `~w`.', [Known]).

item_reader(select, term([])).
item_reader(by, term([])).
item_reader(per, term([])).
item_reader(via, named_column).
item_reader(where, condition).
item_reader(having, condition).
item_reader(order, sort_key).

truth(Given, Truth) :-
    ( Given = @(Truth) -> true ; refuse('~q is not true or false.', [Given]) ).

sort_key(Root, Given, Term-Direction) :-
    term([desc], Root, Given, Term),
    ( is_dict(Given), get_dict(desc, Given, Desc), truth(Desc, Truth), Truth == true -> Direction = desc ; Direction = asc ).

term(_, Root, Given, Column) :-
    atom(Given),
    !,
    named_column(Root, Given, Column).
term(Others, Root, Given, Term) :-
    fields(Given, Pairs),
    pairs_keys(Pairs, Keys),
    append([column, agg, bucket, where, times, minus, plus, over], Others, Known),
    forall(member(Key, Keys), chosen(field, Key, Known, Key)),
    ( memberchk(column-Name, Pairs) -> named_column(Root, Name, Of0) ; Of0 = rows(Root) ),
    foldl(derived(Root), Pairs, Of0, Of),
    (   memberchk(agg-Word, Pairs)
    ->  chosen(agg, Word, [count, count_distinct, sum, mean, min, max, median, percent], Op),
        ( memberchk(where-Where, Pairs) -> once(field(where, Root, Where, Conditions)) ; Conditions = [] ),
        Term = agg(Op, Of, Conditions)
    ;   ( Of = rows(_) ; memberchk(where-_, Pairs) )
    ->  refuse('Give a `column`, or an `agg` such as count.', [])
    ;   Term = Of
    ).

derived(Root, Key-Given, Term0, Term) :-
    (   \+ memberchk(Key, [bucket, times, minus, plus, over])
    ->  Term = Term0
    ;   Term0 \= col(_, _)
    ->  refuse('`~w` goes with one `column`.', [Key])
    ;   Key == bucket
    ->  chosen(bucket, Given, [day, week, month, quarter, year, month_of_year, weekday, hour], Unit),
        Term = bucket(Unit, Term0)
    ;   named_column(Root, Given, Other),
        Other = col(_, _)
    ->  Term = calc(Key, Term0, Other)
    ;   refuse('`~w` names a column.', [Key])
    ).

%   A bare name is the root's column, or else that of the one table that has it.
named_column(Root, Given, Column) :-
    (   \+ atom(Given)
    ->  refuse('~q is not the name of a column.', [Given])
    ;   column(col(Root, Given), _)
    ->  Column = col(Root, Given)
    ;   Given == (*)
    ->  Column = rows(Root)
    ;   table_facts(Table, _),
        atom_concat(Table, '.', Prefix),
        atom_concat(Prefix, Name, Given)
    ->  ( Name == (*) -> Column = rows(Table) ; own_column(Table, Name, Column) )
    ;   findall(Table, column(col(Table, Given), _), [Table])
    ->  Column = col(Table, Given)
    ;   own_column(Root, Given, Column)
    ).

own_column(Table, Given, col(Table, Name)) :-
    findall(Each, column(col(Table, Each), _), Names),
    format(atom(What), 'column of ~w named', [Table]),
    chosen(What, Given, Names, Name).

condition(Root, Given, Condition) :-
    fields(Given, Pairs),
    (   Pairs = [not-Inner]
    ->  condition(Root, Inner, Negated),
        Condition = not(Negated)
    ;   Pairs = [Group-Members],
        memberchk(Group, [any, all])
    ->  once(field(where, Root, Members, Conditions)),
        Condition =.. [Group, Conditions]
    ;   term([op, value], Root, Given, Term),
        chosen(op, Given.get(op, eq),
               [eq, neq, gt, gte, lt, lte, between, in, not_in, contains, not_contains, starts_with, ends_with,
                is_empty, not_empty], Op),
        (   memberchk(Op, [is_empty, not_empty])
        ->  Value = none
        ;   memberchk(value-Written, Pairs)
        ->  value(Root, Written, Value)
        ;   refuse('The op ~w needs a `value`.', [Op])
        ),
        Condition = test(Term, Op, Value)
    ).

value(Root, Given, Value) :-
    (   \+ is_dict(Given)
    ->  Value = Given
    ;   get_dict(from, Given, _)
    ->  form_query(Given, Query, Errors),
        ( Errors = [Error|_] -> refuse('~w', [Error]) ; Value = scalar(Query) )
    ;   term([], Root, Given, Term),
        Value = term(Term)
    ).

%!  query_form(+Query:dict, -Form:dict) is det.
query_form(Query, Form) :-
    new_query(none, Defaults),
    findall(Key-Json,
            ( get_dict(Key, Query, Value),
              \+ ( Key \== from, get_dict(Key, Defaults, Value) ),
              once(field_json(Key, Query.from, Value, Json))
            ),
            Pairs),
    dict_pairs(Form, form, Pairs).

field_json(via, Root, Columns, Names) :-
    maplist(column_name(Root), Columns, Names).
field_json(Key, _, true, @(true)) :-
    Key \== from.
field_json(_, Root, Items, Json) :-
    is_list(Items),
    maplist(json(Root), Items, Json).
field_json(_, _, Value, Value).

json(Root, col(Table, Name), json{column: Text}) :-
    column_name(Root, col(Table, Name), Text).
json(Root, rows(Table), Json) :-
    ( Table == Root -> Json = json{} ; atom_concat(Table, '.*', Text), Json = json{column: Text} ).
json(Root, bucket(Unit, Column), Whole) :-
    json(Root, Column, Json),
    Whole = Json.put(bucket, Unit).
json(Root, calc(Op, Left, Right), Whole) :-
    json(Root, Left, Json),
    column_name(Root, Right, Name),
    Whole = Json.put(Op, Name).
json(Root, agg(Op, Of, Conditions), Whole) :-
    json(Root, Of, Json0),
    maplist(json(Root), Conditions, Where),
    ( Where == [] -> Json = Json0 ; Json = Json0.put(where, Where) ),
    Whole = Json.put(agg, Op).
json(Root, Term-Direction, Whole) :-
    json(Root, Term, Json),
    ( Direction == desc -> Desc = true ; Desc = false ),
    Whole = Json.put(desc, @(Desc)).
json(Root, not(Condition), json{not: Json}) :-
    json(Root, Condition, Json).
json(Root, any(Conditions), json{any: Json}) :-
    maplist(json(Root), Conditions, Json).
json(Root, all(Conditions), json{all: Json}) :-
    maplist(json(Root), Conditions, Json).
json(Root, test(Term, Op, Value), Whole) :-
    json(Root, Term, Json0),
    (   memberchk(Op, [is_empty, not_empty])
    ->  Json = Json0
    ;   (   Value = scalar(Query)
        ->  query_form(Query, Written)
        ;   Value = term(Other)
        ->  json(Root, Other, Written)
        ;   Written = Value
        ),
        Json = Json0.put(value, Written)
    ),
    Whole = Json.put(op, Op).

%!  column_name(+Root:atom, +Column, -Name:atom) is det.
column_name(Root, col(Table, Own), Name) :-
    ( Table == Root -> Name = Own ; atomic_list_concat([Table, Own], '.', Name) ).

%!  form_texts(+Form, -Texts:list(atom)) is det.
%   Every text in Form, for finding the tables and the values that it names.
form_texts(Form, Texts) :-
    findall(Text, text_in(Form, Text), Texts).

text_in(Json, Text) :-
    (   atom(Json)
    ->  Text = Json
    ;   is_dict(Json)
    ->  get_dict(_, Json, Value),
        text_in(Value, Text)
    ;   is_list(Json),
        member(Item, Json),
        text_in(Item, Text)
    ).
