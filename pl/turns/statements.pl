:- module(turn_statements,
          [ misstated/5,                % +Sentence, +Results, +Facts, +Asked, -Fault
            key_fact/3                  % +Facts, +Label, -Fact
          ]).
:- use_module(library(lists), [append/3, member/2, nextto/3, nth0/3]).
:- use_module('../types/english', [negation/1, singular/2]).
:- use_module(evidence, [flags/2, label_rows/2, measure_word/2]).
:- use_module(mentions).
:- use_module(movements, [mismoved/3]).
:- use_module(tracing, [carries/2, confused/3, passes/3, placed/4, rival/2]).

/** <module> What a sentence with no measurement can still get wrong */

%!  misstated(+Sentence:list, +Results:list(dict), +Facts:list(dict), +Asked:list(atom), -Fault:string) is nondet.
%   Sentence gives a name another's date or label, or ranks or moves it wrongly. Asked are the words of the goal.
misstated(Sentence, Results, Facts, Asked, Fault) :-
    (   misdated(Sentence, Facts, Fault)
    ;   mispaired(Sentence, Results, Fault)
    ;   misranked(Sentence, Facts, Asked, Fault)
    ;   mismoved(Sentence, Facts, Fault)
    ;   segments(Sentence, Segments),
        member(Segment, Segments),
        ( denied(Segment, Results, Fault) ; misflagged(Segment, Results, Fault) ; miscompared(Segment, Facts, Fault) )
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

%   "Ann is not active", where each of her rows says that she is.
denied(Segment, Results, Fault) :-
    findall(Label, ( member(Label, Segment), Label = lab(_, _, _) ), [lab(Own, Key, Name), lab(Other, Value, Text)]),
    append(_, [w(Not, _)|After], Segment),
    memberchk(Not, [not, t]),
    ( After = [lab(Other, _, _)] ; After = [w(Link, _), lab(Other, _, _)], memberchk(Link, [in, a, an]) ),
    label_rows(Results, Rows),
    findall(Row, ( member(Row, Rows), memberchk(Own-Key, Row) ), [First|More]),
    forall(member(Row, [First|More]), memberchk(Other-Value, Row)),
    format(string(Fault), "The results have ~w together with ~w.", [Name, Text]).

%   "Bob has paid" and "Ann is unpaid", where a column of yes and no says otherwise.
misflagged(Segment, Results, Fault) :-
    append(Front, [w(Said, Written)], Segment),
    memberchk(lab(Dimension, Key, Name), Front),
    flags(Results, Flags),
    member(Prefix, ['', un, in]),
    atom_concat(Prefix, Word, Said),
    findall(Truth, ( member(flag(Word, Truth, Labels), Flags), memberchk(Dimension-Key, Labels) ), [Known|Others]),
    ( ( Prefix \== '' ; member(w(Not, _), Front), ( negation(Not) ; Not == t ) ) -> Claimed = false ; Claimed = true ),
    \+ memberchk(Claimed, [Known|Others]),
    format(string(Fault), "\"~w\" is wrong of ~w: ~w is ~w.", [Written, Name, Word, Known]).

%   "EMEA's revenue exceeds its cost": two columns of one row.
miscompared(Segment, Facts, Fault) :-
    findall(Each, ( member(Each, Segment), Each = lab(_, _, _) ), [Label]),
    \+ ( member(w(Not, _), Segment), negation(Not) ),
    append(Front, [w(Written, Text)|After], Segment),
    singular(Written, Word),
    ( comparative(Measure, Words), memberchk(w(than, _), After) ; passing(Measure, Words) ),
    memberchk(Word, Words),
    ( append(Between, [w(than, _)|Right], After) -> append(Front, Between, Left) ; Left-Right = Front-After ),
    cell_named(Left, Right, Label, Facts, Fact),
    cell_named(Right, Left, Label, Facts, Other),
    \+ passes(Measure, Fact, Other.put(series, Fact.series)),
    Label = lab(_, _, Name),
    format(string(Fault), "No result bears out \"~w\" of ~w.", [Text, Name]).

%   The one cell in the row of Label whose column Items name, and Others do not.
cell_named(Items, Others, Label, Facts, Fact) :-
    item_words(Items, Words),
    item_words(Others, Apart),
    findall(Each,
            ( member(Each, Facts), get_dict(role, Each, cell), carries(Each, Label), get_dict(words, Each, Own),
              once(( member(Word, Own), memberchk(Word, Words), \+ memberchk(Word, Apart) )) ),
            [Fact]).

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
    ;   memberchk(Word, [same, equal, tied]),
        append(_, [lab(Dimension, _, _)|Later], Segment),
        Other = lab(Dimension, _, _),
        memberchk(Other, Later)
    ->  Rank = level(Other)
    ;   memberchk(Word, [first, second, third, fourth, fifth, last]),
        nextto(w(Verb, _), w(Written, _), Segment),
        memberchk(Verb, [is, ranks, ranked, comes, came]),
        ( After = [] ; After = [w(Link, _)|_], memberchk(Link, [in, by, for]) )
    ->  ( Word == last -> Rank = extreme(min) ; Rank = extreme(max) )
    ;   member(Measure, [max, min]),
        measure_word(Measure, Word),
        Rank = extreme(Measure)
    ).

%   In a column that the words of Use allow, the row of Label is extreme(Measure), beyond(Measure, Other) or
%   level(Other).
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
holds_rank(level(Peer), _, _, Fact, Facts) :-
    member(Other, Facts),
    carries(Other, Peer),
    _{series: Series, figure: Figure} :< Fact,
    _{series: Series, figure: Figure} :< Other.
holds_rank(beyond(Measure, Lesser), _, _, Fact, Facts) :-
    member(Other, Facts),
    carries(Other, Lesser),
    passes(Measure, Fact, Other).
