:- module(turn_lessons, []).
:- use_module(library(apply), [exclude/3, include/3, maplist/3, partition/4]).
:- use_module(library(date), [parse_time/2]).
:- use_module(library(lists), [append/3, clumped/2, member/2, reverse/2]).
:- use_module(library(pairs), [pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module(generalise, [kinds/2, routine_of/2]).
:- use_module(posteriors, [least_support/1]).
:- use_module(routine).

/** <module> The gateway's own turns, as an environment for sleep

The trace's `data` is the turns, oldest first. Each has the `ref` and `text` of its
line, the time `at` which it began, its goal's `tokens`, `status`, `tier` and `model_calls`,
whether it `follows` another or came with data, the text that it `recalled` from memory, its `plan`,
the `effects` of its calls, who `formed` the answer, and the steps that the answer has `shown`, the main
one last. Each value that was `copied` into the plan came `from` one kind of step `into` another, and
the first is `planned` or not.
*/

:- public mined/2, replayed/4, revised/4, expected/3, unmined/2.

%!  mined(+Trace:dict, -Candidates:list(dict)) is det.
%   One for each kind of goal that a model has answered in the same way often enough. The commonest are first.
mined(Trace, Candidates) :-
    survey(Trace, Ripe, _),
    maplist(candidate, Ripe, Candidates).

%   Passed has a reason for each turn that is in no Ripe kind.
survey(Trace, Ripe, Passed) :-
    findall(Ref-Why, ( member(Skill, Trace.skills), known(Trace, Skill, Ref, Why) ), Pairs),
    sort(1, @<, Pairs, Distinct),
    dict_pairs(Known, _, Distinct),
    findall(Why-Turn, ( member(Turn, Trace.data), standing(Known, Turn, Why) ), Standings),
    findall(Turn, ( member(Why-Turn, Standings), memberchk(Why, [fresh, known]) ), Usable),
    kinds(Usable, Kinds),
    findall(Count-Kind, ( member(Kind, Kinds), exclude(old(Known), Kind, New), length(New, Count) ), Sized),
    sort(1, @>=, Sized, Sorted),
    partition(ripe, Sorted, Common, Rare),
    pairs_values(Common, Ripe),
    findall(Why, ( member(Why-_, Standings), Why \== fresh ; member(N-_, Rare), between(1, N, _), Why = rare ),
            Passed).

ripe(Count-_) :-
    least_support(Least),
    Count >= Least.

old(Known, example(Turn, _, _)) :-
    get_dict(Turn.ref, Known, _).

%   What led to a skill that was quarantined does not lead to it again.
known(Trace, Skill, Ref, Why) :-
    catch(agreements(Trace, Skill.expectation, Outcomes), error(_, _), fail),
    (   Skill.quarantined == @(true)
    ->  parse_time(Skill.timestamp, Since),
        member(held-Turn, Outcomes),
        parse_time(Turn.at, At),
        At =< Since,
        Why = discredited
    ;   member(held-Turn, Outcomes),
        Why = known
    ),
    Ref = Turn.ref.

standing(Known, Turn, Why) :-
    (   obstacle(Turn, Obstacle)
    ->  Why = Obstacle
    ;   Why = Known.get(Turn.ref, fresh)
    ).

%!  obstacle(+Turn:dict, -Why:atom) is nondet.
%   Running Turn's plan again would save nothing, or would not be the answer to its goal.
obstacle(Turn, failed) :-
    Turn.status \== answered.
obstacle(Turn, free) :-
    Turn.model_calls =:= 0.
obstacle(Turn, Why) :-
    incomparable(Turn, Why).
obstacle(Turn, writes) :-
    member(Effect, Turn.effects),
    \+ memberchk(Effect, [none, read]).
obstacle(Turn, copied) :-              % From the rows that it filters, a model mostly takes the spelling of a value.
    member(Copy, Turn.copied),
    (   \+ _{from: acquire, into: transform, planned: @(true)} :< Copy
    ;   Turn.tier == loop,
        words(Turn, Words),
        member(Word, Words),
        superlative(Word)
    ).
obstacle(Turn, copied) :-
    leaf(Turn.plan, Leaf),
    (   sub_atom(Leaf, 0, _, _, rc_)
    ;   binds_later_row(Leaf)
    ).
obstacle(Turn, remembered) :-
    Turn.recalled \== '',
    name_words(Turn.recalled, Recalled),
    words(Turn, Said),
    member(Step, Turn.plan),
    leaf(Step.args, Leaf),
    \+ sub_atom(Leaf, _, _, _, $),
    name_words(Leaf, Words),
    member(Word, Words),
    memberchk(Word, Recalled),
    \+ memberchk(Word, Said).
obstacle(Turn, dated) :-
    words(Turn, Words),
    append(_, Rest, Words),
    relative_time(Rest).
obstacle(Turn, dated) :-
    leaf(Turn.plan, Leaf),
    sub_atom(Leaf, Dash, 1, _, -),
    Start is Dash - 4,
    Start >= 0,
    sub_atom(Leaf, Start, 4, _, Year),
    atom_number(Year, Number),
    integer(Number),
    between(1900, 2099, Number),
    \+ ( member([Text|_], Turn.tokens), sub_atom(Text, _, _, _, Year) ).
obstacle(Turn, prose) :-
    Turn.formed == model,
    words(Turn, Words),
    asks_for_judgement(Words).
obstacle(Turn, prose) :-               % The model read a figure off data that was only a means.
    Turn.formed == model,
    member(Id, Turn.shown),
    atomic_list_concat([$, Id, '.'], Binding),
    leaf(Turn.plan, Leaf),
    sub_atom(Leaf, 0, _, _, Binding).

superlative(Word) :-
    (   sub_atom(Word, _, _, 0, est)
    ;   memberchk(Word, [most, least, top, bottom, worst, first, last, max, maximum, min, minimum, leading])
    ).

binds_later_row(Leaf) :-
    sub_atom(Leaf, _, _, _, $),
    split_string(Leaf, ".[]}", "", [_|Keys]),
    member(Key, Keys),
    number_string(Index, Key),
    Index > 0.

incomparable(Turn, follows) :-
    Turn.follows == @(true).
incomparable(Turn, unplanned) :-
    Turn.plan == [].
incomparable(Turn, long) :-
    Turn.tokens == [].

words(Turn, Words) :-
    findall(Word, ( member([Text|_], Turn.tokens), downcase_atom(Text, Word) ), Words).

relative_time([Word|_]) :-
    memberchk(Word, [today, 'today\'s', yesterday, 'yesterday\'s', tomorrow, tonight, ago, recent, recently,
                     overdue, upcoming, ytd, mtd, qtd]).
relative_time([Word|After]) :-
    memberchk(Word, [last, this, next, past, current, previous, coming]),
    limit(2, member(Unit, After)),
    member(Stem, [minute, hour, day, week, month, quarter, year]),
    sub_atom(Unit, 0, _, _, Stem).

asks_for_judgement([First|_]) :-
    memberchk(First, [is, are, was, were, do, does, did, has, have]).
asks_for_judgement(Words) :-
    member(Word, Words),
    memberchk(Word, [why, whether, should, explain, summarise, summarize, describe, write, draft, recommend,
                     suggest, advise, assess, interpret, translate]).

candidate(Kind, _{summary: Summary, recipe: Recipe, evidence: Quotes, category: strategy,
                  applicability_conditions: Conditions, retrieval_labels: Tools, expectation: Routine}) :-
    routine_of(Kind, Routine),
    reverse(Kind, Newest),
    findall(Text, ( limit(3, member(example(Turn, _, _), Newest)), get_dict(text, Turn, Text) ), Quotes),
    Newest = [example(Example, _, _)|_],
    wording(Routine, Example.tokens, Summary),
    findall(Tool, ( member(Step, Routine.plan), get_dict(tool, Step, Tool) ), Tools),
    atomic_list_concat(Tools, ', then ', Calls),
    findall(Text, ( get_dict(Name, Routine.slots, Slot), format(atom(Text), "{~w}: ~w", [Name, Slot.type]) ),
            Conditions),
    format(atom(When), "The goal is \"~w\", word for word.", [Summary]),
    format(atom(Do), "Call ~w.", [Calls]),
    atomic_list_concat(Routine.answer, ' and ', Steps),
    format(atom(Expect), "The result of ~w is the answer, shown as a sentence and a table.", [Steps]),
    Recipe = _{when: When, do: Do, expect: Expect,
               verify: '[EXPLOIT] Every step succeeds, and no model is called.',
               avoid: 'A goal with any other word in it, and a value that the data does not have.'}.

%   The goal as it was written, with a name in braces for each slot.
wording(Routine, Tokens, Summary) :-
    (   reading(Routine, Tokens, Fillers)
    ->  true
    ;   Fillers = []
    ),
    worded(Routine.pattern, Fillers, Tokens, Pieces),
    atomic_list_concat(Pieces, Text),
    sub_atom(Text, 0, Length, After, Summary),
    ( After =:= 0 ; Length =:= 1000 ),
    !.

worded([], _, _, []).
worded([Item|Pattern], Fillers, [[Text, _, _, Gap]|Tokens], [Gap, Piece|Pieces]) :-
    (   is_dict(Item),
        get_dict(slot, Item, Name),
        memberchk(filler(Name, [_|More], _), Fillers)
    ->  atomic_list_concat(['{', Name, '}'], Piece),
        length(More, Count),
        length(Skipped, Count),
        append(Skipped, Rest, Tokens)
    ;   Piece = Text,
        Rest = Tokens
    ),
    worded(Pattern, Fillers, Rest, Pieces).

%!  replayed(+Trace:dict, +Routine:dict, -Held:list(atom), -Broke:list(atom)) is det.
%   Given a recorded goal, does Routine make the calls that answered it? A turn that was answered otherwise is
%   forgiven once enough later ones agree, since tools change and a model has several ways to one answer.
replayed(Trace, Routine, Held, Broke) :-
    agreements(Trace, Routine, Outcomes),
    findall(Ref, ( member(held-Turn, Outcomes), get_dict(ref, Turn, Ref) ), Held),
    reverse(Outcomes, Newest),
    least_support(Least),
    unforgiven(Newest, Least, Broke).

unforgiven(Outcomes, Needed, []) :-
    ( Outcomes == [] ; Needed =:= 0 ),
    !.
unforgiven([held-_|Outcomes], Needed0, Refs) :-
    !,
    Needed is Needed0 - 1,
    unforgiven(Outcomes, Needed, Refs).
unforgiven([broke-Turn|Outcomes], Needed, [Ref|Refs]) :-
    get_dict(ref, Turn, Ref),
    unforgiven(Outcomes, Needed, Refs).

agreements(Trace, Routine, Outcomes) :-
    findall(Outcome-Turn, ( member(Turn, Trace.data), agreement(Routine, Turn, Outcome) ), Outcomes).

%   Only the data of the day could say whether other text than that seen would have been taken.
%   A later turn that memory had a say in is left for a later routine.
agreement(Routine, Turn, Outcome) :-
    _{status: answered, tier: Tier, tokens: Tokens, plan: Plan} :< Turn,
    Tier \== skill,
    findall(Inputs,
            ( reading(Routine, Tokens, Fillers),
              forall(( member(Filler, Fillers), arg(1, Filler, Name), Routine.slots.Name.type == text ),
                     seen(Routine, Filler)),
              inputs(Fillers, Inputs)
            ),
            [Inputs|_]),
    \+ incomparable(Turn, _),
    \+ ( Turn.at \== Routine.get(as_of, ''), news(Routine, Turn.at, Turn.recalled) ),
    instance(Routine.plan, Inputs, Expected),
    instance(Plan, _{}, Recorded),
    (   Expected == Recorded
    ->  Outcome = held
    ;   Outcome = broke
    ).

%!  revised(+Trace:dict, +Candidate0:dict, +Doubt:dict, -Candidate:dict) is semidet.
%   If some value was answered otherwise, keep to the values that were seen.
revised(_, Candidate0, Doubt, Candidate) :-
    Doubt.kind == replay,
    dict_pairs(Candidate0.expectation.slots, Tag, Open),
    once(( member(_-Slot, Open), get_dict(closed, Slot, @(false)) )),
    findall(Name-Shut, ( member(Name-Each, Open), put_dict(closed, Each, @(true), Shut) ), Closed),
    dict_pairs(Slots, Tag, Closed),
    Candidate = Candidate0.put(expectation/slots, Slots).

%!  expected(+Trace:dict, +Written:dict, -Routine:dict) is semidet.
%   A model names the `turns` that it takes for one kind. It has no say in the routine that they make.
expected(Trace, Written, Routine) :-
    include(among(Written.turns), Trace.data, Turns),
    kinds(Turns, [Kind]),
    length(Kind, Count),
    ripe(Count-Kind),
    routine_of(Kind, Routine).

among(Refs, Turn) :-
    memberchk(Turn.ref, Refs),
    \+ obstacle(Turn, _).

%!  unmined(+Trace:dict, -Notes:list(string)) is det.
unmined(Trace, ["No turn has been recorded yet. `horncell ask` and agents.orchestrate make them."]) :-
    Trace.data == [],
    !.
unmined(Trace, Notes) :-
    survey(Trace, _, Passed),
    msort(Passed, Sorted),
    clumped(Sorted, Counts),
    sort(2, @>=, Counts, Commonest),
    maplist(note, Commonest, Notes).

note(Why-Count, Note) :-
    reason(Why, Format-Arguments),
    !,
    ( Count =:= 1 -> Noun = turn ; Noun = turns ),
    format(string(Reason), Format, Arguments),
    format(string(Note), "~D ~w ~w.", [Count, Noun, Reason]).

reason(failed, "failed"-[]).
reason(free, "needed no model"-[]).
reason(follows, "leaned on an earlier turn, or on data that came with the goal"-[]).
reason(unplanned, "called no tool"-[]).
reason(long, "had too long a goal"-[]).
reason(writes, "changed something, which a skill never does"-[]).
reason(copied, "used a value that the model had picked from a result"-[]).
reason(remembered, "used something from memory, which may change"-[]).
reason(dated, "depended on the date"-[]).
reason(prose, "needed the model to write the answer"-[]).
reason(known, "went the way of a skill that is already in the library"-[]).
reason(discredited, "went the way of a skill that was quarantined since"-[]).
reason(rare, "had a wording and a plan that have not yet come up ~d times"-[Least]) :-
    least_support(Least).
