:- module(cell_json,
          [ json_value/2,               % +Json, -Value
            json_text/2,                % +Value, -Text
            quoting/1,                  % -Options
            term_text/2,                % +Term, -Text
            term_text/3                 % +Term, +Names, -Text
          ]).
:- use_module(library(apply), [foldl/4, maplist/2, maplist/4]).
:- use_module(library(http/json), []).
:- use_module(limits, [exceed/1, limit/2, must_be_small/1]).

/** <module> Plain data, into and out of the host

JSON with a space after each colon is Prolog syntax, so it arrives as a term
of strings, numbers, lists and `{Key: Value, ...}`.

A JSON string is an atom, an object is a dict, and `true`, `false` and `null`
are those atoms. The three strings spelled like them are Prolog strings, so
that every value goes back as it came. A term that JSON has no form for goes
out as its quoted text, and a variable as `null`. The gateway writes the facts of
rows itself, by the same mapping, in `cells/text.py`.
*/

:- set_prolog_flag(optimise, true).

constant(true).
constant(false).
constant(null).

%!  json_value(+Json, -Value) is det.
json_value(Json, Value) :-
    limit(json_depth, Depth),
    value(Json, Depth, Value).

value(Json, Depth, Value) :-
    (   string(Json)
    ->  atom_string(Atom, Json),
        (   constant(Atom)
        ->  Value = Json
        ;   Value = Atom
        )
    ;   Json == {}
    ->  Value = json{}
    ;   atomic(Json)
    ->  Value = Json
    ;   deeper(Depth, Inner),
        (   Json = {Members}
        ->  members(Members, Inner, Pairs),
            dict_pairs(Value, json, Pairs)
        ;   values(Json, Inner, Value)
        )
    ).

values([], _, []).
values([Json|Jsons], Depth, [Value|Values]) :-
    value(Json, Depth, Value),
    values(Jsons, Depth, Values).

members((Member, Members), Depth, [Pair|Pairs]) :-
    members(Member, Depth, [Pair]),
    members(Members, Depth, Pairs).
members(Name:Json, Depth, [Key-Value]) :-
    atom_string(Key, Name),
    value(Json, Depth, Value).

deeper(Depth, Inner) :-
    (   Depth > 0
    ->  Inner is Depth - 1
    ;   exceed(json_depth)
    ).

%!  json_text(+Value, -Text:string) is det.
%   Text is one line of JSON.
json_text(Value, Text) :-
    limit(json_depth, OfValue),
    Depth is OfValue + 5,               % For what a reply wraps it in.
    limit(reply_characters, Room),
    with_output_to(string(Text), ( current_output(Out), put(Value, Depth, Room, Out) )).

put(Value, Depth, Room, Out) :-
    (   var(Value)
    ->  write(Out, null)
    ;   atom(Value)
    ->  (   constant(Value)
        ->  write(Out, Value)
        ;   json:json_write_string(Out, Value)
        )
    ;   string(Value)
    ->  json:json_write_string(Out, Value)
    ;   json_number(Value)
    ->  write(Out, Value)
    ;   is_list(Value)
    ->  deeper(Depth, Inner),
        put_char(Out, '['),
        put_items(Value, Inner, Room, Out),
        put_char(Out, ']')
    ;   is_dict(Value)
    ->  deeper(Depth, Inner),
        dict_pairs(Value, _, Pairs),
        put_char(Out, '{'),
        put_members(Pairs, Inner, Room, Out),
        put_char(Out, '}')
    ;   term_text(Value, Text),
        json:json_write_string(Out, Text)
    ).

%   Python reads no integer of more than 4,300 digits.
json_number(Value) :-
    (   integer(Value)
    ->  msb(abs(Value) + 1) < 14_000
    ;   float(Value),
        abs(Value) < inf
    ).

put_items([], _, _, _).
put_items([Value|Values], Depth, Room, Out) :-
    put(Value, Depth, Room, Out),
    (   Values == []
    ->  true
    ;   separate(Values, Room, Out),
        put_items(Values, Depth, Room, Out)
    ).

put_members([], _, _, _).
put_members([Key-Value|Pairs], Depth, Room, Out) :-
    atom_string(Key, Name),
    json:json_write_string(Out, Name),
    put_char(Out, :),
    put(Value, Depth, Room, Out),
    separate(Pairs, Room, Out),
    put_members(Pairs, Depth, Room, Out).

separate([], _, _).
separate([_|_], Room, Out) :-
    character_count(Out, Written),
    (   Written > Room
    ->  exceed(reply_characters)
    ;   put_char(Out, ',')
    ).

%!  term_text(+Term, -Text:string) is det.
%!  term_text(+Term, +Names:list, -Text:string) is det.
%   Text reads back as Term. A variable that has no `Name=Var` in Names is `_`, or `_1`, `_2`... if repeated.
term_text(Term, Text) :-
    term_text(Term, [], Text).

term_text(Term0, Names0, Text) :-
    must_be_small(Term0),
    (   ground(Term0)
    ->  Term-Names = Term0-[]
    ;   copy_term_nat(Term0-Names0, Term-Given),
        all_names(Term, Given, Names)
    ),
    quoting(Quoting),
    format(string(Text), "~W", [Term, [spacing(next_argument), variable_names(Names)|Quoting]]).

all_names(Term, Given, Names) :-
    term_variables(Term, Variables),
    term_singletons(Term, Singletons),
    copy_term(Variables-Singletons-Given, Labels-Lone-Labelled),
    maplist(label, Labelled),
    maplist(label_lone, Lone),
    foldl(label_repeated(Given), Labels, 1, _),
    maplist(binding, Labels, Variables, Names).

%!  quoting(-Options:list) is det.
%   The write options for text that reads back. Prolog cannot read some of its own `\x` escapes.
quoting([quoted(true), character_escapes_unicode(true)]).

label(Name=Label) :-
    ignore(Label = Name).

label_lone(Label) :-
    label('_'=Label).

label_repeated(Given, Label, Number0, Number) :-
    (   nonvar(Label)
    ->  Number = Number0
    ;   between(Number0, inf, Free),
        atom_concat('_', Free, Label),
        \+ memberchk(Label=_, Given)
    ->  Number is Free + 1
    ).

binding(Name, Variable, Name=Variable).
