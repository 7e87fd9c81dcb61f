:- module(posteriors,
          [ confirmed/4,                % +Game, +Ref, +Skill0, -Skill
            falsified/5,                % +Game, +Ref, +Reason, +Skill0, -Skill
            quarantined/3,              % +Reason, +Skill0, -Skill
            deprioritized/3,            % +Flag, +Skill0, -Skill
            established/4,              % +Game, +Refs, +Skill0, -Skill
            surviving/2,                % +Game, +Skill
            survivals/3,                % +Game, +Skills, -Flags
            usable/1,                   % +Skill
            least_support/1             % -Count
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, maplist/3]).
:- use_module(library(lists), [append/3, nth0/3]).
:- use_module(library(solution_sequences), [limit/2]).

/** <module> What evidence does to a learned skill

A skill is a dict. Its `posterior` is `[Confirmations, Falsifications]`, and
`posterior_by_game` splits that by the game in which each was seen. The Game ''
is none in particular.
*/

%!  least_support(-Count:integer) is det.
%   No skill survives on fewer outcomes, so that one lucky shot promotes nothing.
least_support(3).

%   The evidence that a skill was mined from stays, and then the newest.
evidence_kept(10, 20).

%!  confirmed(+Game:atom, +Ref:atom, +Skill0:dict, -Skill:dict) is det.
%   A confirmation does not lift a quarantine.
confirmed(Game, Ref, Skill0, Skill) :-
    counted([1, 0], Game, Ref, Skill0, Skill1),
    put_dict(failures, Skill1, 0, Skill).

%!  falsified(+Game:atom, +Ref:atom, +Reason:atom, +Skill0:dict, -Skill:dict) is det.
%   The skill is quarantined, and not deleted, once it has failed more often than it has held.
falsified(Game, Ref, Reason, Skill0, Skill) :-
    counted([0, 1], Game, Ref, Skill0, Skill1),
    Failures is Skill1.failures + 1,
    put_dict(failures, Skill1, Failures, Skill2),
    [Confirmed, Falsified] = Skill2.posterior,
    (   Falsified > Confirmed
    ->  quarantined(Reason, Skill2, Skill)
    ;   Skill = Skill2
    ).

%!  quarantined(+Reason:atom, +Skill0:dict, -Skill:dict) is det.
%   The first reason stands.
quarantined(Reason, Skill0, Skill) :-
    (   get_dict(quarantined, Skill0, @(true))
    ->  Skill = Skill0
    ;   put_dict(_{quarantined: @(true), quarantine_reason: Reason}, Skill0, Skill)
    ).

%!  deprioritized(+Flag, +Skill0:dict, -Skill:dict) is det.
deprioritized(Flag, Skill0, Skill) :-
    put_dict(deprioritized, Skill0, Flag, Skill).

%!  established(+Game:atom, +Refs:list(atom), +Skill0:dict, -Skill:dict) is det.
%   A new skill whose replay held on Refs. Hindsight counts for no more than the least support.
established(Game, Refs, Skill0, Skill) :-
    least_support(Most),
    findall(Ref, limit(Most, nth0(_, Refs, Ref)), Counted),
    foldl(confirmed(Game), Counted, Skill0, Skill).

counted(Outcome, Game, Ref, Skill0, Skill) :-
    _{posterior: Overall0, posterior_by_game: Games0, evidence: Evidence0, provenance: Provenance0} :< Skill0,
    maplist(plus, Outcome, Overall0, Overall),
    (   Game == ''
    ->  Games = Games0,
        Provenance = Provenance0
    ;   maplist(plus, Outcome, Games0.get(Game, [0, 0]), Split),
        put_dict(Game, Games0, Split, Games),
        scope(Games, Scope),
        put_dict(scope, Provenance0, Scope, Provenance)
    ),
    cited(Ref, Evidence0, Evidence),
    put_dict(_{posterior: Overall, posterior_by_game: Games, evidence: Evidence, provenance: Provenance},
             Skill0, Skill).

cited(Ref, Evidence0, Evidence) :-
    evidence_kept(Oldest, Newest),
    append(Evidence0, [Ref], All),
    length(All, Count),
    findall(Each, ( nth0(N, All, Each), \+ ( N >= Oldest, N < Count - Newest ) ), Evidence).

%   A skill climbs one rung for each game in which it is supported.
scope(Games, Scope) :-
    aggregate_all(count, ( get_dict(_, Games, Posterior), supported(Posterior) ), Count),
    Rung is min(Count, 3),
    nth0(Rung, [level, game, family, universal], Scope).

supported([Confirmed, Falsified]) :-
    least_support(Least),
    Confirmed > Falsified,
    Confirmed + Falsified >= Least.

%!  surviving(+Game:atom, +Skill:dict) is semidet.
%   Skill crosses the boundary of an episode: by its record in Game if it has one, or else overall.
surviving(Game, Skill) :-
    _{quarantined: @(false), posterior: Overall, posterior_by_game: Games} :< Skill,
    supported(Games.get(Game, Overall)).

%!  survivals(+Game:atom, +Skills:list(dict), -Flags:list) is det.
survivals(Game, Skills, Flags) :-
    maplist(survival(Game), Skills, Flags).

survival(Game, Skill, Flag) :-
    (   surviving(Game, Skill)
    ->  Flag = @(true)
    ;   Flag = @(false)
    ).

%!  usable(+Skill:dict) is semidet.
%   Skill survives, or stands at a tie, which only another use can break.
usable(Skill) :-
    _{quarantined: @(false), posterior: [Confirmed, Falsified]} :< Skill,
    least_support(Least),
    Confirmed >= Falsified,
    Confirmed + Falsified >= Least.
