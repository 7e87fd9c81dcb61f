:- module(steady, [steady_pack/1]).     % +Module
:- use_module(library(apply), [maplist/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(occurs), [sub_term/2]).

/** <module> Whether a pack always says the same of the same call

The gateway keeps the kernel's answer to a question, but only if every pack in
force is steady. Any goal that is not known to be harmless, such as get_time/1 or a
variable, makes its pack unsteady.
*/

%!  steady_pack(+Module:atom) is semidet.
steady_pack(Module) :-
    forall(( current_predicate(Module:Name/Arity),
             functor(Head, Name, Arity),
             defined_in(Module, Module, Head)
           ),
           ( \+ predicate_property(Module:Head, dynamic),
             forall(clause(Module:Head, Body), ( \+ changeable(Head-Body), steady_goal(Module, Body) ))
           )).

defined_in(Home, Module, Goal) :-
    predicate_property(Module:Goal, implementation_module(Home)),
    predicate_property(Module:Goal, defined).

steady_goal(Module, Goal) :-
    callable(Goal),
    Goal \= _:_,
    (   goals_in(Goal, Goals)
    ->  maplist(steady_goal(Module), Goals)
    ;   member(Home, [Module, vocabulary, commands, sql, words, lists]),
        defined_in(Home, Module, Goal),
        \+ predicate_property(Module:Goal, meta_predicate(_))
    ->  true
    ;   functor(Goal, Name, _),
        harmless(Name)
    ).

goals_in((A, B), [A, B]).
goals_in((A ; B), [A, B]).
goals_in((A -> B), [A, B]).
goals_in((A *-> B), [A, B]).
goals_in(\+ A, [A]).
goals_in(once(A), [A]).
goals_in(forall(A, B), [A, B]).
goals_in(findall(_, A, _), [A]).
goals_in(aggregate_all(_, A, _), [A]).

harmless(Name) :-
    memberchk(Name, [ true, fail, !, =, \=, ==, \==, is, <, >, =<, >=, =:=, =\=, var, nonvar, atom, atomic, number,
                      integer, string, is_list, is_dict, get_dict, :<, memberchk, length, between, sort, msort,
                      atom_length, atom_concat, atom_string, atomic_list_concat, sub_atom, sub_string,
                      split_string, downcase_atom, string_lower ]).

%   Arithmetic that looks outside.
changeable(Term) :-
    sub_term(Part, Term),
    callable(Part),
    \+ is_dict(Part),
    functor(Part, Name, _),
    memberchk(Name, [random, random_float, cputime, realtime]).
