:- module(sql, [sql_effect/2]).         % +Text, -Effect
:- use_module(library(dcg/basics), [remainder//1, string//1, string_without//2]).
:- use_module(library(lists), [append/3, member/2]).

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
    member(Dialect-Marks, [mysql-["\\", "#", "/*!", "--"], postgres-["$", "/*"], sqlite-["[", "\r"]]),
    once(( member(Mark, Marks), sub_string(Text, _, _, _, Mark) )).

statement(Tokens, Statement) :-
    (   append(First, [;|Rest], Tokens)
    ->  ( Statement = First ; statement(Rest, Statement) )
    ;   Statement = Tokens
    ).

statement_effect(['('|Words], Effect) :-
    !,
    statement_effect(Words, Effect).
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
    append(_, [Before, Word|After], Words),
    destructive(Word, Before, After),
    !.

destructive(drop, _, _).
destructive(replace, or, [table|_]).
destructive(overwrite, insert, _).
destructive(truncate, _, After) :-      % Not the function.
    After \= ['('|_].
destructive(delete, Before, _) :-
    \+ memberchk(Before, [on, before, after, for, grant]).
destructive(update, Before, After) :-   % Of every row.
    \+ memberchk(Before, [on, before, after, for, grant, do, key, then]),
    \+ restricted(After, 0).

%   The statement has a WHERE of its own, and that names something: WHERE 1=1 does not.
restricted([where|Condition], 0) :-
    !,
    member(Word, Condition),
    \+ memberchk(Word, [true, and, or, not, false, '(', ')']),
    !.
restricted([Word|Words], Depth0) :-
    (   Word == '('
    ->  Depth is Depth0 + 1
    ;   Word == ')'
    ->  succ(Depth, Depth0)
    ;   Depth = Depth0
    ),
    restricted(Words, Depth).

tokens(Dialect, ['"name"'|Tokens]) --> quoted_name(Dialect), !, tokens(Dialect, Tokens).
tokens(Dialect, Tokens) --> skipped(Dialect), !, tokens(Dialect, Tokens).
tokens(Dialect, [Mark|Tokens]) --> mark(Mark), !, tokens(Dialect, Tokens).
tokens(Dialect, [Word|Tokens]) --> word(Word), !, tokens(Dialect, Tokens).
tokens(Dialect, Tokens) --> [_], !, tokens(Dialect, Tokens).
tokens(_, []) --> [].

mark(Mark) --> [Code], { memberchk(Code, `;()`), char_code(Mark, Code) }.

word(Word) --> [Code], { code_type(Code, csymf) }, letters(Codes), { atom_codes(Word, [Code|Codes]) }.

letters([Code|Codes]) --> [Code], { code_type(Code, csym) }, !, letters(Codes).
letters([]) --> [].

quoted_name(Dialect) --> [Quote], { memberchk(Quote, `"\``) }, quoted(Dialect, Quote).
quoted_name(sqlite) --> "[", through(`]`).

skipped(Dialect) --> "'", quoted(Dialect, 0'\').
skipped(Dialect) --> line_comment(Dialect), { line_ends(Dialect, Ends) }, string_without(Ends, _).
skipped(mysql) --> "/*!".               % MySQL runs what such a comment holds.
skipped(postgres) --> "/*", nested_comment.
skipped(_) --> "/*", through(`*/`).
skipped(postgres) --> "$", letters(Tag), "$", { append([0'$|Tag], `$`, End) }, through(End).

line_comment(mysql) --> !, ( "#" ; "-- " ).
line_comment(_) --> "--".

line_ends(Dialect, Ends) :-
    (   memberchk(Dialect, [mysql, sqlite])
    ->  Ends = `\n`
    ;   Ends = `\n\r`
    ).

nested_comment --> "*/", !.
nested_comment --> "/*", !, nested_comment, nested_comment.
nested_comment --> [_], !, nested_comment.
nested_comment --> [].

quoted(_, Quote) --> [Quote], !.
quoted(mysql, Quote) --> "\\", [_], !, quoted(mysql, Quote).
quoted(Dialect, Quote) --> [_], !, quoted(Dialect, Quote).
quoted(_, _) --> [].

through(End) --> string(_), string(End), !.
through(_) --> remainder(_).
