:- use_module('../kernel/survey', [survey/4]).

:- begin_tests(survey).

sound("deny(C, r, m) :- tool(C, x).", policy).
sound("deny(C, r, m), tool(C, x) => true.", policy).
sound("deny(C, r, m) :- permits(C, x). permits(C, X) :- tool(C, X).", policy).
sound("rich(X) :- account(X, Balance), Balance > 5.", cell).
sound("premium(Customer) :- metric(Customer, revenue, R), R > 5.", cell).
sound("missed(Call) :- attribute(Call, answered, false).", cell).
sound(":- dynamic tool/2. handy(Who) :- tool(Who, hammer).", cell).
sound("battery_module(insurance, '1', auto). premium(P, X) :- metric(P, risk, X).", cell).
sound("0.5::rain :- cloudy. greeting --> [hi].", cell).
sound(":- begin_tests(a). test(b) :- true. :- end_tests(a).", tests).
sound("", cell).

test(sound, forall(sound(Text, Kind))) :-
    survey(f, Text, @(false), Survey),
    _{kind: Kind, problems: [], warnings: [], unreadable: []} :< Survey.

missed("denny(C, r, m) :- tool(C, x).", "f:1: denny/3 would never be asked; the hook is deny/3").
missed("deny(C, m) :- account(C, x).", "f:1: deny/2 would never be asked; the hook is deny/3").
missed("\nforbid(C, r, m) :- tool(C, x).", "f:2: forbid/3 would never be asked").
missed("refuse(Call, r, m) :- account(Call, x).", "f:1: refuse/3 would never be asked").
missed("base_prise(_, 2).", "the hook is base_price/2").
missed("denied(Call, r, m) :- bad(Call).", "the hook is deny/3").
missed("deny(_, a, b).\nqouta(C, r, 3, hour) :- tool(C, x).", "f:2: qouta/4 would never be asked").
missed("battery_module(a, '1', auto). deny(C, r, m) :- tool(C, x).", "give policy a file of its own").
missed("denny(C, r, m) :- tool(C, x). :- begin_tests(a). :- end_tests(a).", "denny/3").
missed("deny(C, r, m) - tool(C, x), account(C, y).", "write `:-`").
missed("deny(call, r, m) :- tool(call, x).", "with a capital").
missed(":- include(more).", "can load no other").
missed("premium(P, X) :- metric(P, risk, X).", "% Battery: NAME").

test(missed, forall(missed(Text, Said))) :-
    survey(f, Text, @(false), Survey),
    get_dict(problems, Survey, [Problem]),
    once(sub_string(Problem, _, _, _, Said)).

meant("deny(C, r, m) :- tool(C x).", true).
meant("denny(C, r, m) :- tool(C, x).", true).
meant("Deny(Call, r, m) :- tool(Call, x).", true).
meant("quota(ann, 100).\nrich(X) :-\n    premium(X) big(X).", false).
meant("rich(X) :- account(X Balance).", false).
meant("battery_module(insurance, '1', auto).\npremium(P, X) :- metric(P risk, X).", false).

test(a_broken_file_may_be_meant_as_policy, [forall(meant(Text, Meant)), Found == @(Meant)]) :-
    survey(f, Text, @(false), Survey),
    get_dict(meant_as_policy, Survey, Found).

test(an_unused_rule_in_a_policy_only_warns) :-
    survey(f, "deny(_, a, b).\nforbid(Call) :- tool(Call, x).", @(false), Survey),
    _{problems: [], warnings: [_]} :< Survey.

test(reading_goes_on_after_a_syntax_error) :-
    survey(f, "a.\nb(.\ndeny(_, a, b).\nc('", @(false), Survey),
    _{kind: policy, unreadable: [First, _]} :< Survey,
    sub_string(First, 0, _, _, "f:2: syntax error").

test(nothing_runs, fail) :-
    survey(f, ":- assertz(user:surveyed). :- initialization(assertz(user:surveyed)).", @(false), _),
    current_predicate(user:surveyed/0).

:- end_tests(survey).
