:- module(triage, [triage/3]).          % +Tasks, +Now, -Rulings
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [member/2]).

/** <module> Whether a task is ready for an auction, and how soon

A Task is a dict: its `status`; its `priority`, `deadline` and `seq`; the `[Id, Status]` of each task that it
comes `after`; its `attempts` so far and the `most` that it gets; the `writes` that earlier winners
began; and whether it is `repeatable`.

A Ruling is a dict whose `ruling` is one of:

  - `ready`, with a `rank`: lower ones are auctioned first.
  - `hold`, for the `tasks` that have yet to complete.
  - `block`, `fail` or `expire`, with a `code` and a `message`.
*/

%!  triage(+Tasks:list(dict), +Now:number, -Rulings:list(dict)) is det.
triage(Tasks, Now, Rulings) :-
    maplist(ruling(Now), Tasks, Rulings).

ruling(Now, Task, Ruling) :-
    (   ended(Task, Now, Ending, Code, Format-Arguments)
    ->  format(string(Message), Format, Arguments),
        Ruling = _{ruling: Ending, code: Code, message: Message}
    ;   get_dict(after, Task, Earlier),
        findall(Id, ( member([Id, Status], Earlier), Status \== completed ), [First|Rest])
    ->  Ruling = _{ruling: hold, tasks: [First|Rest]}
    ;   _{priority: Priority, deadline: Deadline, seq: Seq} :< Task,
        Urgency is -Priority,
        ( number(Deadline) -> Due = Deadline ; Due is inf ),
        Ruling = _{ruling: ready, rank: [Urgency, Due, Seq]}
    ).

ended(Task, Now, expire, deadline_passed, "The task's deadline passed while it was ~w."-[Status]) :-
    _{deadline: Deadline, status: Status} :< Task,
    number(Deadline),
    Deadline =< Now.
ended(Task, _, block, dependency_failed, "It comes after ~w, which is ~w."-[Id, Status]) :-
    get_dict(after, Task, Earlier),
    member([Id, Status], Earlier),
    \+ memberchk(Status, [pending, running, completed]).
ended(Task, _, fail, interrupted, Format-[Writes]) :-
    _{writes: Writes, repeatable: @(false)} :< Task,
    Writes > 0,
    Format = "Its winner was lost after it began ~d call(s) with side effects, which may or may not have \c
              taken effect. Check before you submit it again.".
ended(Task, _, fail, lease_lapsed, "Its winner was lost ~d time(s)."-[Attempts]) :-
    _{attempts: Attempts, most: Most} :< Task,
    Attempts >= Most.
