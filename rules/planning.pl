% How the planner weighs a plan for a goal in words. The first answer stands, so a pack may change any one.

% How well a tool serves one request.
planning_weight(context, 0.3).          % Its similarity to the whole goal; that to the request counts 1.
planning_weight(naming, 0.4).           % The share of its name that the goal spells out.
planning_weight(builtin, 0.2).          % Against a first-party tool, whose words are general.

% What a tool must score to become a step.
planning_weight(request, 0.3).          % For a clause that asks for something.
planning_weight(aside, 0.8).            % For a statement, or an item in a list.

% How well its arguments can be filled.
planning_weight(value, 0.1).            % For taking values from its request.
planning_weight(link, 0.1).             % For taking an earlier result.
planning_weight(hole, 0.2).             % Against required arguments left open.
planning_weight(producer, 0.1).         % Against each step that is added to find an argument.

unplanned(Tool) :-
    member(Pattern, ['discovery.*', 'flow.*', 'operator.*', 'upstream.*', 'tasks.*', 'runs.*', 'toolsmith.*']),
    like(Pattern, Tool).
unplanned('prism.focus').               % It enters a plan as an adapter.
