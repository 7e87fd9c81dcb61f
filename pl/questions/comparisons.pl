:- module(question_comparisons,
          [ comparison//4,              % +Today, -Op, -Value, -Parts
            comparator//1,              % -Op
            comparative//2,             % -Dimension, -Direction
            or_more//1,                 % -Op
            operand//3,                 % +Today, -Value, -Parts
            unit//1                     % -Parts
          ]).
:- use_module(library(lists), [member/2]).
:- use_module(lexicon).
:- use_module(nouns).
:- use_module(tokens).

/** <module> What a number is compared with: "over 10k", "5 or more", "above the average" */

%!  comparison(+Today, -Op:atom, -Value, -Parts:list)// is nondet.
comparison(Today, Op, Value, Parts) -->
    comparator(Op),
    operand(Today, Value, Parts).
comparison(_, Op, Number, []) -->
    optional([exactly, either, =, [=, =], equals, [equal, to], only, just]),
    amount(First),
    (   { Op-Number = eq-First }
    ;   or_more(Op),
        { Number = First }
    ;   word(or),
        amount(Second),
        { Op-Number = in-[First, Second] }
    ).
comparison(_, between, [Low, High], []) -->
    one_of([between, from]),
    amount(Low),
    one_of([and, to]),
    amount(High),
    { \+ ( High >= 1000, Low > 0, Low * 100 < High, Low < 1000 ) }.     % "between 10 and 20k"
comparison(_, Op, 0, []) -->
    ( word(negative), { Op = lt } ; word(positive), { Op = gt } ).

%!  or_more(-Op:atom)// is nondet.
or_more(Op) -->
    (   one_of([[or, more], [or, higher], [or, above], [or, greater], [or, over], [and, above], [and, up], +]),
        { Op = gte }
    ;   one_of([[or, less], [or, fewer], [or, lower], [or, below], [or, under], [and, below], [and, under]]),
        { Op = lte }
    ).

%!  comparator(-Op:atom)// is nondet.
comparator(Op) -->
    { member(Op-Words, [ gt-[over, above, exceeding, exceeds, exceed, exceeded, >, [in, excess, of]],
                         lt-[under, below, <], gte-[[at, least], [>, =], ≥],
                         lte-[[at, most], [<, =], ≤, [up, to]], neq-[[!, =], [<, >], [other, than]] ])
    },
    one_of(Words).
comparator(Op) -->
    ( word(no), { Negated = true } ; { Negated = false } ),
    (   one_of([more, greater, higher, larger, bigger, longer]), { Strict-Loose-Opposite = gt-gte-lte }
    ;   one_of([less, fewer, lower, smaller, shorter]), { Strict-Loose-Opposite = lt-lte-gte }
    ),
    word(than),
    (   { Negated == true }
    ->  { Op = Opposite }
    ;   ( one_of([[or, equal, to]]) -> { Op = Loose } ; { Op = Strict } )
    ).

%!  comparative(-Dimension:atom, -Direction:atom)// is nondet.
comparative(Dimension, Direction) -->
    word(Word),
    { Word \== (-), scale(_, Word, _, Dimension, Direction) }.
comparative(Dimension, Direction) -->
    word(Degree),
    word(Word),
    { scale(Word, _, _, Dimension, More),
      memberchk(Degree-More-Direction, [more-asc-asc, more-desc-desc, less-asc-desc, less-desc-asc])
    }.

%!  operand(+Today, -Value, -Parts:list)// is nondet.
%   scalar(Op, Of) is an aggregate over all rows, of the `same` column or of a slot.
operand(_, Number, []) -->
    amount(Number).
operand(_, scalar(Op, Of), []) -->
    optional([the, [the, overall]]),
    word(Word),
    { memberchk(Word-Op, [average-mean, mean-mean, avg-mean, median-median, minimum-min, lowest-min, maximum-max,
                          highest-max])
    },
    ( optional([[number, of], [amount, of]]), noun(quantity, Of) ; { Of = same } ),
    ( { true } ; one_of([of, across, among, for]), one_of([all, [all, the]]), noun(table, _) ).
operand(_, term(Slot), []) -->
    optional([the, its, their]),
    noun(quantity, Slot).

%!  unit(-Parts:list)// is nondet.
unit([]) -->
    optional([dollars, usd, euros]).
unit([unit(percent)]) -->
    one_of(['%', percent]).
unit([unit(Word)]) -->
    word(Word),
    { unit(Word, _) }.
