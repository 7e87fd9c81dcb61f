:- module(turn_statements,
          [ misstated/5,                % +Sentence, +Results, +Facts, +Asked, -Fault
            key_fact/3                  % +Facts, +Label, -Fact
          ]).
:- use_module(library(lists), [append/3, member/2, nth0/3]).
:- use_module('../types/english', [negation/1, singular/2]).
:- use_module(evidence, [label_rows/2, measure_word/2]).
:- use_module(mentions).
:- use_module(tracing, [carries/2, confused/3, passes/3, placed/4, rival/2]).

/** <module> What a sentence with no measurement can still get wrong */

%!  misstated(+Sentence:list, +Results:list(dict), +Facts:list(dict), +Asked:list(atom), -Fault:string) is nondet.
%   Sentence gives a name another's date or label, or ranks it wrongly. Asked are the words of the goal.
misstated(Sentence, Results, Facts, Asked, Fault) :-
    (   misdated(Sentence, Facts, Fault)
    ;   mispaired(Sentence, Results, Fault)
    ;   misranked(Sentence, Facts, Asked, Fault)
    ).

%!  key_fact(+Facts:list(dict), +Label, -Fact:dict) is nondet.
%   Fact is the date or the id that Label spells.
key_fact(Facts, Label, Fact) :-
    member(Fact, Facts),
    Fact.role == key,
    carries(_{labels: [own-fig(Fact.figure)]}, Label).

misdated(Sentence, Facts, Fault) :-
    findall(lab(Dimension, fig(Said), Text), member(lab(Dimension, fig(Said), Text), Sentence), Keys),
    \+ memberchk(fig(_, _), Sentence),
    member(Label, Sentence),
    Label = lab(_, [_|_], Name),
    Keys = [lab(_, _, Text)|_],
    \+ \+ ( member(Fact, Facts), Fact.role == key, carries(Fact, Label) ),
    nth0(Place, Keys, Key),
    findall(Peer, ( member(Peer, Sentence), arg(1, Label, Own), Peer = lab(Own, _, _) ), Peers),
    ( Peers = [_, _|_], Keys = [_, _|_] -> nth0(Place, Peers, Label) ; true ),
    \+ ( key_fact(Facts, Key, Fact), carries(Fact, Label) ),
    format(string(Fault), "No result has ~w together with ~w.", [Name, Text]).
misranked(Sentence, Facts, Asked, Fault) :-
    segments(Sentence, Segments),
    member(Segment, Segments),
    \+ memberchk(fig(_, _), Segment),
    item_words(Segment, Words),
    \+ ( member(Word, Words), memberchk(Word, [next, not]) ),
    once(ranking(Segment, Word, After, Rank)),
    memberchk(lab(Dimension, Key, Name), Segment),
    \+ ranks(_{words: Words, asked: Asked, after: After, figure: none}, lab(Dimension, Key, Name), Rank, Facts),
    format(string(Fault), "No result bears out \"~w\" of ~w. If one does, name its column.", [Word, Name]).

%   "Cy is in the South", where rows have both columns, and none has both values.
mispaired(Sentence, Results, Fault) :-
    segments(Sentence, Segments),
    member(Segment, Segments),
    \+ memberchk(fig(_, _), Segment),
    \+ ( member(w(Word, _), Segment), ( negation(Word) ; memberchk(Word, [than, unlike, outside, or]) ) ),
    findall(Dimension, member(lab(Dimension, [_|_], _), Segment), Dimensions),
    sort(Dimensions, [_, _|_]),
    label_rows(Results, Rows),
    member(lab(Own, Key, Name), Segment),
    member(lab(Other, [_|_], Text), Segment),
    Other \== Own,
    once(( member(Row, Rows), memberchk(Own-Key, Row), memberchk(Other-_, Row) )),
    \+ ( member(lab(Other, Partner, _), Segment), member(Both, Rows), memberchk(_-Key, Both),
         memberchk(_-Partner, Both) ),
    format(string(Fault), "No result has ~w together with ~w.", [Name, Text]).

ranking(Segment, Word, After, Rank) :-
    append(Front, [w(Written, _)|After], Segment),
    singular(Written, Word),
    (   comparative(Measure, Words),
        memberchk(Word, Words),
        memberchk(lab(_, _, _), Front),
        append(_, [w(than, _), Other|_], After),
        Other = lab(_, _, _)
    ->  Rank = beyond(Measure, Other)
    ;   passing(Measure, Words),
        memberchk(Word, Words),
        memberchk(lab(_, _, _), Front),
        ( After = [Other|_] ; After = [w(Link, _), Other|_], memberchk(Link, [of, behind]) ),
        Other = lab(_, _, _)
    ->  Rank = beyond(Measure, Other)
    ;   member(Measure, [max, min]),
        measure_word(Measure, Word),
        Rank = extreme(Measure)
    ).

%   In a column that the words of Use allow, the row of Label is extreme(Measure) or beyond(Measure, OtherLabel).
%   Where they allow several of one result's plain columns, the goal's words must choose, or all must agree.
ranks(Use, Label, Rank, Facts) :-
    ranked_by(Use, Label, Facts, Fact),
    holds_rank(Rank, Use, Label, Fact, Facts),
    \+ ( Fact.measure == none,
         ranked_by(Use, Label, Facts, Other),
         _{step: Step, measure: none, role: cell} :< Other,
         Step == Fact.step,
         \+ confused(Use.put(words, Use.asked), Other, Facts),
         \+ holds_rank(Rank, Use, Label, Other, Facts) ),
    !.

ranked_by(Use, Label, Facts, Fact) :-
    member(Fact, Facts),
    ( Fact.role == key -> once(( member(Word, [latest, earliest]), memberchk(Word, Use.words) ))
    ; Fact.role \== rows
    ),
    carries(Fact, Label),
    \+ confused(Use, Fact, Facts).

%   What a filter alone has left is not thereby the highest.
holds_rank(extreme(Measure), Use, lab(Dimension, Key, _), Fact, Facts) :-
    placed(Use.words, Measure, Fact, Facts),
    \+ ( memberchk(scope(Dimension-Key, is, model), Fact.scope), \+ ( member(Other, Facts), rival(Fact, Other) ) ).
holds_rank(beyond(Measure, Lesser), _, _, Fact, Facts) :-
    member(Other, Facts),
    carries(Other, Lesser),
    passes(Measure, Fact, Other).
