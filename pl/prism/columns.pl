:- module(prism_columns,
          [ role/2,                     % +Column, -Role
            having_role/3,              % +Roles, +Columns, -Those
            period/2,                   % +Column, -Bucket
            named/4,                    % +Words, +Columns, -Names, -Rest
            column/3                    % +Name, +Columns, -Column
          ]).
:- use_module(library(apply), [include/3]).
:- use_module(library(lists), [last/2, list_to_set/2, member/2]).
:- use_module('../../kernel/words', [name_words/2]).
:- use_module('../types/english', [singular/2]).

/** <module> What a table's columns are for

A Column is a dict with `name`, `kind` (number, date, period, text or other) and `distinct`, its count of values.
A date has `months`, the count of those that it falls in.
*/

%!  role(+Column:dict, -Role:atom) is det.
%   Role is `measure`, `time`, `category` or `none`. A year or an id is a number that nobody sums.
role(Column, Role) :-
    _{name: Name, kind: Kind} :< Column,
    (   name_words(Name, Words),
        last(Words, Head)
    ->  true
    ;   Head = ''
    ),
    once(role(Kind, Head, Role0)),
    Role = Role0.

role(other, _, none).
role(date, _, time).
role(period, _, time).
role(number, Head, time) :-
    memberchk(Head, [year, quarter, month, week, day, hour, time, timestamp, step, index, epoch]).
role(number, Head, category) :-
    memberchk(Head, [id, key, code, zip, postcode, sku, phone]).
role(number, _, measure).
role(text, _, category).

%!  having_role(+Roles:list(atom), +Columns:list(dict), -Those:list(dict)) is det.
having_role(Roles, Columns, Those) :-
    include(among(Roles), Columns, Those).

among(Roles, Column) :-
    role(Column, Role),
    memberchk(Role, Roles).

%!  period(+Column:dict, -Bucket:atom) is det.
%   The bucket that gives a column of dates more than a few periods, and fewer than a hundred or so.
period(Column, Bucket) :-
    (   Column.months =< 3
    ->  Bucket = day
    ;   Column.months =< 72
    ->  Bucket = month
    ;   Bucket = year
    ).

%!  column(+Name:atom, +Columns:list(dict), -Column:dict) is semidet.
column(Name, Columns, Column) :-
    member(Column, Columns),
    get_dict(name, Column, Name),
    !.

%!  named(+Words:list(atom), +Columns:list(dict), -Names:list(atom), -Rest:list(atom)) is det.
%   Words spell the columns Names, in that order, and Rest is left over. The longest name wins.
named(Words, Columns, Names, Rest) :-
    findall(Length-(Spelling-Name), spelling(Columns, Length, Spelling, Name), Spellings0),
    sort(1, @>=, Spellings0, Spellings),
    named_(Words, Spellings, Names0, Rest),
    list_to_set(Names0, Names).

spelling(Columns, Length, Spelling, Name) :-
    member(Column, Columns),
    get_dict(name, Column, Name),
    name_words(Name, Spelling),
    length(Spelling, Length),
    Length > 0.

named_([], _, [], []).
named_([Word|Words], Spellings, Names, Rest) :-
    (   member(_-(Spelling-Name), Spellings),
        said(Spelling, [Word|Words], After)
    ->  Names = [Name|Names1],
        named_(After, Spellings, Names1, Rest)
    ;   Rest = [Word|Rest1],
        named_(Words, Spellings, Names, Rest1)
    ).

said([], Words, Words).
said([Part|Parts], [Word|Words], After) :-
    (   Word == Part
    ->  true
    ;   singular(Word, Singular),
        Singular == Part
    ),
    said(Parts, Words, After).
