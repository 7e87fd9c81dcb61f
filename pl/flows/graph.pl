:- module(flow_graph,
          [ graph_faults/2,             % +Nodes, -Faults
            node_needs/2                % +Nodes, -Needs
          ]).
:- use_module(library(apply), [foldl/5, maplist/3]).
:- use_module(library(assoc), [empty_assoc/1, get_assoc/3, list_to_assoc/2, put_assoc/4]).
:- use_module(library(lists), [append/2, append/3, member/2, reverse/2]).
:- use_module(library(pairs), [group_pairs_by_key/2]).
:- use_module(library(solution_sequences), [limit/2]).

/** <module> A flow as a graph

A node is a dict with its `id`, its `place` in the plan, and `edges`, a list of Id-Kind as in the module
`schedule`. A node may need only earlier ones, so the order of the plan is one in which it can run.
*/

%!  graph_faults(+Nodes:list(dict), -Faults:list) is det.
%   Each fault is fault(Id, Check, Format-Arguments). Finding one may take a search, so there are at most 50.
graph_faults(Nodes, Faults) :-
    maplist(keyed, Nodes, Keyed0),
    keysort(Keyed0, Keyed),
    group_pairs_by_key(Keyed, Grouped),
    list_to_assoc(Grouped, Index),
    findall(Fault, limit(50, graph_fault(Nodes, Grouped, Index, Fault)), Faults).

keyed(Node, Id-Node) :-
    get_dict(id, Node, Id).

graph_fault(_, Grouped, _, fault(Id, bindings, "Several steps have this id. Give each its own."-[])) :-
    member(Id-[_, _|_], Grouped).
graph_fault(Nodes, _, Index, fault(Id, Check, Message)) :-
    member(Node, Nodes),
    _{id: Id, place: Place, edges: Edges} :< Node,
    member(Needed-_, Edges),
    (   get_assoc(Needed, Index, [Other|_])
    ->  get_dict(place, Other, Later),
        Later >= Place,
        forward_fault(Id, Needed, Index, Check, Message)
    ;   Check = bindings,
        findall(Near, earlier_id(Nodes, Place, Near), Earlier),
        Message = "It refers to ~w, and no step has that id. The steps just before it are ~w."-[Needed, Earlier]
    ).

earlier_id(Nodes, Place, Id) :-
    member(Node, Nodes),
    _{id: Id, place: Earlier} :< Node,
    Earlier < Place,
    Earlier >= Place - 10.

forward_fault(Id, Needed, Index, Check, Message) :-
    empty_assoc(Seen),
    (   way([[Needed, Id]], Id, Index, Seen, Backwards)
    ->  reverse(Backwards, Cycle),
        (   length(Start, 8),
            append(Start, [_, _|_], Cycle)
        ->  append(Start, ['...', Id], Shown)
        ;   Shown = Cycle
        ),
        atomic_list_concat(Shown, ' -> ', Text),
        Check = cycles,
        Message = "It is part of a cycle: ~w. Remove one of these references."-[Text]
    ;   Check = bindings,
        Message = "It refers to ~w, which comes later. Move ~w before it."-[Needed, Needed]
    ).

%   Depth first, visiting each node once.
way([[Id|Trail]|Others], Goal, Index, Seen0, Way) :-
    (   Id == Goal
    ->  Way = [Id|Trail]
    ;   \+ get_assoc(Id, Seen0, _),
        get_assoc(Id, Index, [Node|_])
    ->  put_assoc(Id, Seen0, true, Seen),
        get_dict(edges, Node, Edges),
        foldl(further([Id|Trail]), Edges, _, Others, Open),
        way(Open, Goal, Index, Seen, Way)
    ;   way(Others, Goal, Index, Seen0, Way)
    ).

further(Trail, Id-_, _, Open, [[Id|Trail]|Open]).

%!  node_needs(+Nodes:list(dict), -Needs:list(list(pair))) is det.
%   For each node, all that it needs, as Place-Kind: its edges, the last `barrier` before it, and the group
%   before its own in its `lane`, which is `none` or Lane-Group. A barrier needs all since the barrier before.
node_needs(Nodes, Needs) :-
    maplist(placed, Nodes, Pairs),
    list_to_assoc(Pairs, Places),
    empty_assoc(Lanes),
    foldl(needs(Places), Nodes, Needs, order([], [], Lanes), _).

placed(Node, Id-Place) :-
    _{id: Id, place: Place} :< Node.

needs(Places, Node, Needs, order(Gate0, Since0, Lanes0), order(Gate, Since, Lanes)) :-
    _{place: Place, edges: Edges, lane: Lane, barrier: Barrier} :< Node,
    maplist(edge_place(Places), Edges, Stated),
    in_lane(Lane, Place-order, Lanes0, Lanes, Before),
    (   Barrier == true
    ->  Waited = Since0, Gate = [Place-order], Since = []
    ;   Waited = [], Gate = Gate0, Since = [Place-order|Since0]
    ),
    append([Stated, Before, Gate0, Waited], Needs0),
    sort(Needs0, Needs).

edge_place(Places, Id-Kind, Place-Kind) :-
    get_assoc(Id, Places, Place).

in_lane(none, _, Lanes, Lanes, []) :-
    !.
in_lane(Lane-Group, Need, Lanes0, Lanes, Before) :-
    (   get_assoc(Lane, Lanes0, group(Last, Members, Before0))
    ->  true
    ;   Last = alone, Members = []
    ),
    (   Group == Last,
        Group \== alone
    ->  Before = Before0, Joined = [Need|Members]
    ;   Before = Members, Joined = [Need]
    ),
    put_assoc(Lane, Lanes0, group(Group, Joined, Before), Lanes).
