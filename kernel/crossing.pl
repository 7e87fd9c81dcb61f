:- module(crossing,
          [ answer/4                    % +Module, +Predicate, +Inputs, -Output
          ]).
:- use_module(library(lists), [append/3, member/2]).

/** <module> Answers on their way to Python

Janus reads a dict's keys as Latin-1 and decodes them as UTF-8, so a key such as 'Größe' raises an error, which
then also fails the thread's next goal. It reads the keys of `{Key:Value, ...}` correctly, but never frees what it
makes of that form. So only an answer with such a key crosses in it.
*/

%!  answer(+Module:atom, +Predicate:atom, +Inputs:list, -Output) is semidet.
%   Output is the last argument of the first solution of Module:Predicate(Inputs..., _), in a form for janus.
answer(Module, Predicate, Inputs, Output) :-
    append(Inputs, [Value], Arguments),
    Goal =.. [Predicate|Arguments],
    once(Module:Goal),
    (   has_foreign_key(Value)
    ->  crossed(Value, Output)
    ;   Output = Value
    ).

has_foreign_key(Term) :-
    compound(Term),
    (   is_dict(Term)
    ->  get_dict(Key, Term, Part),
        ( atom(Key), string_bytes(Key, Bytes, utf8), \+ ( length(Bytes, Length), atom_length(Key, Length) )
        ; has_foreign_key(Part)
        )
    ;   (   Term = Left-Right
        ->  member(Part, [Left, Right])
        ;   is_list(Term),
            member(Part, Term)
        ),
        has_foreign_key(Part)
    ).

crossed(Term, Crossed) :-
    (   compound(Term)
    ->  crossed_compound(Term, Crossed)
    ;   Crossed = Term
    ).

crossed_compound([Item|Items], [Crossed|Rest]) :-
    !,
    ( compound(Item) -> crossed_compound(Item, Crossed) ; Crossed = Item ),     % Inline, for long lists.
    crossed(Items, Rest).
crossed_compound(Left0-Right0, Left-Right) :-
    !,
    crossed(Left0, Left),
    crossed(Right0, Right).
crossed_compound(Dict, {Members}) :-
    is_dict(Dict),
    findall(Each, get_dict(Each, Dict, _), [Key|Keys]),
    !,
    members(Keys, Key, Dict, Members).
crossed_compound(Term, Term).

members(Keys, Key, Dict, Members) :-
    get_dict(Key, Dict, Value),
    ( compound(Value) -> crossed_compound(Value, Crossed) ; Crossed = Value ),
    (   Keys = [Next|Later]
    ->  Members = (Key:Crossed, Rest),
        members(Later, Next, Dict, Rest)
    ;   Members = (Key:Crossed)
    ).
