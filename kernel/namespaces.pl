:- module(namespaces,
          [ cell_access/5,              % +Operator, +Depth, +Use, +Namespace, -Access
            operators_namespace/1       % +Namespace
          ]).

/** <module> Whose cell a namespace names, and who may write it

A namespace is the caller's own, unless it starts with `policy/`. Such a one is the
operator's, and every account's calls are judged by it. One that starts with `_` is
written by the gateway alone.
*/

%!  operators_namespace(+Namespace:atom) is semidet.
operators_namespace(Namespace) :-
    sub_atom(Namespace, 0, _, _, 'policy/').

%!  cell_access(+Operator, +Depth:integer, +Use:oneof([read,write]), +Namespace:atom, -Access:atom) is det.
%   Access is `own` or `operators`, or else the refusal `out_of_reach` or `read_only`.
%   A nested call is refused even the operator's, since a rule that a token wrote may be what makes it.
cell_access(Operator, Depth, Use, Namespace, Access) :-
    (   operators_namespace(Namespace)
    ->  ( Operator-Depth == @(true)-0 -> Access = operators ; Access = out_of_reach )
    ;   Use == write,
        sub_atom(Namespace, 0, _, _, '_')
    ->  Access = read_only
    ;   Access = own
    ).
