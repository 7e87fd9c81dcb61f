:- module(turn_workflows,
          [ workflow_form/2,            % +Workflow, -Form
            steps_form/2,               % +Results, -Form
            offered_as/2,               % +Source, -Offer
            rebound/4,                  % +Prefix, +Sources, +Plan0, -Plan
            bound_in/2                  % +Plan, +Source
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [member/2]).
:- use_module(origins, [binding/3, leaf/3, narrowing/4]).

/** <module> To questions.read and back: a model's workflow as a form, and a plan over refs as one over steps

A Workflow has a `table`, `where`, `group_by`, `measures`, a `sort` and a `limit`. It is flatter than a form and
has nothing optional, so that a small model can write it and any endpoint can enforce it.
*/

%!  workflow_form(+Workflow:dict, -Form:dict) is det.
workflow_form(Workflow, _{from: Table, where: Where, by: By, select: Select, order: Order, limit: Limit}) :-
    get_dict(table, Workflow, Table),
    _{where: Where, group_by: Groups, measures: Given, sort: Sort, limit: Most} :< Workflow,
    maplist(group, Groups, By),
    ( Given == [], Groups \== [] -> Select = [_{agg: count, column: *}] ; Select = Given ),
    (   is_dict(Sort),
        \+ ( Select \== [], By == [] ),
        sort_key(Sort.by, By, Select, Key)
    ->  ( Sort.order == desc -> Desc = true ; Desc = false ),
        Order = [Key.put(desc, @(Desc))]
    ;   Order = []
    ),
    ( Most > 0 -> Limit = Most ; Limit = @(none) ).

group(Text, Group) :-
    (   member(Bucket, [month, quarter, year]),
        atom_concat(Bucket, '(', Start),
        atom_concat(Start, Rest, Text),
        atom_concat(Column, ')', Rest)
    ->  Group = _{column: Column, bucket: Bucket}
    ;   Group = _{column: Text}
    ).

%   A column that is grouped or aggregated is sorted as that.
sort_key(Name, By, Select, Key) :-
    (   ( member(Key, By) ; member(Key, Select) ),
        get_dict(column, Key, Name)
    ->  true
    ;   Name == measure
    ->  Select = [Key|_]
    ;   Key = _{column: Name}
    ).

%!  steps_form(+Results:list(dict), -Form:dict) is det.
%   The filters, groups and aggregates that a model chose in the steps of Results. A value that it took from an
%   earlier result is not its choice.
steps_form(Results, _{where: Where, by: By, select: Select}) :-
    findall(Test, ( member(Step, Results), chosen_test(Step, Test) ), Where),
    findall(_{column: Name}, ( grouping(Results, by, Key), ( is_dict(Key) -> Name = Key.get(field) ; Name = Key ) ),
            By),
    findall(_{agg: Op, column: Name}, ( grouping(Results, agg, Term), is_dict(Term), _{op: Op, field: Name} :< Term ),
            Select).

grouping(Results, Key, Item) :-
    member(Step, Results),
    Step.tool == 'frame.group',
    get_dict(Key, Step.args, Given),
    ( is_list(Given) -> member(Item, Given) ; Item = Given ).

%   An outside tool's argument filters if it is named as a column of its result is.
chosen_test(Step, _{column: Name, op: Op, value: Value}) :-
    member(Bound, Step.bound),
    _{from: model, path: Path} :< Bound,
    leaf(Step.args, Path, Value),
    narrowing(Step, Path, Name, Op),
    ( Step.kind == transform -> true ; once(( member(Column, Step.get(columns, [])), get_dict(name, Column, Name) )) ).

%!  offered_as(+Source:dict, -Offer:dict) is det.
%   An item of the `sources` of questions.read.
offered_as(Source, _{name: Name, cache_ref: Ref}) :-
    _{card: Card, cache_ref: Ref} :< Source,
    ( ( get_dict(called, Source, Name) ; atom_concat('tables.', Name, Card.name) ) -> true ; Name = Card.name ).

%!  rebound(+Prefix:atom, +Sources:list(dict), +Plan0:list(dict), -Plan:list(dict)) is det.
%   Plan binds the Sources whose refs Plan0 has, so it can be run again. Its own ids begin with Prefix.
rebound(Prefix, Sources, Plan0, Plan) :-
    findall(Old-New,
            (   member(Source, Sources), _{cache_ref: Old, id: Id} :< Source, binding(Id, [], New)
            ;   member(Step, Plan0), binding(Step.id, [], Old), atom_concat(Prefix, Step.id, Id), binding(Id, [], New)
            ),
            Changes),
    maplist(renamed(Prefix, Changes), Plan0, Plan).

renamed(Prefix, Changes, Step, Step.put(_{id: Id, args: Args})) :-
    atom_concat(Prefix, Step.id, Id),
    changed(Changes, Step.get(args, _{}), Args).

changed(Changes, Data0, Data) :-
    (   is_dict(Data0)
    ->  findall(Key-Value, ( get_dict(Key, Data0, Value0), changed(Changes, Value0, Value) ), Pairs),
        dict_pairs(Data, _, Pairs)
    ;   is_list(Data0)
    ->  maplist(changed(Changes), Data0, Data)
    ;   atom(Data0),
        member(Old-New, Changes),
        atom_concat(Old, Rest, Data0)
    ->  atom_concat(New, Rest, Data)
    ;   Data = Data0
    ).

%!  bound_in(+Plan:list(dict), +Source:dict) is semidet.
bound_in(Plan, Source) :-
    binding(Source.id, [], Binding),
    once(leaf(Plan, _, Binding)).
