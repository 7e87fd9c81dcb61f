% The rules of the namespace `_workspaces`, over these facts:
%   workspace(Space, Owner, Strategy)
%   agent(Space, Agent, Kind, Presence)         Kind: resident, external. Presence: here, away
%   agent_load(Space, Agent, Load, Capacity)
%   agent_credits(Space, Agent, Free, Held, Spent)
%   capability(Space, Agent, Capability)
%   task(Space, Task, Goal, Status)
%   winner(Task, Agent)
%   after(Task, Earlier)
%   failure(Task, Code)

:- dynamic workspace/3, agent/4, agent_load/4, agent_credits/5, capability/3, task/4, winner/2, after/2, failure/2.
:- table depends_on/2.

available(Space, Agent) :-
    agent(Space, Agent, _, here),
    agent_load(Space, Agent, Load, Capacity),
    Load < Capacity.

depends_on(Task, Earlier) :-
    after(Task, Earlier).
depends_on(Task, Earlier) :-
    depends_on(Task, Between),
    after(Between, Earlier).

needs_attention(Space, Task, Code) :-
    task(Space, Task, _, Status),
    Status \== cancelled,
    failure(Task, Code).
