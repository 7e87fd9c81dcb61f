:- module(turn_mentions,
          [ label_key/2,                % +Text, -Key
            value_labels/2,             % +Results, -Labels
            marked/3,                   % +Labels, +Tokens, -Items
            sentences/2,                % +Items, -Sentences
            segments/2,                 % +Sentence, -Segments
            uses/2,                     % +Items, -Uses
            name_token/1,               % +Token
            comparative/2,              % ?Measure, -Words
            passing/2,                  % ?Measure, -Words
            item_words/2                % +Items, -Words
          ]).
:- use_module(library(apply), [convlist/3, exclude/3, foldl/5, include/3]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2, nth1/3, reverse/2]).
:- use_module('../types/english', [function_word/1, singular/2]).
:- use_module(figures, [lexed/2, value_figure/2]).

/** <module> Which labels a text attaches to each of its figures

An item is a token of figures.pl, or lab(Dimension, Key, Written) in place of the tokens that spell a label.
A sentence falls into segments at commas and conjunctions. A figure's `strong` labels are those of its segment,
and of segments without a figure just before it. Its `weak` labels are the latest that came earlier, and the
rest of its sentence's.
*/

%!  label_key(+Text:text, -Key:list) is det.
%   Two spellings of a label have one Key, whatever their case, number and punctuation.
label_key(Text, Key) :-
    lexed(Text, Tokens),
    convlist(part, Tokens, Key).

part(w(Word, _), One) :-
    singular(Word, One).
part(fig(_, Written), Lower) :-
    downcase_atom(Written, Lower).

%!  value_labels(+Results:list(dict), -Labels:list) is det.
%   A label for each text among the `values` of the Results' columns.
value_labels(Results, Labels) :-
    findall(label(Name, Key, any),
            ( member(Result, Results), member(Column, Result.get(columns, [])),
              _{name: Name, values: Values} :< Column,
              member(Value, Values), atom(Value), \+ value_figure(Value, _), label_key(Value, Key)
            ),
            Labels).

%!  marked(+Labels:list, +Tokens:list, -Items:list) is det.
%   Each label(Dimension, Key, Case) is marked where it occurs, the longest first. With the Case `capital` it must
%   begin with one there, and so must any that could be a mere word, such as IN for India.
marked(Labels, Tokens, Items) :-
    findall(Length-Label, ( member(Label, Labels), Label = label(_, Key, _), length(Key, Length), Length > 0 ), Sized),
    sort(1, @>=, Sized, Longest),
    mark(Tokens, Longest, Items).

mark([], _, []).
mark([Token|Tokens], Labels, [Item|Items]) :-
    (   part(Token, First),
        member(_-label(Dimension, [First|Others], Case), Labels),
        spells(Others, Tokens, Taken, Rest),
        fits(Case, Token, Others)
    ->  findall(Text, ( member(Each, [Token|Taken]), arg(2, Each, Text) ), Texts),
        atomic_list_concat(Texts, ' ', Written),
        Item = lab(Dimension, [First|Others], Written)
    ;   Item = Token,
        Rest = Tokens
    ),
    mark(Rest, Labels, Items).

spells([], Rest, [], Rest).
spells([Part|Parts], [Token|Tokens], Taken, Rest) :-
    (   Token = p(_)
    ->  spells([Part|Parts], Tokens, Taken, Rest)
    ;   part(Token, Part),
        Taken = [Token|More],
        spells(Parts, Tokens, More, Rest)
    ).

fits(Case, Token, Others) :-
    (   Token = w(Word, Written),
        Others == [],
        ( function_word(Word) ; memberchk(Word, [no, not, yes]) )
    ->  upcase_atom(Written, Written)
    ;   Case == capital
    ->  Token = w(Word, Written),
        Word \== Written
    ;   true
    ).

%!  name_token(+Token) is semidet.
name_token(w(Word, Written)) :-
    Word \== Written,
    \+ function_word(Word).

%!  sentences(+Items:list, -Sentences:list(list)) is det.
sentences(Items, Sentences) :-
    (   append(First, [End|Rest], Items),
        memberchk(End, [nl, p('.'), p(!), p(?)])
    ->  Sentences = [First|More],
        sentences(Rest, More)
    ;   Sentences = [Items]
    ).

%!  uses(+Items:list, -Uses:list(dict)) is det.
%   For each figure: the `figure` and its `text`, its `strong` and `weak` labels as lab/3, the `words` that
%   describe it, and the items `before` it, nearest first, and `after` it in its segment.
uses(Items, Uses) :-
    sentences(Items, Sentences),
    foldl(sentence_uses, Sentences, Lists, [], _),
    append(Lists, Uses).

sentence_uses(Sentence, Uses, Earlier0, Earlier) :-
    ( memberchk(w(respectively, _), Sentence) -> Segments = [Sentence] ; segments(Sentence, Segments) ),
    segment_uses(Segments, [], Earlier0, Earlier, Uses).

%!  segments(+Sentence:list, -Segments:list(list)) is det.
segments(Sentence, Segments) :-
    segments(Sentence, [], Segments).

segments([], Taken, [Segment]) :-
    reverse(Taken, Segment).
segments([Item|Items], Taken, Segments) :-
    (   divides(Item, Taken),
        \+ coordinates(Taken, Items)
    ->  reverse(Taken, Segment),
        Segments = [Segment|More],
        segments(Items, [], More)
    ;   segments(Items, [Item|Taken], Segments)
    ).

divides(Item, Taken) :-
    (   Item == p(:)
    ->  memberchk(fig(_, _), Taken)
    ;   joint(Item)
    ->  true
    ;   Item = w(Word, _),
        memberchk(Word, [but, while, whereas, versus, vs, against, compared, followed, out])
    ).

joint(p(',')).
joint(p(;)).
joint(w(and, _)).

%   "EMEA and APAC" stay together.
coordinates(Taken, Items) :-
    exclude(joint, Taken, [lab(Dimension, _, _)|_]),
    exclude(joint, Items, [lab(Dimension, _, _)|_]).

segment_uses([], _, Earlier, Earlier, []).
segment_uses([Segment|Segments], Carried, Earlier0, Earlier, Uses) :-
    include(is_label, Segment, Own),
    overridden(Own, Earlier0, Earlier1),
    (   memberchk(fig(_, _), Segment)
    ->  findall(Label, ( member(Later, Segments), \+ memberchk(fig(_, _), Later), member(Label, Later),
                         is_label(Label) ), Trailing),
        findall(Use, use(Segment, Carried, Trailing, Earlier0, Use), Uses, More),
        Pending = []
    ;   append(Carried, Segment, Pending),
        Uses = More
    ),
    segment_uses(Segments, Pending, Earlier1, Earlier, More).

is_label(lab(_, _, _)).

%   Labels has those of Near, and those of Far in other dimensions.
overridden(Near, Far, Labels) :-
    findall(lab(Dimension, Key, Text),
            ( member(lab(Dimension, Key, Text), Far), \+ memberchk(lab(Dimension, _, _), Near) ),
            Others),
    append(Near, Others, Labels).

use(Segment, Carried, Trailing, Earlier, Use) :-
    append(Front, [fig(Figure, Text)|After], Segment),
    include(is_figure, Front, Previous),
    include(is_figure, Segment, Figures),
    length([_|Previous], Place),
    findall(Label, attached(Segment, Figures, Place, Label), Own),
    include(is_label, Carried, Leading),
    overridden(Own, Leading, Strong),
    overridden(Trailing, Earlier, Weak0),
    overridden(Strong, Weak0, Weak),
    reverse(Front, Before),
    until_figure(Before, Left),
    ( memberchk(fig(_, _), After) -> After = [Next|_], Right = [Next] ; Right = After ),
    ( Previous == [] -> append([Carried, Left, Right], Around) ; append(Left, Right, Around) ),
    item_words(Around, Words),
    Use = _{figure: Figure, text: Text, strong: Strong, weak: Weak, words: Words, before: Before, after: After}.

is_figure(fig(_, _)).

until_figure(Items, Near) :-
    ( append(Near, [fig(_, _)|_], Items) -> true ; Near = Items ).

%   As many labels of one dimension as figures pair off in order. Otherwise each belongs to every figure,
%   unless something is only being compared with it.
attached(Segment, Figures, Place, Label) :-
    append(Front, [Label|_], Segment),
    Label = lab(Dimension, _, _),
    findall(Peer, ( member(Peer, Segment), Peer = lab(Dimension, _, _) ), Peers),
    (   Peers = [_]
    ->  true
    ;   length(Figures, Count),
        length(Peers, Count)
    ->  nth1(Place, Peers, Label)
    ;   \+ compared(Front)
    ).

compared(Front) :-
    (   last(Front, w(Word, _)),
        memberchk(Word, [than, behind, leads, beats, trails, exceeds, above, below, over])
    ->  true
    ;   append(_, [w(ahead, _), w(of, _)], Front)
    ).

%!  comparative(?Measure:atom, -Words:list(atom)) is nondet.
%   With "than", each of Words puts one label nearer to the `max` or `min` than another.
comparative(max, [more, higher, larger, bigger, greater]).
comparative(min, [less, fewer, lower, smaller]).

%!  passing(?Measure:atom, -Words:list(atom)) is nondet.
%   Each of these does so by itself.
passing(max, [beat, exceed, exceeded, outsell, outsold, outperform, outperformed, surpass, surpassed, top, lead,
              ahead, above]).
passing(min, [trail, trailed, lag, lagged, behind, below]).

%!  item_words(+Items:list, -Words:list(atom)) is det.
%   The words among Items, in the singular.
item_words(Items, Words) :-
    findall(One, ( member(w(Word, _), Items), singular(Word, One) ), Words).
