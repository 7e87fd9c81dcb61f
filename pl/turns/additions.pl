:- module(turn_additions,
          [ unasked/4,                  % +Asked, +Forms, +Tables, -Fault
            part/3,                     % +Forms, +Key, -Part
            measure/3                   % +Forms, ?Op, -Name
          ]).
:- use_module(library(apply), [partition/4]).
:- use_module(library(lists), [last/2, member/2, nextto/3, select/3, subset/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../models/saying', [says_numbers/2]).
:- use_module('../questions/lexicon', [calendar_unit/1, gender/2, intensive/1, lemma/2, place_of/2, same_root/2]).
:- use_module('../types/english', [function_word/1]).
:- use_module(cues).
:- use_module(evidence, [measure_word/2]).
:- use_module(figures, [figure_in/2, value_figure/2]).
:- use_module(heeding, [takes/2]).
:- use_module(origins, [leaf/3]).
:- use_module(wording, [exploratory/1]).

/** <module> What a model's query adds to its goal

Each filter, group, aggregate and limit needs words of the goal that ask for it. A word that names nothing in the
tables can do so only from the right place in its sentence, which the module `cues` knows, and for one of them.

A Form is what questions.read takes: `where`, `by`, `select`, `having`, `order` and `limit`, each optional.
*/

%!  unasked(+Asked:dict, +Forms:list(dict), +Tables:list(dict), -Fault:string) is nondet.
%   Asked has the `goal`, what was asked `earlier` in its conversation, and `notes`, which may give a filter's value.
%   A goal that explores, or asks for a summary, leaves the groups and aggregates to the model.
unasked(Asked, Forms, Tables, Fault) :-
    Forms \= [_{where: [], by: [], select: []}],
    atomic_list_concat([Asked.goal|Asked.earlier], '\n', Said),
    atomic_list_concat([Said|Asked.notes], '\n', Heard),
    scene(Said, Tables, Scene),
    member(Form, Forms),
    (   filter(Scene, Heard, Form, Format, Arguments)
    ;   \+ open_ended(Scene),
        ( group(Scene, Form, Format, Arguments) ; aggregate(Scene, Form, Format, Arguments) )
    ;   limit(Scene, Said, Form, Format, Arguments)
    ),
    format(string(Fault), Format, Arguments).

open_ended(Scene) :-
    member(Word, Scene.words),
    (   exploratory(Word)
    ;   memberchk(Word, [analyse, analyze, describe, overview, pulse, summarise, summarize, summary])
    ),
    \+ ( slot(Scene, Cue, _), memberchk(Cue, [by, each]) ),
    !.

%!  part(+Forms:list(dict), +Key:atom, -Part:dict) is nondet.
part(Forms, Key, Part) :-
    member(Form, Forms),
    member(Part, Form.get(Key, [])).

%!  measure(+Forms:list(dict), ?Op:atom, -Name:atom) is nondet.
measure(Forms, Op, Name) :-
    part(Forms, select, Term),
    get_dict(agg, Term, Op),
    atom(Op),
    Name = Term.get(column, *).

filter(Scene, Heard, Form,
       "The goal does not say ~w for ~w. If it means that all the same, give no query. Otherwise leave that out.",
       [Shown, Name]) :-
    findall(Name-Value, ( ( part([Form], where, Test) ; part([Form], having, Test) ),
                          tested(Test, Name, Value),
                          \+ said(Scene, Heard, Name, Value) ), Unsaid),
    findall(Name, member(Name-_, Unsaid), Names0),
    sort(Names0, Names),
    unmatched(alias_for(Scene, Unsaid), Names, Name),
    memberchk(Name-Value, Unsaid),
    ( Value = @(Shown) -> true ; Shown = Value ).

tested(Test, Name, Value) :-
    Name = Test.get(column, *),
    ( memberchk(Test.get(op), [is_empty, not_empty]) -> Value = @(Test.op) ; leaf(Test.get(value), _, Value) ).

alias_for(Scene, Unsaid, Name, Word) :-
    \+ ( member(Name-Value, Unsaid), value_figure(Value, _), \+ flag(Value) ),
    ( column(Scene, Name, Column) -> true ; Column = _{nouns: []} ),
    aliases(Scene, Column, Words),
    member(Word, Words).

flag(Value) :-
    ( Value = @(_) -> true ; memberchk(Value, [0, 1, true, false]) ).

%   Each of Things takes a warrant that none before it has taken. Thing is one that finds none.
:- meta_predicate unmatched(2, +, -).
unmatched(Warrant, Things, Thing) :-
    unmatched(Things, Warrant, [], Thing).

unmatched([First|Things], Warrant, Taken, Thing) :-
    (   call(Warrant, First, Own),
        \+ memberchk(Own, Taken)
    ->  unmatched(Things, Warrant, [Own|Taken], Thing)
    ;   ( Thing = First ; unmatched(Things, Warrant, Taken, Thing) )
    ).

said(Scene, _, Name, Value) :-
    flag(Value),
    ( column(Scene, Name, Column) -> mentioned(Scene, Column) ; true ),
    !.
said(Scene, Heard, Name, Value) :-
    Value \= @(_),
    (   value_figure(Value, Known)
    ->  (   says_numbers(Heard, Value)
        ;   figure_in(Heard, fig(Figure, _)), takes(Figure, Value)
        ;   Known = date(_, _, _), says_period(Scene)
        )
    ;   says_numbers(Heard, Value),
        name_words(Heard, Words),
        heard(Words, Value, Some, Rest),
        ( column(Scene, Name, Column) -> Rivals = Column.values ; Rivals = [] ),
        (   Rest == []
        ;   member(Word, Some),
            \+ ( function_word(Word) ; memberchk(Word, Scene.nouns) ),
            \+ ( member(Rival, Rivals), outdoes(Words, Rival, Some) )
        )
    ),
    !.

%   "Closed Won" does not say Closed Lost.
outdoes(Words, Rival, Some) :-
    atom(Rival),
    heard(Words, Rival, More, _),
    subset(Some, More),
    \+ subset(More, Some).

heard(Words, Value, Some, Rest) :-
    name_words(Value, Parts),
    partition(among(Words), Parts, Some, Rest).

%   "Italian" for Italy, "cancellations" for cancelled, and "wins" for won.
among(Words, Part) :-
    lemma(Part, Own),
    member(Word, Words),
    (   lemma(Word, One),
        (   One == Own
        ;   gender(One, Spellings), memberchk(Own, Spellings)
        ;   member(Forms, [[won, win, winning], [lost, lose, losing, loss], [paid, pay], [sold, sell], [sent, send]]),
            memberchk(One, Forms), memberchk(Own, Forms)
        )
    ;   \+ function_word(Word),
        \+ measure_word(_, Word),
        ( same_root(Word, Part) ; place_of(Word, Part) )
    ),
    !.

%   "Last month" sets dates, and "each month" does not.
says_period(Scene) :-
    (   says(Scene, [today, yesterday, tomorrow, now, ytd, overdue, upcoming, recent, recently, summer, winter, spring,
                     autumn])
    ;   select(Unit, Scene.words, Others),
        calendar_unit(Unit),
        ( memberchk(Unit, Others) ; \+ slot(Scene, _, [Unit|_]) )
    ),
    !.

group(Scene, Form,
      "The goal does not ask for a figure for each ~w. If it means that all the same, give no query. \c
       Otherwise leave that group out.",
      [Name]) :-
    findall(Column, ( part([Form], by, Group), column(Scene, Group.column, Column),
                      \+ named_group(Scene, Form, Column) ), Columns),
    unmatched(slot_for(Scene), Columns, Column),
    get_dict(name, Column, Name).

named_group(Scene, Form, Column) :-
    (   slot(Scene, _, Phrase),
        names_groups(Scene, Phrase, Column)
    ;   mentioned(Scene, Column),
        (   Column.role == category
        ;   \+ ( member(Key, [where, select]), part([Form], Key, Part), Part.get(column) == Column.name,
                 ( Key == where ; atom(Part.get(agg)) ) )
        )
    ;   memberchk(lab(Column.name, _, _), Scene.items)      % "EMEA against APAC".
    ;   filtered(Form, Column, Op),                         % One value makes one group.
        ( Op == eq ; says(Scene, [against, compare, compared, than, versus, vs]) )
    ;   Column.role == time,                                % "From month to month".
        \+ filtered(Form, Column, _),
        member(Unit, Scene.words),
        calendar_unit(Unit)
    ),
    !.

filtered(Form, Column, Op) :-
    part([Form], where, Test),
    _{column: Name, op: Op} :< Test,
    Name == Column.name.

slot_for(Scene, Column, Phrase) :-
    slot(Scene, _, Phrase),
    may_stand_for(Scene, Phrase, Column).

aggregate(Scene, Form, "The goal does not ask for the ~w of ~w.", [Op, Name]) :-
    measure([Form], Op, Name),
    \+ ( asks_for(Op, Scene, Form, Name), ( column(Scene, Name, Column) -> fit(Op, Scene, Form, Column) ; true ) ).

asks_for(Op, Scene, Form, Name) :-
    (   memberchk(Op, [min, max])
    ->  ranks(Scene),                   % "Who sells the most" ranks totals.
        \+ ( part([Form], by, _), integer(Form.get(limit)), last(Scene.words, End), memberchk(End, [most, least]) )
    ;   memberchk(Op, [mean, median])
    ->  (   member(Word, Scene.words),
            ( measure_word(Op, Word) ; memberchk(Word, [normal, normally, usual, usually, per, rate, tend, expect]) )
        ;   \+ ( member(Word, Scene.words), ( measure_word(sum, Word) ; memberchk(Word, [much, many]) ) ),
            name_words(Name, Words),
            member(Word, Words),
            ( intensive(Word) ; memberchk(Word, [score, rating, salary, temperature, duration, delay, weight, height]) )
        )
    ;   true
    ),
    !.

%   Nobody sums an id, or one column where the goal names another that the query leaves alone.
fit(Op, Scene, Form, Column) :-
    (   ( memberchk(Op, [count, count_distinct]) ; mentioned(Scene, Column) )
    ->  true
    ;   ( Column.role == measure ; memberchk(Op, [min, max]) ),
        \+ ( member(Other, Scene.columns), Other.role == measure, member(Noun, Other.nouns),
             says(Scene, [Noun]), \+ memberchk(Noun, Scene.nouns), \+ measure_word(_, Noun),
             \+ leaf(Form, _, Other.name) )
    ).

limit(Scene, Said, Form, "The goal does not ask for only ~d rows. Give no limit.", [Limit]) :-
    get_dict(limit, Form, Limit),
    integer(Limit),
    \+ ( measure([Form], _, _), \+ part([Form], by, _) ),
    (   nextto(w(top, _), fig(num(Count, _, _), _), Scene.items)
    ->  Count =\= Limit,
        \+ says_numbers(Said, Limit)
    ;   \+ ( member(fig(Figure, _), Scene.items), takes(Figure, Limit) ),
        \+ ranks(Scene)
    ).

ranks(Scene) :-
    member(Word, Scene.words),
    (   measure_word(max, Word)
    ;   measure_word(min, Word)
    ;   sub_atom(Word, _, _, 0, est)
    ;   memberchk(Word, [which, who, first, last, peak, range, recent, few, some])
    ),
    !.
