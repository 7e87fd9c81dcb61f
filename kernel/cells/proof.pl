:- module(cell_proof,
          [ query/4,                    % +Cell, +Request, +Tools, -Reply
            fired/2,                    % +Cell, -Constraints
            pattern_goal/3              % +Pattern, ?Variables, -Goal
          ]).
:- use_module(library(apply), [exclude/3, maplist/2, maplist/3]).
:- use_module(library(lists), [append/2, member/2]).
:- use_module(library(prolog_code), [comma_list/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module('../effects', [call_tool/3]).
:- use_module(admission, [goal_code/4, head_refusal/2, judged/2]).
:- use_module(explain, [explained/3]).
:- use_module(guards, [start_guards/1]).
:- use_module(hints, [hint/3]).
:- use_module(json, [json_text/2, json_value/2, term_text/3]).
:- use_module(limits, [refuse/2, stop/1]).
:- use_module(predicates, [defined/3, version/2]).
:- use_module(source, [goal_term/2, must_be_admitted/3, plain_goal/2]).
:- use_module(tables, [refresh_tables/1, start_tables/1]).
:- use_module(trace, [keep/1, new_scope/1, start_trace/0, used_rules/2]).

/** <module> Answering a query, and checking the constraints */

:- set_prolog_flag(optimise, true).

%!  query(+Cell:atom, +Request:list, +Tools, -Reply:dict) is det.
%   Request is `[Goal, Bindings, Options]` as JSON; Goal is text or a list of patterns. With the option
%   `cursor`, every page but the last is handed over through call_tool/3. See start_guards/1 for Tools.
query(Cell, [Written, Bindings0, Options0], Tools, Reply) :-
    json_value(Bindings0, Bindings),
    json_value(Options0, Options),
    goal(Written, Cell, Goal, Names0),
    bind(Bindings, Names0, Names),
    start_proof(Cell, Tools),
    row(Options, Cell, Goal, Names, Code, Row),
    new_scope(Scope),
    findall(Text, ( member(Name=_, Names), atom_string(Name, Text) ), Columns),
    hint(Cell, Written, Hint),
    Page = page(Cell, Columns, Scope, Hint),
    _{limit: Limit, cursor: Cursor} :< Options,
    (   Cursor == true
    ->  pages(Limit, Row, ( Code, keep(Scope) ), Page, Reply)
    ;   first_answers(Limit, Row, Code, Scope, Rows, More),
        page(Page, Rows, More, Reply)
    ).

start_proof(Cell, Tools) :-
    start_guards(Tools),
    start_tables(Cell),
    start_trace,
    nb_setval(cell_proving, Cell),
    nb_setval(cell_partial, false).

goal(Text, Cell, Goal, Names) :-
    string(Text),
    !,
    goal_term(Text, Read),
    Read = read(Term, Names, _, _),
    plain_goal(Term, Goal),
    must_be_admitted(Cell, Goal, Read).
goal(Patterns, _, Goal, Names) :-
    maplist(shared_pattern(Names), Patterns, Goals),
    once(length(Names, _)),
    comma_list(Goal, Goals).

shared_pattern(Names, Pattern, Goal) :-
    pattern_goal(Pattern, Names, Goal).

%!  pattern_goal(+Pattern:list, ?Names:list, -Goal) is det.
%   Pattern is `[Predicate, ["is", Json] or ["var", Name], ...]`. Names is an open list of `Name=Variable`.
pattern_goal([Predicate|Slots], Names, Goal) :-
    atom_string(Name, Predicate),
    maplist(slot(Names), Slots, Arguments),
    Goal =.. [Name|Arguments],
    (   head_refusal(Goal, _)
    ->  refuse(Goal, pattern)
    ;   true
    ).

slot(Names, [Kind, Json], Argument) :-
    (   Kind == "is"
    ->  json_value(Json, Argument)
    ;   Json == "_"
    ->  true
    ;   atom_string(Name, Json),
        memberchk(Name=Argument, Names)
    ).

bind(Bindings, Names0, Names) :-
    dict_pairs(Bindings, _, Pairs),
    maplist(bind_one(Names0), Pairs),
    exclude(hidden(Bindings), Names0, Names).

bind_one(Names, Name-Value) :-
    (   memberchk(Name=Variable, Names)
    ->  Variable = Value
    ;   format(string(Message), "The goal has no variable ~w to bind.", [Name]),
        stop(invalid(Message))
    ).

hidden(Bindings, Name=_) :-
    (   sub_atom(Name, 0, _, _, '_')
    ->  true
    ;   get_dict(Name, Bindings, _)
    ).

%   Each solution of Code binds Row: the value of each variable, and then the proof if it is wanted.
row(Options, Cell, Goal, Names, Code, Row) :-
    maplist(arg(2), Names, Values),
    (   get_dict(as_text, Options, true)
    ->  Shown = maplist(value_text(Names), Values, Fields)
    ;   Shown = true,
        Fields = Values
    ),
    (   get_dict(proof, Options, true)
    ->  Code = (explained(Cell, Goal, Proof), Shown),
        Row = [Proof|Fields]
    ;   goal_code(Cell, Goal, Solve, _),
        Code = (call(Solve), Shown),
        Row = Fields
    ).

:- public value_text/3.
value_text(Names, Value, Text) :-
    term_text(Value, Names, Text).

%   After the last answer that is wanted, one more is looked for, briefly and without calling a tool.
%   More is false only if that search ended and found none.
first_answers(Limit, Row, Code, Scope, Rows, More) :-
    State = state(0, false),
    call_cleanup(
        findall(Row, catch(counted(Code, Limit, Scope, State), Ball, cut_short(Ball, Limit, State)), Rows),
        end_probe(Limit, State)),
    arg(2, State, More).

counted(Code, Limit, Scope, State) :-
    call(Code),
    arg(1, State, Count0),
    (   Count0 == Limit
    ->  stop(probe)
    ;   Count is Count0 + 1,
        keep(Scope),
        nb_setarg(1, State, Count),
        (   Count == Limit
        ->  nb_setval(cell_tools, stop(probe)),
            set_prolog_flag(heartbeat, 100_000)
        ;   true
        )
    ).

cut_short(Ball, Limit, State) :-
    (   arg(1, State, Limit),
        Ball \== '$stop'(abandoned)
    ->  nb_setarg(2, State, true),
        fail
    ;   throw(Ball)
    ).

end_probe(Limit, State) :-
    (   arg(1, State, Limit)
    ->  set_prolog_flag(heartbeat, 0)
    ;   true
    ).

:- multifile prolog:heartbeat/0.
prolog:heartbeat :-
    stop(probe).

pages(Limit, Row, Code, Page, Reply) :-
    call_cleanup(findnsols(Limit, Row, Code, Rows), Last = true),
    (   Last == true
    ->  !,
        page(Page, Rows, false, Reply)
    ;   page(Page, Rows, true, Sent),
        json_text(Sent, Text),
        call_tool(gateway, _{text: Text}, _),
        arg(1, Page, Cell),
        refresh_tables(Cell),
        fail
    ).
pages(_, _, _, Page, Reply) :-
    page(Page, [], false, Reply).

page(page(Cell, Columns, Scope, Hint), Rows, More,
     _{columns: Columns, count: Count, values: Values, more: More, used: Used, partial: Partial, version: Version,
       hint: Hint}) :-
    length(Rows, Count),
    append(Rows, Values),
    used_rules(Scope, Used),
    nb_getval(cell_partial, Partial),
    once(version(Cell, Version)).

%!  fired(+Cell:atom, -Constraints:list(dict)) is det.
%   The first few solutions of the cell's `flux(Name)` and `flux(Name, Detail)`.
fired(Cell, Constraints) :-
    start_proof(Cell, refused),
    findall(Constraint, limit(10, distinct(Constraint, firing(Cell, Constraint))), Constraints).

firing(Cell, json{name: Name}) :-
    defined(Cell, flux, 1),
    judged(Cell, flux(Name)).
firing(Cell, json{name: Name, detail: Detail}) :-
    defined(Cell, flux, 2),
    judged(Cell, flux(Name, Detail)).
