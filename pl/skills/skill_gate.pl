:- module(skill_gate,
          [ verdicts/3,                 % +Night, +Candidates, -Verdicts
            reviews/2,                  % +Night, -Findings
            library_of/2                % +Night, -Skills
          ]).
:- use_module(library(apply), [convlist/3, foldl/4, foldl/5, include/3, maplist/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(library(ordsets), [ord_union/3]).
:- use_module(library(pairs), [pairs_values/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/skill_checks').
:- use_module(posteriors, [least_support/1]).
:- use_module(skill_judge, [score/3]).

/** <module> The only way from a sleep into the library

It runs in an engine of its own, on the trace as it was recorded: the orchestrator
hands it candidates and nothing else. sleep_cycle.pl describes a Night.
*/

%!  library_of(+Night:dict, -Skills:list(dict)) is det.
%   The skills of this environment, newest first.
library_of(Night, Skills) :-
    call_tool('library.list', _{environment: Night.environment}, Listed),
    Skills = Listed.skills.

%!  verdicts(+Night:dict, +Candidates:list(dict), -Verdicts:list(dict)) is det.
%   Each has a `verdict`: `commit`, with the `skill`, its `score` and where it `held`; or else `refused`, `low`,
%   `pending`, `timed_out` or `failed`, with a `doubt`. What commits counts as known for those after it.
verdicts(Night, Candidates, Verdicts) :-
    live_replays(Night, Replays),
    foldl(covering, Replays, [], Covered),
    foldl(verdict(Night), Candidates, Verdicts, Covered, _).

verdict(Night, Candidate, Verdict, Covered0, Covered) :-
    (   flaw(Night.trace, Candidate, Doubt)
    ->  Verdict = _{verdict: refused, doubt: Doubt}
    ;   replay(Night, Candidate, Replay),
        replayed_verdict(Night, Replay, Covered0, Verdict)
    ),
    ord_union(Covered0, Verdict.get(held, []), Covered).

replayed_verdict(_, replay(_, Held, Broke), _, _{verdict: refused, doubt: Doubt}) :-
    replay_flaw(Held, Broke, Doubt),
    !.
replayed_verdict(Night, replay(Candidate, Held, _), Covered, Verdict) :-
    direction(Candidate.recipe.verify, Mode),
    skill_of(Candidate, Skill),
    Case = _{axis: within, skill: Skill, mode: Mode, quotes: Candidate.evidence, held: Held, broke: [],
             covered: Covered},
    score(Night, Case, Score),
    commit_verdict(Night.mesh, Score, Outcome),
    (   Outcome == commit
    ->  shown(Score, Shown),
        Verdict = _{verdict: commit, skill: Skill, held: Held, score: Shown}
    ;   doubt(Outcome, Score, Kind, Text),
        Verdict = _{verdict: Outcome, doubt: _{kind: Kind, text: Text, refs: []}}
    ).

shown(score(Advantage, Grounding, _), _{advantage: Advantage, grounding: Grounding, combined: Combined}) :-
    Combined is Advantage * Grounding.

doubt(low, score(Advantage, Grounding, Weakness), Kind, Weakness) :-
    !,
    (   Advantage =< Grounding
    ->  Kind = advantage
    ;   Kind = grounding
    ).
doubt(pending, _, judge, "The judge could not settle it.") :- !.
doubt(timed_out, _, judge, "The judge did not answer in time.") :- !.
doubt(failed, _, judge, "The judge gave no usable verdict.").

%   Only these fields are a miner's to fill, so it cannot award itself a posterior.
skill_of(Candidate, Skill) :-
    recipe_clauses(Names),
    findall(Line, ( member(Name, Names), format(atom(Line), "~w: ~w", [Name, Candidate.recipe.Name]) ), Lines),
    atomic_list_concat(Lines, '\n', Recipe),
    findall(Field-Value,
            ( member(Field, [summary, evidence, category, expectation, applicability_conditions,
                             retrieval_labels, parent_hypothesis_ids]),
              get_dict(Field, Candidate, Value)
            ),
            Fields),
    dict_pairs(Skill, _, [recipe-Recipe|Fields]).

%   An expectation that its environment cannot read applies nowhere.
replay(Night, Skill, replay(Skill, Held, Broke)) :-
    _{module: Module, trace: Trace} :< Night,
    (   catch(Module:replayed(Trace, Skill.expectation, Held0, Broke0), error(_, _), fail)
    ->  maplist(sort, [Held0, Broke0], [Held, Broke])
    ;   Held = [],
        Broke = []
    ).

live_replays(Night, Replays) :-
    library_of(Night, Skills),
    include(live, Skills, Live),
    maplist(replay(Night), Live, Replays).

live(Skill) :-
    get_dict(quarantined, Skill, @(false)).

covering(replay(_, Held, _), Covered0, Covered) :-
    ord_union(Covered0, Held, Covered).

%!  reviews(+Night:dict, -Findings:list(dict)) is det.
%   What this sleep changes about stored skills: each applies a `rule` of posteriors.pl with a `value`.
%   The broadest skills are judged first, so that of two which overlap one stays ahead.
reviews(Night, Findings) :-
    live_replays(Night, Replays),
    findall(Count-Replay, ( member(Replay, Replays), arg(2, Replay, Held), length(Held, Count) ), Sized),
    sort(1, @>=, Sized, Sorted),
    pairs_values(Sorted, Broadest),
    foldl(review(Night), Broadest, Outcomes, [], _),
    convlist(finding, Outcomes, Findings).

review(Night, replay(Skill, _, _), Skill-change(quarantined, Why, Why), Covered, Covered) :-
    learning_says(Night.mesh, skill_failures(Most)),
    Skill.failures >= Most,
    !,
    format(string(Why), "It failed the last ~d times that it was used.", [Skill.failures]).
review(Night, replay(Skill, Held, Broke), Skill-Change, Covered0, Covered) :-
    ord_union(Covered0, Held, Covered),
    append(Held, Broke, Tried),
    length(Tried, Count),
    least_support(Least),
    (   Count >= Least,
        necessity(Night, replay(Skill, Held, Broke), Covered0, Flag, Why),
        Flag \== Skill.deprioritized
    ->  Change = change(deprioritized, Flag, Why)
    ;   Change = none
    ).

necessity(_, replay(_, [], _), _, @(true), "Its expectation was wrong wherever it applied.") :-
    !.
necessity(Night, replay(Skill, Held, Broke), Covered, Flag, Why) :-
    (   sub_atom(Skill.recipe, _, _, _, '[EXPLORE]')
    ->  Mode = explore
    ;   Mode = exploit
    ),
    Case = _{axis: across, skill: _{summary: Skill.summary, recipe: Skill.recipe}, mode: Mode, quotes: [],
             held: Held, broke: Broke, covered: Covered},
    score(Night, Case, Score),
    commit_verdict(Night.mesh, Score, Outcome),
    (   Outcome == commit
    ->  Flag = @(false),
        Why = "It is needed again."
    ;   Outcome == low,
        Flag = @(true),
        Score = score(_, _, Why)
    ).

finding(Skill-change(Rule, Value, Why),
        _{skill_id: Id, summary: Summary, rule: Rule, value: Value, why: Why}) :-
    _{skill_id: Id, summary: Summary} :< Skill.
