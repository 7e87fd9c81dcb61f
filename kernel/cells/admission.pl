:- module(cell_admission,
          [ clause_code/4,              % +Cell, +Body, -Code, -Called
            goal_code/4,                % +Cell, +Goal, -Code, -Refusals
            head_refusal/2,             % +Head, -Reason
            control/2,                  % ?Name, ?Arity
            grammar_goal/2,             % +Phrase, -Goal
            undefined/1,                % +Goal
            judged/2,                   % +Cell, +Goal
            judged/3, judged/4, judged/5, judged/6
          ]).
:- use_module(library(apply), [convlist/3]).
:- use_module(library(error), [instantiation_error/1, must_be/2, type_error/2]).
:- use_module(library(lists), [append/3]).
:- use_module(allowed, [allowed/3, fixed/2, reserved/2]).
:- use_module(limits, [exceed/1, final/1, limit/2, refuse/2]).
:- use_module(predicates, [defined/3, goal_parts/3, own_goal/5]).
:- use_module(tables, [conclusive/2]).
:- use_module(trace, []).

/** <module> Admission: the walker that judges every goal

What a caller wrote never runs. The walker turns it into code in which each
goal is a control construct, an entry of the allow-list, a predicate of the
cell or a refusal. A goal that is a variable is walked when it is called.

The walk is `at(Cell, When, Depth)`. A goal about to run is walked `now`, and
takes the cell's predicates as they are. A clause is walked for `later`, when
the cell may have defined a predicate, or its own version of a library's.
On the way it notes `called(Name/Arity)` and `refused(Goal, Reason)`.
*/

%!  clause_code(+Cell:atom, +Body, -Code, -Called:list) is det.
%   Code is the body to store. It may call the cell's predicates in Called.
clause_code(Cell, Body, Code, Called) :-
    walk(Body, Cell, later, Code, Notes),
    convlist(called, Notes, Called).

called(called(Indicator), Indicator).

%!  goal_code(+Cell:atom, +Goal, -Code, -Refusals:list) is det.
%   Goal is admitted if Refusals, each `refused(Part, Reason)`, is empty. Code is safe to run either way.
goal_code(Cell, Goal, Code, Refusals) :-
    walk(Goal, Cell, now, Code, Refusals).

walk(Goal, Cell, When, Code, Notes) :-
    limit(term_depth, Depth),
    goal(Goal, at(Cell, When, Depth), Code, Notes, []).

goal(Goal, at(Cell, _, _), cell_admission:judged(Cell, Goal)) -->
    { var(Goal) },
    !.
goal(Goal, at(Cell, When, Depth0), Code) -->
    { goal_parts(Goal, Name, Arguments) },
    !,
    { (   succ(Depth, Depth0)
      ->  length(Arguments, Arity)
      ;   exceed(term_depth)
      ),
      At = at(Cell, When, Depth)
    },
    (   { control(Name, Arity) }
    ->  control(Name, Arguments, At, Code)
    ;   { forbidden(Name, Reason) }
    ->  refused(Goal, Reason, Code)
    ;   predicate(When, Goal, Name/Arity, Arguments, At, Code)
    ).
goal(Goal, _, Code) -->
    refused(Goal, not_callable, Code).

refused(Goal, Reason, cell_limits:refuse(Goal, Reason)) -->
    [refused(Goal, Reason)].

forbidden(:, qualified).
forbidden('[|]', consult).
forbidden(Name, not_allowed) :-
    sub_atom(Name, 0, _, _, $).

%!  control(?Name:atom, ?Arity:integer) is nondet.
control(!, 0).
control(',', 2).
control(;, 2).
control('|', 2).
control(->, 2).
control(*->, 2).
control(\+, 1).
control(not, 1).
control(tnot, 1).
control(once, 1).
control(ignore, 1).
control(^, 2).
control(catch, 3).
control(call, Arity) :-
    between(1, 8, Arity).
control(>>, Arity) :-
    between(2, 9, Arity).

control(!, [], _, !) -->
    !.
control('|', Goals, At, Code) -->
    !,
    control(;, Goals, At, Code).
control(^, [_, Goal], At, call(Code)) -->
    !,
    goal(Goal, At, Code).
control(catch, [Goal, Catcher, Recovery], At, catch(Code, Ball, (cell_admission:caught(Ball, Catcher), Then))) -->
    !,
    goal(Goal, At, Code),
    goal(Recovery, At, Then).
control(call, [Closure|Extra], At, Code) -->
    !,
    (   { extended(Closure, Extra, Goal) }
    ->  goal(Goal, At, Inner),
        { Code = call(Inner) }
    ;   { At = at(Cell, _, _),
          Code = cell_admission:applied(Cell, Closure, Extra)
        }
    ).
control(>>, [Parameters, Body|Extra], At, cell_admission:lambda(Cell, Parameters, Body, Extra)) -->
    !,
    { At = at(Cell, _, _) },
    (   { parameters(Parameters, _, Formal),
          is_list(Formal),
          unbound_arguments(Formal, Extra, Rest)
        }
    ->  control(call, [Body|Rest], At, _)
    ;   []
    ).
control(tnot, Goals, At, Code) -->
    !,
    control(\+, Goals, At, Code).
control(Name, [Goal|Goals], At, Code) -->
    (   { memberchk(Name, [',', ;, once]) }
    ->  goal(Goal, At, First)
    ;   test(Goal, At, First)
    ),
    goals(Goals, At, Codes),
    { Code =.. [Name, First|Codes] }.

%   A goal that is its own code calls only built-ins.
test(Goal, At, Code) -->
    goal(Goal, At, Code0),
    { (   same_term(Goal, Code0)
      ->  Code = Goal
      ;   conclusive(Code0, Code)
      )
    }.

goals([], _, []) -->
    [].
goals([Goal|Goals], At, [Code|Codes]) -->
    goal(Goal, At, Code),
    goals(Goals, At, Codes).

extended(Closure, Extra, Goal) :-
    goal_parts(Closure, Name, Given),
    append(Given, Extra, Arguments),
    Goal =.. [Name|Arguments].

predicate(now, Goal, Name/Arity, Arguments, At, Code) -->
    { At = at(Cell, _, _) },
    (   { defined(Cell, Name, Arity) }
    ->  { own_goal(Cell, Name, Arguments, _, Code) }
    ;   { allowed(Name, Arity, How) }
    ->  library(How, Goal, At, Code)
    ;   { unlisted(Name, Arity, Reason) }
    ->  refused(Goal, Reason, Code)
    ;   { Code = cell_admission:undefined(Goal) }
    ).
predicate(later, Goal, Name/Arity, Arguments, At, Code) -->
    { At = at(Cell, _, _),
      own_goal(Cell, Name, Arguments, _, Own)
    },
    (   { allowed(Name, Arity, How) }
    ->  library(How, Goal, At, Library),
        (   { fixed(Name, Arity) }
        ->  { Code = Library }
        ;   { Code = (cell_predicates:defined(Cell, Name, Arity) -> Own ; Library) }
        )
    ;   [called(Name/Arity)],
        { Code = Own }
    ).

unlisted(Name, Arity, Reason) :-
    once(reserved(Name, Arity)),
    (   memberchk(Name, [assert, asserta, assertz, retract, retractall, abolish])
    ->  Reason = writes
    ;   memberchk(Name, [write, writeln, writeq, print, nl, format, print_message])
    ->  Reason = prints
    ;   Reason = not_allowed
    ).

library(plain(system), Goal, _, Goal) -->
    !.
library(plain(Module), Goal, _, Module:Goal) -->
    [].
library(text(Module), Goal, _, cell_guards:making_text(Module:Goal)) -->
    [].
library(guarded(Module), Goal, At, Module:guarded(Goal, Cell)) -->
    { At = at(Cell, _, _) },
    (   { grammar_goal(Goal, Inner) }
    ->  goal(Inner, At, _)
    ;   []
    ).
library(meta(Module, Modes), Goal, At, Code) -->
    { Goal =.. [Name|Arguments] },
    (   { unbound_quantified(Modes, Arguments, Inner) }
    ->  { At = at(Cell, _, _),
          Code = (error:must_be(nonvar, Inner), cell_admission:judged(Cell, Goal))
        }
    ;   arguments(Modes, Arguments, At, Scope, Codes),
        { Call =.. [Name|Codes],
          Code = (cell_trace:new_scope(Scope), Module:Call, cell_trace:merge(Scope))
        }
    ).

%!  grammar_goal(+Phrase, -Goal) is semidet.
%   Goal does what Phrase, a call of phrase/2 or phrase/3, does.
grammar_goal(phrase(Body, List), Goal) :-
    grammar_goal(phrase(Body, List, []), Goal).
grammar_goal(phrase(Body, List, Rest), (From = List, To = Rest, Goal)) :-
    nonvar(Body),
    catch(dcg_translate_rule((phrase --> Body), (phrase(From, To) :- Goal)), error(type_error(_, _), _), fail).

%   The free variables of a bagof/3 are not known until its goal is.
unbound_quantified([Mode|Modes], [Argument|Arguments], Inner) :-
    (   Mode == (^)
    ->  quantified(Argument, _, Inner),
        var(Inner)
    ;   unbound_quantified(Modes, Arguments, Inner)
    ).

quantified(Term, Variables, Goal) :-
    (   nonvar(Term),
        Term = Variable^Rest
    ->  Variables = [Variable|More],
        quantified(Rest, More, Goal)
    ;   Variables = [],
        Goal = Term
    ).

arguments([], [], _, _, []) -->
    [].
arguments([Mode|Modes], [Argument|Arguments], At, Scope, [Code|Codes]) -->
    argument(Mode, Argument, At, Scope, Code),
    arguments(Modes, Arguments, At, Scope, Codes).

argument(0, Goal, At, Scope, (Code, cell_trace:keep(Scope))) -->
    !,
    test(Goal, At, Code).
argument(^, Term, At, Scope, (Variables-Added)^Code) -->
    !,
    { quantified(Term, Variables, Goal) },
    argument(0, Goal, At, Scope, Code),
    { term_variables(Goal, Written),
      term_variables(Written-Code, All),
      append(Written, Added, All)
    }.
argument(Missing, Closure, At, _, cell_admission:judged(Cell, Closure)) -->
    { integer(Missing) },
    !,
    { At = at(Cell, _, _),
      length(Extra, Missing)
    },
    control(call, [Closure|Extra], At, _).
argument(Mode, Argument, _, _, Argument) -->
    { must_be(oneof([+, -, ?, *]), Mode) }.

%!  head_refusal(+Head, -Reason:atom) is semidet.
%   No clause may have this head.
head_refusal(Head, Reason) :-
    (   goal_parts(Head, Name, Arguments)
    ->  length(Arguments, Arity),
        (   forbidden(Name, Reason)
        ->  true
        ;   Name == (=>)
        ->  Reason = single_sided
        ;   ( control(Name, Arity) ; fixed(Name, Arity) ; meaningful(Name) )
        ->  Reason = redefines
        )
    ;   Reason = not_callable
    ).

%   Clauses for these mean something to Prolog's loader, which a cell would silently not do.
meaningful(Name) :-
    memberchk(Name, [:-, ?-, -->, ::, '.', end_of_file, term_expansion, goal_expansion]).

                 /*******************************
                 *          AT RUN TIME         *
                 *******************************/

:- public applied/3, caught/2, lambda/4.

%!  judged(+Cell:atom, +Goal) is nondet.
%   Call Goal in Cell, as call/N does, if it is admitted.
judged(Cell, Goal) :-
    must_be(callable, Goal),
    goal_code(Cell, Goal, Code, Refusals),
    (   Refusals = [refused(Part, Reason)|_]
    ->  refuse(Part, Reason)
    ;   call(Code)
    ).

judged(Cell, Closure, A) :- applied(Cell, Closure, [A]).
judged(Cell, Closure, A, B) :- applied(Cell, Closure, [A, B]).
judged(Cell, Closure, A, B, C) :- applied(Cell, Closure, [A, B, C]).
judged(Cell, Closure, A, B, C, D) :- applied(Cell, Closure, [A, B, C, D]).

applied(Cell, Closure, Extra) :-
    (   extended(Closure, Extra, Goal)
    ->  judged(Cell, Goal)
    ;   var(Closure)
    ->  instantiation_error(Closure)
    ;   type_error(callable, Closure)
    ).

%   As in library(yall): the lambda is copied for each call, except for the variables in `Free/`.
lambda(Cell, Parameters, Body, Extra) :-
    parameters(Parameters, Free, Formal0),
    must_be(list, Formal0),
    copy_term_nat(Free-Formal0-Body, Free-Formal-Closure),
    (   append(Formal, Rest, Extra)
    ->  applied(Cell, Closure, Rest)
    ;   unbound_arguments(Formal, Extra, _)
    ->  fail
    ;   type_error(lambda_parameters, Parameters)
    ).

parameters(Parameters, Free, Formal) :-
    (   nonvar(Parameters),
        Parameters = Free/Formal
    ->  true
    ;   Free = [],
        Formal = Parameters
    ).

unbound_arguments([], Rest, Rest).
unbound_arguments([_|Formal], [_|Extra], Rest) :-
    unbound_arguments(Formal, Extra, Rest).

caught(Ball, Catcher) :-
    (   \+ final(Ball),
        Ball = Catcher
    ->  true
    ;   throw(Ball)
    ).

%!  undefined(+Goal) is det.
%   @error existence_error(procedure, Name/Arity), or a refusal if Prolog has such a predicate.
undefined(Goal) :-
    goal_parts(Goal, Name, Arguments),
    length(Arguments, Arity),
    (   unlisted(Name, Arity, Reason)
    ->  refuse(Goal, Reason)
    ;   throw(error(existence_error(procedure, Name/Arity), Name/Arity))
    ).
