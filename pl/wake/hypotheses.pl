:- module(hypotheses,
          [ hypotheses/2,               % +Player, -Hypotheses
            propose/3,                  % +Player, +Written, -Outcome
            theorize/2,                 % +Player, -Proposals
            assignment/4,               % +Player, +Role, +Id, -Outcome
            conclude/5,                 % +Player, +Role, +Hypothesis0, +Cleared, -Hypothesis
            level_cleared/2,            % +Player, -Goals
            believe/2,                  % +Player, +Goal
            goal_claim/3,               % +Goal, -Claim, -Refutation
            named_goal/2,               % +Named, -Goal
            colour_name/2               % ?Colour, ?Name
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2, nth0/3, select/4, subtract/3]).
:- use_module(library(pairs), [pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/skill_checks', [names_position/3]).
:- use_module(goals, [explanations/2, guesses/2]).
:- use_module(mind).

/** <module> The hypotheses of a level

A hypothesis has an `id`, a `claim`, the observation that it is `refuted_by`,
a `goal` that the model-free roles can pursue (two colours, or []), the number
of `tries`, and a `status`:

  - `open`, until a tester has had it. It is then `exhausted`, and cannot be proposed or tested again in this level.
  - `supported`: it explained an earlier level, or comes from a skill. A solver may try it many times.
  - `confirmed`: the level was cleared while it was being tried, and its goal, if it has one, explains that.
*/

%!  hypotheses(+Player, -Hypotheses:list(dict)) is det.
hypotheses(Player, Hypotheses) :-
    known(Player, hypotheses, [], Hypotheses).

%!  propose(+Player, +Written:dict, -Outcome:dict) is det.
%   Outcome is the new hypothesis, or has a `refusal`. Written has a goal if its `mover` and `target` are colours.
propose(Player, Written, Outcome) :-
    ( named_goal(Written, Goal) -> true ; Goal = [] ),
    Proposal = _{claim: Written.claim, refuted_by: Written.refuted_by, goal: Goal},
    hypotheses(Player, Earlier),
    (   objection(Earlier, Proposal, Format-Arguments)
    ->  format(string(Refusal), Format, Arguments),
        Outcome = _{refusal: Refusal}
    ;   count(Player, proposed),
        known(Player, proposed, Number),
        atom_concat(h, Number, Id),
        known(Player, beliefs, [], Beliefs),
        ( memberchk(Goal, Beliefs) -> Status = supported ; Status = open ),
        Outcome = Proposal.put(_{id: Id, status: Status, tries: 0}),
        append(Earlier, [Outcome], Hypotheses),
        note(Player, hypotheses, Hypotheses)
    ).

objection(_, Proposal, "A hypothesis needs a claim, and the observation that would refute it."-[]) :-
    member(Field, [claim, refuted_by]),
    get_dict(Field, Proposal, Text),
    words(Text, []).
objection(_, Proposal, "It names ~w. Say what must relate to what."-[What]) :-
    member(Field, [claim, refuted_by]),
    get_dict(Field, Proposal, Text),
    names_position([], Text, What).
objection(Earlier, Proposal, "That is ~w, which is ~w. Propose a structurally different one."-[Id, Status]) :-
    member(Other, Earlier),
    _{id: Id, status: Status, claim: Claim, goal: Goal} :< Other,
    (   Goal \== [],
        Goal == Proposal.goal
    ;   words(Claim, Words),
        words(Proposal.claim, Words)
    ).

words(Text, Words) :-
    string_lower(Text, Lower),
    split_string(Lower, " \n\t", " \n\t.,;:!", Parts),
    subtract(Parts, [""], Words).

%!  theorize(+Player, -Proposals:list(dict)) is det.
%   The model-free theorist: up to three goals that are new in this level, the believed ones first.
theorize(Player, Proposals) :-
    guesses(Player, Guesses),
    known(Player, beliefs, [], Beliefs),
    hypotheses(Player, Earlier),
    findall(_{claim: Claim, refuted_by: Refutation, mover: Mover, target: Target},
            limit(3, ( worth_proposing(Beliefs, Guesses, Earlier, Goal),
                       \+ ( member(Other, Earlier), get_dict(goal, Other, Goal) ),
                       goal_claim(Goal, Claim, Refutation),
                       maplist(colour_name, Goal, [Mover, Target])
                     )),
            Proposals).

worth_proposing(Beliefs, Guesses, _, [A, B]) :-
    member([A, B], Beliefs),
    memberchk(reach(A, B), Guesses).
worth_proposing(Beliefs, Guesses, Earlier, [A, B]) :-
    \+ ( member(Other, Earlier), get_dict(status, Other, open) ),
    member(reach(A, B), Guesses),
    \+ memberchk([A, B], Beliefs).

%!  goal_claim(+Goal:list, -Claim:string, -Refutation:string) is det.
goal_claim([A, B], Claim, Refutation) :-
    maplist(colour_name, [A, B], [Mover, Target]),
    ( A == B -> Other = " of another size" ; Other = "" ),
    format(string(Claim), "The level is cleared when each ~w thing has a ~w thing~w at it.", [Target, Mover, Other]),
    format(string(Refutation), "The ~w things come as near to the ~w ones as they can, and the level goes on.",
           [Mover, Target]).

%!  named_goal(+Named:dict, -Goal:list) is semidet.
named_goal(Named, [A, B]) :-
    _{mover: Mover, target: Target} :< Named,
    once(( colour_name(A, Mover), colour_name(B, Target) )).

%!  colour_name(?Colour:between(0,15), ?Name:atom) is nondet.
colour_name(Colour, Name) :-
    nth0(Colour,
         [ white, silver, grey, slate, charcoal, black, magenta, pink,
           red, blue, cyan, yellow, orange, maroon, green, purple
         ],
         Name).

%!  assignment(+Player, +Role:atom, +Id:atom, -Outcome:dict) is det.
%   Outcome is the hypothesis that an agent of Role is to try, an empty dict, or has a `refusal`.
assignment(Player, Role, Id, Outcome) :-
    hypotheses(Player, Hypotheses),
    (   Id == '',
        Role \== tester
    ->  Outcome = _{}
    ;   \+ memberchk(Role, [tester, solver])
    ->  Outcome = _{refusal: "Only a tester or a solver tries a hypothesis."}
    ;   member(Hypothesis, Hypotheses),
        get_dict(id, Hypothesis, Id)
    ->  (   get_dict(status, Hypothesis, exhausted)
        ->  Outcome = _{refusal: "That hypothesis is exhausted. Have the theorist propose another."}
        ;   Outcome = Hypothesis
        )
    ;   Outcome = _{refusal: "Give the id of a hypothesis of this level. The theorist proposes them."}
    ).

%!  conclude(+Player, +Role:atom, +Hypothesis0:dict, +Cleared:boolean, -Hypothesis:dict) is det.
%   An agent has acted on Hypothesis0. What it says of it does not count.
conclude(Player, Role, Hypothesis0, Cleared, Hypothesis) :-
    _{id: Id, goal: Goal, status: Status0, tries: Tries0} :< Hypothesis0,
    (   Cleared == @(true),
        known(Player, explained_by, Goals),
        memberchk(Goal, [[]|Goals])
    ->  Status = confirmed
    ;   Role-Status0 == solver-supported
    ->  Status = supported
    ;   Status = exhausted
    ),
    Tries is Tries0 + 1,
    put_dict(_{status: Status, tries: Tries}, Hypothesis0, Hypothesis),
    hypotheses(Player, Hypotheses0),
    (   select(Old, Hypotheses0, Hypothesis, Hypotheses),
        get_dict(id, Old, Id)
    ->  note(Player, hypotheses, Hypotheses)
    ;   true
    ).

%!  level_cleared(+Player, -Goals:list) is det.
%   Goals explain the level that has just ended. The best two are believed, and its hypotheses are dropped.
level_cleared(Player, Goals) :-
    explanations(Player, Explanations),
    findall([A, B], member(reach(A, B), Explanations), Goals),
    forall(member(Goal, Goals), count(Player, explains(Goal))),
    forall(( member(Rank, [1, 0]), nth0(Rank, Goals, Goal) ), believe(Player, Goal)),
    note(Player, explained_by, Goals),
    note(Player, hypotheses, []).

%!  believe(+Player, +Goal:list) is det.
%   The goals that have explained the most levels come first, and among equals the latest.
believe(Player, Goal) :-
    known(Player, beliefs, [], Beliefs0),
    subtract(Beliefs0, [Goal], Others),
    findall(Levels-Each, ( member(Each, [Goal|Others]), known(Player, explains(Each), 1, Levels) ), Keyed),
    sort(1, @>=, Keyed, Sorted),
    pairs_values(Sorted, Beliefs),
    note(Player, beliefs, Beliefs).
