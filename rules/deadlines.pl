% Seconds before a call moves to the background; 0 is never.

deadline(Call, 0) :-                    % These end by themselves.
    ( pure(Call) ; tool(Call, 'lease.frame') ; integration(Call, tasks), origin(Call, builtin) ).
deadline(Call, 55) :-
    ( tool(Call, 'discovery.plan') ; tool(Call, 'discovery.guide') ).
deadline(Call, 75) :-
    forwarded(Call),
    client(Call, Client),
    patience(Client, _).
deadline(Call, 50) :-                   % Most MCP client libraries give up at 60.
    forwarded(Call).
deadline(_, 35).

patience(Client, Seconds) :-
    waits(Name, Seconds),
    sub_atom(Client, _, _, _, Name).

waits(horncell, 0).                     % The command line.
waits('claude-code', 95).
waits(n8n, 85).
waits('datagrout-conduit', 25).         % It gives up at 30 on /rpc.
waits('claude-ai', 50).
waits(cursor, 50).
waits(codex, 50).
