:- module(words, [name_words/2]).       % +Name, -Words
:- use_module(library(apply), [exclude/3, maplist/3]).

/** <module> The words in a tool's or an argument's name */

%!  name_words(+Name:atomic, -Words:list(atom)) is det.
%   Words are the lower-case parts of a snake_case, kebab-case or camelCase Name.
name_words(Name, Words) :-
    atom_codes(Name, Codes0),
    spaced(Codes0, Codes),
    split_string(Codes, " ", "", Parts0),
    exclude(==(""), Parts0, Parts),
    maplist(downcase_atom, Parts, Words).

spaced([], []).
spaced([Code|Codes0], Spaced) :-
    (   \+ code_type(Code, alnum)
    ->  Spaced = [0'\s|Codes]
    ;   ends_word(Code, Codes0)
    ->  Spaced = [Code, 0'\s|Codes]
    ;   Spaced = [Code|Codes]
    ),
    spaced(Codes0, Codes).

ends_word(Code, [Next|After]) :-
    code_type(Next, upper),
    (   code_type(Code, upper)          % The end of an acronym: runSQLQuery.
    ->  After = [Lower|_],
        code_type(Lower, lower)
    ;   true
    ).
