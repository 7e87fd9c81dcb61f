:- module(literals,
          [ literals/3,                 % +Clause, +Tokens, -Literals
            mentions/2                  % +Tokens, -Mentions
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2, nth0/3, reverse/2]).
:- use_module('../types/english').

/** <module> The values that a clause gives, and the earlier results that it mentions

A literal is a dict: its `kind` (a token's, `name` for a run of capitalised
words, or `series` for "a, b and c"), its `value` and `text`, the `places` that it
takes in the goal, its `clause`, the `lead` word before it, and its `cues`: Stem-Nearness
pairs for the words around it.
*/

%!  literals(+Clause:integer, +Tokens:list(dict), -Literals:list(dict)) is det.
literals(Clause, Tokens, Literals) :-
    scan(Tokens, [], Found),
    findall(Literal,
            ( ( member(Literal0, Found) ; series(Found, Literal0) ),
              put_dict(clause, Literal0, Clause, Literal)
            ),
            Literals).

%   Before holds the tokens since the last literal, nearest first.
scan([], _, []).
scan([Token|Tokens], Before, Literals) :-
    (   value([Token|Tokens], Before, Literal0, After)
    ->  cues(Before, After, Literal0.kind, Cues),
        ( Before = [Previous|_] -> Lead = Previous.word ; Lead = '' ),
        ( joins(Before) -> Joined = true ; Joined = false ),
        Literals = [Literal|More],
        Literal = Literal0.put(_{cues: Cues, lead: Lead, joined: Joined}),
        scan(After, [_{word: '', stems: [], kind: literal}], More)
    ;   scan(Tokens, [Token|Before], Literals)
    ).

value([Token|After], _, Literal, After) :-
    \+ memberchk(Token.kind, [word, mark]),
    !,
    Literal = _{kind: Token.kind, value: Token.value, text: Token.text, places: [Token.start]}.
value([Token|Tokens], [_|_], _{kind: name, value: Name, text: Name, places: Places, word: Word}, After) :-
    Token.capital == @(true),
    \+ function_word(Token.word),
    Token.word \== id,
    rest_of_name(Tokens, Rest, After),
    maplist(get_dict(text), [Token|Rest], Words),
    maplist(get_dict(start), [Token|Rest], Places),
    atomic_list_concat(Words, ' ', Name),
    downcase_atom(Name, Word).

rest_of_name([Token|Tokens], [Token|Rest], After) :-
    Token.capital == @(true),
    memberchk(Token.kind, [word, code]),
    \+ memberchk(Token.word, [i, id]),
    !,
    rest_of_name(Tokens, Rest, After).
rest_of_name(After, [], After).

joins([Token|Before]) :-
    memberchk(Token.word, [',', and]),
    ( Before = [_{word: '', stems: [], kind: literal}] -> true ; joins(Before) ).

series(Found, Series) :-
    append(_, [First|After], Found),
    First.joined == false,
    joined(After, Others),
    Others \== [],
    maplist(get_dict(value), [First|Others], Values),
    findall(Place, ( member(Literal, [First|Others]), member(Place, Literal.places) ), Places),
    Series = First.put(_{kind: series, value: Values, places: Places}).

joined([Literal|Literals], [Literal|Joined]) :-
    Literal.joined == true,
    !,
    joined(Literals, Joined).
joined(_, []).

%   A number's unit follows it. Any other value is described by what comes before.
cues(Before, After, Kind, Cues) :-
    findall(Stem-Nearness,
            (   phrase_words(Before, 5, Words),
                nth0(Distance, Words, Token),
                cue_stem(Token, Distance, Stem),
                Nearness is 1 - Distance / 8
            ;   Kind == number,
                phrase_words(After, 2, Words),
                member(Token, Words),
                \+ function_word(Token.word),
                cue_stem(Token, 0, Stem),
                Nearness = 0.8
            ),
            Cues).

cue_stem(Token, Distance, Stem) :-
    ( Token.kind == mark -> Own = Token.word ; member(Own, Token.stems) ),
    (   Stem = Own,
        ( Distance == 0 -> true ; \+ function_word(Token.word) )
    ;   Distance < 2,
        suggests(Own, Stems),
        member(Stem, Stems)
    ).

phrase_words([Token|Tokens], Most, [Token|Words]) :-
    Most > 0,
    memberchk(Token.kind, [word, mark]),
    \+ memberchk(Token.word, [',', and, with]),
    !,
    Fewer is Most - 1,
    phrase_words(Tokens, Fewer, Words).
phrase_words(_, _, []).

%!  mentions(+Tokens:list(dict), -Mentions:list(dict)) is det.
%   The phrases that may stand for an earlier result: "the converted amount", "it". Each has its `place`,
%   its `nouns`, `stems` and `cues`, and `points` is true if its form alone says that it points back.
mentions(Tokens, Mentions) :-
    findall(Mention, mention(Tokens, Mention), Mentions).

mention(Tokens, _{place: Place, nouns: Nouns, stems: Stems, cues: Cues, points: Points}) :-
    append(Earlier, [Token|After], Tokens),
    Word = Token.word,
    once(( determiner(Word) ; pronoun(Word) )),
    noun_phrase(After, Nouns, Rest),
    \+ given_value(Rest),
    (   pronoun(Word),
        \+ relative(Earlier, Word)
    ->  Points = true
    ;   Nouns \== [],
        Points = false
    ),
    reverse(Earlier, Before),
    Before \== [],
    findall(Stem, ( member(Noun, Nouns), member(Stem, Noun.stems) ), Stems),
    ( Before = [Verb|_], verb(Verb.word) -> Cues = [] ; cues(Before, [], mention, Cues) ),
    Place = Token.start.

noun_phrase([Token|Tokens], [Token|Nouns], Rest) :-
    Token.kind == word,
    \+ function_word(Token.word),
    !,
    noun_phrase(Tokens, Nouns, Rest).
noun_phrase(Rest, [], Rest).

%   "The title 'Notes'" gives a value; it does not ask for one.
given_value([Token|_]) :-
    \+ memberchk(Token.kind, [word, mark]).

%   "A hotel that has a pool", as opposed to "convert that" and "for that amount".
relative(Earlier, that) :-
    reverse(Earlier, [Previous|_]),
    \+ verb(Previous.word),
    \+ ( preposition(Previous.word), Previous.word \== after ).
