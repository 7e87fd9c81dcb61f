:- module(cell_explain, [explained/3]).  % +Cell, +Goal, -Json
:- use_module(library(apply), [foldl/5, maplist/2]).
:- use_module(library(assoc), [empty_assoc/1, get_assoc/3, put_assoc/4]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(admission, [judged/2]).
:- use_module(json, [term_text/2]).
:- use_module(limits, [limit/2, stop/1]).
:- use_module(predicates, [cell_clause/4, declared/5, defined/3, goal_parts/3]).
:- use_module(tables, [conclusive/2, for_table/1, tabling/1]).
:- use_module(trace, [uses/1]).

/** <module> Proof trees

An interpreter that follows the cell's clauses as they were written, and hands
every other goal to admission. A tree is `proved(Goal, By, Trees)`, where By is
`fact(Id)`, `rule(Id)`, `table`, `tool`, `negation` or `builtin`.

The tree of a tabled answer may be a premise of very many others. It is kept
once, in a trie, and stands in them as `kept(Goal)`.
*/

:- table derived/2.

%!  explained(+Cell:atom, +Goal, -Json:list(dict)) is nondet.
%   Goal is true, by a tree for each of its conjuncts.
%   The JSON has `elided: true` for the premises of a node that is too deep, or is shown earlier.
explained(Cell, Goal, Json) :-
    setup_call_cleanup(trie_new(Kept), explained(Cell, Goal, Kept, Json), trie_destroy(Kept)).

explained(Cell, Goal, Kept, Json) :-
    nb_setval(cell_derivations, Kept),
    opaque(Goal, Cell, Trees, []),
    limit(proof_levels, Levels),
    empty_assoc(Shown),
    foldl(tree_json(Levels), Trees, Json, Shown, _).

%   A cut is a choice point that, when backtracking reaches it, abandons the nearest barrier.
opaque(Goal, Cell, Trees0, Trees) :-
    barrier(prove(Goal, Cell, Trees0, Trees)).

condition(Goal, Cell, Trees0, Trees) :-
    conclusive(opaque(Goal, Cell, Trees0, Trees), Code),
    call(Code).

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
    ->  ( condition(If, Cell) -> prove(Then, Cell) ; prove(Else, Cell) )
    ;   { subsumes_term((_ *-> _), Left), Left = (If *-> Then) }
    ->  ( condition(If, Cell) *-> prove(Then, Cell) ; prove(Else, Cell) )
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
    ( opaque(Goal, Cell) -> [] ).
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
    ->  tabling(derived(Cell, Goal)),
        copy_term(Goal, Answer),
        Tree = kept(Answer)
    ;   judged(Cell, Goal),
        Tree = proved(Goal, table, [])
    ).

%   The first derivation of an answer rests only on earlier ones.
derived(Cell, Goal) :-
    for_table(by_clause(Goal, Cell, Tree)),
    nb_getval(cell_derivations, Kept),
    (   trie_lookup(Kept, Goal, _)
    ->  true
    ;   trie_insert(Kept, Goal, Tree)
    ).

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

tree_json(Levels, kept(Goal), Json, Shown0, Shown) :-
    !,
    nb_getval(cell_derivations, Kept),
    trie_lookup(Kept, Goal, Tree),
    (   get_assoc(Goal, Shown0, _)
    ->  tree_json(0, Tree, Json, Shown0, Shown)
    ;   put_assoc(Goal, Shown0, true, Shown1),
        tree_json(Levels, Tree, Json, Shown1, Shown)
    ).
tree_json(Levels, proved(Goal, By, Trees), Json, Shown0, Shown) :-
    term_text(Goal, Text),
    By =.. [Kind|Ids],
    findall(clause-Id, member(Id, Ids), Clause),
    (   Trees == []
    ->  Below-Shown = []-Shown0
    ;   succ(Lower, Levels)
    ->  foldl(tree_json(Lower), Trees, Premises, Shown0, Shown),
        Below = [premises-Premises]
    ;   Below-Shown = [elided-true]-Shown0
    ),
    append(Clause, Below, Pairs),
    dict_pairs(Json, json, [goal-Text, by-Kind|Pairs]).
