% What calls cost, in credits. The first answer stands, and the operator's packs are asked before this one.

base_price(Call, 0) :-                  % So that an empty account can still collect what it paid for.
    origin(Call, builtin),
    integration(Call, Suite),
    memberchk(Suite, [tasks, runs, operator, library, sleep]).
base_price(Call, 0) :-
    origin(Call, builtin),
    integration(Call, Suite),
    memberchk(Suite-Verbs, [workspace-[heartbeat, call, complete, events, task, cancel],
                            scheduler-[list, get, pause, cancel]]),
    local_name(Call, Verb),
    memberchk(Verb, Verbs).
base_price(_, 1).

premium(Call, 2) :-
    origin(Call, upstream).
