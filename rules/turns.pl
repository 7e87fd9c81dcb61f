% What a turn may spend, by its uncertainty profile. kernel/turn_rules.pl describes the hooks.

turn_budget(_, sources, 3).             % Tools that are read before anything is known of their rows.
turn_budget(_, source_score, 0.25).     % What discovery must give one that the goal does not name.
turn_budget(_, pages, 1000).            % Of one tool.
turn_budget(_, defined_from, 0.6).      % The confidence from which a goal is `defined`.
turn_budget(_, compile_from, 0.35).     % The confidence from which a goal is compiled.
turn_budget(_, workflows, 3).
turn_budget(_, workflow_repairs, 2).
turn_budget(_, argument_repairs, 1).
turn_budget(_, shown_bytes, 2000).      % A model sees a larger result only as a digest.

turn_budget(defined, tools, 5).         % That a model is offered from one search.
turn_budget(_, tools, 8).
turn_budget(defined, iterations, 12).   % Decisions of the loop.
turn_budget(open, iterations, 16).
turn_budget(exploratory, iterations, 20).
turn_budget(defined, replans, 1).       % Answers that follow one which the gate refused.
turn_budget(_, replans, 2).
turn_budget(defined, memory_tokens, 200).
turn_budget(_, memory_tokens, 500).

admits(defined, diverge, no).
admits(open, diverge, no).
admits(_, _, yes).

interstitial(Tool, Kind) :-
    member(Kind-Patterns,
           [ memory-['logic.hydrate', 'attention.*'],
             acquire-['agents.acquire', 'skills.*_*'],
             transform-['frame.*', 'data.*', 'text.*', 'math.*', 'signal.*', 'linalg.*', 'prism.focus'],
             logic-['logic.query', 'logic.reflect', 'logic.tabulate', 'logic.assert', 'logic.remember'],
             verify-['warden.scan'],
             schedule-['scheduler.*'],
             diverge-['latent.expand']
           ]),
    member(Pattern, Patterns),
    like(Pattern, Tool).
