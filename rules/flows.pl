% How the steps of a flow run. kernel/flow_rules.pl describes the hooks.

hold(Call, approval_requested, "The caller asks for a person's approval.") :-
    tool(Call, 'flow.request-approval').

steps_at_once(16).

% A write may change what another tool of its integration sees, though no binding joins them.
lane(Call, Integration, Group) :-
    \+ effect(Call, none),
    integration(Call, Integration),
    (   effect(Call, read)
    ->  Group = reads
    ;   order_matters(Call)
    ->  Group = alone
    ;   tool(Call, Group)
    ).

% Two calls of such a tool do not commute.
order_matters(Call) :-
    origin(Call, builtin).
order_matters(Call) :-
    parameter(Call, Name),
    memberchk(Name, [sql, query, statement, command, cmd, script, code, action, method, path, file_path]).
order_matters(Call) :-
    tool_words(Call, Words),
    member(Word, Words),
    memberchk(Word, [browser, click, navigate, git, update, set, edit, append, move, rename]).

takes_ref(Call, Name) :-
    origin(Call, builtin),
    parameter(Call, cache_ref),
    member(Name, [payload, cache_ref, with, left, right]),
    parameter(Call, Name).
takes_ref(Call, data) :-
    tool(Call, 'prism.focus').
