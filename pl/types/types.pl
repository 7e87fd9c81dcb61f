:- module(types,
          [ update/5,                   % +Mesh, +Changed, +Removed, +Scope, -Problem
            forget/1,                   % +Mesh
            edition/2,                  % ?Mesh, ?Edition
            contract/3,                 % +Mesh, ?Tool, -Contract
            consumes/5,                 % ?Mesh, ?Tool, ?Argument, ?Type, ?Basis
            produces/5,                 % ?Mesh, ?Tool, ?Path, ?Type, ?Basis
            adapts/4,                   % ?Mesh, ?From, ?To, ?Mapping
            adapters/4,                 % +Mesh, +From, +To, -Chain
            conversion/4                % +Mesh, +From, +To, -Conversion
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(error), [must_be/2]).
:- use_module(library(lists), [append/3, member/2, reverse/2, selectchk/3]).
:- use_module('../../kernel/packs', [error_text/2, first_says/2, says/2]).
:- use_module('../../kernel/planning', []).
:- use_module('../../kernel/policy', [bounded/1]).
:- use_module(annotate, [annotated/2, item_type/2, output_field/4]).

/** <module> The typed graph of a mesh

A pack's word on a type beats the contract's, which beats an inferred one. The
Basis of the first two is `declared`, and of the last `inferred`. A Path is a
list of keys and indexes into a result, and [] is all of it.
*/

:- dynamic
    annotation/3,                       % Tool, Mesh, Contract: kept until the contract changes.
    typed/3,                            % Tool, Mesh, Contract: with the packs' word.
    consumes/5,
    produces/5,
    adapts/4,
    edition/2.                          % Mesh, Edition: a new number after each update.

%!  update(+Mesh:atom, +Changed:list(dict), +Removed:list(atom), +Scope, -Problem:text) is det.
%   Annotate the Changed contracts, and ask the packs about the Scope: the `changed` tools or `all`.
%   Problem is '' unless a pack errs.
update(Mesh, Changed, Removed, Scope, Problem) :-
    catch(( transaction(revise(Mesh, Changed, Removed, Scope)),
            Problem = ''
          ),
          error(Formal, Context),
          error_text(error(Formal, Context), Problem)).

revise(Mesh, Changed, Removed, Scope) :-
    forall(member(Tool, Removed), retractall(annotation(Tool, Mesh, _))),
    forall(member(Contract0, Changed),
           ( get_dict(name, Contract0, Tool),
             annotated(Contract0, Contract),
             retractall(annotation(Tool, Mesh, _)),
             assertz(annotation(Tool, Mesh, Contract))
           )),
    (   Scope == all
    ->  Tools = [_]
    ;   findall(Tool, ( member(Contract, Changed), get_dict(name, Contract, Tool) ), Tools, Removed)
    ),
    forget_graph(Mesh, Tools),
    forall(( member(Tool, Tools), annotation(Tool, Mesh, Contract) ), bounded(add_tool(Mesh, Tool, Contract))),
    bounded(forall(says(Mesh, adapter(From, To, Mapping)), add_adapter(Mesh, From, To, Mapping))),
    flag(types_edition, Edition, Edition + 1),
    assertz(edition(Mesh, Edition)).

%!  forget(+Mesh:atom) is det.
forget(Mesh) :-
    retractall(annotation(_, Mesh, _)),
    forget_graph(Mesh, [_]).

%   A variable among Tools stands for all.
forget_graph(Mesh, Tools) :-
    forall(member(Tool, Tools),
           ( retractall(typed(Tool, Mesh, _)),
             retractall(consumes(Mesh, Tool, _, _, _)),
             retractall(produces(Mesh, Tool, _, _, _))
           )),
    retractall(adapts(Mesh, _, _, _)),
    retractall(edition(Mesh, _)).

%!  contract(+Mesh:atom, ?Tool:atom, -Contract:dict) is nondet.
contract(Mesh, Tool, Contract) :-
    typed(Tool, Mesh, Contract).

add_tool(Mesh, Tool, Contract0) :-
    _{inputs: Inputs0, outputs: Outputs0} :< Contract0,
    maplist(input(Mesh, Tool), Inputs0, Inputs),
    findall(Path-Type, ( says(Mesh, output_type(Tool, Written, Type)), path(Written, Path) ), Stated),
    restated(Stated, Contract0, Outputs0, Outputs1),
    findall(Output, ( member(Whole, Outputs1), part(Mesh, Contract0, Outputs1, Whole, Output) ), Outputs),
    put_dict(_{inputs: Inputs, outputs: Outputs}, Contract0, Contract),
    assertz(typed(Tool, Mesh, Contract)),
    forall(typed_field(Inputs, [Name], Type, Basis), assertz(consumes(Mesh, Tool, Name, Type, Basis))),
    forall(typed_field(Outputs, Path, Type, Basis), assertz(produces(Mesh, Tool, Path, Type, Basis))).

typed_field(Fields, Path, Type, Basis) :-
    member(Field, Fields),
    _{path: Path, type: Type, basis: Basis} :< Field,
    Type \== ''.

input(Mesh, Tool, Field0, Field) :-
    get_dict(path, Field0, [Name]),
    (   first_says(Mesh, input_type(Tool, Name, Type))
    ->  declared(Type, Field0, Field)
    ;   Field = Field0
    ).

restated([], _, Fields, Fields).
restated([Path-Type|Stated], Contract, Fields0, [Field|Fields]) :-
    restated(Stated, Contract, Fields0, Fields1),
    (   member(Field0, Fields1),
        get_dict(path, Field0, Path)
    ->  selectchk(Field0, Fields1, Fields)
    ;   output_field(Contract, Path, any, Field0),
        Fields = Fields1
    ),
    declared(Type, Field0, Field).

declared(none, Field0, Field) :-
    !,
    put_dict(_{type: '', role: plain}, Field0, Field).
declared(Type, Field0, Field) :-
    must_be(atom, Type),
    put_dict(_{type: Type, basis: declared}, Field0, Field).

%   An output, the first item if it is a declared list (which item is meant is a guess), and its keys.
part(_, _, _, Field, Field).
part(Mesh, Contract, Known, Whole, Field) :-
    _{basis: declared, type: Type, path: Path, keys: Own} :< Whole,
    (   item_type(Type, Item)
    ->  append(Path, [0], Place)
    ;   Item-Place = Type-Path
    ),
    (   Item \== Type,
        put_dict(_{type: Item, basis: inferred, path: Place, kind: any}, Whole, Field)
    ;   pack_keys(Mesh, Item, Stated),
        append(Own, Stated, Keys0),
        sort(Keys0, Keys),
        member(Key, Keys),
        append(Place, [Key], KeyPath),
        \+ ( member(Other, Known), get_dict(path, Other, KeyPath) ),
        output_field(Contract, KeyPath, string, Field)
    ).

pack_keys(Mesh, Type, Keys) :-
    (   first_says(Mesh, type_keys(Type, Keys))
    ->  must_be(list(atom), Keys)
    ;   Keys = []
    ).

%   A pack writes a path as 'items.0.id', and the whole result as ''.
path(Written, Path) :-
    must_be(atom, Written),
    (   Written == ''
    ->  Path = []
    ;   atomic_list_concat(Keys, '.', Written),
        maplist(path_step, Keys, Path)
    ).

path_step(Key, Step) :-
    (   atom_number(Key, Step),
        integer(Step)
    ->  true
    ;   Step = Key
    ).

%   An adapter between two types also serves their lists, an item at a time.
add_adapter(Mesh, From, To, Written) :-
    must_be(list(atom), [From, To]),
    (   is_list(Written)
    ->  maplist(mapped_field, Written, Fields),
        pack_keys(Mesh, To, Keys),
        Mapping = _{fields: Fields, keys: Keys}
    ;   path(Written, Path),
        Mapping = _{path: Path}
    ),
    assertz(adapts(Mesh, From, To, Mapping)),
    (   item_type(Froms, From),
        item_type(Tos, To)
    ->  assertz(adapts(Mesh, Froms, Tos, _{each: Mapping}))
    ;   true
    ).

mapped_field(Written, Field) :-
    (   Written = (Name = value(Value))
    ->  must_be(atomic, Value),
        (   memberchk(Value-Constant, [true-true, false-false, null-none])
        ->  Field = _{name: Name, value: @(Constant)}
        ;   Field = _{name: Name, value: Value}
        )
    ;   ( Written = (Name = Source) -> true ; Name-Source = Written-Written ),
        path(Source, Path),
        Field = _{name: Name, path: Path}
    ),
    must_be(atom, Name).

%!  adapters(+Mesh:atom, +From:atom, +To:atom, -Chain:list(dict)) is semidet.
%   Chain is the shortest sequence of mappings that turns From into To.
adapters(Mesh, From, To, Chain) :-
    breadth_first([From-[]], [From], Mesh, To, Reversed),
    reverse(Reversed, Chain).

breadth_first([Type-Chain0|Queue0], Seen0, Mesh, To, Chain) :-
    (   Type == To
    ->  Chain = Chain0
    ;   findall(Next-[Mapping|Chain0], ( adapts(Mesh, Type, Next, Mapping), \+ memberchk(Next, Seen0) ), New),
        findall(Next, member(Next-_, New), Seen, Seen0),
        append(Queue0, New, Queue),
        breadth_first(Queue, Seen, Mesh, To, Chain)
    ).

%!  conversion(+Mesh:atom, +From:atom, +To:atom, -Conversion:dict) is det.
%   Conversion has the `chain` of adapters, or else the `targets` that From has an adapter to.
conversion(Mesh, From, To, Conversion) :-
    (   adapters(Mesh, From, To, Chain)
    ->  Conversion = _{chain: Chain}
    ;   findall(Target, adapts(Mesh, From, Target, _), Targets),
        Conversion = _{targets: Targets}
    ).
