:- module(schedule,
          [ schedule/3,                 % +Nodes, +Width, -Schedule
            advance/4,                  % +Ended, +Schedule0, -Schedule, -Turn
            failure_state/4,            % +Effect, +Code, +Outcome, -State
            resumption/4,               % +State, +Effect, +Retry, -Action
            partial_use/4,              % +Effect, +Picked, +Allowed, -Use
            open_schedule/3,            % +Nodes, +Width, -Engine
            next_turn/3                 % +Engine, +Ended, -Turn
          ]).
:- use_module(library(apply), [foldl/4, include/3, maplist/3]).
:- use_module(library(assoc), [assoc_to_keys/2, del_assoc/4, get_assoc/3, list_to_assoc/2, put_assoc/4]).
:- use_module(library(heaps), [add_to_heap/4, empty_heap/1, get_from_heap/4, heap_to_list/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(pairs), [group_pairs_by_key/2, pairs_values/2]).
:- use_module('../../kernel/effects', [new_engine/3]).

/** <module> Which nodes of a graph are ready, skipped or blocked

A node is Id-Needs, and a need is Earlier-Kind. Kind says what is wanted of Earlier:

  - `data`: that it is done. If it is skipped, so is the node.
  - `order`: that it is done or skipped.
  - an integer: that it is done and chose this branch. Otherwise the node is skipped.

An Outcome is a branch number, for a node that is done; `waiting`, which holds back only what needs the node;
or `failed`, which blocks all that has not started. A Turn is Start-Passed: the ids to start, and Id-State for
each node that is now `skipped` or `blocked`. Ready nodes start in the standard order of their ids, at
most Width at once.

Each step costs the logarithm of the graph's size for each edge that it touches.
*/

%!  schedule(+Nodes:list(pair), +Width:positive_integer, -Schedule) is det.
schedule(Nodes, Width, s(Next, Unmet, Ready, Width)) :-
    findall(Earlier-(Id-Kind), ( member(Id-Needs, Nodes), member(Earlier-Kind, Needs) ), Edges0),
    keysort(Edges0, Edges),
    group_pairs_by_key(Edges, Grouped),
    list_to_assoc(Grouped, Next),
    include(has_needs, Nodes, Later),
    maplist(counted, Later, Counts),
    list_to_assoc(Counts, Unmet),
    empty_heap(Empty),
    foldl(ready_if_free, Nodes, Empty, Ready).

has_needs(_-[_|_]).

counted(Id-Needs, Id-(Count-run)) :-
    length(Needs, Count).

ready_if_free(Id-Needs, Ready0, Ready) :-
    (   Needs == []
    ->  add_to_heap(Ready0, Id, Id, Ready)
    ;   Ready = Ready0
    ).

%!  advance(+Ended:list(pair), +Schedule0, -Schedule, -Turn:pair) is det.
%   Ended has Id-Outcome for nodes that were started. It is empty for the first turn.
advance(Ended, Schedule0, Schedule, Start-Passed) :-
    ended(Ended, Schedule0, Schedule1, Passed, []),
    started(Schedule1, Schedule, Start).

ended([], Schedule, Schedule) -->
    [].
ended([Id-Outcome|Ended], s(Next, Unmet, Ready, Free0), Schedule) -->
    { Free is Free0 + 1 },
    settled(Id, Outcome, s(Next, Unmet, Ready, Free), Schedule1),
    ended(Ended, Schedule1, Schedule).

blocked(Id) -->
    [Id-blocked].

settled(_, failed, s(Next, Unmet, Ready, Free), s(Next, None, Empty, Free)) -->
    !,
    { heap_to_list(Ready, Pairs),
      pairs_values(Pairs, Unstarted),
      assoc_to_keys(Unmet, Unready),
      list_to_assoc([], None),
      empty_heap(Empty)
    },
    foldl(blocked, Unstarted),
    foldl(blocked, Unready).
settled(Id, Outcome, Schedule0, Schedule) -->
    (   { Outcome \== waiting,
          arg(1, Schedule0, Next),
          get_assoc(Id, Next, Edges)
        }
    ->  followed(Edges, Outcome, Schedule0, Schedule)
    ;   { Schedule = Schedule0 }
    ).

followed([], _, Schedule, Schedule) -->
    [].
followed([Id-Kind|Edges], Outcome, Schedule0, Schedule) -->
    (   { arg(2, Schedule0, Unmet),
          get_assoc(Id, Unmet, Count0-Fate0)
        }
    ->  { Count is Count0 - 1,
          ( meets(Kind, Outcome) -> Fate = Fate0 ; Fate = skip )
        },
        noted(Count, Fate, Id, Schedule0, Schedule1)
    ;   { Schedule1 = Schedule0 }
    ),
    followed(Edges, Outcome, Schedule1, Schedule).

meets(order, _).
meets(data, Outcome) :- integer(Outcome).
meets(Branch, Branch).

%   A node is skipped only once all its needs have ended, so what is ordered after it stays after them.
noted(Count, Fate, Id, s(Next, Unmet0, Ready0, Free), Schedule) -->
    (   { Count > 0 }
    ->  { put_assoc(Id, Unmet0, Count-Fate, Unmet),
          Schedule = s(Next, Unmet, Ready0, Free)
        }
    ;   { del_assoc(Id, Unmet0, _, Unmet) },
        (   { Fate == run }
        ->  { add_to_heap(Ready0, Id, Id, Ready),
              Schedule = s(Next, Unmet, Ready, Free)
            }
        ;   [Id-skipped],
            settled(Id, skipped, s(Next, Unmet, Ready0, Free), Schedule)
        )
    ).

started(s(Next, Unmet, Ready0, Free0), Schedule, [Id|Ids]) :-
    Free0 > 0,
    get_from_heap(Ready0, _, Id, Ready),
    !,
    Free is Free0 - 1,
    started(s(Next, Unmet, Ready, Free), Schedule, Ids).
started(Schedule, Schedule, []).

%!  failure_state(+Effect:atom, +Code:atom, +Outcome:atom, -State:oneof([failed,unknown])) is det.
%   The state of a node whose call gave the error Code, which says Outcome of it.
failure_state(Effect, Code, Outcome, State) :-
    (   writes(Effect),
        Outcome \== not_run,
        ( Outcome == unknown ; memberchk(Code, [internal_error, store_error, unknown_task]) )
    ->  State = unknown
    ;   State = failed
    ).

%!  resumption(+State:atom, +Effect:atom, +Retry, -Action:oneof([reuse,collect,run,unknown])) is det.
%   What to do with a node that an earlier attempt left in State. A write that may have happened is never
%   sent again, even if Retry is `@(true)`.
resumption(done, _, _, reuse) :- !.
resumption(waiting, _, _, collect) :- !.
resumption(unknown, _, _, reuse) :- !.
resumption(failed, _, @(false), reuse) :- !.
resumption(running, Effect, _, unknown) :- writes(Effect), !.
resumption(_, _, _, run).

%!  partial_use(+Effect:atom, +Picked, +Allowed, -Use:oneof([pass,mark,refuse])) is det.
%   What becomes of a step that is bound to incomplete data. One record that is Picked from it is whole.
partial_use(Effect, @(true), _, pass) :- Effect \== none, !.
partial_use(Effect, _, @(false), refuse) :- writes(Effect), !.
partial_use(_, _, _, mark).

writes(write).
writes(delete).

%!  open_schedule(+Nodes:list(pair), +Width:positive_integer, -Engine) is det.
%   An engine, wrapped for janus, that keeps a schedule between turns. Destroy it when the run ends.
open_schedule(Nodes, Width, prolog(Engine)) :-
    new_engine(_, ( schedule(Nodes, Width, Schedule), turns(Schedule) ), Engine).

turns(Schedule0) :-
    engine_fetch(Ended),
    advance(Ended, Schedule0, Schedule, Turn),
    engine_yield(Turn),
    turns(Schedule).

%!  next_turn(+Engine, +Ended:list(pair), -Turn:pair) is det.
%   As advance/4.
next_turn(Engine, Ended, Turn) :-
    engine_post(Engine, Ended, Turn).
