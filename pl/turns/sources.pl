:- module(turn_sources,
          [ surveyed/2,                 % +Turn0, -Turn
            acquired/4,                 % +Turn0, +Origins, -Turn, -Results
            names_source/2              % +Turn, +Card
          ]).
:- use_module(library(apply), [convlist/3, foldl/4, include/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module(desk).
:- use_module(pages, [paged/4, paging/2]).
:- use_module(wording, [card_stem/2, content_token/2, follows_up/1, goal_stem/2, nouns/2]).

/** <module> The data that a goal is about

A source is a table, or an upstream's read that needs no argument and narrows nothing by itself. Sources are
read before anything is known of their rows, each at most once in a turn, and kept in the Turn's `read`.
*/

hits(12).

%!  surveyed(+Turn0, -Turn) is det.
%   Turn has the `cards` of the tables and upstream tools that discovery finds, best first.
surveyed(Turn0, Turn) :-
    (   get_dict(cards, Turn0, _)
    ->  Turn = Turn0
    ;   hits(Hits),
        search(Turn0.goal, outside, Hits, Found),
        ( follows_up(Turn0) -> convlist(carried, Turn0.previous.tools, Carried) ; Carried = [] ),
        append(Carried, Found, All),
        findall(Card, distinct(Name, ( member(Card, All), get_dict(name, Card, Name) )), Cards),
        Turn = Turn0.put(_{cards: Cards, read: []})
    ).

carried(Name, Card) :-
    card(Name, Card0),
    Card = Card0.put(_{score: 1, carried: true}).

%!  acquired(+Turn0, +Origins:list(atom), -Turn, -Results:list(dict)) is det.
%   Results are those of the goal's sources that have one of Origins. A source that fails has an `error`.
acquired(Turn0, Origins, Turn, Results) :-
    surveyed(Turn0, Turn1),
    chosen(Turn1, Cards0),
    include(comes_from(Origins), Cards0, Cards),
    foldl(read_once(Turn1), Cards, Turn1.read, Read),
    Turn = Turn1.put(read, Read),
    findall(Result, ( member(Result, Read), comes_from(Origins, Result.card) ), Results).

comes_from(Origins, Card) :-
    memberchk(Card.origin, Origins).

read_once(Turn, Card, Read0, Read) :-
    (   member(Result, Read0),
        Result.card.name == Card.name
    ->  Read = Read0
    ;   length([_|Read0], Number),
        atom_concat(d, Number, Id),
        paged(Turn, Card, _{id: Id, tool: Card.name, args: _{}}, Step),
        attempt(run_step(Turn, Step, _{card: Card, ceiling: read}, [], Result), Outcome),
        ( Outcome = fault(Error) -> Result = Step.put(_{card: Card, error: Error.message}) ; true ),
        append(Read0, [Result], Read)
    ).

%   Those that the goal names; if it names none, the best whose name is one noun, as that narrows nothing.
chosen(Turn, Cards) :-
    include(source, Turn.cards, Sources0),
    (   include(at_home(Turn), Sources0, Sources),
        Sources \== []
    ->  true
    ;   Sources = Sources0
    ),
    (   include(names_source(Turn), Sources, Named),
        Named \== []
    ->  include(adds_column(Turn, Named), Sources, Related),
        append(Named, Related, Fitting)
    ;   budget(Turn, source_score, Least),
        findall(Card, limit(1, ( member(Card, Sources), likely(Turn, Least, Card) )), Fitting)
    ),
    budget(Turn, sources, Most),
    findall(Card, limit(Most, ( member(Card, Fitting), \+ twinned(Card, Fitting) )), Cards).

source(Card) :-
    Card.effect == read,
    paging(Card, Paging),
    \+ ( member(Parameter, Card.parameters), \+ memberchk(Parameter.name, Paging), narrows(Parameter) ).

narrows(Parameter) :-
    (   Parameter.required == @(true)
    ->  true
    ;   get_dict(default, Parameter, Default),
        \+ memberchk(Default, ['', [], all, any, *, @(false)]),
        \+ ( member(Stem, Parameter.stems), memberchk(Stem, [sort, order, direct, format, includ]) )
    ).

at_home(Turn, Card) :-
    Card.origin == upstream,
    forall(member(Stem, Card.home), goal_stem(Turn, Stem)).

%!  names_source(+Turn, +Card:dict) is semidet.
%   Every noun of the tool's name is in the goal, or the turn before read it.
names_source(Turn, Card) :-
    (   get_dict(carried, Card, true)
    ->  true
    ;   nouns(Card, Nouns),
        Nouns \== [],
        forall(member(Noun, Nouns), goal_stem(Turn, Noun))
    ).

adds_column(Turn, Named, Card) :-
    Card.origin == (table),
    content_token(Turn, Token),
    member(Stem, Token.stems),
    memberchk(Stem, Card.about),
    \+ ( member(Other, Named), card_stem(Other, Stem) ),
    !.

likely(Turn, Least, Card) :-
    ( Card.origin == (table) -> true ; nouns(Card, [_]) ),
    \+ ( member(Other, Turn.cards), Other.score >= Card.score, names_source(Turn, Other) ),
    (   Card.score >= Least
    ->  true
    ;   once(( goal_stem(Turn, Stem), card_stem(Card, Stem) )),
        Turn.cards = [Best|_],
        Best.name == Card.name
    ).

%   Of list_deals and search_deals, the list is read.
twinned(Card, Cards) :-
    Card.words \= [list|_],
    nouns(Card, Nouns),
    member(Other, Cards),
    Other.words = [list|_],
    Other.home == Card.home,
    nouns(Other, Nouns),
    !.
