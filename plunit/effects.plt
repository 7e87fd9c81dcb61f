:- use_module('../kernel/effects', [call_tool/3, run_with/3]).

:- begin_tests(effects).

doubling(double, Args, _{result: Twice}) :-
    Twice is 2 * Args.n.
doubling(broken, _, _{error: _{code: upstream_error, message: no}}).

test(calls_suspend_in_direct_style, [Results, Count] == [[2, 4, 6], 3]) :-
    run_with(findall(R, ( between(1, 3, N), call_tool(double, _{n: N}, R) ), Results), doubling, Calls),
    length(Calls, Count).

test(a_failure_can_be_caught, Code == upstream_error) :-
    run_with(catch(call_tool(broken, _{}, _), tool_error(Error), true), doubling, _),
    get_dict(code, Error, Code).

test(only_plain_data_leaves, [forall(member(Bad, [eval(os:getpid()), _, [a|b]])), error(type_error(_, _))]) :-
    run_with(call_tool(double, _{n: Bad}, _), doubling, _).

:- end_tests(effects).
