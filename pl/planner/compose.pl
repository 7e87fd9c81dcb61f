:- module(compose,
          [ tool_names/2,               % +Draft, -Names
            compose/5,                  % +Setting, +Requests, +Scores, -Drafts, -Proven
            along/4                     % +Setting, +Requests, +Route, -Draft
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [exclude/3, foldl/4, foldl/5]).
:- use_module(library(lists), [append/3, last/2, max_list/2, member/2, subtract/3, sum_list/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module('../types/types', [produces/5]).
:- use_module(arguments, [affinity/5, arguments/5, kinship/3, share/3]).
:- use_module(candidates, [harmless/1, idle_word/1, shortlist/4, usable/3, weighed/3]).
:- use_module(routes, [routes/5]).
:- use_module(view, [operator_contract/3, permits/3]).

/** <module> Plans for a goal in words

A beam search reads the requests in order. Each may add a tool, and before it
the steps that find an argument which the goal does not give. So tools are
chosen together: one that can take an earlier result, or the values at hand,
beats one that only sounds right. A step that policy refuses or the budget
cannot cover is never added.

A draft is draft(Score, Credits, Used, Steps), with the latest step first and
Used the places in the goal that its arguments take and the clauses that it serves.
*/

beam_width(5).
deepest_lookup(2).

%!  compose(+Setting:dict, +Requests:list(dict), +Scores:dict, -Drafts:list, -Proven:oneof([all,none])) is det.
%   Scores has Tool-Similarity pairs for the `whole` goal, and lists of them for `each` request.
compose(Setting0, Requests, Scores, Drafts, Proven) :-
    staged(Setting0.put(whole, Scores.whole), Requests, Setting1),
    findall(Tool-Similarity, lookup(Setting1, Tool, Similarity), Lookups),
    length(Requests, Count),
    Effort is Setting1.effort // max(1, Count // 5),
    Setting = Setting1.put(_{lookups: Lookups, effort: Effort}),
    foldl(advance(Setting), Requests, Scores.each, [draft(0, 0, [], [])]-all, Beam-Proven),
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

advance(Setting, Request, Hits, Beam0-Proven0, Beam-Proven) :-
    shortlist(Setting, Request, Hits, Candidates),
    Scene = Setting.put(_{request: Request, strict: false}),
    call_with_inference_limit(
        findall(Draft,
                ( member(Draft0, Beam0),
                  (   member(Candidate, Candidates),
                      served(Scene, Candidate, Draft0, draft(Score, Credits, Used, Steps))
                  ;   answered(Scene, Draft0, draft(Score, Credits, Used, Steps))
                  ),
                  Draft = draft(Score, Credits, [clause(Request.clause)|Used], Steps)
                ),
                New),
        Setting.effort, Result),
    (   Result == inference_limit_exceeded
    ->  Beam-Proven = Beam0-none
    ;   append(Beam0, New, All),
        sort(1, @>=, All, Sorted),
        beam_width(Width),
        Most is max(Width, Setting.k),
        findall(Draft, limit(Most, distinct(Names, ( member(Draft, Sorted), tool_names(Draft, Names) ))), Beam),
        Proven = Proven0
    ).

%!  tool_names(+Draft, -Names:list(atom)) is det.
%   Names are sorted.
tool_names(draft(_, _, _, Steps), Names) :-
    findall(Name, ( member(step(_, Tool, _), Steps), Name = Tool.name ), Unsorted),
    msort(Unsorted, Names).

%   A tool that is in the plan already serves this request too, unless the request has values of its own.
%   An aside adds a tool only for a word of its name that the plan does not yet account for: the last
%   word, or any if the plan uses its API. It adds none that writes, unless its clause's verb says so.
served(Scene, Gain-Tool, Draft0, Draft) :-
    Draft0 = draft(Score0, Credits, Used, Steps),
    (   member(step(_, Earlier, _), Steps),
        Earlier.name == Tool.name,
        \+ asks_again(Scene, Tool, Draft0)
    ->  Scene.request.kind == request,
        Score is Score0 + Gain / 2,
        Draft = draft(Score, Credits, Used, Steps)
    ;   ( Scene.request.kind == request -> true ; unaccounted(Scene.request, Tool, Steps) ),
        ( member(step(_, Earlier, _), Steps), kinship(Tool, Earlier, 1) -> Kin = 1 ; Kin = 0 ),
        weighed(Scene, [kin-Kin], Bonus),
        Score is Score0 + Gain + Bonus,
        deepest_lookup(Depth),
        supplied(Scene.put(asked, true), Depth, Tool, draft(Score, Credits, Used, Steps), Draft)
    ).

%   "And tell me its rating" needs no step if the last result has a rating.
answered(Scene, draft(Score0, Credits, Used, Steps), draft(Score, Credits, Used, Steps)) :-
    _{kind: request, action: find, stems: Stems, literals: []} :< Scene.request,
    Steps = [step(_, Tool, _)|_],
    findall(Stem, ( member(Output, Tool.outputs), member(Stem, Output.stems) ), Fields),
    exclude(idle_word, Stems, [_Verb|Asked]),
    share(Asked, Fields, Share),
    Share > 0,
    weighed(Scene, [naming-Share], Gain),
    Score is Score0 + Gain.

asks_again(Scene, Tool, draft(_, _, Used, Steps)) :-
    Scene.request.kind == request,
    arguments(Scene.put(used, Used), Tool, Steps, Arguments, fill(Places, _)),
    \+ memberchk(_-hole, Arguments),
    \+ memberchk(_-value(_, other), Arguments),
    subtract(Places, Used, [_|_]).

unaccounted(Request, Tool, Steps) :-
    ( harmless(Tool) -> true ; Tool.effect == none -> true ; Tool.action == Request.action ),
    exclude(idle_word, Tool.title, Title),
    (   member(step(_, Kin, _), Steps),
        kinship(Tool, Kin, 1)
    ->  member(Stem, Title)
    ;   last(Title, Stem)
    ),
    memberchk(Stem, Request.stems),
    \+ ( member(step(_, Earlier, _), Steps),
         member(Field, [_{stems: Earlier.title}|Earlier.inputs]),
         memberchk(Stem, Field.stems)
       ),
    !.

%   Add Tool as it is, or after steps that fill one of its holes, whichever scores more.
supplied(Scene, Depth, Tool, Draft0, Draft) :-
    added(Scene, Tool, Draft0, Plain),
    Plain = draft(_, _, _, [step(_, _, Arguments)|_]),
    holes(Arguments, Holes),
    (   member(Input-hole, Arguments),
        Input.basis == declared,
        typed_route(Scene, Input.type, Draft0, Draft1),
        added(Scene, Tool, Draft1, draft(_, _, _, Routed)),
        \+ arbitrary(Draft0, Routed)
    ->  supplied(Scene, Depth, Tool, Draft1, Draft)
    ;   Depth > 0,
        findall(Score-Draft1,
                ( looked_up(Scene, Depth, Tool, Arguments, Draft0, Draft1),
                  added(Scene, Tool, Draft1, draft(Score, _, _, Longer)),
                  \+ arbitrary(Draft0, Longer),
                  Longer = [step(_, _, Better)|_],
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

%   A step takes the first row of a list that nobody asked for and that nothing narrows.
arbitrary(draft(_, _, _, Asked), Steps) :-
    append(Added, Asked, Steps),
    member(step(_, _, Arguments), Added),
    member(_-link(Number, Output, _), Arguments),
    memberchk(0, Output.path),
    memberchk(step(Number, _, Narrowing), Added),
    forall(member(_-Source, Narrowing), Source == hole).

holes(Arguments, Count) :-
    aggregate_all(count, member(_-hole, Arguments), Count).

%   A person can be asked for a value of a core type. Any other is worth the steps that make it.
typed_route(Scene, Type, Draft0, Draft) :-
    Draft0 = draft(_, Credits, _, Steps),
    findall(Had, had(Scene, Steps, Had), Have),
    ( Scene.budget == unlimited -> Budget = unlimited ; Budget is Scene.budget - Credits ),
    \+ memberchk(Type, Have),
    Effort is Scene.effort // 50,
    routes(Scene.put(_{k: 3, budget: Budget, effort: Effort}), Have, [Type], Routes, _),
    member(Route, Routes),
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
    supplied(Scene.put(_{asked: false, serves: Tool.title}), Shallower, Lookup, draft(Score, Credits, Used, Steps), Draft).

%   A lookup must make what is missing, and not merely repeat what it was given. Or else the clause mentions
%   its result, as in "translate the latest headlines".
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
    (   Input.role == identifier
    ->  Best >= 0.6
    ;   Best >= 0.9,
        ( Kinship >= 0.6 -> true ; share(Input.stems, Lookup.title, 1) )
    ),
    weighed(Scene, [context-(Similarity + (Kinship + Best - 2) / 2)], Promise).

promising(Scene, Tool, Arguments, Lookup, Promise) :-
    memberchk(_-hole, Arguments),
    member(Mention, Scene.request.mentions),
    member(Lookup-Similarity, Scene.lookups),
    Lookup.name \== Tool.name,
    share(Mention.stems, Lookup.title, 1),
    \+ share(Mention.stems, Tool.title, 1),
    weighed(Scene, [context-Similarity / 2], Promise).

same_thing(Input, Other) :-
    (   Input.role == identifier,
        Input.type \== ''
    ->  Input.type == Other.type
    ;   Input.stems == Other.stems
    ).

added(Scene, Tool, draft(Score0, Credits0, Used0, Steps), draft(Score, Credits, Used, [Step|Steps])) :-
    length([_|Steps], Number),
    Number =< Scene.most_steps,
    Credits is Credits0 + Tool.credits,
    ( Scene.budget == unlimited -> true ; Credits =< Scene.budget ),
    arguments(Scene.put(used, Used0), Tool, Steps, Arguments, Fill),
    Fill = fill(Places, _),
    findall(Name-Value, ( member(Input-value(Value, _), Arguments), Input.path = [Name] ), Values),
    permits(Scene, Tool, Values),
    \+ ( member(Input-hole, Arguments), Input.path == [payload], Scene.strict == false, Steps == [] ),
    append(Places, Used0, Used),
    Step = step(Number, Tool, Arguments),
    merit(Scene, Arguments, Fill, Merit),
    Score is Score0 + Merit.

%   Only a step that was asked for earns anything, or the search would pad a plan with lookups.
merit(Scene, Arguments, fill(Places, Scores), Merit) :-
    findall(Gap, ( member(Input-_, Arguments), Input.required == @(true), gap(Input, Scores, Gap) ), Gaps),
    sum_list(Gaps, Sum),
    length(Gaps, Count),
    (   Scene.get(asked, false) == true
    ->  findall(Place, ( member(Literal, Scene.request.literals), Literal.places = [Place|_] ), Given),
        share(Given, Places, Value),
        findall(Score, ( member(Input-link(_, _, _), Arguments), scored(Input, Scores, Score) ), Links),
        max_list([0|Links], Link)
    ;   Value-Link = 0-0
    ),
    weighed(Scene, [value-Value, link-min(1, Link), hole-(-Sum / sqrt(max(1, Count)))], Merit).

%   A doubtful source leaves part of a gap, and nobody knows an identifier by heart.
gap(Input, Scores, Gap) :-
    (   scored(Input, Scores, Score)
    ->  Gap is max(0, 1 - Score)
    ;   Input.role == identifier
    ->  Gap = 2
    ;   Gap = 1
    ).

scored(Input, Scores, Score) :-
    Input.path = [Name],
    memberchk(Name-Score, Scores).
