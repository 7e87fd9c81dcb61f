:- module(cell_graph, []).
:- use_module(library(lists), [reverse/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(predicates, [own_goal/5, rule/4]).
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

:- set_prolog_flag(optimise, true).
:- public guarded/2.

%!  guarded(+Goal, +Cell:atom) is nondet.
guarded(neighbors(Node, Next), Cell) :-
    own_goal(Cell, relation, [Node, _, Next], _, Edge),
    distinct(Node-Next, Edge).
guarded(neighbors(Node, Relation, Next), Cell) :-
    own_goal(Cell, relation, [Node, Relation, Next], _, Edge),
    distinct(Node-Relation-Next, Edge).
guarded(reachable(From, To), Cell) :-
    reached(Cell, _, From, To, none).
guarded(reachable(From, Relation, To), Cell) :-
    relation_name(Cell, Relation),
    reached(Cell, Relation, From, To, none).
guarded(path(From, To, Nodes), Cell) :-
    reached(Cell, _, From, To, way(Nodes)).
guarded(path(From, Relation, To, Nodes), Cell) :-
    relation_name(Cell, Relation),
    reached(Cell, Relation, From, To, way(Nodes)).

relation_name(Cell, Relation) :-
    (   ground(Relation)
    ->  true
    ;   own_goal(Cell, relation, [_, Relation, _], _, Edge),
        distinct(Relation, Edge)
    ).

%   Wanted is `none`, or `way(Nodes)`.
reached(Cell, Relation, From, To, Wanted) :-
    own_goal(Cell, relation, [Subject, Relation, Object], _, Edge),
    (   \+ ground(From),
        ground(To)
    ->  search(Cell, To, step(Object, Edge, Subject), From, Entry),
        (   Wanted = way(Nodes)
        ->  trail(Entry, Nodes)
        ;   true
        )
    ;   (   ground(From)
        ->  true
        ;   copy_term(Subject-Edge, From-First),
            distinct(From, First)
        ),
        search(Cell, From, step(Subject, Edge, Object), To, Entry),
        (   Wanted = way(Nodes)
        ->  trail(Entry, Backwards),
            reverse(Backwards, Nodes)
        ;   true
        )
    ).

trail(start, []).
trail(entry(Node, Parent, _), [Node|Nodes]) :-
    trail(Parent, Nodes).

%   Entry is `entry(Node, Parent, Next)`. The entries are both the queue and the ways back, and backtracking
%   does not undo them. A trie is otherwise freed only with atoms, which a query hardly makes.
search(Cell, Start, Step, Node, Entry) :-
    setup_call_cleanup(
        trie_new(Visited),
        (   ground(Node)
        ->  once(beyond(Cell, Start, Step, Visited, Node, Entry))
        ;   beyond(Cell, Start, Step, Visited, Node, Entry)
        ),
        trie_destroy(Visited)).

beyond(Cell, Start, step(Here, Edge, There), Visited, Node, Entry) :-
    (   rule(Cell, _, relation(_, _, _), _)
    ->  new_scope(Scope)
    ;   Scope = none
    ),
    duplicate_term(entry(Start, start, end), First),
    Queue = queue(First),
    queued(First, Parent),
    arg(1, Parent, Here),
    call(Edge),
    trie_insert(Visited, There),
    arg(1, Queue, Back),
    nb_setarg(3, Back, entry(There, start, end)),
    arg(3, Back, Entry),
    nb_linkarg(2, Entry, Parent),
    nb_linkarg(1, Queue, Entry),
    (   Scope == none
    ->  true
    ;   share(Scope)
    ),
    Node = There.

queued(Front, Entry) :-
    (   Entry = Front
    ;   arg(3, Front, Next),
        Next \== end,
        queued(Next, Entry)
    ).
