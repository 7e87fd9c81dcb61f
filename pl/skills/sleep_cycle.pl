:- module(sleep_cycle, [slept/2]).      % +Night, -Report
:- use_module(library(lists), [append/2, append/3, member/2, same_length/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module('../../kernel/skill_checks', [learning_says/2]).
:- use_module(skill_gate, [library_of/2]).
:- use_module(skill_judge, [scoring/2]).
:- use_module(skill_miner, [proposed/3, rewritten/4]).

/** <module> The sleep orchestrator

It runs under limits that let it read the library and ask a model, and no more.
`gate.review` and `gate.submit` are no tools: they hand over to skill_gate.pl.

A Night has the `mesh`, the `environment`, its Prolog `module`, whether to use a
`model`, that model's `timeout`, and the `trace`:

  - `lines`, oldest first: each a `ref`, a `text` to quote, and the flags `novel` and `advances`.
  - `game` and `run_id`; `theorist`, which selects the scoring rule.
  - `forbidden`, names that no skill may mention; `positional: false` if there are no coordinates or levels.
  - `guide`, which tells a model the form of an expectation; `data`, which is the module's own.
  - `skills`, added here for the miner: the environment's library.

The module defines the following. skill_checks:flaw/3 says what a candidate must have.

  - mined(+Trace, -Candidates), the miner that needs no model.
  - replayed(+Trace, +Expectation, -Held, -Broke): the refs of the lines where it was right, and wrong.
  - revised(+Trace, +Candidate0, +Doubt, -Candidate), which fails to give up.
  - Optionally expected(+Trace, +Written, -Expectation), to complete what a model wrote.
  - Optionally unmined(+Trace, -Notes), texts that say what was passed over and why.
*/

%!  slept(+Night:dict, -Report:dict) is det.
slept(Night0, _{scoring: Scoring, reviewed: Reviewed, dropped: Dropped, notes: Notes}) :-
    scoring(Night0.trace, Rule),
    Scoring = Rule.name,
    call_tool('gate.review', _{}, Reviewed),
    library_of(Night0, Skills),
    Night = Night0.put(trace/skills, Skills),
    proposed(Night, Proposed, Trouble),
    learning_says(Night.mesh, skill_candidates(Most)),
    findall(Candidate, limit(Most, member(Candidate, Proposed)), Candidates),
    learning_says(Night.mesh, skill_rewrites(Rewrites)),
    resolved(Night, Rewrites, Candidates, Dropped),
    passed_over(Night, Passed),
    (   same_length(Candidates, Proposed)
    ->  Left = []
    ;   Left = ["There were more candidates than one sleep judges. Sleep again for the rest."]
    ),
    append([Trouble, Left, Passed], Notes).

resolved(_, _, [], []) :-
    !.
resolved(Night, Rewrites, Candidates, Dropped) :-
    call_tool('gate.submit', _{candidates: Candidates}, Verdicts),
    sorted_out(Candidates, Verdicts, Night-Rewrites, Again, Now),
    Fewer is Rewrites - 1,
    resolved(Night, Fewer, Again, Later),
    append(Now, Later, Dropped).

sorted_out([], [], _, [], []).
sorted_out([Candidate|Candidates], [Verdict|Verdicts], Night-Rewrites, Again, Dropped) :-
    (   Verdict.verdict == commit
    ->  Again = Again1,
        Dropped = Dropped1
    ;   Rewrites > 0,
        memberchk(Verdict.verdict, [refused, low]),
        rewritten(Night, Candidate, Verdict.doubt, Rewrite)
    ->  Again = [Rewrite|Again1],
        Dropped = Dropped1
    ;   Again = Again1,
        Drop = _{summary: Candidate.get(summary, ''), verdict: Verdict.verdict, why: Verdict.doubt.text},
        Dropped = [Drop|Dropped1]
    ),
    sorted_out(Candidates, Verdicts, Night-Rewrites, Again1, Dropped1).

passed_over(Night, Notes) :-
    Module = Night.module,
    (   current_predicate(Module:unmined/2)
    ->  Module:unmined(Night.trace, Notes)
    ;   Notes = []
    ).
