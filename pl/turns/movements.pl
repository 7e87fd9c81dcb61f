:- module(turn_movements,
          [ stated/3,                   % +Use, +Fact, -Figure
            mismoved/3                  % +Sentence, +Facts, -Fault
          ]).
:- use_module(library(lists), [append/3, last/2, member/2, nextto/3]).
:- use_module('../types/english', [negation/1, singular/2]).
:- use_module(figures, [allows/3]).
:- use_module(mentions, [item_words/2, segments/2]).

/** <module> What an answer says of rises and falls

A Way is 1 for a rise and -1 for a fall. Words are in the singular, as item_words/2 gives them.
*/

moving(1, [rose, rise, risen, rising, grew, grow, grown, growing, increase, increased, increasing, climbed, jumped,
           gain, gained, up]).
moving(-1, [fell, fall, fallen, falling, drop, dropped, dropping, decline, declined, declining, decrease, decreased,
            decreasing, shrank, shrunk, slipped, dipped, down, lost, loss]).

way(w(Written, _), Word, Way) :-
    singular(Written, Word),
    moving(Way, Words),
    memberchk(Word, Words),
    !.

%   Its column says by how much something moved, with a sign.
signed(Fact) :-
    member(Word, Fact.words),
    memberchk(Word, [ change, delta, diff, difference, growth, variance, increase, rise, gain, yoy, mom, pct, percent,
                      profit, net, return ]),
    !.

%!  stated(+Use:dict, +Fact:dict, -Figure) is semidet.
%   Figure is what Fact must hold for Use to be true: "fell 5%" is -5%. No mere level is a rise or a fall.
stated(Use, Fact, Figure) :-
    (   Use.figure = num(Value, Unit, Kind),
        moved_by(Use, Word, Way),
        \+ spoken_of(Fact, Word)
    ->  signed(Fact),
        Change is Way * abs(Value),
        Figure = num(Change, Unit, Kind)
    ;   Figure = Use.figure
    ).

%   "Fell by about 5%", "a rise of 5%", "a 5% drop"; but not "makes up 5%", or "5 declined".
moved_by(Use, Word, Way) :-
    (   append(Between, [Item|Earlier], Use.before),
        forall(member(Link, Between), linking(Link)),
        \+ ( Earlier = [w(Verb, _)|_], memberchk(Verb, [make, makes, made, making, take, takes, took]) )
    ;   Use.after = [Item|_],
        Item = w(Noun, _),
        memberchk(Noun, [rise, increase, gain, fall, drop, decline, decrease, loss])
    ),
    way(Item, Word, Way),
    !.

linking(w(Word, _)) :-
    memberchk(Word, [by, of, about, around, roughly, approximately, nearly, almost, just, over, under, more, than]).

%   The data has the word, or one like it: a column of losses, deals that are "Closed Lost", a text about a fall.
spoken_of(Fact, Word) :-
    (   Words = Fact.words
    ;   member(_-Words, Fact.labels)
    ;   member(scope(_-Words, is, _), Fact.scope)
    ),
    is_list(Words),
    moving(_, Alike),
    memberchk(Word, Alike),
    member(Own, Words),
    memberchk(Own, Alike),
    \+ signed(Fact.put(words, [Own])),
    !.

%!  mismoved(+Sentence:list, +Facts:list(dict), -Fault:string) is nondet.
%   Sentence says that something rose, fell or peaked, and its own figures or the dated rows go another way.
mismoved(Sentence, Facts, Fault) :-
    segments(Sentence, Segments),
    member(Segment, Segments),
    \+ ( member(w(Other, _), Segment), negation(Other) ),
    once(( append(_, [Item|After], Segment), way(Item, Word, Way), \+ memberchk(Word, [up, down, lost, loss, gain]) )),
    \+ ( After = [w(Next, _)|_], memberchk(Next, [order, through, short, under, into, within, behind, out]) ),
    (   from_to(After, From, To)
    ->  Way =\= sign(To - From)
    ;   findall(Series, course(Segment, Facts, Series), Courses),
        Courses \== [],
        \+ ( member(Course, Courses), goes(Segment, Course, Way) ),
        \+ ( member(Fact, Facts), bears_out(Segment, Fact, Word, Way) )
    ),
    arg(2, Item, Written),
    format(string(Fault), "The figures do not bear out \"~w\". Say what they are, and when.", [Written]).
mismoved(Sentence, Facts, "The rows peak at another time.") :-
    segments(Sentence, Segments),
    member(Segment, Segments),
    memberchk(w(peaked, _), Segment),
    findall(Course-Named, ( course(Segment, Facts, Course), named(Segment, Course, Named), Named \== [] ), Courses),
    Courses \== [],
    \+ ( member(Course-Named, Courses), member(_-Peak, Named), forall(member(_-Value, Course), Value =< Peak) ).

from_to(Items, From, To) :-
    beside(from, Items, From),
    beside(to, Items, To).

beside(Word, Items, Value) :-
    append(_, [w(Word, _)|Rest], Items),
    ( Rest = [fig(num(Value, _, _), _)|_] ; Rest = [w(_, _), fig(num(Value, _, _), _)|_] ),
    !.

%   The cells of one column that differ only in their time, as Time-Value, oldest first. Where the segment
%   names a column or a row, they are of that one.
course(Segment, Facts, Course) :-
    item_words(Segment, Words),
    findall(Fact, ( member(Fact, Facts), timed(Fact, _, _), \+ signed(Fact), of_labels(Segment, Fact) ), Timed),
    findall(Fact, ( member(Fact, Timed), once(( member(Word, Fact.words), memberchk(Word, Words) )) ), Named),
    ( Named == [] -> Chosen = Timed ; Chosen = Named ),
    setof(Time-Value, point(Chosen, _Row, Time, Value), Course),
    Course = [_, _|_].

point(Facts, Series-Others, Time, Value) :-
    member(Fact, Facts),
    _{series: Series, figure: num(Value, _, _)} :< Fact,
    timed(Fact, Time, Others).

timed(Fact, Time, Others) :-
    Fact.role == cell,
    append(Front, [Name-fig(Time)|Back], Fact.labels),
    ( Time = date(_, _, _) ; sub_atom_icasechk(Name, _, year) ),
    append(Front, Back, Others),
    !.

of_labels(Segment, Fact) :-
    forall(( member(lab(Dimension, [_|_], _), Segment), memberchk(Dimension-Own, Fact.labels) ),
           memberchk(lab(Dimension, Own, _), Segment)).

%   Between the two times that are named, into the one time, at every step, or else from first to last.
goes(Segment, Course, Way) :-
    named(Segment, Course, Named),
    (   Named = [Point],
        \+ ( member(w(Word, _), Segment), memberchk(Word, [since, after, from]) )
    ->  nextto(Earlier, Point, Course),
        step(Way, Earlier, Point)
    ;   member(w(Word, _), Segment),
        memberchk(Word, [every, each, steadily, consistently, continuously])
    ->  forall(nextto(Earlier, Later, Course), step(Way, Earlier, Later))
    ;   ( Named = [First|_] -> true ; Course = [First|_] ),
        ( Named = [_, _|_] -> last(Named, Last) ; last(Course, Last) ),
        step(Way, First, Last)
    ).

named(Segment, Course, Named) :-
    findall(Time-Value,
            ( member(Time-Value, Course), once(( member(lab(_, fig(Said), _), Segment), allows(Said, none, Time) )) ),
            Named).

step(Way, _-From, _-To) :-
    Way =:= sign(To - From).

%   A column of changes, or a text, says so itself.
bears_out(Segment, Fact, Word, Way) :-
    of_labels(Segment, Fact),
    (   spoken_of(Fact, Word)
    ;   signed(Fact),
        Fact.figure = num(Value, _, _),
        Way =:= sign(Value),
        forall(member(lab(_, fig(Said), _), Segment), ( timed(Fact, Time, _), allows(Said, none, Time) ))
    ),
    !.
