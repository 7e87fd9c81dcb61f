:- use_module(calls, [with_packs/2]).
:- use_module('../kernel/catalog', [publish/3]).
:- use_module('../pl/guide/guide', [turn/2]).
:- use_module('../pl/planner/obstacles', [obstacles/4]).
:- use_module('../pl/planner/routes', [routes/5]).
:- use_module('../pl/planner/view', [view/2]).
:- use_module('../pl/types/types', [adapters/4, consumes/5, produces/5, update/5]).

:- begin_tests(planner).

%   A tool is tool(Local, Inputs, Outputs), and a field is Path-Type, with '' for a type to infer.
typed_mesh(Packs, Tools, Caller) :-
    with_packs(Packs, Mesh),
    maplist(facts, Tools, Facts, Contracts),
    publish(Mesh, a, Facts),
    update(Mesh, Contracts, [], all, ''),
    Caller = _{account: ann, mesh: Mesh, operator: @(false), server: '', limits: [], client: '', depth: 0}.

facts(tool(Local, Inputs0, Outputs0), Facts, Contract) :-
    atom_concat('a.', Local, Name),
    Facts = _{name: Name, origin: upstream, effect: read, pure: @(false), operator: @(false), software: '',
              parameters: [], hints: _{}},
    maplist(field, Inputs0, Inputs),
    maplist(field, Outputs0, Outputs),
    Contract = _{name: Name, local: Local, integration: a, origin: upstream, lead: '', title: [], about: [],
                 inputs: Inputs, outputs: Outputs}.

field(Path-Type, _{path: Path, type: Type, kind: Kind, format: '', stems: [], about: [], keys: [],
                   required: @(true), description: ''}) :-
    ( Path == [] -> Kind = any ; Kind = string ).

setting(Packs, Tools, Own, Setting) :-
    typed_mesh(Packs, Tools, Caller),
    view(Caller, View),
    put_dict(Own, _{view: View, gate: [], budget: unlimited, k: 1, effort: 1_000_000}, Setting).

by_types(Local, Ins, Outs, tool(Local, Inputs, Outputs)) :-
    findall([Type]-Type, member(Type, Ins), Inputs),
    findall([Type]-Type, member(Type, Outs), Outputs).

%   A random tool is made(Name, Ins, Outs, Credits, Verdict).
random_tool(Number, made(Local, Ins, Outs, Credits, Verdict)) :-
    atom_concat(t, Number, Local),
    random_permutation([a, b, c, d, e, f, g], Types),
    random_member(InCount, [0, 1, 1, 1, 2, 2, 3]),
    random_member(OutCount, [1, 1, 2]),
    maplist(length, [Ins, Outs], [InCount, OutCount]),
    append([Ins, Outs, _], Types),
    !,
    random_between(0, 9, Credits),
    ( maybe(0.15) -> Verdict = deny ; Verdict = allow ).

random_pack(Made, Pack) :-
    with_output_to(string(Pack),
                   ( forall(member(made(Local, _, _, Credits, _), Made),
                            format("base_price(C, ~d) :- local_name(C, ~q).~n", [Credits, Local])),
                     forall(member(made(Local, _, _, _, deny), Made),
                            format("deny(C, off, off) :- local_name(C, ~q).~n", [Local])),
                     format("premium(_, 0).~n")
                   )).

some([], []).
some([Item|Items], Some) :-
    some(Items, Rest),
    ( Some = Rest ; Some = [Item|Rest] ).

gets(Tools, Got, Want) :-
    (   subset(Want, Got)
    ->  true
    ;   select(made(_, Ins, Outs, _, allow), Tools, Others),
        subset(Ins, Got)
    ->  append(Outs, Got, More),
        gets(Others, More, Want)
    ).

cost(Tools, Credits-Steps) :-
    aggregate_all(sum(Each), member(made(_, _, _, Each, _), Tools), Credits),
    length(Tools, Steps).

brute_costs(Made, Have, Want, Budget, K, Costs) :-
    findall(Credits-Steps,
            ( some(Made, Tools),
              gets(Tools, Have, Want),
              \+ ( select(_, Tools, Fewer), gets(Fewer, Have, Want) ),
              cost(Tools, Credits-Steps),
              Credits =< Budget
            ),
            All),
    msort(All, Sorted),
    findall(Cost, limit(K, member(Cost, Sorted)), Costs).

runs_in_order(Made, Have, Want, Route, Cost) :-
    foldl(run_step(Made), Route, Tools, Have, Got),
    subset(Want, Got),
    cost(Tools, Cost).

run_step(Made, Name, Tool, Got0, Got) :-
    atom_concat('a.', Local, Name),
    Tool = made(Local, Ins, Outs, _, allow),
    memberchk(Tool, Made),
    subset(Ins, Got0),
    append(Outs, Got0, Got).

test(the_k_cheapest_sound_routes_as_by_brute_force, [forall(between(1, 120, Seed)), Costs == Expected]) :-
    set_random(seed(Seed)),
    numlist(1, 9, Numbers),
    maplist(random_tool, Numbers, Made),
    random_member(Want, [[g], [f, g], [e, f, g]]),
    random_member(Budget, [8, 15, 1000]),
    random_between(1, 4, K),
    random_pack(Made, Pack),
    findall(Tool, ( member(made(Local, Ins, Outs, _, _), Made), by_types(Local, Ins, Outs, Tool) ), Tools),
    setting([Pack], Tools, _{k: K, budget: Budget}, Setting),
    routes(Setting, [a], Want, Routes, all),
    maplist(runs_in_order(Made, [a], Want), Routes, Costs),
    brute_costs(Made, [a], Want, Budget, K, Expected).

chain(Length, Tools) :-
    findall(Tool,
            ( between(1, Length, To),
              From is To - 1,
              maplist(atom_concat(n), [From, To], [In, Out]),
              by_types(Out, [In], [Out], Tool)
            ),
            Tools).

test(a_search_that_is_cut_short_says_so,
     [forall(member(Want-Effort, [n17-1_000_000, n6-20])), Got == []-none]) :-
    chain(17, Tools),
    setting([], Tools, _{effort: Effort}, Setting),
    routes(Setting, [n0], [Want], Routes, Proven),
    Got = Routes-Proven.

test(the_missing_type_is_the_one_that_nothing_makes, Obstacles == [type(n0, 'a.n1')]) :-
    chain(3, Tools),
    setting([], Tools, _{}, Setting),
    obstacles(Setting, [], [n3], Obstacles).

test(inferred_types,
     [ forall(member(Local-Path-Expected,
                     [ list_open_orders_by_owner-[]-'any.order.list@1',
                       getCompanyDetails-[]-'any.company@1',
                       search_companies-[results, 0, id]-'a.company_id@1',
                       get_order-[customer, id]-'a.customer_id@1',
                       get_order-[billingAddressID]-'a.address_id@1',
                       get_order-[contact_email_address]-'core.email@1'
                     ])),
       Found == [Expected-inferred]
     ]) :-
    typed_mesh([], [tool(Local, [], [Path-''])], Caller),
    get_dict(mesh, Caller, Mesh),
    findall(Type-Basis, produces(Mesh, _, Path, Type, Basis), Found).

test(a_pack_overrides_and_removes_types, Found == [id-'x.y@1'-declared]) :-
    typed_mesh(["input_type(_, id, 'x.y@1'). input_type(_, email, none)."],
               [tool(get_order, [[id]-'z@1', [email]-''], [])], Caller),
    get_dict(mesh, Caller, Mesh),
    findall(Name-Type-Basis, consumes(Mesh, _, Name, Type, Basis), Found).

test(the_shortest_chain_of_adapters_despite_a_cycle, Chain =@= [_{path: [x]}, _{path: [z]}]) :-
    typed_mesh(["adapter(a, b, x). adapter(b, a, y). adapter(b, c, z). adapter(c, d, w)."], [], Caller),
    get_dict(mesh, Caller, Mesh),
    \+ adapters(Mesh, a, e, _),
    adapters(Mesh, a, c, Chain).

leaf(Dialog, Name) :-
    turn(Dialog, Turn),
    _{options: Options, trail: Trail} :< Turn,
    length(Options, Count),
    assertion(Count =< 20),
    member(Option, Options),
    _{id: Id, node: Node} :< Option,
    (   get_dict(name, Node, Name)
    ->  true
    ;   put_dict(_{trail: Trail, shown: Options, choice: Id}, Dialog, Next),
        leaf(Next, Name)
    ).

test(the_guide_reaches_each_tool_once_through_short_menus, Found == Expected) :-
    findall(tool(Local, [], []),
            ( between(1, 25, Verb), between(1, 23, Thing), format(atom(Local), "do~d_thing~d", [Verb, Thing]) ),
            Tools),
    typed_mesh([], Tools, Caller),
    Dialog = _{caller: Caller, budget: unlimited, plans: [], trail: [], shown: [], given: [], fresh: [],
               choice: '', back: 0},
    findall(Name, leaf(Dialog, Name), Names),
    msort(Names, Found),
    setof(Name, Local^( member(tool(Local, [], []), Tools), atom_concat('a.', Local, Name) ), Expected).

:- end_tests(planner).
