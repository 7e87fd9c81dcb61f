:- module(turn_given,
          [ about_given/1,              % +Turn
            received/2                  % +Turn0, -Turn
          ]).
:- use_module(library(apply), [exclude/3, foldl/5]).
:- use_module(library(lists), [member/2]).
:- use_module(desk).
:- use_module(wording, [goal_stem/2]).

/** <module> Data that comes with a goal

The Turn's `given` has, for each piece, its `name`, the `stems` of that, its `cache_ref`, and whether it is only
`background`. A goal is about its other pieces, and about background that it names or points at.
*/

%!  about_given(+Turn) is semidet.
%   An answer that comes of the tables alone would be that of another goal.
about_given(Turn) :-
    member(Piece, Turn.get(given, [])),
    meant(Turn, Piece),
    !.

meant(Turn, Piece) :-
    (   Piece.background == @(false)
    ;   Piece.stems = [Stem|_],
        goal_stem(Turn, Stem)
    ;   member(Token, Turn.tokens),
        memberchk(Token.word, [those, these, them])
    ),
    !.

%!  received(+Turn0, -Turn) is det.
%   Turn has `received` a result for each piece, `called` by its name. Unread background is left out.
received(Turn0, Turn) :-
    (   get_dict(received, Turn0, _)
    ->  Turn = Turn0
    ;   foldl(result(Turn0), Turn0.get(given, []), All, 1, _),
        exclude(==(none), All, Results),
        Turn = Turn0.put(received, Results)
    ).

result(Turn, Piece, Result, Number, Next) :-
    Next is Number + 1,
    atom_concat(g, Number, Id),
    ( card('data.get', Card) -> true ; give_up("The data of a goal is read by data.get, which is not allowed.", []) ),
    Step = _{id: Id, tool: 'data.get', args: _{cache_ref: Piece.cache_ref}},
    attempt(run_step(Turn, Step, _{card: Card, ceiling: read}, [], Read), Outcome),
    (   Outcome = fault(Error)
    ->  ( meant(Turn, Piece) -> give_up("~w cannot be read. ~w", [Piece.name, Error.message]) ; Result = none )
    ;   Result = Read.put(_{called: Piece.name, reading: Piece.name})
    ).
