% The roles of `horncell play`, and how the model-free ones search. kernel/roles.pl describes the hooks.

role_tools(Role, ['library.get', 'library.query']) :-
    memberchk(Role, [orchestrator, theorist]).
role_tools(Role, ['arc.step', 'library.get', 'library.query']) :-
    memberchk(Role, [explorer, tester, solver]).

role_may(orchestrator, [remember, spawn(explorer), spawn(theorist), spawn(tester), spawn(solver)]).
role_may(theorist, [remember, hypothesize]).
role_may(explorer, [remember, spawn(explorer)]).
role_may(tester, [remember, spawn(explorer)]).
role_may(solver, [remember, spawn(explorer), spawn(solver)]).

play_weight(deepest_agent, 3).

% Actions in one grant.
play_weight(first_look, 20).            % For the explorer that opens a level.
play_weight(explorer, 60).
play_weight(tester, 60).
play_weight(solver, 200).

% The search for new states.
play_weight(patience, 2).               % What a probe costs, beside the walk to it.
play_weight(horizon, 150).              % States looked at for one choice, once any has something to try.
play_weight(novelty, 0.5).              % Exponent: for a state in which something stands where it seldom has.
play_weight(wanderlust, 1.5).           % Exponent: for a step to where the avatar has seldom been.
play_weight(greed, 3).                  % Exponent: for a state near the goal.
play_weight(changes_kept, 24).          % Of each move, to foresee where it leads.

% Plans.
play_weight(imagination, 1200).         % Arrangements that one plan considers.
