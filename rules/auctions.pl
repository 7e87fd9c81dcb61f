% How a workspace's arbiter scores agents and picks one. The first answer stands, so a pack may change any one.

% The axes. Only the ratios of their weights matter.
auction_setting(weight(fit), 0.35).
auction_setting(weight(capability), 0.2).
auction_setting(weight(cost), 0.1).
auction_setting(weight(risk), 0.1).
auction_setting(weight(load), 0.1).
auction_setting(weight(confidence), 0.15).

auction_setting(threshold, 0.6).        % The quality that cheapest_above_threshold asks, if the task names none.
auction_setting(step, 0.9).             % What is left of a capability's score after each call on the way to it.
auction_setting(turn, 5).               % The credits that a resident is likely to spend on reading and shaping.
auction_setting(headroom, 3).           % A task with no budget holds at least so many times its likely calls.
auction_setting(likely, 0.15).          % The search score from which a goal is taken to need a tool,
auction_setting(rival, 0.7).            % if that is also this share of the best tool's.

% The risk of the worst side effect of a task, and of the most sensitive data that it reads.
auction_setting(effect(none), 0).
auction_setting(effect(read), 0.1).
auction_setting(effect(write), 0.4).
auction_setting(effect(delete), 0.8).
auction_setting(data(private), 0.2).    % Whatever a table or an upstream gives.
auction_setting(data(sensitive), 0.7).  % A sensitive type that the agent's envelope does not redact.
auction_setting(exposure(resident), 0.5).
auction_setting(exposure(external), 1). % The data leaves the gateway.

sensitive_type('core.email@1', email).
sensitive_type('core.phone@1', phone).

auction_waits_for(busy).

auction_strategy(best_total).
auction_strategy(cheapest).
auction_strategy(cheapest_above_threshold).
auction_strategy(best_value).

auction_key(best_total, Bid, Total) :-
    get_dict(total, Bid, Total).
auction_key(cheapest, Bid, [Cost, Total]) :-
    _{cost: Cost, total: Total} :< Bid.
auction_key(cheapest_above_threshold, Bid, Key) :-
    _{quality: Quality, threshold: Threshold} :< Bid,
    Quality >= Threshold,
    auction_key(cheapest, Bid, Key).
auction_key(best_value, Bid, [Value, Total]) :-
    _{quality: Quality, estimate: Estimate, total: Total} :< Bid,
    Value is Quality / Estimate.

% What a turn is made of. None of these reaches a table or an upstream but through a call that is judged too.
resident_needs(Pattern) :-
    member(Pattern, [ 'agents.orchestrate', 'agents.acquire', 'questions.read', 'library.match', 'discovery.*',
                      'inference.invoke', 'flow.into', 'frame.*', 'data.*', 'prism.focus', 'text.search',
                      'warden.scan' ]).

% These show or steer the account's other work, whose data and rights may lie outside a winner's envelope.
withheld_unless_listed(Pattern) :-
    member(Pattern, [ 'ephemerals.list', 'deliverables.list', 'deliverables.share', 'agents.trail', 'runs.*',
                      'tasks.list', 'inspect.*', 'watchtower.*', 'console.*', 'reactor.*',
                      'workspace.list', 'workspace.events', 'workspace.overview',
                      'scheduler.list', 'scheduler.get', 'scheduler.resume', 'sleep.*', 'library.import' ]).

% With these a winner could change its own terms.
withheld_from_winners(Pattern) :-
    member(Verb, [create, update, delete, join, leave, cancel, complete, call, heartbeat]),
    atom_concat('workspace.', Verb, Pattern).
