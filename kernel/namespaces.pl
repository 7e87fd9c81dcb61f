:- module(namespaces, [cell_access/4]). % +Operator, +Depth, +Namespace, -Access
/** <module> Whose cell a namespace names

A namespace is the caller's own, unless it starts with `policy/`. Such a one is the
operator's, and every account's calls are judged by it.
*/

%!  cell_access(+Operator, +Depth:integer, +Namespace:atom, -Access:oneof([own,operators,none])) is det.
%   A nested call is refused even the operator's, since a rule that a token wrote may be what makes it.
cell_access(Operator, Depth, Namespace, Access) :-
    (   \+ sub_atom(Namespace, 0, _, _, 'policy/')
    ->  Access = own
    ;   Operator-Depth == @(true)-0
    ->  Access = operators
    ;   Access = none
    ).
