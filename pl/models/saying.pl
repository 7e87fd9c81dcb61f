:- module(saying,
          [ says_numbers/2,             % +Text, +Value
            unsaid/3,                   % +Text, +Values, -Unsaid
            mistranslation/4            % +Text, +Prolog, +Names, -Fault
          ]).
:- use_module(library(apply), [exclude/3]).
:- use_module(library(dcg/basics), [digits//1, number//1]).
:- use_module(library(lists), [member/2, nth0/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../turns/figures', [figure_in/2, lexed/2]).

/** <module> Whether what a model wrote keeps to the words that it was given */

%!  unsaid(+Text:atom, +Values:list, -Unsaid:list) is det.
unsaid(Text, Values, Unsaid) :-
    exclude(says_value(Text), Values, Unsaid).

%   Text has each number of Value and, if that has words, one of them.
says_value(Text, Value) :-
    (   ( Value = @(_) ; memberchk(Value, [true, false]) )
    ->  true
    ;   says_numbers(Text, Value),
        format(atom(Written), '~w', [Value]),
        name_words(Written, Parts),
        exclude(begins_with_digit, Parts, Words),
        ( Words == [] -> true ; member(Word, Words), sub_atom_icasechk(Text, _, Word) -> true )
    ).

%!  says_numbers(+Text:atom, +Value:atomic) is semidet.
%   Text has each number that is written in Value.
says_numbers(Text, Value) :-
    forall(numeral(Value, Number), ( numeral(Text, Number) ; figure_in(Text, Figure), stands_for(Figure, Number) )).

begins_with_digit(Word) :-
    sub_atom(Word, 0, 1, _, First),
    char_type(First, digit).

%!  mistranslation(+Text:atom, +Prolog:atom, +Names:list(atom), -Fault:string) is det.
%   What to tell a model that wrote Prolog for Text, in a cell whose things have Names.
%   Fault is empty if there is nothing.
mistranslation(Text, Prolog, Names, Fault) :-
    (   figure_in(Text, Figure),
        Figure = fig(_, Written),
        once(numeral(Written, _)),
        \+ ( numeral(Prolog, Number), stands_for(Figure, Number) )
    ->  format(string(Fault), "That leaves out the number ~w.", [Written])
    ;   member(Name, Names),
        says_value(Text, Name),
        variable_for(Prolog, Name, Variable)
    ->  format(string(Fault), "~w is a variable there. The name is '~w'.", [Variable, Name])
    ;   split_string(Prolog, "(,)[]", " '", Arguments),
        member(Name, Names),
        atom_string(Name, Argument),
        memberchk(Argument, Arguments),
        \+ says_value(Text, Name)
    ->  format(string(Fault), "Nothing was said of ~w. Leave it out.", [Name])
    ;   Fault = ""
    ).

%   A name written with a capital is a variable, which would match anything.
variable_for(Prolog, Name, Variable) :-
    atomic_list_concat(Pieces, '\'', Prolog),
    downcase_atom(Name, Lower),
    findall(Written, ( nth0(Place, Pieces, Piece), Place mod 2 =:= 0, lexed(Piece, Tokens),
                       member(w(Lower, Written), Tokens) ), [Variable|Others]),
    \+ memberchk(Lower, [Variable|Others]),
    \+ memberchk(Name, Pieces).

%   "15%" may be written 15 or 0.15, and "10k" 10 or 10000. A date stands for each of its parts.
stands_for(fig(Figure, Written), Number) :-
    (   numeral(Written, Meant)
    ;   Figure = num(Value, _, Kind),
        ( Meant = Value ; Kind == percent, Meant is Value / 100 )
    ;   Figure = date(Year, Month, Day),
        member(Meant, [Year, Month, Day]),
        number(Meant)
    ),
    abs(abs(Meant) - Number) =< 1e-9 * Number,
    !.

%   Each unsigned number that is written in Text, as Prolog reads it.
numeral(Text, Number) :-
    atom_codes(Text, Codes0),
    exclude(==(0'_), Codes0, Codes),
    phrase(numerals(Numbers), Codes),
    member(Number, Numbers).

numerals(Numbers) -->
    (   \+ \+ digits([_|_])
    ->  number(Number),
        { Numbers = [Number|More] },
        numerals(More)
    ;   [_]
    ->  numerals(Numbers)
    ;   { Numbers = [] }
    ).
