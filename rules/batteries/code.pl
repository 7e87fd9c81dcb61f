% Battery: code v1.0.0
%% Requires: code_names
% Navigation in indexed source code: callers, impact, import cycles, orphans and untested functions.
%
% A link from one definition to another is a `call` or a `mention`, and its Certainty is one of:
%
%     resolved      The name refers to it.
%     dispatch      The name refers to a method that it overrides.
%     unresolved    The receiver is not known, and it has that name.

battery_export(code, 'code_link/6', 'code_link(From, To, How, Certainty, File, Line): give From or To').
battery_export(code, 'code_impact/4',
    'code_impact(Ids, Affected, Distance, Certainty): what uses them, at any remove').
battery_export(code, 'code_cycle/2',
    'code_cycle(Files, Cycle): files that need each other to load, and one way round').
battery_export(code, 'code_orphan/1', 'code_orphan(Id): nothing else may use it').
battery_export(code, 'code_untested/2',
    'code_untested(Id, Certainty): no test reaches it, or only by unresolved links').
battery_export(code, 'code_in_test/1', 'code_in_test(Id): it is, or is in, a test file').

:- table code_spelling/2, code_links_by/3, code_instance_called/2, code_tested/2, code_used/1,
         code_exported/2.

code_link(From, To, How, Certainty, File, Line) :-
    (   var(From), nonvar(To)
    ->  code_spelling(To, Name),
        code_links_by(Name, Each, Link),
        Each-Link = To-link(From, How, Certainty, File, Line)
    ;   code_use_link(_, From, To, How, Certainty, File, Line)
    ).

code_links_by(Name, To, link(From, How, Certainty, File, Line)) :-
    code_use_link(Name, From, To, How, Certainty, File, Line).

code_use_link(Name, From, To, How, Certainty, File, Line) :-
    code_use(Name, Chain, Written, Scope, From, File, Line),
    findall(Each-Found, code_target(Scope, Name, Chain, Written, Each, Found), Targets0),
    sort(Targets0, Targets),
    member(To-(How-Certainty), Targets),
    \+ ( Certainty \== resolved, memberchk(To-(_-resolved), Targets) ).

% The names under which a use may mean a definition.
code_spelling(Id, Name) :-
    code_def(Id, Name, _, _, _, _).
code_spelling(Id, Name) :-
    code_def(Id, Own, method, _, _, _),
    code_constructor(Own),
    code_scope(Id, _, Class),
    ( Name = super ; code_spelling(Class, Name) ; code_subclass(Class, Below), code_spelling(Below, Name) ).
code_spelling(Id, Name) :-
    code_def(Id, '__call__', _, _, _, _),
    code_instance_called(Method, Name),
    Method == Id.
code_spelling(Id, cls) :-
    code_def(Id, _, class, _, _, _).
code_spelling(Id, Name) :-
    code_spelling(Id, Earlier),
    code_alias(Earlier, Name).

code_instance_called(Method, Name) :-
    code_use(Name, Chain, call, Scope, _, _, _),
    code_denotes(Scope, Chain, instance(Class)),
    code_member([], instance(Class), '__call__', def(Method)).

code_constructor('__init__').
code_constructor(constructor).

code_target(Scope, Name, Chain, Written, To, How-Certainty) :-
    code_denotes(Scope, Chain, Value),
    (   Value = property(Id)
    ->  How = call,
        code_or_override(Scope, Chain, Id, To, Certainty)
    ;   How = Written,
        code_meant(Value, Scope, Name, Chain, How, To, Certainty)
    ).

code_meant(def(Id), Scope, _, Chain, _, To, Certainty) :-
    code_or_override(Scope, Chain, Id, To, Certainty).
code_meant(def(Class), _, _, _, call, To, resolved) :-
    code_scope(Class, class, _),
    code_constructor(Name),
    code_member([], def(Class), Name, def(To)).
code_meant(super(Class), _, _, _, call, To, resolved) :-
    code_member([], super(Class), constructor, def(To)).
code_meant(instance(Class), _, _, _, call, To, resolved) :-
    code_member([], instance(Class), '__call__', def(To)).
code_meant(module(File), _, _, _, _, To, resolved) :-
    code_step([], module(File), default, def(To)).
code_meant(unknown, _, Name, [_, _|_], _, To, unresolved) :-
    code_def(To, Name, method, _, _, _).
code_meant(missing, _, Name, _, _, To, unresolved) :-
    code_exported(Name, To).

% What some file means by the name.
code_exported(Name, To) :-
    code_binding(File, Name, _, _, _),
    code_scope(File, module, _),
    code_denotes(File, [Name], Value),
    ( Value = module(Other) -> code_step([], module(Other), default, def(To)) ; Value = def(To) ).

code_or_override(_, _, Id, Id, resolved).
code_or_override(Scope, Chain, Id, To, dispatch) :-
    code_def(Id, Name, method, _, _, _),
    code_def(To, Name, method, _, _, _),
    code_overrides(To, Id),
    append(Receiver, [_], Chain),
    Receiver \== [],
    code_denotes(Scope, Receiver, instance(Class)),
    code_scope(To, _, Below),
    code_subclass(Class, Below).

% Special methods, and those that a class outside the index may call, can run whenever their class is used.
code_step_from(From, To, Certainty) :-
    code_link(From, To, _, Certainty, _, _).
code_step_from(Class, Method, dispatch) :-
    code_scope(Method, function, Class),
    code_def(Method, _, method, _, _, _),
    code_implicit(Method).

code_implicit(Id) :-
    code_def(Id, Name, Kind, _, _, _),
    (   atom_concat('__', _, Name), atom_concat(_, '__', Name)
    ;   Name == constructor
    ;   Kind == method, code_scope(Id, _, Class), code_ancestors(Class, Line), memberchk(outside, Line),
        \+ atom_concat('_', _, Name)
    ),
    !.

code_impact(Ids0, Affected, Distance, Certainty) :-
    findall(Id, ( member(Each, Ids0), code_within(Each, Id) ), Ids1),
    sort(Ids1, Ids),
    code_rings([resolved], Ids, Sure),
    code_rings([resolved, dispatch, unresolved], Ids, Possible),
    assoc_to_list(Possible, Pairs),
    member(Affected-Near, Pairs),
    Near > 0,
    ( get_assoc(Affected, Sure, Distance) -> Certainty = resolved ; Distance-Certainty = Near-possible ).

code_within(Id, Id).
code_within(Outer, Id) :-
    code_scope(Outer, Kind, _),
    Kind \== function,
    code_scope(Inner, _, Outer),
    code_within(Inner, Id).

code_rings(Certainties, Ids, Distances) :-
    empty_assoc(None),
    code_spread(code_user(Certainties), Ids, 0, None, Distances).

code_user(Certainties, Id, User) :-
    (   code_file(Id, _, _, _)
    ->  code_imports(User, Id, _, _)
    ;   code_step_from(User, Id, Certainty),
        memberchk(Certainty, Certainties)
    ).

% Breadth first from Frontier by Next, noting each node's distance.
code_spread(_, [], _, Distances, Distances) :- !.
code_spread(Next, Frontier, Distance, Distances0, Distances) :-
    foldl(code_noted(Distance), Frontier, Distances0, Distances1),
    findall(To, ( member(From, Frontier), call(Next, From, To), \+ get_assoc(To, Distances1, _) ), Found),
    sort(Found, Onward),
    Further is Distance + 1,
    code_spread(Next, Onward, Further, Distances1, Distances).

code_noted(Distance, Node, Distances0, Distances) :-
    put_assoc(Node, Distances0, Distance, Distances).

code_in_test(Id) :-
    ( code_def(Id, _, _, File, _, _) -> true ; File = Id ),
    atom_concat('/', File, Path),
    member(Mark, ['/test_', '_test.', '.test.', '.spec.', '/tests/', '/test/', '/__tests__/', '/conftest.py']),
    sub_atom(Path, _, _, _, Mark),
    !.

code_used(Id) :-
    code_link(From, Id, _, _, _, _),
    From \== Id.

code_orphan(Id) :-
    findall(Used-true, code_used(Used), Pairs),
    list_to_assoc(Pairs, All),
    distinct(Id, code_def(Id, _, _, _, _, _)),
    \+ get_assoc(Id, All, _),
    \+ code_in_test(Id),
    \+ code_implicit(Id),
    \+ ( code_decorator(Id, Name),      % It may register what it decorates.
         \+ memberchk(Name, [property, cached_property, setter, staticmethod, classmethod, dataclass, overload])
       ).

code_tested(Certainties, Reached) :-
    findall(Id, ( ( code_file(Id, _, _, _) ; code_def(Id, _, _, _, _, _) ), code_in_test(Id) ), Tests0),
    sort(Tests0, Tests),
    empty_assoc(None),
    code_spread(code_usee(Certainties), Tests, 0, None, Reached).

code_usee(Certainties, Id, Used) :-
    code_step_from(Id, Used, Certainty),
    memberchk(Certainty, Certainties).

code_untested(Id, Certainty) :-
    code_tested([resolved, dispatch], Sure),
    code_tested([resolved, dispatch, unresolved], Possible),
    distinct(Id, ( code_def(Id, _, Kind, _, _, _), Kind \== class )),
    \+ get_assoc(Id, Sure, _),
    ( get_assoc(Id, Possible, _) -> Certainty = possible ; Certainty = resolved ).

code_cycle(Files, Cycle) :-
    findall(File, code_file(File, _, _, _), All),
    empty_assoc(None),
    foldl(code_finished(code_loads), All, None-[], _-Order),
    foldl(code_component, Order, None-[], _-Components),
    member(Component, Components),
    sort(Component, Files),
    Files = [Start, _|_],
    code_spread(code_loaded_by, [Start], 0, None, Distances),
    code_way_back(Distances, Start, Start, Way),
    Cycle = [Start|Way].

code_loads(File, Other) :- code_imports(File, Other, load, _), Other \== File.
code_loaded_by(Other, File) :- code_loads(File, Other).

% Kosaraju's two depth-first passes.
code_finished(Next, Node, Seen0-Order0, Seen-Order) :-
    (   get_assoc(Node, Seen0, _)
    ->  Seen-Order = Seen0-Order0
    ;   put_assoc(Node, Seen0, true, Seen1),
        findall(To, call(Next, Node, To), Onward),
        foldl(code_finished(Next), Onward, Seen1-Order0, Seen-Order1),
        Order = [Node|Order1]
    ).

code_component(Node, Seen0-Components, Seen-[Component|Components]) :-
    code_finished(code_loaded_by, Node, Seen0-[], Seen-Component).

code_way_back(Distances, Start, Here, [Next|Way]) :-
    aggregate_all(min(Distance, Other),
                  ( code_loads(Here, Other), get_assoc(Other, Distances, Distance) ),
                  min(_, Next)),
    ( Next == Start -> Way = [] ; code_way_back(Distances, Start, Next, Way) ).

% The rows of invariant.code_query and invariant.diff_analyzer.
code_answer(named, [Symbol], _{symbol: Id}) :-
    code_last_name(Symbol, Name),
    distinct(Id, ( ( code_def(Id, Name, _, _, _, _) ; code_file(Id, _, _, _) ), code_ends_in(Id, Symbol) )).
code_answer(problems, _, _{file: File, problem: Problem}) :-
    code_file(File, _, _, Problem),
    Problem \== null.
code_answer(file, [Path], _{file: File, blob: Blob, spans: Spans}) :-
    once(( code_file(Path, _, Blob, _), File = Path
         ; code_file(File, _, Blob, _), code_ends_in(Path, File)
         )),
    findall([Id, Name, First, Last], code_def(Id, Name, _, File, First, Last), Spans).
code_answer(definitions, Ids, Row) :-
    distinct(Id, ( code_def(Id, _, _, _, _, _), code_among(Ids, Id) )),
    code_row(Id, _{}, Row).
code_answer(callers, Ids, Row) :-
    member(To, Ids),
    code_link_row(_, To, Row).
code_answer(callees, Ids, Row) :-
    member(From, Ids),
    code_link_row(From, _, Row).
code_answer(impact, Ids, Row) :-
    order_by([asc(Distance)], code_impact(Ids, Id, Distance, Certainty)),
    ( code_in_test(Id) -> Test = true ; Test = false ),
    code_row(Id, _{distance: Distance, certainty: Certainty, test: Test}, Row).
code_answer(import_cycles, Ids, _{files: Files, cycle: Cycle}) :-
    code_cycle(Files, Cycle),
    once(( Ids == [] ; member(File, Files), memberchk(File, Ids) )).
code_answer(orphans, Ids, Row) :-
    code_orphan(Id),
    code_among(Ids, Id),
    code_row(Id, _{}, Row).
code_answer(untested, Ids, Row) :-
    code_untested(Id, Certainty),
    code_among(Ids, Id),
    code_row(Id, _{certainty: Certainty}, Row).
code_answer(unresolved, Ids, _{caller: From, call: Call, file: File, line: Line}) :-
    code_use(_, Chain, call, Scope, From, File, Line),
    code_among(Ids, From),
    once(( code_denotes(Scope, Chain, Value), memberchk(Value, [unknown, missing]) )),
    atomic_list_concat(Chain, '.', Dotted),
    atomic_list_concat(Parts, '.()', Dotted),
    atomic_list_concat(Parts, '()', Call).
code_answer(change, Changes, _{impacted: Impacted, tests: Tests, concerns: Concerns}) :-
    findall(Id, ( member(Change, Changes), Id = Change.symbol, code_scope(Id, Kind, _), Kind \== module ), Ids),
    findall(Row, code_answer(impact, Ids, Row), Rows),
    partition([Each]>>get_dict(test, Each, true), Rows, Tests, Impacted),
    findall(Concern,
            ( member(Change, Changes), code_concern(Change.change, Change.symbol, Changes, Concern) ),
            Concerns).

code_concern(removed, Id, Changes, _{symbol: Id, concern: still_used, file: File, line: Line}) :-
    code_last_name(Id, Name),
    (   code_def(Id, _, _, _, _, _)
    ->  code_link(From, Id, _, resolved, File, Line),
        \+ ( member(Change, Changes), get_dict(symbol, Change, From) )
    ;   code_use(Name, Chain, _, Scope, _, File, Line),
        once(( code_denotes(Scope, Chain, Value),
               memberchk(Value-Chain, [missing-_, unknown-[_, _|_], outside-[_]])
             ))
    ).
code_concern(How, Id, _, _{symbol: Id, concern: untested}) :-
    How \== removed,
    once(( code_def(Id, _, Kind, _, _, _), Kind \== class )),
    code_tested([resolved, dispatch, unresolved], Reached),
    \+ get_assoc(Id, Reached, _).

code_link_row(From, To, _{caller: From, callee: To, how: How, certainty: Certainty, file: File, line: Line}) :-
    order_by([asc(File), asc(Line)], distinct(From-To-Line, code_link(From, To, How, Certainty, File, Line))).

code_row(Id, More, Row) :-
    (   code_def(Id, _, Kind, File, Line, _)
    ->  true
    ;   [Kind, File, Line] = [file, Id, 1]
    ),
    Row = More.put(_{symbol: Id, kind: Kind, file: File, line: Line}).

code_last_name(Symbol, Name) :-
    split_string(Symbol, ":.", "", Parts),
    last(Parts, Last),
    atom_string(Name, Last).

code_among([], _) :- !.
code_among(Ids, Id) :-
    member(Outer, Ids),
    ( Outer == Id ; member(Mark, [':', '.']), atom_concat(Outer, Mark, Start), sub_atom(Id, 0, _, _, Start) ),
    !.

code_ends_in(Whole, End) :-
    atom_concat(Start, End, Whole),
    ( Start == '' ; sub_atom(Start, _, 1, 0, Mark), memberchk(Mark, ['/', ':', '.']) ),
    !.
