:- module(phrases, [timing/2]).         % +Text, -Timing
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(dcg/basics), [blanks//0, digits//1]).
:- use_module(library(lists), [member/2, nth1/3, numlist/3]).

/** <module> Times in plain English

Every word must be accounted for, so a phrase is never read in part.
*/

%!  timing(+Text:text, -Timing:dict) is det.
%   Timing has one of: `every` or `after`, in seconds; `cron`; `once`, a cron line whose first time is meant,
%   with `days` from today if it names the day so; or `refused`, which says why.
timing(Text, Timing) :-
    string_lower(Text, Lower),
    string_codes(Lower, Codes),
    once(phrase(tokens(All), Codes)),
    exclude(==(the), All, Tokens),
    (   phrase(timed(Read), Tokens)
    ->  settled(Read, Timing)
    ;   Timing = _{refused: "It is not a time that horncell reads."}
    ).

tokens(Tokens) -->
    blanks,
    (   token(Token)
    ->  { Tokens = [Token|Rest] },
        tokens(Rest)
    ;   { Tokens = [] }
    ).

token(n(Number, Padded)) -->
    digits([First|Rest]),
    !,
    { number_codes(Number, [First|Rest]),
      ( First == 0'0 -> Padded = true ; Padded = false )
    }.
token(am) --> "a.m.", !.
token(pm) --> "p.m.", !.
token(Word) --> letters([First|Rest]), !, { atom_codes(Word, [First|Rest]) }.
token(Mark) --> [Code], { char_code(Mark, Code) }.

letters([Code|Codes]) --> [Code], { between(0'a, 0'z, Code) }, !, letters(Codes).
letters([]) --> [].

timed(every(Seconds)) --> every, span(Seconds).
timed(every(Seconds)) --> [Word], { memberchk(Word-Seconds, [hourly-3600, daily-86400, weekly-604800]) }.
timed(after(Seconds)) --> [in], span(Seconds).
timed(on(Days, Part, Clocks)) --> days(Days, Part), maybe(at), listed(clock, Clocks).
timed(on(Days, Part, Clocks)) --> maybe(at), listed(clock, Clocks), days(Days, Part).
timed(unclear("It does not say on which day, or whether it repeats.")) --> maybe(at), clock(_).
timed(unclear("It does not say at what time of day.")) --> days(_, _).

every --> [every] ; [each].

maybe(Word) --> [Word] ; [].

span(Seconds) -->
    count(Count),
    [Word],
    { member(Unit-Words, [ 1-[s, sec, secs, second, seconds], 60-[m, min, mins, minute, minutes],
                           3600-[h, hr, hrs, hour, hours], 86400-[d, day, days], 604800-[w, week, weeks] ]),
      memberchk(Word, Words),
      Seconds is Count * Unit
    }.

count(Count) --> [n(Count, _)].
count(Count) --> [Word], { nth1(Count, [one, two, three, four, five, six, seven, eight, nine, ten], Word) }.
count(1) --> [a] ; [an] ; [].

%   Days is repeats(DaysOfMonth, DaysOfWeek), as cron's fields, or once(DaysFromToday) or next(DayOfWeek).
days(repeats(*, *), any) --> every, [day] ; [daily].
days(repeats(*, *), Part) --> every, part(Part), { Part \== any }.
days(repeats(*, *), night) --> [nightly].
days(repeats(*, Field), Part) --> every, listed(weekdays(_), Lists), part(Part), { field(Lists, Field) }.
days(repeats(*, Field), any) --> maybe(on), listed(weekdays(plural), Lists), { field(Lists, Field) }.
days(repeats(Field, *), any) --> monthly, [on], listed(date, Lists), { field(Lists, Field) }.
days(repeats(Field, *), any) --> maybe(on), listed(date, Lists), [of], ( monthly ; [month] ), { field(Lists, Field) }.
days(once(0), any) --> [today].
days(once(0), night) --> [tonight].
days(once(1), Part) --> [tomorrow], part(Part).
days(next(Day), Part) --> maybe(on), weekdays(singular, [Day]), part(Part).

monthly --> every, [month] ; [monthly].

part(Part) --> [Part], { memberchk(Part, [morning, afternoon, evening, night]) }.
part(any) --> [].

date([Day]) --> [n(Day, _), Suffix], { memberchk(Suffix, [st, nd, rd, th]) }, maybe(day).
date([1]) --> [first], maybe(day).
date(['L']) --> [last, day].

weekdays(_, Days) -->
    weekday(_, From), ( [to] ; [through] ; [-] ), weekday(_, To),
    { From < To, numlist(From, To, Days) }.
weekdays(Number, [Day]) --> weekday(Number, Day).
weekdays(Number, Days) -->
    [Word],
    { atom(Word), member(Name-Days, [weekday-[1, 2, 3, 4, 5], weekend-[6, 7]]), inflected(Name, Number, Word) }.

weekday(Number, Day) -->
    [Word],
    { atom(Word),
      nth1(Day, [monday, tuesday, wednesday, thursday, friday, saturday, sunday], Name),
      ( inflected(Name, Number, Word) ; Number = singular, sub_atom(Name, 0, 3, _, Word) )
    }.

inflected(Name, singular, Name).
inflected(Name, plural, Word) :-
    atom_concat(Name, s, Word).

:- meta_predicate listed(3, -, ?, ?).
listed(Item, [First|Rest]) -->
    call(Item, First),
    (   ( [','], maybe(and) ; [and] ),
        listed(Item, Rest)
    ;   { Rest = [] }
    ).

field(Lists, Field) :-
    setof(Item, List^( member(List, Lists), member(Item, List) ), Items),
    atomic_list_concat(Items, ',', Field).

clock(clock(12, 0, exact)) --> [noon] ; [midday].
clock(clock(0, 0, exact)) --> [midnight].
clock(clock(Hour, Minute, How)) -->
    [n(Hour, Padded)],
    ( [:, n(Minute, Zero)], { Minute > 9 ; Zero == true } ; { Minute = 0 } ),
    { Hour < 24, Minute < 60 },
    (   [How],
        { memberchk(How, [am, pm]), between(1, 12, Hour) }
    ;   { ( Padded == true ; Hour > 12 ) -> How = exact ; How = bare }
    ).

settled(every(Seconds), _{every: Seconds}).
settled(after(Seconds), _{after: Seconds}).
settled(unclear(Why), _{refused: Why}).
settled(on(Days, Part, Clocks), Timing) :-
    (   \+ maplist(hour(Days, Part), Clocks, _)
    ->  Timing = _{refused: "Its time of day can be read in two ways: say am or pm, and for the night, which day."}
    ;   Clocks = [clock(_, Minute, _), _|_],
        ( Days \= repeats(_, _) ; member(clock(_, Other, _), Clocks), Other \== Minute )
    ->  Timing = _{refused: "Those times need a schedule each."}
    ;   once(maplist(hour(Days, Part), Clocks, Hours)),
        Clocks = [clock(_, Minute, _)|_],
        field([Hours], Field),
        dated(Days, Minute, Field, Timing)
    ).

dated(repeats(Dates, Weekdays), Minute, Hours, _{cron: Line}) :-
    atomic_list_concat([Minute, Hours, Dates, *, Weekdays], ' ', Line).
dated(once(Days), Minute, Hour, _{once: Line, days: Days}) :-
    atomic_list_concat([Minute, Hour, *, *, *], ' ', Line).
dated(next(Day), Minute, Hour, _{once: Line}) :-
    atomic_list_concat([Minute, Hour, *, *, Day], ' ', Line).

%   A bare hour is read only where one of its two readings is usual. "Friday night at 1am" is on Saturday.
hour(Days, Part, clock(Written, _, How), Hour) :-
    (   How == bare
    ->  Morning is Written mod 12,
        Evening is Morning + 12,
        member(Hour, [Morning, Evening])
    ;   How == exact
    ->  Hour = Written
    ;   ( How == am -> Hour is Written mod 12 ; Hour is Written mod 12 + 12 )
    ),
    (   Part == any
    ->  ( How \== bare ; between(7, 12, Hour) )
    ;   memberchk(Part-From-To, [morning-1-11, afternoon-12-18, evening-16-23, night-18-23]),
        between(From, To, Hour)
    ;   Part == night,
        Days == repeats(*, *),
        Hour < 6
    ).
