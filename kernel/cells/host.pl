:- module(cell_host, [serve/0]).
:- use_module(library(rlimit), [rlimit/3]).
:- use_module(library(unix), [kill/2]).
:- use_module('../effects', [first_step/2, next_step/3, start_engine/4, stop_engine/1]).
:- use_module(guards, [text_made/1]).
:- use_module(jobs, [job/3]).
:- use_module(limits, [stop/1]).

/** <module> The cell host: a process that runs what callers wrote

It reads `Verb Id` and then one line of JSON from standard input:

  - `start` a job; `resume` one that waits, with its answer;
  - `stop` one that runs; `close` one that waits.

All but `stop` are answered on one line: `Id done Json` or `Id waits Json`.
Workers step the jobs' engines. One is added whenever none is idle, so that the
operating system shares the cores between proofs, and it leaves when unneeded.

What is known of a job is recorded as `Id-Value`, under one of three keys: its
`engine`; the same as `stoppable`, once it has begun and until it is being freed;
and its `mailbox`. A transaction would hide a clause, and each look-up would pass
over those of all the jobs that ended since the last clause collection.
*/

:- public job_reply/3.

%!  serve is det.
%   Serve until standard input closes. The program's argument is its memory cap in bytes.
serve :-
    current_prolog_flag(argv, [Written]),
    atom_number(Written, Bytes),
    rlimit(data, _, Bytes),
    rlimit(core, _, 0),
    set_prolog_flag(agc_margin, 100_000),
    set_prolog_flag(autoload, false),           % Loads all libraries now, rather than inside a snapshot.
    set_stream(user_input, encoding(utf8)),
    set_stream(user_output, encoding(utf8)),
    set_stream(user_output, buffer(full)),
    prompt(_, ''),
    message_queue_create(_, [alias(steps)]),
    repeat,
    read_string(user_input, " ", "", Separator, Verb),
    (   Separator == -1
    ->  current_prolog_flag(pid, Pid),
        kill(Pid, kill)                         % halt/0 would wait for proofs that no signal reaches.
    ;   read_string(user_input, " ", "", _, Number),
        read_string(user_input, "\n", "", _, Text),
        number_string(Id, Number),
        once(dispatch(Verb, Id, Text)),
        fail
    ).

dispatch("start", Id, Text) :-
    hand_over(start(Id, Text)).
dispatch("resume", Id, Text) :-
    (   take(mailbox, Id, Queue)
    ->  thread_send_message(Queue, Text)
    ;   hand_over(resume(Id, Text))
    ).
dispatch("close", Id, _) :-
    (   take(mailbox, Id, Queue)
    ->  thread_send_message(Queue, close)
    ;   hand_over(close(Id))
    ).
dispatch("stop", Id, _) :-
    with_mutex(engines, forall(recorded(stoppable, Id-Engine), thread_signal(Engine, cell_limits:stop(abandoned)))).

take(Key, Id, Value) :-
    recorded(Key, Id-Value, Reference),
    !,
    erase(Reference).

%   The flag `idle` counts the workers that no message is yet meant for. new_engine/3 explains the mutex.
hand_over(Message) :-
    (   claim_idle
    ->  true
    ;   with_mutex(thread_slots, thread_create(work, _, [detached(true), c_stack(8_000_000)]))
    ),
    thread_send_message(steps, Message).

claim_idle :-
    flag(idle, Idle, max(0, Idle - 1)),
    Idle > 0.

work :-
    repeat,
    (   thread_get_message(steps, Message, [timeout(10)])
    ->  once(step(Message)),
        flag(idle, Idle, Idle + 1),
        fail
    ;   claim_idle
    ),
    !.

step(start(Id, Text)) :-
    start_engine(cell_host, job_reply, [Id, Text], prolog(Engine)),
    recorda(engine, Id-Engine),
    advance(Id, first_step(Engine)).
step(resume(Id, Text)) :-
    recorded(engine, Id-Engine),
    advance(Id, next_step(Engine, _{result: Text})).
step(close(Id)) :-
    send(Id, done, "{}"),
    finish(Id).

:- meta_predicate advance(+, 1).
advance(Id, Stepper) :-
    (   catch(call(Stepper, Step), _, fail),
        get_dict(step, Step, Kind),
        memberchk(Kind, [call, done])
    ->  true
    ;   Step = _{value: "{\"error\": {\"code\": \"proof_error\", \"message\": \"The proof was ended.\"}}"}
    ),
    (   get_dict(args, Step, Arguments)
    ->  get_dict(text, Arguments, Text),
        send(Id, waits, Text)
    ;   get_dict(value, Step, Text),
        send(Id, done, Text),
        finish(Id)
    ).

finish(Id) :-
    unstoppable(Id),
    forall(take(engine, Id, Engine), stop_engine(Engine)),
    sweep.

job_reply(Id, Request, Reply) :-
    engine_self(Engine),
    setup_call_cleanup(recorda(stoppable, Id-Engine), once(job(Request, converse(Id), Reply)), unstoppable(Id)),
    text_made(Made),
    string_length(Request, Length),
    flag(litter, Litter, Litter + Made + Length + 16_000).    % An ended engine is freed only with its atom.

unstoppable(Id) :-
    with_mutex(engines, ignore(take(stoppable, Id, _))).

%   Prolog collects atoms by their number, however long they are.
sweep :-
    (   get_flag(litter, Litter),
        Litter > 64_000_000
    ->  set_flag(litter, 0),
        garbage_collect_atoms,
        trim_heap
    ;   true
    ).

%   A transaction cannot suspend, so it waits in its worker.
%   No signal ends the wait: the job has been said to wait, so it must take the next message.
converse(Id, Reply, Request) :-
    sig_atomic(( message_queue_create(Queue),
                 recordz(mailbox, Id-Queue),
                 send(Id, waits, Reply),
                 thread_get_message(Queue, Request),
                 message_queue_destroy(Queue)
               )),
    (   Request == close
    ->  stop(abandoned)
    ;   true
    ).

send(Id, State, Text) :-
    with_mutex(output, ( format(user_output, "~d ~a ~s~n", [Id, State, Text]),
                         flush_output(user_output)
                       )).
