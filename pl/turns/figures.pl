:- module(turn_figures,
          [ lexed/2,                    % +Text, -Tokens
            figure_in/2,                % +Text, -Token
            value_figure/2,             % +Value, -Figure
            states/2,                   % +Figure, +Value
            allows/3                    % +Said, +Hedge, +Known
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2]).

/** <module> Prose as words and figures

A token is w(Word, Written) with Word in lower case, p(Char), `nl`, or fig(Figure, Written). A Figure is:

  - num(Value, Unit, Kind): Value is exact, Unit is the worth of its last digit, and Kind is `plain`, `money`
    or `percent`. "$1.2M" is num(1200000, 100000, money).
  - date(Year, Month, Day): a part that is not stated is `any`, and a quarter is the Month q(N).
*/

%!  lexed(+Text:text, -Tokens:list) is det.
lexed(Text, Tokens) :-
    atom_codes(Text, Codes),
    tokens(Codes, 0'\s, Tokens).

tokens([], _, []).
tokens([Code|Codes], Before, Tokens) :-
    (   Code == 0'\n
    ->  Tokens = [nl|More], Rest = Codes, Last = Code
    ;   code_type(Code, csymf),
        word(Word, Written, [Code|Codes], Rest),
        \+ begins_figure(Word)
    ->  Tokens = [w(Word, Written)|More], Last = 0'a
    ;   ( code_type(Code, space) ; memberchk(Code, [0'_, 0'*, 0'`, 0xA0]) )
    ->  Tokens = More, Rest = Codes, Last = 0'\s
    ;   figure(Before, Figure, [Code|Codes], Rest)
    ->  upto(Rest, [Code|Codes], Taken),
        atom_codes(Written, Taken),
        Tokens = [fig(Figure, Written)|More], Last = 0'0
    ;   word(Word, Written, [Code|Codes], Rest)
    ->  Tokens = [w(Word, Written)|More], Last = 0'a
    ;   char_code(Char, Code),
        Tokens = [p(Char)|More], Rest = Codes, Last = Code
    ),
    tokens(Rest, Last, More).

%   Most words do not, and are spared the grammar of figures.
begins_figure(Word) :-
    (   small_number(Word, _)
    ;   month_name(Word, _)
    ;   memberchk(Word, [a, minus, negative, q1, q2, q3, q4])
    ),
    !.

upto(Rest, Codes, Taken) :-
    (   same_term(Rest, Codes)
    ->  Taken = []
    ;   Codes = [Code|Later],
        Taken = [Code|More],
        upto(Rest, Later, More)
    ).

figure(_, Date) --> date(Date), !.
figure(Before, num(Value, Unit, Kind)) -->
    sign(Before, Sign0), currency(Kind0), sign(Before, Sign),
    amount(Before, Amount, Unit0),
    scale(Scale),
    percent(Kind0, Kind),
    { Value is Sign0 * Sign * Amount * Scale, Unit is Unit0 * Scale }.

sign(Before, -1) --> [Code], { memberchk(Code, [0'-, 0x2212]), \+ code_type(Before, alnum), Before \== 0'% }, !.
sign(_, -1) --> word(Word, _), { memberchk(Word, [minus, negative]) }, " ", !.
sign(_, 1) --> [].

currency(money) --> [Code], { memberchk(Code, [0'$, 0xA3, 0xA5, 0x20AC, 0x20B9]) }, !.
currency(plain) --> [].

amount(_, Value, Unit) -->
    digits(First), !, thousands(First, Whole),
    (   ".", digits(Fraction) -> [] ; { Fraction = [] } ),
    { decimal(Whole, Fraction, Value0, Unit0) },
    exponent(Power),
    { Value is Value0 * Power, Unit is Unit0 * Power }.
amount(Before, Value, Unit) -->
    ".", { \+ code_type(Before, alnum) }, digits(Fraction), !,
    { decimal(`0`, Fraction, Value, Unit) }.
amount(_, Value, 1) -->
    spelled(Value).

decimal(Whole, Fraction, Value, Unit) :-
    append(Whole, Fraction, Digits),
    length(Digits, Length),
    Length =< 60,                       % More is a code.
    number_codes(Scaled, Digits),
    length(Fraction, Places),
    Unit is 1 rdiv 10^Places,
    Value is Scaled * Unit.

thousands(Digits0, Digits) -->
    [Mark], { memberchk(Mark, [0',, 0x202F, 0x2009]) }, digits([A, B, C]), !,
    { append(Digits0, [A, B, C], Digits1) },
    thousands(Digits1, Digits).
thousands(Digits, Digits) --> [].

exponent(Power) -->
    ( "e" ; "E" ), ( "-" -> { Base is 1 rdiv 10 } ; ( "+" -> [] ; [] ), { Base = 10 } ), whole(1-2, Places), !,
    { Power is Base^Places }.
exponent(1) --> [].

scale(Scale) --> ( " " -> [] ; [] ), word(Word, _), { magnitude(Word, Scale) }, !.
scale(Scale) --> word(Word, _), { memberchk(Word-Scale, [k-1000, m-1000000, b-1000000000]) }, !.
scale(1) --> [].

magnitude(dozen, 12).
magnitude(hundred, 100).
magnitude(thousand, 1000).
magnitude(million, 1000000).
magnitude(mn, 1000000).
magnitude(billion, 1000000000).
magnitude(bn, 1000000000).
magnitude(trillion, 1000000000000).

percent(_, percent) --> ( " " -> [] ; [] ), ( "%" ; word(percent, _) ; word(per, _), " ", word(cent, _) ), !.
percent(Kind, Kind) --> [].

%   A last "thousand" or "million" is left for scale//1, so that it sets the precision.
spelled(Value) -->
    hundreds(First),
    (   gap, word(Word, _), { magnitude(Word, Scale), Scale >= 1000 }, joint, spelled_whole(Rest), { Rest < Scale }
    ->  { Value is First * Scale + Rest }
    ;   { Value = First }
    ).
spelled(1) -->
    word(a, _), \+ \+ ( " ", word(Word, _), { magnitude(Word, _) } ).

spelled_whole(Value) --> spelled(Value0), scale(Scale), { Value is Value0 * Scale }.

hundreds(Value) -->
    small(First),
    (   gap, word(hundred, _)
    ->  ( joint, small(Rest) -> [] ; { Rest = 0 } ),
        { Value is First * 100 + Rest }
    ;   { Value = First }
    ).

small(Value) -->
    word(Word, _),
    { small_number(Word, First) },
    ( { First >= 20 }, gap, small(Ones), { between(1, 9, Ones) } -> { Value is First + Ones } ; { Value = First } ).

small_number(Word, Value) :-
    get_dict(Word, _{ zero: 0, one: 1, two: 2, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9, ten: 10,
                      eleven: 11, twelve: 12, thirteen: 13, fourteen: 14, fifteen: 15, sixteen: 16, seventeen: 17,
                      eighteen: 18, nineteen: 19, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, seventy: 70,
                      eighty: 80, ninety: 90 }, Value).

gap --> ( " " ; "-" ), !.
joint --> ( " and " ; " " ), !.

date(date(Year, Month, Day)) -->
    whole(4-4, Year), "-",
    (   "Q", whole(1-1, Quarter)
    ->  { Month = q(Quarter), Day = any }
    ;   whole(2-2, Month), { between(1, 12, Month) },
        ( "-", whole(2-2, Day) -> clock ; { Day = any } )
    ).
date(date(Year, Month, Day)) -->
    whole(1-2, First), "/", whole(1-2, Second), "/", whole(4-4, Year),
    { First > 12 -> Day-Month = First-Second ; Month-Day = First-Second }.
date(date(Year, Month, Day)) -->
    day(Day), " ", ( "of " -> [] ; [] ), month(Month), year(Year).
date(date(Year, Month, Day)) -->
    \+ "May I", month(Month),
    ( " ", day(Day), \+ ( ( "," ; "." ), digits(_) ), \+ word(_, _) -> [] ; { Day = any } ),
    year(Year).
date(date(Year, q(Quarter), any)) -->
    "Q", whole(1-1, Quarter), { between(1, 4, Quarter) }, \+ word(_, _), year(Year).

clock --> "T", digits(_), !, rest_of_clock.
clock --> [].

rest_of_clock --> [Mark], { memberchk(Mark, `:.+-`) }, digits(_), !, rest_of_clock.
rest_of_clock --> ( "Z" -> [] ; [] ).

day(Day) --> whole(1-2, Day), { between(1, 31, Day) }, ( ( "st" ; "nd" ; "rd" ; "th" ) -> [] ; [] ).

year(Year) --> ( ", " ; " of " ; " " ), whole(4-4, Year), { between(1800, 2200, Year) }, !.
year(any) --> [].

month(Month) -->
    word(Word, Written),
    { Word \== Written, month_name(Word, Month) }.

month_name(Word, Month) :-
    get_dict(Word, _{ january: 1, february: 2, march: 3, april: 4, may: 5, june: 6, july: 7, august: 8, september: 9,
                      october: 10, november: 11, december: 12, jan: 1, feb: 2, mar: 3, apr: 4, jun: 6, jul: 7, aug: 8,
                      sep: 9, sept: 9, oct: 10, nov: 11, dec: 12 }, Month).

whole(Fewest-Most, Value) -->
    digits(Digits),
    { length(Digits, Length), between(Fewest, Most, Length), number_codes(Value, Digits) }.

digits([Digit|Digits]) -->
    [Digit], { between(0'0, 0'9, Digit) },
    ( digits(More) -> { Digits = More } ; { Digits = [] } ).

word(Word, Written) -->
    letters(Codes),
    { atom_codes(Written, Codes), downcase_atom(Written, Word0), Word = Word0 }.

letters([Code|Codes]) -->
    [Code], { code_type(Code, alnum) },
    ( letters(More) -> { Codes = More } ; { Codes = [] } ).

%!  figure_in(+Text:text, -Token) is nondet.
figure_in(Text, fig(Figure, Written)) :-
    lexed(Text, Tokens),
    member(fig(Figure, Written), Tokens).

%!  value_figure(+Value, -Figure) is semidet.
%   Value, a JSON value, is a number, or text that is one figure and nothing else.
value_figure(Value, Figure) :-
    (   number(Value)
    ->  Value < 1.0e100, Value > -1.0e100,
        Exact is rationalize(Value),
        Figure = num(Exact, 0, plain)
    ;   atomic(Value),
        Value \== [],
        lexed(Value, [fig(Figure, _)])
    ).

%!  states(+Figure, +Value:number) is semidet.
%   Figure is exactly Value, or is Value as a percentage.
states(num(Said, _, Kind), Value) :-
    value_figure(Value, num(Exact, _, _)),
    ( Said =:= Exact -> true ; Kind == percent, Said =:= 100 * Exact ).

%!  allows(+Said, +Hedge:oneof([none, about, over, under]), +Known) is semidet.
%   The figure Said is a fair way to write Known: the same, or rounded at its last digit by at most 5%.
%   After a hedge, zeros at its end count as rounding.
allows(date(Year0, Month0, Day0), _, date(Year, Month, Day)) :-
    maplist(part_allows, [Year0, Month0, Day0], [Year, Month, Day]).
allows(num(Year, 1, plain), _, date(Year, _, _)).
allows(num(Said, _, _), none, num(Known, _, _)) :-       % A float that is written out in full.
    \+ integer(Known),
    catch(float(Said) =:= float(Known), error(evaluation_error(_), _), fail).
allows(num(Said, Unit0, _), Hedge, num(Known, _, _)) :-
    ( Hedge == none -> Unit = Unit0 ; rounded_at(Said, Unit0, Unit) ),
    Error is Known - Said,
    (   Hedge == over
    ->  Error > 0, Error < Unit
    ;   Hedge == under
    ->  Error < 0, Error > -Unit
    ;   2 * abs(Error) =< Unit
    ),
    ( Unit0 < 1 -> Said * Known >= 0 ; 20 * abs(Error) =< abs(Known) ).

part_allows(Said, Known) :-
    (   ( Said == any ; Said == Known )
    ->  true
    ;   Said = q(Quarter),
        integer(Known),
        Quarter =:= (Known + 2) // 3
    ).

rounded_at(Value, Unit0, Unit) :-
    Larger is 10 * Unit0,
    Tens is Value rdiv Larger,
    (   Value =\= 0, integer(Tens)
    ->  rounded_at(Value, Larger, Unit)
    ;   Unit = Unit0
    ).
