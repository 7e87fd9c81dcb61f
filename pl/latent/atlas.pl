:- module(atlas,
          [ expand/2,                   % +Request, -Expansion
            horizon/2,                  % +Request, -Horizon
            surroundings/2              % +Request, -Surroundings
          ]).
:- use_module(library(apply), [exclude/3, foldl/4, maplist/3]).
:- use_module(library(lists), [append/2, append/3, clumped/2, list_to_set/2, member/2, subtract/3]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/effects', [call_tool/3]).

/** <module> Moving through an atlas of concepts

An atlas is a cell with relation(From, Relation, To) between concepts, and
charted(Concept, Mode) for each concept whose surroundings a model has been asked for.
A model is asked once for each, so a known region costs nothing to walk again.

A Request has the `atlas`, whether there is a `model`, and a `domain` to stay within.
An edge is a dict of `from`, `relation` and `to`.
*/

%   How many concepts of a level are walked on from.
width(breadth, 4).
width(depth, 1).
width(bridge, 4).

%!  expand(+Request:dict, -Expansion:dict) is det.
%   The `concepts` within `levels` of the `seed`, and their `edges`. In the `mode` bridge, the walk starts
%   from the `target` too, and ends with a `path` when the two sides meet.
expand(Request, Expansion) :-
    _{seed: Seed0, target: Target0, mode: Mode, levels: Levels} :< Request,
    (   Mode == bridge
    ->  maplist(concept, [Seed0, Target0], Starts)
    ;   maplist(concept, [Seed0], Starts)
    ),
    walk(Request, Starts, 1-Levels, Starts, walked(Starts, [], []), walked(_, Concepts, Edges), Dry),
    Found = _{concepts: Concepts, edges: Edges, frontier_dry: @(Dry)},
    (   Mode \== bridge
    ->  Expansion = Found
    ;   bridged(Starts, Edges, Path)
    ->  put_dict(path, Found, Path, Expansion)
    ;   put_dict(path, Found, @(none), Expansion)
    ).

walk(Request, Starts, Level-Last, Frontier, walked(Seen0, Concepts0, Edges0), Walked, Dry) :-
    maplist(around(Request), Frontier, Arounds),
    append([Edges0|Arounds], Edges1),
    list_to_set(Edges1, Edges),
    foldl(unseen, Frontier, Arounds, News, Seen0, Seen),
    findall(_{name: Name, level: Level}, ( member(New, News), member(Name, New) ), Found),
    append(Concepts0, Found, Concepts),
    (   Found == []
    ->  Walked-Dry = walked(Seen, Concepts, Edges)-true
    ;   ( Level =:= Last ; bridged(Starts, Edges, _) )
    ->  Walked-Dry = walked(Seen, Concepts, Edges)-false
    ;   get_dict(mode, Request, Mode),
        width(Mode, Width),
        findall(Name, limit(Width, in_turn(News, Name)), Onward),
        Next is Level + 1,
        walk(Request, Starts, Next-Last, Onward, walked(Seen, Concepts, Edges), Walked, Dry)
    ).

unseen(Concept, Edges, New, Seen0, Seen) :-
    findall(Other, linked(Edges, Concept, Other), Others0),
    list_to_set(Others0, Others),
    subtract(Others, Seen0, New),
    append(Seen0, New, Seen).

%   The first of each list, then the second of each, and so on.
in_turn(Lists0, Item) :-
    exclude(==([]), Lists0, Lists),
    Lists \== [],
    (   member([Item|_], Lists)
    ;   findall(Rest, member([_|Rest], Lists), Rests),
        in_turn(Rests, Item)
    ).

linked(Edges, Concept, Other) :-
    member(Edge, Edges),
    _{from: From, to: To} :< Edge,
    (   From == Concept
    ->  Other = To
    ;   To == Concept,
        Other = From
    ).

bridged([Seed, Target], Edges, Path) :-
    shortest([[Target]], [Target], Edges, Seed, Path).

shortest([[Here|Back]|Queue0], Seen0, Edges, Goal, Path) :-
    (   Here == Goal
    ->  Path = [Here|Back]
    ;   unseen(Here, Edges, New, Seen0, Seen),
        findall([Next, Here|Back], member(Next, New), Longer),
        append(Queue0, Longer, Queue),
        shortest(Queue, Seen, Edges, Goal, Path)
    ).

%!  horizon(+Request:dict, -Horizon:dict) is det.
%   The `count` concepts just beyond the `known` ones, those that border the most of them first.
horizon(Request, _{horizon: Horizon, frontier_dry: @(Dry)}) :-
    _{known: Known0, count: Count} :< Request,
    maplist(concept, Known0, Known1),
    list_to_set(Known1, Known),
    maplist(around(Request), Known, Arounds),
    append(Arounds, Edges),
    findall(Other-Concept,
            ( member(Concept, Known), linked(Edges, Concept, Other), \+ memberchk(Other, Known) ),
            Borders0),
    sort(Borders0, Borders),
    findall(Other, member(Other-_, Borders), Others),
    clumped(Others, Counted),
    sort(2, @>=, Counted, Ranked),
    findall(_{name: Name, borders: Near},
            ( limit(Count, member(Name-_, Ranked)), findall(Concept, member(Name-Concept, Borders), Near) ),
            Horizon),
    ( Horizon == [] -> Dry = true ; Dry = false ).

%!  surroundings(+Request:dict, -Surroundings:dict) is det.
%   The `edges` that the atlas has at the `concept`. No model is asked.
surroundings(Request, _{edges: Edges, frontier_dry: @(Dry)}) :-
    get_dict(concept, Request, Concept0),
    concept(Concept0, Concept),
    stored(Request, Concept, Edges, _),
    ( Edges == [] -> Dry = true ; Dry = false ).

concept(Text, Concept) :-
    normalize_space(atom(Spaced), Text),
    downcase_atom(Spaced, Concept).

%   The edges at Concept, after charting it if a model can and none has.
around(Request, Concept, Edges) :-
    stored(Request, Concept, Stored, Charted),
    _{model: Model, mode: Mode} :< Request,
    (   Model == @(true),
        \+ memberchk(Mode, Charted)
    ->  proposed(Request, Concept, Proposed),
        subtract(Proposed, Stored, New),
        keep(Request, Concept, New),
        append(New, Stored, Edges)
    ;   Edges = Stored
    ).

%   Names are compared in lower case, so that an atlas may be written by hand.
stored(Request, Concept, Edges, Charted) :-
    get_dict(atlas, Request, Atlas),
    Goal = "findall([F, R, T], limit(200, (current_predicate(relation/3), clause(relation(F0, R, T0), true),
                atom(F0), atom(T0), downcase_atom(F0, F), downcase_atom(T0, T), once((F = _C ; T = _C)))), Edges),
            findall(M, (current_predicate(charted/2), clause(charted(_C, M), true)), Charted)",
    call_tool('logic.query', _{namespace: Atlas, prolog: Goal, bindings: _{'_C': Concept}, head: @(false)}, Reply),
    get_dict(results, Reply, [Answer]),
    _{'Edges': Triples, 'Charted': Charted} :< Answer,
    findall(edge{from: From, relation: Relation, to: To}, member([From, Relation, To], Triples), Edges).

proposed(Request, Concept, Edges) :-
    _{mode: Mode, domain: Domain, seed: Seed, target: Target} :< Request,
    sought(Mode, Seed-Target, Sought),
    ( Domain == '' -> Within = "" ; format(string(Within), " Stay within: ~w.", [Domain]) ),
    format(string(Prompt), "Concept: ~w~nName up to 6 concepts that ~w.~w Give each a name of 1 to 4 words, \c
                            and a relation that completes \"~w RELATION NAME\".",
           [Concept, Sought, Within, Concept]),
    Text = _{type: string, maxLength: 60},
    Item = _{type: object, properties: _{name: Text, relation: Text}, required: [name, relation],
             additionalProperties: @(false)},
    Schema = _{type: object, properties: _{concepts: _{type: array, items: Item, maxItems: 6}},
               required: [concepts], additionalProperties: @(false)},
    call_tool('inference.invoke', _{task: explore, prompt: Prompt, schema: Schema, max_tokens: 300}, Reply),
    get_dict(value, Reply, Value),
    get_dict(concepts, Value, Named),
    findall(edge{from: Concept, relation: Relation, to: Name},
            ( member(Each, Named),
              _{name: Name0, relation: Relation0} :< Each,
              maplist(concept, [Name0, Relation0], [Name, Relation]),
              \+ memberchk(Name, ['', Concept])
            ),
            Edges0),
    list_to_set(Edges0, Edges).

sought(breadth, _, "lie next to it, each in a different direction").
sought(depth, _, "are its more specific parts, kinds or causes").
sought(bridge, Seed-Target, Sought) :-
    format(string(Sought), "lie next to it on a way between ~w and ~w", [Seed, Target]).

%   A caller who may only read still gets the expansion.
keep(Request, Concept, Edges) :-
    _{atlas: Atlas, mode: Mode} :< Request,
    findall(_{predicate: relation, args: [From, Relation, To]},
            member(edge{from: From, relation: Relation, to: To}, Edges),
            Facts),
    Args = _{namespace: Atlas, tag: 'model-proposed', facts: [_{predicate: charted, args: [Concept, Mode]}|Facts]},
    catch(call_tool('logic.assert', Args, _),
          tool_error(Error),
          ( get_dict(code, Error, policy_denied) -> true ; throw(tool_error(Error)) )).
