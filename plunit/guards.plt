:- use_module(calls).
:- use_module('../kernel/namespaces', [cell_access/5]).
:- use_module('../kernel/warden', [acts_on/3]).

:- begin_tests(namespaces).

access(false, 0, write, shop, own).
access(false, 0, read, '_runs', own).
access(true, 0, write, '_runs', read_only).
access(true, 0, write, 'policy/limits', operators).
access(true, 1, read, 'policy/limits', out_of_reach).
access(false, 0, read, 'policy/limits', out_of_reach).

test(access, [forall(access(Operator, Depth, Use, Namespace, Expected)), Access == Expected]) :-
    cell_access(@(Operator), Depth, Use, Namespace, Access).

:- end_tests(namespaces).

:- begin_tests(warden).

acted_on(Packs, Place, Verdicts) :-
    with_packs(Packs, Mesh),
    include(acts_on(Mesh, Place), [allow, warn, block], Verdicts).

test(by_default, [forall(member(Place-Expected, [arguments-[block], results-[warn, block]])), Verdicts == Expected]) :-
    acted_on([], Place, Verdicts).

test(a_pack_tolerates_more, Verdicts == [block]) :-
    acted_on(["injection_tolerated(results, warn)."], results, Verdicts).

:- end_tests(warden).
