:- module(turn_heeding,
          [ unheeded/4,                 % +Turn, +Plan, +Results, -Fault
            unsound/4,                  % +Turn, +Step, +Results, -Fault
            takes/2                     % +Figure, +Value
          ]).
:- use_module(library(apply), [maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, subset/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [negation/1, singular/2]).
:- use_module(evidence, [lineage/3, measure_word/2]).
:- use_module(figures, [figure_in/2, lexed/2, states/2]).
:- use_module(mentions, [item_words/2, label_key/2, marked/3, value_labels/2]).
:- use_module(origins, [is_binding/1, leaf/3]).
:- use_module(writes, [changing/1]).

/** <module> Whether the steps that a model wrote keep to the goal

A true figure from the wrong query is a wrong answer. So what the goal narrows to must show in the plan, and the
plan may not bring in numbers or cut rows of its own accord.
*/

%!  unheeded(+Turn, +Query, +Behind:list(dict), -Fault:string) is nondet.
%   The goal has a value, a figure or a measure that Query, any JSON, does nothing with. Behind are the results
%   that it reads and makes, which give the columns' values.
unheeded(Turn, Query, Behind, Fault) :-
    findall(Value, ( leaf(Query, _, Value), \+ is_binding(Value) ), Values),
    value_labels(Behind, Labels),
    lexed(Turn.goal, Tokens),
    marked(Labels, Tokens, Items),
    ignored(Items, Values, Behind, What),
    format(string(Fault), "The goal says \"~w\", and the query does nothing with that.", [What]).

column(Results, Column) :-
    member(Result, Results),
    member(Column, Result.get(columns, [])).

ignored(Items, Values, Results, Written) :-
    member(lab(Dimension, Key, Written), Items),
    \+ memberchk(Dimension, Values),
    \+ ( member(Value, Values), atom(Value), label_key(Value, Own),
         ( subset(Key, Own) ; Own \== [], subset(Own, Key) ) ),
    \+ ( Key = [Word], schema_word(Results, Word) ),
    \+ shown(Results, Key).
ignored(Items, Values, _, Written) :-
    append(_, [fig(Figure, Written)|After], Items),
    \+ ( After = [Next|_],
         item_words([Next], [Unit]),
         memberchk(Unit, [hour, day, week, month, quarter, year, decimal, sentence, word])
       ),
    \+ downcase_atom(Written, one),
    \+ ( member(Value, Values), takes(Figure, Value) ).
ignored(Items, Values, Results, Word) :-
    item_words(Items, Words),
    member(Word-Ops, [average-[mean], mean-[mean], median-[median], typical-[mean, median], typically-[mean, median]]),
    memberchk(Word, Words),
    member(Other, [sum, count, min, max, mean, median]),
    memberchk(Other, Values),
    \+ ( member(Same, [Word, avg|Ops]), memberchk(Same, Values) ),
    \+ schema_word(Results, Word),
    \+ ( member(Value, Values), atom(Value), sub_atom(Value, _, _, _, /) ).
ignored(Items, Values, _, Phrase) :-
    append(_, [w(Word, _)|After], Items),
    negation(Word),
    ( After = [lab(_, Key, Written)|_] ; After = [w(_, _), lab(_, Key, Written)|_] ),
    once(( member(Value, Values), atom(Value), label_key(Value, Key) )),
    \+ ( member(Op, Values), atom(Op), ( memberchk(Op, [neq, '!=']) ; sub_atom(Op, _, _, _, not) ) ),
    atomic_list_concat([Word, Written], ' ', Phrase).

schema_word(Results, Word) :-
    (   column(Results, Column), name_words(Column.name, Words)
    ;   member(Result, Results), ( Words = Result.get(card/words) ; name_words(Result.get(called), Words) )
    ),
    member(Own, Words),
    singular(Own, Word),
    !.

%   The answer can pick its row from a small result, and the gate sees that it does.
shown(Results, Key) :-
    last(Results, Result),
    get_dict(answers, Result, true),
    Result.whole == @(true),
    leaf(Result.data, _, Value),
    atom(Value),
    label_key(Value, Key),
    !.

%!  takes(+Figure, +Value) is semidet.
%   Value is how a query would put the goal's Figure.
takes(Figure, Value) :-
    (   number(Value)
    ->  ( states(Figure, Value) ; Figure = num(Said, _, _), abs(Said - Value) =:= 1 ; Figure = date(Value, _, _) )
    ;   atom(Value),
        figure_in(Value, fig(Known, _)),
        bounds(Known, Figure)
    ),
    !.

%   A period's bounds are other dates than the one that names it.
bounds(num(Number, _, _), Figure) :-
    states(Figure, Number).
bounds(date(Near, _, _), Figure) :-
    ( Figure = date(Year, _, _) ; Figure = num(Year, 1, plain) ),
    ( integer(Year), integer(Near) -> abs(Year - Near) =< 1 ; true ).

%!  unsound(+Turn, +Step:dict, +Results:list(dict), -Fault:string) is semidet.
%   Step, with its `card`, `kind` and `bound`, must not run.
unsound(_, Step, _, Fault) :-
    ( calculates(Step) ; changing(Step.card) ),
    member(Bound, Step.bound),
    _{from: model, path: Path} :< Bound,
    leaf(Step.args, Path, Value),
    made_up(Step, Path, Value),
    !,
    format(string(Fault), "~w is neither in the goal nor in a result. Pass data as \"$ID.result\".", [Value]).
unsound(_, Step, _, "Pass a whole result as \"$ID.result\". A part of it that you pick is only a sample.") :-
    Step.kind == transform,
    member(Bound, Step.bound),
    _{from: step, path: [Name|Inside], binding: Binding} :< Bound,
    memberchk(Name, [payload, left, right, with]),
    (   Inside \== []
    ;   aggregates(Step),
        atomic_list_concat(Keys, '.', Binding),
        last(Keys, Key),
        atom_number(Key, _)
    ),
    !.
unsound(Turn, Step, Results, Fault) :-
    aggregates(Step),
    member(Bound, Step.bound),
    member(Input, Results),
    atomic_list_concat([$, Input.id], Start),
    atomic_list_concat([Start|_], '.', Bound.get(binding)),
    lineage(Input, Results, Cut),
    cuts(Cut),
    \+ asks_for_some(Turn, Cut),
    !,
    format(string(Fault), "~w has only some of the rows, and the goal asks about all. Use the data before it.",
           [Cut.id]).

calculates(Step) :-
    (   Step.kind == transform
    ->  true
    ;   member(Word, Step.card.words),
        memberchk(Word, [add, sum, subtract, multiply, divide, calculate, calculator, compute, eval, evaluate]),
        \+ changing(Step.card)
    ).

made_up(Step, Path, Value) :-
    (   changing(Step.card)
    ->  (   number(Value)
        ->  \+ ( member(Parameter, Step.card.parameters), Parameter.get(default) == Value )
        ;   atom(Value),
            last(Path, Name), atom(Name),
            name_words(Name, Words),
            last(Words, Word),
            memberchk(Word, [id, email, to, recipient, path, url])
        )
    ;   Path = [Name|_],
        \+ memberchk(Name, [where, limit, offset, n, agg, by, on, columns, field, pattern, start, end, context]),
        ( number(Value) -> Number = Value ; atom(Value), figure_in(Value, fig(num(Number, _, _), _)) ),
        ( Name == payload -> true ; \+ memberchk(Number, [0, 1, 2, 3, 4, 7, 12, 24, 60, 100, 365, 1000, 1000000]) )
    ).

aggregates(Step) :-
    (   memberchk(Step.tool, ['frame.group', 'frame.pivot', 'data.aggregate', 'data.count'])
    ->  true
    ;   Step.card.home == [math]
    ).

cuts(Step) :-
    (   memberchk(Step.tool, ['frame.slice', 'data.take', 'data.drop'])
    ->  true
    ;   Step.kind == transform,
        get_dict(limit, Step.args, _)
    ).

asks_for_some(Turn, Cut) :-
    (   member(Bound, Cut.bound),
        _{from: goal, path: [Name]} :< Bound,
        memberchk(Name, [limit, n, offset])
    ->  true
    ;   Cut.args.get(limit) == 1,
        maplist(get_dict(word), Turn.tokens, Words),
        member(Word, Words),
        member(Measure, [min, max]),
        measure_word(Measure, Word)
    ).
