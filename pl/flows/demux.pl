:- module(demux, [fan_out/5]).          % +Caller, +Name, +Mode, +Given, -Targets
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [is_set/1, member/2, subtract/3]).
:- use_module('../../kernel/catalog', [catalog_tool/3]).
:- use_module('../../kernel/policy', [standing_verdict/3]).
:- use_module('../types/types', [consumes/5, produces/5]).

/** <module> One call, across the caller's integrations

`strict` reaches the tools of the same local name. `fuzzy` also reaches, in each other integration, one tool
that has the same effect, gives the same type and has a place for every argument. An argument's place is the
parameter of its name, or else the only one of its type.
*/

%!  fan_out(+Caller:dict, +Name:atom, +Mode:oneof([strict,fuzzy]), +Given:list(atom), -Targets:list) is det.
%   Name is a tool or a local name, and Given the names of the arguments. Each target has its `tool`, `effect`
%   and `match`, the `names` of the arguments there, and whether a person should `confirm` it.
fan_out(Caller, Name, Mode, Given, Targets) :-
    get_dict(mesh, Caller, Mesh),
    (   catalog_tool(Mesh, Name, Tool)
    ->  get_dict(local, Tool, Local)
    ;   Local = Name
    ),
    findall(Integration-_{tool: Same, effect: Effect, match: name, names: Given, confirm: @(false)},
            ( integration_tool(Mesh, Integration, Same, Found),
              get_dict(local, Found, Local),
              usable(Caller, Same, Effect)
            ),
            Named),
    findall(Target, ( Mode == fuzzy, alike(Caller, Name, Named, Given, Target) ), Ranked0),
    sort(1, @=<, Ranked0, Ranked),
    findall(Integration-Target, member((_-Integration)-Target, Ranked), Typed),
    findall(Pair, ( member(Pair, Named) ; member(Pair, Typed) ), All),
    sort(1, @<, All, Best),
    findall(Target, member(_-Target, Best), Targets).

integration_tool(Mesh, Integration, Name, Tool) :-
    catalog_tool(Mesh, Name, Tool),
    get_dict(origin, Tool, Origin),
    Origin \== builtin,
    get_dict(integration, Tool, Integration).

usable(Caller, Name, Effect) :-
    once(standing_verdict(Caller, Name, Verdict)),
    _{verdict: Word, effect: Effect} :< Verdict,
    Word \== deny.

%   Of an integration's candidates, the one whose name shares most with the model's ranks first.
alike(Caller, Name, Named, Given, (Distance-Integration)-Target) :-
    get_dict(mesh, Caller, Mesh),
    once(( member(_-Same, Named), get_dict(tool, Same, Name) ; Named = [_-Same|_] )),
    _{tool: Model, effect: Effect} :< Same,
    catalog_tool(Mesh, Model, ModelTool),
    produces(Mesh, Model, [], Type, _),
    produces(Mesh, Other, [], Type, _),
    integration_tool(Mesh, Integration, Other, Tool),
    usable(Caller, Other, Effect),
    get_dict(words, ModelTool, ModelWords),
    get_dict(words, Tool, Words),
    same_action(Effect, ModelWords, Words),
    maplist(place(Mesh, Model, Tool), Given, Names),
    is_set(Names),
    subtract(Words, ModelWords, Extra),
    length(Extra, Distance),
    ( memberchk(Effect, [write, delete]) -> Confirm = true ; Confirm = false ),
    Target = _{tool: Other, effect: Effect, match: type, names: Names, confirm: @(Confirm)}.

%   Making an invoice and changing one both give an invoice.
same_action(Effect, Words, Others) :-
    (   Effect == write
    ->  once(( member(Word, Words), member(Other, Others), same_verb(Word, Other) ))
    ;   true
    ).

same_verb(Word, Other) :-
    member(Verbs, [[create, add, new, insert, make, issue, raise, post], [update, edit, modify, patch, set],
                   [send, deliver], [archive], [close], [upsert], [upload], [cancel, void], [refund]]),
    memberchk(Word, Verbs),
    memberchk(Other, Verbs).

place(Mesh, Model, Tool, Argument, Name) :-
    _{name: Other, parameters: Parameters} :< Tool,
    (   memberchk(Argument, Parameters)
    ->  Name = Argument
    ;   findall(Each,
                ( consumes(Mesh, Model, Argument, Type, _), consumes(Mesh, Other, Each, Type, _) ),
                Found),
        sort(Found, [Name])
    ).
