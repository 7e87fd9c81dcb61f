:- module(question_hazards, [hazard/3]).        % +Query, -Format, -Arguments
:- use_module(library(lists), [last/2, member/2, subtract/3]).
:- use_module(library(occurs), [sub_term/2]).
:- use_module(keys).
:- use_module(lexicon).
:- use_module(parts, [among/2]).
:- use_module(queries).
:- use_module(schema).
:- use_module(times, [calendar_column/3]).

/** <module> Signs that a query's answer would mislead, given what the tables hold, however it was worded */

%!  hazard(+Query:dict, -Format:atom, -Arguments:list) is nondet.
%   The reason not to answer with Query.
hazard(Query, 'Rows whose ~w is "~w" may sum up the others. Say which ~w to keep, or to leave out.', [Name, Label, Name]) :-
    query_term(Query, agg(Op, col(Table, _), _)),
    memberchk(Op, [sum, mean, median, max]),
    listed_text(col(Table, Name), Label, Lower),
    memberchk(Lower, [total, 'grand total', subtotal]),
    \+ sub_term(col(Table, Name), Query).
hazard(Query, 'Say of which year: ~w has several.', [Name]) :-
    sub_term(test(Month, _, _), Query),
    (   Month = bucket(month_of_year, col(Table, Name)),
        column(col(Table, Name), Facts),
        Facts.years \= [Year, Year],
        \+ ( member(Word, Facts.lemmas), dimension(age, Births, reverse), memberchk(Word, Births) ),
        \+ memberchk(bucket(_, col(Table, Name)), Query.by)
    ;   calendar_column(month, Table, Month),
        calendar_column(year, Table, col(Table, Name)),
        column(col(Table, Name), Facts),
        Facts.different > 1,
        \+ sub_term(col(Table, Name), Query)
    ).
hazard(Query, 'The rows are in several currencies. Ask for one ~w, or by ~w.', [Name, Name]) :-
    ( query_term(Query, Term), Term = agg(_, _, _) ; member(Term-_, Query.order) ),
    sub_term(col(Table, Own), Term),
    name_words(col(Table, Own), Words),
    last(Words, Head),
    monetary(Head),
    \+ among(Words, [usd, eur, gbp, base, converted]),
    column(col(Table, Name), Facts),
    memberchk(Facts.lemmas, [[currency], [currency, code], [currency, iso, code]]),
    Facts.different > 1,
    \+ sub_term(col(Table, Name), Query).
hazard(Query, '~w holds words, and their order is not that of the alphabet.', [Name]) :-
    member(col(Table, Name)-_, Query.order),
    findall(Lower, listed_text(col(Table, Name), _, Lower), Labels),
    member(Ends, [[low, high], [small, large], [minor, major], [monday, friday], [january, february], [jan, feb]]),
    subtract(Ends, Labels, []).
hazard(Query, 'Those totals are of different tables. Ask for each on its own.', []) :-
    Query.by == [],
    member(agg(_, Of, _), Query.select),
    table_of(Of, Table),
    Table \== Query.from,
    reaches(Query.from, Table),
    Query.select = [_, _|_].
hazard(Query, 'That may be a total of ratios, or the ratio of two totals. Ask for the two totals.', []) :-
    query_term(Query, agg(sum, calc(over, _, _), _)).
hazard(Query, 'Each ~w would be a group of its own. Say "top 5 by ~w", or "sorted by".', [Name, Name]) :-
    member(col(Table, Name), Query.per),
    additive(col(Table, Name)).
