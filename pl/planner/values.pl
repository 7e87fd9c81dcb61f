:- module(values,
          [ value_offer/4,              % +Scene, +Tool, +Input, -Offer
            spells/3,                   % +Stems, +Tokens, -Spelling
            cue/3,                      % +Cues, +Input, -Cue
            core_type/2                 % ?Kind, ?Type
          ]).
:- use_module(library(apply), [foldl/4, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2]).
:- use_module('../types/english').

/** <module> Which of a goal's values could fill an argument

An offer is offer(Score, Places, value(Value, Whose)); see the module `arguments`.
A value scores for its notation, and for the words around it that name the argument.
*/

%!  core_type(?Kind:atom, ?Type:atom) is nondet.
%   A literal of Kind is a value of Type.
core_type(email, 'core.email@1').
core_type(url, 'core.url@1').
core_type(phone, 'core.phone@1').
core_type(date, 'core.date@1').

%!  value_offer(+Scene:dict, +Tool:dict, +Input:dict, -Offer) is nondet.
value_offer(Scene, Tool, Input0, Offer) :-
    (   core_type(Role, Input0.type)
    ->  Input = Input0.put(role, Role)
    ;   Input0.basis == declared
    ->  ( Input0.role == identifier ; sub_atom(Input0.type, 0, _, _, 'core.') ),
        Input = Input0
    ;   Input0.path \== [payload],
        Input = Input0
    ),
    (   Input.choices \== []
    ->  choice_offer(Scene, Input, Offer)
    ;   Input.stems = [Key],            % "Delete order 42" names the `id` of delete_order.
        memberchk(Key, [id, name])
    ->  free_offer(Scene, Tool, Input.put(stems, [Key|Tool.title]), Offer)
    ;   free_offer(Scene, Tool, Input, Offer)
    ).

choice_offer(Scene, Input, offer(Score, Places, value(Choice, own))) :-
    member(Choice-Stems, Input.choices),
    append(Before, Tokens, Scene.request.around),
    spells(Stems, Tokens, Spelling),
    \+ negated(Before),
    \+ ( Spelling = [Only], function_word(Only.word) ),
    \+ ( number(Choice), Input.required == @(false) ),
    \+ ( Spelling = [Token|_], member(Literal, Scene.literals), Literal.kind == number,
         Literal.places == [Token.start], Input.required == @(false), cue(Literal.cues, Input, 0) ),
    maplist(get_dict(start), Spelling, Places),
    length(Stems, Length),
    Score is 1.5 + Length / 10.
choice_offer(_, Input, offer(0.1, [], value(Choice, other))) :-
    Input.choices = [Choice-_],
    Input.required == @(true).

%!  spells(+Stems:list(atom), +Tokens:list(dict), -Spelling:list(dict)) is semidet.
%   Spelling, the first of Tokens, has just those Stems.
spells(Stems, [Token|Tokens], [Token|Spelling]) :-
    get_dict(stems, Token, Own),
    Own \== [],
    append(Own, Rest, Stems),
    ( Rest == [] -> Spelling = [] ; spells(Rest, Tokens, Spelling) ).

free_offer(Scene, Tool, Input, offer(Score, Places, value(Value, Whose))) :-
    _{role: Role, kind: Kind, required: Required} :< Input,
    _{literals: Literals, used: Used, request: Request} :< Scene,
    member(Literal, Literals),
    _{kind: Notation, cues: Cues, places: Places, clause: Clause} :< Literal,
    once(fit(Notation, Kind, Role, Literal, Fit)),
    \+ ( Notation == name, memberchk(Literal.word, Tool.title) ),
    \+ ( Input.format == integer, float(Literal.value) ),
    cue(Cues, Input, Cue),
    suits(Input, Literal, Cue),
    (   get_dict(clause, Request, Clause)
    ->  Whose-Distance = own-0,
        ( Required == @(true) ; Cue >= 0.7 ; Fit >= 1 ; Role == query )
    ;   Whose-Distance = other-0.5,
        Required == @(true),
        (   Fit + Cue >= 1.2
        ->  true
        ;   Notation == name,
            Clause < Request.clause
        )
    ),
    Places = [Place|_],
    ( memberchk(Place, Used) -> Worn = 0.1 ; Worn = 0 ),
    ( Required == @(true) -> Need = 0.2 ; Need = 0 ),
    Score is (Fit + Cue + Need - Worn) * (1 - Distance),
    Score > 0.2,
    converted(Kind, Literal, Value).
free_offer(Scene, Tool, Input, offer(0.35, [topic], value(Topic, own))) :-
    Input.role == query,
    Input.kind == string,
    append([Tool.title, Tool.about, Scene.get(serves, [])], Known),
    findall(Word, ( member(Token, Scene.request.around), topic_word(Known, Token), Word = Token.text ), Words),
    Words \== [],
    atomic_list_concat(Words, ' ', Topic).
free_offer(Scene, _, Input, offer(1, [], value(@(Truth), own))) :-
    Input.kind == boolean,
    last(Input.stems, Stem),
    append(Before, [Token|_], Scene.request.around),
    Token.stems == [Stem],
    \+ function_word(Token.word),
    forall(( member(Other, Input.stems), \+ function_word(Other), Other \== includ ),
           memberchk(Other, Scene.request.stems)),
    ( negated(Before) -> Truth = false ; Truth = true ).

negated(Before) :-
    member(Earlier, Before),
    negation(Earlier.word).

%   A word that describes neither the tool nor the one that it looks something up for.
topic_word(Known, Token) :-
    memberchk(Token.kind, [word, code]),
    \+ function_word(Token.word),
    \+ verb(Token.word),
    \+ ( member(Stem, Token.stems), memberchk(Stem, Known) ).

%   fit(+Notation, +Kind, +Role, +Literal, -Fit)
fit(series, Kind, _, _, 1) :-
    !,
    Kind == array.
fit(data, Kind, _, _, 1) :-
    !,
    memberchk(Kind, [array, object, any]).
fit(Role, Kind, Role, _, 1.2) :-
    memberchk(Kind, [string, any, array]).
fit(date, string, time, _, 0.6).
fit(code, string, phone, _, 0.6).
fit(quoted, string, phone, _, 0.6).
fit(number, Kind, phone, Literal, 1.2) :-
    memberchk(Kind, [string, any, number]),
    Literal.value > 999_999.
fit(number, number, _, _, 0.6).
fit(Notation, Kind, Role, _, Fit) :-
    memberchk(Kind, [string, any, array, number]),
    memberchk(Role, [plain, query, path, identifier]),
    ( Kind == number -> Role == identifier, Notation == number ; true ),
    (   memberchk(Notation-Fit, [quoted-0.6, name-0.4, code-0.4, path-0.2, url-0.2, email-0.2])
    ->  true
    ;   Fit = 0
    ).

%   An identifier is called one, or looks like one. "In Paris" and "a Thai place" do not name the thing sought.
suits(Input, Literal, Cue) :-
    (   Input.role == identifier
    ->  (   memberchk(id-_, Literal.cues),
            \+ memberchk(Literal.lead, [for, of])
        ->  true
        ;   memberchk(Literal.kind, [number, code, quoted]),
            Cue >= 1,
            \+ sub_atom(Literal.text, _, _, _, ' '),
            once(( sub_atom(Literal.text, _, 1, _, Digit), char_type(Digit, digit(_)) ))
        )
    ;   Literal.kind == name,
        Input.stems = [_, name]
    ->  \+ memberchk(Literal.lead, [a, an, in, near, from])
    ;   true
    ).

converted(Kind, Literal, Value) :-
    (   Kind == string,
        Literal.kind == number
    ->  Value = Literal.text
    ;   Kind == array,
        \+ is_list(Literal.value)
    ->  Value = [Literal.value]
    ;   Value = Literal.value
    ).

%!  cue(+Cues:list(pair), +Input:dict, -Cue:number) is det.
%   How plainly the words around a value name Input: 1 for a word of its name just before, more for several.
cue(Cues, Input, Cue) :-
    _{stems: Stems, about: About} :< Input,
    foldl(add_cue(Stems, About), Cues, 0-0, Best-Sum),
    Cue0 is Best + min(0.4, (Sum - Best) / 4),
    Cue = Cue0.

add_cue(Stems, About, Stem-Nearness, Best0-Sum0, Best-Sum) :-
    (   memberchk(Stem, Stems)
    ->  Worth = Nearness
    ;   memberchk(Stem, About)
    ->  Worth is Nearness / 2
    ;   Worth = 0
    ),
    Best is max(Best0, Worth),
    Sum is Sum0 + Worth.
