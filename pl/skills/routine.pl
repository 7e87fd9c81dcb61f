:- module(routine,
          [ reading/3,                  % +Routine, +Tokens, -Fillers
            inputs/2,                   % +Fillers, -Inputs
            seen/2,                     % +Routine, +Filler
            news/3,                     % +Routine, +At, +Text
            instance/3,                 % +Plan, +Inputs, -Instance
            marker/3,                   % +Place, +Name, -Marker
            embedded/2,                 % +Plan, +Name
            spelled/2,                  % +Tokens, -Text
            span/3,                     % -Span, +Tokens, -Rest
            formed/3,                   % ?Form, +Text, -Value
            leaf/2,                     % +Data, -Leaf
            part/2,                     % +Data, -Part
            map_leaves/3                % :Goal, +Data0, -Data
          ]).
:- use_module(library(apply), [foldl/4, maplist/3]).
:- use_module(library(lists), [append/3, last/2, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [function_word/1, singular/2]).

/** <module> Routines: a kind of goal, and the plan that answers it

A routine is the expectation of a skill that was mined from turns:

  - `pattern`: the goal's tokens, each its text or `_{slot: Name}`.
  - `slots`: for each Name, its `type` (`integer`, `number`, `date` or `text`), the `form` in which the plan takes
    it (`value`, `same`, `upper` or `lower`), the values `seen`, and whether it is `closed` to any other.
  - `plan`: steps of a flow, which read `$input.Name`.
  - `answer`: the ids of the steps whose results are shown. The last gives the records.
  - `as_of`: when the newest turn that it was mined from began.

A token is `[Text, Kind, Value, Gap]`, where Kind is `word`, `mark`, `date`, `integer`
or `decimal` (any other number), and Gap is the space before it. A filler is
filler(Name, Span, Value): the tokens that fill a slot, and what the plan gets.
*/

:- meta_predicate map_leaves(2, +, -).

%!  reading(+Routine:dict, +Tokens:list, -Fillers:list) is nondet.
%   The pattern accounts for every one of Tokens. Only the first may differ in case.
reading(Routine, Tokens, Fillers) :-
    _{pattern: Pattern, slots: Slots, plan: Plan} :< Routine,
    (   Pattern = [Word|Rest],
        atom(Word)
    ->  Tokens = [[Text|_]|After],
        downcase_atom(Word, Lower),
        downcase_atom(Text, Lower),
        fitted(Rest, Slots, After, [], Fillers)
    ;   fitted(Pattern, Slots, Tokens, [], Fillers)
    ),
    forall(member(Filler, Fillers), plausible(Slots, Plan, Filler)).

fitted([], _, [], Fillers, Fillers).
fitted([Item|Pattern], Slots, Tokens, Fillers0, Fillers) :-
    (   atom(Item)
    ->  Tokens = [[Item|_]|Rest],
        Fillers1 = Fillers0
    ;   get_dict(slot, Item, Name),
        _{type: Type, form: Form} :< Slots.Name,
        typed(Type, Span, Tokens, Rest),
        Type-Form \== text-value,
        value(Form, Span, Value),
        (   memberchk(filler(Name, _, Earlier), Fillers0)
        ->  Earlier == Value,
            Fillers1 = Fillers0
        ;   Fillers1 = [filler(Name, Span, Value)|Fillers0]
        )
    ),
    fitted(Pattern, Slots, Rest, Fillers1, Fillers).

typed(text, Span, Tokens, Rest) :-
    span(Span, Tokens, Rest),
    memberchk([_, word|_], Span).
typed(Type, [Token], [Token|Rest], Rest) :-
    Token = [_, Kind|_],
    memberchk(Type-Kind, [integer-integer, number-integer, number-decimal, date-date]).

value(value, [[_, _, Value, _]], Value).
value(Form, Span, Value) :-
    spelled(Span, Text),
    formed(Form, Text, Value).

%!  span(-Span:list, +Tokens:list, -Rest:list) is nondet.
%   Span, the shortest first, is the start of Tokens and could be one value.
span(Span, Tokens, Rest) :-
    Tokens = [[_, First|_]|_],
    First \== mark,
    between(1, 8, Length),
    length(Span, Length),
    append(Span, Rest, Tokens),
    \+ last(Span, [_, mark|_]).

%!  formed(?Form:atom, +Text:atom, -Value:atom) is nondet.
formed(same, Text, Text).
formed(upper, Text, Value) :-
    upcase_atom(Text, Value).
formed(lower, Text, Value) :-
    downcase_atom(Text, Value).

%!  spelled(+Tokens:list, -Text:atom) is det.
spelled([[First|_]|Tokens], Text) :-
    findall(Piece, ( member([Word, _, _, Gap], Tokens), member(Piece, [Gap, Word]) ), Pieces),
    atomic_list_concat([First|Pieces], Text).

%   A slot that the plan ignores would let any words through. Text goes inside a longer argument, such as a
%   statement, only if it has been there before. A year stays a year, and a number within text keeps its width.
%   The end of February does not carry over to another year.
plausible(Slots, Plan, filler(Name, Span, Value)) :-
    _{type: Type, seen: Seen, closed: Closed} :< Slots.Name,
    (   embedded(Plan, Name)
    ->  Inside = true
    ;   marker(whole, Name, Marker),
        once(leaf(Plan, Marker)),
        Inside = false
    ),
    (   memberchk(Value, Seen)
    ->  true
    ;   Closed == @(false),
        \+ ( Inside == true, Type == text ),
        \+ ( Inside == true, Type == integer, \+ as_wide(Value, Seen) ),
        \+ ( Inside == true, leaf(Plan, Leaf), sub_atom(Leaf, _, _, _, '}-02-2') ),
        \+ ( Type == integer, forall(member(Each, Seen), year(Each)), \+ ( Span = [[Text|_]], year(Text) ) )
    ).

as_wide(Value, Seen) :-
    atom_length(Value, Width),
    member(Each, Seen),
    atom_length(Each, Width).

year(Value) :-
    atom_length(Value, 4),
    ( sub_atom(Value, 0, 2, _, '19') ; sub_atom(Value, 0, 2, _, '20') ),
    !.

%!  seen(+Routine:dict, +Filler) is semidet.
seen(Routine, filler(Name, _, Value)) :-
    memberchk(Value, Routine.slots.Name.seen).

%!  news(+Routine:dict, +At:atom, +Text:atom) is semidet.
%   Text, from memory as it was At that time, may say what a word of Routine has come to mean.
news(Routine, At, Text) :-
    At @>= Routine.get(as_of, ''),
    name_words(Text, Words),
    maplist(singular, Words, Said),
    member(Item, Routine.pattern),
    atom(Item),
    name_words(Item, [Word|_]),
    \+ function_word(Word),
    singular(Word, Singular),
    memberchk(Singular, Said),
    !.

%!  inputs(+Fillers:list, -Inputs:dict) is det.
inputs(Fillers, Inputs) :-
    findall(Name-Value, member(filler(Name, _, Value), Fillers), Pairs),
    dict_pairs(Inputs, inputs, Pairs).

%!  marker(+Place:oneof([whole,inside]), +Name:atom, -Marker:atom) is det.
%   How a plan reads the slot Name: as a whole argument, or inside text.
marker(whole, Name, Marker) :-
    atom_concat('$input.', Name, Marker).
marker(inside, Name, Marker) :-
    atomic_list_concat(['${input.', Name, '}'], Marker).

%!  embedded(+Plan:list, +Name:atom) is semidet.
embedded(Plan, Name) :-
    marker(whole, Name, Whole),
    marker(inside, Name, Inside),
    leaf(Plan, Leaf),
    atom(Leaf),
    (   sub_atom(Leaf, _, _, _, Inside)
    ;   sub_atom(Leaf, Before, Length, After, Whole),
        Before + After > 0,
        End is Before + Length,
        \+ ( sub_atom(Leaf, End, 1, _, Next), char_type(Next, csym) )
    ),
    !.

%!  instance(+Plan:list, +Inputs:dict, -Instance) is det.
%   Plan with Inputs written into it. Two plans that make the same calls have the identical Instance.
instance(Plan, Inputs, Instance) :-
    dict_pairs(Inputs, _, Pairs),
    map_leaves(written(Pairs), Plan, Instance).

written(Pairs, Leaf, Value) :-
    (   atom(Leaf),
        sub_atom(Leaf, _, _, _, input)
    ->  (   member(Name-Whole, Pairs),
            marker(whole, Name, Leaf)
        ->  Value0 = Whole
        ;   foldl(written_inside, Pairs, Leaf, Value0)
        )
    ;   Value0 = Leaf
    ),
    (   float(Value0),
        Value0 =:= truncate(Value0)
    ->  Value is truncate(Value0)
    ;   Value = Value0
    ).

written_inside(Name-Value, Text0, Text) :-
    marker(inside, Name, Marker),
    atomic_list_concat(Parts, Marker, Text0),
    format(atom(Spelled), "~w", [Value]),
    atomic_list_concat(Parts, Spelled, Text).

%!  map_leaves(:Goal, +Data0, -Data) is det.
%   Every dict of Data has the same tag.
map_leaves(Goal, Data0, Data) :-
    (   is_dict(Data0)
    ->  dict_pairs(Data0, _, Pairs0),
        pairs_keys_values(Pairs0, Keys, Values0),
        maplist(map_leaves(Goal), Values0, Values),
        pairs_keys_values(Pairs, Keys, Values),
        dict_pairs(Data, data, Pairs)
    ;   is_list(Data0)
    ->  maplist(map_leaves(Goal), Data0, Data)
    ;   call(Goal, Data0, Data)
    ).

%!  part(+Data, -Part) is multi.
%   Data, and whatever is inside it.
part(Data, Data).
part(Data, Part) :-
    (   is_dict(Data)
    ->  get_dict(_, Data, Inner)
    ;   is_list(Data),
        member(Inner, Data)
    ),
    part(Inner, Part).

%!  leaf(+Data, ?Leaf:atomic) is nondet.
leaf(Data, Leaf) :-
    part(Data, Leaf),
    ( atom(Leaf) ; number(Leaf) ).
