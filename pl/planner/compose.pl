:- module(compose,
          [ tool_names/2,               % +Draft, -Names
            compose/5,                  % +Setting, +Requests, +Scores, -Drafts, -Complete
            along/4                     % +Setting, +Requests, +Route, -Draft
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [exclude/3, foldl/4, foldl/5, include/3]).
:- use_module(library(lists), [append/3, member/2, subtract/3]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module('../../kernel/planning', [weight/3]).
:- use_module('../types/english', [function_word/1]).
:- use_module('../types/types', [produces/5]).
:- use_module(arguments, [affinity/5, arguments/5, kinship/3, share/3]).
:- use_module(routes, [routes/5]).
:- use_module(view, [admits/2, operator_contract/3, permits/3]).

/** <module> Plans for a goal in words

A beam search reads the requests in order. Each may add a tool, and before it
the steps that find an argument which the goal does not give. So tools are
chosen together: one that can take an earlier result, or the values at hand,
beats one that only sounds right. A step that policy refuses or the budget
cannot cover is never added.

A draft is draft(Score, Credits, Used, Steps), with the latest step first and
Used the places in the goal that its arguments take.
*/

beam_width(5).
margin(0.3).                            % A tool this far behind the best for a request is not tried.
deepest_lookup(2).

%!  compose(+Setting:dict, +Requests:list(dict), +Scores:dict, -Drafts:list, -Complete:boolean) is det.
%   Scores has Tool-Similarity pairs for the `whole` goal, and a list of them for `each` request.
compose(Setting0, Requests, Scores, Drafts, Complete) :-
    staged(Setting0.put(whole, Scores.whole), Requests, Setting1),
    findall(Tool-Similarity, lookup(Setting1, Tool, Similarity), Lookups),
    Setting = Setting1.put(lookups, Lookups),
    foldl(advance(Setting), Requests, Scores.each, [draft(0, 0, [], [])]-true, Beam-Complete),
    exclude(idle, Beam, Drafts).

idle(draft(_, _, _, [])).

staged(Setting0, Requests, Setting) :-
    findall(Literal,
            ( distinct(Clause, ( member(Request, Requests), Clause = Request.clause ) ),
              member(Literal, Request.literals)
            ),
            Literals),
    findall(Stem, ( member(Request, Requests), member(Stem, Request.stems) ), Stems),
    Setting = Setting0.put(_{literals: Literals, stems: Stems, mesh: Setting0.view.mesh}).

lookup(Setting, Tool, Similarity) :-
    member(Name-Similarity, Setting.whole),
    usable(Setting, Name, Tool),
    harmless(Tool).

harmless(Tool) :-
    Tool.origin \== builtin,
    ( memberchk(Tool.effect, [none, read]) -> true ; Tool.lookup == true, Tool.effect == write ).

usable(Setting, Name, Tool) :-
    operator_contract(Setting.view, Name, Tool),
    Tool.planned == true,
    admits(Setting.gate, Tool.owner).

advance(Setting, Request, Hits, Beam0-Complete0, Beam-Complete) :-
    findall(Score-Tool, candidate(Setting, Request, Hits, Tool, Score), Scored),
    aggregate_all(max(Score), member(Score-_, [0-none|Scored]), Best),
    weight(Setting.mesh, Request.kind, Threshold),
    margin(Margin),
    findall(Gain-Tool,
            ( member(Score-Tool, Scored), Score >= max(Best, Threshold) - Margin, Gain is Score - Threshold ),
            Candidates),
    Scene = Setting.put(_{request: Request, strict: false}),
    call_with_inference_limit(
        findall(Draft,
                ( member(Draft0, Beam0), member(Candidate, Candidates), served(Scene, Candidate, Draft0, Draft) ),
                New),
        Setting.effort, Result),
    (   Result == inference_limit_exceeded
    ->  Beam-Complete = Beam0-false
    ;   append(Beam0, New, All),
        sort(1, @>=, All, Sorted),
        beam_width(Width),
        Most is max(Width, Setting.k),
        findall(Draft, limit(Most, distinct(Names, ( member(Draft, Sorted), tool_names(Draft, Names) ))), Beam),
        Complete = Complete0
    ).

%!  tool_names(+Draft, -Names:list(atom)) is det.
%   Names are sorted.
tool_names(draft(_, _, _, Steps), Names) :-
    findall(Name, ( member(step(_, Tool, _), Steps), Name = Tool.name ), Unsorted),
    msort(Unsorted, Names).

%   How well Tool serves Request, going by words and meaning alone.
candidate(Setting, Request, Hits, Tool, Score) :-
    member(Name-Similarity, Hits),
    usable(Setting, Name, Tool),
    ( memberchk(Name-Context, Setting.whole) -> true ; Context = 0 ),
    exclude(idle_word, Tool.title, Title),
    share(Title, Request.stems, Here),
    share(Title, Setting.stems, Anywhere),
    ( Tool.origin == builtin -> Builtin = -1 ; Builtin = 0 ),
    weighed(Setting, [context-Context, naming-(Here + Anywhere) / 2, builtin-Builtin], Rest),
    Score is Similarity + Rest.

idle_word(Stem) :-
    ( function_word(Stem) ; Stem == get ; Stem == api ),
    !.

weighed(Setting, Features, Sum) :-
    foldl(add_feature(Setting.mesh), Features, 0, Sum).

add_feature(Mesh, Name-Amount, Sum0, Sum) :-
    weight(Mesh, Name, Weight),
    Sum is Sum0 + Weight * Amount.

%   A tool that is in the plan already serves this request too, unless the request has values of its own.
served(Scene, Gain-Tool, Draft0, Draft) :-
    Draft0 = draft(Score0, Credits, Used, Steps),
    (   member(step(_, Earlier, _), Steps),
        Earlier.name == Tool.name,
        \+ asks_again(Scene, Tool, Draft0)
    ->  Score is Score0 + Gain,
        Draft = draft(Score, Credits, Used, Steps)
    ;   deepest_lookup(Depth),
        Score is Score0 + Gain,
        supplied(Scene, Depth, Tool, draft(Score, Credits, Used, Steps), Draft)
    ).

asks_again(Scene, Tool, draft(_, _, Used, Steps)) :-
    Scene.request.kind == request,
    arguments(Scene.put(used, Used), Tool, Steps, Arguments, Places),
    \+ memberchk(_-hole, Arguments),
    subtract(Places, Used, [_|_]).

%   Add Tool as it is, or after steps that fill one of its holes, whichever scores more.
supplied(Scene, Depth, Tool, Draft0, Draft) :-
    added(Scene, Tool, Draft0, Plain),
    Plain = draft(_, _, _, [step(_, _, Arguments)|_]),
    holes(Arguments, Holes),
    (   member(Input-hole, Arguments),
        Input.basis == declared,
        typed_route(Scene, Input.type, Draft0, Draft1)
    ->  supplied(Scene, Depth, Tool, Draft1, Draft)
    ;   Depth > 0,
        findall(Score-Draft1,
                ( looked_up(Scene, Depth, Tool, Arguments, Draft0, Draft1),
                  added(Scene, Tool, Draft1, draft(Score, _, _, [step(_, _, Better)|_])),
                  holes(Better, Fewer),
                  Fewer < Holes
                ),
                Options),
        sort(1, @>=, Options, [Best-Draft1|_]),
        arg(1, Plain, Unaided),
        Best > Unaided
    ->  supplied(Scene, Depth, Tool, Draft1, Draft)
    ;   Draft = Plain
    ).

holes(Arguments, Count) :-
    aggregate_all(count, member(_-hole, Arguments), Count).

%   A person can be asked for a value of a core type. Any other is worth the steps that make it.
typed_route(Scene, Type, Draft0, Draft) :-
    Draft0 = draft(_, Credits, _, Steps),
    findall(Had, had(Scene, Steps, Had), Have),
    ( Scene.budget == unlimited -> Budget = unlimited ; Budget is Scene.budget - Credits ),
    \+ memberchk(Type, Have),
    routes(Scene.put(_{k: 1, budget: Budget}), Have, [Type], [Route], _),
    \+ ( member(Operator, Route), usable(Scene, Operator, Tool), Tool.effect == delete ),
    foldl(routed(Scene), Route, Draft0, draft(_, Spent, Used, Longer)),
    arg(1, Draft0, Score),
    Draft = draft(Score, Spent, Used, Longer).

had(Scene, _, Type) :-
    member(Type, Scene.have).
had(_, Steps, Type) :-
    member(step(_, Tool, _), Steps),
    member(Output, Tool.outputs),
    Type = Output.type.
had(Scene, _, Type) :-
    member(Type, Scene.view.core).

routed(Scene, Operator, Draft0, Draft) :-
    operator_contract(Scene.view, Operator, Tool),
    added(Scene.put(strict, true), Tool, Draft0, Draft).

%!  along(+Setting:dict, +Requests:list(dict), +Route:list, -Draft) is semidet.
%   Draft takes the steps of Route, linked by type alone.
along(Setting0, Requests, Route, Draft) :-
    staged(Setting0, Requests, Setting),
    (   Requests = [Request|_]
    ->  true
    ;   Request = _{clause: 0, around: [], stems: [], mentions: []}
    ),
    foldl(routed(Setting.put(request, Request)), Route, draft(0, 0, [], []), Draft).

looked_up(Scene, Depth, Tool, Arguments, draft(Score0, Credits, Used, Steps), Draft) :-
    findall(Promise-Lookup, promising(Scene, Tool, Arguments, Lookup, Promise), Found),
    sort(1, @>=, Found, Sorted),
    limit(4, distinct(Name, ( member(Promise-Lookup, Sorted), get_dict(name, Lookup, Name) ))),
    weighed(Scene, [producer- -1], Cost),
    Score is Score0 + Cost + Promise,
    Shallower is Depth - 1,
    supplied(Scene, Shallower, Lookup, draft(Score, Credits, Used, Steps), Draft).

%   A lookup must make what is missing, and not merely repeat what it was given.
promising(Scene, Tool, Arguments, Lookup, Promise) :-
    member(Input-hole, Arguments),
    (   member(Lookup-Similarity, Scene.lookups)
    ;   Input.role == identifier,
        limit(20, produces(Scene.mesh, Name, _, Input.type, _)),
        \+ memberchk(Name-_, Scene.whole),
        usable(Scene, Name, Lookup),
        harmless(Lookup),
        Similarity = 0
    ),
    Lookup.name \== Tool.name,
    \+ ( member(Own, Lookup.inputs), same_thing(Own, Input) ),
    aggregate_all(max(Affinity),
                  ( member(Output, Lookup.outputs), affinity(Tool, Input, Lookup, Output, Affinity) ),
                  Best),
    kinship(Tool, Lookup, Kinship),
    ( Input.role == identifier -> Best >= 0.6 ; Best >= 0.9 ),
    weighed(Scene, [context-(Similarity + (Kinship + Best - 2) / 2)], Promise).

same_thing(Input, Other) :-
    (   Input.role == identifier,
        Input.type \== ''
    ->  Input.type == Other.type
    ;   Input.stems == Other.stems
    ).

added(Scene, Tool, draft(Score0, Credits0, Used0, Steps), draft(Score, Credits, Used, [Step|Steps])) :-
    Credits is Credits0 + Tool.credits,
    ( Scene.budget == unlimited -> true ; Credits =< Scene.budget ),
    arguments(Scene.put(used, Used0), Tool, Steps, Arguments, Places),
    findall(Name-Value, ( member(Input-value(Value, _), Arguments), Input.path = [Name] ), Values),
    permits(Scene, Tool, Values),
    \+ ( member(Input-hole, Arguments), Input.path == [payload], Scene.strict == false, Steps == [] ),
    append(Places, Used0, Used),
    length([_|Steps], Number),
    Step = step(Number, Tool, Arguments),
    merit(Scene, Arguments, Merit),
    Score is Score0 + Merit.

merit(Scene, Arguments, Merit) :-
    include(required, Arguments, Required),
    length(Required, Count),
    aggregate_all(sum(Gap), ( member(Input-Source, Required), gap(Source, Input, Gap) ), Gaps),
    ( memberchk(_-value(_, own), Arguments) -> Value = 1 ; Value = 0 ),
    ( memberchk(_-link(_, _, _), Arguments) -> Link = 1 ; Link = 0 ),
    Open is -Gaps / sqrt(max(1, Count)),
    weighed(Scene, [value-max(Value, Link), link-Link, hole-Open], Merit).

required(Input-_) :-
    Input.required == @(true).

%   Nobody knows an identifier by heart.
gap(hole, Input, Gap) :-
    ( Input.role == identifier -> Gap = 2 ; Gap = 1 ).
gap(value(_, other), _, 0.5).
