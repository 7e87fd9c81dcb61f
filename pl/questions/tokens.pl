:- module(question_tokens,
          [ word//1,                    % ?Word
            one_of//1,                  % +Choices
            optional//1,                % +Choices
            token//2,                   % ?Kind, -Value
            named//2,                   % +Sort, -Candidates
            amount//1,                  % -Number
            whole_number//1,            % -Number
            negator//0,
            copula//0
          ]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(glue).

/** <module> The smallest rules of the grammar: words, names and numbers */

%!  word(?Word:atom)// is semidet.
word(Word) -->
    [w(Word, _, _)].

%!  one_of(+Choices:list)// is nondet.
%   A choice is a word, or a list of words in a row.
one_of(Choices) -->
    word(Word),
    (   { memberchk(Word, Choices) }
    ;   { member([Word|Words], Choices) },
        in_a_row(Words)
    ).

in_a_row([]) -->
    [].
in_a_row([Word|Words]) -->
    word(Word),
    in_a_row(Words).

%!  optional(+Choices:list)// is multi.
optional(Choices) -->
    ( one_of(Choices) ; [] ).

%!  token(?Kind:atom, -Value)// is semidet.
token(Kind, Value) -->
    [w(_, Token, _)],
    { _{kind: Kind, value: Value} :< Token }.

%!  named(+Sort:atom, -Candidates:list(pair))// is nondet.
%   A run of words that names a `noun` or a `value` of the tables.
named(Sort, Candidates, Words, Rest) :-
    Words = [w(_, _, Names)|_],
    member(name(Length, Sort, Candidates), Names),
    length(Run, Length),
    append(Run, Rest, Words).

%!  amount(-Number)// is semidet.
%   "$1,200", "10k", "2.5 million", "three".
amount(Number) -->
    ( word(Sign), { memberchk(Sign, [$, €, £, ¥]) } -> [] ; [] ),
    (   token(number, Base)
    ->  []
    ;   one_of([a]), \+ \+ multiplier(_)
    ->  { Base = 1 }
    ;   word(Word),
        { once(number_word(Word, Base)) }
    ),
    (   multiplier(Times)
    ->  { Exact is rationalize(Base) * Times, ( integer(Exact) -> Number = Exact ; Number is float(Exact) ) }
    ;   { Number = Base }
    ).

multiplier(Times) -->
    word(Word),
    { memberchk(Word-Power, [hundred-2, k-3, thousand-3, m-6, mm-6, mn-6, million-6, b-9, bn-9, billion-9]),
      Times is 10 ** Power
    }.

%!  whole_number(-Number:integer)// is semidet.
whole_number(Number) -->
    ( token(number, Number) -> [] ; word(Word), { once(number_word(Word, Number)) } ),
    { integer(Number), Number > 0 }.

%!  negator// is nondet.
negator -->
    (   one_of([not, never])
    ;   one_of([isn, aren, wasn, weren, don, doesn, didn, hasn, haven, hadn]),
        one_of(['\'', '’']),
        word(t)
    ).

%!  copula// is nondet.
copula -->
    one_of([is, are, was, were, [that, is], [which, is], [that, are], being]).
