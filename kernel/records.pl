:- module(records,
          [ recorded/2                  % +Call, -Recorded
          ]).
:- use_module(packs, [says/2]).

/** <module> Which calls leave a row in the ledger

All do, unless a pack says unrecorded(+Call). Such a call is free, and leaves
a row only if it fails or counts towards a quota.
*/

:- multifile packs:hook/1.
packs:hook(unrecorded/1).

%!  recorded(+Call:dict, -Recorded:boolean) is det.
recorded(Call, Recorded) :-
    get_dict(mesh, Call, Mesh),
    (   says(Mesh, unrecorded(Call))
    ->  Recorded = false
    ;   Recorded = true
    ).
