:- use_module(calls, [with_packs/2]).
:- use_module('../pl/memory/ladder', [rungs/4]).
:- use_module('../pl/latent/atlas', []).

:- begin_tests(ladder).

levels(Relevances, Budget, Levels) :-
    with_packs([], Mesh),
    findall(_{id: Id, relevance: Relevance, age: 0, pinned: @(false), kind: note, seed_mode: semantic,
              costs: _{label: 5, gist: 10, full: 30}},
            nth0(Id, Relevances, Relevance),
            Items),
    rungs(Mesh, Items, Budget, Chosen),
    maplist(get_dict(level), Chosen, Levels).

test(equals_share_the_room, Levels == [gist, gist, gist]) :-
    levels([0.8, 0.8, 0.8], 35, Levels).

test(a_far_stronger_item_is_whole_first, Levels == [full, label, omitted]) :-
    levels([0.3, 0.9, 0.25], 35, Levels).

test(the_irrelevant_is_not_even_omitted, Levels == [full]) :-
    levels([0.9, 0.1], 1000, Levels).

:- end_tests(ladder).
