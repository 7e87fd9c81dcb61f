:- module(planner,
          [ plan/2,                     % +Question, -Answer
            type_names/2                % +Caller, -Types
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [convlist/3, exclude/3, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, reverse/2, subset/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/packs', [error_text/2]).
:- use_module(candidates, [harmless/1, idle_word/1, usable/3]).
:- use_module(compose, [along/4, compose/5, tool_names/2]).
:- use_module(leftovers, [leftover/4]).
:- use_module(obstacles, [obstacles/4]).
:- use_module(requests, [requests/2]).
:- use_module(routes, [routes/5]).
:- use_module(values, [core_type/2]).
:- use_module(view, [admits/2, offer/3, operator_contract/3, type_number/3, view/2]).

/** <module> discovery.plan

A Question is a dict: the `caller`; the `gate`, a list of integrations or [] for
all; the `budget`; `most_steps`; `k`; the types that the caller has (`have`) and wants
(`want`); the goal's `tokens`; the Name-Stems of the tools that are `switched_off`;
and `scores`, the similarities of tools to it.
With wanted types the search is by type, and otherwise by the goal.

An Answer has `plans`, each with the `leftovers` of the goal; `proven`, which is `all`
unless the search was cut short; and `missing`, which says what stands in the way.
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
    ->  by_goal(Setting, Requests, Drafts, Proven, Gaps),
        findall(Thing, thing(Setting, Thing), Things),
        Goal = Requests-Things
    ;   by_type(Setting, Requests, Drafts, Proven, Gaps),
        Goal = []-[]                    % The goal only supplies values.
    ),
    findall(_{tool: Name, why: switched_off},
            ( member(Name-Title, Question.switched_off), once(missed(Title, Requests, Gaps)) ),
            Off),
    append(Off, Gaps, Missing),
    maplist(described(Goal), Drafts, Plans).

thing(Setting, Stem) :-
    member(Name-_, Setting.scores.whole),
    usable(Setting, Name, Tool),
    Tool.origin \== builtin,
    last(Tool.title, Stem).

%   Only its name is known. The goal spells that out, or it ends in the name of a type that nothing makes.
missed(Title0, Requests, Gaps) :-
    exclude(idle_word, Title0, Title),
    last(Title, Noun),
    (   member(Request, Requests),
        subset(Title, Request.stems)
    ;   member(Gap, Gaps),
        get_dict(type, Gap, Type),
        atom_concat('.', Noun, Part),
        sub_atom(Type, _, _, _, Part)
    ).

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
    ->  maplist(refused(Setting), Routes, Missing)
    ;   Missing = []
    ).

refused(Setting, Route, _{tools: Tools, why: Why}) :-
    maplist(operator_tool, Route, Tools),
    length(Tools, Count),
    ( Count > Setting.most_steps -> Why = too_long ; Why = arguments ).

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
    ;   Missing = []
    ).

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

described(Requests-Things, Draft, _{credits: Credits, steps: Steps, leftovers: Leftovers}) :-
    Draft = draft(_, Credits, _, Reversed),
    reverse(Reversed, InOrder),
    findall(Step, described_step(InOrder, Step), Steps),
    findall(Gap, leftover(Requests, Things, Draft, Gap), Leftovers).

described_step(Steps, Step) :-
    append(_, [step(Number, Tool, Arguments)|Later], Steps),
    maplist(described_argument, Arguments, Described),
    if_many(Arguments, [step(Number, Tool, Arguments)|Later], IfMany),
    Step = _{number: Number, tool: Tool.name, verdict: Tool.verdict, fixed: Tool.fixed, arguments: Described,
             if_many: IfMany}.

%   Nobody can confirm which row comes first. So a write must not follow from the first of several.
if_many(Arguments, Onward, IfMany) :-
    (   \+ ( member(_-link(_, Output, inferred), Arguments), memberchk(0, Output.path) )
    ->  IfMany = first
    ;   member(step(_, Tool, _), Onward),
        memberchk(Tool.effect, [write, delete]),
        \+ harmless(Tool)
    ->  IfMany = fail
    ;   IfMany = warn
    ).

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
