:- module(arguments,
          [ arguments/5,                % +Scene, +Tool, +Steps, -Arguments, -Fill
            affinity/5,                 % +Tool, +Input, +Producer, +Output, -Affinity
            kinship/3,                  % +Tool, +Other, -Kinship
            share/3                     % +Items, +Among, -Share
          ]).
:- use_module(library(apply), [exclude/3, include/3, maplist/2, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, nth0/3]).
:- use_module('../../kernel/packs', [says/2]).
:- use_module(values, [cue/3, spells/3, value_offer/4]).

/** <module> Where each argument of a step comes from

Every possible source makes an offer with a score, and the best offers are taken
first, so that no argument is filled twice and no value or result is used twice.
An argument is Input-Source, where Source is one of:

  - given(Type): the caller has it.
  - value(Value, Whose): guessed from the goal, from this clause (`own`) or from an `other`.
  - link(Step, Output, Basis): part of an earlier result.
  - hole: it is required, or the goal names it, and nothing supplies it.

A Scene is a dict: the `mesh`, the types that the caller has (`have`), the
`request`, all the goal's `literals`, the `used` places in it, and whether links
are `strict`, by type alone. Steps are step(Number, Tool, Arguments), latest first.
*/

%!  arguments(+Scene:dict, +Tool:dict, +Steps:list, -Arguments:list(pair), -Fill) is det.
%   Fill is fill(Places, Scores): the parts of the goal that Arguments use up, and Name-Score for each filled.
arguments(Scene, Tool, Steps, Arguments, fill(Places, Scores)) :-
    findall(offer(Score, Name, Takes, Source),
            ( member(Input, Tool.inputs),
              offer(Scene, Tool, Input, Steps, offer(Score, Takes, Source)),
              Input.path = [Name]
            ),
            Offers0),
    sort(1, @>=, Offers0, Offers),
    accept(Offers, [], Taken, [], Chosen),
    include(integer, Taken, Places),
    findall(Name-Score, member(Name-(Score-_), Chosen), Scores),
    findall(Input-Source,
            ( member(Input, Tool.inputs),
              Input.path = [Name],
              ( memberchk(Name-(_-Source), Chosen) -> true ; Input.required == @(true), Source = hole )
            ),
            Arguments).

accept([], Taken, Taken, Chosen, Chosen).
accept([offer(Score, Name, Takes, Source)|Offers], Taken0, Taken, Chosen0, Chosen) :-
    (   \+ memberchk(Name-_, Chosen0),
        \+ ( member(Thing, Takes), memberchk(Thing, Taken0) )
    ->  append(Takes, Taken0, Taken1),
        accept(Offers, Taken1, Taken, [Name-(Score-Source)|Chosen0], Chosen)
    ;   accept(Offers, Taken0, Taken, Chosen0, Chosen)
    ).

offer(Scene, _, Input, _, offer(10, [], given(Type))) :-
    Type = Input.type,
    memberchk(Type, Scene.have).
offer(Scene, Tool, Input, _, Offer) :-
    value_offer(Scene, Tool, Input, Offer).
offer(Scene, Tool, Input, _, offer(0.25, [Place], hole)) :-
    _{action: find, around: Tokens, literals: []} :< Scene.request,     % "Find a customer by name."
    Tool.origin \== builtin,
    append(_, [Noun, By, Token], Tokens),
    By.word == by,
    share(Noun.stems, Tool.title, 1),
    Token.stems == Input.stems,
    Input.required == @(false),
    Place = Token.start.
offer(Scene, Tool, Input, [step(_, Last, _)|_], offer(2, Places, value(Name, own))) :-
    Tool.name == 'frame.sort',          % "Sort the rows by hire date."
    Input.path == [by],
    append(_, [By|After], Scene.request.around),
    By.word == by,
    member(Output, Last.outputs),
    spells(Output.stems, After, Spelling),
    last(Output.path, Name),
    maplist(get_dict(start), Spelling, Places).
offer(_, Tool, Input, [step(_, Last, Arguments)|_], offer(0.7, [], value(Value, other))) :-
    Input.required == @(true),          % "Create the folder x and list it."
    Input.role \== plain,
    Tool.integration == Last.integration,
    member(Earlier-value(Value, _), Arguments),
    maplist(same_in(Earlier, Input), [path, kind, type]).
offer(Scene, Tool, Input, Steps, offer(Score, Takes, link(Number, Output, Basis))) :-
    nth0(Age, Steps, step(Number, Producer, _)),
    member(Output, Producer.outputs),
    (   Input.type \== '',
        Input.type == Output.type,
        (   Input.basis-Output.basis == declared-declared
        ->  Basis-Evidence = declared-9
        ;   ( Scene.strict == true ; Input.basis == declared ),
            Input.required == @(true),
            Basis-Evidence = inferred-2
        )
    ->  Takes = []
    ;   Scene.strict == false,
        \+ ( Input.basis == declared, Output.basis == declared ),
        carries(Output, Input, Fit),
        evidence(Scene, Tool, Input, Age-Producer, Output, Evidence0, Takes0),
        Input.path = [Name],
        \+ says(Scene.mesh, never_link(Producer.name, Tool.name, Name)),
        Evidence is Evidence0 + Fit,
        Takes = [Number-Output.path|Takes0],
        Basis = inferred
    ),
    length(Output.path, Depth),
    Score is Evidence - (Age + Depth) / 100.

same_in(Field, Other, Key) :-
    get_dict(Key, Field, Value),
    get_dict(Key, Other, Value).

%   Fit is a little less than nothing if the value has to change its kind on the way.
carries(Output, Input, Fit) :-
    get_dict(kind, Output, From),
    get_dict(kind, Input, To),
    (   get_dict(path, Input, [payload])
    ->  get_dict(path, Output, []),
        Fit = 0
    ;   get_dict(path, Output, [])
    ->  From == any,
        Fit = -0.3
    ;   ( From == To ; From == any ; To == any )
    ->  Fit = 0
    ;   From \== boolean,
        memberchk(To, [string, array])
    ->  Fit = -0.1
    ).

%   The fields are alike, or the clause mentions the result, or else nothing else could be meant.
evidence(_, Tool, Input, _-Producer, Output, Evidence, []) :-
    ( Input.required == @(true) ; Input.role == identifier ),
    affinity(Tool, Input, Producer, Output, Affinity),
    Affinity >= 0.6,
    kinship(Tool, Producer, Kinship),
    Evidence is Affinity * (0.3 + Kinship).
evidence(Scene, _, Input, Age-Producer, Output, Evidence, [mention(Place)]) :-
    member(Mention, Scene.request.mentions),
    _{stems: Stems, points: Points, cues: Cues, place: Place} :< Mention,
    share(Stems, Output.stems, Named),
    append(Producer.title, Output.about, Described),
    share(Stems, Described, Loosely),
    ( Points == true -> Pointed is 0.6 / (1 + Age) ; Pointed = 0 ),
    Reference is Named + Loosely / 2 + Pointed,
    Reference >= 0.25,
    Input.role \== identifier,
    Input.choices == [],
    cue(Cues, Input, Cue),
    share(Input.stems, Stems, Same),
    once(( Input.required == @(true) ; Cue > 0.8 ; Same > 0, Named + Loosely > 0 )),
    ( Input.role == Output.role -> Clash = 0 ; Input.role == plain -> Clash = 0.1 ; Clash = 0.5 ),
    Evidence is 0.8 + Reference / 3 + (Cue + Same) / 6 - Clash.
evidence(_, _, Input, 0-_, Output, 0.3, [latest]) :-
    Input.required == @(true),
    Input.role == plain,
    Input.choices == [],
    (   Input.kind-Output.kind == number-number
    ;   Input.path = [Name],
        memberchk(Name, [payload, data, text, content, body, message])
    ).

%!  affinity(+Tool:dict, +Input:dict, +Producer:dict, +Output:dict, -Affinity:number) is semidet.
%   From 0 to 1, how far Output of Producer is the thing that Input of Tool asks for.
affinity(Tool, Input, Producer, Output, Affinity) :-
    _{role: Role, stems: Wanted, about: WantedAbout, type: Type} :< Input,
    _{role: OutputRole, stems: Made, about: MadeAbout} :< Output,
    Made \== [],
    (   Role == identifier
    ->  get_dict(integration, Tool, Integration),
        get_dict(integration, Producer, Integration),
        (   Type \== '',
            get_dict(type, Output, Type)
        ->  Affinity = 1
        ;   memberchk(Output.kind, [string, number, any]),
            ( OutputRole == identifier ; memberchk(or, Wanted), share(Made, Wanted, 1) )
        ->  append(Wanted, WantedAbout, Asked),
            append(Made, MadeAbout, Offered0),
            append(Offered0, Producer.title, Offered),
            exclude(==(id), Wanted, Entity),
            share(Entity, Offered, Found),
            share(Made, Asked, Meant),
            kinship(Tool, Producer, Kinship),
            Affinity is 0.9 * (max(Found, Kinship * Meant / 2) + Meant) / 2
        )
    ;   Wanted == Made
    ->  Affinity = 1
    ;   last(Wanted, Head),
        last(Made, Head),
        append(Wanted, WantedAbout, Asked),
        append(Made, MadeAbout, Offered),
        share(Wanted, Offered, Found),
        share(Made, Asked, Meant),
        Affinity is 0.9 * (Found + Meant) / 2
    ).

%!  kinship(+Tool:dict, +Other:dict, -Kinship:number) is det.
%   1 for tools of one API, which share an integration and the start of their names; less for strangers.
kinship(Tool, Other, Kinship) :-
    (   Tool.integration \== Other.integration
    ->  Kinship = 0
    ;   Tool.api = [First|Own],
        Other.api = [First|Theirs],
        ( append(Own, _, Theirs) ; append(Theirs, _, Own) )
    ->  Kinship = 1
    ;   Tool.entity == Other.entity
    ->  Kinship = 0.6
    ;   Kinship = 0.2
    ).

%!  share(+Items:list, +Among:list, -Share:number) is det.
%   The fraction of Items that are Among the others; 0 if there are none.
share(Items, Among, Share) :-
    counted(Items, Among, 0, Found, 0, Count),
    Share0 is Found / max(1, Count),
    Share = Share0.

counted([], _, Found, Found, Count, Count).
counted([Item|Items], Among, Found0, Found, Count0, Count) :-
    ( memberchk(Item, Among) -> Found1 is Found0 + 1 ; Found1 = Found0 ),
    Count1 is Count0 + 1,
    counted(Items, Among, Found1, Found, Count1, Count).
