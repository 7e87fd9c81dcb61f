:- module(cell_tables,
          [ start_tables/1,             % +Cell
            refresh_tables/1,           % +Cell
            under_tabling/0,
            conclusive/2,               % +Code0, -Code
            table_guard/5,              % +Cell, +Name, +Modes, +Arguments, -Body
            table_mode/2,               % @Written, -Mode
            tabling/1,                  % :Goal
            for_table/1                 % :Goal
          ]).
:- use_module(library(apply), [maplist/2, maplist/5]).
:- use_module(admission, [judged/4, judged/5]).
:- use_module(limits, [stop/1]).
:- use_module(predicates, [own_goal/5, version/2]).
:- use_module(trace, [keep/1, merge/1, new_scope/1, start_trace/0]).

/** <module> `:- table` in a cell

Prolog's table/1 changes a predicate in a way that no transaction undoes. So a
tabled predicate gets a first clause, its guard, that sends each call through
one of the two tabled predicates here; they call it again, past the guard.

Tables are private to a proof. They cannot go stale or show another proof
what is not yet committed, and each proof traces the rules that filled them.
*/

:- set_prolog_flag(optimise, true).
:- meta_predicate tabling(0), for_table(0).
:- public concluding/1, concluded/1, entering/0, tabled/4, join/3.
:- table answer/3, best(_, _, _, _, lattice(join/3)).

%!  start_tables(+Cell:atom) is det.
start_tables(Cell) :-
    abolish_private_tables,
    version(Cell, Version),
    nb_setval(cell_tables_version, Version),
    new_scope(Scope),
    nb_setval(cell_tables_used, Scope),
    nb_setval(cell_entering, false),
    b_setval(cell_tabling, false).

%!  refresh_tables(+Cell:atom) is det.
%   Drop the tables if Cell was written while the proof was suspended.
refresh_tables(Cell) :-
    nb_getval(cell_tables_version, Version),
    (   version(Cell, Version)
    ->  true
    ;   start_tables(Cell)
    ).

%!  under_tabling is semidet.
under_tabling :-
    \+ b_getval(cell_tabling, false).

%!  conclusive(+Code0, -Code) is det.
%   Code0 is negated, tested or aggregated, so it needs all its answers at once. A table that is still being
%   filled would seem to have none: Code ends the proof if it meets one.
conclusive(Code, (cell_tables:concluding(Tabling), Code, cell_tables:concluded(Tabling))).

concluding(Tabling) :-
    b_getval(cell_tabling, Tabling),
    (   Tabling == true
    ->  b_setval(cell_tabling, concluding)
    ;   true
    ).

concluded(Tabling) :-
    (   Tabling == true
    ->  b_setval(cell_tabling, true)
    ;   true
    ).

%!  table_mode(@Written, -Mode) is semidet.
%   Written is an argument of a head in a table declaration.
table_mode(Written, Mode) :-
    (   ( var(Written) ; Written == index ; Written == (+) )
    ->  Mode = index
    ;   ground(Written),
        mode(Written, Mode)
    ->  true
    ).

mode(-, first).
mode(Mode, Mode) :-
    memberchk(Mode, [first, last, min, max, sum]).
mode(lattice(Name/3), lattice(Name)).
mode(lattice(Name), lattice(Name)) :-
    atom(Name).
mode(po(Name/2), po(Name)).
mode(po(Name), po(Name)) :-
    atom(Name).

%!  table_guard(+Cell:atom, +Name:atom, +Modes:list, +Arguments:list, -Body) is det.
table_guard(Cell, Name, Modes, Arguments,
            ( \+ cell_tables:entering, !, cell_tables:tabled(Cell, Name, Modes, Arguments) )).

entering :-
    nb_getval(cell_entering, true),
    nb_setval(cell_entering, false).

tabled(Cell, Name, Modes, Arguments) :-
    (   maplist(==(index), Modes)
    ->  tabling(answer(Cell, Name, Arguments))
    ;   split(Modes, Arguments, Keys, _, Values),
        tabling(best(Cell, Name, Modes, Keys, Best)),
        Best = best(_, _, Values)
    ).

%!  tabling(:Goal) is nondet.
%   Call a tabled Goal. A suspended call resumes without its backtrackable globals, so they are restored.
tabling(Goal) :-
    b_getval(cell_tabling, Tabling),
    b_getval(cell_used, Used),
    b_setval(cell_tabling, true),
    (   Tabling == concluding
    ->  reset(Goal, _, Suspended),
        (   Suspended == 0
        ->  true
        ;   stop(unstratified)
        )
    ;   call(Goal)
    ),
    b_setval(cell_tabling, Tabling),
    b_setval(cell_used, Used),
    (   Tabling \== false
    ->  true
    ;   nb_getval(cell_tables_used, Scope),
        merge(Scope)
    ).

%!  for_table(:Goal) is nondet.
%   Goal fills a table. The rules that give it an answer count as used by whoever reads a table.
for_table(Goal) :-
    start_trace,
    call(Goal),
    nb_getval(cell_tables_used, Scope),
    keep(Scope).

answer(Cell, Name, Arguments) :-
    past_guard(Cell, Name, Arguments).

best(Cell, Name, Modes, Keys, best(Cell, Aggregates, Values)) :-
    split(Modes, Arguments, Keys, Aggregates, Values),
    past_guard(Cell, Name, Arguments).

past_guard(Cell, Name, Arguments) :-
    own_goal(Cell, Name, Arguments, _, Own),
    nb_setval(cell_entering, true),
    for_table(Own).

split([], [], [], [], []).
split([Mode|Modes], [Argument|Arguments], Keys0, Aggregates0, Values0) :-
    (   Mode == index
    ->  Keys0-Aggregates0-Values0 = [Argument|Keys]-Aggregates-Values
    ;   Keys0-Aggregates0-Values0 = Keys-[Mode|Aggregates]-[Argument|Values]
    ),
    split(Modes, Arguments, Keys, Aggregates, Values).

join(best(Cell, Modes, Olds), best(_, _, News), best(Cell, Modes, Values)) :-
    maplist(joined(Cell), Modes, Olds, News, Values).

joined(_, first, Old, _, Old).
joined(_, last, _, New, New).
joined(_, sum, Old, New, Value) :-
    Value is Old + New.
joined(_, min, Old, New, Value) :-
    msort([Old, New], [Value, _]).
joined(_, max, Old, New, Value) :-
    msort([Old, New], [_, Value]).
joined(Cell, lattice(Name), Old, New, Value) :-
    judged(Cell, Name, Old, New, Value).
joined(Cell, po(Name), Old, New, Value) :-
    (   judged(Cell, Name, Old, New)
    ->  Value = Old
    ;   Value = New
    ).
