:- module(lessons,
          [ digest/2,                   % +Records, -Digest
            mined/2,                    % +Trace, -Candidates
            replayed/4,                 % +Trace, +Expectation, -Held, -Broke
            revised/4,                  % +Trace, +Candidate0, +Doubt, -Candidate
            recall/4,                   % +Player, +Game, +Skills, -Summaries
            findings/3                  % +Trace, +Skills, -Findings
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [last/2, member/2, nth1/3, reverse/2]).
:- use_module(library(pairs), [group_pairs_by_key/2, pairs_keys_values/3, pairs_values/2]).
:- use_module(library(solution_sequences), [distinct/2, limit/2]).
:- use_module(hypotheses, [believe/2, colour_name/2, goal_claim/3, named_goal/2]).
:- use_module(mind, [tally/3]).

/** <module> What sleep learns from a game, and how wake uses it

A transition is a dict with a `ref`, a `move`, an `effect` and, if it cleared a
level, the `goals` that explain that. An expectation is one of:

  - `_{move: Move, effect: Effect}`: every move that matches has the Effect `responded`, `inert` or `died`.
  - `_{mover: Colour, target: Colour}`: this goal explains every level that is cleared.

A move is `_{click: Colour, size: Pixels, width: Pixels}`, `_{across: Colours}` for
a step of the avatar, or `_{key: Number}`. A click without its size matches any.
The miner proposes the most general rule, and narrows one that a replay breaks.
*/

%!  digest(+Records:list(dict), -Digest:dict) is det.
%   The `lines` and `data` of a trace. Of transitions that are alike, a few stand for all.
digest(Records, _{lines: Lines, data: Transitions}) :-
    findall(t(Family, Kind, Effect, Novel, Advances)-(Number-Record),
            ( nth1(Number, Records, Record),
              _{family: Family, kind: Kind, effect: Effect, novel: Novel, advances: Advances} :< Record,
              effect_text(Effect, _)    % What was put down to the clock says nothing of the move.
            ),
            Keyed),
    keysort(Keyed, Sorted),
    group_pairs_by_key(Sorted, Groups),
    findall(Example, ( member(Key-Alike, Groups), example(Key, Alike, Example) ), Examples0),
    keysort(Examples0, Examples),
    maplist(described, Examples, Described),
    pairs_keys_values(Described, Lines, Transitions).

example(t(_, _, Effect, _, _), Alike, Example) :-
    (   Effect == cleared
    ->  member(Example, Alike)
    ;   limit(3, member(Example, Alike))
    ).

described(Number-Record, Line-_{ref: Ref, move: Move, effect: Effect, goals: Goals}) :-
    _{family: Family, kind: Kind, effect: Effect, novel: Novel, advances: Advances} :< Record,
    atom_concat(action_, Number, Ref),
    move_of(Family, Kind, Move),
    Goals = Record.get(goals, []),
    move_text(Move, Did),
    effect_text(Effect, Followed),
    findall(Text, ( limit(3, member(Goal, Goals)), near_text(Goal, Text) ), Texts),
    atomic_list_concat(Texts, Near),
    format(atom(Said), "In action ~d of the game the player chose to ~w, and ~w.~w", [Number, Did, Followed, Near]),
    (   Effect == cleared
    ->  Line = _{ref: Ref, text: Said, novel: @(true), advances: @(true)}
    ;   Line = _{ref: Ref, text: Said, novel: Novel, advances: Advances}
    ).

%   Families and kinds are as horncell.arc.sight numbers them.
move_of(Family, Kind, Move) :-
    (   Family >= 0
    ->  once(colour_name(Family, Colour)),
        divmod(Kind, 65, Size, Width),
        Move = _{click: Colour, size: Size, width: Width}
    ;   Family =:= -6
    ->  findall(Colour, ( ground_name(Bit, Colour), getbit(Kind, Bit) =:= 1 ), Colours),
        Move = _{across: Colours}
    ;   Key is -Family,
        Move = _{key: Key}
    ).

ground_name(Bit, Name) :-
    ( colour_name(Bit, Name) ; Bit-Name = 16-edge ).

%   The tally that a move's trials go to, as the last arguments of responds and kills in world.pl.
move_tally(Move, Tally) :-
    (   get_dict(click, Move, Colour)
    ->  colour_name(Family, Colour),
        (   _{size: Size, width: Width} :< Move
        ->  Kind is Size * 65 + Width,
            Tally = [Family, Kind]
        ;   Tally = [Family]
        )
    ;   get_dict(across, Move, Colours)
    ->  aggregate_all(sum(1 << Bit), ( member(Colour, Colours), ground_name(Bit, Colour) ), Kind),
        Tally = [-6, Kind]
    ;   Family is -Move.key,
        Tally = [Family]
    ).

move_text(Move, Text) :-
    (   _{click: Colour, size: Size, width: Width} :< Move
    ->  format(string(Text), "click a ~w thing of ~w pixels that is ~w wide", [Colour, Size, Width])
    ;   get_dict(click, Move, Colour)
    ->  format(string(Text), "click a ~w thing", [Colour])
    ;   get_dict(across, Move, Colours)
    ->  atomic_list_concat(Colours, ' and ', Listed),
        format(string(Text), "step with only ~w in the way", [Listed])
    ;   format(string(Text), "press key ~w", [Move.key])
    ).

effect_text(responded, "the game responded").
effect_text(inert, "nothing changed").
effect_text(died, "the game was lost").
effect_text(cleared, "the level was cleared").

near_text([A, B], Text) :-
    maplist(colour_name, [A, B], Names),
    format(atom(Text), " By then ~w had come to ~w.", Names).

%!  replayed(+Trace:dict, +Expectation:dict, -Held:list, -Broke:list) is det.
replayed(Trace, Expectation, Held, Broke) :-
    findall(Ref-Right, ( member(Transition, Trace.data), tests(Expectation, Transition, Ref, Right) ), Tests),
    findall(Ref, member(Ref-true, Tests), Held),
    findall(Ref, member(Ref-false, Tests), Broke).

tests(Expectation, Transition, Ref, Right) :-
    _{ref: Ref, move: Move, effect: Effect, goals: Goals} :< Transition,
    (   named_goal(Expectation, Goal)
    ->  Effect == cleared,
        ( memberchk(Goal, Goals) -> Right = true ; Right = false )
    ;   _{move: Pattern, effect: Expected} :< Expectation,
        well_formed(Pattern),
        Pattern :< Move,
        ( ( Effect == Expected ; Effect-Expected == cleared-responded ) -> Right = true ; Right = false )
    ).

well_formed(Pattern) :-
    is_dict(Pattern),
    dict_pairs(Pattern, _, Pairs),
    memberchk(Pairs, [[click-_], [click-_, size-_, width-_], [across-_], [key-_]]).

%!  mined(+Trace:dict, -Candidates:list(dict)) is det.
%   Goals come first, then the rules that most transitions bear out.
mined(Trace, Candidates) :-
    findall(Rank-Candidate,
            ( distinct(Pairs, ( member(Transition, Trace.data), suggests(Transition, Pairs) )),
              dict_pairs(Expectation, _, Pairs),
              replayed(Trace, Expectation, Held, Broke),
              length(Held, Support),
              length(Broke, Against),
              (   named_goal(Expectation, _)
              ->  Against =:= 0,
                  Rank is -1000 - Support
              ;   Support >= 3,
                  ( Against =:= 0 -> true ; get_dict(click, Expectation.move, _) ),
                  Rank is Against - Support
              ),
              candidate(Trace, Expectation, Held, Candidate)
            ),
            Ranked),
    keysort(Ranked, Sorted),
    pairs_values(Sorted, Candidates).

suggests(Transition, [mover-Mover, target-Target]) :-
    limit(2, member(Goal, Transition.goals)),
    maplist(colour_name, Goal, [Mover, Target]).
suggests(Transition, [effect-Effect, move-General]) :-
    _{move: Move, effect: Effect} :< Transition,
    Effect \== cleared,
    ( get_dict(click, Move, Colour) -> General = _{click: Colour} ; General = Move ).

candidate(Trace, Expectation, Held, Candidate) :-
    findall(Text,
            limit(3, ( member(Line, Trace.lines), _{ref: Ref, text: Text} :< Line, memberchk(Ref, Held) )),
            Quotes),
    worded(Expectation, Category, Summary, Recipe),
    Candidate = _{summary: Summary, recipe: Recipe, evidence: Quotes, category: Category, expectation: Expectation}.

worded(Expectation, strategy, Claim, _{when: When, do: Do, expect: Claim, verify: Verify, avoid: Avoid}) :-
    named_goal(Expectation, Goal),
    !,
    goal_claim(Goal, Claim, _),
    Colours = [Expectation.mover, Expectation.target],
    format(string(When), "Something ~w can be moved, and something ~w is in view.", Colours),
    format(string(Do), "Bring the ~w things to the ~w ones.", Colours),
    Verify = "[EXPLORE] The count of cleared levels rises as they meet.",
    Avoid = "Do not hold on to this once they have met and nothing has happened.".
worded(Expectation, mechanic, Summary, _{when: When, do: Do, expect: Expect, verify: Verify, avoid: Avoid}) :-
    move_text(Expectation.move, Move),
    advice(Expectation.effect, Expect, Do, Avoid),
    format(string(Summary), "If you ~w: ~w", [Move, Expect]),
    format(string(When), "You could ~w.", [Move]),
    Verify = "[EXPLOIT] Compare the frames before and after the move, leaving out the bar that counts actions.".

advice(responded, "The game responds.", "Prefer this move to untried ones.",
       "Do not repeat it where it only undoes the last.").
advice(inert, "Nothing changes.", "Choose another move.", "Do not spend actions on it.").
advice(died, "The game is lost.", "Find a way round.", "Do not make this move.").

%!  revised(+Trace:dict, +Candidate0:dict, +Doubt:dict, -Candidate:dict) is semidet.
%   A rule about a colour that a replay broke is narrowed to the shape that bears it out most often.
revised(Trace, Candidate0, Doubt, Candidate) :-
    get_dict(kind, Doubt, replay),
    _{move: General, effect: Effect} :< Candidate0.expectation,
    dict_pairs(General, _, [click-_]),
    findall(Support-(Narrow-Held),
            ( distinct(Size-Width, ( member(Transition, Trace.data),
                                     get_dict(move, Transition, Move),
                                     General :< Move,
                                     _{size: Size, width: Width} :< Move
                                   )),
              Narrow = _{move: Move, effect: Effect},
              replayed(Trace, Narrow, Held, []),
              length(Held, Support)
            ),
            Found),
    keysort(Found, Sorted),
    last(Sorted, _-(Best-Examples)),
    candidate(Trace, Best, Examples, Candidate).

%!  recall(+Player, +Game:atom, +Skills:list(dict), -Summaries:list) is det.
%   The Skills that survive and apply, strongest first, become the player's beliefs and priors.
recall(Player, Game, Skills, Summaries) :-
    findall(Net-Skill,
            ( member(Skill, Skills),
              _{surviving: @(true), posterior: [For, Against]} :< Skill,
              applies(Game, Skill),
              Net is For - Against
            ),
            Keyed),
    keysort(Keyed, Weakest),
    findall(Summary,
            ( member(_-Skill, Weakest),
              _{summary: Summary, expectation: Expectation} :< Skill,
              ignore(catch(prime(Player, Expectation), error(_, _), true))      % An imported one may expect anything.
            ),
            Reversed),
    reverse(Reversed, Summaries).

%   A colour means something else in each game, so a skill stays in those that it knows until its scope has grown.
applies(Game, Skill) :-
    (   get_dict(Game, Skill.posterior_by_game, _)
    ->  true
    ;   memberchk(Skill.provenance.scope, [family, universal])
    ).

%   A prior counts as three trials, so play can overturn it.
prime(Player, Expectation) :-
    (   named_goal(Expectation, Goal)
    ->  believe(Player, Goal)
    ;   _{move: Move, effect: Effect} :< Expectation,
        well_formed(Move),
        once(move_tally(Move, Tally)),
        memberchk(Effect-Name-Hit, [responded-responds-1, inert-responds-0, died-kills-1]),
        Key =.. [Name|Tally],
        forall(between(1, 3, _), tally(Player, Key, Hit))
    ).

%!  findings(+Trace:dict, +Skills:list(dict), -Findings:list(dict)) is det.
%   What a game showed of each skill that applied in it: the `tool` that records that, with a `skill_id` and a `ref`.
%   A game can widen the scope of another's skill, but counts against it only if it was meant to hold there.
findings(Trace, Skills, Findings) :-
    findall(_{tool: Tool, skill_id: Id, ref: Ref},
            ( member(Skill, Skills),
              _{skill_id: Id, quarantined: @(false), expectation: Expectation} :< Skill,
              is_dict(Expectation),
              replayed(Trace, Expectation, Held, Broke),
              (   Broke = [Ref|_]
              ->  applies(Trace.game, Skill),
                  Tool = 'library.falsify'
              ;   Held = [Ref|_],
                  Tool = 'library.confirm'
              )
            ),
            Findings).
