:- module(planner,
          [ plan/2,                     % +Question, -Answer
            type_names/2                % +Caller, -Types
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [convlist/3, maplist/3]).
:- use_module(library(lists), [member/2, reverse/2, subset/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/packs', [error_text/2]).
:- use_module(compose, [along/4, compose/5, tool_names/2]).
:- use_module(obstacles, [obstacles/4]).
:- use_module(requests, [requests/2]).
:- use_module(routes, [routes/5]).
:- use_module(values, [core_type/2]).
:- use_module(view, [admits/2, offer/3, operator_contract/3, type_number/3, view/2]).

/** <module> discovery.plan

A Question is a dict: the `caller`; the `gate`, a list of integrations or [] for
all; the `budget`; `k`; the types that the caller has (`have`) and wants
(`want`); the goal's `tokens`; and `scores`, the similarities of tools to it.
With wanted types the search is by type, and otherwise by the goal.

An Answer has `plans`; `proven`, which is `all` unless the search was cut short; and
`missing`, which says what stands in the way.
*/

effort(3_000_000).                      % Inferences for a search by type, or for one request of a goal.

%!  plan(+Question:dict, -Answer:dict) is det.
%   If a pack errs, Answer has only the `problem`.
plan(Question, Answer) :-
    catch(answer(Question, Answer), error(Formal, Context),
          ( error_text(error(Formal, Context), Text), Answer = _{problem: Text} )).

answer(Question, _{plans: Plans, proven: Proven, missing: Missing}) :-
    view(Question.caller, View),
    effort(Effort),
    Setting = Question.put(_{view: View, effort: Effort}),
    requests(Question.tokens, Requests),
    (   Question.want == []
    ->  by_goal(Setting, Requests, Drafts, Proven, Missing)
    ;   by_type(Setting, Requests, Drafts, Proven, Missing)
    ),
    maplist(described, Drafts, Plans).

by_type(Setting, Requests, Drafts, Proven, Missing) :-
    findall(Type,
            ( member(Request, Requests), member(Literal, Request.literals), core_type(Literal.kind, Type) ),
            Have, Setting.have),
    routes(Setting, Have, Setting.want, Routes, Proven),
    convlist(along(Setting, Requests), Routes, Drafts),
    (   Routes == [],
        Proven == all
    ->  obstacles(Setting, Have, Setting.want, Obstacles),
        findall(Gap, limit(10, ( member(Obstacle, Obstacles), gap(Setting, Obstacle, Gap) )), Missing)
    ;   Drafts == []
    ->  findall(_{tools: Tools, why: arguments}, ( member(Route, Routes), route_tools(Route, Tools) ), Missing)
    ;   Missing = []
    ).

route_tools(Route, Tools) :-
    maplist(operator_tool, Route, Tools).

%   What is missing shows in the plan that would be best if nothing were denied and nothing cost anything.
by_goal(Setting, Requests, Drafts, Proven, Missing) :-
    compose(Setting, Requests, Setting.scores, Found, Proven),
    findall(Draft, limit(Setting.k, rival(Found, Draft)), Drafts),
    (   hindered(Setting, Found),
        compose(Setting.put(_{gate: ajar, budget: unlimited}), Requests, Setting.scores, [Ideal|_], _),
        tool_names(Ideal, Route),
        \+ ( member(draft(Score, _, _, _), Found), arg(1, Ideal, Best), Score >= Best )
    ->  findall(Gap, gap(Setting, route(Route), Gap), Gaps),
        ( Gaps == [] -> Missing = [_{tools: Route, why: arguments}] ; Missing = Gaps )
    ;   findall(Gap, unserved(Requests, Drafts, Gap), Missing)
    ).

unserved(Requests, [draft(_, _, Used, _)|_], _{request: Text, why: unserved}) :-
    member(Request, Requests),
    _{kind: request, clause: Clause, around: Tokens} :< Request,
    \+ memberchk(clause(Clause), Used),
    maplist(get_dict(text), Tokens, Words),
    atomic_list_concat(Words, ' ', Text).

%   A plan that leaves out a step of the best one, and has none in its place, does only part of the job.
rival([Best|Others], Draft) :-
    (   Draft = Best
    ;   member(Draft, Others),
        maplist(arg(1), [Best, Draft], [Top, Score]),
        Score > max(0, Top - 0.2),
        maplist(tool_names, [Best, Draft], [Tools, Own]),
        \+ subset(Tools, Own),
        \+ subset(Own, Tools)
    ).

hindered(Setting, Found) :-
    (   Found == []
    ;   Setting.budget \== unlimited
    ;   member(Tool-_, Setting.scores.whole),
        offer(Setting.view, Tool, Offer),
        Offer.verdict == deny
    ),
    !.

gap(_, type(Type, Operator), Gap) :-
    (   Operator == ''
    ->  Gap = _{type: Type, why: unmade}
    ;   operator_tool(Operator, Tool),
        Gap = _{type: Type, why: unmade, needed_by: Tool}
    ).
gap(Setting, route(Route), Gap) :-
    maplist(operator_contract(Setting.view), Route, Tools),
    (   member(Tool, Tools),
        \+ admits(Setting.gate, Tool.owner)
    *-> (   Tool.verdict == deny
        ->  Gap = _{tool: Tool.name, why: denied, rule: Tool.rule}
        ;   Gap = _{tool: Tool.name, why: left_out}
        )
    ;   aggregate_all(sum(Credits), ( member(Tool, Tools), get_dict(credits, Tool, Credits) ), Cost),
        Setting.budget \== unlimited,
        Cost > Setting.budget,
        Gap = _{credits: Cost, why: budget}
    ).

operator_tool(Operator, Tool) :-
    ( Operator = focus(_, _) -> Tool = 'prism.focus' ; Tool = Operator ).

described(draft(_, Credits, _, Reversed), _{credits: Credits, steps: Steps}) :-
    reverse(Reversed, InOrder),
    maplist(described_step, InOrder, Steps).

described_step(step(Number, Tool, Arguments), Step) :-
    maplist(described_argument, Arguments, Described),
    Step = _{number: Number, tool: Tool.name, verdict: Tool.verdict, fixed: Tool.fixed, arguments: Described}.

described_argument(Input-Source, Argument) :-
    _{path: [Name], kind: Kind, type: Type, description: Description} :< Input,
    source(Source, Input.basis, Own),
    put_dict(_{name: Name, kind: Kind, type: Type, description: Description}, Own, Argument).

source(hole, _, _{source: hole}).
source(given(_), Basis, _{source: given, basis: Basis}).
source(value(Value, _), _, _{source: guessed, value: Value}).
source(link(Step, Output, Basis), _, _{source: link, basis: Basis, step: Step, path: Path, from_kind: Kind}) :-
    _{path: Path, kind: Kind} :< Output.

%!  type_names(+Caller:dict, -Types:list(atom)) is det.
type_names(Caller, Types) :-
    view(Caller, View),
    findall(Type, type_number(View, Type, _), Types).
