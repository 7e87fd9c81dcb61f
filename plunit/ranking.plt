:- use_module(calls).
:- use_module('../kernel/ranking').

:- begin_tests(ranking).

ranked(Packs, Hits, Ranked) :-
    with_packs(Packs, Mesh),
    discovered(Mesh, Hits, Ranked).

test(a_doubtful_follower_gives_way, Ranked == [[a, 0.45], [c, 0.35], [b, 0.32]]) :-
    ranked([], [[a, builtin, 0.45], [b, builtin, 0.4], [c, added, 0.35]], Ranked).

test(a_guess_gives_way, Ranked == [[b, 0.15], [a, 0.125]]) :-
    ranked(["search_weight(guess, 0.3)."], [[a, builtin, 0.25], [b, added, 0.15]], Ranked).

test(good_matches_stand, Ranked == [[a, 1.0], [b, 0.5], [c, 0.5]]) :-
    ranked([], [[a, builtin, 1.0], [b, builtin, 0.5], [c, added, 0.5]], Ranked).

test(a_pack_can_favour_none, Ranked == [[a, 0.2], [b, 0.1]]) :-
    ranked(["search_weight(good_match, 0)."], [[a, builtin, 0.2], [b, builtin, 0.1]], Ranked).

test(a_pack_restates_one_weight, Words-Whole == 0.5-0.4) :-
    with_packs(["search_weight(words, 0.5)."], Mesh),
    weights(Mesh, Weights),
    _{words: Words, whole: Whole} :< Weights.

:- end_tests(ranking).
