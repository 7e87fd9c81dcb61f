:- module(grants, [granted/2]).         % +Call, +Rule
:- use_module(library(lists), [member/2]).
:- use_module(vocabulary, [argument/3, input/3, like/2, tool_like/2]).

/** <module> Approvals: a grant for one call, or a standing one */

%!  granted(+Call:dict, +Rule:atom) is semidet.
%   The operator has lifted the hold called Rule from Call. A standing grant is a dict: the `rules`
%   that it lifts, a pattern for the `tool`, and `where`, a pattern for each argument that it names.
granted(Call, Rule) :-
    get_dict(approved, Call, Rules),
    memberchk(Rule, Rules),
    !.
granted(Call, Rule) :-
    input(Call, [grants], Grants),
    member(Grant, Grants),
    _{rules: Rules, tool: Pattern, where: Where} :< Grant,
    memberchk(Rule, Rules),
    tool_like(Call, Pattern),
    forall(get_dict(Name, Where, Wanted), argument_like(Call, Name, Wanted)),
    !.

argument_like(Call, Name, Pattern) :-
    atomic_list_concat(Path, '.', Name),
    findall(Value, argument(Call, Path, Value), Values),
    Values \== [],
    value_like(Pattern, Values).

value_like(Pattern, Value) :-
    (   is_list(Value)
    ->  forall(member(Item, Value), value_like(Pattern, Item))
    ;   like(Pattern, Value),
        \+ climbs(Value)
    ).

%   A grant for /tmp/* does not cover /tmp/../etc.
climbs(Path) :-
    split_string(Path, "/\\", "", Steps),
    memberchk("..", Steps).
