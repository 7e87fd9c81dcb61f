:- module(prism_findings, [views/6]).   % +Mesh, +Goal, +Mode, +Depth, +Columns, -Views
:- use_module(library(apply), [include/3, partition/4]).
:- use_module(library(lists), [append/3, member/2, nth0/3]).
:- use_module(library(pairs), [pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/prism', [prism_limit/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module(columns, [having_role/3, named/4, period/2]).

/** <module> Which summaries of a table bear on a goal

A View has a `title` and `steps`, each a tool and its arguments but for the data. The overview comes first. The
others are ranked by what the mode is after, and by how near the front their columns are: those that the goal
names are at the front.
*/

%!  views(+Mesh:atom, +Goal:atom, +Mode:atom, +Depth:atom, +Columns:list(dict), -Views:list(dict)) is det.
views(Mesh, Goal, Mode, Depth, Columns0, [Overview|Views]) :-
    name_words(Goal, Words),
    named(Words, Columns0, Names, _),
    partition(among(Names), Columns0, Near, Far),
    append(Near, Far, Columns),
    having_role([measure], Columns, Measures),
    overview(Measures, Overview),
    prism_limit(Mesh, categories, Values),
    findall(Rank-View, ranked(Mode, Values, Names, Columns, Measures, Rank, View), Pairs),
    keysort(Pairs, Sorted),
    pairs_values(Sorted, All),
    prism_limit(Mesh, findings(Depth), Most),
    Others is max(0, Most - 1),
    findall(View, limit(Others, member(View, All)), Views).

among(Names, Column) :-
    memberchk(Column.name, Names).

overview(Measures, _{title: 'Overview', steps: [_{tool: 'frame.group', args: _{agg: Aggregates}}]}) :-
    ( Measures = [Measure|_] -> Of = [Measure.name] ; Of = [] ),
    aggregates(Of, [sum, mean, median, min, max], Aggregates).

aggregates(Names, Ops, [_{op: count, as: rows}|Aggregates]) :-
    findall(_{op: Op, field: Name, as: As}, ( member(Name, Names), member(Op, Ops), label(Op, Name, As) ), Aggregates).

label(Op, Name, Label) :-
    format(atom(Label), "~w of ~w", [Op, Name]).

ranked(Mode, Values, Names, Columns, Measures, Rank, View) :-
    (   Measures == []
    ->  Of = [], Later = 0
    ;   limit(4, nth0(Later, Measures, Measure)),
        Of = [Measure.name]
    ),
    kind(Kind, Values, Columns, Measures, Of, Later, Place, Other),
    view(Kind, Of, Other, View),
    sought(Mode, Kinds),
    nth0(Wanted, Kinds, Kind),
    ( among(Names, Other) -> Distance = 0 ; Distance = 3 ),
    Rank is Wanted + Place + 2 * Later + Distance.

sought(exploratory, [breakdown, trend, correlation]).
sought(deductive, [breakdown, trend]).
sought(comparative, [breakdown]).
sought(causal, [correlation, breakdown, trend]).

%   Other is the column to set the measure against, and Place its place among its like.
kind(breakdown, Most, Columns, _, _, _, Place, Other) :-
    having_role([category], Columns, Categories0),
    include(telling(Most), Categories0, Categories),
    nth0(Place, Categories, Other).
kind(trend, _, Columns, _, _, _, Place, Other) :-
    having_role([time], Columns, Times),
    nth0(Place, Times, Other).
kind(correlation, _, _, Measures, [_], Later, Place, Other) :-
    nth0(After, Measures, Other),
    Place is After - Later - 1,
    Place >= 0.

telling(Most, Column) :-
    between(2, Most, Column.distinct).

view(breakdown, Of, Other, View) :-
    ( Of = [Name] -> label(sum, Name, Key) ; Key = rows ),
    grouped(Of, Other.name, Other.name, [_{tool: 'frame.sort', args: _{by: [_{field: Key, order: desc}]}}], View).
view(trend, Of, Other, View) :-
    (   Other.kind == date
    ->  period(Other, Bucket),
        label(Bucket, Other.name, Label),
        grouped(Of, _{field: Other.name, bucket: Bucket, as: Label}, Label, [], View)
    ;   grouped(Of, Other.name, Other.name, [], View)
    ).
view(correlation, [Name], Other, _{title: Title, steps: [_{tool: 'math.correlate', args: Args}]}) :-
    format(atom(Title), "Correlation of ~w with ~w, which does not show a cause", [Name, Other.name]),
    Args = _{x_field: Other.name, y_field: Name}.

grouped(Of, Key, Label, Then, _{title: Title, steps: [_{tool: 'frame.group', args: Args}|Then]}) :-
    ( Of = [Name] -> true ; Name = 'Rows' ),
    format(atom(Title), "~w by ~w", [Name, Label]),
    aggregates(Of, [sum, mean], Aggregates),
    Args = _{by: [Key], agg: Aggregates}.
