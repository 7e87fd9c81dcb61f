:- module(cell_explain,
          [ explained/3,                % +Cell, +Goal, -Trees
            trees_json/2                % +Trees, -Json
          ]).
:- use_module(library(apply), [maplist/2, maplist/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(admission, [judged/2]).
:- use_module(json, [term_text/2]).
:- use_module(limits, [limit/2, stop/1]).
:- use_module(predicates, [cell_clause/4, declared/5, defined/3, goal_parts/3]).
:- use_module(tables, [for_table/1, tabling/1]).
:- use_module(trace, [uses/1]).

/** <module> Proof trees

An interpreter that follows the cell's clauses as they were written, and hands
every other goal to admission. A tree is `proved(Goal, By, Trees)`, where By is
`fact(Id)`, `rule(Id)`, `table`, `tool`, `negation` or `builtin`.
*/

:- table derivation(_, _, first).

%!  explained(+Cell:atom, +Goal, -Trees:list) is nondet.
%   Goal is true, by the Trees of its conjuncts.
explained(Cell, Goal, Trees) :-
    opaque(Goal, Cell, Trees, []).

%   A cut is a choice point that, when backtracking reaches it, abandons the nearest barrier.
opaque(Goal, Cell, Trees0, Trees) :-
    barrier(prove(Goal, Cell, Trees0, Trees)).

:- meta_predicate barrier(0).
barrier(Goal) :-
    catch(Goal, '$stop'(cut), fail).

prove(Goal, Cell) -->
    { var(Goal) },
    !,
    { judged(Cell, Goal) }.
prove(true, _) -->
    !.
prove(!, _) -->
    !,
    { true ; stop(cut) }.
prove((First, Second), Cell) -->
    !,
    prove(First, Cell),
    prove(Second, Cell).
prove((Left ; Else), Cell) -->
    !,
    (   { subsumes_term((_ -> _), Left), Left = (If -> Then) }
    ->  ( opaque(If, Cell) -> prove(Then, Cell) ; prove(Else, Cell) )
    ;   { subsumes_term((_ *-> _), Left), Left = (If *-> Then) }
    ->  ( opaque(If, Cell) *-> prove(Then, Cell) ; prove(Else, Cell) )
    ;   ( prove(Left, Cell) ; prove(Else, Cell) )
    ).
prove('|'(Left, Right), Cell) -->
    !,
    prove((Left ; Right), Cell).
prove((If -> Then), Cell) -->
    !,
    prove((If -> Then ; fail), Cell).
prove((If *-> Then), Cell) -->
    !,
    prove((If *-> Then ; fail), Cell).
prove(once(Goal), Cell) -->
    !,
    prove((Goal -> true), Cell).
prove(call(Goal), Cell) -->
    !,
    opaque(Goal, Cell).
prove(Goal, Cell) -->
    { tree(Goal, Cell, Tree) },
    [Tree].

tree(Goal, Cell, Tree) :-
    (   goal_parts(Goal, Name, Arguments),
        length(Arguments, Arity),
        defined(Cell, Name, Arity)
    ->  (   declared(Cell, _, Name, Arity, partial)
        ->  nb_setval(cell_partial, true)
        ;   true
        ),
        (   declared(Cell, _, Name, Arity, table(Modes))
        ->  tabled_tree(Modes, Goal, Cell, Tree)
        ;   by_clause(Goal, Cell, Tree)
        )
    ;   judged(Cell, Goal),
        leaf(Goal, By),
        Tree = proved(Goal, By, [])
    ).

%   An aggregated answer comes of many derivations, so it is shown without one.
tabled_tree(Modes, Goal, Cell, Tree) :-
    (   maplist(==(index), Modes)
    ->  tabling(derivation(Cell, Goal, First)),
        Tree = First
    ;   judged(Cell, Goal),
        Tree = proved(Goal, table, [])
    ).

derivation(Cell, Goal, Tree) :-
    for_table(by_clause(Goal, Cell, Tree)).

by_clause(Goal, Cell, proved(Goal, By, Trees)) :-
    barrier(( cell_clause(Cell, Goal, Body, Id),
              (   Body == true
              ->  By = fact(Id),
                  Trees = []
              ;   By = rule(Id),
                  uses(Id),
                  prove(Body, Cell, Trees, [])
              )
            )).

leaf(\+ _, negation) :-
    !.
leaf(call_tool(_, _, _), tool) :-
    !.
leaf(_, builtin).

%!  trees_json(+Trees:list, -Json:list(dict)) is det.
%   Below the deepest level that is shown, a node has `elided: true` in place of its premises.
trees_json(Trees, Json) :-
    limit(proof_levels, Levels),
    maplist(tree_json(Levels), Trees, Json).

tree_json(Levels, proved(Goal, By, Trees), Json) :-
    term_text(Goal, Text),
    By =.. [Kind|Ids],
    findall(clause-Id, member(Id, Ids), Clause),
    (   Trees == []
    ->  Below = []
    ;   succ(Lower, Levels)
    ->  maplist(tree_json(Lower), Trees, Premises),
        Below = [premises-Premises]
    ;   Below = [elided-true]
    ),
    append(Clause, Below, Pairs),
    dict_pairs(Json, json, [goal-Text, by-Kind|Pairs]).
