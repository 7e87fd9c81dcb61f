:- use_module(library(plunit)).
:- use_module('../kernel/cells/host', []).

:- begin_tests(cells).
:- use_module('../kernel/cells/allowed', [allowed/3]).
:- use_module('../kernel/cells/changes', [change/3]).
:- use_module('../kernel/cells/failures', [failure/2]).
:- use_module('../kernel/cells/proof', [query/4]).
:- use_module('../kernel/effects', [run_with/3]).

program(Text) :-
    change(test_cell, ["clear"], _),
    change(test_cell, ["clauses", 1, Text, 1, false, []], _).

request(Goal, Proof, [Goal, {}, {"limit": 99, "proof": Proof, "as_text": false, "cursor": false}]).

reply(Text, Goal, Proof, Reply) :-
    program(Text),
    request(Goal, Proof, Request),
    once(query(test_cell, Request, refused, Reply)).

%   The value of the goal's one variable in each answer, which the interpreter must find too.
answers(Text, Goal, Values) :-
    reply(Text, Goal, false, Compiled),
    get_dict(values, Compiled, Values),
    reply(Text, Goal, true, Interpreted),
    findall(Value, ( get_dict(values, Interpreted, All), nth0(N, All, Value), N mod 2 =:= 1 ), Same),
    assertion(Same =@= Values).

refusal(Text, Goal, Error) :-
    catch(( reply(Text, Goal, false, _), fail ), Ball, failure(Ball, Error)).

ordinary("", "findall(_Y, (member(_Y, [3, 1, 2]), _Y > 1), _L), msort(_L, X)", [[2, 3]]).
ordinary("a(1). a(2). b(X) :- a(X), !. b(9).", "b(X)", [1]).
ordinary("a(1). a(2).", "call((a(X), !)) ; X = 3", [1, 3]).
ordinary("a(1). a(2).", "( a(X) *-> true ; X = 0 )", [1, 2]).
ordinary("a(1). a(2).", "( a(X) -> true ; X = 0 )", [1]).
ordinary("p(a, 1). p(b, 2). p(a, 3).", "bagof(_V, p(_K, _V), X)", [[1, 3], [2]]).
ordinary("p(a, 1). p(b, 2). all(G, V, L) :- setof(V, G, L).", "all(_K^p(_K, _V), _V, X)", [[1, 2]]).
ordinary("p(a, 1). p(a, 3).", "aggregate(sum(_V), p(a, _V), X)", [4]).
ordinary("p(_{a: 1}). p(_{a: 2}).", "setof(_V, _D^(p(_D), _V = _D.a), X)", [[1, 2]]).
ordinary("sum(L, S) :- foldl([A, B, C]>>(C is A + B), L, 0, S).", "sum([1, 2], X)", [3]).
ordinary("ds([D|T]) --> digit(D), ds(T). ds([]) --> [].", "phrase(ds(_C), `42`), number_codes(X, _C)", [42]).
ordinary("", "format(atom(X), '~2f~`.t~6|~a', [1.5, z])", ['1.50..z']).
ordinary("", "split_string(\"a,b\", \",\", \"\", _L), atomic_list_concat(_L, -, X)", ['a-b']).
ordinary("", "catch(nope(1), error(existence_error(procedure, X), _), true)", [nope/1]).
ordinary("a(X) :- b(X), X > 0. b(1).", "clause(a(1), X)", [(b(1), 1 > 0)]).
ordinary("a(1).", "member(X, [a(_), b, true]), predicate_property(X, built_in)", [true]).
ordinary(":- dynamic a/1.", "\\+ a(_), X = none", [none]).
ordinary("0.25::wet(grass).", "prob_rule(wet(_), X)", [0.25]).
ordinary("has(X) :- member(X, team). member(ann, team).", "has(X)", [ann]).
ordinary("over(X) :- limit(X, 100). limit(acme, 100). name(a, b).", "over(X)", [acme]).
ordinary(":- table d(_, min). d(a, 0). d(Y, N) :- d(X, M), e(X, Y, W), N is M + W.
          e(a, b, 5). e(a, c, 1). e(c, b, 1). e(b, a, 1).", "d(b, X)", [2]).
ordinary(":- table s(lattice(longer/3)). s([a]). s([a, b]).
          longer(A, B, C) :- length(A, N), length(B, M), ( N >= M -> C = A ; C = B ).", "s(X)", [[a, b]]).
ordinary(":- table f/2. f(0, 1). f(1, 1). f(N, F) :- N > 1, A is N - 1, B is N - 2, f(A, G), f(B, H), F is G + H.",
         "f(80, X)", [37889062373143906]).
ordinary(":- table w/1. m(a, b). m(b, c). w(X) :- m(X, Y), tnot(w(Y)).", "w(X)", [b]).
ordinary(":- table r/1, s/1. s(1). r(0). r(N) :- r(M), M < 2, ( s(M) -> N = 5 ; findall(S, s(S), [N]) ).",
         "setof(_N, r(_N), X)", [[0, 1, 5]]).
ordinary("", "_D = _{a: 1}.put(b, 2), ( X = _D.get(b) ; X = _D.get(c) ; X = _D.get(c, 0) )", [2, 0]).
ordinary("p(a, 1). p(a, 2).", "group_by(_K, _V, p(_K, _V), X)", [[1, 2]]).
ordinary("", "format_time(atom(X), '%F %3f', 0), assertion(atom(X))", ['1970-01-01 000']).
ordinary("", "phrase(float(X), `1.5`)", [1.5]).

test(ordinary_prolog_passes, [forall(ordinary(Text, Goal, Expected)), true(Values =@= Expected)]) :-
    answers(Text, Goal, Values).

refused("a.\nb(X) :-\n    a,\n    shell(X).", "shell(X)", 4).
refused("a :- \\+ forall(true,\n  maplist(delete_file, [x])).", "delete_file", 2).
refused("a :- user:b.", "user:b", 1).
refused("g -->\n  {halt}.", "halt", 2).
refused("user:portray(_).", "user:portray(_)", 1).
refused("a.\nlength(_, 0).", "length(_, 0)", 2).
refused("call_tool(_, _, ok).", "call_tool(_, _, ok)", 1).
refused(":- initialization(halt).", "initialization halt", 1).
refused(":- dynamic user:a/1.", "user:a/1", 1).
refused("1.5::a.", "::(1.5, a)", 1).
refused("a.\nb :- c d.", "b :- c d.", 2).

test(a_refusal_names_goal_and_line, [forall(refused(Text, Goal, Line)), true(Found == Goal-Line)]) :-
    refusal(Text, "true", Error),
    _{code: rule_refused, goal: Named, line: At} :< Error,
    Found = Named-At.

test(a_variable_goal_is_judged_when_called, Code == rule_refused) :-
    refusal("run(G) :- catch(G, _, true).", "run(halt)", Error),
    get_dict(code, Error, Code).

unstratified("p(X) :- m(X, Y), \\+ p(Y).").
unstratified("p(X) :- m(X, Y), ( p(Y) -> fail ; true ).").
unstratified("p(X) :- q(X). q(N) :- aggregate_all(count, p(_), N).").
unstratified("p(L) :- findall(X, p(X), L).").

test(an_unfinished_table_is_not_taken_for_empty, [forall(unstratified(Rules))]) :-
    string_concat(":- table p/1. m(a, b). m(b, a). ", Rules, Text),
    forall(member(Proof, [false, true]),
           catch(( reply(Text, "p(X)", Proof, _), fail ), '$stop'(unstratified), true)).

test(a_walk_frees_its_trie, After == Before) :-
    aggregate_all(count, current_trie(_), Before),
    reply("relation(a, r, b). relation(b, r, c).", "once(reachable(a, _)), path(_, _, _)", false, _),
    aggregate_all(count, current_trie(_), After0),
    After is max(After0, Before).

used("a :- b, fail. a :- c. b :- true. c :- true.", "a", [2, 4]).
used("a :- findall(X, b(X), _), fail. a :- true. b(1) :- true.", "a", [2]).
used("a :- forall(b, c). b :- true. c :- true.", "a", [1, 2, 3]).
used(":- table r/1. r(Y) :- r(X), e(X, Y). r(a) :- true. r(z) :- fail. e(a, b) :- true.", "r(b)", [2, 3, 5]).
used("relation(a, r, b) :- true. relation(b, r, c) :- true. relation(x, r, y) :- true.", "reachable(a, c)", [1, 2]).

test(only_rules_that_gave_the_answer_are_used, [forall(used(Text, Goal, Expected)), true(Used == Expected)]) :-
    reply(Text, Goal, false, Reply),
    get_dict(used, Reply, Used).

test(many_rules_are_all_traced, Used == Expected) :-
    with_output_to(string(Text), forall(between(1, 500, N), format("p(~d) :- true.~n", [N]))),
    reply(Text, "aggregate_all(count, p(_), _)", false, Reply),
    get_dict(used, Reply, Used),
    numlist(1, 500, Expected).

test(every_listed_predicate_exists_and_hides_no_goal, forall(allowed(Name, Arity, How))) :-
    functor(Head, Name, Arity),
    arg(1, How, Module),
    (   How = guarded(_)
    ->  \+ \+ clause(Module:guarded(Head, _), _)
    ;   current_predicate(Module:Name/Arity),
        forall(( How = meta(_, Modes), member(Mode, Modes) ), \+ memberchk(Mode, [:, //]))
    ).

echo(gateway, Arguments, _{result: Result}) :-
    get_dict(text, Arguments, Request),
    assertion(Request == "{\"args\":{\"n\":[1,null]},\"call\":\"a.b\"}"),
    Result = "[\"result\", {\"ok\": \"true\"}]".

test(call_tool_speaks_json, Values == ["true"]) :-
    program(""),
    request("call_tool('a.b', [n=[1, null]], _R), X = _R.ok", false, Request),
    run_with(query(test_cell, Request, allowed, Reply), echo, [_]),
    get_dict(values, Reply, Values).

:- end_tests(cells).
