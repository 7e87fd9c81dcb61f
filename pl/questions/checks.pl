:- module(question_checks,
          [ checked/2                   % +Query0, -Query
          ]).
:- use_module(library(apply), [exclude/3, maplist/2, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, list_to_set/2, member/2]).
:- use_module(forms, [column_name/3]).
:- use_module(keys).
:- use_module(queries).
:- use_module(schema).

/** <module> What every query must satisfy, whether the grammar or a model wrote it */

%!  checked(+Query0:dict, -Query:dict) is det.
%   Query has each value as the table spells it, and groups by the plain columns that it shows.
%   @throws refusal(Reason)
checked(Query0, Query) :-
    rooted(Query0, Query1),
    Root = Query1.from,
    maplist(condition(Root), Query1.where, Where),
    maplist(condition(Root), Query1.having, Having),
    maplist(term(Root), Query1.select, Select),
    maplist(sort_key(Root), Query1.order, Order),
    append(Query1.by, Query1.per, Keys),
    maplist(term(Root), Keys, _),
    with_groups(Query1.put(_{where: Where, having: Having, select: Select, order: Order}), Query),
    forall(fault(Query, Format, Arguments), refuse(Format, Arguments)).

%   "From accounts, the sum of deals.Amount by Industry" sums deals.
rooted(Query0, Query) :-
    (   Query0.overall == none,
        Query0.select = [agg(_, Of, _)|_],
        table_of(Of, Table),
        reaches(Table, Query0.from),
        \+ ( tested(all(Query0.where), Tested), Tested = agg(_, _, _) ),
        ( Query0.by == [] -> Query0.order == [] ; true ),
        forall(member(Term, Query0.select), ( Term = agg(_, Each, _), table_of(Each, Table) ))
    ->  Query = Query0.put(from, Table)
    ;   Query = Query0
    ).

with_groups(Query0, Query) :-
    (   grouped(Query0)
    ->  exclude(group_aggregate(Query0.from), Query0.select, Shown),
        exclude(bucketed(Query0.by), Shown, Plain),
        append([Query0.per, Query0.by, Plain], Keys0),
        list_to_set(Keys0, Keys),
        maplist(as_grouped(Keys), Query0.select, Select),
        findall(Term-Way, ( member(Term0-Way, Query0.order), as_grouped(Keys, Term0, Term) ), Order),
        Query = Query0.put(_{by: Keys, select: Select, order: Order})
    ;   Query = Query0
    ).

bucketed(Keys, Column) :-
    memberchk(bucket(_, Column), Keys).

as_grouped(Keys, Term0, Term) :-
    ( \+ memberchk(Term0, Keys), memberchk(bucket(Unit, Term0), Keys) -> Term = bucket(Unit, Term0) ; Term = Term0 ).

fault(Query, 'An aggregate of ~w belongs in `having`, not in `where`.', [Query.from]) :-
    tested(all(Query.where), Term),
    group_aggregate(Query.from, Term).
fault(Query, 'Groups can be sorted and tested only by what they are grouped by, or by an aggregate.', []) :-
    grouped(Query),
    ( member(Term-_, Query.order) ; tested(all(Query.having), Term) ),
    \+ group_aggregate(Query.from, Term),
    \+ memberchk(Term, Query.by).
fault(Query, '`having` tests groups: say what they are `by`.', []) :-
    Query.having \== [],
    Query.by == [].
fault(Query, 'Aggregates of two tables cannot be grouped together. Ask for each on its own.', []) :-
    member(Term, Query.by),
    Term = agg(_, _, _),
    Query.by \== [Term].
fault(Query, '`ties` and `per` need an `order` and a `limit`.', []) :-
    ( Query.ties == true ; Query.per \== [] ),
    ( Query.order == [] ; Query.limit == none ).
fault(Query, '`overall` ~w needs numbers in the last column of `select`.', [Query.overall]) :-
    \+ memberchk(Query.overall, [none, count]),
    \+ ( last(Query.select, Term), term_kind(Term, number) ).

sort_key(Root, Term0-Direction, Term-Direction) :-
    term(Root, Term0, Term).

term(Root, col(Table, Name), col(Table, Name)) :-
    (   reaches(Root, Table)
    ->  true
    ;   bridge(Root, Table, _)
    ->  refuse('A row of ~w may have many of ~w, and so no one ~w. Start from ~w, or aggregate it.',
               [Root, Table, Name, Table])
    ;   unjoined(Root, Table)
    ).
term(Root, bucket(Unit, Column), bucket(Unit, Column)) :-
    term(Root, Column, _),
    must_hold(Root, Column, [date], 'a bucket').
term(Root, calc(Op, Left, Right), calc(Op, Left, Right)) :-
    forall(member(Column, [Left, Right]), ( term(Root, Column, _), must_hold(Root, Column, [number], arithmetic) )).
term(Root, agg(Op, Of, Conditions0), agg(Op, Of, Conditions)) :-
    table_of(Of, Table),
    ( bridge(Root, Table, Grain) -> true ; unjoined(Root, Table) ),
    (   Of = rows(_)
    ->  ( memberchk(Op, [count, percent]) -> true ; refuse('~w needs a `column`.', [Op]) )
    ;   term(Grain, Of, _),
        ( memberchk(Op, [sum, mean, median]) -> must_hold(Root, Of, [number, boolean], Op) ; true )
    ),
    (   Table \== Grain,
        \+ memberchk(Op-Of, [min-_, max-_, count_distinct-_, count-rows(_)]),
        \+ same_rows(Grain, Table)
    ->  refuse('That would count a row of ~w once for each of its ~w. Start from ~w.', [Table, Grain, Table])
    ;   Op == percent,
        ( Conditions0 == [] ; Grain \== Root )
    ->  refuse('percent needs a `where`, and the rows of ~w.', [Root])
    ;   maplist(condition(Grain), Conditions0, Conditions)
    ),
    (   tested(all(Conditions), Inner),
        group_aggregate(Grain, Inner)
    ->  refuse('An aggregate cannot test another of the same rows.', [])
    ;   true
    ).

unjoined(Root, Table) :-
    refuse('No one evident key joins ~w and ~w.', [Root, Table]).

must_hold(Root, Term, Kinds, Purpose) :-
    term_kind(Term, Kind),
    (   memberchk(Kind, [empty|Kinds])
    ->  true
    ;   subject(Root, Term, Name),
        Kinds = [Wanted|_],
        refuse('~w is of the kind ~w, and ~w needs a ~w.', [Name, Kind, Purpose, Wanted])
    ).

subject(Root, Term, Name) :-
    ( Term = col(_, _) -> column_name(Root, Term, Name) ; Name = 'The value tested' ).

condition(Root, not(Condition0), not(Condition)) :-
    condition(Root, Condition0, Condition).
condition(Root, any(Conditions0), any(Conditions)) :-
    maplist(condition(Root), Conditions0, Conditions).
condition(Root, all(Conditions0), all(Conditions)) :-
    maplist(condition(Root), Conditions0, Conditions).
condition(Root, test(Term0, Op0, Value0), test(Term, Op, Value)) :-
    term(Root, Term0, Term),
    once(operand(Op0, Value0, Root, Term, Op, Value)).

operand(Op, _, _, _, Op, none) :-
    memberchk(Op, [is_empty, not_empty]).
operand(Op, Value0, Root, Term, Op, Value) :-
    ( Value0 = term(Other0) ; Value0 = scalar(Query0) ),
    ( memberchk(Op, [eq, neq, gt, gte, lt, lte]) -> true ; refuse('The op ~w needs a constant.', [Op]) ),
    (   nonvar(Other0)
    ->  term(Root, Other0, Other),
        Value = term(Other)
    ;   checked(Query0, Query),
        Value = scalar(Query),
        (   Query.select = [Other],
            Query.by == [],
            group_aggregate(Query.from, Other)
        ->  true
        ;   refuse('A form that stands for a value selects one aggregate, with no groups.', [])
        )
    ),
    term_kind(Other, Kind),
    must_hold(Root, Term, [Kind], 'this comparison').
operand(between, Given, Root, Term, between, [Low, High]) :-
    (   Given = [Low0, High0]
    ->  maplist(constant(Root, Term), [Low0, High0], [Low, High]),
        ( Low @=< High -> true ; refuse('Nothing is between ~w and ~w: give the lower first.', [Low, High]) )
    ;   refuse('The op between needs [low, high].', [])
    ).
operand(Op0, Given, Root, Term, Op, Value) :-
    member(One-Many, [eq-in, neq-not_in]),
    memberchk(Op0, [One, Many]),
    ( is_list(Given) -> Wanted = Given ; Wanted = [Given] ),
    maplist(spellings(Root, Term), Wanted, Lists),
    append(Lists, All),
    list_to_set(All, Values),
    (   Values == []
    ->  refuse('The op ~w needs a value.', [Op0])
    ;   Values = [Value]
    ->  Op = One
    ;   Op-Value = Many-Values
    ).
operand(Op, Given, Root, Term, Op, Value) :-
    memberchk(Op, [gt, gte, lt, lte]),
    must_hold(Root, Term, [number, date, period], 'a comparison'),
    constant(Root, Term, Given, Value).
operand(Op, Given, _, _, Op, Text) :-
    ( atomic(Given), Given \== [] -> format(atom(Text), '~w', [Given]) ; refuse('The op ~w needs one text.', [Op]) ).

%   A text that no row has is more likely a slip than a question whose answer is nothing.
spellings(Root, Term, Given, Values) :-
    (   Term = col(_, _),
        kind(Term, text),
        atomic(Given),
        \+ redacted(Term)
    ->  format(atom(Phrase), '~w', [Given]),
        findall(Value, cell(Phrase, Term, Value), Found),
        column(Term, Facts),
        (   Found \== []
        ->  Values = Found
        ;   ( cell(_, Term, Phrase) ; memberchk(Phrase, Facts.labels) )
        ->  Values = [Phrase]
        ;   column_name(Root, Term, Name),
            atomic_list_concat(Facts.labels, ', ', Listed),
            ( Listed == '' -> Hint = '' ; format(atom(Hint), ' Its values are: ~w.', [Listed]) ),
            refuse('No row has the ~w "~w".~w', [Name, Given, Hint])
        )
    ;   constant(Root, Term, Given, Value),
        Values = [Value]
    ).

constant(Root, Term, Given, Value) :-
    term_kind(Term, Kind),
    (   fits(Kind, Given, Value)
    ->  true
    ;   subject(Root, Term, Name),
        ( Kind == date -> Example = ', such as 2024-01-31' ; Example = '' ),
        refuse('~w needs a ~w~w, not ~q.', [Name, Kind, Example, Given])
    ).

fits(number, Given, Value) :-
    ( number(Given) -> Value = Given ; atom(Given), atom_number(Given, Value), ( integer(Value) ; float(Value) ) ).
fits(boolean, Given, @(Truth)) :-
    ( Given = @(Truth) ; Truth = Given ),
    memberchk(Truth, [true, false]).
fits(date, Given, Given) :-
    atom(Given),
    sub_atom(Given, 0, 10, _, Day),
    parse_time(Day, iso_8601, Stamp),
    stamp_date_time(Stamp, Date, 'UTC'),
    format_time(atom(Day), '%F', Date).
fits(Kind, Given, Given) :-
    memberchk(Kind, [text, period, empty]),
    atomic(Given),
    Given \== [].
