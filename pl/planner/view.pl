:- module(view,
          [ view/2,                     % +Caller, -View
            offer/3,                    % +View, ?Tool, -Offer
            operator_contract/3,        % +View, +Operator, -Contract
            permits/3,                  % +Setting, +Tool, +Values
            type_number/3,              % +View, ?Type, ?Number
            users/3,                    % +Number, +Id, -Operators
            makers/3,                   % +Number, +Id, -Operators
            least_share/3,              % +Number, +Id, -Weight
            admits/2,                   % +Gate, +Owner
            credits_weight/2            % +Credits, -Weight
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, maplist/3]).
:- use_module(library(lists), [member/2]).
:- use_module(library(ordsets), [ord_subtract/3]).
:- use_module(library(pairs), [group_pairs_by_key/2]).
:- use_module('../../kernel/catalog', [catalog_tool/3]).
:- use_module('../../kernel/credits', [quote/2]).
:- use_module('../../kernel/packs', [says/2]).
:- use_module('../../kernel/policy', [bounded/1, judged/2, refusal/2, standing_verdict/3]).
:- use_module('../types/types', [adapts/4, contract/3, edition/2]).

/** <module> The typed graph as one caller sees it: judged, priced and numbered for the search

An operator is op(Weight, Name, Owner, Ins, Outs), where Name is a tool or
focus(From, To), and Ins and Outs are ordered sets of type numbers. Its Owner
is its integration, `@(builtin)` or `@(denied)`. A Weight orders by credits and then
by the number of steps.

Views are built and read on one thread.
*/

:- dynamic
    kept/4,                             % Key, Mesh, Edition, View
    offered/3,                          % Tool, Id, Offer
    numbered/3,                         % Type, Id, Number
    users/3,
    makers/3,
    least_share/3.                      % No maker's weight, divided among its outputs, is less.

most_views(16).

%!  view(+Caller:dict, -View:dict) is det.
%   View has the `mesh`, an `id`, its number of `types`, and the `core` ones among them.
view(Caller, View) :-
    get_dict(mesh, Caller, Mesh),
    edition(Mesh, Edition),
    dict_pairs(Caller, _, Pairs),
    variant_sha1(Pairs, Key),
    (   retract(kept(Key, Mesh, Edition, View))
    ->  true
    ;   make_room,
        build(Caller, View)
    ),
    assertz(kept(Key, Mesh, Edition, View)).

make_room :-
    forall(( kept(Key, Mesh, Edition, _), \+ edition(Mesh, Edition) ), drop(Key)),
    findall(Key, kept(Key, _, _, _), Keys),
    (   most_views(Most),
        length(Keys, Most),
        Keys = [Oldest|_]
    ->  drop(Oldest)
    ;   true
    ).

drop(Key) :-
    forall(( retract(kept(Key, _, _, View)), get_dict(id, View, Id) ),
           ( retractall(offered(_, Id, _)),
             retractall(numbered(_, Id, _)),
             retractall(users(_, Id, _)),
             retractall(makers(_, Id, _)),
             retractall(least_share(_, Id, _))
           )).

build(Caller, _{mesh: Mesh, id: Id, types: Count, core: Core}) :-
    get_dict(mesh, Caller, Mesh),
    flag(planner_view, Id, Id + 1),
    forall(contract(Mesh, Tool, _), add_offer(Caller, Id, Tool)),
    findall(Operator, operator(Mesh, Id, Operator), Named),
    findall(Type,
            ( member(op(_, _, _, Ins, Outs), Named), ( member(Type, Ins) ; member(Type, Outs) ) ),
            Types0),
    sort(Types0, Types),
    findall(Type, ( member(Type, Types), sub_atom(Type, 0, _, _, 'core.') ), Core),
    foldl(number_type(Id), Types, 0, Count),
    maplist(with_numbers(Id), Named, Operators),
    findall(In-Op, ( member(Op, Operators), arg(4, Op, Ins), ( Ins == [] -> In = 0 ; member(In, Ins) ) ), Uses),
    findall(Out-Op, ( member(Op, Operators), arg(5, Op, Outs), member(Out, Outs) ), Makes),
    forall(group(Uses, Number, Group), assertz(users(Number, Id, Group))),
    forall(group(Makes, Number, Group), add_makers(Number, Id, Group)).

add_makers(Number, Id, Operators) :-
    assertz(makers(Number, Id, Operators)),
    aggregate_all(min(Weight // Count),
                  ( member(op(Weight, _, _, _, Outs), Operators), length(Outs, Count) ),
                  Share),
    assertz(least_share(Number, Id, Share)).

add_offer(Caller, Id, Tool) :-
    (   standing_verdict(Caller, Tool, Verdict)
    ->  price(Caller, Verdict, Credits),
        get_dict(mesh, Caller, Mesh),
        catalog_tool(Mesh, Tool, Facts),
        (   get_dict(verdict, Verdict, deny)
        ->  Owner = @(denied)
        ;   get_dict(origin, Facts, builtin)
        ->  Owner = @(builtin)
        ;   get_dict(integration, Facts, Owner)
        ),
        ( bounded(says(Mesh, unplanned(Tool))) -> Planned = false ; Planned = true ),
        put_dict(_{credits: Credits, owner: Owner, planned: Planned}, Verdict, Offer),
        assertz(offered(Tool, Id, Offer))
    ;   true
    ).

%   A price that depends on the clock or on history is not known yet. The call itself is charged in full.
price(Caller, Verdict, Credits) :-
    _{tool: Tool, effect: Effect} :< Verdict,
    get_dict(mesh, Caller, Mesh),
    catalog_tool(Mesh, Tool, Facts),
    put_dict(_{tool: Facts, effect: Effect, inputs: [[arguments]-_{}], withheld: []}, Caller, Call),
    catch(( bounded(quote(Call, Quote)), get_dict(estimated, Quote, Credits) ), need(_), Credits = 0).

operator(Mesh, Id, op(Weight, Name, Owner, Ins, Outs)) :-
    (   offered(Name, Id, Offer),
        get_dict(planned, Offer, true),
        contract(Mesh, Name, Contract),
        _{inputs: Inputs, outputs: Outputs} :< Contract,
        field_types(Inputs, _{required: @(true)}, Ins),
        field_types(Outputs, _{}, Made),
        ord_subtract(Made, Ins, Outs)
    ;   offered('prism.focus', Id, Offer),
        adapts(Mesh, From, To, _),
        [Name, Ins, Outs] = [focus(From, To), [From], [To]]
    ),
    _{credits: Credits, owner: Owner} :< Offer,
    Weight is Credits * 64 + 1.

field_types(Fields, Like, Types) :-
    findall(Type, ( member(Field, Fields), Like :< Field, get_dict(type, Field, Type), Type \== '' ), Found),
    sort(Found, Types).

number_type(Id, Type, Last, Number) :-
    Number is Last + 1,
    assertz(numbered(Type, Id, Number)).

with_numbers(Id, op(Weight, Name, Owner, Ins0, Outs0), op(Weight, Name, Owner, Ins, Outs)) :-
    maplist(number_of(Id), Ins0, Ins),
    maplist(number_of(Id), Outs0, Outs).

number_of(Id, Type, Number) :-
    numbered(Type, Id, Number),
    !.

group(Pairs, Key, Group) :-
    keysort(Pairs, Sorted),
    group_pairs_by_key(Sorted, Groups),
    member(Key-Group, Groups).

%!  offer(+View:dict, ?Tool:atom, -Offer:dict) is nondet.
%   Offer is the standing verdict on Tool, with its `credits`, its `owner` and whether it is `planned`.
offer(View, Tool, Offer) :-
    get_dict(id, View, Id),
    offered(Tool, Id, Offer).

%!  operator_contract(+View:dict, +Operator, -Contract:dict) is semidet.
%   The contract of a tool, or of prism.focus as one adapter, with its offer and its `fixed` arguments.
operator_contract(View, Operator, Contract) :-
    get_dict(mesh, View, Mesh),
    (   Operator = focus(From, To)
    ->  Tool = 'prism.focus',
        Field = _{kind: any, role: plain, format: '', basis: declared, stems: [], about: [], choices: [],
                  description: ''},
        put_dict(_{path: [data], type: From, required: @(true)}, Field, Input),
        put_dict(_{path: [], type: To}, Field, Output),
        Own = _{inputs: [Input], outputs: [Output], fixed: [source_type-From, target_type-To]}
    ;   Tool = Operator,
        Own = _{fixed: []}
    ),
    once(contract(Mesh, Tool, Contract0)),
    once(offer(View, Tool, Offer)),
    put_dict(Offer, Contract0, Contract1),
    put_dict(Own, Contract1, Contract).

%!  permits(+Setting:dict, +Tool:dict, +Values:list(pair)) is semidet.
%   Policy does not refuse Tool for the arguments that are known so far, as far as it can tell yet.
permits(Setting, Tool, Values) :-
    _{caller: Caller, gate: Gate} :< Setting,
    (   ( Values == [] ; Gate == ajar )
    ->  true
    ;   get_dict(mesh, Caller, Mesh),
        get_dict(name, Tool, Name),
        once(catalog_tool(Mesh, Name, Facts)),
        dict_pairs(Args, _, Values),
        put_dict(_{tool: Facts, inputs: [[arguments]-Args], withheld: []}, Caller, Call0),
        \+ catch(bounded(( judged(Call0, Call), refusal(Call, _) )), need(_), fail)
    ).

%!  type_number(+View:dict, ?Type:atom, ?Number:integer) is nondet.
type_number(View, Type, Number) :-
    get_dict(id, View, Id),
    numbered(Type, Id, Number).

%!  admits(+Gate, +Owner) is semidet.
%   Gate is a list of integrations, [] for all, or `ajar`, which lets in even what policy denies.
admits([], Owner) :-
    Owner \== @(denied).
admits([First|Others], Owner) :-
    memberchk(Owner, [@(builtin), First|Others]).
admits(ajar, _).

%!  credits_weight(+Credits:integer, -Weight:integer) is det.
%   The greatest weight of a plan that costs Credits.
credits_weight(Credits, Weight) :-
    Weight is Credits * 64 + 63.
