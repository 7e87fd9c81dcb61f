:- module(flow_rules,
          [ step_lane/3,                % +Call, -Lane, -Group
            steps_at_once/2,            % +Mesh, -Count
            ref_arguments/2             % +Call, -Names
          ]).
:- use_module(library(error), [must_be/2]).
:- use_module(packs, [first_says/2, says/2]).

/** <module> What packs say about flows

  - lane(+Call, -Lane, -Group): steps of one Lane keep the order of the plan, but for neighbours of the same
    Group, which run together. The Group `alone` runs with no other. The first answer stands.
  - steps_at_once(-Count): how many steps of one run may be under way.
  - takes_ref(+Call, -Argument): this argument is given a ref, in place of the data that is bound to it.
*/

:- multifile packs:hook/1.
packs:hook(lane/3).
packs:hook(steps_at_once/1).
packs:hook(takes_ref/2).

%!  step_lane(+Call:dict, -Lane, -Group) is semidet.
step_lane(Call, Lane, Group) :-
    get_dict(mesh, Call, Mesh),
    first_says(Mesh, lane(Call, Lane, Group)),
    must_be(ground, Lane-Group).

%!  steps_at_once(+Mesh:atom, -Count:positive_integer) is det.
steps_at_once(Mesh, Count) :-
    (   first_says(Mesh, steps_at_once(Count))
    ->  must_be(positive_integer, Count)
    ;   Count = 1
    ).

%!  ref_arguments(+Call:dict, -Names:list(atom)) is det.
ref_arguments(Call, Names) :-
    get_dict(mesh, Call, Mesh),
    findall(Name, ( says(Mesh, takes_ref(Call, Name)), must_be(atom, Name) ), Names).
