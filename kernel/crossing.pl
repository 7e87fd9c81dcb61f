:- module(crossing,
          [ answer/4                    % +Module, +Predicate, +Inputs, -Output
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, max_list/2, member/2]).
:- autoload(library(prolog_code), [comma_list/2]).

/** <module> Answers on their way to Python

Janus takes the characters of a dict's key as bytes where it can, and decodes them as UTF-8. So a key such as
'Größe' raises an error, which then also fails the thread's next goal. Such a key crosses as its UTF-8 bytes.

Janus also ends a key at a NUL. It reads `{Key:Value, ...}` correctly but never frees it, so only a dict with
such a key crosses in that form. Nor does it free the two sides of a pair, so a pair crosses as a list.
*/

%!  answer(+Module:atom, +Predicate:atom, +Inputs:list, -Output) is semidet.
%   Output is the last argument of the first solution of Module:Predicate(Inputs..., _), in a form for janus.
answer(Module, Predicate, Inputs, Output) :-
    append(Inputs, [Value], Arguments),
    Goal =.. [Predicate|Arguments],
    once(Module:Goal),
    (   compound(Value), is_misread(Value)
    ->  crossed(Value, Output)
    ;   Output = Value
    ).

is_misread([Part|Parts]) :-
    !,
    (   compound(Part), is_misread(Part)
    ->  true
    ;   compound(Parts), is_misread(Parts)
    ).
is_misread(_-_) :-
    !.
is_misread(Dict) :-
    is_dict(Dict),
    get_dict(Key, Dict, Part),
    ( is_latin(Key) ; has_nul(Key) ; compound(Part), is_misread(Part) ).

is_latin(Key) :-
    atom(Key),
    string_bytes(Key, Bytes, utf8),
    \+ ( length(Bytes, Length), atom_length(Key, Length) ),
    atom_codes(Key, Codes),
    max_list(Codes, Highest),
    Highest =< 0xFF.

has_nul(Key) :-
    sub_atom(Key, _, _, _, '\0\').

crossed(Term, Crossed) :-
    (   is_list(Term)
    ->  maplist(crossed, Term, Crossed)
    ;   is_dict(Term)
    ->  dict_pairs(Term, _, Pairs),
        crossed_dict(Pairs, Crossed)
    ;   compound(Term), Term = Left-Right
    ->  crossed([Left, Right], Crossed)
    ;   Crossed = Term
    ).

crossed_dict(Pairs, {Members}) :-
    member(Key-_, Pairs),
    has_nul(Key),
    !,
    maplist(spelled_out, Pairs, List),
    comma_list(Members, List).
crossed_dict(Pairs0, Dict) :-
    maplist(in_bytes, Pairs0, Pairs),
    dict_pairs(Dict, py, Pairs).

spelled_out(Key-Value0, Key:Value) :-
    crossed(Value0, Value).

in_bytes(Key0-Value0, Key-Value) :-
    (   is_latin(Key0)
    ->  string_bytes(Key0, Bytes, utf8),
        atom_codes(Key, Bytes)
    ;   Key = Key0
    ),
    crossed(Value0, Value).
