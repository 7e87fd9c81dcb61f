% The rules of the namespace `_runs`, over these facts:
%   run(Run, Status)
%   node(Run, Node, Tool, State)      State: pending, running, waiting, done, failed, unknown, skipped, blocked
%   needs(Run, Node, Earlier)
%   execution(Run, Node, ExecutionId)
%   failure(Run, Node, Code)

:- dynamic run/2, node/4, needs/3, execution/3, failure/3.
:- table depends_on/3.

node_state(Run, Node, State) :-
    node(Run, Node, _, State).

depends_on(Run, Node, Earlier) :-
    needs(Run, Node, Earlier).
depends_on(Run, Node, Earlier) :-
    depends_on(Run, Node, Between),
    needs(Run, Between, Earlier).

held_up_by(Run, Node, Cause) :-
    node_state(Run, Cause, State),
    memberchk(State, [waiting, failed, unknown]),
    depends_on(Run, Node, Cause).

needs_attention(Run, Node, State) :-
    run(Run, Status),
    Status \== cancelled,
    node_state(Run, Node, State),
    memberchk(State, [waiting, failed, unknown]).
