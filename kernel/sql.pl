:- module(sql, [sql_effect/2]).         % +Text, -Effect
:- use_module(library(dcg/basics), [remainder//1, string//1, string_without//2]).
:- use_module(library(lists), [append/3, member/2, nextto/3]).

/** <module> What a piece of SQL would do

Only words outside strings and comments count. Dialects disagree on where those
end, so the text is read each way and the worst reading stands.
*/

%   Longer text is not read word by word: any mention of a destructive word counts.
longest_read(50_000).

%!  sql_effect(+Text:text, -Effect:oneof([read,write,delete])) is semidet.
%   Fails if Text holds no SQL statement.
sql_effect(Text, Effect) :-
    string_lower(Text, Lower),
    string_length(Lower, Length),
    longest_read(Longest),
    (   Length =< Longest
    ->  findall(Effect0, reading(Lower, Effect0), Effects),
        worst(Effects, Effect)
    ;   member(Word, ["drop", "delete", "truncate", "update", "replace"]),
        sub_string(Lower, _, _, _, Word)
    ->  Effect = delete
    ;   Effect = write
    ).

worst(Effects, Effect) :-
    member(Effect0, [delete, write, read]),
    memberchk(Effect0, Effects),
    !,
    Effect = Effect0.

reading(Text, Effect) :-
    string_codes(Text, Codes),
    dialect(Text, Dialect),
    phrase(tokens(Dialect, Tokens), Codes),
    statement(Tokens, Statement),
    statement_effect(Statement, Effect).

dialect(_, standard).
dialect(Text, Dialect) :-
    member(Dialect-Marks, [mysql-["\\", "#", "/*!", "--"], postgres-["$"], bracketed-["["]]),
    once(( member(Mark, Marks), sub_string(Text, _, _, _, Mark) )).

statement(Tokens, Statement) :-
    (   append(First, [;|Rest], Tokens)
    ->  ( Statement = First ; statement(Rest, Statement) )
    ;   Statement = Tokens
    ).

statement_effect([Verb|Words], Effect) :-
    verb(Verb, Least),
    (   destroys([start, Verb|Words])
    ->  Effect = delete
    ;   member(Word, Words),
        memberchk(Word, [insert, update, into, merge, create, alter])
    ->  Effect = write
    ;   Effect = Least
    ).

verb(Verb, read) :-
    memberchk(Verb, [select, with, explain, show, describe, desc, values, table]),
    !.
verb(Verb, write) :-
    memberchk(Verb, [ insert, update, delete, drop, truncate, create, alter, replace, merge, upsert, pragma,
                      begin, commit, rollback, set, use, grant, revoke, call, exec, execute, do, copy, load,
                      vacuum, attach, detach, rename, prepare, declare, if, match ]).

destroys(Words) :-
    nextto(Before, Word, Words),
    destructive(Word, Before, Words),
    !.
destroys(Words) :-
    append(_, [or, replace, table|_], Words),
    !.

destructive(drop, _, _).
destructive(truncate, Before, _) :-
    Before \== select.
destructive(delete, Before, _) :-
    \+ memberchk(Before, [on, before, after, for, grant]).
destructive(update, Before, Words) :-   % Of every row.
    \+ memberchk(Before, [on, before, after, for, grant, do, key, then]),
    \+ memberchk(where, Words).

tokens(Dialect, Tokens) --> skipped(Dialect), !, tokens(Dialect, Tokens).
tokens(Dialect, [;|Tokens]) --> ";", !, tokens(Dialect, Tokens).
tokens(Dialect, [Word|Tokens]) --> word(Word), !, tokens(Dialect, Tokens).
tokens(Dialect, Tokens) --> [_], !, tokens(Dialect, Tokens).
tokens(_, []) --> [].

word(Word) --> [Code], { code_type(Code, csymf) }, letters(Codes), { atom_codes(Word, [Code|Codes]) }.

letters([Code|Codes]) --> [Code], { code_type(Code, csym) }, !, letters(Codes).
letters([]) --> [].

skipped(Dialect) --> [Quote], { memberchk(Quote, `'"\``) }, quoted(Dialect, Quote).
skipped(Dialect) --> line_comment(Dialect), string_without(`\n\r`, _).
skipped(mysql) --> "/*!".               % MySQL runs what such a comment holds.
skipped(_) --> "/*", through(`*/`).
skipped(bracketed) --> "[", through(`]`).
skipped(postgres) --> "$", letters(Tag), "$", { append([0'$|Tag], `$`, End) }, through(End).

line_comment(mysql) --> !, ( "#" ; "-- " ).
line_comment(_) --> "--".

quoted(_, Quote) --> [Quote], !.
quoted(mysql, Quote) --> "\\", [_], !, quoted(mysql, Quote).
quoted(Dialect, Quote) --> [_], !, quoted(Dialect, Quote).
quoted(_, _) --> [].

through(End) --> string(_), string(End), !.
through(_) --> remainder(_).
