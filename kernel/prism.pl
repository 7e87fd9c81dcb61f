:- module(prism, [prism_limit/3]).      % +Mesh, +Name, -Limit
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(packs, [first_says/2]).

/** <module> What packs may tell the choice of charts and of findings

  - prism_threshold(+Name, -Limit): the first answer stands. rules/prism.pl has the names.
*/

:- multifile packs:hook/1.
packs:hook(prism_threshold/2).

%!  prism_limit(+Mesh:atom, +Name, -Limit:nonneg) is det.
prism_limit(Mesh, Name, Limit) :-
    (   first_says(Mesh, prism_threshold(Name, Limit))
    ->  must_be(nonneg, Limit)
    ;   existence_error(prism_threshold, Name)
    ).
