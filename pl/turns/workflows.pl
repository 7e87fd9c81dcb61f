:- module(turn_workflows,
          [ workflow_fault/3,           % +Tables, +Workflow, -Fault
            workflow_steps/5,           % +Tables, +Workflow, +Prefix, -Steps, -Reading
            table_name/2                % +Source, -Name
          ]).
:- use_module(library(apply), [foldl/5, maplist/3]).
:- use_module(library(lists), [list_to_set/2, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module(mentions, [label_key/2]).
:- use_module(origins, [binding/3]).
:- use_module(wording, [listed/2]).

/** <module> A model's declarative workflow: its faults, its steps, and what it says in words

A Workflow has a `table`, and perhaps a `join`, `where`, `group_by`, `measures`, a `sort` and a `limit`. Tables are
the digested sources.
*/

%!  table_name(+Source:dict, -Name:atom) is det.
table_name(Source, Name) :-
    ( Source.card.origin == (table) -> atom_concat('tables.', Name, Source.card.name) ; Name = Source.card.name ).

named(Tables, Name, Table) :-
    member(Table, Tables),
    table_name(Table, Name),
    !.

column(Tables, Workflow, Name, Column) :-
    ( Part = Workflow ; get_dict(join, Workflow, Part), is_dict(Part) ),
    get_dict(table, Part, Own),
    named(Tables, Own, Table),
    member(Column, Table.columns),
    get_dict(name, Column, Name),
    !.

%!  workflow_fault(+Tables:list(dict), +Workflow:dict, -Fault:string) is nondet.
workflow_fault(Tables, Workflow, Fault) :-
    (   member(Part, Workflow.where)
    ;   member(Part, Workflow.measures)
    ),
    get_dict(field, Part, Name),
    Name \== *,
    (   column(Tables, Workflow, Name, Column)
    ->  misfit(Part, Column, Fault)
    ;   format(string(Fault), "The table ~w has no column ~w.", [Workflow.get(table), Name])
    ).
workflow_fault(_, Workflow, Fault) :-
    member(Measure, Workflow.measures),
    Measure.field == *,
    Measure.op \== count,
    format(string(Fault), "~w needs a column.", [Measure.op]).
workflow_fault(_, Workflow, "A limit needs a sort.") :-
    Workflow.limit > 0,
    \+ is_dict(Workflow.sort),
    Workflow.group_by \== [].

misfit(Part, Column, Fault) :-
    memberchk(Part.op, [sum, mean, median]),
    \+ memberchk(Column.type, [integer, number, json]),
    \+ get_dict(values, Column, _),
    format(string(Fault), "~w is no column of numbers.", [Column.name]).
misfit(Part, Column, Fault) :-
    memberchk(Part.op, [eq, neq, in]),
    Column.get(all) == @(true),
    ( is_list(Part.value) -> member(Value, Part.value) ; Value = Part.value ),
    spelled(Column, Value, Known),
    \+ memberchk(Known, Column.values),
    listed(Column.values, Values),
    format(string(Fault), "~w is never ~w. Its values are: ~w.", [Column.name, Value, Values]).

%   As the column spells it, if it is one of its values but for case.
spelled(Column, Value, Known) :-
    Values = Column.get(values, []),
    (   is_list(Value)
    ->  maplist(spelled(Column), Value, Known)
    ;   atom(Value),
        \+ memberchk(Value, Values),
        label_key(Value, Key),
        member(Known, Values),
        label_key(Known, Key)
    ->  true
    ;   Known = Value
    ).

%!  workflow_steps(+Tables:list(dict), +Workflow:dict, +Prefix:atom, -Steps:list(dict), -Reading:atom) is det.
%   Steps begins with the id of its table, so that the last of it is the result.
workflow_steps(Tables, Workflow, Prefix, [Table.id|Steps], Reading) :-
    named(Tables, Workflow.get(table), Table),
    findall(Stage-Words, stage(Tables, Workflow, Stage, Words), Pairs),
    pairs_keys_values(Pairs, Stages, Phrases),
    foldl(step(Prefix), Stages, Steps, Table.id, _),
    atomic_list_concat([Workflow.get(table)|Phrases], ', ', Reading).

step(Prefix, stage(Verb, Input, Args0), _{id: Id, tool: Tool, args: Args}, Previous, Id) :-
    atomic_list_concat([Prefix, Verb], '_', Id),
    atom_concat('frame.', Verb, Tool),
    binding(Previous, [], Data),
    put_dict(Input, Args0, Data, Args).

stage(Tables, Workflow, stage(join, left, _{right: Right, on: [_{left: Own, right: Theirs}]}), Words) :-
    get_dict(join, Workflow, Join),
    is_dict(Join),
    _{table: Name, left: Own, right: Theirs} :< Join,
    named(Tables, Name, Other),
    binding(Other.id, [], Right),
    format(atom(Words), "joined to ~w on ~w = ~w", [Name, Own, Theirs]).
stage(Tables, Workflow, stage(filter, payload, _{where: Conditions}), Words) :-
    Workflow.where \== [],
    maplist(condition(Tables, Workflow), Workflow.where, Conditions),
    findall(Text, ( member(C, Conditions), comparison(C.op, Op), format(atom(Text), "~w ~w ~w", [C.field, Op, C.value]) ), Texts),
    atomic_list_concat(Texts, ' and ', All),
    atom_concat('where ', All, Words).
stage(_, Workflow, stage(group, payload, _{by: Keys, agg: Aggregates}), Words) :-
    aggregates(Workflow, Aggregates),
    Aggregates \== [],
    list_to_set(Workflow.group_by, Keys),
    maplist(get_dict(as), Aggregates, Names),
    maplist(listed, [Names, Keys], [Measures, Groups]),
    ( Keys == [] -> Words = Measures ; format(atom(Words), "~w by ~w", [Measures, Groups]) ).
stage(_, Workflow, stage(Verb, payload, Args), Words) :-
    aggregates(Workflow, Aggregates),
    \+ ( Aggregates \== [], Workflow.group_by == [] ),
    Limit = Workflow.limit,
    ( Limit > 0 -> Cut = _{limit: Limit}, format(atom(First), ", the first ~d", [Limit]) ; Cut = _{}, First = '' ),
    (   is_dict(Workflow.sort)
    ->  sort_key(Workflow, Aggregates, Key),
        Verb = sort,
        Args = Cut.put(by, [_{field: Key, order: Workflow.sort.order}]),
        format(atom(Words), "sorted by ~w ~w~w", [Key, Workflow.sort.order, First])
    ;   Limit > 0,
        Verb = slice,
        Args = Cut,
        atom_concat(', ', Words, First)
    ).

condition(Tables, Workflow, Given, Given.put(_{value: Value, op: Op})) :-
    column(Tables, Workflow, Given.field, Column),
    spelled(Column, Given.value, Value),
    ( is_list(Value), memberchk(Given.op-Op, [eq-in, neq-not_in]) -> true ; Op = Given.op ).

comparison(Op, Words) :-
    (   memberchk(Op-Words, [eq-(=), neq-'!=', gt-(>), gte-(>=), lt-(<), lte-'<=', icontains-contains])
    ->  true
    ;   Words = Op
    ).

aggregates(Workflow, Aggregates) :-
    (   Workflow.measures == [],
        Workflow.group_by \== []
    ->  Measures = [_{op: count, field: *}]
    ;   Measures = Workflow.measures
    ),
    findall(Op-Field, ( member(Measure, Measures), _{op: Op, field: Field} :< Measure ), Pairs0),
    list_to_set(Pairs0, Pairs),
    maplist(aggregate_of, Pairs, Aggregates).

aggregate_of(Op-Field, Aggregate) :-
    (   Field == *
    ->  Aggregate = _{op: count, as: count}
    ;   atomic_list_concat([Op, Field], '_', Name),
        Aggregate = _{op: Op, field: Field, as: Name}
    ).

%   A column that was aggregated is sorted by its aggregate.
sort_key(Workflow, Aggregates, Key) :-
    By = Workflow.sort.by,
    (   ( Aggregates == [] ; memberchk(By, Workflow.group_by) )
    ->  Key = By
    ;   member(Aggregate, Aggregates),
        ( By == measure ; get_dict(field, Aggregate, By) )
    ->  get_dict(as, Aggregate, Key)
    ;   member(Key, Workflow.group_by),
        sub_atom(Key, _, _, 1, By)
    ->  true
    ;   Key = By
    ).
