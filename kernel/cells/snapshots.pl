:- module(cell_snapshots,
          [ in_snapshot/2,              % +Cell, :Goal
            erasing/0,
            committing/1,               % +Cell
            committed/1                 % +Cell
          ]).
:- use_module(pauses, [reading/2]).

/** <module> Telling whether a snapshot could be trusted

SWI-Prolog 9.2 leaves erased clauses out of an index that it builds, even those
that a snapshot should still see. So what was read beside the commit of a write
that erases clauses does not count. The flag that is named after the cell goes up
as such a commit begins and as it ends, so it is odd meanwhile.
*/

:- meta_predicate in_snapshot(+, 0).

%!  in_snapshot(+Cell:atom, :Goal) is semidet.
%   Call Goal once in a snapshot. Fails too if Goal may have missed a clause.
in_snapshot(Cell, Goal) :-
    get_flag(Cell, Before),
    Before mod 2 =:= 0,
    reading(Cell, snapshot(Goal)),
    get_flag(Cell, Before).

%!  erasing is det.
%   Note that the write of this engine erases clauses.
erasing :-
    nb_setval(cell_write, erasing).

%!  committing(+Cell:atom) is det.
committing(Cell) :-
    step(Cell, erasing, committing).

%!  committed(+Cell:atom) is det.
%   The write is over, whether or not it was kept.
committed(Cell) :-
    step(Cell, committing, over).

step(Cell, From, To) :-
    (   nb_current(cell_write, From)
    ->  sig_atomic(( flag(Cell, Count, Count + 1), nb_setval(cell_write, To) ))
    ;   true
    ).
