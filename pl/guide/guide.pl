:- module(guide, [turn/2]).             % +Dialog, -Turn
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [exclude/3, foldl/5, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2, nth1/3]).
:- use_module(library(pairs), [group_pairs_by_key/2, pairs_keys_values/3]).
:- use_module('../planner/view', [offer/3, view/2]).
:- use_module('../types/types', [contract/3]).

/** <module> The catalog as a dialog tree

Tools are sorted by integration, by the entity that they are about and by name,
and a branch is a range of that order. So a place in the tree keeps its meaning
when tools come and go. A node is a dict whose `kind` is `root`, `range` (with
`from` and `to`), `tool` (with `name`), `plan` (with `index`) or `run`.

A Dialog is a dict: the `caller` and the `budget`; the `plans` for its goal; the
`trail` of options taken and the options last `shown`; the names of the arguments
`given` at this node and of those that are `fresh` in this turn; and the
move, a `choice` or a number of steps `back`.
*/

most_options(20).

%!  turn(+Dialog:dict, -Turn:dict) is det.
%   Turn has the new `trail`, its `options` and the arguments still `needed`. Its `act` is `show`, `run`,
%   or why the move is refused: `unknown` or `closed`.
turn(Dialog, _{act: Act, trail: Trail, options: Options, needed: Needed}) :-
    move(Dialog, Trail, Moved),
    ( last(Trail, Here) -> true ; Here = _{id: '', node: _{kind: root}} ),
    view(Dialog.caller, View),
    ( Trail == Dialog.trail -> Given = Dialog.given ; Given = Dialog.fresh ),
    once(branches(Here.node, Dialog.put(_{view: View, given: Given}), Branches, Needed)),
    foldl(option(Dialog.budget, Here.id), Branches, Options, 1, _),
    (   Moved == run,
        \+ ( Options = [Run], Run.viable == @(true) )
    ->  Act = closed
    ;   Act = Moved
    ).

move(Dialog, Trail, show) :-
    Dialog.back > 0,
    !,
    length(Dialog.trail, Depth),
    Kept is max(0, Depth - Dialog.back),
    length(Trail, Kept),
    append(Trail, _, Dialog.trail).
move(Dialog, Dialog.trail, show) :-
    Dialog.choice == '',
    !.
move(Dialog, Trail, Act) :-
    member(Option, Dialog.shown),
    memberchk(Dialog.choice, [Option.id, Option.label]),
    !,
    (   Option.node.kind == run
    ->  Trail-Act = Dialog.trail-run
    ;   append(Dialog.trail, [Option], Trail),
        Act = show
    ).
move(Dialog, Dialog.trail, unknown).

option(Budget, Parent, Branch, Option, Number, Next) :-
    Next is Number + 1,
    ( Parent == '' -> atom_number(Id, Number) ; atomic_list_concat([Parent, Number], '.', Id) ),
    (   ( Budget == unlimited -> true ; Branch.cost =< Budget ),
        Branch.get(needed, []) == []
    ->  Viable = true
    ;   Viable = false
    ),
    Option = Branch.put(_{id: Id, viable: @(Viable)}).

branches(Node, Dialog, Branches, Needed) :-
    branches(Node.kind, Node, Dialog, Branches, Needed).

branches(root, _, Dialog, Branches, []) :-
    entries(Dialog.view, Entries),
    (   Dialog.plans \== [],
        Entries \== []
    ->  findall(_{label: Label, cost: Cost, node: _{kind: plan, index: Index}},
                ( nth1(Index, Dialog.plans, Plan), _{label: Label, credits: Cost} :< Plan ),
                Plans),
        range('Browse all tools', Entries, All),
        append(Plans, [All], Branches)
    ;   divided(Entries, Branches)
    ).
branches(range, Node, Dialog, Branches, []) :-
    entries(Dialog.view, All),
    exclude(outside(Node.from, Node.to), All, Entries),
    divided(Entries, Branches).
branches(plan, Node, Dialog, [Run], Needed) :-
    nth1(Node.index, Dialog.plans, Plan),
    leaf(Plan.needed, Plan.credits, Dialog.given, Run, Needed).
branches(tool, Node, Dialog, [Run], Needed) :-
    offer(Dialog.view, Node.name, Offer),
    Offer.verdict \== deny,
    contract(Dialog.view.mesh, Node.name, Contract),
    findall(_{name: Name, type: Kind, description: Description},
            ( member(Input, Contract.inputs),
              _{required: @(true), path: [Name], kind: Kind, description: Description} :< Input
            ),
            Required),
    ( memberchk(cache_ref, Dialog.given) -> Given = [payload|Dialog.given] ; Given = Dialog.given ),
    leaf(Required, Offer.credits, Given, Run, Needed).
branches(tool, _, _, [], []).

leaf(Required, Credits, Given, _{label: run, cost: Credits, needed: Needed, node: _{kind: run}}, Needed) :-
    exclude(given(Given), Required, Needed).

given(Names, Hole) :-
    memberchk(Hole.name, Names).

%   An entry is Key-Credits. The user's own tools come before the first-party ones.
entries(View, Entries) :-
    findall([Rank, Integration, Entity, Name]-Credits,
            ( offer(View, Name, Offer),
              _{credits: Credits, owner: Owner, planned: true} :< Offer,
              Owner \== @(denied),
              contract(View.mesh, Name, Contract),
              _{integration: Integration, entity: Entity} :< Contract,
              ( Owner == @(builtin) -> Rank = 1 ; Rank = 0 )
            ),
            Unsorted),
    keysort(Unsorted, Entries).

outside(From, To, Key-_) :-
    ( Key @< From ; Key @> To ),
    !.

%   Where not every integration can have an option, the first-party ones share the last.
divided(Entries, Branches) :-
    most_options(Most),
    (   grouped(1, Entries, [_-Own, _-FirstParty]),
        grouped(2, Entries, Integrations),
        length(Integrations, Many),
        Many > Most
    ->  Room is Most - 1,
        grouped(2, Own, Groups),
        within(Room, Groups, Firsts),
        range('built-in tools', FirstParty, Last),
        append(Firsts, [Last], Branches)
    ;   groups(Most, Entries, Groups),
        within(Most, Groups, Branches)
    ).

groups(Most, Entries, Groups) :-
    length(Entries, Count),
    (   grouped(2, Entries, Groups),
        Groups = [_, _|_]
    ->  true
    ;   Count > Most,
        grouped(3, Entries, Groups),
        Groups = [_, _|_]
    ->  true
    ;   grouped(4, Entries, Groups)
    ).

within(Most, Groups, Branches) :-
    length(Groups, Many),
    Size is ceiling(Many / Most),
    chunks(Groups, Size, Chunks),
    maplist(branch, Chunks, Branches).

grouped(Level, Entries, Groups) :-
    findall(Label-(Key-Credits), ( member(Key-Credits, Entries), nth1(Level, Key, Label) ), Pairs),
    group_pairs_by_key(Pairs, Groups).

chunks([], _, []) :-
    !.
chunks(Groups, Size, [Chunk|Chunks]) :-
    length(Full, Size),
    ( append(Full, Rest, Groups) -> Chunk = Full ; Chunk-Rest = Groups-[] ),
    chunks(Rest, Size, Chunks).

branch([_-[[_, _, _, Name]-Credits]], _{label: Name, cost: Credits, node: _{kind: tool, name: Name}}) :-
    !.
branch(Groups, Branch) :-
    pairs_keys_values(Groups, Names, Nested),
    append(Nested, Entries),
    (   Names = [First, _, _, _|_]
    ->  last(Names, Last),
        format(atom(Label), "~w to ~w", [First, Last])
    ;   atomic_list_concat(Names, ', ', Label)
    ),
    range(Label, Entries, Branch).

%   A range costs what its cheapest tool does.
range(Label, Entries, _{label: Label, cost: Cost, tools: Count, node: _{kind: range, from: From, to: To}}) :-
    Entries = [From-_|_],
    last(Entries, To-_),
    length(Entries, Count),
    aggregate_all(min(Credits), member(_-Credits, Entries), Cost).
