:- module(question_fields,
          [ field/3,                    % +Root, +Term, -Name
            headings/3,                 % +Root, +Terms, -Specs
            formula/3,                  % +Root, +Term, -Text
            around/4,                   % +Before, +Name, +After, -Text
            condition_argument/3,       % +Root, +Condition, -Json
            written/2                   % +Args0, -Args
          ]).
:- use_module(library(apply), [maplist/3, maplist/4]).
:- use_module(library(lists), [clumped/2, member/2]).
:- use_module(library(pairs), [pairs_keys_values/3]).
:- use_module(forms, [column_name/3]).
:- use_module(queries, [zeroed/2]).
:- use_module(schema).

/** <module> The terms of a query as the arguments of `frame.*` tools */

%!  field(+Root:atom, +Term, -Name:atom) is det.
%   The name of the column that holds Term while a plan runs. No two terms have the same.
field(Root, Term, Name) :-
    (   Term = col(_, _)
    ->  column_name(Root, Term, Name)
    ;   heading(Root, Term, Plain),
        (   table_of(Term, Root),
            \+ Term = agg(_, _, [_|_]),
            \+ column(col(Root, Plain), _)
        ->  Name = Plain
        ;   variant_sha1(Term, Hash),
            sub_atom(Hash, 0, 6, _, Mark),
            atomic_list_concat([Plain, Mark], '_', Name)
        )
    ).

heading(_, col(_, Name), Name).
heading(Root, bucket(Unit, Column), Name) :-
    heading(Root, Column, Of),
    atomic_list_concat([Of, Unit], '_', Name).
heading(Root, calc(Op, Left, Right), Name) :-
    maplist(heading(Root), [Left, Right], [First, Second]),
    atomic_list_concat([First, Op, Second], '_', Name).
heading(Root, agg(Op, Of, _), Name) :-
    (   Of == rows(Root)
    ->  Name = Op
    ;   ( Of = rows(What) -> true ; heading(Root, Of, What) ),
        atomic_list_concat([Op, What], '_', Name)
    ).

%!  headings(+Root:atom, +Terms:list, -Specs:list) is det.
%   The columns of an answer, each under its short name unless another has that too.
headings(Root, Terms, Specs) :-
    maplist(heading(Root), Terms, Headings),
    msort(Headings, Sorted),
    clumped(Sorted, Counts),
    maplist(spec(Root, Counts), Terms, Headings, Specs).

spec(Root, Counts, Term, Heading, Spec) :-
    field(Root, Term, Field),
    ( Field \== Heading, memberchk(Heading-1, Counts) -> Spec = spec{field: Field, as: Heading} ; Spec = Field ).

%!  formula(+Root:atom, +Term, -Text:atom) is semidet.
%   The expression for a term that is computed from a row's columns.
formula(Root, bucket(Unit, Column), Text) :-
    field(Root, Column, Name),
    atom_concat(Unit, '(', Call),
    around(Call, Name, ')', Text).
formula(Root, calc(Op, Left, Right), Text) :-
    infix(Root, Left, Op, Right, Text).

infix(Root, Left, Op, Right, Text) :-
    memberchk(Op-Sign, [times-(*), minus-(-), plus-(+), over-(/), eq-(==), neq-'!=', gt-(>), gte-(>=), lt-(<), lte-'<=']),
    maplist(operand(Root, calc(Op, Left, Right)), [Left, Right], [First, Second]),
    atomic_list_concat([First, Sign, Second], ' ', Text).

operand(Root, Whole, Term, Text) :-
    field(Root, Term, Name),
    ( zeroed(Whole, Term) -> around('coalesce(', Name, ', 0)', Text) ; around('', Name, '', Text) ).

%!  around(+Before:atom, +Name:atom, +After:atom, -Text:atom) is det.
%   An expression in which the column Name stands between two texts, whatever characters it has.
around(Before, Name, After, Text) :-
    atom_codes(Name, Codes),
    with_output_to(atom(Quoted), forall(member(Code, Codes), put_escaped(Code))),
    atomic_list_concat([Before, 'col("', Quoted, '")', After], Text).

put_escaped(Code) :-
    ( ( Code < 0x20 ; memberchk(Code, `"\\`) ) -> format('\\x~|~`0t~16r~2+', [Code]) ; put_char(Code) ).

%!  condition_argument(+Root:atom, +Condition, -Json) is det.
condition_argument(Root, not(Condition), where{not: [Json]}) :-
    condition_argument(Root, Condition, Json).
condition_argument(Root, any(Conditions), where{any: Json}) :-
    maplist(condition_argument(Root), Conditions, Json).
condition_argument(Root, all(Conditions), where{all: Json}) :-
    maplist(condition_argument(Root), Conditions, Json).
condition_argument(Root, test(Term, Op, Value), Json) :-
    field(Root, Term, Name),
    (   Value = term(Other)
    ->  infix(Root, Term, Op, Other, Json)
    ;   memberchk(Op-Spelling, [is_empty-is_empty, not_empty-not_empty])
    ->  Json = where{field: Name, op: Spelling}
    ;   memberchk(Op-Spelling, [contains-icontains, not_contains-not_icontains])
    ->  Json = where{field: Name, op: Spelling, value: Value}
    ;   memberchk(Op-Format, [starts_with-'(?i)^~w', ends_with-'(?i)~w$'])
    ->  atom_chars(Value, Chars),
        maplist(literal, Chars, Parts),
        atomic_list_concat(Parts, Literal),
        format(atom(Pattern), Format, [Literal]),
        Json = where{field: Name, op: matches, value: Pattern}
    ;   Json = where{field: Name, op: Op, value: Value}
    ).

literal(Char, Part) :-
    ( sub_atom('\\.+*?()|[]{}^$#&-~', _, 1, _, Char) -> atom_concat(\, Char, Part) ; Part = Char ).

%!  written(+Args0, -Args) is det.
%   Args has a binding for each earlier result, and no text of the user's that flow.into would take for one.
written(Term, Json) :-
    (   Term = result(Id)
    ->  format(atom(Json), '$~w.result', [Id])
    ;   Term = first(result(Id))
    ->  format(atom(Json), '$~w.result.0', [Id])
    ;   is_dict(Term)
    ->  dict_pairs(Term, Tag, Pairs0),
        pairs_keys_values(Pairs0, Keys, Values0),
        maplist(written, Values0, Values),
        pairs_keys_values(Pairs, Keys, Values),
        dict_pairs(Json, Tag, Pairs)
    ;   is_list(Term)
    ->  maplist(written, Term, Json)
    ;   atom(Term)
    ->  atomic_list_concat(Parts, $, Term),
        atomic_list_concat(Parts, '${$}', Json)
    ;   Json = Term
    ).
