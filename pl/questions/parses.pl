:- module(question_parses,
          [ parses/3,                   % +Today, +Words, -Parses
            unread_words/3              % +Today, +Words, -Texts
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, partition/4]).
:- use_module(library(lists), [append/3, last/2, member/2, min_member/2, nth0/3, numlist/3, reverse/2]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(glue).
:- use_module(lexicon, [participle/1, plural/1]).
:- use_module(phrases).
:- use_module(schema, [kind/2, quantity/1]).

/** <module> The ways to cut a question into phrases and glue

The fewest phrases win, so "number of employees" is one phrase if it can be. Cuts that cost
less than one phrase more are kept too. The work grows with the question's length, not with its cuts.
*/

phrase_cost(10).
most_parses(24).

%!  parses(+Today, +Words:list, -Parses:list(pair)) is det.
%   Each is Cost-Parts, cheapest first. A part is p(Lead, Part), with the glue before it, and the last is `end`.
%   Cost leaves out what the names cost, which depends on what they turn out to name.
parses(Today, Words, Parses) :-
    edges(Today, Words, Edges),
    length(Words, End),
    findall(Place, between(1, End, Place), Places),
    foldl(extend(Edges), Places, [0-[path(0, 0, [])]], [_-Paths|_]),
    findall(Cost-Parts, ( member(path(_, Cost, Back), Paths), reverse(Back, Items), led(Items, [], Parts) ), Parses).

edges(Today, Words, Edges) :-
    findall(edge(From, To, Estimate, Cost, Items),
            ( append(Before, Here, Words),
              edge(Today, Before, Here, Rest, Cost, Items),
              aggregate_all(sum(Least), ( sub_term(?(Candidates), Items), min_member(Best, Candidates), Best = Least-_ ), Names),
              Estimate is Cost + Names,
              length(Before, From),
              length(Here, Left),
              length(Rest, Over),
              To is From + Left - Over
            ),
            Found),
    sort(Found, Edges).

edge(Today, Before, Here, Rest, Cost, Parts) :-
    phrase_parts(Today, Said, Here, Rest),
    \+ out_of_context(Said, Before, Here, Rest),
    partition(subsumes_term(cost(_)), Said, Costs, Parts),
    phrase_cost(Base),
    aggregate_all(sum(Extra), member(cost(Extra), Costs), Extras),
    Cost is Base + Extras.
edge(_, _, [w(_, _, Names)|Rest], Rest, 2, []) :-
    memberchk(name(1, source, _), Names).
edge(_, Before, [w(Word, Token, Names)|Rest], Rest, Cost, [glue(Word)]) :-
    glue(Word, Class),
    \+ ( last(Before, w(Previous, Written, _)), only_alike(Word, Token, Previous, Written) ),
    \+ ( Word == by, groups(Before, Rest) ),
    (   memberchk(Word, [it, us])
    ->  pronoun(Word, Before, [w(Word, Token, Names)|Rest]),
        Cost = 0
    ;   member(name(Length, Sort, Candidates), Names),
        ( Sort == value ; Length-Sort == 1-noun ),
        member(Least-_, Candidates),
        Least =< 1,
        ( Sort == value ; Class \== plain, ( plural(Word) ; \+ opening(Before) ) )
    ->  Cost = 14
    ;   Word == by,                     % "By manager" groups, though some row is a Manager.
        Rest = [w(_, _, Next)|_],
        memberchk(name(1, value, _), Next),
        memberchk(name(1, noun, _), Next)
    ->  Cost = 5
    ;   participle(Word),               % "Hired" is of the hire date, if there is one.
        member(name(1, noun, Nouns), Names),
        member(_-Column, Nouns),
        kind(Column, date)
    ->  Cost = 4
    ;   Class == plain
    ->  Cost = 0
    ;   Cost = 1
    ).

%   Word is spelled like glue, but is none here: "the 1990s", "filter out", "tests that are ok", "in me", "type A".
only_alike(Word, _, Previous, _) :-
    memberchk(Word, [s, ve, re, d]),
    \+ memberchk(Previous, ['\'', '’', '(']).
only_alike(out, _, Previous, _) :-
    memberchk(Previous, [filter, leave, leaving, take, taking]).
only_alike(Word, _, Previous, _) :-
    (   memberchk(Word, [ok, okay])
    ;   memberchk(Word, [is, at, in, me, be]),
        memberchk(Previous, [in, from])
    ).
only_alike(Word, Token, _, Previous) :-
    \+ memberchk(Word, [i, and, or, all, only, both, by, per]),
    Token.kind == word,
    upcase_atom(Token.text, Token.text),
    \+ upcase_atom(Previous.text, Previous.text).

%   Word stands for something, and is not IT or the US, as it is in "us accounts" and "staff in it".
pronoun(Word, Before, [w(Word, Token, Names), w(Next, _, Later)|_]) :-
    memberchk(Word, [it, us]),
    Token.capital == @(false),
    last(Before, w(Previous, _, _)),
    \+ memberchk(Previous, [in, the, many, all, our, from, of, for, and, or]),
    \+ ( memberchk(name(1, value, _), Names), \+ glue(Next, _), memberchk(name(_, noun, _), Later) ).
pronoun(it, Before, [w(it, _, Names)]) :-
    \+ memberchk(name(1, value, _), Names),
    \+ last(Before, w(in, _, _)).

%   The words Before rule out the phrase that is read from Here to Rest.
out_of_context(_, Before, Here, _) :-
    pronoun(_, Before, Here).
out_of_context([test(_)], Before, [w(_, _, Names)|Rest], Rest) :-       % "which manager" is not the title Manager
    last(Before, w(which, _, _)),
    memberchk(name(1, noun, _), Names).
out_of_context([test(test(?(_), _, _))|_], Before, [w(_, _, Names)|_], _) :-    % "in Sales over 5" is not "sales over 5"
    last(Before, w(in, _, _)),
    memberchk(name(1, value, _), Names).
out_of_context([thing(?(Nouns)), plural], _, [w(_, _, Names)|Rest], Rest) :-    % "managers" are not the ids in `manager`
    memberchk(name(1, value, _), Names),
    forall(member(_-Noun, Nouns), ( kind(Noun, number), \+ quantity(Noun) )).
out_of_context([test(when(_, _))|_], Before, [w(last, _, _), w(Unit, _, _)|_], _) :-    % "the last month" ends today
    last(Before, w(the, _, _)),
    memberchk(Unit, [week, month, year]).
out_of_context([by(_)|Said], Before, Here, Rest) :-                     % "sold by EMEA reps" makes no groups
    last(Before, w(Verb, _, _)),
    tying_verb(Verb),
    (   Said = [test(_)|_]
    ;   Here = [_, w(the, _, _)|_]
    ;   append(_, [w(Last, _, _)|Rest], Here),
        plural(Last)
    ).

%   "By" is no glue in "by rep", or in "deals by rep".
groups(Before, [w(Noun, _, Names)|Rest]) :-
    memberchk(name(_, noun, _), Names),
    ( Before == [] -> true ; \+ plural(Noun), \+ memberchk(name(1, value, _), Names), memberchk(Rest, [[], [w(?, _, _)]]) ).

opening(Before) :-
    ( Before == [] -> true ; append(_, [w(Word, _, _)], Before), memberchk(Word, ['.', ?, ',', please, and]) ).

extend(Edges, Place, Known, [Place-Kept|Known]) :-
    findall(path(Estimate, Cost, Back),
            ( member(edge(From, Place, Guess, Own, Items), Edges),
              memberchk(From-Paths, Known),
              member(path(Estimate0, Cost0, Back0), Paths),
              Estimate is Estimate0 + Guess,
              Cost is Cost0 + Own,
              reverse(Items, Reversed),
              append(Reversed, Back0, Back)
            ),
            Found),
    sort(Found, Sorted),
    phrase_cost(Margin),
    most_parses(Most),
    findall(Path,
            ( Sorted = [path(Best, _, _)|_], nth0(Rank, Sorted, Path), Rank < Most, arg(1, Path, Estimate),
              Estimate =< Best + Margin
            ),
            Kept).

led([], Lead, [p(Lead, end)]).
led([Item|Items], Lead0, Parts) :-
    (   Item = glue(Word)
    ->  append(Lead0, [Word], Lead),
        led(Items, Lead, Parts)
    ;   Parts = [p(Lead0, Item)|More],
        led(Items, [], More)
    ).

%!  unread_words(+Today, +Words:list, -Texts:list(atom)) is det.
%   The fewest words without which the rest can be cut into phrases.
unread_words(Today, Words, Texts) :-
    edges(Today, Words, Edges),
    length(Words, End),
    numlist(1, End, Places),
    foldl(skip(Edges, Words), Places, [0-(0-[])], [_-(_-Back)|_]),
    reverse(Back, Texts).

skip(Edges, Words, Place, Known, [Place-Best|Known]) :-
    Known = [Last-(Count0-Skipped)|_],
    nth0(Last, Words, w(_, Token, _)),
    Count is Count0 + 1,
    findall(Way, ( member(edge(From, Place, _, _, _), Edges), memberchk(From-Way, Known) ), Ways),
    msort([Count-[Token.text|Skipped]|Ways], [Best|_]).
