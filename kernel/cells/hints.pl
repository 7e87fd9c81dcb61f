:- module(cell_hints, [hint/3]).        % +Cell, +Written, -Hint
:- use_module(library(lists), [member/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(allowed, [reserved/2]).
:- use_module(json, [json_value/2]).
:- use_module(predicates, [defined/3, goal_parts/3]).
:- use_module(source, [source_term/2]).

/** <module> Admitted text that probably does not mean what its writer thinks

Text that came as JSON is atoms, so a string in double quotes matches none of it,
and the proof only finds fewer answers. Reading such a string as an atom would
break grammars and split_string/4 just as silently. So it is pointed out.
*/

%!  hint(+Cell:atom, +Written, -Hint) is det.
%   Hint is a string or `null`. Written is the text of a goal or of clauses, or else patterns.
hint(Cell, Written, Hint) :-
    (   string(Written),
        once(sub_string(Written, _, _, _, "\"")),
        source_term(text(Written, 1), read(Term, _, _, _)),
        matched(Cell, Term, String),
        string(String),
        json_value(String, Atom),
        atom(Atom)
    ->  (   atom_length(Atom, Length), Length < 80
        ->  Shown = Atom
        ;   Shown = 'Text'
        ),
        format(string(Hint), "\"~w\" is a Prolog string. Text from JSON or a table is an atom, and never equals it. \c
                              To match that, write ~q.", [Shown, Shown])
    ;   Hint = null
    ).

%   Value is compared, or is an argument of what may be a predicate of the cell.
matched(Cell, Term, Value) :-
    sub_term(Goal, Term),
    goal_parts(Goal, Name, Arguments),
    length(Arguments, Arity),
    (   memberchk(Name, [member, memberchk]),
        Arguments = [_, Values],
        is_list(Values)
    ->  member(Value, Values)
    ;   (   memberchk(Name, [=, \=, ==, \==])
        ;   defined(Cell, Name, Arity)
        ;   sub_atom(Name, 0, 1, _, First), char_type(First, lower), \+ reserved(Name, Arity)
        )
    ->  member(Value, Arguments)
    ).
