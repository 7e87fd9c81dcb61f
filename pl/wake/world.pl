:- module(world,
          [ enter/2,                    % +Player, +Scene
            leave/1,                    % +Player
            observe/3,                  % +Player, +Step, -Record
            here/3,                     % +Player, -Map, -State
            links/3,                    % +Map, +State, -Links
            foresee/4,                  % +Map, +State, +Option, -Next
            chances/5                   % +Player, +Map, +Option, -Response, -Death
          ]).
:- set_prolog_flag(optimise, true).
:- use_module(library(apply), [exclude/3, foldl/4]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(mind).

/** <module> What a player has learned of a game

The player's mind holds what outlives a level: which kinds of move get a
response and which kill. Each level has a mind of its own, the map, with the
graph of the states seen and what each move did to each thing.

A scene is a dict: `state`, a fingerprint that adds up over pixels; `things`,
each `[Colour, Size, X, Y]`; `at`, where the avatar is; and `options`, each
`[Move, Family, Kind, Place, Aim]`. Family, Kind and Place say ever more closely
what the move is applied to: for a click, the colour, shape and position of a
thing; for a key, the colours ahead of the avatar and where it stands. Aim is
where the avatar would be next, or 0.
*/

%!  enter(+Player, +Scene:dict) is det.
%   Begin a new map, of a level that starts with Scene.
enter(Player, Scene) :-
    leave(Player),
    new_mind(Map),
    note(Player, map, Map),
    get_dict(state, Scene, State),
    note(Map, start, State),
    note(Map, fresh, true),
    forall(trie_gen(Player, shift(Key, Colour, Size), Shift), note_shift(Map, Key, Colour, Size, Shift)),
    arrive(Map, Scene).

%!  leave(+Player) is det.
%   Free the map now: it is large, and atoms are seldom collected.
leave(Player) :-
    (   trie_delete(Player, map, Map)
    ->  trie_destroy(Map)
    ;   true
    ).

%!  here(+Player, -Map, -State) is det.
%   State is a fingerprint, or `over` when only a reset can follow.
here(Player, Map, State) :-
    known(Player, map, Map),
    known(Map, here, State).

%!  observe(+Player, +Step:dict, -Record:dict) is det.
%   Learn from a `move`, its `outcome` and `flicker`, the things that `moved` and the `scene` after it.
%   A click that was no option of its scene is described as one in `clicked`.
%   Record has the `effect`, whether the state is `novel`, and the move's `family` and `kind` if it was an option.
observe(Player, Step, Record) :-
    _{move: Move, outcome: Outcome, flicker: Flicker, moved: Moved, scene: Scene} :< Step,
    here(Player, Map, State),
    note(Map, before, State),
    get_dict(state, Scene, Next),
    effect(Outcome, Map, State, Next, Flicker, Effect),
    ( known(Map, seen(Next), _) -> Novel = @(false) ; Novel = @(true) ),
    (   \+ memberchk(Effect, [reset, expired, restarted]),      % The clock did these, and not the move.
        known(Map, options(State), Options),
        Option = [Move, Family, Kind|_],
        ( memberchk(Option, Options) ; get_dict(clicked, Step, [Option]) )
    ->  learn(Effect, Player, Map, State, Option, Next),
        learn_motion(Outcome, Player, Map, State, Move, Moved, Scene.things),
        Record = _{effect: Effect, novel: Novel, family: Family, kind: Kind}
    ;   Record = _{effect: Effect, novel: Novel}
    ),
    (   Outcome == reset
    ->  note(Map, start, Next),
        note(Map, fresh, true)
    ;   note(Map, fresh, false)
    ),
    (   memberchk(Outcome, [died, expired])
    ->  note(Map, here, over)
    ;   arrive(Map, Scene)
    ).

arrive(Map, Scene) :-
    _{state: State, options: Offered, things: Things, at: At} :< Scene,
    exclude(undoes, Offered, Options),
    note(Map, here, State),
    note(Map, options(State), Options),
    (   known(Map, things(State), _)
    ->  true
    ;   note(Map, things(State), Things),
        count(Map, visits(At)),
        foldl(rarest(Map), Things, 1000, Seen),
        note(Map, seen(State), Seen)
    ).

%   Where the undo key leads depends on the way here, and is never new.
undoes([7|_]).

%   In how many earlier states the least familiar of the things stood where it does.
rarest(Map, Thing, Seen0, Seen) :-
    known(Map, stood(Thing), 0, Count),
    Seen is min(Seen0, Count),
    count(Map, stood(Thing)).

%   An animation that leaves all as it was is a response only the first time that it is seen.
effect(Outcome, Map, State, Next, Flicker, Effect) :-
    (   Outcome \== plain
    ->  Effect = Outcome
    ;   Next == State,
        ( Flicker =:= 0 ; known(Map, flickered(Flicker), _) )
    ->  Effect = inert
    ;   Effect = responded
    ),
    note(Map, flickered(Flicker), true).

learn(Effect, Player, Map, State, Option, Next) :-
    Option = [Move, Family, Kind, Place, _],
    ( Effect == inert -> Response = 0 ; Response = 1 ),
    ( Effect == died -> Death = 1, Target = over ; Death = 0, Target = Next ),
    tally(Player, responds(Family), Response),
    tally(Player, responds(Family, Kind), Response),
    tally(Map, responds(Family, Kind), Response),
    tally(Map, responds(Family, Kind, Place), Response),
    tally(Player, kills(Family, Kind), Death),
    tally(Map, kills(Place), Death),
    (   known(Map, foreseen(State, Move), Foreseen),
        \+ known(Map, tried(State, Move), _)
    ->  ( Foreseen == Target -> tally(Map, misled, 0) ; tally(Map, misled, 1) )
    ;   true
    ),
    count(Map, tried(State, Move)),
    link(Map, State, Move, Target),
    (   integer(Target),
        Target =\= State
    ->  Change is Target - State,
        learn_change(Player, Map, State, Option, Change)
    ;   true
    ).

%   A move that once reversed another's change is expected to reverse that move again.
learn_change(Player, Map, State, [Move, _, _, Place, _], Change) :-
    Reverse is -Change,
    Next is State + Change,
    note(Map, made(Change), Move),
    (   known(Map, made(Reverse), Other)
    ->  note(Map, undoes(Other), Move),
        note(Map, undoes(Move), Other)
    ;   true
    ),
    (   known(Map, undoes(Move), Undo)
    ->  note(Map, back(Next), Undo-State)
    ;   true
    ),
    weight(Player, changes_kept, Most),
    known(Map, changes(Place), [], Changes0),
    exclude(==(Change), Changes0, Others),
    (   length(Others, Most)
    ->  once(append(Kept, [_], Others))
    ;   Kept = Others
    ),
    note(Map, changes(Place), [Change|Kept]).

%   The shift of each thing under Move: at its place, and as the usual one for things of its kind.
%   What the direction keys do carries over to the next level.
learn_motion(Outcome, Player, Map, State, Move, Moved, After) :-
    (   Outcome == plain
    ->  forall(member([[Colour, Size, X0, Y0], [_, _, X, Y]], Moved),
               ( DX is X - X0,
                 DY is Y - Y0,
                 note_shift(Map, Move, Colour, Size, DX-DY),
                 ( between(1, 4, Move) -> note_shift(Player, Move, Colour, Size, DX-DY) ; true )
               )),
        known(Map, things(State), Things),
        forall(member(Thing, Things),
               (   memberchk([Thing, New], Moved)
               ->  note(Map, goes(Move, Thing), New)
               ;   memberchk(Thing, After)
               ->  note(Map, goes(Move, Thing), Thing)
               ;   true
               ))
    ;   true
    ).

note_shift(Mind, Move, Colour, Size, Shift) :-
    note(Mind, shift(Move, Colour, Size), Shift),
    note(Mind, mobile(Colour, Size), true).

link(Map, State, Move, Target) :-
    links(Map, State, Links0),
    exclude(by_move(Move), Links0, Links),
    (   ( Target == State ; Target == over )
    ->  note(Map, links(State), Links)
    ;   note(Map, links(State), [Move-Target|Links])
    ).

by_move(Move, Move-_).

%!  links(+Map, +State, -Links:list(pair)) is det.
%   The moves that are known or foreseen to lead from State to another, each with that state.
links(Map, State, Links) :-
    known(Map, links(State), [], Links).

%!  foresee(+Map, +State, +Option, -Next) is semidet.
%   The untried Option should lead to the known state Next, by a change that it made elsewhere or by
%   undoing the move that led here. Next is linked, so a route that passes this way tests it.
foresee(Map, State, [Move, _, _, Place, _], Next) :-
    (   known(Map, foreseen(State, Move), Next)
    ->  true
    ;   (   known(Map, back(State), Move-Next)
        ->  true
        ;   known(Map, changes(Place), Changes),
            member(Change, Changes),
            Next is State + Change,
            known(Map, seen(Next), _)
        ->  true
        ),
        note(Map, foreseen(State, Move), Next),
        link(Map, State, Move, Next)
    ).

%!  chances(+Player, +Map, +Option, -Response:float, -Death:float) is det.
%   That Option gets a response, and that it kills. Each estimate refines a broader one.
chances(Player, Map, [_, Family, Kind, Place, _], Response, Death) :-
    rate(Player, responds(Family), 0.95, OfFamily),
    rate(Player, responds(Family, Kind), (OfFamily + 0.1) / 1.1, OfKind),
    rate(Map, responds(Family, Kind), (OfKind + 0.03) / 1.03, InLevel),
    rate(Map, responds(Family, Kind, Place), InLevel, Response),
    rate(Player, kills(Family, Kind), 0, Deadly),
    rate(Map, kills(Place), Deadly, Death).
