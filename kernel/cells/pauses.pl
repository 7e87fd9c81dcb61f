:- module(cell_pauses,
          [ reading/2,                  % +Cell, :Goal
            readers_paused/2            % +Cell, :Goal
          ]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(limits, [stop/1]).

/** <module> Pausing a cell's proofs while its clauses change

SWI-Prolog 9.2 builds an index at the first call that needs it, without a lock. A
clause that another thread adds meanwhile is entered twice, and from then on
gives two answers. So each operation of a write first signals the proofs of its
cell, which wait at their next call until it is over. They keep their snapshots.

The records `reader` are `Cell-Engine`, and `paused` are a Cell. A transaction would hide clauses.
*/

:- meta_predicate reading(+, 0), readers_paused(+, 0).
:- public make_way/1.

%!  reading(+Cell:atom, :Goal) is semidet.
%   Call Goal once, but never during readers_paused/2. It must not suspend its engine.
reading(Cell, Goal) :-
    call_cleanup(once(( enter(Cell), Goal )), ignore(leave(Cell))).

enter(Cell) :-
    thread_self(Me),
    until(( stop_if_told, with_mutex(readers, ( \+ recorded(paused, Cell), recorda(reader, Cell-Me) )) )).

%   While one signal is handled, the next only queues.
stop_if_told :-
    sig_pending(Signals),
    (   sub_term(Part, Signals),
        Part == stop(abandoned)
    ->  stop(abandoned)
    ;   true
    ).

leave(Cell) :-
    thread_self(Me),
    sig_atomic(with_mutex(readers, ( recorded(reader, Cell-Me, Reference) -> erase(Reference) ))).

make_way(Cell) :-
    (   leave(Cell)
    ->  enter(Cell)
    ;   true
    ).

%!  readers_paused(+Cell:atom, :Goal) is semidet.
%   Call Goal once, while no reading/2 of Cell runs.
readers_paused(Cell, Goal) :-
    setup_call_cleanup(
        with_mutex(readers,
                   ( recorda(paused, Cell, Reference),
                     forall(recorded(reader, Cell-Reader), thread_signal(Reader, cell_pauses:make_way(Cell)))
                   )),
        once(( until(with_mutex(readers, \+ recorded(reader, Cell-_))), Goal )),
        with_mutex(readers, erase(Reference))).

until(Goal) :-
    repeat,
    (   call(Goal)
    ->  !
    ;   sleep(0.0005),
        fail
    ).
