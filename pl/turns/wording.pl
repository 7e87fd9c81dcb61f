:- module(turn_wording,
          [ goal_stem/2,                % +Turn, ?Stem
            content_token/2,            % +Turn, -Token
            nouns/2,                    % +Card, -Stems
            card_stem/2,                % +Card, ?Stem
            follows_up/1,               % +Turn
            exploring/1,                % +Turn
            exploratory/1,              % +Word
            recurring/1,                % +Turn
            listed/2                    % +Items, -Text
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module('../types/english').

/** <module> What the words of a goal and of a tool's name say */

%!  goal_stem(+Turn, ?Stem:atom) is nondet.
goal_stem(Turn, Stem) :-
    member(Token, Turn.tokens),
    member(Stem, Token.stems).

%!  content_token(+Turn, -Token:dict) is nondet.
%   A word of the goal that is no mere grammar, and no verb of looking.
content_token(Turn, Token) :-
    member(Token, Turn.tokens),
    _{kind: word, word: Word} :< Token,
    \+ ( function_word(Word) ; filler(Word) ; action(Word, find) ; memberchk(Word, [id, (table), there, were]) ).

%!  nouns(+Card:dict, -Stems:list(atom)) is det.
%   What a tool's name says that it is about: all its words but a verb and those that say nothing.
nouns(Card, Stems) :-
    pairs_keys_values(Pairs0, Card.words, Card.title),
    (   Card.origin \== (table),
        ( Pairs0 = [Verb-_|Pairs] ; append(Pairs, [Verb-_], Pairs0) ),
        ( verb(Verb) ; Verb == query )
    ->  true
    ;   Pairs = Pairs0
    ),
    findall(Stem, ( member(Word-Stem, Pairs), \+ filler(Word), \+ preposition(Word),
                    \+ memberchk(Stem, Card.home) ), Stems).

%!  card_stem(+Card:dict, ?Stem:atom) is nondet.
%   A first-party tool's description speaks of options that a step may not use, so it does not count.
card_stem(Card, Stem) :-
    (   member(Stem, Card.title)
    ;   member(Stem, Card.home)
    ;   Card.origin \== builtin,
        (   member(Stem, Card.about)
        ;   member(Parameter, Card.parameters),
            member(Stem, Parameter.stems)
        )
    ).

%!  follows_up(+Turn) is semidet.
%   The goal leans on the turn before it.
follows_up(Turn) :-
    is_dict(Turn.previous),
    maplist(get_dict(word), Turn.tokens, Words),
    (   Words = [First|_],
        memberchk(First, [now, and, but, only, just, also, then, without, except, excluding])
    ;   Words = [_, about|_]
    ;   member(Word, Words),
        memberchk(Word, [those, these, instead])
    ;   length(Words, Length),
        Length =< 6,
        ( Words = [First|_], preposition(First) ; member(Word, Words), memberchk(Word, [them, it, same, again, too]) )
    ),
    !.

%!  exploring(+Turn) is semidet.
exploring(Turn) :-
    member(Token, Turn.tokens),
    exploratory(Token.word),
    !.

%!  exploratory(+Word:atom) is semidet.
exploratory(Word) :-
    singular(Word, One),
    memberchk(One, [ brainstorm, explore, idea, hypothese, hypothesis, insight, interesting, investigate, might,
                     pattern, surprising, unusual, why ]).

%!  recurring(+Turn) is semidet.
%   The goal asks for something to be done later, or again and again.
recurring(Turn) :-
    maplist(get_dict(word), Turn.tokens, Words),
    (   Words = [First|_],
        memberchk(First, [schedule, remind, tomorrow, tonight])
    ;   append(_, [Lead, every|After], [start|Words]),
        \+ preposition(Lead),             % "For every week" groups.
        ( After = [Period|_] ; After = ['', Period|_] ),
        singular(Period, One),
        memberchk(One, [ minute, hour, morning, evening, night, day, weekday, week, monday, tuesday, wednesday,
                         thursday, friday, saturday, sunday ])
    ),
    !.

%!  listed(+Items:list(text), -Text:atom) is det.
listed(Items, Text) :-
    atomic_list_concat(Items, ', ', Text).
