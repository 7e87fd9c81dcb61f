:- module(prism_charts,
          [ wish/3,                     % +Goal, +Columns, -Wish
            design/5                    % +Mesh, +Wish, +Columns, +Rows, -Design
          ]).
:- use_module(library(apply), [exclude/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2, reverse/2]).
:- use_module('../../kernel/prism', [prism_limit/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module(columns, [column/3, having_role/3, named/4, period/2, role/2]).

/** <module> Which chart suits a goal and a table

wish/3 parts the words about the picture from the question about the data. design/5 then chooses the form and
gives each column its place. An empty atom stands for "none", in both.
*/

%!  wish(+Goal:atom, +Columns:list(dict), -Wish:dict) is det.
%   Wish has the `form` asked for, the columns `named`, whether it is `timed`, and the `question` that the data
%   must first answer. There is no question if Goal does no more than name columns.
wish(Goal, Columns, _{form: Form, named: Names, timed: @(Timed), question: Question}) :-
    split_string(Goal, " \t\n", " \t\n", Tokens0),
    exclude(==(""), Tokens0, Tokens1),
    framing(Tokens1, Columns, Before, Tokens2),
    ending(Tokens2, Columns, After, Tokens),
    append(Before, After, Framing),
    atomic_list_concat(Tokens, ' ', Asked),
    name_words(Asked, Words),
    named(Words, Columns, Names, Rest),
    append(Framing, Rest, Loose),
    (   member(Word, Loose),
        form_word(Word, Form),
        ( memberchk(Word, Framing) ; linking(Word) )
    ->  true
    ;   Form = ''
    ),
    ( member(Timing, Loose), timing(Timing) -> Timed = true ; Timed = false ),
    ( exclude(linking, Rest, []) -> Question = '' ; Question = Asked ).

%   The tokens at the start that are about the picture: "draw a bar chart of".
framing([Token|Tokens], Columns, Framing, Rest) :-
    name_words(Token, Words),
    named(Words, Columns, [], _),
    forall(member(Word, Words), ( pictorial(Word) ; filler(Word) )),
    !,
    append(Words, Framing1, Framing),
    framing(Tokens, Columns, Framing1, Rest).
framing(Tokens, _, [], Tokens).

%   Those at the end: "as a pie". "Where product is Pie" has a value there, and is left whole.
ending(Tokens0, Columns, Framing, Tokens) :-
    reverse(Tokens0, Backward0),
    framing(Backward0, Columns, Framing, Backward),
    member(Word, Framing),
    memberchk(Word, [as, chart, graph, plot, histogram, heatmap]),
    !,
    reverse(Backward, Tokens).
ending(Tokens, _, [], Tokens).

pictorial(Word) :- form_word(Word, _).
pictorial(Word) :- memberchk(Word, [chart, graph, plot, diagram, draw, show, showing, visualize, visualise]).

filler(Word) :- memberchk(Word, [a, an, the, of, as, in, me, make, create, please, simple, this, data]).

linking(Word) :- filler(Word).
linking(Word) :- timing(Word).
linking(Word) :- memberchk(Word, [by, per, and, for, each, over, across, vs, versus, against, distribution]).

timing(Word) :- memberchk(Word, [time, trend, trends]).

form_word(Word, Form) :-
    member(Form-Words,
           [ bar-[bar, bars, column], line-[line, lines], area-[area], scatter-[scatter, scatterplot],
             pie-[pie, donut], histogram-[histogram, distribution], heatmap-[heatmap]
           ]),
    memberchk(Word, Words).

%!  design(+Mesh:atom, +Wish:dict, +Columns:list(dict), +Rows:nonneg, -Design:dict) is det.
%   Wish may also fix `x`, `y` (a list) and `series`. Design has those three, and `form`, `axis` (time, number,
%   ordered or category), `sideways` and the `bucket` of dates; or else a `refusal`. With no `y`, rows are counted.
design(Mesh, Wish, Columns, Rows, Design) :-
    catch(designed(Mesh, Wish, Columns, Rows, Design), refusal(Why), Design = _{refusal: Why}).

designed(Mesh, Wish, Columns, Rows, Design) :-
    _{form: Asked, x: X0, y: Ys0, series: Series0} :< Wish,
    findall(Column, ( member(Name, Wish.named), column(Name, Columns, Column) ), Named),
    append([[X0, Series0], Ys0], Fixed),
    free(Named, Fixed, Near),
    free(Columns, Fixed, Far),
    Choice = choice(Mesh, Rows, Near, Far),
    required(along(X0, Wish, Columns, Choice, X), "No column can go along the axis of that chart: give `x`."),
    form(Asked, X, Ys0, Choice, Form),
    measures(Form, Ys0, X, Choice, Ys),
    series(Series0, Form, X, Ys, Columns, Choice, Series),
    possible(Mesh, Form, X, Ys, Series),
    axis(Form, X, Axis),
    bucket(Mesh, Form, X, Series, Rows, Bucket),
    ( Form == bar -> sideways(Mesh, Axis, X, Sideways) ; Sideways = false ),
    ( Series == none -> SeriesName = '' ; SeriesName = Series.name ),
    ( Bucket == '' -> Axis1 = Axis ; Axis1 = ordered ),
    Design = _{form: Form, x: X.name, y: Ys, series: SeriesName, axis: Axis1, bucket: Bucket, sideways: @(Sideways)}.

required(Goal, Why) :-
    (   call(Goal)
    ->  true
    ;   throw(refusal(Why))
    ).

free(Columns, Taken, Free) :-
    exclude(taken(Taken), Columns, Free).

taken(Names, Column) :-
    memberchk(Column.name, Names).

%   A column with one of Roles. Those that the goal names come first.
candidate(Roles, choice(_, _, Near, Far), Column) :-
    ( Columns = Near ; Columns = Far ),
    having_role(Roles, Columns, Those),
    member(Column, Those).

along(Name, _, Columns, _, X) :-
    Name \== '',
    !,
    column(Name, Columns, X).
along(_, Wish, _, Choice, X) :-
    Wish.form == histogram,
    !,
    candidate([measure], Choice, X).
along(_, Wish, _, Choice, X) :-
    Choice = choice(_, _, Near, _),
    having_role([measure], Near, [_, X|_]),             % "Price against weight".
    ( Wish.form == scatter ; Wish.timed == @(false), having_role([time, category], Near, []), Wish.form == '' ).
along(_, Wish, _, Choice, X) :-
    Wish.form == scatter,
    !,
    candidate([measure, time], Choice, X).
along(_, Wish, _, Choice, X) :-
    Choice = choice(Mesh, Rows, Near, Far),
    (   having_role([time], Near, [X|_])
    ;   Wish.timed == @(true),
        candidate([time], Choice, X)
    ;   having_role([category], Near, [X|_])
    ;   \+ memberchk(Wish.form, [bar, pie]),
        candidate([time], Choice, X)
    ;   prism_limit(Mesh, categories, Most),
        having_role([category], Far, Categories),
        member(X, Categories),
        between(2, Most, X.distinct)
    ;   candidate([time, category], Choice, X),
        ( X.distinct > 1 ; Rows =< 1 )
    ;   candidate([measure, time, category], Choice, X)
    ).

form('', X, Ys, Choice, Form) :-
    !,
    role(X, Role),
    (   Role == time
    ->  Form = line
    ;   Role \== measure
    ->  Form = bar
    ;   ( Ys \== [] ; candidate([measure], Choice, Y), Y.name \== X.name )
    ->  Form = scatter
    ;   Form = histogram
    ).
form(Form, _, _, _, Form).

measures(histogram, _, _, _, []) :-
    !.
measures(_, [], X, Choice, Names) :-
    !,
    Choice = choice(_, _, Near, _),
    having_role([measure], Near, Named0),
    free(Named0, [X.name], Named),
    (   Named == [],
        candidate([measure], Choice, Y),
        Y.name \== X.name
    ->  Names = [Y.name]
    ;   maplist(get_dict(name), Named, Names)
    ).
measures(_, Names, _, _, Names).

%   A second dimension that the goal names, or the only other one that the table has.
series(Name, _, _, _, Columns, _, Series) :-
    column(Name, Columns, Series),
    Name \== '',
    !.
series(_, Form, X, Ys, _, choice(Mesh, _, Near, Far), Series) :-
    \+ memberchk(Form, [pie, histogram]),
    Ys \= [_, _|_],
    (   having_role([category, time], Near, Named),
        member(Series, Named),
        Series.name \== X.name
    ;   having_role([category, time], Far, Dimensions),
        free(Dimensions, [X.name], [Series]),
        ( Form == heatmap ; Near == [], prism_limit(Mesh, series, Most), between(2, Most, Series.distinct) )
    ),
    !.
series(_, _, _, _, _, _, none).

possible(Mesh, Form, X, Ys, Series) :-
    prism_limit(Mesh, series, Most),
    prism_limit(Mesh, categories, Rows),
    (   impossible(Form, X, Ys, Series, Most, Rows, Format, Arguments)
    ->  format(atom(Why), Format, Arguments),
        throw(refusal(Why))
    ;   true
    ).

impossible(scatter, _, [], _, _, _, "A scatter needs two columns of numbers.", []).
impossible(heatmap, _, _, none, _, _, "A heatmap needs two dimensions: give `x` and `series`.", []).
impossible(heatmap, _, _, Series, _, Most, "A heatmap has at most ~D rows, and ~w has ~D values.",
           [Most, Name, Count]) :-
    _{name: Name, distinct: Count} :< Series,
    Count > Most.
impossible(Form, _, _, Series, _, _, "A ~w has no `series`.", [Form]) :-
    memberchk(Form, [pie, histogram]),
    Series \== none.
impossible(Form, _, [_, _|_], Series, _, _, "That chart shows one column of values: give one `y`.", []) :-
    ( Form == pie ; Series \== none ).
impossible(pie, X, _, _, Most, _, "A pie has at most ~D slices, and ~w has ~D values. Ask for a bar chart.",
           [Most, Name, Count]) :-
    _{name: Name, distinct: Count} :< X,
    Count > Most.
impossible(Form, _, _, Series, Most, _,
           "A chart has at most ~D colours, and ~w has ~D values. Filter it, or ask for a heatmap.",
           [Most, Name, Count]) :-
    Form \== heatmap,
    Series \== none,
    _{name: Name, distinct: Count} :< Series,
    Count > Most.

axis(Form, X, Axis) :-
    role(X, Role),
    (   memberchk(Form, [bar, pie, heatmap])
    ->  ( memberchk(Role, [time, measure]) -> Axis = ordered ; Axis = category )
    ;   X.kind == date, Form \== histogram
    ->  Axis = time
    ;   ( Role == measure ; Form == histogram ; X.kind == number, X.distinct > 30 )
    ->  Axis = number
    ;   Role == time
    ->  Axis = ordered
    ;   Axis = category
    ).

%   Dates that repeat are events to be summed. Dates that do not are already a series.
bucket(Mesh, Form, X, Series, Rows, Bucket) :-
    prism_limit(Mesh, dates, Most),
    ( Series == none -> Lines = 1 ; Lines = Series.distinct ),
    (   X.kind == date,
        Form \== scatter,
        X.distinct > Most,
        ( Rows > X.distinct * Lines ; memberchk(Form, [bar, heatmap]) )
    ->  period(X, Bucket)
    ;   Bucket = ''
    ).

sideways(Mesh, Axis, X, Sideways) :-
    prism_limit(Mesh, upright, Most),
    (   Axis == category,
        (   X.distinct > Most
        ;   member(Value, X.get(values, [])),           % Its labels would not fit side by side.
            atom(Value),
            atom_length(Value, Length),
            Length * X.distinct > 90
        )
    ->  Sideways = true
    ;   Sideways = false
    ).
