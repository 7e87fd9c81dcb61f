:- module(roles,
          [ role_limits/3,              % +Mesh, +Role, -Limits
            role_powers/3,              % +Mesh, +Role, -Powers
            use_verdict/4,              % +Mesh, +Role, +Power, -Verdict
            spawn_verdict/5,            % +Mesh, +Role, +Depth, +Child, -Verdict
            play_weights/2              % +Mesh, -Weights
          ]).
:- use_module(library(error), [must_be/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(packs, [first_says/2, says/2]).

/** <module> What each role of a waking agent may do

An agent's calls of tools go through the chain under its role's limits. What
is no tool, such as spawning, is a power, and is asked for here. Packs speak
through these hooks, of which the first answer stands:

  - role_tools(+Role, -Patterns): the only tools that it may call.
  - role_may(+Role, -Powers): of `remember`, `hypothesize`, and spawn(Child).
  - play_weight(?Name, -Number): grants, and the weights of the model-free search.
*/

:- multifile packs:hook/1.
packs:hook(role_tools/2).
packs:hook(role_may/2).
packs:hook(play_weight/2).

%!  role_limits(+Mesh:atom, +Role:atom, -Limits:dict) is det.
%   A role that no pack knows may call nothing.
role_limits(Mesh, Role, _{tools: Patterns}) :-
    listed(Mesh, role_tools(Role, Patterns), Patterns).

listed(Mesh, Hook, List) :-
    (   first_says(Mesh, Hook)
    ->  must_be(list, List)
    ;   List = []
    ).

%!  role_powers(+Mesh:atom, +Role:atom, -Powers:list(string)) is det.
%   As an agent is told them.
role_powers(Mesh, Role, Powers) :-
    listed(Mesh, role_may(Role, Terms), Terms),
    findall(Power, ( member(Term, Terms), term_string(Term, Power) ), Powers).

%!  use_verdict(+Mesh:atom, +Role:atom, +Power, -Verdict) is det.
%   Verdict is `allow`, or the `rule`, `pack` and `message` of a refusal.
use_verdict(Mesh, Role, Power, Verdict) :-
    listed(Mesh, role_may(Role, Powers), Powers),
    (   memberchk(Power, Powers)
    ->  Verdict = allow
    ;   format(string(Message), "The role ~w may not ~w.", [Role, Power]),
        Verdict = _{rule: role_power, pack: kernel, message: Message}
    ).

%!  spawn_verdict(+Mesh:atom, +Role:atom, +Depth:nonneg, +Child:atom, -Verdict) is det.
%   As use_verdict/4, for an agent that stands Depth below the orchestrator.
spawn_verdict(Mesh, Role, Depth, Child, Verdict) :-
    first_says(Mesh, play_weight(deepest_agent, Deepest)),
    (   Depth < Deepest
    ->  use_verdict(Mesh, Role, spawn(Child), Verdict)
    ;   Verdict = _{rule: agent_depth, pack: kernel, message: "An agent this deep may spawn no other."}
    ).

%!  play_weights(+Mesh:atom, -Weights:list(pair)) is det.
play_weights(Mesh, Weights) :-
    findall(Name-Weight,
            ( distinct(Name, says(Mesh, play_weight(Name, Weight))), must_be(number, Weight) ),
            Weights).
