:- module(schedules,
          [ decided/5,                  % +Question, +Mesh, +Schedule, +Inputs, -Decision
            occurrences/4,              % +Mesh, +Schedule, +Due, -Decision
            generation/4,               % +Mesh, +Schedule, +Causes, -Decision
            action_limit/4,             % +Generation, +Tools, +Quotes, -Limit
            outcome/2,                  % +Reply, -Status
            standing/5                  % +Mesh, +Schedule, +Status, +Failures, -Decision
          ]).
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(library(lists), [append/3, max_list/2]).
:- use_module(packs, [error_text/2, first_says/2]).

/** <module> What a schedule does when it is late, busy, failing or feeding itself

Packs answer these hooks. Schedule is a dict with `account`, `tool` and `name`.

  - schedule_grace(+Schedule, -Seconds): an occurrence that is later than this was missed.
  - schedule_missed(+Schedule, -Choice): fire `once` for those that were missed, or for `all`, or `skip` them.
  - schedule_overlap(+Schedule, -Choice): `skip` an occurrence while an earlier one is open, or `queue` one.
  - schedule_failures(+Schedule, -Count): it is paused after so many in a row.
  - schedule_generations(+Schedule, -Count): how long a chain of firings that cause firings may be.

A Schedule's own `if_missed` and `if_overlapping` come before the packs.
*/

:- multifile packs:hook/1.
packs:hook(schedule_grace/2).
packs:hook(schedule_missed/2).
packs:hook(schedule_overlap/2).
packs:hook(schedule_failures/2).
packs:hook(schedule_generations/2).

%!  decided(+Question:atom, +Mesh:atom, +Schedule:dict, +Inputs:list, -Decision:dict) is det.
%   The Decision of the predicate Question below or, if a pack is at fault, a dict with the `error`.
decided(Question, Mesh, Schedule, Inputs, Decision) :-
    append([Question, Mesh, Schedule|Inputs], [Decision], Parts),
    Goal =.. Parts,
    catch(Goal, Ball, ( error_text(Ball, Text), Decision = _{error: Text} )).

%!  occurrences(+Mesh:atom, +Schedule:dict, +Due:dict, -Decision:dict) is det.
%   Due has the `count` of occurrences whose time has come, how `late` the newest is, and how many earlier
%   ones are `open`. Decision says how many of the newest `fire`, and what the `rest` are recorded as.
occurrences(Mesh, Schedule, Due, _{fire: Fire, rest: Rest}) :-
    _{count: Count, late: Late, open: Open} :< Due,
    choice(Mesh, Schedule, if_missed, schedule_missed, [once, all, skip], Missed),
    setting(Mesh, Schedule, schedule_grace, number, Grace),
    worth_firing(Missed, Count, Late, Grace, Worth),
    (   Open > 0
    ->  choice(Mesh, Schedule, if_overlapping, schedule_overlap, [skip, queue], Overlap),
        ( Overlap == queue, Open =:= 1 -> Fire is min(Worth, 1) ; Fire = 0 ),
        Rest = skipped
    ;   Fire = Worth,
        Rest = missed
    ).

worth_firing(all, Count, _, _, Count).
worth_firing(once, _, _, _, 1).
worth_firing(skip, _, Late, Grace, Worth) :-
    ( Late > Grace -> Worth = 0 ; Worth = 1 ).

%!  generation(+Mesh:atom, +Schedule:dict, +Causes:list(nonneg), -Decision:dict) is det.
%   Causes are the generations of what may have caused a firing, with 0 for anything outside the scheduler.
%   Decision has the firing's `generation`, and whether it `loops`. When both may have, a chain neither
%   grows, which would stop a busy trigger, nor starts again, which would hide a loop.
generation(Mesh, Schedule, Causes, _{generation: Generation, loops: @(Loops)}) :-
    max_list([0|Causes], Latest),
    (   memberchk(0, Causes)
    ->  Generation is max(1, Latest)
    ;   Generation is Latest + 1
    ),
    setting(Mesh, Schedule, schedule_generations, positive_integer, Most),
    ( Generation > Most -> Loops = true ; Loops = false ).

%!  action_limit(+Generation:integer, +Tools:list(atom), +Quotes, -Limit:dict) is det.
%   The Limit on a firing's call. Tools are the one that it calls and any that it hands the call on to.
%   A turn takes its goal's words as orders, so it may only read if an answer is written into them (Quotes).
action_limit(Generation, Tools, Quotes, Limit) :-
    (   Quotes == @(true),
        memberchk('agents.orchestrate', Tools)
    ->  Limit = _{generation: Generation, ceiling: read}
    ;   Limit = _{generation: Generation}
    ).

%!  outcome(+Reply:dict, -Status:atom) is det.
%   Reply has the action's `tool`, and the `status` in its body or the `code` and `outcome` of its error.
outcome(Reply, Status) :-
    (   get_dict(outcome, Reply, unknown)
    ->  Status = unknown
    ;   get_dict(code, Reply, Code)
    ->  ( memberchk(Code, [approval_required, input_required]) -> Status = held ; Status = failed )
    ;   _{tool: 'agents.orchestrate', status: failed} :< Reply
    ->  Status = failed
    ;   Status = completed
    ).

%!  standing(+Mesh:atom, +Schedule:dict, +Status:atom, +Failures:nonneg, -Decision:dict) is det.
%   After Failures in a row and a firing that ended as Status: the `failures` now, and whether to `pause`.
standing(_, _, completed, _, _{failures: 0, pause: @(false)}) :-
    !.
standing(Mesh, Schedule, _, Before, _{failures: Failures, pause: @(Pause)}) :-
    Failures is Before + 1,
    setting(Mesh, Schedule, schedule_failures, positive_integer, Most),
    ( Failures >= Most -> Pause = true ; Pause = false ).

choice(Mesh, Schedule, Own, Hook, Choices, Choice) :-
    (   get_dict(Own, Schedule, Choice),
        memberchk(Choice, Choices)
    ->  true
    ;   setting(Mesh, Schedule, Hook, oneof(Choices), Choice)
    ).

setting(Mesh, Schedule, Hook, Type, Value) :-
    Goal =.. [Hook, Schedule, Value],
    (   first_says(Mesh, Goal)
    ->  must_be(Type, Value)
    ;   existence_error(answer, Hook/2)
    ).
