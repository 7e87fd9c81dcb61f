% Battery: bom v1.0.0
% Bill of materials: the quantities and cost of an assembly's parts, shortages, and where a part is used.
%
% It reads these facts:
%
%     component(Assembly, Part, Quantity)       For one Assembly. Repeated lines add up.
%     metric(Part, cost, Cost)                  Of one raw part, or of putting an assembly together.
%     metric(Part, stock, Quantity)             On hand. Several add up.
%
% A roll-up throws an error if a part contains itself, and a cost if a raw part has none.

battery_export(bom, 'bom_quantity/3',
    'bom_quantity(Assembly, Part, Quantity): in one Assembly, over all levels').
battery_export(bom, 'bom_raw/3', 'bom_raw(Assembly, Part, Quantity): the same, for parts that have no parts').
battery_export(bom, 'bom_cost/2', 'bom_cost(Assembly, Cost): of making one').
battery_export(bom, 'bom_shortage/4',
    'bom_shortage(Assembly, Count, Part, Missing): raw parts to buy to make Count, after stock at every level').
battery_export(bom, 'bom_used_in/2', 'bom_used_in(Part, Assembly): at any level').

:- dynamic component/3.
:- table bom_used_in/2.

bom_used_in(Part, Assembly) :-
    component(Assembly, Part, _).
bom_used_in(Part, Assembly) :-
    bom_used_in(Part, Between),
    component(Assembly, Between, _).

bom_quantity(Assembly, Part, Quantity) :-
    bom_demand(gross, Assembly, 1, [_|Demand]),
    member(Part-Quantity, Demand).

bom_raw(Assembly, Part, Quantity) :-
    bom_quantity(Assembly, Part, Quantity),
    \+ component(Part, _, _).

bom_cost(Assembly, Cost) :-
    bom_demand(gross, Assembly, 1, Demand),
    aggregate_all(sum(Quantity * Each), ( member(Part-Quantity, Demand), bom_own_cost(Part, Each) ), Cost).

bom_shortage(Assembly, Count, Part, Missing) :-
    bom_demand(net, Assembly, Count, [_|Demand]),
    member(Part-Missing, Demand),
    Missing > 0,
    \+ component(Part, _, _).

bom_own_cost(Part, Cost) :-
    findall(Each, distinct(Each, metric(Part, cost, Each)), Costs),
    (   Costs = [Cost],
        number(Cost)
    ->  true
    ;   Costs == [],
        component(Part, _, _)
    ->  Cost = 0
    ;   throw(error(needs_one_cost(Part), _))
    ).

% Each part is met once, after all that use it, so shared subassemblies cost no more than others.
bom_demand(Basis, Assembly, Count, Demand) :-
    (   var(Assembly)
    ->  distinct(Assembly, component(Assembly, _, _))
    ;   true
    ),
    empty_assoc(None),
    bom_visit(Assembly, None-[], _-Parts),
    list_to_assoc([Assembly-Count], Needed),
    foldl(bom_explode(Basis, Assembly), Parts, Demand, Needed, _).

bom_visit(Part, Seen0-Parts0, Seen-Parts) :-
    (   get_assoc(Part, Seen0, Mark)
    ->  (   Mark == open
        ->  throw(error(contains_itself(Part), _))
        ;   Seen-Parts = Seen0-Parts0
        )
    ;   put_assoc(Part, Seen0, open, Seen1),
        findall(Inner, component(Part, Inner, _), Inners),
        reverse(Inners, Backwards),
        foldl(bom_visit, Backwards, Seen1-Parts0, Seen2-Parts1),
        put_assoc(Part, Seen2, placed, Seen),
        Parts = [Part|Parts1]
    ).

bom_explode(Basis, Top, Part, Part-Quantity, Needed0, Needed) :-
    get_assoc(Part, Needed0, Gross),
    (   Basis == net,
        Part \== Top
    ->  aggregate_all(sum(Held), metric(Part, stock, Held), Stock),
        Quantity is max(0, Gross - Stock)
    ;   Quantity = Gross
    ),
    findall(Inner-Each, component(Part, Inner, Each), Lines),
    foldl(bom_add(Quantity), Lines, Needed0, Needed).

bom_add(Times, Part-Each, Needed0, Needed) :-
    must_be(number, Each),
    (   get_assoc(Part, Needed0, Before)
    ->  true
    ;   Before = 0
    ),
    Total is Before + Times * Each,
    put_assoc(Part, Needed0, Total, Needed).
