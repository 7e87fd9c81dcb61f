:- module(turn_faithful, [unfaithful/4]).   % +Turn, +Workflows, +Columns, -Fault
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, member/2, nextto/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../models/saying', [says_value/2]).
:- use_module('../types/english', [singular/2]).
:- use_module(evidence, [measure_word/2]).
:- use_module(figures, [figure_in/2, value_figure/2]).
:- use_module(heeding, [takes/2]).
:- use_module(origins, [leaf/3]).

/** <module> Whether a model's workflows say what the goal does not

The gate holds an answer to its results, so it passes the true figures of a wrong query. These are the plain
ways in which a small model gets one wrong. The module `heeding` sees to what a query leaves out.
*/

%!  unfaithful(+Turn, +Workflows:list(dict), +Columns:list(dict), -Fault:string) is nondet.
%   Workflows contradict the goal, or add to it. An earlier turn or a note may have said what they add.
unfaithful(Turn, Workflows, Columns, Fault) :-
    maplist(get_dict(word), Turn.tokens, Words),
    (   contrary(Words, Workflows, Columns, Format, Arguments)
    ;   Turn.remembers == @(false),
        Turn.notes == [],
        member(Workflow, Workflows),
        unasked(Turn, Words, Workflow, Format, Arguments)
    ),
    format(string(Fault), Format, Arguments).

contrary(Words, Workflows, Columns, "The goal says \"~w ~w\", so group_by needs ~w.", [Lead, Word, Name]) :-
    append(_, [Before, Lead, Word|_], [start|Words]),
    memberchk(Lead, [by, per, each]),
    \+ sub_atom(Before, _, _, 0, ed),   % "Sorted by", "sold by".
    once(( member(Column, Columns), _{name: Name, type: string} :< Column, names(Name, Word) )),
    \+ ( member(Workflow, Workflows), Workflow.measures == [] ),
    \+ ( member(Workflow, Workflows), member(Group, Workflow.group_by), names(Group, Word) ).
contrary(Words, Workflows, _, "The goal says \"~w\", so the order is not ~w.", [Word, Way]) :-
    member(Workflow, Workflows),
    Workflow.limit > 0,
    is_dict(Workflow.sort),
    Workflow.measures \== [],
    get_dict(order, Workflow.sort, Way),
    \+ extreme(Words, Way, _),
    once(extreme(Words, _, Word)).
contrary([how, many|Words], Workflows, _, "The goal asks how many, so measures needs a count.", []) :-
    \+ ( measure(Workflows, Op, Name),
         ( memberchk(Op, [count, count_distinct]) ; Op == sum, tallies(Name, Words) ; Op \== sum ) ),
    once(measure(Workflows, _, _)).
contrary([how, much|_], Workflows, _, "The goal asks how much, which is no count of rows.", []) :-
    once(measure(Workflows, count, _)),
    forall(measure(Workflows, Op, _), Op == count).

%   A word that names nothing may be the user's own for a value: "Europe" for EMEA.
unasked(Turn, Words, Workflow, "The goal does not say ~w for ~w. If it means that all the same, give no workflows.",
        [Value, Name]) :-
    member(Condition, Workflow.where),
    _{column: Name, value: Given} :< Condition,
    leaf(Given, _, Value),
    \+ said(Turn.goal, Words, Value),
    ( value_figure(Value, _) -> true ; Turn.profile.clarity >= 1 ).
unasked(Turn, Words, Workflow, "The goal does not ask for only ~d rows. The limit 0 keeps all.", [Limit]) :-
    _{limit: Limit, measures: Measures, group_by: Groups} :< Workflow,
    _{goal: Goal} :< Turn,
    Limit > 0,
    \+ ( Measures \== [], Groups == [] ),
    (   figure_in(Goal, fig(num(Count, _, _), _)),
        nextto(top, _, Words),
        Count < 1000
    ->  \+ said(Goal, Words, Limit)
    ;   \+ ( figure_in(Goal, fig(Figure, _)), takes(Figure, Limit) ),
        \+ ranks(Words)
    ).
unasked(_, Words, Workflow, "The goal does not ask for the ~w of ~w.", [Op, Name]) :-
    measure([Workflow], Op, Name),
    (   memberchk(Op, [min, max])
    ->  \+ ranks(Words)
    ;   memberchk(Op, [mean, median]),
        \+ ( member(Word, Words), ( measure_word(Op, Word) ; memberchk(Word, [usual, usually, normal, normally]) ) ),
        once(( member(Word, Words), ( measure_word(sum, Word) ; memberchk(Word, [much, many]) ) ))
    ).

measure(Workflows, Op, Name) :-
    member(Workflow, Workflows),
    member(Measure, Workflow.measures),
    _{agg: Op, column: Name} :< Measure.

names(Name, Word) :-
    name_words(Name, Own),
    maplist(singular, [Word|Own], [One|Ones]),
    memberchk(One, Ones).

%   Its total is a number of things.
tallies(Name, Words) :-
    member(Word, [qty, quantity, count, unit, stock|Words]),
    names(Name, Word).

extreme(Words, Way, Word) :-
    nextto(Before, Word, [start|Words]),
    Before \== at,
    member(Way-Extremes, [desc-[most, highest, largest, biggest, greatest], asc-[least, lowest, smallest, fewest]]),
    memberchk(Word, Extremes).

ranks(Words) :-
    member(Word, Words),
    (   singular(Word, One),
        ( measure_word(max, One) ; measure_word(min, One) )
    ;   sub_atom(Word, _, _, 0, est)
    ;   memberchk(Word, [which, who, first, last, peak, range, recent, few, some])
    ),
    !.

said(Goal, Words, Value) :-
    (   says_value(Goal, Value)
    ;   memberchk(Value, [0, 1])        % A flag, or "any".
    ;   figure_in(Goal, fig(Figure, _)),
        takes(Figure, Value)
    ;   value_figure(Value, date(_, _, _)),
        member(Word, Words),
        singular(Word, Period),
        memberchk(Period, [day, week, month, quarter, year, today, yesterday, tomorrow, now, ytd, overdue])
    ;   atom(Value),                    % "Italian" for Italy, and "cancellations" for cancelled.
        name_words(Value, [First|_]),
        sub_atom(First, 0, 4, _, Start),
        member(Word, Words),
        sub_atom(Word, 0, 4, _, Start)
    ),
    !.
