:- use_module(calls, [with_packs/2]).
:- use_module('../kernel/packs', [steady/1]).
:- use_module('../kernel/schedules', [decided/5, outcome/2]).
:- use_module('../pl/schedules/phrases', [timing/2]).

:- begin_tests(schedules).

:- table mesh_with/2.
mesh_with(Packs, Mesh) :-
    with_packs(Packs, Mesh).

asked(Packs, Own, Question, Inputs, Decision) :-
    mesh_with(Packs, Mesh),
    decided(Question, Mesh, _{account: ann, tool: 'shop.refund', name: ''}.put(Own), Inputs, Decision).

test(the_shipped_packs_are_steady) :-
    mesh_with([], Mesh),
    steady(Mesh).

test(occurrences, [forall(member(Own-Count-Late-Open-Expected,
                                 [ _{}-1-0-0-(1-missed), _{}-9-500-0-(1-missed), _{}-1-0-1-(0-skipped),
                                   _{if_missed: all}-9-500-0-(9-missed), _{if_missed: skip}-9-500-0-(0-missed),
                                   _{if_missed: skip}-9-5-0-(1-missed), _{if_overlapping: queue}-1-0-1-(1-skipped),
                                   _{if_overlapping: queue}-1-0-2-(0-skipped),
                                   _{if_overlapping: queue, if_missed: all}-9-0-1-(1-skipped) ])),
                   Fire-Rest == Expected]) :-
    asked([], Own, occurrences, [_{count: Count, late: Late, open: Open}], Decision),
    _{fire: Fire, rest: Rest} :< Decision.

test(a_creators_choice_comes_before_a_packs, Fires == [0, 9]) :-
    findall(Fire,
            ( member(Own, [_{}, _{if_missed: all}]),
              asked(["schedule_missed(S, skip) :- get_dict(tool, S, 'shop.refund')."], Own, occurrences,
                    [_{count: 9, late: 500, open: 0}], Decision),
              get_dict(fire, Decision, Fire)
            ),
            Fires).

test(a_faulty_pack_is_an_error) :-
    asked(["schedule_failures(_, many)."], _{}, standing, [failed, 0], Decision),
    get_dict(error, Decision, _).

test(generation, [forall(member(Causes-Expected, [[0]-(1-false), [3]-(4-false), [0, 3]-(3-false), [2, 20]-(21-true)])),
                  Generation-Loops == Expected]) :-
    asked([], _{}, generation, [Causes], Decision),
    _{generation: Generation, loops: @(Loops)} :< Decision.

test(standing, [forall(member(Inputs-Expected, [[completed, 4]-(0-false), [failed, 3]-(4-false), [unknown, 4]-(5-true)])),
                Failures-Pause == Expected]) :-
    asked([], _{}, standing, Inputs, Decision),
    _{failures: Failures, pause: @(Pause)} :< Decision.

test(outcome, [forall(member(Reply-Expected,
                             [ _{tool: t, code: interrupted, outcome: unknown}-unknown, _{tool: t, code: x}-failed,
                               _{tool: t, code: approval_required}-held, _{tool: t, status: failed}-completed,
                               _{tool: 'agents.orchestrate', status: failed}-failed ])),
               Status == Expected]) :-
    outcome(Reply, Status).

test(read, [forall(member(Text-Expected,
                          [ "every 15 minutes"-[every-900], "Every hour"-[every-3600], "every 30s"-[every-30],
                            "daily"-[every-86400], "in two hours"-[after-7200], "in a minute"-[after-60],
                            "every weekday at 9"-[cron-'0 9 * * 1,2,3,4,5'],
                            "at 5:30pm on Mondays and Fridays"-[cron-'30 17 * * 1,5'],
                            "every mon-wed at 05:00"-[cron-'0 5 * * 1,2,3'],
                            "every day at 9am and 5 p.m."-[cron-'0 9,17 * * *'],
                            "every day at 12am"-[cron-'0 0 * * *'], "daily at 12"-[cron-'0 12 * * *'],
                            "every evening at 9"-[cron-'0 21 * * *'], "every night at 2"-[cron-'0 2 * * *'],
                            "every Sunday morning at 6"-[cron-'0 6 * * 7'],
                            "on the 1st and 15th of every month at noon"-[cron-'0 12 1,15 * *'],
                            "monthly on the last day at 23:00"-[cron-'0 23 L * *'],
                            "last day of the month at 5pm"-[cron-'0 17 L * *'],
                            "tomorrow at 5pm"-[days-1, once-'0 17 * * *'], "tonight at 8"-[days-0, once-'0 20 * * *'],
                            "on Friday at 10:05"-[once-'5 10 * * 5'] ])),
            Pairs == Expected]) :-
    timing(Text, Timing),
    dict_pairs(Timing, _, Pairs).

test(refused, forall(member(Text, [ "every day at 5", "at 9am", "every monday", "biweekly", "next friday at 9am",
                                    "every other week", "every weekday at 9 except holidays", "every day at 9am EST",
                                    "every friday night at 1am", "tonight at midnight", "every morning at 5pm",
                                    "every day at 9:00 and 17:30", "tomorrow at 9am and 5pm", "every day at 25:00",
                                    "every day at 9:5", "every 1.5 hours", "every month", "", "when it rains" ]))) :-
    timing(Text, Timing),
    get_dict(refused, Timing, _).

test(any_words_get_an_answer) :-
    set_random(seed(1)),
    forall(between(1, 1000, _), jumble_is_answered).

jumble_is_answered :-
    length(Words, 5),
    maplist([Word]>>random_member(Word, [every, on, at, and, 9, '09', :, pm, th, mon, to, weekdays, month, night]), Words),
    atomic_list_concat(Words, ' ', Text),
    timing(Text, Timing),
    is_dict(Timing).

:- end_tests(schedules).
