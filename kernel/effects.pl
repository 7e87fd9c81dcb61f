:- module(effects,
          [ call_tool/3,                % +Name, +Args, -Result
            new_engine/3,               % ?Template, :Goal, -Engine
            start_engine/4,             % +Module, +Predicate, +Inputs, -Engine
            first_step/2,               % +Engine, -Step
            next_step/3,                % +Engine, +Answer, -Step
            stop_engine/1,              % +Engine
            joined/2,                   % +Lists, -Term
            run_with/3                  % :Goal, :Answerer, -Calls
          ]).
:- use_module(library(error), [must_be/2, type_error/2]).
:- use_module(library(lists), [append/2, append/3, member/2]).
:- use_module(packs, [error_text/2]).

/** <module> Prolog's one effect

A goal that calls tools runs in an engine of its own. call_tool/3 suspends the
engine, whoever drives it makes the call, and the goal goes on in direct style.
No thread waits meanwhile. A Step is a dict whose `step` is:

  - `call`, with `tool` and `args`: answer with next_step/3, giving `_{result: Result}` or `_{error: Error}`.
  - `done`, with `value`; `failed`; or `error`, with `message`, and `error` if a tool's failure went uncaught.

call_tool/3 cannot suspend inside transaction/1, snapshot/1, with_mutex/2 or with_output_to/2.
*/

:- meta_predicate new_engine(?, 0, -), run_with(0, 3, -).

%!  call_tool(+Name:atom, +Args:dict, -Result) is semidet.
%   @throws tool_error(Error) if the call fails; Error is a dict with `code` and `message`.
call_tool(Name, Args, Result) :-
    must_be(atom, Name),
    must_be(dict, Args),
    must_be_plain(Args),
    engine_yield(_{step: call, tool: Name, args: Args}),
    engine_fetch(Answer),
    (   get_dict(error, Answer, Error)
    ->  throw(tool_error(Error))
    ;   get_dict(result, Answer, Result)
    ).

%   Janus runs a term eval(...) as Python while it converts it, and crashes on a cyclic one.
must_be_plain(Term) :-
    (   acyclic_term(Term),
        plain(200, Term)
    ->  true
    ;   type_error(json_data, Term)
    ).

plain(_, Term) :-
    ( atom(Term) ; string(Term) ; integer(Term) ; float(Term) ),
    !.
plain(_, @(Constant)) :-
    !,
    atom(Constant),
    memberchk(Constant, [true, false, none]).
plain(Depth0, Term) :-
    succ(Depth, Depth0),
    (   is_dict(Term)
    ->  forall(get_dict(_, Term, Value), plain(Depth, Value))
    ;   is_list(Term),
        forall(member(Item, Term), plain(Depth, Item))
    ).

%!  start_engine(+Module:atom, +Predicate:atom, +Inputs:list, -Engine) is det.
%   Engine will find the last argument of Module:Predicate(Inputs..., Value). It is wrapped for janus.
start_engine(Module, Predicate, Inputs, prolog(Engine)) :-
    append(Inputs, [Value], Arguments),
    Goal =.. [Predicate|Arguments],
    new_engine(Step, last_step((Module:Goal, must_be_plain(Value)), Value, Step), Engine).

%!  new_engine(?Template, :Goal, -Engine) is det.
%   As engine_create/3. SWI-Prolog 9.2 takes a slot for an engine or a thread without a lock.
new_engine(Template, Goal, Engine) :-
    with_mutex(thread_slots, engine_create(Template, Goal, Engine)).

last_step(Goal, Value, Step) :-
    catch(( call(Goal)
          ->  Step = _{step: done, value: Value}
          ;   Step = _{step: failed}
          ),
          Ball,
          error_step(Ball, Step)).

error_step(tool_error(Error), _{step: error, message: Message, error: Error}) :-
    is_dict(Error),
    plain(200, Error),
    get_dict(message, Error, Message),
    !.
error_step(Ball, _{step: error, message: Message}) :-
    error_text(Ball, Message).

%!  first_step(+Engine, -Step:dict) is det.
first_step(Engine, Step) :-
    engine_next(Engine, Step).

%!  next_step(+Engine, +Answer:dict, -Step:dict) is det.
next_step(Engine, Answer, Step) :-
    engine_post(Engine, Answer, Step).

%!  stop_engine(+Engine) is det.
stop_engine(Engine) :-
    engine_destroy(Engine).

%!  joined(+Lists:list(list), -Term) is det.
%   Term is all their items, wrapped so that janus hands Python a reference to them.
joined(Lists, prolog(Items)) :-
    append(Lists, Items).

%!  run_with(:Goal, :Answerer, -Calls:list(pair)) is semidet.
%   Run Goal once without a gateway. call(Answerer, Name, Args, Answer) answers each of its Calls.
run_with(Goal, Answerer, Calls) :-
    setup_call_cleanup(
        engine_create(solved(Goal), Goal, Engine),
        ( engine_next(Engine, Step),
          answered(Step, Engine, Answerer, Goal, Calls)
        ),
        engine_destroy(Engine)).

answered(solved(Goal), _, _, Goal, []) :-
    !.
answered(Step0, Engine, Answerer, Goal, [Name-Args|Calls]) :-
    _{tool: Name, args: Args} :< Step0,
    once(call(Answerer, Name, Args, Answer)),
    next_step(Engine, Answer, Step),
    answered(Step, Engine, Answerer, Goal, Calls).
