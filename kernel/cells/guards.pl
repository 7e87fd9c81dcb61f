:- module(cell_guards,
          [ start_guards/1,             % +Tools
            text_made/1                 % -Characters
          ]).
:- use_module(library(apply), [maplist/2]).
:- use_module(library(error), [existence_error/2, must_be/2, permission_error/3, type_error/2]).
:- use_module(library(lists), [append/3, sum_list/2]).
:- use_module('../effects', [call_tool/3]).
:- use_module(admission, [control/2, grammar_goal/2, judged/2]).
:- use_module(allowed, [allowed/3]).
:- use_module(json, [json_text/2, json_value/2]).
:- use_module(limits, [exceed/1, final/1, must_be_small/1, refuse/2, stop/1, within/2]).
:- use_module(predicates, [cell_clause/4, declared/5, defined/3, goal_parts/3]).
:- use_module(tables, [refresh_tables/1, under_tabling/0]).

/** <module> The built-ins that a cell gets only in a guarded form

Some would see or call beyond the cell. Others work in one step that no signal
interrupts, or make atoms, which the stack limit does not count.
*/

:- public guarded/2, making_text/1.

%!  start_guards(+Tools) is det.
%   Begin a proof, in which call_tool/3 is `allowed`, `refused` or `stop(Why)`.
start_guards(Tools) :-
    nb_setval(cell_tools, Tools),
    nb_setval(cell_text, 0).

%!  text_made(-Characters:integer) is det.
text_made(Characters) :-
    (   nb_current(cell_text, Characters)
    ->  true
    ;   Characters = 0
    ).

%!  guarded(+Goal, +Cell:atom) is nondet.
guarded(throw(Ball), _) :-
    (   final(Ball)
    ->  refuse(throw(Ball), not_allowed)
    ;   throw(Ball)
    ).
guarded(clause(Head, Body), Cell) :-
    must_be(callable, Head),
    (   kind(Head, Cell, built_in)
    ->  functor(Head, Name, Arity),
        permission_error(access, private_procedure, Name/Arity)
    ;   cell_clause(Cell, Head, Body, _)
    ).
guarded(current_predicate(Name/Arity), Cell) :-
    defined(Cell, Name, Arity).
guarded(predicate_property(Head, Property), Cell) :-
    must_be(callable, Head),
    kind(Head, Cell, Kind),
    property(Property, Kind, Head, Cell).
guarded(phrase(Body, List), Cell) :-
    guarded(phrase(Body, List, []), Cell).
guarded(phrase(Body, List, Rest), Cell) :-
    must_be(nonvar, Body),
    (   grammar_goal(phrase(Body, List, Rest), Goal)
    ->  judged(Cell, Goal)
    ;   type_error(callable, Body)
    ).
guarded(call_tool(Name, Arguments, Result), Cell) :-
    nb_getval(cell_tools, Tools),
    (   under_tabling
    ->  refuse(call_tool(Name, Arguments, Result), tabled_tool)
    ;   Tools == refused
    ->  refuse(call_tool(Name, Arguments, Result), no_tools)
    ;   Tools = stop(Why)
    ->  stop(Why)
    ;   tool_result(Name, Arguments, Cell, Result)
    ).
guarded(format(Sink, Template, Arguments), _) :-
    Goal = format(Sink, Template, Arguments),
    must_be_sink(Sink, Goal),
    must_be_small(Goal),
    must_be_plain_format(Template, Goal),
    making_text(Goal).
guarded(normalize_space(Sink, Text), _) :-
    must_be_sink(Sink, normalize_space(Sink, Text)),
    making_text(normalize_space(Sink, Text)).
guarded(atomic_list_concat(Parts, Atom), _) :-
    must_be_small(Parts),
    making_text(atomic_list_concat(Parts, Atom)).
guarded(atomic_list_concat(Parts, Separator, Atom), _) :-
    must_be_small(Parts),
    (   is_list(Parts)
    ->  length(Parts, Count),
        atom_length(Separator, Length),
        Separators is Count * Length,
        within(term_size, Separators)
    ;   true
    ),
    making_text(atomic_list_concat(Parts, Separator, Atom)).
guarded(term_to_atom(Term, Text), _) :-
    converting(Term, Text, term_to_atom(Term, Text)).
guarded(term_string(Term, Text), _) :-
    converting(Term, Text, term_string(Term, Text)).
guarded(atom_to_term(Text, Term, Names), _) :-
    converting(Term, Text, atom_to_term(Text, Term, Names)).
guarded(atom_number(Text, Number), _) :-
    must_be_short(Text),
    making_text(atom_number(Text, Number)).
guarded(number_codes(Number, Text), _) :-
    must_be_short(Text),
    number_codes(Number, Text).
guarded(number_chars(Number, Text), _) :-
    must_be_short(Text),
    number_chars(Number, Text).
guarded(number_string(Number, Text), _) :-
    must_be_short(Text),
    number_string(Number, Text).
guarded(get_dict_ex(Key, Dict, Value), _) :-
    (   compound(Key)
    ->  dict_function(Key, Dict, Value)
    ;   get_dict(Key, Dict, Found)
    *-> Value = Found
    ;   existence_error(key, Key)
    ).
guarded(assertion(Goal), Cell) :-
    (   judged(Cell, \+ Goal)
    ->  throw(error(assertion_failed(Goal), _))
    ;   true
    ).
guarded(format_time(Sink, Template, Time), _) :-
    Goal = format_time(Sink, Template, Time),
    must_be_sink(Sink, Goal),
    text_to_string(Template, Text),
    string_length(Text, Length),
    within(format_width, Length),
    (   string_codes(Text, Codes),
        append(_, [0'%, First, Second|_], Codes),
        \+ ( code_type(First, alpha), \+ code_type(First, digit) ),
        code_type(Second, digit)
    ->  exceed(format_width)            % Such a count is filled in one step.
    ;   making_text(Goal)
    ).
guarded(sumlist(Numbers, Sum), _) :-
    sum_list(Numbers, Sum).

dict_function(Function, Dict, Value) :-
    (   Function = get(Key)
    ->  get_dict(Key, Dict, Value)
    ;   Function = get(Key, Default)
    ->  (   get_dict(Key, Dict, Found)
        ->  Value = Found
        ;   Value = Default
        )
    ;   Function = put(New)
    ->  put_dict(New, Dict, Value)
    ;   Function = put(Key, New)
    ->  put_dict(Key, Dict, New, Value)
    ;   existence_error(dict_function, Function)
    ).

kind(Head, Cell, Kind) :-
    goal_parts(Head, Name, Arguments),
    length(Arguments, Arity),
    (   Name == (:)
    ->  refuse(Head, qualified)
    ;   defined(Cell, Name, Arity)
    ->  Kind = own
    ;   ( control(Name, Arity) ; allowed(Name, Arity, _) )
    ->  Kind = built_in
    ).

property(defined, _, _, _).
property(visible, _, _, _).
property(built_in, built_in, _, _).
property(static, built_in, _, _).
property(dynamic, own, _, _).
property(tabled, own, Head, Cell) :-
    functor(Head, Name, Arity),
    once(declared(Cell, _, Name, Arity, table(_))).
property(number_of_clauses(Count), own, Head, Cell) :-
    functor(Head, Name, Arity),
    functor(Any, Name, Arity),
    findall(x, cell_clause(Cell, Any, _, _), Clauses),
    length(Clauses, Count).

tool_result(Name, Arguments0, Cell, Result) :-
    must_be(text, Name),
    text_to_string(Name, Tool),
    dict_of(Arguments0, Arguments),
    must_be_small(Arguments),
    must_be_bound(Arguments),
    json_text(_{call: Tool, args: Arguments}, Request),
    call_tool(gateway, _{text: Request}, Text),
    string_length(Text, Length),
    charge(Length),
    refresh_tables(Cell),
    term_string([Outcome, Json], Text),
    json_value(Json, Answer),
    (   Outcome == "result"
    ->  Result = Answer
    ;   throw(tool_error(Answer))
    ).

dict_of(Arguments, Dict) :-
    (   is_dict(Arguments)
    ->  Dict = Arguments
    ;   is_list(Arguments)
    ->  dict_create(Dict, json, Arguments)
    ;   type_error(dict, Arguments)
    ).

%   A variable would be sent as null. The tag of a dict is not sent.
must_be_bound(Value) :-
    (   is_dict(Value)
    ->  forall(get_dict(_, Value, Member), must_be_bound(Member))
    ;   is_list(Value)
    ->  maplist(must_be_bound, Value)
    ;   must_be(ground, Value)
    ).

must_be_sink(Sink, Goal) :-
    (   nonvar(Sink),
        memberchk(Sink, [atom(_), string(_), codes(_), chars(_)])
    ->  true
    ;   refuse(Goal, prints)
    ).

%   ~@ and ~p call goals, ~W takes options that do, and a count is filled in one step.
must_be_plain_format(Template, Goal) :-
    text_to_string(Template, Text),
    string_codes(Text, Codes),
    (   phrase(plain_format(0, Width), Codes)
    ->  within(format_width, Width)
    ;   refuse(Goal, format)
    ).

plain_format(Width0, Width) -->
    (   "~"
    ->  directive(Count),
        { Width1 is Width0 + Count },
        plain_format(Width1, Width)
    ;   [_]
    ->  plain_format(Width0, Width)
    ;   { Width = Width0 }
    ).

directive(Count) -->
    (   "`"
    ->  [_],
        "t",
        { Count = 0 }
    ;   count(0, Count),
        ( ":" -> [] ; [] ),
        [Action],
        { memberchk(Action, `acdDefgiknNqrRstw|+~`) }
    ).

count(Count0, Count) -->
    (   [Code],
        { between(0'0, 0'9, Code) }
    ->  { Count1 is Count0 * 10 + Code - 0'0,
          within(format_width, Count1)
        },
        count(Count1, Count)
    ;   { Count = Count0 }
    ).

converting(Term, Text, Goal) :-
    (   var(Text)
    ->  must_be_small(Term)
    ;   must_be_short(Text),
        text_length(Text, Length),
        charge(Length)
    ),
    making_text(Goal).

%   Reading a number takes time in the square of its length.
must_be_short(Text) :-
    text_length(Text, Length),
    within(number_digits, Length).

text_length(Text, Length) :-
    (   is_list(Text)
    ->  length(Text, Length)
    ;   atomic(Text)
    ->  atom_length(Text, Length)
    ;   Length = 0
    ).

%!  making_text(:Goal) is nondet.
%   Call Goal, and charge the proof for the long atoms that it binds. Short ones are collected in time.
making_text(Goal) :-
    term_variables(Goal, Outputs),
    call(Goal),
    maplist(made, Outputs).

made(Output) :-
    (   atom(Output)
    ->  atom_length(Output, Length),
        (   Length > 64
        ->  within(term_size, Length),
            charge(Length)
        ;   true
        )
    ;   is_list(Output)
    ->  maplist(made, Output)
    ;   true
    ).

charge(Length) :-
    nb_getval(cell_text, Made0),
    Made is Made0 + Length,
    nb_setval(cell_text, Made),
    within(text_characters, Made).
