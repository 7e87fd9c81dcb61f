:- module(cell_graph, []).
:- use_module(library(lists), [reverse/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(predicates, [own_goal/5]).
:- use_module(trace, [new_scope/1, share/1]).

/** <module> The built-in walks over relation/3

  - `neighbors(Node, Next)`: one edge leads from Node to Next.
  - `reachable(From, To)`: one or more edges do, nearest first.
  - `path(From, To, Nodes)`: Nodes is a shortest such way, with both its ends.

Each gives a pair of nodes once. With the name of a relation as an extra second
argument, they follow that relation alone. The search is breadth-first over a
set of visited nodes, so it ends on cycles and takes time in proportion to the
edges that it meets.
*/

:- public guarded/2.

%!  guarded(+Goal, +Cell:atom) is nondet.
guarded(neighbors(Node, Next), Cell) :-
    own_goal(Cell, relation, [Node, _, Next], _, Edge),
    distinct(Node-Next, Edge).
guarded(neighbors(Node, Relation, Next), Cell) :-
    own_goal(Cell, relation, [Node, Relation, Next], _, Edge),
    distinct(Node-Relation-Next, Edge).
guarded(reachable(From, To), Cell) :-
    reached(Cell, _, From, To, _).
guarded(reachable(From, Relation, To), Cell) :-
    relation_name(Cell, Relation),
    reached(Cell, Relation, From, To, _).
guarded(path(From, To, Nodes), Cell) :-
    shortest(Cell, _, From, To, Nodes).
guarded(path(From, Relation, To, Nodes), Cell) :-
    relation_name(Cell, Relation),
    shortest(Cell, Relation, From, To, Nodes).

relation_name(Cell, Relation) :-
    (   ground(Relation)
    ->  true
    ;   own_goal(Cell, relation, [_, Relation, _], _, Edge),
        distinct(Relation, Edge)
    ).

shortest(Cell, Relation, From, To, Nodes) :-
    reached(Cell, Relation, From, To, Search),
    (   Search = forward(Visited)
    ->  trail(To, From, Visited, Backwards),
        reverse(Backwards, Nodes)
    ;   Search = backward(Visited),
        trail(From, To, Visited, Nodes)
    ).

trail(Node, Start, Visited, [Node|Nodes]) :-
    trie_lookup(Visited, Node, Previous),
    (   Previous == Start
    ->  Nodes = [Start]
    ;   trail(Previous, Start, Visited, Nodes)
    ).

reached(Cell, Relation, From, To, Search) :-
    own_goal(Cell, relation, [Subject, Relation, Object], _, Edge),
    (   ground(From)
    ->  Search = forward(Visited),
        search(From, step(Subject, Edge, Object), To, Visited)
    ;   ground(To)
    ->  Search = backward(Visited),
        search(To, step(Object, Edge, Subject), From, Visited)
    ;   copy_term(Subject-Edge, From-First),
        distinct(From, First),
        Search = forward(Visited),
        search(From, step(Subject, Edge, Object), To, Visited)
    ).

%   Visited maps each node to the one it was first reached from. Atom collection frees it.
search(Start, Step, Node, Visited) :-
    trie_new(Visited),
    (   ground(Node)
    ->  once(beyond(Start, Step, Visited, Node))
    ;   beyond(Start, Step, Visited, Node)
    ).

%   The queue is a chain of `node(Node, Next)` that backtracking does not undo.
beyond(Start, step(Here, Edge, There), Visited, Node) :-
    new_scope(Scope),
    duplicate_term(node(Start, end), First),
    Queue = queue(First, First),
    dequeued(Queue, Here),
    call(Edge),
    \+ trie_lookup(Visited, There, _),
    trie_insert(Visited, There, Here),
    enqueue(Queue, There),
    share(Scope),
    Node = There.

dequeued(Queue, Node) :-
    repeat,
    arg(1, Queue, Front),
    (   Front == end
    ->  !,
        fail
    ;   arg(1, Front, Node)
    ;   arg(2, Front, Next),
        nb_linkarg(1, Queue, Next),
        fail
    ).

enqueue(Queue, Node) :-
    arg(2, Queue, Back),
    nb_setarg(2, Back, node(Node, end)),
    arg(2, Back, Added),
    nb_linkarg(2, Queue, Added).
