:- module(turn_writes,
          [ changing/1,                 % +Card
            request/2,                  % +Turn, -Request
            permitted/4,                % +Turn, +Card, +Done, -Ceiling
            within_goal/2,              % +Turn, +Later
            unserved/3                  % +Turn, +Cards, -Verb
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [append/3, last/2, member/2, subset/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english').
:- use_module(wording, [nouns/2, recurring/1]).

/** <module> Which writes the user asked for

Only an order asks for one: a clause that begins with a verb, in a sentence that is no question and has no
negation before it. It asks for a tool whose name has that verb or a synonym, and whose nouns are what the
verb is done to. Every other call of a turn runs under the ceiling `read`, so policy refuses it if it writes.
*/

%!  changing(+Card:dict) is semidet.
changing(Card) :-
    memberchk(Card.effect, [write, delete]).

%!  request(+Turn, -Request) is nondet.
%   Request is order(Verb, Tokens), with the Tokens of the clause after Verb, or `schedule`.
request(Turn, order(Verb, Tokens)) :-
    piece(sentence_end, Turn.tokens, Sentence),
    \+ asks(Sentence),
    append(Before, [Verb|After], Sentence),
    Verb.kind == word,
    begins_clause(Before, Verb),
    \+ function_word(Verb.word),
    \+ ( member(Token, Before), ( negation(Token.word) ; memberchk(Token.word, [dont, avoid, cannot]) ) ),
    \+ ( After = [Next|_], makes_noun(Next.word) ),
    once(piece(clause_end, After, Tokens)).
request(Turn, schedule) :-
    recurring(Turn).

%   "Refund totals by region" and "close rate" order nothing.
makes_noun(Word) :-
    singular(Word, One),
    memberchk(One, [amount, by, count, date, history, per, rate, status, total, value, volume]).

:- meta_predicate piece(1, +, -).
piece(Ends, Tokens, Piece) :-
    (   append(First, Rest, Tokens),
        call(Ends, Rest)
    ->  Rest = [_|Later],
        ( Piece = First ; piece(Ends, Later, Piece) )
    ;   Piece = Tokens
    ).

sentence_end([Token|_]) :-
    memberchk(Token.word, ['.', ?, !, ;, '\n']).

clause_end([Token, Next|_]) :-
    memberchk(Token.word, [and, ',', then, but]),
    ( verb(Next.word) ; memberchk(Next.word, [then, do, don, never]) ).

asks([First|Rest]) :-
    (   question(First.word)
    ;   memberchk(First.word, [is, are, was, were, did, does, has, should, shall])
    ;   memberchk(First.word, [can, could, would, will, do, have]),
        \+ ( Rest = [Next|_], Next.word == you, First.word \== do )
    ),
    !.

begins_clause(Before, _) :-
    forall(member(Opener, Before), opener(Opener.word)),
    !.
begins_clause(Before, Verb) :-
    verb(Verb.word),
    append(Earlier, Openers, Before),
    forall(member(Opener, Openers), opener(Opener.word)),
    (   Openers = [First|_],
        memberchk(First.word, [and, then, please])
    ;   last(Earlier, Last),
        Last.word == ','
    ),
    \+ ( member(Token, Earlier), memberchk(Token.word, [how, whether, who, which, that, saying, says, :]) ),
    !.

%!  asks_for(+Request, +Card:dict) is semidet.
asks_for(schedule, Card) :-
    Card.home == [schedul],
    Card.effect == write,
    memberchk(Verb, Card.words),
    action(Verb, create).
asks_for(order(Verb, Tokens), Card) :-
    does(Card, Verb),
    nouns(Card, Nouns0),
    findall(Noun, ( member(Noun, Nouns0), \+ memberchk(Noun, Verb.stems) ), Nouns),
    (   Card.origin == builtin
    ->  memberchk(Verb.word, Card.words)
    ;   ( memberchk(all, Card.words) -> has_word(Tokens, [all, every]) ; true ),
        (   Nouns == []
        ;   Nouns = [_],
            Tokens = [First|_],
            memberchk(First.word, [it, them])
        ;   forall(member(Noun, Nouns), ( member(Token, Tokens), memberchk(Noun, Token.stems) )),
            object(Tokens, Head),
            member(Noun, Nouns),
            memberchk(Noun, Head.stems)
        )
    ),
    !.

does(Card, Verb) :-
    (   member(Own, Card.words),
        verb(Own)
    ->  action(Own, Action),
        action(Verb.word, Action),
        Action \== find
    ;   Card.title = [Stem|_],
        memberchk(Stem, Verb.stems)
    ).

%   The last common noun of the verb's object. Updating "the stage of deal 5" is updating the deal.
object(Tokens, Head) :-
    once(piece(phrase_end, Tokens, Phrase)),
    findall(Token, ( member(Token, Phrase), common(Token) ), Common),
    last(Common, Head).
object(Tokens, Head) :-
    append(_, [Head, Next|_], Tokens),
    memberchk(Next.kind, [number, code]),
    \+ ( member(Token, Tokens), Token.start < Head.start, memberchk(Token.word, [a, an, from, in, on, to, about]) ).

phrase_end([Token|_]) :-
    ( preposition(Token.word) ; memberchk(Token.word, [called, named, titled, that, saying, and, ',', :, where]) ).

common(Token) :-
    _{kind: word, capital: @(false), word: Word} :< Token,
    \+ function_word(Word).

has_word(Tokens, Words) :-
    member(Token, Tokens),
    memberchk(Token.word, Words),
    !.

%!  permitted(+Turn, +Card:dict, +Done:list(dict), -Ceiling:atom) is semidet.
%   The goal asks for one more call of Card, after those of the cards in Done. An order is for one call, unless
%   it speaks of several things.
permitted(Turn, Card, Done, Ceiling) :-
    (   changing(Card)
    ->  findall(Request, ( request(Turn, Request), asks_for(Request, Card) ), Requests),
        (   member(Request, Requests),
            several(Request)
        ->  true
        ;   include(serves(Requests), Done, Writes),
            length(Writes, Served),
            length(Requests, Asked),
            Served < Asked
        ),
        get_dict(effect, Card, Ceiling)
    ;   Ceiling = read
    ).

serves(Requests, Card) :-
    changing(Card),
    member(Request, Requests),
    asks_for(Request, Card),
    !.

several(order(_, Tokens)) :-
    (   has_word(Tokens, [each, every, all, both, them])
    ;   once(object(Tokens, Head)),
        \+ singular(Head.word, Head.word)
    ),
    !.

%!  within_goal(+Turn, +Later:atom) is semidet.
%   Later, the goal of another turn, has only words of this one's, and no verb of change that this does not order.
within_goal(Turn, Later) :-
    name_words(Turn.goal, Own),
    name_words(Later, Words),
    subset(Words, Own),
    forall(( member(Word, Words), action(Word, Action), changes(Action) ),
           ( request(Turn, order(Verb, _)), get_dict(word, Verb, Word) )).

%!  unserved(+Turn, +Cards:list(dict), -Verb:atom) is nondet.
%   The goal orders a change that none of Cards makes.
unserved(Turn, Cards, Word) :-
    request(Turn, Request),
    (   Request = order(Verb, Tokens)
    ->  get_dict(word, Verb, Word),
        action(Word, Action),
        changes(Action),
        \+ presents(Word, Tokens),
        \+ ( member(Source, Turn.get(cards, [])), Source.effect == read, nouns(Source, Verb.stems) )
    ;   Word = schedule
    ),
    \+ ( member(Card, Cards), ( asks_for(Request, Card) ; Request = order(_, _), changing(Card),
                                Card.origin == builtin ) ).

%   "Make a list", "order them by amount" and "add up" ask for an answer, and change nothing.
presents(Verb, Tokens) :-
    (   memberchk(Verb, [order, merge, post])
    ->  has_word(Tokens, [by, on, with])
    ;   Tokens = [First|_], memberchk(First.word, [up, together])
    ->  true
    ;   ( action(Verb, create) ; Verb == write ),
        once(object(Tokens, Head)),
        memberchk(Head.word, [breakdown, column, list, overview, ranking, report, summary, table, total, totals])
    ).
