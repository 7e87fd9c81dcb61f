:- module(cell_source,
          [ source_term/2,              % +Text, -Read
            goal_term/2,                % +Text, -Read
            plain_clause/3,             % +Term, -Head, -Body
            plain_goal/2,               % +Goal0, -Goal
            declarations/3,             % +Directive, +Lenient, -Declarations
            must_be_admitted/3,         % +Cell, +Goal, +Read
            locating/2                  % +Read, :Goal
          ]).
:- use_module(library(apply), [foldl/5, foldl/6, maplist/3]).
:- use_module(library(lists), [append/3, member/2, nth0/3, nth1/3]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(admission, [goal_code/4, head_refusal/2]).
:- use_module(allowed, [allowed/3, known_library/1]).
:- use_module(limits, [limit/2, must_be_small/1, refuse/2, stop/1]).
:- use_module(predicates, [goal_parts/3]).
:- use_module(tables, [table_mode/2]).

/** <module> Reading what a caller wrote

A term is read as `read(Term, Names, Positions, Text)`, so that a refusal can
name the variables and the line as they were written. Text is
`text(String, FirstLine)`.
*/

:- set_prolog_flag(optimise, true).
:- op(600, xfx, ::).
:- meta_predicate locating(+, 0).

%!  source_term(+Text, -Read) is nondet.
%   Each term of Text in turn. The last needs no full stop.
source_term(Text, read(Term, Names, Positions, Text)) :-
    Text = text(String, _),
    setup_call_cleanup(
        open_string(String, In),
        ( repeat,
          next_term(In, Text, Term, Names, Positions),
          (   Term == end_of_file
          ->  !,
              fail
          ;   briefly_written(Positions)
          ->  true
          ;   must_be_small(Term)
          )
        ),
        close(In)).

%   A term is no deeper or larger than its text is long.
briefly_written(Positions) :-
    arg(1, Positions, From),
    arg(2, Positions, To),
    limit(term_depth, Depth),
    To - From < Depth.

next_term(In, Text, Term, Names, Positions) :-
    character_count(In, Start),
    Options = [module(cell_source), variable_names(Names), subterm_positions(Positions)],
    catch(read_term(In, Term, Options), error(syntax_error(What), Where), true),
    (   var(What)
    ->  true
    ;   What == end_of_file
    ->  unfinished_term(Text, Start, Term, Options)
    ;   Where = stream(_, _, _, Offset),
        unreadable(What, Text, Offset)
    ).

unfinished_term(Text, Start, Term, Options) :-
    Text = text(String, _),
    string_concat(String, "\n.", Finished),
    setup_call_cleanup(
        open_string(Finished, In),
        ( read_string(In, Start, _),
          catch(read_term(In, Term, Options),
                error(syntax_error(What), stream(_, _, _, Offset)),
                unreadable(What, Text, Offset))
        ),
        close(In)).

unreadable(What, Text, Offset) :-
    line_at(Text, Offset, Line, Written),
    stop(unreadable(What, Written, Line)).

line_at(text(Text, First), Offset, Line, Written) :-
    string_length(Text, Length),
    Before is min(Offset, Length),
    sub_string(Text, 0, Before, _, Prefix),
    aggregate_all(count, sub_string(Prefix, _, _, _, "\n"), Breaks),
    Line is First + Breaks,
    split_string(Text, "\n", " \t\r", Lines),
    (   nth0(Breaks, Lines, Written)
    ->  true
    ;   Written = ""
    ).

%!  goal_term(+String:string, -Read) is det.
%   String holds one term, perhaps after `?-`.
goal_term(String, Read) :-
    Text = text(String, 1),
    findall(Found, source_term(Text, Found), Reads),
    (   Reads = [read(Term, Names, Positions, _)]
    ->  (   subsumes_term(?-(_), Term)
        ->  arg(1, Term, Goal),
            Positions = term_position(_, _, _, _, [Inner])
        ;   Goal = Term,
            Inner = Positions
        ),
        Read = read(Goal, Names, Inner, Text)
    ;   stop(invalid("Give exactly one goal; join several with commas."))
    ).

%!  must_be_admitted(+Cell:atom, +Goal, +Read) is det.
must_be_admitted(Cell, Goal, Read) :-
    goal_code(Cell, Goal, _, Refusals),
    (   Refusals = [refused(Part, Reason)|_]
    ->  refuse_in(Read, Part, Reason)
    ;   true
    ).

%!  locating(+Read, :Goal) is det.
%   Call Goal, and place in Read whatever it refuses.
locating(Read, Goal) :-
    catch(Goal, '$stop'(refused(Part, Reason, null)), refuse_in(Read, Part, Reason)).

%   A closure or a non-terminal is written with fewer arguments than it is called with.
refuse_in(read(Term, Names, Positions, Text), Part, Reason) :-
    (   placed(Term, Positions, Written, Offset),
        Written == Part
    ->  true
    ;   goal_parts(Part, Name, _),
        placed(Term, Positions, Written, Offset),
        goal_parts(Written, Name, _)
    ->  true
    ;   Written = Part,
        arg(1, Positions, Offset)
    ),
    line_at(Text, Offset, Line, _),
    stop(refused(Written, Reason, line(Line, Names))).

placed(Term, Positions, Term, Offset) :-
    Positions \= parentheses_term_position(_, _, _),
    arg(1, Positions, Offset).
placed(Term, parentheses_term_position(_, _, Inner), Part, Offset) :-
    placed(Term, Inner, Part, Offset).
placed({Term}, brace_term_position(_, _, Inner), Part, Offset) :-
    placed(Term, Inner, Part, Offset).
placed(Term, term_position(_, _, _, _, Inners), Part, Offset) :-
    nth1(Index, Inners, Inner),
    arg(Index, Term, Argument),
    placed(Argument, Inner, Part, Offset).

                 /*******************************
                 *            CLAUSES           *
                 *******************************/

%!  plain_clause(+Term, -Head, -Body) is det.
%   Term without its sugar: a grammar rule, a weight (`P::Head`) and `Dict.key`.
plain_clause(Term, Head, Body) :-
    (   subsumes_term((_ --> _), Term)
    ->  catch(dcg_translate_rule(Term, Clause), error(_, _), refuse(Term, grammar))
    ;   Clause = Term
    ),
    (   subsumes_term((_ :- _), Clause)
    ->  Clause = (Head0 :- Body0)
    ;   Head0 = Clause,
        Body0 = true
    ),
    weighted(Head0, Head1),
    (   head_refusal(Head1, Reason)
    ->  refuse(Head1, Reason)
    ;   fields(Head1, Head, Lookups, true),
        plain_goal(Body0, Body1),
        (   Lookups == true
        ->  Body = Body1
        ;   Body = (Body1, Lookups)
        )
    ).

weighted(Head0, Head) :-
    (   subsumes_term(_::_, Head0)
    ->  Head0 = Weight::Goal,
        (   ( var(Weight) ; number(Weight), Weight >= 0, Weight =< 1 ),
            \+ head_refusal(Goal, _)
        ->  Head = prob_rule(Goal, Weight)
        ;   refuse(Head0, weight)
        )
    ;   Head = Head0
    ).

%!  plain_goal(+Goal0, -Goal) is det.
%   Each `Dict.key` is looked up just before the innermost goal that holds it.
plain_goal(Goal0, Goal) :-
    (   compound(Goal0),
        goal_parts(Goal0, Name, Arguments0),
        length(Arguments0, Arity),
        goal_modes(Name, Arity, Modes)
    ->  foldl(plain_argument, Modes, Arguments0, Arguments, Goal, Goal1),
        Goal1 =.. [Name|Arguments]
    ;   fields(Goal0, Goal1, Goal, Goal1)
    ).

goal_modes(Name, 2, [0, 0]) :-
    memberchk(Name, [',', ;, '|', ->, *->]).
goal_modes(Name, 2, [?, 0]) :-
    memberchk(Name, [^, >>]).
goal_modes(Name, 1, [0]) :-
    memberchk(Name, [\+, not, tnot, once, ignore, call]).
goal_modes(catch, 3, [0, ?, 0]).
goal_modes(Name, Arity, Modes) :-
    allowed(Name, Arity, meta(_, Modes)).

plain_argument(Mode, Argument0, Argument, Lookups0, Lookups) :-
    (   ( Mode == 0 ; Mode == (^) ; subsumes_term(_>>_, Argument0) )
    ->  plain_goal(Argument0, Argument1),
        quantify(Mode, Argument0, Argument1, Argument),
        Lookups0 = Lookups
    ;   fields(Argument0, Argument, Lookups0, Lookups)
    ).

%   The variables that stand for fields are not among those that bagof/3 groups by.
quantify(Mode, Written, Goal0, Goal) :-
    term_variables(Written, Variables),
    term_variables(Variables-Goal0, All),
    (   Mode == (^),
        All \== Variables
    ->  append(Variables, Added, All),
        Goal = Added^Goal0
    ;   Goal = Goal0
    ).

fields(Term0, Term, Lookups0, Lookups) :-
    (   compound(Term0)
    ->  compound_name_arguments(Term0, Name, Arguments0),
        foldl(fields, Arguments0, Arguments, Lookups0, Lookups1),
        (   Name == '.',
            Arguments = [Dict, Key]
        ->  Lookups1 = (get_dict_ex(Key, Dict, Term), Lookups)
        ;   compound_name_arguments(Term, Name, Arguments),
            Lookups1 = Lookups
        )
    ;   Term = Term0,
        Lookups0 = Lookups
    ).

                 /*******************************
                 *          DIRECTIVES          *
                 *******************************/

%!  declarations(+Directive, +Lenient:boolean, -Declarations:list) is det.
%   Each is `dynamic(Name/Arity)`, `partial(Name/Arity)`, `table(Name/Arity)` or `table(ModedHead)`.
declarations(Directive, Lenient, Declarations) :-
    (   goal_parts(Directive, Kind, [Specification]),
        memberchk(Kind, [dynamic, table, partial])
    ->  findall(Declaration, declaration(Kind, Specification, Declaration), Declarations)
    ;   ( Lenient == true ; needless(Directive) )
    ->  Declarations = []
    ;   refuse(Directive, directive)
    ).

needless(Directive) :-
    nonvar(Directive),
    (   Directive = discontiguous(_)
    ;   Directive == op(600, xfx, ::)
    ;   ( Directive = use_module(library(Library)) ; Directive = use_module(library(Library), _) ),
        known_library(Library)
    ),
    !.

declaration(Kind, Specification, Declaration) :-
    (   var(Specification)
    ->  refuse(Specification, declaration)
    ;   parts(Specification, Parts)
    ->  member(Part, Parts),
        declaration(Kind, Part, Declaration)
    ;   subject(Kind, Specification, Subject, Head)
    ->  (   head_refusal(Head, Reason)
        ->  refuse(Specification, Reason)
        ;   Declaration =.. [Kind, Subject]
        )
    ;   refuse(Specification, declaration)
    ).

parts((First, Rest), [First, Rest]).
parts(Specification as _, [Specification]).
parts(List, List) :-
    is_list(List).

subject(_, Name/Arity, Name/Arity, Head) :-
    !,
    atom(Name),
    integer(Arity),
    between(0, 1000, Arity),
    functor(Head, Name, Arity).
subject(Kind, Name//Written, Subject, Head) :-
    !,
    integer(Written),
    Arity is Written + 2,
    subject(Kind, Name/Arity, Subject, Head).
subject(table, Head, Head, Head) :-
    goal_parts(Head, _, Arguments),
    maplist(table_mode, Arguments, _).
