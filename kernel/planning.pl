:- module(planning, [weight/3]).        % +Mesh, +Name, -Weight
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(packs, [first_says/2]).

/** <module> What packs may tell the type graph and the planner

  - input_type(+Tool, +Argument, -Type), output_type(+Tool, -Path, -Type): a declared type, or `none`.
  - type_keys(+Type, -Keys): the fields that identify one entity across systems.
  - adapter(-From, -To, -Mapping): how prism.focus turns one type into another.
  - never_link(+Producer, +Consumer, +Argument): the planner must not infer this link.
  - unplanned(+Tool): no plan uses it.
  - planning_weight(+Name, -Weight): the first answer stands.
*/

:- multifile packs:hook/1.
packs:hook(input_type/3).
packs:hook(output_type/3).
packs:hook(type_keys/2).
packs:hook(adapter/3).
packs:hook(never_link/3).
packs:hook(unplanned/1).
packs:hook(planning_weight/2).

%!  weight(+Mesh:atom, +Name:atom, -Weight:number) is det.
weight(Mesh, Name, Weight) :-
    (   first_says(Mesh, planning_weight(Name, Weight))
    ->  must_be(number, Weight)
    ;   existence_error(planning_weight, Name)
    ).
