:- module(turn_origins,
          [ origins/4,                  % +Turn, +Args, +Earlier, -Bound
            leaf/3,                     % +Data, -Path, -Value
            narrowing/4,                % +Step, +Path, -Name, -Op
            step_reading/2,             % +Step, -Reading
            binding/3,                  % +Id, +Path, -Binding
            is_binding/1                % +Value
          ]).
:- use_module(library(apply), [include/3, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2, nth0/3, reverse/2]).
:- use_module(figures, [figure_in/2, states/2]).

/** <module> Where each value in a step's arguments came from */

%!  origins(+Turn, +Args:dict, +Earlier:list(dict), -Bound:list(dict)) is det.
%   For each plain value in Args its `path`, and whether it is `from` the `goal` (as `text`), from an earlier
%   `step` (as `binding`), or else from whoever wrote the step, which is called the `model`.
origins(Turn, Args, Earlier, Bound) :-
    reverse(Earlier, Latest),
    findall(Origin,
            ( leaf(Args, Path, Value), once(origin(Turn, Latest, Value, Origin0)),
              put_dict(path, Origin0, Path, Origin) ),
            Bound).

origin(_, _, Value, _{from: step, binding: Value}) :-
    is_binding(Value).
origin(Turn, _, Value, _{from: goal, text: Text}) :-
    in_goal(Turn, Value, Text).
origin(_, Results, Value, _{from: step, binding: Binding}) :-
    Value \= @(_),
    member(Result, Results),
    get_dict(data, Result, Data),
    leaf(Data, Path, Value),
    binding(Result.id, Path, Binding).
origin(_, _, _, _{from: model}).

in_goal(Turn, Value, Text) :-
    number(Value),
    figure_in(Turn.goal, fig(Figure, Text)),
    states(Figure, Value).
in_goal(Turn, Value, Text) :-
    text(Value),
    maplist(downcase_atom, [Turn.goal, Value], [Goal, Wanted]),
    Wanted \== '',
    sub_atom(Goal, Start, Length, _, Wanted),
    Before is Start - 1,
    End is Start + Length,
    \+ ( member(At, [Before, End]), At >= 0, sub_atom(Goal, At, 1, _, Char), char_type(Char, alnum) ),
    sub_atom(Turn.goal, Start, Length, _, Text).
in_goal(Turn, Value, Text) :-
    text(Value),
    member(Token, Turn.tokens),
    _{kind: date, value: Value, text: Text} :< Token.

text(Value) :-
    ( atom(Value) -> true ; string(Value) ).

%!  leaf(+Data, -Path:list, -Value) is nondet.
%   Value, which is no list or dict, stands at Path in Data.
leaf(Data, Path, Value) :-
    (   is_dict(Data)
    ->  Path = [Key|Rest],
        get_dict(Key, Data, Part),
        leaf(Part, Rest, Value)
    ;   is_list(Data)
    ->  Path = [Index|Rest],
        nth0(Index, Data, Part),
        leaf(Part, Rest, Value)
    ;   Path = [],
        Value = Data
    ).

%!  narrowing(+Step:dict, +Path:list, -Name:atom, -Op:atom) is semidet.
%   The argument at Path is what a filter compares the column Name with, or the argument Name of an outside tool.
narrowing(Step, Path, Name, Op) :-
    (   Step.kind == transform
    ->  Path = [where|_],
        once(( append(Front, [value|_], Path), append(Front, [field], FieldPath), leaf(Step.args, FieldPath, Name) )),
        append(Front, [op], OpPath),
        ( leaf(Step.args, OpPath, Given) -> Op = Given ; Op = eq )
    ;   Step.kind == acquire,
        include(atom, Path, Names),
        last(Names, Name),
        Name \== tool_name,
        Op = eq
    ).

%!  step_reading(+Step:dict, -Reading:atom) is det.
%   The call, with each value under the nearest name.
step_reading(Step, Reading) :-
    findall(Text,
            ( leaf(Step.args, Path, Value), reverse(Path, Outward), once(( member(Name, Outward), atom(Name) )),
              ( Value = @(Plain) -> true ; Plain = Value ),
              format(atom(Text), "~w: ~w", [Name, Plain]) ),
            Texts),
    atomic_list_concat(Texts, ', ', Arguments),
    format(atom(Reading), "~w(~w)", [Step.tool, Arguments]).

%!  binding(+Id:atom, +Path:list, -Binding:atom) is det.
binding(Id, Path, Binding) :-
    atom_concat($, Id, Step),
    atomic_list_concat([Step, result|Path], '.', Binding).

%!  is_binding(+Value) is semidet.
is_binding(Value) :-
    text(Value),
    sub_atom(Value, 0, 1, _, $),
    sub_atom(Value, 1, 1, _, First),
    char_type(First, csymf).
