:- module(routes,
          [ routes/5,                   % +Setting, +Have, +Want, -Routes, -Proven
            floors/4                    % +Setting, +Have, -Given, -Floors
          ]).
:- use_module(library(apply), [convlist/3, exclude/3, foldl/4, maplist/3, partition/4]).
:- use_module(library(lists), [append/3, last/2, member/2, reverse/2, select/3]).
:- use_module(library(ordsets), [ord_subset/2, ord_union/3]).
:- use_module(library(pairs), [map_list_to_pairs/3, pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module(view, [admits/2, credits_weight/2, least_share/3, makers/3, type_number/3, users/3]).

:- set_prolog_flag(optimise, true).

/** <module> The cheapest ways from the types that one has to those that one wants

A route is a list of operators in an order in which they can run, none of them
idle. A result may feed any number of steps and is paid for once, which makes
the problem NP-hard. So the search has two passes.

The first runs forwards and finds, for each type, a floor under its cost: that
of its dearest chain of steps. The second runs backwards from the wanted types,
depth first, under a bound that it raises until it has enough routes. It drops a
branch when the steps above it plus its floor pass the bound, or when what it has
spent plus a share of one maker for each open type does. Neither pass ever takes
an operator that the gate shuts out or that the budget cannot cover.

A Setting is a dict: the `view`, the `gate`, the `budget` in credits or
`unlimited`, the number `k` of routes wanted, and the `effort` in inferences.
*/

most_steps(16).

:- meta_predicate within(+, 0).

%!  routes(+Setting:dict, +Have:list(atom), +Want:list(atom), -Routes:list(list), -Proven) is det.
%   Routes are the cheapest, best first. Proven says for which of them that is certain: `all`, `best` or `none`.
routes(Setting, Have, Want0, Routes, Proven) :-
    _{view: View, gate: Gate, k: K, effort: Effort} :< Setting,
    exclude(among(Have), Want0, Want1),
    (   maplist(type_number(View), Want1, Want2),
        floors(Setting, Have, Given, Floors),
        highest(Want2, Floors, 0, Floor)
    ->  sort(Want2, Want),
        ceiling_of(Setting, Ceiling),
        get_dict(id, View, Id),
        Found = found(0, [], none, none),
        Search = search(Id, Gate, Floors, Found),
        Little is Effort // 100,
        (   \+ within(Effort, deepen(Floor, Ceiling, 1, Given-Want, Search))
        ->  ignore(within(Little, round(Ceiling, K, Given-Want, Search))),
            Proven = none
        ;   ( K == 1 ; arg(2, Found, []) ; within(Little, deepen(Floor, Ceiling, K, Given-Want, Search)) )
        ->  Proven = all
        ;   Proven = best
        ),
        arg(2, Found, Kept),
        findall(Route, member(route(_, _, Route), Kept), Routes)
    ;   Routes-Proven = []-all
    ).

within(Effort, Goal) :-
    call_with_inference_limit(Goal, Effort, Result),
    !,
    Result \== inference_limit_exceeded.

%   Search under ever higher bounds. It fails if a route that was dropped for its length may be better.
deepen(Bound, Ceiling, K, Task, Search) :-
    round(Bound, K, Task, Search),
    arg(4, Search, found(Reached, Kept, TooDear, TooLong)),
    (   ( length(Kept, K) ; TooDear == none ; TooDear > Ceiling )
    ->  ( TooLong == none -> true ; TooLong > Reached )
    ;   Higher is min(Ceiling, max(TooDear, Bound + Bound // 10)),
        deepen(Higher, Ceiling, K, Task, Search)
    ).

%   Found is found(Bound, Kept, TooDear, TooLong). The last two are the least that a dropped branch could cost.
round(Bound, K, Given-Want, Search) :-
    arg(4, Search, Found),
    nb_setarg(1, Found, Bound),
    nb_setarg(3, Found, none),
    forall(achieve(Want, above([], [], [], 0), Search, 0-Given-[], Weight-_-Reversed),
           keep(Weight, Reversed, Given, Want, K, Found)).

among(List, Item) :-
    memberchk(Item, List).

ceiling_of(Setting, Ceiling) :-
    get_dict(budget, Setting, Budget),
    (   Budget == unlimited
    ->  Ceiling is 1 << 59
    ;   credits_weight(Budget, Ceiling)
    ).

%!  floors(+Setting:dict, +Have:list(atom), -Given:list(integer), -Floors:compound) is det.
%   Argument N of Floors is the floor of type N, and stays unbound if the type cannot be had. The last
%   are kept, as the tools that might serve one goal all start from the same types.
floors(Setting, Have, Given, Floors) :-
    _{view: View, gate: Gate} :< Setting,
    _{id: Id, types: Count} :< View,
    convlist(type_number(View), Have, Given0),
    sort(Given0, Given),
    ceiling_of(Setting, Ceiling),
    Key = key(Id, Gate, Ceiling, Given),
    (   nb_current(last_floors, Key-Floors)
    ->  true
    ;   compound_name_arity(Floors, floors, Count),
        lower(Given, 0, Floors, Queue, []),
        settle([0-0|Queue], Id, Gate, Ceiling, Floors),
        nb_setval(last_floors, Key-Floors)
    ).

%   Type 0 is nothing, which the operators with no inputs use.
settle([], _, _, _, _).
settle([Floor-Type|Queue0], Id, Gate, Ceiling, Floors) :-
    settle_level([Floor-Type|Queue0], Floor, Id, Gate, Ceiling, Floors, Queue1),
    keysort(Queue1, Queue),
    settle(Queue, Id, Gate, Ceiling, Floors).

settle_level([Floor-Type|Queue0], Floor, Id, Gate, Ceiling, Floors, Queue) :-
    !,
    (   ( Type == 0 ; arg(Type, Floors, Floor) ),
        users(Type, Id, Operators)
    ->  relax(Operators, Floor, Gate, Ceiling, Floors, Queue, Queue1)
    ;   Queue = Queue1
    ),
    settle_level(Queue0, Floor, Id, Gate, Ceiling, Floors, Queue1).
settle_level(Queue, _, _, _, _, _, Queue).

relax([], _, _, _, _, Queue, Queue).
relax([op(Weight, _, Owner, Ins, Outs)|Operators], Floor, Gate, Ceiling, Floors, Queue0, Queue) :-
    Next is Floor + Weight,
    (   Outs = [Only],                  % Most operators come too late to matter, and this finds out soonest.
        arg(Only, Floors, Old),
        nonvar(Old),
        Old =< Next
    ->  Queue0 = Queue1
    ;   Next =< Ceiling,
        settled(Ins, Floor, Floors),
        admits(Gate, Owner)
    ->  lower(Outs, Next, Floors, Queue0, Queue1)
    ;   Queue0 = Queue1
    ),
    relax(Operators, Floor, Gate, Ceiling, Floors, Queue1, Queue).

settled([], _, _).
settled([Type|Types], Floor, Floors) :-
    arg(Type, Floors, Own),
    nonvar(Own),
    Own =< Floor,
    settled(Types, Floor, Floors).

lower([], _, _, Queue, Queue).
lower([Type|Types], Floor, Floors, Queue0, Queue) :-
    arg(Type, Floors, Old),
    (   nonvar(Old),
        Old =< Floor
    ->  Queue0 = Queue1
    ;   setarg(Type, Floors, Floor),
        Queue0 = [Floor-Type|Queue1]
    ),
    lower(Types, Floor, Floors, Queue1, Queue).

%   A state is Spent-Got-Done. Of the steps above, which have been chosen and wait for their inputs,
%   above(Sought, Promised, Pending, Cost) has what they are for, all that they make, and what else they need.
achieve([], _, _, State, State).
achieve([Type|Types], Above, Search, State0, State) :-
    State0 = Spent0-Got0-Done0,
    (   memberchk(Type, Got0)
    ->  State1 = State0
    ;   Above = above(Sought, Promised0, Pending0, Cost0),
        \+ memberchk(Type, Sought),
        Search = search(Id, _, Floors, Found),
        append(Types, Pending0, Pending),
        maker(Type, Search, Floor, Operator),
        Chained is Cost0 + Floor,
        affordable(Chained, Found),
        Operator = op(Weight, _, _, Ins, Outs),
        append(Outs, Promised0, Promised),
        append(Ins, Pending, Open0),
        sort(Open0, Open),
        Spent1 is Spent0 + Weight,
        owed(Open, Got0, Promised, Id, Spent1, Owed),
        affordable(Owed, Found),
        short_enough(Sought, Done0, max(Chained, Owed), Found),
        Cost is Cost0 + Weight,
        hardest_first(Ins, Floors, Needs),
        achieve(Needs, above([Type|Sought], Promised, Pending, Cost), Search,
                Spent1-Got0-Done0, Spent-Got1-Done),
        append(Outs, Got1, Got),
        State1 = Spent-Got-[Operator|Done]
    ),
    achieve(Types, Above, Search, State1, State).

affordable(Least, Found) :-
    arg(1, Found, Bound),
    (   Least =< Bound
    ->  true
    ;   dropped(3, Least, Found)
    ).

dropped(Why, Least, Found) :-
    arg(Why, Found, Lowest),
    ( Lowest == none -> true ; Least < Lowest ),
    nb_setarg(Why, Found, Least),
    fail.

owed([], _, _, _, Owed, Owed).
owed([Type|Types], Got, Promised, Id, Owed0, Owed) :-
    (   ( memberchk(Type, Got) ; memberchk(Type, Promised) )
    ->  Owed1 = Owed0
    ;   least_share(Type, Id, Share)
    ->  Owed1 is Owed0 + Share
    ),
    owed(Types, Got, Promised, Id, Owed1, Owed).

hardest_first(Types, Floors, Ordered) :-
    (   Types = [_, _|_]
    ->  map_list_to_pairs(floor_in(Floors), Types, Pairs),
        sort(1, @>=, Pairs, Sorted),
        pairs_values(Sorted, Ordered)
    ;   Ordered = Types
    ).

floor_in(Floors, Type, Floor) :-
    arg(Type, Floors, Floor).

maker(Type, search(Id, Gate, Floors, _), Floor, Operator) :-
    once(makers(Type, Id, Operators)),
    with_floors(Operators, Gate, Floors, Pairs),
    keysort(Pairs, Sorted),
    member(Floor-Operator, Sorted).

with_floors([], _, _, []).
with_floors([Operator|Operators], Gate, Floors, Pairs0) :-
    Operator = op(Weight, _, Owner, Ins, _),
    (   admits(Gate, Owner),
        highest(Ins, Floors, 0, Highest)
    ->  Floor is Highest + Weight,
        Pairs0 = [Floor-Operator|Pairs]
    ;   Pairs0 = Pairs
    ),
    with_floors(Operators, Gate, Floors, Pairs).

highest([], _, Highest, Highest).
highest([Type|Types], Floors, Highest0, Highest) :-
    arg(Type, Floors, Floor),
    nonvar(Floor),
    Highest1 is max(Highest0, Floor),
    highest(Types, Floors, Highest1, Highest).

short_enough(Sought, Done, Least, Found) :-
    length(Sought, Waiting),
    length(Done, Finished),
    most_steps(Most),
    (   Waiting + Finished < Most
    ->  true
    ;   Weight is Least,
        dropped(4, Weight, Found)
    ).

keep(Weight, Reversed, Given, Want, K, Found) :-
    Found = found(Bound, Kept0, _, _),
    msort(Reversed, Set),
    (   Weight =< Bound,
        \+ memberchk(route(_, Set, _), Kept0),
        \+ ( select(_, Set, Fewer), reaches(Fewer, Given, Want) )
    ->  reverse(Reversed, Operators),
        maplist(arg(2), Operators, Route),
        msort([route(Weight, Set, Route)|Kept0], Sorted),
        findall(Best, limit(K, member(Best, Sorted)), Kept),
        nb_setarg(2, Found, Kept),
        (   length(Kept, K)
        ->  last(Kept, route(Worst, _, _)),
            Tighter is Worst - 1,
            nb_setarg(1, Found, Tighter)
        ;   true
        )
    ;   true
    ).

reaches(Operators, Got0, Want) :-
    (   ord_subset(Want, Got0)
    ->  true
    ;   partition(ready(Got0), Operators, Ready, Waiting),
        Ready \== [],
        foldl(with_outputs, Ready, Got0, Got),
        reaches(Waiting, Got, Want)
    ).

ready(Got, op(_, _, _, Ins, _)) :-
    ord_subset(Ins, Got).

with_outputs(op(_, _, _, _, Outs), Got0, Got) :-
    ord_union(Got0, Outs, Got).
