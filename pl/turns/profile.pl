:- module(turn_profile,
          [ profiled/3,                 % +Turn0, +Sources, -Turn
            admissible/2,               % +Turn, +Kind
            profile/2                   % +Turn, -Profile
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [include/3, maplist/3]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/turn_rules', [admitted/3, turn_setting/4]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [qualifier/1, singular/2, verb/1]).
:- use_module(desk, [budget/3]).
:- use_module(sources, [names_source/2, surveyed/2]).
:- use_module(wording).

/** <module> How uncertain a turn is

`clarity` is the share of the goal's content words that a tool, a column or a value accounts for. `knowledge` is
how sure it is that some tool holds the answer: 1 if the goal names one, and else discovery's best score. Their
mean is the `confidence`. The profile's `name` chooses the turn's `budgets` and `interstitials` in the packs.
*/

%!  profile(+Turn, -Profile:dict) is det.
%   From the catalog alone.
profile(Turn0, Profile) :-
    surveyed(Turn0, Turn1),
    profiled(Turn1, [], Turn),
    get_dict(profile, Turn, Profile).

%!  profiled(+Turn0, +Sources:list(dict), -Turn) is det.
%   Turn has a `profile`. Sources are digested results.
profiled(Turn0, Sources, Turn) :-
    findall(Token, content_token(Turn0, Token), Tokens),
    include(accounted(Turn0.cards, Sources), Tokens, Known),
    maplist(length, [Tokens, Known], [All, Some]),
    Clarity is round(100 * Some / max(1, All)) / 100,
    aggregate_all(max(Score), sureness(Turn0, Score), Knowledge),
    Confidence is round(50 * (Clarity + Knowledge)) / 100,
    budget(Turn0, defined_from, Floor),
    ( exploring(Turn0) -> Name = exploratory ; Confidence >= Floor -> Name = defined ; Name = open ),
    findall(Budget-Value,
            ( member(Budget, [iterations, replans, workflow_repairs, argument_repairs]),
              turn_setting(Turn0.mesh, Name, Budget, Value)
            ),
            Pairs),
    dict_pairs(Budgets, _, Pairs),
    admitted(Turn0.mesh, Name, Kinds),
    Turn = Turn0.put(profile, _{name: Name, clarity: Clarity, knowledge: Knowledge, confidence: Confidence,
                                budgets: Budgets, interstitials: Kinds}).

accounted(Cards, Sources, Token) :-
    (   qualifier(Token.word)
    ;   verb(Token.word)
    ;   member(Card, Cards),
        member(Stem, Token.stems),
        card_stem(Card, Stem)
    ;   member(Source, Sources),
        member(Column, Source.get(columns, [])),
        member(Name, [Column.name|Column.get(values, [])]),
        name_words(Name, Words),
        singular(Token.word, One),
        ( memberchk(Token.word, Words) ; memberchk(One, Words) )
    ),
    !.

sureness(_, 0).
sureness(Turn, Score) :-
    member(Card, Turn.cards),
    ( names_source(Turn, Card) -> Score = 1 ; get_dict(score, Card, Score) ).

%!  admissible(+Turn, +Kind:atom) is semidet.
admissible(Turn, Kind) :-
    memberchk(Kind, Turn.profile.interstitials).
