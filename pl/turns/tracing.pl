:- module(turn_tracing,
          [ traced/4,                   % +Use, +Facts, +Goal, -Verdict
            key_item/4,                 % +Facts, +Before, +Item0, -Item
            confused/3,                 % +Use, +Fact, +Facts
            rival/2,                    % +Fact, +Other
            placed/4,                   % +Words, +Measure, +Fact, +Facts
            passes/3,                   % +Measure, +Fact, +Other
            counts/2,                   % +Use, +Nouns
            carries/2                   % +Fact, +Label
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [exclude/3, include/3]).
:- use_module(library(lists), [append/3, member/2, nextto/3, nth1/3]).
:- use_module('../types/english', [function_word/1, negation/1, singular/2]).
:- use_module(evidence, [measure_word/2]).
:- use_module(figures, [allows/3]).
:- use_module(mentions, [comparative/2, item_words/2]).
:- use_module(movements, [stated/3]).

/** <module> Whether one use of a figure says what a fact says

A Use comes from uses/2. A Goal has the goal's `items` and `words`, the `limits` on rows that the calls set, and
the items of the whole `answer`.
*/

%!  traced(+Use:dict, +Facts:list(dict), +Goal:dict, -Verdict) is det.
%   Verdict is traced(Fact); `condition` for a figure that only repeats how the data was narrowed;
%   mislabelled(Fact) if a fact has that figure but is about something else; or `untraced`.
traced(Use, Facts, Goal, Verdict) :-
    hedge(Use.before, Hedge),
    include(has_figure(Use, Hedge), Facts, Alike),
    (   member(Fact, Alike),
        labelled(Use, Fact, Goal),
        measured(Use, Fact, Facts, Goal),
        singled_out(Use, Fact, Facts, Goal)
    ->  Verdict = traced(Fact)
    ;   condition(Use, Facts, Goal)
    ->  Verdict = condition
    ;   Alike = [Fact|_]
    ->  Verdict = mislabelled(Fact)
    ;   Verdict = untraced
    ).

hedge(Before, Hedge) :-
    (   hedges(Hedge, Phrases),
        member(Phrase, Phrases),
        leads(Phrase, Before)
    ->  true
    ;   Hedge = none
    ).

%   Nearest word first.
hedges(about, [[about], [around], [roughly], [approximately], [nearly], [almost], [some], [to, close], [~], ['≈']]).
hedges(over, [[over], [above], [than, more]]).
hedges(under, [[under], [below], [than, less], [than, fewer]]).

leads([], _).
leads([Word|Words], [Item|Items]) :-
    compound(Item),
    arg(1, Item, Word),
    leads(Words, Items).

has_figure(Use, Hedge, Fact) :-
    stated(Use, Fact, Said),
    _{figure: Known, words: Words} :< Fact,
    (   Said = num(Value, Unit, percent),
        Known = num(Size, _, Kind),
        Kind \== percent
    ->  (   ( abs(Size) =< 1, Fact.measure \== count ; shares(Words, [ratio, rate, share, growth, change]) ),
            Share is Value rdiv 100,
            Step is Unit rdiv 100,
            allows(num(Share, Step, plain), Hedge, Known)
        ;   shares(Words, [pct, percent, percentage, rate, share, growth, margin, discount, probability, humidity]),
            allows(Said, Hedge, Known)
        )
    ;   allows(Said, Hedge, Known)
    ),
    !.

shares(Some, Others) :-
    member(Word, Some),
    memberchk(Word, Others),
    !.

%!  key_item(+Facts:list(dict), +Before:list, +Item0, -Item) is det.
%   A date or an id that labels some row is a label, unless it may as well be a measurement.
key_item(Facts, Before, Item0, Item) :-
    (   Item0 = fig(Said, Text),
        member(Fact, Facts),
        member(Dimension-fig(Key), Fact.labels),
        allows(Said, none, Key),
        \+ ( Said = num(Value, _, _), Key = num(Other, _, _), Value =\= Other ),
        names_key(Said, Before, Fact, Dimension, Facts)
    ->  Item = lab(Dimension, fig(Said), Text)
    ;   Item = Item0
    ).

names_key(date(_, _, _), _, _, _, _).
names_key(num(Value, _, plain), Before, Fact, Dimension, Facts) :-
    (   Before = [Lead|_],
        (   Lead == p(#)
        ;   item_words([Lead], [Word]),
            ( memberchk(Word, [id|Fact.things]) ; sub_atom_icasechk(Dimension, _, Word), \+ function_word(Word) )
        )
    ->  true
    ;   \+ ( member(Other, Facts), Other.role \== key, Other.figure = num(Value, _, _) ),
        (   between(1800, 2200, Value)
        ;   Before = []
        ;   Before = [nl|_]
        ;   leads([Word], Before), memberchk(Word, [in, for, ',', ;, and, -, '|'])
        )
    ).

%!  carries(+Fact:dict, +Label) is semidet.
%   Label, a lab/3, is in the row of Fact.
carries(Fact, lab(_, Key, _)) :-
    member(_-Own, Fact.labels),
    same_key(Key, Own),
    !.

same_key(Key, Own) :-
    ( Key = fig(Said) -> Own = fig(Known), allows(Said, none, Known) ; Key == Own ).

%   Every label that it is given holds of the fact, and nothing that the fact was narrowed to is passed over.
labelled(Use, Fact, Goal) :-
    \+ ( ( Use.before = [Not|_] ; Use.before = [_, Not|_] ), leads([Word], [Not]), memberchk(Word, [not, t, never]) ),
    forall(member(Label, Use.strong), holds(Use, Fact, Label)),
    forall(member(Scope, Fact.scope), admits(Use, Goal, Scope)).

holds(Use, Fact, Label) :-
    (   carries(Fact, Label),
        \+ shares(Use.words, [outside, excluding, except]),
        \+ ( nextto(w(Word, _), Label, Use.after), memberchk(Word, [before, after]) )
    ;   Label = lab(_, Key, _),
        member(scope(_-Own, Sense, _), Fact.scope),
        same_key(Key, Own),
        ( Sense == not -> denies(Use) ; true )
    ;   Fact.role == prose,
        Label = lab(_, [Word], _),
        memberchk(Word, Fact.words)
    ),
    !.

denies(Use) :-
    member(Word, Use.words),
    ( negation(Word) ; memberchk(Word, [other, outside, apart, beside, excluded]) ),
    !.

admits(Use, Goal, scope(Dimension-Key, Sense, Origin)) :-
    (   is_list(Key)
    ->  (   memberchk(lab(_, Key, _), Use.weak)
        ->  true
        ;   Sense == is,
            memberchk(lab(Dimension, _, _), Use.weak)
        ->  fail
        ;   Origin == given
        ->  true
        ;   Sense == not
        )
    ;   Origin == model,
        Key = fig(Known),
        Known = num(Value, _, _),
        Value =\= 0
    ->  member(fig(Said, _), Goal.answer),
        allows(Said, none, Known)
    ;   true
    ),
    !.

%   It is called what it is: no average for a sum, no count for an amount, and no other column's name.
measured(Use, Fact, Facts, Goal) :-
    _{words: Words, figure: Said} :< Use,
    _{measure: Measure, role: Role} :< Fact,
    (   ( cued(mean, Words) ; cued(median, Words) )
    ->  memberchk(Measure, [mean, median]), cued(Measure, Words)
    ;   true
    ),
    (   memberchk(Measure, [mean, median, min, max]),
        Role \== prose
    ->  ( cued(Measure, Words) -> true ; \+ cued(sum, Words), Fact.binding \== @(none), cued(Measure, Goal.words) )
    ;   true
    ),
    \+ ( Measure == count, Said = num(_, _, money) ),
    \+ ( Measure == sum, Use.after = [w(per, _), w(Each, _)|_], memberchk(Each, Fact.things) ),
    ( difference(Use.after) -> shares(Fact.words, [change, delta, diff, difference, gap, growth, lead]) ; true ),
    \+ ( memberchk(Measure, [sum, mean, median, min, max]), counts(Use, Fact.things), \+ counts(Use, Fact.words) ),
    ( Role == rows -> counts_rows(Use, Fact, Goal) ; \+ confused(Use, Fact, Facts) ).

%   "800 more than", "3 fewer deals than".
difference([w(Word, _)|After]) :-
    comparative(_, Words),
    memberchk(Word, Words),
    ( After = [w(than, _)|_] ; After = [_, w(than, _)|_] ),
    !.

cued(Measure, Words) :-
    member(Word, Words),
    measure_word(Measure, Word),
    !.

%!  counts(+Use:dict, +Nouns:list(atom)) is semidet.
%   As in "12 deals" and "12 won deals".
counts(Use, Nouns) :-
    counted(Use, Noun),
    memberchk(Noun, Nouns),
    !.

counted(Use, Noun) :-
    exclude([Item]>>( Item = lab(_, _, _) ), Use.after, After),
    (   After = [w(Word, _)|_]
    ;   After = [w(Between, _), w(Word, _)|_],
        \+ function_word(Between),
        \+ memberchk(Between, [across, over, among])
    ),
    \+ function_word(Word),
    singular(Word, Noun).

counts_rows(Use, Fact, Goal) :-
    (   Fact.words \== []
    ->  counts(Use, [row, group|Fact.words])
    ;   counts(Use, [result, item, entry, match|Fact.things])
    ->  true
    ;   ( cued(count, Use.words) ; cued(count, Goal.words) )
    ->  forall(counted(Use, Noun), memberchk(Noun, Goal.words))
    ;   Fact.things == [row, record],   % Nothing says what its rows are.
        once(counted(Use, _))
    ).

%!  confused(+Use:dict, +Fact:dict, +Facts:list(dict)) is semidet.
%   The words of Use fit another column better than that of Fact.
confused(Use, Fact, Facts) :-
    findall(Column, ( member(Other, Facts), neighbour(Fact, Other, Column) ), All),
    sort(All, Columns),
    Own = Fact.words-Fact.measure,
    member(Column, Columns),
    tells_apart(Use, Fact, Column, Own),
    \+ tells_apart(Use, Fact, Own, Column),
    !.

%   Another column of the fact's result, or one of a large table that it was not narrowed by.
neighbour(Fact, Other, Words-Measure) :-
    Other.series \== Fact.series,
    memberchk(Other.role, [cell, prose]),
    get_dict(words, Other, Words),
    (   Other.step == Fact.step
    ->  get_dict(measure, Other, Measure)
    ;   Other.binding == @(none),
        Other.series = _-[_, Name],
        \+ ( memberchk(scope(Name-_, _, _), Fact.scope) ; memberchk(Name-_, Fact.labels)
           ; Other.figure = date(_, _, _) ),
        ( Fact.measure == count -> Measure = none ; get_dict(measure, Fact, Measure) )
    ).

tells_apart(Use, Fact, Words-Measure, OtherWords-OtherMeasure) :-
    (   member(Word, Use.words),
        ( memberchk(Word, Words) ; measure_word(Measure, Word) ),
        \+ ( memberchk(Word, OtherWords) ; measure_word(OtherMeasure, Word) )
    ;   Measure == count,
        OtherMeasure \== count,
        counts(Use, Fact.things)
    ;   OtherMeasure == count,
        Use.figure = num(_, _, money)
    ),
    !.

%   Of a column's cells, the answer says which one it means.
singled_out(Use, Fact, Facts, Goal) :-
    include(rival(Fact), Facts, Rivals),
    \+ ( Rivals \== [], Use.strong == [], shares(Use.words, [together, altogether, combined, grand]) ),
    findall(Label, ( member(Label, Goal.items), Label = lab(Dimension, _, _),
                     \+ memberchk(lab(Dimension, _, _), Use.weak) ), Asked),
    append(Use.weak, Asked, Labels),
    (   member(Measure, [max, min]),
        cued(Measure, Use.words),
        Fact.measure \== Measure,
        \+ memberchk(next, Use.words)
    ->  placed(Use.words, Measure, Fact, Facts)
    ;   member(Measure, [max, min]),
        ( cued(Measure, Use.words) ; cued(Measure, Goal.words) ),
        placed([], Measure, Fact, Facts)
    ->  true
    ;   forall(member(Rival, Rivals), told_from(Use, Labels, Fact, Rival))
    ).

%!  rival(+Fact:dict, +Other:dict) is semidet.
%   Other is a different figure of the same column.
rival(Fact, Other) :-
    Fact.role == cell,
    Other.series == Fact.series,
    Other.figure \== Fact.figure.

told_from(Use, Labels, Fact, Rival) :-
    (   member(Label, Labels),
        carries(Fact, Label),
        \+ carries(Rival, Label)
    ->  true
    ;   Fact.labels == Rival.labels,
        \+ cued(sum, Use.words)
    ).

%!  placed(+Words:list(atom), +Measure:atom, +Fact:dict, +Facts:list(dict)) is semidet.
%   As many pass it as Words say: none, or one for "second". The last of the top three is not the lowest.
placed(Words, Measure, Fact, Facts) :-
    memberchk(Fact.kept, [all, Measure]),
    ( nth1(Ahead, [second, third, fourth, fifth], Ordinal), memberchk(Ordinal, Words) -> true ; Ahead = 0 ),
    aggregate_all(count, ( member(Other, Facts), passes(Measure, Other, Fact) ), Ahead).

%!  passes(+Measure:oneof([max, min]), +Fact:dict, +Other:dict) is semidet.
passes(Measure, Fact, Other) :-
    Other.series == Fact.series,
    ( Measure == max -> Fact.figure @> Other.figure ; Fact.figure @< Other.figure ).

%   "Deals over 5,000", "the top 3", "in 2024": what the goal or a filter said, where it states no result.
condition(Use, Facts, Goal) :-
    _{figure: Said, before: Before, after: After} :< Use,
    \+ predicated(Before),
    (   member(Fact, Facts),
        member(scope(_-fig(Known), _, _), Fact.scope),
        allows(Said, none, Known),
        (   Said = date(_, _, _)
        ;   leads([Word], Before),
            memberchk(Word, [ over, above, under, below, than, least, most, in, since, before, after, between, from,
                              to, until, exceeding, during, >, <, =, #, id ])
        ;   Before == [], After = []
        )
    ;   append(Front, [Asked|Back], Goal.items),
        ( Asked = fig(Known, _) ; Asked = lab(_, fig(Known), _) ),
        same_figure(Said, Known),
        (   Said = date(_, _, _)
        ;   Before = [Lead|_], append(_, [Own], Front), alike(Lead, Own)
        ;   After = [Next|_], Back = [Own|_], alike(Next, Own), memberchk(Said, Goal.limits)
        )
    ),
    !.

same_figure(Said, Known) :-
    ( Said = num(Value, _, _) -> Known = num(Value, _, _) ; Said == Known ).

alike(Item, Other) :-
    leads([Word], [Item]),
    leads([Word], [Other]).

%   "The total is over 5,000" is a claim, whatever the goal said.
predicated(Before) :-
    (   Before = [Verb|_]
    ;   hedge(Before, Hedge), Hedge \== none, ( Before = [_, Verb|_] ; Before = [_, _, Verb|_] )
    ),
    Verb = w(Word, _),
    ( memberchk(Word, [is, was, has, had, reached, equals]) ; measure_word(sum, Word) ),
    !.
predicated([w(Word, _)|_]) :-
    memberchk(Word, [are, were, have, on]).
