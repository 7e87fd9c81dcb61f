:- use_module(library(plunit)).
:- use_module('../kernel/apis', []).

:- begin_tests(apis).

step(Status, RetryAfter, Method-Effect, Tries, Step) :-
    apis:next_step(Status, RetryAfter, @(true), Method, Effect, Tries, Step).

test(the_method_gives_the_effect_unless_declared,
     [ forall(member(Method-Declared-Wanted,
                     ['GET'- @(none)-read, 'DELETE'- @(none)-delete, 'POST'- @(none)- @(none), 'POST'-read-read])),
       true(Effect == Wanted)
     ]) :-
    apis:method_effect(Method, Declared, Effect).

test(a_throttled_write_waits_as_told, true(Step == [wait, 7])) :-
    step(429, 7, 'POST'-write, 1, Step).

test(waits_double_without_a_hint, true(Step == [wait, 1.0])) :-
    step(503, @(none), 'GET'-read, 3, Step).

test(tries_run_out, true(Step == [done, 0])) :-
    step(429, 0, 'GET'-read, 5, Step).

test(a_write_that_may_have_run_is_not_sent_again,
     [ forall(( member(Status, [301, 302, 303, 403, 500, 502, 503, 504]), member(Effect, [write, delete]) )) ]) :-
    step(Status, @(none), 'PUT'-Effect, 1, [What, _]),
    memberchk(What, [done, fetch, unknown]),
    \+ apis:may_repeat(@(true), Effect, 1).

test(a_lost_read_is_sent_once_more) :-
    apis:may_repeat(@(true), read, 1),
    \+ apis:may_repeat(@(true), read, 2).

test(a_bare_list_may_go_on_if_it_fills_a_page_or_has_pages_of_unknown_size) :-
    apis:may_go_on([page-'1', per_page-'30'], 30),
    apis:may_go_on([pageNumber-'None'], 4),
    \+ apis:may_go_on([page-'1', per_page-'30'], 29),
    \+ apis:may_go_on([page-'9'], 0),
    \+ apis:may_go_on([city-'Oslo'], 30).

:- end_tests(apis).
