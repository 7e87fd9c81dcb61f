:- module(cell_clauses,
          [ clear_cell/1,               % +Cell
            add_record/2,               % +Cell, +Record
            remove_record/3,            % +Cell, +Record, -Indicator
            settle/2,                   % +Cell, +Indicator
            stored_record/3,            % +Lines, -Record, -Names
            write_record/2,             % +Record, +Names
            reads_back/2                % +Record, +Names
          ]).
:- use_module(library(apply), [maplist/2, maplist/3]).
:- use_module(library(lists), [member/2]).
:- use_module(admission, [clause_code/4]).
:- use_module(json, [quoting/1, term_text/3]).
:- use_module(predicates, [declared/5, defined/3, goal_parts/3, own_goal/5, rule/4, version/2]).
:- use_module(source, [plain_clause/3]).
:- use_module(tables, [table_guard/5, table_mode/2]).
:- use_module(snapshots, [erasing/0]).

/** <module> Adding and removing a cell's clauses

The store holds one record a line: `f(Id, Fact)`, `r(Id, Rule)` or
`d(Id, Declaration)`. A rule is stored as it was written and compiled whenever
it is loaded, so the allow-list in force is the one that applies.

A predicate may also have helper clauses, whose Id is `helper`: one that raises
the error while it is not defined, and the guards that its declarations ask for.
*/

:- dynamic
    helper/4,                           % Cell, Name, Arity, ClauseReference
    held_as/4.                          % Fact, Cell, Id, Own: own_goal/5 of a defined predicate, in one step.

base(entity, 1).
base(attribute, 3).
base(relation, 3).
base(metric, 3).
base(tag, 2).
base(context, 2).

%!  clear_cell(+Cell:atom) is det.
%   Leave Cell with the base predicates alone, empty.
clear_cell(Cell) :-
    erasing,
    set_module(Cell:base(system)),
    forall(( current_predicate(Cell:Name/Arity),
             sub_atom(Name, 0, _, _, 'cell '),
             functor(Head, Name, Arity)
           ),
           retractall(Cell:Head)),
    maplist(retractall,
            [ helper(Cell, _, _, _), defined(Cell, _, _), rule(Cell, _, _, _), declared(Cell, _, _, _, _),
              held_as(_, Cell, _, _), version(Cell, _)
            ]),
    assertz(version(Cell, 0)),
    forall(base(Name, Arity), settle(Cell, Name/Arity)).

%!  add_record(+Cell:atom, +Record) is det.
add_record(Cell, f(Id, Fact)) :-
    !,
    (   held_as(Fact, Cell, Id, Own)
    ->  assertz(Cell:Own)
    ;   add_clause(Cell, Fact, Id, true)
    ).
add_record(Cell, r(Id, Rule)) :-
    !,
    plain_clause(Rule, Head, Body),
    clause_code(Cell, Body, Code, Called),
    add_clause(Cell, Head, Id, (cell_trace:uses(Id), Code)),
    assertz(rule(Cell, Id, Head, Body)),
    forall(( member(Name/Arity, Called),
             \+ defined(Cell, Name, Arity),
             \+ helper(Cell, Name, Arity, _)
           ),
           settle(Cell, Name/Arity)).
add_record(Cell, d(Id, Declaration)) :-
    property(Declaration, Name/Arity, Property),
    assertz(declared(Cell, Id, Name, Arity, Property)),
    settle(Cell, Name/Arity).

add_clause(Cell, Head, Id, Code) :-
    goal_parts(Head, Name, Arguments),
    own_goal(Cell, Name, Arguments, Id, Cell:Own),
    assertz(Cell:(Own :- Code)),
    length(Arguments, Arity),
    (   defined(Cell, Name, Arity)
    ->  true
    ;   settle(Cell, Name/Arity)
    ).

property(dynamic(Indicator), Indicator, dynamic).
property(partial(Indicator), Indicator, partial).
property(table(Subject), Name/Arity, table(Modes)) :-
    (   Subject = Name/Arity
    ->  length(Written, Arity)
    ;   goal_parts(Subject, Name, Written),
        length(Written, Arity)
    ),
    maplist(table_mode, Written, Modes).

%!  remove_record(+Cell:atom, +Record, -Indicator) is semidet.
%   Fails if Cell does not hold Record. The predicate Indicator is left to be settled.
remove_record(Cell, f(Id, Fact), Name/Arity) :-
    !,
    (   held_as(Fact, Cell, Id, Own)
    ->  once(retract(Cell:Own)),
        functor(Fact, Name, Arity)
    ;   remove_clause(Cell, Fact, Id, Name/Arity)
    ).
remove_record(Cell, r(Id, _), Indicator) :-
    !,
    once(retract(rule(Cell, Id, Head, _))),
    remove_clause(Cell, Head, Id, Indicator).
remove_record(Cell, d(Id, _), Name/Arity) :-
    once(retract(declared(Cell, Id, Name, Arity, _))).

remove_clause(Cell, Head, Id, Name/Arity) :-
    goal_parts(Head, Name, Arguments),
    length(Arguments, Arity),
    own_goal(Cell, Name, Arguments, Id, Own),
    once(clause(Own, _, Reference)),
    erase(Reference).

%!  settle(+Cell:atom, +Indicator) is det.
%   Bring defined/3 and the helper clauses into line with the predicate's clauses and declarations.
settle(Cell, Name/Arity) :-
    erasing,
    findall(Old, retract(helper(Cell, Name, Arity, Old)), Found),
    sort(Found, Olds),                  % All cells share helper/4, so its index may hold one twice: see pauses.pl.
    maplist(erase, Olds),
    retractall(defined(Cell, Name, Arity)),
    length(Arguments, Arity),
    own_goal(Cell, Name, Arguments, Id, Cell:Own),
    functor(Own, Held, HeldArity),
    Head =.. [Name|Arguments],
    retractall(held_as(Head, Cell, _, _)),
    dynamic(Cell:Held/HeldArity),
    (   \+ \+ ( base(Name, Arity) ; declared(Cell, _, Name, Arity, _) ; clause(Cell:Own, _) )
    ->  assertz(defined(Cell, Name, Arity)),
        assertz(held_as(Head, Cell, Id, Own))
    ;   true
    ),
    Id = helper,
    forall(helper_body(Cell, Name, Arity, Arguments, Body),
           ( asserta(Cell:(Own :- Body), Reference),
             assertz(helper(Cell, Name, Arity, Reference))
           )).

helper_body(Cell, Name, Arity, Arguments, cell_admission:undefined(Goal)) :-
    \+ defined(Cell, Name, Arity),
    Goal =.. [Name|Arguments].
helper_body(Cell, Name, Arity, Arguments, Guard) :-
    once(declared(Cell, _, Name, Arity, table(Modes))),
    table_guard(Cell, Name, Modes, Arguments, Guard).
helper_body(Cell, Name, Arity, _, (nb_setval(cell_partial, true), fail)) :-
    once(declared(Cell, _, Name, Arity, partial)).

%!  stored_record(+Lines:string, -Record, -Names:list) is nondet.
stored_record(Lines, Record, Names) :-
    setup_call_cleanup(
        open_string(Lines, In),
        ( repeat,
          read_term(In, Record, [variable_names(Names)]),
          (   Record == end_of_file
          ->  !,
              fail
          ;   true
          )
        ),
        close(In)).

%!  write_record(+Record, +Names:list) is det.
%   Write Record's line to the current output.
write_record(Record, Names) :-
    (   ground(Record)
    ->  quoting(Quoting),
        write_term(Record, [fullstop(true), nl(true)|Quoting])
    ;   term_text(Record, Names, Text),
        format("~s.~n", [Text])
    ).

%!  reads_back(+Record, +Names:list) is semidet.
%   A line that did not would keep its cell from ever being loaded again.
reads_back(Record, Names) :-
    with_output_to(string(Line), write_record(Record, Names)),
    catch(term_string(Read, Line), error(syntax_error(_), _), fail),
    Read =@= Record.
