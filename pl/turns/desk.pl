:- module(turn_desk,
          [ card/2,                     % +Name, -Card
            search/4,                   % +Goal, +Among, +Limit, -Cards
            certify/2,                  % +Plan, +Inputs
            run_step/5,                 % +Turn, +Step, +How, +Earlier, -Result
            digested/3,                 % +Turn, +Result0, -Result
            consult/3,                  % +Task, +Brief, -Said
            announce/2,                 % +Event, +Data
            helped/4,                   % +Turn, +Tool, +Args, -Reply
            attempt/2,                  % :Goal, -Outcome
            decline/2,                  % +Format, +Arguments
            give_up/2,                  % +Format, +Arguments
            budget/3,                   % +Turn, +Name, -Value
            kind_of/3,                  % +Turn, +Card, -Kind
            plan_behind/3               % +Ids, +Results, -Behind
          ]).
:- use_module(library(apply), [include/3, maplist/3]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/turn_rules', [tool_interstitial/3, turn_setting/4]).
:- use_module(origins, [origins/4]).

/** <module> What a turn asks of the gateway

Besides the catalog's tools, a turn calls these, which `horncell.turns.desk` answers. So data, prompts and the
trail stay in Python.

  | turn.card    | A tool's names, words, effect and parameters, if the caller may use it |
  | turn.tables  | Whether the caller has any |
  | turn.search  | The cards that discovery finds for a goal |
  | turn.certify | Validate a plan, and sign it as the turn's |
  | turn.run     | Validate and run one step, whose bindings read earlier ones |
  | turn.digest  | A result's digest: `whole`, `partial`, `shown`, and `data` or `count` and `columns` |
  | turn.consult | One model call, by inference.invoke |
  | turn.query   | logic.query, which may write nothing; no results if the caller has no such cell |
  | turn.event   | Publish an event |

A Turn is a dict: the `goal` and its `tokens`, the `mesh`, the `helpers` and the tasks with `models` that are
there, what its session asked `earlier`, and what the `previous` turn carried over. A Result is its step
(`id`, `tool`, `args`) with its `card`, `kind`, `effect`, `cache_ref`, `partial`, `bound`, and the ids of its `lineage`.
*/

:- meta_predicate attempt(0, -).

%!  card(+Name:text, -Card:dict) is semidet.
card(Name, Card) :-
    call_tool('turn.card', _{name: Name}, Card),
    is_dict(Card).

%!  search(+Goal:text, +Among:oneof([builtin, outside]), +Limit:integer, -Cards:list(dict)) is det.
search(Goal, Among, Limit, Cards) :-
    ( Among == builtin -> Builtin = true ; Builtin = false ),
    call_tool('turn.search', _{goal: Goal, builtin: @(Builtin), limit: Limit}, Cards).

%!  certify(+Plan:list(dict), +Inputs:dict) is det.
%   @throws tool_error(Error) with every fault of Plan.
certify(Plan, Inputs) :-
    call_tool('turn.certify', _{plan: Plan, inputs: Inputs}, _).

%!  run_step(+Turn, +Step:dict, +How:dict, +Earlier:list(dict), -Result:dict) is det.
%   How has the `card` of the tool and the `ceiling` on side effects. With `digest: true`, or the `room` for
%   one, Result has a digest. How may have the step's `kind`, and the origins of its arguments as `bound`.
run_step(Turn, Step, How, Earlier, Result) :-
    _{card: Card, ceiling: Ceiling} :< How,
    ( ( get_dict(kind, How, Kind) ; kind_of(Turn, Card, Kind) ) -> true ; Kind = acquire ),
    ( get_dict(bound, How, Bound) -> true ; origins(Turn, Step.args, Earlier, Bound) ),
    ( get_dict(digest, How, true) -> budget(Turn, shown_bytes, Room) ; Room = How.get(room, 0) ),
    call_tool('turn.run', _{step: Step, kind: Kind, effect: Card.effect, ceiling: Ceiling, bound: Bound, room: Room},
              Seen),
    Result = Seen.put(Step).put(_{card: Card, kind: Kind, bound: Bound}).

%!  digested(+Turn, +Result0:dict, -Result:dict) is det.
%   A model is told of Result by its `reading` if it has one, and else by its call.
digested(Turn, Result0, Result) :-
    budget(Turn, shown_bytes, Room),
    call_tool('turn.digest', _{id: Result0.id, room: Room, reading: Result0.get(reading, '')}, Digest),
    Result = Result0.put(Digest).

%!  consult(+Task:atom, +Brief:dict, -Said:dict) is det.
%   Brief may have `notes`, `tools`, `tables`, `results` and `faults`. A tool is [Name|HiddenArguments].
consult(Task, Brief, Said) :-
    Results = Brief.get(results, []),
    maplist(get_dict(id), Results, Ids),
    findall(Id, ( member(Result, Results), _{id: Id, withheld: _} :< Result ), Withheld),
    Blank = _{task: Task, notes: [], tools: [], tables: [], faults: [], withheld: Withheld},
    call_tool('turn.consult', Blank.put(Brief).put(results, Ids), Said).

%!  announce(+Event:atom, +Data:dict) is det.
announce(Event, Data) :-
    call_tool('turn.event', _{event: Event, data: Data}, _).

%!  helped(+Turn, +Tool:atom, +Args:dict, -Reply:dict) is semidet.
%   Fails if the caller does not have Tool.
helped(Turn, Tool, Args, Reply) :-
    memberchk(Tool, Turn.helpers),
    call_tool(Tool, Args, Reply).

%!  attempt(:Goal, -Outcome) is semidet.
%   Outcome is `done`, or fault(Error) if a tool failed and another try could do better.
attempt(Goal, Outcome) :-
    catch(( Goal, Outcome = done ), tool_error(Error), mendable(Error, Outcome)),
    !.

mendable(Error, fault(Error)) :-
    (   memberchk(Error.code, [insufficient_credits, approval_required, cancelled, model_error, model_timeout])
    ->  give_up("~w", [Error.message])
    ;   true
    ).

%!  decline(+Format:string, +Arguments:list).
%   End this tier, for that reason. The next is tried.
decline(Format, Arguments) :-
    format(string(Reason), Format, Arguments),
    throw(declined(Reason)).

%!  give_up(+Format:string, +Arguments:list).
%   Fail the turn, for that reason.
give_up(Format, Arguments) :-
    format(string(Reason), Format, Arguments),
    throw(given_up(Reason)).

%!  budget(+Turn, +Name:atom, -Value:number) is det.
budget(Turn, Name, Value) :-
    turn_setting(Turn.mesh, Turn.get(profile/name, defined), Name, Value).

%!  kind_of(+Turn, +Card:dict, -Kind:atom) is semidet.
%   Fails for a first-party tool that is no interstitial.
kind_of(Turn, Card, Kind) :-
    (   Card.origin == builtin
    ->  tool_interstitial(Turn.mesh, Card.name, Kind)
    ;   Kind = acquire
    ).

%!  plan_behind(+Ids:list(atom), +Results:list(dict), -Plan:list(dict)) is det.
%   The steps among Results that the ones named rest on, and those themselves.
plan_behind(Ids, Results, Plan) :-
    findall(Id, ( member(Result, Results), memberchk(Result.id, Ids), member(Id, Result.lineage) ), Needed),
    include(named(Needed), Results, Behind),
    maplist(step_of, Behind, Plan).

named(Ids, Result) :-
    memberchk(Result.id, Ids).

step_of(Result, Step) :-
    _{id: Id, tool: Tool, args: Args} :< Result,
    Step0 = _{id: Id, tool: Tool, args: Args},
    ( get_dict(if_many, Result, Picks) -> Step = Step0.put(if_many, Picks) ; Step = Step0 ).
