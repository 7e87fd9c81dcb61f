:- module(ladder, [rungs/4]).           % +Mesh, +Items, +Budget, -Chosen
:- use_module(library(apply), [foldl/4]).
:- use_module(library(assoc), [empty_assoc/1, get_assoc/3, put_assoc/4]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/attention', [salience/3]).

/** <module> The detail ladder: how much of each item fits a token budget

An item can be shown as a `label`, as a `gist` or in `full`, and has the `costs`
of each in tokens. Every rung of every item makes a claim, which is the item's
salience times the rung's urgency. Claims are met from the strongest down, while
they fit. So a weak item gets its label only after a far stronger one is whole.
*/

urgency(label, 1.0).
urgency(gist, 0.8).
urgency(full, 0.6).

%!  rungs(+Mesh:atom, +Items:list(dict), +Budget:integer, -Chosen:list(dict)) is det.
%   Chosen has the `id`, `salience` and `level` of each salient item, the most salient first.
%   The level is `omitted` if no rung fits.
rungs(Mesh, Items, Budget, Chosen) :-
    findall(Salience-Item, ( member(Item, Items), salience(Mesh, Item, Salience), Salience > 0 ), Salient0),
    sort(1, @>=, Salient0, Salient),
    findall(Claim, claim(Salient, Claim), Claims0),
    sort(1, @>=, Claims0, Claims),
    empty_assoc(None),
    foldl(meet, Claims, Budget-None, _-Reached),
    findall(_{id: Id, salience: Salience, level: Level},
            ( member(Salience-Item, Salient),
              get_dict(id, Item, Id),
              reached(Reached, Id, Level-_)
            ),
            Chosen).

claim(Salient, claim(Strength, Id, Level, Cost)) :-
    member(Salience-Item, Salient),
    _{id: Id, costs: Costs} :< Item,
    urgency(Level, Urgency),
    get_dict(Level, Costs, Cost),
    Strength is Salience * Urgency.

meet(claim(_, Id, Level, Cost), Left0-Reached0, Left-Reached) :-
    reached(Reached0, Id, _-Paid),
    (   Cost - Paid =< Left0
    ->  Left is Left0 - Cost + Paid,
        put_assoc(Id, Reached0, Level-Cost, Reached)
    ;   Left-Reached = Left0-Reached0
    ).

reached(Reached, Id, Rung) :-
    (   get_assoc(Id, Reached, Rung0)
    ->  Rung = Rung0
    ;   Rung = omitted-0
    ).
