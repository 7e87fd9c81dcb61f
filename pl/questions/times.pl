:- module(question_times,
          [ time_phrase//2,             % +Today, -Time
            time_columns/2,             % +Time, -Candidates
            time_condition/3,           % +Time, +Column, -Condition
            calendar_column/3           % ?Unit, ?Table, ?Column
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(date), [day_of_the_week/2]).
:- use_module(library(lists), [member/2, nth1/3]).
:- use_module(lexicon).
:- use_module(schema).
:- use_module(tokens).

/** <module> Times: "in March 2026", "before Q3", "last month"

A Time is time(Op, Period), with Op one of `during`, `lt`, `lte`, `gt` and `gte`. A Period is
days(First, Last), each a date(Y, M, D), or months(First, Last) of any year.
*/

%!  time_phrase(+Today, -Time)// is nondet.
time_phrase(Today, time(during, Period)) -->
    (   optional([in, during, on, for, of, from, within])
    ;   word(over),
        \+ year(_)
    ),
    \+ ( one_of([[the, last]]), one_of([day, week, month, year]) ),
    optional([the]),
    period(Today, Period).
time_phrase(Today, time(during, Period)) -->            % "in the last month" is not the calendar's
    optional([in, during, for, from, within, over]),
    ( optional([the]), word(past) ; one_of([[the, last]]) ),
    word(Unit),
    { recent(Unit, Today, -1, Period) }.
time_phrase(Today, time(Op, Period)) -->
    { member(Op-Leads, [ lt-[before, [prior, to], [earlier, than]], gt-[after, [later, than]],
                         gte-[since, [on, or, after], [in, or, after], [starting, from], starting],
                         lte-[until, through, [up, to], [on, or, before], [in, or, before], [by, the, end, of]] ])
    },
    one_of(Leads),
    optional([the]),
    period(Today, Period).
time_phrase(Today, time(gte, Period)) -->               % "from 2026-03-01" may be that day, or since
    word(from),
    \+ \+ token(date, _),
    period(Today, Period).
time_phrase(Today, time(Op, Period)) -->
    optional([in, from]),
    period(Today, Period),
    (   one_of([[or, later], [or, after], onward, onwards]), { Op = gte }
    ;   one_of([[or, earlier], [or, before]]), { Op = lte }
    ).
time_phrase(Today, time(during, Period)) -->
    (   one_of([between, from]),
        period(Today, Start),
        one_of([and, to, through, until, -])
    ;   optional([in, for]),
        period(Today, Start),
        one_of([to, through, -])
    ),
    period(Today, End),
    { spanning(Start, End, Period) }.

spanning(days(First, _), days(_, Last), days(First, Last)).
spanning(months(First, _), months(_, Last), months(First, Last)).
spanning(months(Month, _), days(_, Last), days(date(Year, Month, 1), Last)) :-
    Last = date(Year, _, _).

period(_, Period) -->
    optional([year, [the, year], [year, of]]),
    year(Year),
    { months_of(Year, 1, 12, Period) }.
period(_, days(date(Year, 1, 1), date(Last, 12, 31))) -->       % "the 1990s"; "the 1900s" may be a century
    year(Year),
    one_of([s, ['\'', s], ['’', s]]),
    { Year mod 10 =:= 0, Year mod 100 =\= 0, Last is Year + 9 }.
period(Today, Period) -->
    months(First, Last),
    (   optional([of, ',', in]),
        ( year(Year) ; shift(Shift), word(year), { Today = date(Now, _, _), Year is Now + Shift } ),
        { months_of(Year, First, Last, Period) }
    ;   { Period = months(First, Last) }
    ).
period(_, Period) -->
    year(Year),
    months(First, Last),
    { months_of(Year, First, Last, Period) }.
period(_, days(Day, Day)) -->
    token(date, Text),
    { atomic_list_concat(Parts, -, Text), maplist(atom_number, Parts, [Y, M, D]), Day = date(Y, M, D), moved(Day, 0, Day) }.
period(_, Period) -->
    token(code, Text),
    { atomic_list_concat(Parts, -, Text), maplist(atom_number, Parts, [Year, Month]), between(1000, 2200, Year),
      between(1, 12, Month), months_of(Year, Month, Month, Period)
    }.
period(Today, days(Day, Day)) -->
    word(Word),
    { memberchk(Word-Days, [yesterday-(-1), today-0, tomorrow-1]), moved(Today, Days, Day) }.
period(Today, Period) -->
    shift(Shift),
    word(Unit),
    { calendar(Unit, Today, Shift, Period) }.
period(Today, days(date(Year, 1, 1), Today)) -->
    one_of([ytd, [year, to, date], [so, far, this, year]]),
    { Today = date(Year, _, _) }.
period(Today, Period) -->
    ( one_of([last, past]), { Sign = -1 } ; word(next), { Sign = 1 } ),
    whole_number(Count),
    word(Units),
    { Count < 1000, lemma(Units, Unit), Shift is Sign * Count, recent(Unit, Today, Shift, Period) }.

recent(Unit, Today, Shift, days(First, Last)) :-
    later(Unit, Today, Shift, Far),
    ( Shift < 0 -> moved(Far, 1, First), Last = Today ; moved(Today, 1, First), Last = Far ).

year(Year) -->
    [w(Text, Token, _)],
    { Year = Token.value, integer(Year), between(1000, 2200, Year), atom_length(Text, 4) }.

shift(Shift) -->
    word(Word),
    { memberchk(Word-Shift, [last-(-1), previous-(-1), this-0, current-0, next-1]) }.

months(Month, Month) -->
    optional([[month, of]]),
    word(Word),
    { nth1(Month, [january, february, march, april, may, june, july, august, september, october, november, december], Name),
      ( Word == Name -> true ; sub_atom(Name, 0, 3, _, Word) -> true ; Word-Month == sept-9 )
    }.
months(First, Last) -->
    (   word(Word),
        { nth1(Place, [q1, q2, q3, q4], Word), Size = 3 ; nth1(Place, [h1, h2], Word), Size = 6 }
    ;   word(Ordinal),
        { nth1(Place, [first, second, third, fourth], Ordinal) },
        ( word(quarter), { Size = 3 } ; word(half), { Size = 6, Place < 3 } )
    ),
    { Last is Place * Size, First is Last - Size + 1 }.

calendar(year, date(Now, _, _), Shift, Period) :-
    Year is Now + Shift,
    months_of(Year, 1, 12, Period).
calendar(quarter, date(Year, Month, _), Shift, Period) :-
    First is (Month - 1) // 3 * 3 + 1 + 3 * Shift,
    Last is First + 2,
    months_of(Year, First, Last, Period).
calendar(month, date(Year, Now, _), Shift, Period) :-
    Month is Now + Shift,
    months_of(Year, Month, Month, Period).
calendar(week, Today, Shift, days(Monday, Sunday)) :-
    day_of_the_week(Today, Weekday),
    Days is 7 * Shift + 1 - Weekday,
    moved(Today, Days, Monday),
    moved(Monday, 6, Sunday).

later(day, Day0, Days, Day) :-
    moved(Day0, Days, Day).
later(week, Day0, Weeks, Day) :-
    Days is 7 * Weeks,
    moved(Day0, Days, Day).
later(Unit, date(Year0, Month0, Day0), Count, date(Year, Month, Day)) :-
    memberchk(Unit-Months, [month-1, year-12]),
    Moved is Month0 + Count * Months,
    months_of(Year0, Moved, Moved, days(_, date(Year, Month, Most))),
    Day is min(Day0, Most).

%   A month may be before the first or after the twelfth.
months_of(Year, First, Last, days(Start, End)) :-
    month_start(Year, First, Start),
    Next is Last + 1,
    month_start(Year, Next, After),
    moved(After, -1, End).

month_start(Year0, Month0, date(Year, Month, 1)) :-
    Year is Year0 + (Month0 - 1) div 12,
    Month is (Month0 - 1) mod 12 + 1.

moved(date(Year0, Month0, Day0), Days, date(Year, Month, Day)) :-
    date_time_stamp(date(Year0, Month0, Day0, 0, 0, 0, 0, -, -), Stamp0),
    Stamp is Stamp0 + Days * 86400,
    stamp_date_time(Stamp, date(Year, Month, Day, _, _, _, _, _, _), 0).

%!  time_columns(+Time, -Candidates:list(pair)) is det.
%   The columns that can tell whether a row falls in Time. A table's own year and month come before a date beside them.
time_columns(Time, Candidates) :-
    findall(Cost-Column,
            ( \+ ( Time = time(_, days(date(Year, _, _), _)), Year < 1800 ),      % "orders between 1000 and 2000"
              column(Column, _),
              ( kind(Column, date) -> main_date(Column) ; true ),
              time_condition(Time, Column, _),
              ( kind(Column, number), name_words(Column, [Unit]), calendar_unit(Unit) -> Cost = 0 ; Cost = 1 )
            ),
            Candidates).

%!  time_condition(+Time, +Column, -Condition) is semidet.
time_condition(time(Op, Period), Column, Condition) :-
    once(in_period(Period, Op, Column, Condition)).

in_period(days(First, Last), Op, Column, Condition) :-
    kind(Column, date),
    maplist(iso, [First, Last], [Low, High]),
    bounded(Op, Column, Low, High, Condition).
in_period(days(date(First, 1, 1), date(Last, 12, 31)), Op, Column, Condition) :-
    year_column(Column),
    bounded(Op, Column, First, Last, Condition).
in_period(days(First, Last), during, Column, all([test(Column, eq, Year), InMonths|InDays])) :-
    First = date(Year, FirstMonth, FirstDay),
    Last = date(Year, LastMonth, LastDay),
    calendar_column(year, Table, Column),
    calendar_column(month, Table, Month),
    bounded(during, Month, FirstMonth, LastMonth, InMonths),
    (   months_of(Year, FirstMonth, LastMonth, days(First, Last))
    ->  InDays = []
    ;   FirstMonth == LastMonth,
        calendar_column(day, Table, Day),
        bounded(during, Day, FirstDay, LastDay, InDay),
        InDays = [InDay]
    ).
in_period(days(First, Last), Op, Year, Condition) :-
    calendar_column(year, Table, Year),
    calendar_column(month, Table, Month),
    calendar_column(day, Table, Day),
    (   Op == during
    ->  in_order(gte, [Year, Month, Day], First, From),
        in_order(lte, [Year, Month, Day], Last, Until),
        Condition = all([From, Until])
    ;   memberchk(Op-Bound, [lt-First, gte-First, gt-Last, lte-Last]),
        in_order(Op, [Year, Month, Day], Bound, Condition)
    ).
in_period(months(First, Last), Op, Column, Condition) :-
    ( kind(Column, date) -> Month = bucket(month_of_year, Column) ; calendar_column(month, _, Column), Month = Column ),
    bounded(Op, Month, First, Last, Condition).

in_order(Op, [Year, Month, Day], date(Y, M, D), any([test(Year, Strict, Y), InYear, InMonth])) :-
    memberchk(Op-Strict, [lt-lt, lte-lt, gt-gt, gte-gt]),
    InYear = all([test(Year, eq, Y), test(Month, Strict, M)]),
    InMonth = all([test(Year, eq, Y), test(Month, eq, M), test(Day, Op, D)]).

%!  calendar_column(?Unit:atom, ?Table:atom, ?Column) is nondet.
calendar_column(Unit, Table, col(Table, Name)) :-
    kind(col(Table, Name), number),
    name_words(col(Table, Name), [Unit]).

iso(date(Year, Month, Day), Text) :-
    format(atom(Text), '~|~`0t~d~4+-~|~`0t~d~2+-~|~`0t~d~2+', [Year, Month, Day]).

bounded(during, Term, Low, High, Condition) :-
    ( Low == High -> Condition = test(Term, eq, Low) ; Condition = test(Term, between, [Low, High]) ).
bounded(Op, Term, Low, High, test(Term, Op, Bound)) :-
    memberchk(Op-Bound, [lt-Low, gte-Low, gt-High, lte-High]).
