:- module(horncell_console, []).
:- use_module(horncell, [in_cell/2]).

/** <module> Turns swipl's own toplevel into one on a cell

Only the goal is rerouted, so editing, history, `;` and the printing of answers are swipl's.
*/

:- dynamic cell/1.
:- public start/0, use/1, run/2, help/0.

start :-
    getenv('HORNCELL_CELL', Cell),
    use(Cell),
    set_prolog_flag(debug_on_error, false),             % The frames here are the client's, not the proof's.
    create_prolog_flag(backtrace, false, []),
    format(user_error, "Goals run in the cell ~q. `help.` says more, and Ctrl-D leaves.~n~n", [Cell]).

use(Cell) :-
    must_be(atom, Cell),
    retractall(cell(_)),
    assertz(cell(Cell)),
    atomic_list_concat(Parts, ~, Cell),
    atomic_list_concat(Parts, -, Shown),
    atom_concat(Shown, ' ?- ', Prompt),
    set_prolog_flag(toplevel_prompt, Prompt).

help :-
    forall(help(Goal, Meaning), format("~w~t~36|~w~n", [Goal, Meaning])).

help('Goal', 'Prove it in the cell; ; asks for the next answer.').
help('call_tool(Name, _{...}, Result)', 'Call a tool, under policy.').
help('assertz(Clause)', 'Add a fact or a rule. Also dynamic/1 and table/1.').
help('consult(File), [user]', 'Add the clauses of a file, or those typed up to Ctrl-D.').
help('retract(Fact), retractall(Fact)', 'Remove facts. abolish(Name/Arity) removes a predicate.').
help('listing, listing(Name)', 'Show clauses.').
help('use_cell(Name)', 'Go to another cell.').
help('locally(Goal)', 'Run it in this swipl.').

:- multifile user:expand_query/4.
user:expand_query(Query, Expanded, Bindings, Bindings) :-
    cell(_),
    nonvar(Query),
    (   local(Query, Goal)
    ->  Expanded = Goal
    ;   fast_term_serialized(Query-Bindings, Sealed),       % Or swipl would look up each Dict.key here.
        Expanded = horncell_console:run(Sealed, Bindings)
    ).

local(end_of_file, end_of_file).
local(halt, halt).
local(halt(Status), halt(Status)).
local(help, horncell_console:help).
local(use_cell(Cell), horncell_console:use(Cell)).
local(locally(Goal), Goal).

run(Sealed, Bindings) :-
    fast_term_serialized(Query-Names, Sealed),
    Names = Bindings,
    once(cell(Cell)),
    in_cell(Cell, Query).
