:- module(cell_predicates,
          [ defined/3,                  % ?Cell, ?Name, ?Arity
            rule/4,                     % ?Cell, ?Id, ?Head, ?Body
            declared/5,                 % ?Cell, ?Id, ?Name, ?Arity, ?Property
            version/2,                  % ?Cell, ?Version
            goal_parts/3,               % +Goal, -Name, -Arguments
            own_goal/5,                 % +Cell, +Name, +Arguments, ?Id, -Own
            cell_clause/4,              % +Cell, +Head, ?Body, -Id
            cell_head/2                 % +Cell, -Head
          ]).
:- use_module(library(lists), [append/3]).

/** <module> How a cell's predicates are held

A cell is a module, but its predicates do not go by their own names there:
`price(X, Y)` is `'cell price'(X, Y, Id)`, where Id numbers the clause. So no
name that a caller chooses can reach a built-in, a library or a hook, and a
clause carries its identity for one word.

All that describes a cell is dynamic clauses, so that a transaction changes it
at once and a snapshot sees none of a later change.
*/

:- dynamic
    defined/3,                          % Cell, Name, Arity: it has a clause or a declaration.
    rule/4,                             % Cell, Id, Head, Body: as written, before it was compiled.
    declared/5,                         % Cell, Id, Name, Arity, dynamic | partial | table(Modes)
    version/2.                          % Cell, Version

%!  goal_parts(+Goal, -Name:atom, -Arguments:list) is semidet.
%   Fails if Goal cannot be called.
goal_parts(Goal, Name, Arguments) :-
    (   compound(Goal)
    ->  compound_name_arguments(Goal, Name, Arguments),
        atom(Name)
    ;   atom(Goal),
        Name = Goal,
        Arguments = []
    ).

%!  own_goal(+Cell:atom, +Name:atom, +Arguments:list, ?Id, -Own) is det.
%   Own calls the cell's predicate Name, and is true by its clause Id.
own_goal(Cell, Name, Arguments, Id, Cell:Own) :-
    atom_concat('cell ', Name, Held),
    append(Arguments, [Id], All),
    Own =.. [Held|All].

%!  cell_clause(+Cell:atom, +Head:callable, ?Body, -Id:integer) is nondet.
%   The clauses as they were written, in order.
cell_clause(Cell, Head, Body, Id) :-
    goal_parts(Head, Name, Arguments),
    length(Arguments, Arity),
    defined(Cell, Name, Arity),
    own_goal(Cell, Name, Arguments, Id, Own),
    clause(Own, Code),
    integer(Id),
    (   Code == true
    ->  Body = true
    ;   once(rule(Cell, Id, Head, Body))
    ).

%!  cell_head(+Cell:atom, -Head:callable) is nondet.
%   The most general goal of each defined predicate.
cell_head(Cell, Head) :-
    defined(Cell, Name, Arity),
    functor(Head, Name, Arity).
