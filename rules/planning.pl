% How the planner weighs a plan for a goal in words. The first answer stands, so a pack may change any one.

% How well a tool serves one request.
planning_weight(context, 0.3).          % Its similarity to the whole goal; that to the request counts 1.
planning_weight(naming, 0.4).           % The share of its name that the goal spells out.
planning_weight(verb, 0.2).             % For doing what the request's verb says; against doing something else.
planning_weight(kin, 0.1).              % For belonging to the same API as an earlier step.
planning_weight(builtin, 0.2).          % Against a first-party tool, whose words are general.

% What a tool must score to become a step.
planning_weight(least, 0.15).           % A tool that is less similar than this is considered only if it is named.
planning_weight(request, 0.3).          % For a clause that asks for something.
planning_weight(aside, 0.6).            % For a statement, or an item in a list.

% How well its arguments can be filled.
planning_weight(value, 0.2).            % The share of its request's values that it takes.
planning_weight(link, 0.2).             % For taking an earlier result.
planning_weight(hole, 0.2).             % Against required arguments left open.
planning_weight(producer, 0.1).         % Against each step that is added to find an argument.

unplanned(Tool) :-
    member(Pattern, ['discovery.*', 'flow.*', 'operator.*', 'upstream.*', 'tasks.*', 'runs.*', 'toolsmith.*']),
    like(Pattern, Tool).
unplanned('questions.read').            % It gives a plan, and no data.
unplanned('wake.play').                 % Its verb has many other meanings, and a play is long.
unplanned('prism.focus').               % It enters a plan as an adapter.
