% The web console. Looking at the gateway's books there is free, and leaves no row in them.
% Only the operator also looks at content that way. Any token can use the route, and an assistant
% must not read its cells, answers and results there unmetered, unrecorded and unscreened.

unrecorded(Call) :-
    looks(Call).

unscreened(Call, results) :-            % A person reads these, so they are no reason to flag an assistant.
    looks(Call).

looks(Call) :-
    from_console(Call, _),
    tool(Call, Tool),
    memberchk(Tool, [ 'console.catalog', 'console.runs', 'console.session', 'ctc.get',
                      'inspect.execution-history', 'logic.worlds', 'lumen.usage', 'scheduler.list',
                      'skills.list', 'smart_panel.list', 'tasks.list', 'workspace.list'
                    ]).
looks(Call) :-
    from_console(Call, operator),
    tool(Call, Tool),
    memberchk(Tool, [ 'agents.trail', 'library.list', 'logic.reflect', 'operator.accounts',
                      'operator.approvals', 'scheduler.get', 'skills.get', 'upstream.list',
                      'warden.report', 'workspace.overview', 'workspace.task'
                    ]).

from_console(Call, Who) :-
    outermost(Call),
    origin(Call, builtin),
    get_dict(limits, Call, Limits),
    once(( member(Limit, Limits), get_dict(console, Limit, Who) )).
