% The web console. Looking at the gateway's books there is free, and leaves no row in them.

unrecorded(Call) :-
    looks(Call).

unscreened(Call, results) :-            % A person reads these, so they are no reason to flag an assistant.
    looks(Call).

looks(Call) :-
    from_console(Call),
    tool(Call, Tool),
    memberchk(Tool, [ 'agents.trail', 'console.catalog', 'console.runs', 'console.session', 'ctc.get',
                      'inspect.execution-history', 'library.list', 'logic.reflect', 'logic.worlds',
                      'lumen.usage', 'operator.accounts', 'operator.approvals', 'scheduler.get',
                      'scheduler.list', 'skills.get', 'skills.list', 'smart_panel.list', 'tasks.list',
                      'upstream.list', 'warden.report', 'workspace.list', 'workspace.overview',
                      'workspace.task'
                    ]).

from_console(Call) :-
    outermost(Call),
    origin(Call, builtin),
    get_dict(limits, Call, Limits),
    once(( member(Limit, Limits), get_dict(console, Limit, _) )).
