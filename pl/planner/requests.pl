:- module(requests,
          [ requests/2,                 % +Tokens, -Requests
            request_texts/2             % +Tokens, -Texts
          ]).
:- use_module(library(apply), [exclude/3, foldl/5, include/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2, subset/2]).
:- use_module('../types/english').
:- use_module(literals, [literals/3, mentions/2]).

/** <module> A goal, split into what it asks for

A token is a dict: its `kind` (word, mark, quoted, number, date, ...), `text`,
`word` in lower case, `stems`, `value`, and its `start` in the goal.

A request is a dict. Its `kind` is `request` for a clause that asks for
something, and `aside` for a statement or for one item of a list, such as
"reviews" in "get its price, reviews and offers". It has its own `tokens`,
of which the `new` ones do not merely name an earlier result, and their `stems`. From its
`clause` it has the `action`, the `literals` and the `mentions` of earlier results.
*/

most_asides(6).                         % Of one clause. A longer list is a list of values.

%!  requests(+Tokens:list(dict), -Requests:list(dict)) is det.
requests(Tokens, Requests) :-
    split(clause_break, Tokens, Clauses0),
    include(has_content, Clauses0, Clauses1),
    exclude(forbids, Clauses1, Clauses),
    foldl(clause_requests, Clauses, Nested, 1-[], _),
    append(Nested, Requests).

%!  request_texts(+Tokens:list(dict), -Texts:list(list(atom))) is det.
%   What to search the catalog for, for each request: all its words and, if they differ, its new ones.
%   Values are left out, as they describe no tool.
request_texts(Tokens, Texts) :-
    requests(Tokens, Requests),
    maplist(request_text, Requests, Texts).

request_text(Request, Texts) :-
    maplist(text, [Request.tokens, Request.new], Both),
    sort(Both, Texts).

text(Tokens, Text) :-
    findall(Word, ( member(Token, Tokens), searched(Token, Word) ), Words),
    atomic_list_concat(Words, ' ', Text).

searched(Token, Word) :-
    (   memberchk(Token.kind, [word, code])
    ->  Word = Token.text
    ;   memberchk(Token.kind, [email, phone, url]),
        Word = Token.kind
    ).

%   Things to find are on a par, so any may be the main request's. Any other verb is about its first object.
clause_requests(Clause, [Main|Asides], Number-Said0, Next-Said) :-
    Next is Number + 1,
    stems(Clause, Stems),
    append(Stems, Said0, Said),
    mentions(Clause, Mentions),
    findall(Place,
            ( member(Mention, Mentions),
              member(Noun, Mention.nouns),
              subset(Noun.stems, Said0),
              Place = Noun.start
            ),
            Old),
    literals(Number, Clause, All),
    exclude(old_name(Old), All, Literals),
    ( asks(Clause, Verb) -> action(Verb, Action) ; Action = '' ),
    Shared = _{clause: Number, literals: Literals, mentions: Mentions, around: Clause,
               action: Action, old: Old},
    ( ( Number == 1 ; Action \== '' ) -> Kind = request ; Kind = aside ),
    request(Shared, Kind, Clause, Main),
    split(item_break, Clause, Items0),
    include(names_a_thing, Items0, Items),
    (   Items = [_, Second|More],
        length(Items, Count),
        most_asides(Most),
        Count =< Most
    ->  ( memberchk(Action, [find, '']) -> Others = Items ; Others = [Second|More] ),
        maplist(request(Shared, aside), Others, Asides)
    ;   Asides = []
    ).

request(Shared, Kind, Tokens, Request) :-
    exclude(at(Shared.old), Tokens, New),
    stems(New, Stems),
    Request = Shared.put(_{kind: Kind, tokens: Tokens, new: New, stems: Stems}).

old_name(Old, Literal) :-
    subset(Literal.places, Old).

at(Places, Token) :-
    memberchk(Token.start, Places).

stems(Tokens, Stems) :-
    findall(Stem, ( member(Token, Tokens), Token.kind == word, member(Stem, Token.stems) ), Stems).

%   call(Break, Token, After) says that a new part begins after Token.
split(Break, Tokens, [Part|Parts]) :-
    (   append(Part, [Token|After], Tokens),
        call(Break, Token, After)
    ->  split(Break, After, Parts)
    ;   Part-Parts = Tokens-[]
    ).

clause_break(Token, After) :-
    memberchk(Token.word, ['.', ?, !, ;, '\n']),
    (   After = [Next|_],
        Token.word == '.'
    ->  Next.start > Token.end
    ;   true
    ).
clause_break(Token, After) :-
    memberchk(Token.word, [',', and, then, but]),
    ( asks(After, _) -> true ; forbids(After) ).

forbids([Token|After]) :-
    (   memberchk(Token.word, [never, don, dont])
    ->  true
    ;   Token.word == do,
        After = [Next|_],
        Next.word == not
    ->  true
    ;   opener(Token.word)
    ->  forbids(After)
    ).

asks([Token|After], Verb) :-
    Word = Token.word,
    (   ( opener(Word) ; Word == ',' ; Word == '\'' )
    ->  (   memberchk(Word, [want, need, like]),
            After = [Article|_],
            memberchk(Article.word, [a, an, the, some])
        ->  Verb = find
        ;   asks(After, Verb)
        )
    ;   question(Word)
    ->  Verb = Word
    ;   verb(Word),
        Verb = Word,
        (   also_noun(Word)
        ->  After = [Next|_],
            function_word(Next.word),
            Next.word \== of
        ;   true
        )
    ).

item_break(Token, _) :-
    memberchk(Token.word, [',', and]).

has_content(Tokens) :-
    member(Token, Tokens),
    Token.kind \== mark,
    \+ function_word(Token.word),
    !.

%   An item that only gives a value, as in "and a tax rate of 8%", asks for nothing.
names_a_thing(Tokens) :-
    exclude(bare_word, Tokens, [First|Rest]),
    First.kind == word,
    First.capital == @(false),
    \+ ( append(Words, [Value|_], Rest),
         \+ memberchk(Value.kind, [word, mark]),
         \+ ( member(Word, Tokens), Word.start < Value.start, memberchk(Word.word, [for, in, about]) ),
         length(Words, Length),
         Length < 3
       ).
names_a_thing(Tokens) :-
    asks(Tokens, _).

bare_word(Token) :-
    ( Token.kind == mark ; function_word(Token.word) ),
    !.
