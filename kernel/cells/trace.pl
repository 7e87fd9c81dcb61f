:- module(cell_trace,
          [ start_trace/0,
            uses/1,                     % +Id
            new_scope/1,                % -Scope
            keep/1,                     % +Scope
            merge/1,                    % +Scope
            share/1,                    % +Scope
            used_rules/2                % +Scope, -Ids
          ]).
:- use_module(library(pairs), [pairs_keys/2]).

/** <module> Which rules a proof really used

Every rule begins with uses/1, which backtracking undoes, so a rule that was
tried and failed leaves no mark. findall/3 and its kin backtrack over goals
that did succeed: they keep/1 the marks of each solution in a scope, and
merge/1 it afterwards. A set of marks is a dict whose keys are clause numbers.

A dict is copied to grow. So a scope is `scope(Recent, Changes, Older)`, and
only now and then are its recent marks put with the older ones.
*/

:- set_prolog_flag(optimise, true).

%!  start_trace is det.
start_trace :-
    b_setval(cell_used, used{}).

%!  uses(+Id:integer) is det.
uses(Id) :-
    b_getval(cell_used, Used0),
    (   get_dict(Id, Used0, _)
    ->  true
    ;   put_dict(Id, Used0, true, Used),
        b_setval(cell_used, Used)
    ).

%!  new_scope(-Scope) is det.
new_scope(Scope) :-
    duplicate_term(scope(used{}, 0, used{}), Scope).

%!  keep(+Scope) is det.
%   Add the marks made so far to Scope, for good.
keep(Scope) :-
    b_getval(cell_used, Used),
    arg(1, Scope, Recent0),
    (   ( Used == Recent0 ; Used :< Recent0 )
    ->  true
    ;   arg(2, Scope, Changes0),
        Changes is (Changes0 + 1) mod 128,
        nb_setarg(2, Scope, Changes),
        (   Changes == 0
        ->  kept(Scope, Older),
            nb_setarg(3, Scope, Older),
            nb_setarg(1, Scope, Used)
        ;   put_dict(Used, Recent0, Recent),
            nb_setarg(1, Scope, Recent)
        )
    ).

kept(scope(Recent, _, Older), Kept) :-
    (   Older == used{}
    ->  Kept = Recent
    ;   put_dict(Recent, Older, Kept)
    ).

%!  merge(+Scope) is det.
%   Mark what Scope has kept.
merge(Scope) :-
    kept(Scope, Kept),
    b_getval(cell_used, Used0),
    (   Kept :< Used0
    ->  true
    ;   put_dict(Kept, Used0, Used),
        b_setval(cell_used, Used)
    ).

%!  share(+Scope) is det.
%   This solution rests on the earlier ones of Scope, and later ones will rest on it.
share(Scope) :-
    b_getval(cell_used, Used),
    (   kept(Scope, Used)
    ->  true
    ;   keep(Scope),
        merge(Scope)
    ).

%!  used_rules(+Scope, -Ids:list(integer)) is det.
used_rules(Scope, Ids) :-
    kept(Scope, Kept),
    dict_pairs(Kept, _, Pairs),
    pairs_keys(Pairs, Ids).
