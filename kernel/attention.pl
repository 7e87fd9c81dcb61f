:- module(attention, [salience/3]).     % +Mesh, +Item, -Salience
:- use_module(library(error), [must_be/2]).
:- use_module(packs, [first_says/2]).

/** <module> What packs may say of a memory's claim on the context

  - salience(+Item, -Salience): the first answer stands, and at 0 the item is left out.

An Item has its `kind`, its `relevance` to the goal from 0 to 1, its `age` in days, whether it is `pinned`,
and the `seed_mode` by which it was found.
*/

:- multifile packs:hook/1.
packs:hook(salience/2).

%!  salience(+Mesh:atom, +Item:dict, -Salience:number) is det.
salience(Mesh, Item, Salience) :-
    (   first_says(Mesh, salience(Item, Salience))
    ->  must_be(number, Salience)
    ;   Salience = 0
    ).
