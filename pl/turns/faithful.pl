:- module(turn_faithful,
          [ faults/4,                   % +Asked, +Forms, +Tables, -Faults
            step_faults/3               % +Asked, +Results, -Faults
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, list_to_set/2, member/2, nextto/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../questions/lexicon', [lemma/2]).
:- use_module('../types/english', [negation/1]).
:- use_module(additions).
:- use_module(cues).
:- use_module(evidence, [measure_word/2]).
:- use_module(figures, [states/2]).
:- use_module(heeding, [unheeded/4]).
:- use_module(workflows, [steps_form/2]).

/** <module> Whether a model's query says what its goal does

The gate holds an answer to its results, so it passes the true figures of a wrong query. A query is wrong if it
leaves out something of the goal (the module `heeding`), adds to it (`additions`), or contradicts it.
*/

most_inferences(20_000_000).

%!  faults(+Asked:dict, +Forms:list(dict), +Tables:list(dict), -Faults:list(string)) is det.
%   All that is to be sent back to the model. The arguments are those of unasked/4.
faults(Asked, Forms, Tables, Faults) :-
    found(Fault, fault(Asked, Forms, Tables, Fault), Faults).

%!  step_faults(+Asked:dict, +Results:list(dict), -Faults:list(string)) is det.
%   Likewise for the steps of a loop, which are too free in form to be seen to contradict the goal.
step_faults(Asked, Results, Faults) :-
    maplist(get_dict(args), Results, Query),
    steps_form(Results, Form),
    findall(Table, ( member(Table, Results), Table.kind == acquire ), Tables),
    found(Fault, ( unheeded(Asked, Query, Results, Fault) ; unasked(Asked, [Form], Tables, Fault) ), Faults).

:- meta_predicate found(?, 0, -).
found(Fault, Goal, Faults) :-
    most_inferences(Most),
    call_with_inference_limit(findall(Fault, Goal, All), Most, Outcome),
    (   Outcome == inference_limit_exceeded
    ->  Faults = ["The goal and the query are too long to check together."]
    ;   list_to_set(All, Faults)
    ).

fault(Asked, Forms, Tables, Fault) :-
    (   unheeded(Asked, Forms, Tables, Fault)
    ;   unasked(Asked, Forms, Tables, Fault)
    ;   scene(Asked.goal, Tables, Scene),
        contrary(Scene, Forms, Format, Arguments),
        format(string(Fault), Format, Arguments)
    ).

contrary(Scene, Forms, "The goal asks for a figure for each ~w, so group by ~w.", [Said, Name]) :-
    (   measure(Forms, _, _)
    ->  \+ ( member(Form, Forms), \+ measure([Form], _, _) )
    ;   asks(Scene, [how, much]) ; asks(Scene, [how, many])
    ),
    slot(Scene, Cue, Phrase),
    Cue \== some,
    \+ names_rows(Scene, Phrase),
    (   names_groups(Scene, Phrase, Named),
        ( Named.role == category ; Named.role == time, Cue \== which, \+ measure(Forms, mean, _) )
    ->  get_dict(name, Named, Name)
    ;   Cue == each,
        \+ names_groups(Scene, Phrase, _),
        \+ ( member(Op, [mean, median]), measure(Forms, Op, _) ),
        Name = 'the column that it means, or give no query'
    ),
    \+ ( part(Forms, by, Group), column(Scene, Group.column, Column), serves(Scene, Phrase, Column) ),
    atomic_list_concat(Phrase, ' ', Said).
contrary(Scene, Forms, "The goal asks which ~w, and the query shows no such column. If there is none, give no query.",
         [Word]) :-
    slot(Scene, which, [Word|_]),
    \+ names_rows(Scene, [Word]),
    topical([Word]),
    \+ ( member(Form, Forms), Form.get(select, []) == [], \+ part([Form], by, _) ),
    \+ ( member(Key, [by, select]), part(Forms, Key, Part), column(Scene, Part.get(column), Column),
         ( serves(Scene, [Word], Column) ; Column.role == category, \+ topical(Column.nouns) ) ).
contrary(Scene, Forms, "The goal says \"~w\", so the order is not ~w.", [Word, Way]) :-
    member(Form, Forms),
    integer(Form.get(limit)),
    Form.get(order) = [Key|_],
    ( Key.desc == @(true) -> Way = desc ; Way = asc ),
    column_or_measure(Scene, Key),
    \+ extreme(Scene, Way, _),
    once(extreme(Scene, _, Word)).
contrary(Scene, Forms, "The goal asks for the ~w, so sort by the figure that decides it.", [Word]) :-
    once(extreme(Scene, _, Word)),
    member(Form, Forms),
    integer(Form.get(limit)),
    ( part([Form], by, _) -> true ; \+ measure([Form], _, _) ),
    \+ ( Form.get(order) = [Key|_], ( column_or_measure(Scene, Key) ; column(Scene, Key.get(column), Column),
                                      Column.role == time ) ).
contrary(Scene, Forms, "The goal asks how many, so the query needs a count.", []) :-
    once(( Scene.words = [First|_], memberchk(First, [count, tally]) ; Scene.words = [how, many|_] )),
    \+ says(Scene, [total, sum]),
    once(measure(Forms, sum, _)),
    \+ ( measure(Forms, Op, Name), ( Op \== sum ; tallies(Scene, Name) ) ).
contrary(Scene, Forms, "The goal says \"~w\", and the query computes no such figure.", [Word]) :-
    \+ measure(Forms, _, _),
    once(( member(w(Word, _), Scene.items), memberchk(Word, [average, median, typical, typically]) )),
    \+ ( member(Column, Scene.columns), name_words(Column.name, Words), member(Own, Words),
         measure_word(Measure, Own), memberchk(Measure, [mean, median]) ).
contrary(Scene, Forms, "The goal asks how much, which is no count of rows.", []) :-
    once(( Scene.words = [how, much|_] ; says(Scene, [money, revenue, turnover, worth]), \+ part(Forms, where, _) )),
    \+ ( member(Word, Scene.words), ( measure_word(count, Word) ; Word == tally ) ),
    once(measure(Forms, count, _)),
    forall(measure(Forms, Op, _), Op == count).
contrary(Scene, Forms, "The goal says \"~w ~w\", so the comparison is not ~w.", [Word, Written, Op]) :-
    \+ denies(Scene),
    append(_, [w(Word, _)|After], Scene.items),
    ( After = [fig(Figure, Written)|_] ; After = [w(than, _), fig(Figure, Written)|_] ),
    member(Words-Ops, [[above, over, more, greater, exceeding]-[gt, gte], [below, under, less, fewer]-[lt, lte]]),
    memberchk(Word, Words),
    findall(Each, ( member(Key, [where, having]), part(Forms, Key, Test), _{op: Each, value: Value} :< Test,
                    number(Value), states(Figure, Value) ), [Op]),
    \+ memberchk(Op, Ops).
contrary(Scene, Forms, "The goal does not exclude ~w, so the comparison is not ~w.", [Written, Op]) :-
    \+ denies(Scene),
    member(lab(Name, _, Written), Scene.items),
    findall(Each, ( part(Forms, where, Test), _{column: Name, op: Each} :< Test ), [Op]),
    memberchk(Op, [neq, not_in]).

asks(Scene, Words) :-
    append(Words, _, Scene.words).

serves(Scene, Phrase, Column) :-
    ( names_groups(Scene, Phrase, Column) -> true ; may_stand_for(Scene, Phrase, Column) ).

column_or_measure(Scene, Key) :-
    ( atom(Key.get(agg)) -> true ; column(Scene, Key.get(column), Column), Column.role == measure ).

denies(Scene) :-
    member(Word, Scene.words),
    (   negation(Word)
    ;   memberchk(Word, [apart, aside, bar, beside, but, drop, exclude, ignore, ignoring, leave, leaving, minus,
                         neither, omit, omitting, other, outside, remove, rest, skip, unless])
    ),
    !.

%   Its total is a number of things.
tallies(Scene, Name) :-
    name_words(Name, Words),
    member(Word, Words),
    lemma(Word, Noun),
    ( memberchk(Noun, [quantity, count, unit, stock]) ; says(Scene, [Noun]) ),
    !.

extreme(Scene, Way, Word) :-
    nextto(Before, Word, [start|Scene.words]),
    Before \== at,
    member(Way-Extremes, [desc-[most, highest, largest, biggest, greatest], asc-[least, lowest, smallest, fewest]]),
    memberchk(Word, Extremes).
