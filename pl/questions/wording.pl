:- module(question_wording,
          [ reading/2,                  % +Query, -Text
            tables_text/1               % -Text
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(forms, [column_name/3]).
:- use_module(keys).
:- use_module(queries).
:- use_module(schema).

/** <module> A query in plain words, and the tables in few */

most_values_told(12).

%!  reading(+Query:dict, -Text:atom) is det.
reading(Query, Text) :-
    once(phrase(( query(Query), ['.'], notes(Query) ), Parts)),
    atomic_list_concat(Parts, Lower),
    sub_atom(Lower, 0, 1, _, First),
    sub_atom(Lower, 1, _, 0, Rest),
    upcase_atom(First, Capital),
    atom_concat(Capital, Rest, Text).

query(Query) -->
    { Root = Query.from },
    overall(Query.overall),
    selection(Query),
    clause(' where ', condition(Root), ' and ', Query.where),
    ( { Query.by == Query.select } -> [] ; clause(', for each ', term(Root), ' and ', Query.by) ),
    clause(', keeping those where ', condition(Root), ' and ', Query.having),
    clause(', ordered by ', sort_key(Root), ', then ', Query.order),
    cut(Query),
    clause(', joined through ', term(none), ' and ', Query.via).

overall(none) -->
    !.
overall(Op) -->
    { aggregate_words(Op, Words) },
    ( { Op == count } -> [Words, ' these: '] ; [Words, ' of these: '] ).

selection(Query) -->
    { _{from: Root, select: All, by: By} :< Query,
      ( subtract(All, By, Select), Select \== [] -> true ; Select = All )
    },
    (   { Select == [] }
    ->  ( { Query.distinct == true } -> ['the different rows of '] ; ['the rows of '] ),
        [Root]
    ;   { Select == [agg(count, rows(Root), [])] }
    ->  ['the number of ', Root]
    ;   ( { Query.distinct == true ; By == Select } -> ['each different '] ; { Select = [agg(_, _, _)|_] } -> [] ; ['the '] ),
        listed(term(Root), ' and ', Select),
        ( { Select = [Only], related_aggregate(Root, Only) } -> [' for each row of '] ; [' in '] ),
        [Root]
    ).

cut(Query) -->
    (   { Query.limit == none }
    ->  []
    ;   [': the first'],
        ( { Query.limit == 1 } -> [] ; [' ', Query.limit] ),
        clause(' for each ', term(Query.from), ' and ', Query.per),
        (   { Query.ties == true }
        ->  [', and any tied with it']
        ;   { Query.order == [] }
        ->  []
        ;   [' (of equals, the earlier)']
        )
    ).

notes(Query) -->
    { findall(Note, ( note(Query, Format, col(_, Name)), format(atom(Note), Format, [Name]) ), Notes0),
      sort(Notes0, Notes)
    },
    clause(' ', word, ' ', Notes).

note(Query, 'Text such as "n/a" in ~w counts as missing.', col(Table, Name)) :-
    query_term(Query, Term),
    sub_term(col(Table, Name), Term),
    column(col(Table, Name), Facts),
    Facts.gaps == @(true).
note(Query, 'A missing ~w counts as 0.', Column) :-
    query_term(Query, Term),
    sub_term(Part, Term),
    zeroed(Part, Column).
note(Query, 'Values of ~w that differ only in case count as one.', Column) :-
    folded(Query, Column).
note(Query, 'Those of ~w that have none are left out.', col(_, Table)) :-
    memberchk(agg(count, _, _), Query.select),
    Query.having-Query.limit == []-none,
    member(col(Table, Name), Query.by),
    label(Table, col(Table, Name)),
    link(col(Query.from, Own), col(Table, _)),
    column(col(Query.from, Own), Facts),
    table_facts(Table, Whole),
    Facts.different < Whole.rows.

clause(_, _, _, []) -->
    !.
clause(Lead, Rule, Separator, Items) -->
    [Lead],
    listed(Rule, Separator, Items).

listed(Rule, Separator, [Item|Items]) -->
    call(Rule, Item),
    clause(Separator, Rule, Separator, Items).

word(Word) -->
    [Word].

sort_key(Root, Term-Direction) -->
    term(Root, Term),
    ( { Direction == desc } -> [' descending'] ; [' ascending'] ).

term(Root, col(Table, Own)) -->
    { column_name(Root, col(Table, Own), Name) },
    [Name].
term(_, rows(Table)) -->
    [Table].
term(Root, bucket(Unit, Column)) -->
    ( { Unit == month_of_year } -> ['month number'] ; [Unit] ),
    [' of '],
    term(Root, Column).
term(Root, calc(Op, Left, Right)) -->
    term(Root, Left),
    ( { Op == over } -> [' divided by '] ; [' ', Op, ' '] ),
    term(Root, Right).
term(Root, agg(Op, Of, Conditions)) -->
    { aggregate_words(Op, Words) },
    [Words, ' '],
    ( { Of = rows(_), related_aggregate(Root, agg(Op, Of, [])) } -> ['its '] ; [] ),
    term(Root, Of),
    restriction(Of, Conditions).

restriction(_, []) -->
    !.
restriction(Of, Conditions) -->
    { table_of(Of, Table) },
    clause(' (where ', condition(Table), ' and ', Conditions),
    [')'].

aggregate_words(count, 'the number of').
aggregate_words(count_distinct, 'the number of different').
aggregate_words(sum, 'the total').
aggregate_words(mean, 'the average').
aggregate_words(median, 'the median').
aggregate_words(min, 'the lowest').
aggregate_words(max, 'the highest').
aggregate_words(percent, 'the percentage of').

condition(Root, not(Condition)) -->
    ['not ('], condition(Root, Condition), [')'].
condition(Root, any(Conditions)) -->
    ['('], listed(condition(Root), ' or ', Conditions), [')'].
condition(Root, all(Conditions)) -->
    ['('], listed(condition(Root), ' and ', Conditions), [')'].
condition(Root, test(agg(count, rows(Table), Conditions), Op, 0)) -->
    { related_aggregate(Root, agg(count, rows(Table), [])),
      memberchk(Op-Words, [gt-'it has some ', lte-'it has no ', eq-'it has no '])
    },
    [Words, Table],
    restriction(rows(Table), Conditions).
condition(Root, test(Term, Op, Value)) -->
    term(Root, Term),
    { term_kind(Term, Kind), once(op_words(Op, Kind, Words)) },
    [' ', Words],
    (   { memberchk(Op, [is_empty, not_empty]) }
    ->  []
    ;   { is_list(Value) }
    ->  { Op == between -> Separator = ' and ' ; Separator = ', ' },
        clause(' ', value(Root, Kind), Separator, Value)
    ;   [' '],
        value(Root, Kind, Value)
    ).

op_words(Op, date, Words) :-
    memberchk(Op-Words, [gt-'is after', gte-'is on or after', lt-'is before', lte-'is on or before']).
op_words(Op, _, Words) :-
    memberchk(Op-Words, [ eq-is, neq-'is not', gt-'is over', gte-'is at least', lt-'is under', lte-'is at most',
                          between-'is between', in-'is one of', not_in-'is none of', contains-contains,
                          not_contains-'does not contain', starts_with-'starts with', ends_with-'ends with',
                          is_empty-'is empty', not_empty-'is not empty' ]).

value(_, _, scalar(Query)) -->
    ['('], query(Query), [')'].
value(Root, _, term(Term)) -->
    term(Root, Term).
value(_, _, @(Truth)) -->
    [Truth].
value(_, Kind, Value) -->
    ( { atom(Value), Kind \== date } -> ['"', Value, '"'] ; [Value] ).

%!  tables_text(-Text:atom) is det.
%   A line for each table and for each key, from which a model can write a form.
tables_text(Text) :-
    findall(Line, ( table_line(Line) ; key_line(Line) ), Lines),
    atomic_list_concat(Lines, '\n', Text).

table_line(Line) :-
    table_facts(Table, Facts),
    findall(Column, column(col(Table, _), Column), Columns),
    maplist(column_text, Columns, Texts),
    atomic_list_concat(Texts, ', ', Listed),
    format(atom(Line), '~w (~d rows): ~w', [Table, Facts.rows, Listed]).

column_text(Facts, Text) :-
    most_values_told(Most),
    (   Facts.kind == text,
        Facts.different =< Most,
        Facts.different < Facts.filled,
        forall(member(Label, Facts.labels), ( atom_length(Label, Length), Length =< 40 ))
    ->  atomic_list_concat(Facts.labels, '|', About)
    ;   About = Facts.kind
    ),
    format(atom(Text), '~w (~w)', [Facts.name, About]).

key_line(Line) :-
    link(col(Table, Name), col(Parent, Key)),
    format(atom(Line), '~w.~w refers to ~w.~w', [Table, Name, Parent, Key]).
