:- module(turn_evidence,
          [ evidence/3,                 % +Results, -Facts, -Labels
            label_rows/2,               % +Results, -Rows
            flags/2,                    % +Results, -Flags
            measure_word/2,             % ?Measure, ?Word
            lineage/3                   % +Result, +Results, -Ancestor
          ]).
:- use_module(library(apply), [convlist/3, exclude/3, include/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, last/2, member/2, nth0/3, reverse/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [function_word/1, singular/2, verb/1]).
:- use_module(figures, [lexed/2, value_figure/2]).
:- use_module(mentions).
:- use_module(origins, [binding/3, leaf/3, narrowing/4]).

/** <module> Results as facts: each figure that they hold, with what it is a figure of

A fact is a dict:

  - figure, step, binding: the figure, and where it is
  - series: the facts that share one are the cells of one column
  - role: `cell`; `key` for a date or an id, which labels its row; `rows` for a count of rows; `prose`
  - labels: Dimension-Key for the text and the keys of its row. The Key of a figure is fig(Figure)
  - scope: what the calls behind it were narrowed to, each as scope(Dimension-Key, `is` or `not`, Origin)
  - words, measure: its column's words, and the aggregate that it is, or `none`
  - things: what the rows behind it are called
  - kept: `max` or `min` if a sort kept only that end of the rows, and else `all`

Partial data gives no fact. Nor does a value that the model wrote into a call and got back.
*/

longest_label(60).

%!  evidence(+Results:list(dict), -Facts:list(dict), -Labels:list) is det.
%   The Facts of later results come first. Labels are all that the Results know of, as marked/3 takes them.
evidence(Results, Facts, Labels) :-
    exclude(unusable, Results, Usable),
    maplist(facts(Results), Usable, Lists),
    reverse(Lists, Latest),
    append(Latest, Facts),
    findall(Label, label(Usable, Facts, Label), All),
    sort(2, @<, All, Labels).

%!  label_rows(+Results:list(dict), -Rows:list(list)) is det.
%   Each row's labels, as Dimension-Key, also of a row that has no figure.
label_rows(Results, Rows) :-
    findall(Labels,
            ( member(Result, Results), \+ unusable(Result), cell(Result.get(data), [], [], _, Labels, _) ),
            All),
    sort(All, Rows).

%!  flags(+Results:list(dict), -Flags:list) is det.
%   Each yes or no of a row, as flag(Word, Truth, Labels), where Word ends its column's name.
flags(Results, Flags) :-
    findall(flag(Word, Truth, Labels),
            ( member(Result, Results), \+ unusable(Result), cell(Result.get(data), [], [], Path, Labels, @(Truth)),
              Truth \== none, last(Path, Name), name_words(Name, Words), last(Words, Word) ),
            Flags).

unusable(Result) :-
    ( Result.partial == @(true) -> true ; get_dict(withheld, Result, _) ).

label(Results, _, label(Name, Key, any)) :-
    member(Result, Results),
    (   member(Column, Result.get(columns, [])),
        _{name: Name, values: Values} :< Column,
        member(Value, Values)
    ;   get_dict(data, Result, Data),
        leaf(Data, Path, Value),
        ( include(atom, Path, Keys), last(Keys, Name) -> true ; Name = value )
    ),
    text_key(Value, Key).
label(_, Facts, label(Dimension, Key, Case)) :-
    findall(Role-Labels-Scope, ( member(Fact, Facts), _{role: Role, labels: Labels, scope: Scope} :< Fact ), All),
    sort(All, Distinct),
    member(Role-Labels-Scope, Distinct),
    (   Role == prose, member(Dimension-Key, Labels), Dimension == prose, Case = capital
    ;   member(scope(Dimension-Key, _, _), Scope), is_list(Key), Case = any
    ).

text_key(Value, Key) :-
    atom(Value),
    atom_length(Value, Length),
    longest_label(Longest),
    Length =< Longest,
    \+ value_figure(Value, _),
    label_key(Value, Key),
    \+ ( Key = [_, _, _, _|_], member(Word, [is, are, was, has, have]), singular(Word, One), memberchk(One, Key) ).

facts(Results, Result, Facts) :-
    findall(Ancestor, lineage(Result, Results, Ancestor), Lineage),
    findall(Scope, ( member(Step, Lineage), scope(Step, Results, Scope) ), Scopes),
    findall(Thing, ( member(Step, Lineage), thing(Step, Thing) ), Things),
    ( member(Step, Lineage), kept(Step, Kept) -> true ; Kept = all ),
    Common = _{step: Result.id, scope: Scopes, things: [row, record|Things], kept: Kept, labels: [], measure: none},
    findall(Fact,
            ( fact(Result, Lineage, Own), put_dict(Own, Common, Fact), \+ echoed(Fact, Lineage) ),
            Facts).

kept(Step, End) :-
    Step.tool == 'frame.sort',
    integer(Step.args.get(limit)),
    ( Step.args.get(by) = [First|_] -> true ; First = Step.args.get(by, value) ),
    (   ( Step.args.get(desc) == @(true) ; leaf(First, _, Way), memberchk(Way, [desc, descending, @(true)]) )
    ->  End = max
    ;   End = min
    ).

%!  lineage(+Result:dict, +Results:list(dict), -Ancestor:dict) is nondet.
%   Result rests on Ancestor, or is it.
lineage(Result, Results, Ancestor) :-
    member(Ancestor, Results),
    memberchk(Ancestor.id, Result.lineage).

fact(Result, Lineage, Fact) :-
    get_dict(data, Result, Data),
    cell(Data, Lineage, [], Path, Labels, Value),
    binding(Result.id, Path, Binding),
    include(atom, Path, Names),
    (   value_figure(Value, Figure)
    ->  column(Names, Lineage, Words, Measure),
        ( last(Names, Name), is_key(Name, Figure, Lineage) -> Role = key ; Role = cell ),
        Fact = _{figure: Figure, binding: Binding, series: Result.id-Names, role: Role, labels: Labels,
                 words: Words, measure: Measure}
    ;   atom(Value),
        in_prose(Value, Labels, Fact0),
        Fact = Fact0.put(_{binding: Binding, series: Result.id-Fact0.words})
    ).
fact(Result, Lineage, _{figure: num(Count, 0, plain), binding: Binding, series: Id-rows, role: rows, words: Words,
                        measure: count}) :-
    _{id: Id, count: Count} :< Result,
    binding(Id, [count], Binding),
    findall(Word, ( member(Step, Lineage), grouped_by(Step, Name), singular_word(Name, Word) ), Words).
fact(Result, _, _{figure: Figure, binding: @(none), series: Result.id-[Measure, Name], role: cell, words: Words,
                  measure: Measure}) :-
    \+ get_dict(data, Result, _),
    member(Column, Result.get(columns, [])),
    member(Measure, [min, max]),
    value_figure(Column.get(Measure), Figure),
    get_dict(name, Column, Name),
    findall(Word, singular_word(Name, Word), Words).

%   Labels are the text and the keys that stand beside Value, or beside what holds it.
cell(Data, Lineage, Labels0, Path, Labels, Value) :-
    (   ( is_dict(Data) ; is_list(Data) )
    ->  findall(Label, ( child(Data, Name, Part), beside(Name, Part, Lineage, Label) ), Own),
        append(Own, Labels0, Labels1),
        Path = [Key|Rest],
        child(Data, Key, Part),
        cell(Part, Lineage, Labels1, Rest, Labels, Value)
    ;   Path = [],
        Labels = Labels0,
        Value = Data
    ).

child(Data, Key, Part) :-
    ( is_dict(Data) -> get_dict(Key, Data, Part) ; nth0(Key, Data, Part) ).

beside(Name, Value, Lineage, Name-Key) :-
    (   value_figure(Value, Figure)
    ->  is_key(Name, Figure, Lineage),
        Key = fig(Figure)
    ;   text_key(Value, Key)
    ).

is_key(Name, Figure, Lineage) :-
    atom(Name),
    \+ ( member(Step, Lineage), aggregate_of(Step, Name, _, _) ),
    (   Figure = date(_, _, _)
    ;   member(Step, Lineage), grouped_by(Step, Name)
    ;   name_words(Name, Words), last(Words, Word), memberchk(Word, [id, year, month, quarter, week, code, zip])
    ),
    !.

grouped_by(Step, Name) :-
    Step.tool == 'frame.group',
    leaf(Step.args.get(by, []), _, Name),
    atom(Name).

column(Names, Lineage, Words, Measure) :-
    (   member(Step, Lineage),
        ( last(Names, Name) -> true ; Name = value ),
        aggregate_of(Step, Name, Op, Field)
    ->  Naming = [Op, Field]        % Not its alias, which the model chose.
    ;   Naming = Names
    ),
    findall(Word, ( member(Each, Naming), singular_word(Each, Word) ), Words),
    (   member(Word, Words), measure_word(Measure, Word)
    ->  true
    ;   last(Lineage, Own), member(Word, Own.get(card/words, [])), measure_word(Measure, Word)
    ->  true
    ;   Measure = none
    ).

aggregate_of(Step, Name, Op, Field) :-
    (   Step.tool == 'data.aggregate'
    ->  Name == value,
        Aggregate = Step.args
    ;   Step.tool == 'frame.group',
        is_list(Step.args.get(agg)),
        member(Aggregate, Step.args.agg),
        is_dict(Aggregate),
        get_dict(as, Aggregate, Name)
    ),
    Op = Aggregate.get(op, count),
    Field = Aggregate.get(field, ''),
    atom(Op), atom(Field).

singular_word(Name, One) :-
    name_words(Name, Words),
    member(Word, Words),
    \+ function_word(Word),
    singular(Word, One).

%!  measure_word(?Measure:atom, ?Word:atom) is nondet.
measure_word(Measure, Word) :-
    measure_words(Measure, Words),
    member(Word, Words).

measure_words(mean, [mean, average, avg, averaging, averaged, typical, typically]).
measure_words(median, [median, typical, typically, middle]).
measure_words(count, [count, number, many]).
measure_words(sum, [sum, total, totalling, totaling, totalled, totaled, combined, altogether]).
measure_words(min, [min, minimum, lowest, smallest, least, fewest, cheapest, earliest, worst, bottom]).
measure_words(max, [max, maximum, highest, largest, biggest, greatest, most, latest, best, top, lead]).

in_prose(Text, Beside, _{figure: Figure, role: prose, labels: Labels, words: Words, measure: Measure}) :-
    lexed(Text, Tokens),
    memberchk(fig(_, _), Tokens),
    findall(label(prose, [One], capital),
            ( member(Token, Tokens), name_token(Token), item_words([Token], [One]) ),
            Names),
    marked(Names, Tokens, Items),
    uses(Items, Uses),
    member(Use, Uses),
    _{figure: Figure, weak: Attached} :< Use,
    convlist([lab(Dimension, Key, _), Dimension-Key]>>true, Attached, Own),
    append(Own, Beside, Labels),
    exclude(function_word, Use.words, Words),
    ( member(Word, Words), measure_word(Measure, Word) -> true ; Measure = none ).

%   A filter narrows, and so do the arguments of an outside tool. A value that was taken from an earlier row
%   brings that row's labels along.
scope(Step, _, scope(Dimension-Key, Sense, Origin)) :-
    member(Bound, Step.bound),
    _{path: Path, from: From} :< Bound,
    leaf(Step.args, Path, Value),
    narrowing(Step, Path, Dimension, Op),
    ( ( memberchk(Op, [neq, '!=']) ; sub_atom(Op, 0, _, _, not_) ) -> Sense = not ; Sense = is ),
    ( value_figure(Value, Figure) -> Key = fig(Figure) ; text_key(Value, Key) ),
    ( From == model, Step.kind == transform -> Origin = model ; Origin = given ).
scope(Step, Results, scope(Label, is, given)) :-
    member(Bound, Step.bound),
    get_dict(binding, Bound, Binding),
    member(Earlier, Results),
    get_dict(data, Earlier, Data),
    sub_atom(Binding, 1, _, _, Earlier.id),
    cell(Data, [], [], Path, Labels, _),
    Path \== [],
    binding(Earlier.id, Path, Binding),
    member(Label, Labels).

thing(Step, One) :-
    Step.kind == acquire,
    member(Word, Step.get(card/words, [])),
    \+ ( verb(Word), Step.card.words = [Word, _|_] ),
    singular(Word, One).

echoed(Fact, Lineage) :-
    Fact.role \== rows,
    Fact.role \== key,
    member(Step, Lineage),
    Step.kind \== transform,
    member(Bound, Step.bound),
    Bound.from == model,
    leaf(Step.args, Bound.path, Value),
    ( value_figure(Value, Written) ; atom(Value), lexed(Value, Tokens), member(fig(Written, _), Tokens) ),
    Written = num(Number, _, _),
    Fact.figure = num(Number, _, _),
    !.
