:- module(cell_failures, [failure/2]).  % +Ball, -Error
:- use_module(json, [json_text/2, term_text/3]).
:- use_module(limits, [limit/2]).
:- use_module(predicates, [defined/3]).

/** <module> What a caller is told when a job throws

A rule can throw any term, and Prolog's message system would run the goals in
one such as `error(format("~@", [Goal]), _)`. So the wording is all here, and a
thrown term is only ever written.
*/

%!  failure(+Ball, -Error:dict) is det.
%   Error has `code`, `message` and perhaps details.
failure('$stop'(refused(Goal, Reason, Place)), Error) =>
    (   Place = line(Line, Names)
    ->  true
    ;   Line = null,
        Names = []
    ),
    shown(Goal, Names, Text),
    reason(Reason, Why),
    refusal(Text, Line, Why, Error).
failure('$stop'(unreadable(What, Written, Line)), Error) =>
    shortened(Written, Text),
    shown(What, [], Problem),
    format(string(Why), "syntax error: ~w", [Problem]),
    refusal(Text, Line, Why, Error).
failure('$stop'(invalid(Message)), Error) =>
    Error = _{code: invalid_arguments, message: Message}.
failure('$stop'(unstratified), Error) =>
    Error = _{code: proof_error,
              message: "A tabled goal depends on itself through a negation, a condition or an aggregate, so it \c
                        has no sure answer. For a best value, table it with a mode such as cost(_, min)."}.
failure('$stop'(exceeded(Name)), Error) =>
    exceeded(Name, Error).
failure(error(resource_error(Resource), _), Error) =>
    resource(Resource, Name),
    exceeded(Name, Error).
failure(error(existence_error(procedure, Name/Arity), _), Error), atom(Name), integer(Arity) =>
    shown(Name/Arity, [], Indicator),
    (   nb_current(cell_proving, Cell),
        defined(Cell, Similar, Other),
        dwim_match(Name, Similar)
    ->  shown(Similar/Other, [], Meant),
        format(string(Hint), " Did you mean ~w?", [Meant])
    ;   Hint = ""
    ),
    format(string(Message), "Predicate not defined: ~w.~w Assert a clause for it, or declare it `:- dynamic ~w.`",
           [Indicator, Hint, Indicator]),
    Error = _{code: unknown_predicate, message: Message, predicate: Indicator}.
failure(error(representation_error(max_procedure_arity), _), Error) =>
    Error = _{code: invalid_arguments,
              message: "A predicate has at most 1,023 arguments. Choose `columns`, or load the rows by `key`."}.
failure(tool_error(Cause), Error),
    is_dict(Cause),
    get_dict(message, Cause, Said),
    atom(Said),
    catch(json_text(Cause, _), '$stop'(exceeded(_)), fail) =>
    string_concat("A tool that the proof called failed: ", Said, Message),
    Error = _{code: tool_error, message: Message, cause: Cause}.
failure(error(Formal, Context), Error) =>
    shown(Formal, [], Text),
    (   subsumes_term(context(_:_, _), Context)
    ->  Context = context(_:Indicator, _),
        shown(Indicator, [], Place),
        format(string(Message), "The proof raised ~w in ~w.", [Text, Place])
    ;   format(string(Message), "The proof raised ~w.", [Text])
    ),
    Error = _{code: proof_error, message: Message}.
failure(Ball, Error) =>
    shown(Ball, [], Text),
    format(string(Message), "The proof threw ~w, and nothing caught it.", [Text]),
    Error = _{code: proof_error, message: Message}.

refusal(Goal, Line, Why, _{code: rule_refused, message: Message, goal: Goal, line: Line, reason: Why}) :-
    (   Line == null
    ->  format(string(Message), "Refused `~w`: ~w.", [Goal, Why])
    ;   format(string(Message), "Refused `~w` on line ~d: ~w.", [Goal, Line, Why])
    ).

reason(not_allowed, "it is not on the allow-list. If it is a predicate of your own, declare it with `:- dynamic`").
reason(writes,
       "a proof does not change its cell. Use logic.assert or logic.forget, from a rule through call_tool/3").
reason(prints, "a proof has no output. Bind a variable, for example with format(atom(Text), ...)").
reason(qualified, "a module-qualified name could reach outside the cell").
reason(consult, "a list as a goal would load a file").
reason(not_callable, "it is not a goal or a head").
reason(redefines,
       "a cell cannot define a control construct, an ISO built-in, call_tool/3 or a hook of the loader").
reason(single_sided, "a cell has no `=>` rules. Write `Head :- Guard, !, Body`").
reason(directive, "the directives are dynamic, table, discontiguous and use_module of an allowed library").
reason(declaration, "a declaration takes name/arity, or for table a head of modes such as cost(_, min)").
reason(grammar, "it is not a valid grammar rule").
reason(weight, "a weight is a number from 0 to 1, on a single head").
reason(format, "a format may not use ~p, ~@, ~W, ~* or an unknown directive").
reason(unwritable, "Prolog cannot write it in a form that it reads back").
reason(pattern, "a pattern is one fact, with variables for what may vary").
reason(tabled_tool, "a tool cannot be called under tabling").
reason(no_tools, "a tool cannot be called from a constraint or inside a write").

resource(Resource, Name) :-
    (   Resource == c_stack
    ->  Name = term_depth
    ;   ( Resource == private_table_space ; Resource == table_space )
    ->  Name = table_bytes
    ;   subsumes_term(tripwire(_, _), Resource)
    ->  Name = integer_bytes
    ;   Name = stack_bytes
    ).

exceeded(Name, _{code: limit_exceeded, message: Message, limit: Name}) :-
    limit(Name, Value),
    advice(Name, Advice),
    format(string(Message), "The limit ~w (~D) was exceeded. ~w", [Name, Value, Advice]).

advice(stack_bytes,
       "If a rule recurses through cyclic data or on its left, declare it `:- table name/arity.`") :- !.
advice(table_bytes, "Recursion on the left, as in `p(X, Z) :- p(X, Y), edge(Y, Z)`, needs fewer tables.") :- !.
advice(reply_characters, "Ask for fewer answers, or aggregate in the goal.") :- !.
advice(_, "Work with smaller terms; a cyclic one has no end.").

shown(Term, Names, Text) :-
    catch(term_text(Term, Names, Whole), '$stop'(exceeded(_)), Whole = "a term too large to show"),
    shortened(Whole, Text).

shortened(Whole, Text) :-
    (   sub_string(Whole, 0, 300, _, Start)
    ->  string_concat(Start, "...", Text)
    ;   Text = Whole
    ).
