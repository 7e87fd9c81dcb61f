:- module(generalise,
          [ kinds/2,                    % +Turns, -Kinds
            routine_of/2                % +Kind, -Routine
          ]).
:- use_module(library(apply), [foldl/4, include/3, maplist/3]).
:- use_module(library(lists), [append/3, last/2, list_to_set/2, member/2, nth1/3, reverse/2]).
:- use_module(library(pairs), [group_pairs_by_key/2, pairs_values/2]).
:- use_module(library(solution_sequences), [limit/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module(routine).

/** <module> From turns to routines

Whatever a turn's goal and its plan have in common is a hole. Turns that are alike
but for their holes are of one kind, and the holes that really varied among them
become its slots. So a constant stays a constant, and goals that differ in a word
which their plans do not show are never taken for one kind.

A hole is hole(Type, Form, Value), and an example is example(Turn, Items, Holes),
where an item is word(Text), or at(N, Span) for the Nth hole.
*/

most_seen(200).

%!  kinds(+Turns:list(dict), -Kinds:list(list)) is det.
%   Each kind is its examples, in the order of Turns.
kinds(Turns, Kinds) :-
    maplist(keyed, Turns, Keyed),
    keysort(Keyed, Sorted),
    group_pairs_by_key(Sorted, Groups),
    pairs_values(Groups, Kinds).

keyed(Turn, kind(Shape, Types, Template)-example(Turn, Items, Holes)) :-
    _{tokens: Tokens, plan: Plan} :< Turn,
    findall(Leaf, ( member(Step, Plan), leaf(Step.args, Leaf), \+ sub_atom(Leaf, _, _, _, $) ), Leaves),
    atomic_list_concat(Leaves, '\n', Joined),
    downcase_atom(Joined, Lower),
    items(Tokens, Leaves-Lower, [], Holes, Items),
    findall(Part, ( nth1(N, Items, Item), shape(N, Item, Part) ), Shape),
    findall(Type-Form, member(hole(Type, Form, _), Holes), Types),
    findall(Name-Value, ( nth1(N, Holes, hole(_, _, Value)), atom_concat(h, N, Name) ), Named),
    template(Named, Plan, Template0),
    instance(Template0, _{}, Template).

shape(_, at(N, _), N).
shape(Place, word(Text), Word) :-
    (   Place =:= 1
    ->  downcase_atom(Text, Word)
    ;   Word = Text
    ).

items([], _, Holes, Holes, []).
items([Token|Tokens], Plan, Holes0, Holes, [Item|Items]) :-
    findall(found(Span, After, Hole), hole(Plan, [Token|Tokens], Span, After, Hole), Found),
    (   last(Found, found(Longest, Rest, New))
    ->  (   nth1(N, Holes0, New)
        ->  Holes1 = Holes0
        ;   append(Holes0, [New], Holes1),
            length(Holes1, N)
        ),
        Item = at(N, Longest)
    ;   Token = [Text|_],
        Item = word(Text),
        Holes1 = Holes0,
        Rest = Tokens
    ),
    items(Rest, Plan, Holes1, Holes, Items).

hole(Leaves-_, [Token|Rest], [Token], Rest, hole(Type, Form, Value)) :-
    Token = [Text, Kind, Meant, _],
    memberchk(Kind-Type, [integer-number, decimal-number, date-date]),
    (   member(Leaf, Leaves),
        ( equal(Meant, Leaf) ; within(Meant, Leaf) )
    ->  Form-Value = value-Meant
    ;   memberchk(Text, Leaves),
        Form-Value = same-Text
    ).
hole(Leaves-Lower, Tokens, Span, Rest, hole(text, Form, Value)) :-
    Tokens = [[First|_]|_],
    downcase_atom(First, Start),
    once(sub_atom(Lower, _, _, _, Start)),
    span(Span, Tokens, Rest),
    memberchk([_, word|_], Span),
    spelled(Span, Text),
    downcase_atom(Text, Sought),
    once(sub_atom(Lower, _, _, _, Sought)),
    once(( formed(Form, Text, Value), memberchk(Value, Leaves)
         ; member(Leaf, Leaves), within(Text, Leaf), Form-Value = same-Text
         )).

equal(Value, Leaf) :-
    (   number(Value),
        number(Leaf)
    ->  Value =:= Leaf
    ;   Value == Leaf
    ).

within(Value, Leaf) :-
    atom(Leaf),
    once(sub_atom(Leaf, _, _, _, Value)),
    marked([h-Value], Leaf, Marked),
    Marked \== Leaf.

%   Named is Name-Value pairs. Only arguments are generalised, and never a binding.
template(Named, Plan, Template) :-
    maplist(step_template(Named), Plan, Template).

step_template(Named, Step0, Step) :-
    map_leaves(marked(Named), Step0.args, Args),
    put_dict(args, Step0, Args, Step).

marked(Named, Leaf, Marked) :-
    (   member(Name-Value, Named),
        equal(Value, Leaf)
    ->  marker(whole, Name, Marked)
    ;   atom(Leaf),
        \+ sub_atom(Leaf, _, _, _, $),
        findall(Name-Codes,
                ( member(Name-Value, Named),
                  atom_codes(Value, Codes),
                  \+ atom_codes(Leaf, Codes),
                  once(sub_atom(Leaf, _, _, _, Value))
                ),
                [First|Others])
    ->  atom_codes(Leaf, Text),
        pieces(Text, [First|Others], 0'\s, Pieces),
        atomic_list_concat(Pieces, Marked)
    ;   Marked = Leaf
    ).

pieces([], _, _, []).
pieces([Code|Codes], Values, Before, [Piece|Pieces]) :-
    (   member(Name-Value, Values),
        append(Value, Rest, [Code|Codes]),
        last(Value, Last),
        \+ joined(Before, Code),
        \+ ( Rest = [After|_], joined(After, Last) )
    ->  marker(inside, Name, Piece),
        pieces(Rest, Values, Last, Pieces)
    ;   char_code(Piece, Code),
        pieces(Codes, Values, Code, Pieces)
    ).

%   Neighbour makes Edge, a value's first or last character, part of a longer number or word.
joined(Neighbour, Edge) :-
    (   code_type(Edge, digit)
    ->  ( code_type(Neighbour, digit) -> true ; Neighbour == 0'. )
    ;   code_type(Neighbour, csym)
    ).

%!  routine_of(+Kind:list, -Routine:dict) is det.
routine_of(Kind, _{pattern: Pattern, slots: Slots, plan: Plan, answer: Answer, as_of: At}) :-
    reverse(Kind, Newest),
    Newest = [example(Turn, Items, Holes)|_],
    At = Turn.at,
    findall(N, nth1(N, Holes, _), Places),
    include(varies(Newest), Places, Varying),
    foldl(named(Turn.plan, Holes), Varying, [], Names),
    findall(Name-Value, ( member(N-Name, Names), nth1(N, Holes, hole(_, _, Value)) ), Named),
    template(Named, Turn.plan, Plan),
    findall(Part, ( member(Item, Items), pattern_part(Names, Item, Part) ), Pattern),
    findall(Name-Slot, ( member(N-Name, Names), slot(Newest, N, Slot) ), Pairs),
    dict_pairs(Slots, _, Pairs),
    last(Turn.shown, Main),
    findall(Id, ( member(example(Each, _, _), Kind), member(Id, Each.shown), Id \== Main ), Others),
    sort(Others, Sorted),
    append(Sorted, [Main], Answer).

values(Examples, N, Values) :-
    findall(Value, ( member(example(_, _, Holes), Examples), nth1(N, Holes, hole(_, _, Value)) ), All),
    list_to_set(All, Values).

varies(Examples, N) :-
    values(Examples, N, [_, _|_]).

%   After the field that it is compared with, or else the argument that it fills.
named(Plan, Holes, N, Names, [N-Name|Names]) :-
    nth1(N, Holes, hole(Type, _, Value)),
    (   part(Plan, Dict),
        is_dict(Dict),
        get_dict(Key, Dict, Argument),
        ( Argument == Value ; is_list(Argument), memberchk(Value, Argument) ),
        ( Key == value, get_dict(field, Dict, Said), atom(Said) ; Said = Key ),
        name_words(Said, Words),
        atomic_list_concat(Words, '_', Stem),
        atom_codes(Stem, [Initial|Codes]),
        code_type(Initial, lower),
        forall(member(Code, [Initial|Codes]), Code < 128)
    ->  true
    ;   Stem = Type
    ),
    (   memberchk(_-Stem, Names)
    ->  atomic_list_concat([Stem, '__', N], Name)
    ;   Name = Stem
    ).

pattern_part(_, word(Text), Text).
pattern_part(Names, at(N, Span), Part) :-
    (   memberchk(N-Name, Names)
    ->  Part = _{slot: Name}
    ;   member([Part|_], Span)
    ).

slot(Examples, N, _{type: Type, form: Form, seen: Seen, closed: @(false)}) :-
    Examples = [example(_, _, Holes)|_],
    nth1(N, Holes, hole(Class, Form, _)),
    values(Examples, N, Values),
    most_seen(Most),
    findall(Value, limit(Most, member(Value, Values)), Seen),
    (   Class == number,
        \+ ( member(example(_, Items, _), Examples), memberchk(at(N, [[_, decimal|_]]), Items) )
    ->  Type = integer
    ;   Type = Class
    ).
