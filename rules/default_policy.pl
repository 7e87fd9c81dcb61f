% Reads and ordinary writes pass, and destruction waits for approval.
% Annotations alone cannot tell which is which, so names and arguments count too.

hold(Call, destructive_needs_approval, "The call would destroy something.") :-
    effect(Call, delete),
    origin(Call, upstream).
hold(Call, redacted_value_in_write, "The call would write a value that was redacted.") :-
    has_placeholder(Call),
    \+ effect(Call, read),
    \+ effect(Call, none).
hold(Call, policy_is_broken, Message) :-
    broken_pack(Call, File),
    origin(Call, upstream),
    \+ effect(Call, read),
    \+ effect(Call, none),
    atom_concat(File, ' did not load, and might refuse this call. Mend it first: see `horncell doctor`.', Message).

redact(_, records, card).
redact(_, records, national_id).

% The first answer stands. A tool that no clause judges is taken for a write.
effect_of(Call, Effect) :-
    findall(Asked, argument_effect(Call, Asked), Effects),
    tool_words(Call, Words),
    ( words_effect(Words, Named) -> true ; Named = unknown ),
    (   memberchk(delete, Effects)
    ->  Effect = delete
    ;   known_effect(Call, Known)
    ->  Effect = Known
    ;   Named == delete
    ->  Effect = delete
    ;   software(Call, 'http-contract')     % It declares its reads, so this is a POST, PUT or PATCH.
    ->  Effect = write
    ;   memberchk(write, Effects)
    ->  Effect = write
    ;   hint(Call, readOnlyHint, true)
    ->  Effect = read
    ;   Named == write
    ->  Effect = write
    ;   memberchk(read, Effects)
    ->  Effect = read
    ;   hint(Call, destructiveHint, true),
        \+ judged_by_arguments(Call, Named)
    ->  Effect = delete
    ;   Named == read,
        \+ hint(Call, readOnlyHint, false)
    ->  Effect = read
    ).

% Arguments

argument_effect(Call, Effect) :-
    has_argument(Call, Name),
    carries(Name, Kind),
    argument(Call, Name, Value),
    text_in(Value, Kind, Text),
    kind_effect(Kind, Call, Text, Effect).
argument_effect(Call, Effect) :-        % A program, with its arguments beside it.
    member(Name, [args, argv, arguments]),
    has_argument(Call, Name),
    argument(Call, Name, Words),
    is_list(Words),
    member(Key, [command, cmd, program, executable]),
    argument(Call, Key, Program),
    once(text_in([Program|Words], command, Text)),
    command_effect(Text, Effect).

% Its arguments will tell. Once they are here and told nothing, only a name that reads outweighs the hint.
judged_by_arguments(Call, Named) :-
    parameter(Call, Name),
    carries(Name, Kind),
    Kind \== action,
    ( Named == read ; \+ has_argument(Call, Name) ).

carries(Name, sql) :-
    memberchk(Name, [ sql, query, queries, statement, statements, sql_query, sqlQuery, sql_statement,
                      sqlStatement, sql_statements, sqlStatements, migrationSql, query_string, queryString,
                      ddl, cypher ]).
carries(Name, command) :-
    memberchk(Name, [command, commands, cmd, script, command_line, commandLine, shell_command]).
carries(Name, action) :-
    memberchk(Name, [action, operation, operations, method]).

text_in(Value, _, Value) :-
    atom(Value).
text_in(Words, command, Line) :-        % A command given as a program and its arguments.
    is_list(Words),
    forall(member(Word, Words), atomic(Word)),
    atomic_list_concat(Words, ' ', Line).
text_in(Values, Kind, Text) :-
    is_list(Values),
    member(Value, Values),
    text_in(Value, Kind, Text).
text_in(Object, Kind, Text) :-
    is_dict(Object),
    get_dict(Name, Object, Value),
    ( carries(Name, Kind) -> true ; Kind == action, memberchk(Name, [op, type]) ),
    text_in(Value, Kind, Text).

kind_effect(sql, Call, Text, Effect) :-
    tool_words(Call, Words),
    \+ memberchk(search, Words),
    sql_effect(Text, Effect).
kind_effect(command, _, Text, Effect) :-
    command_effect(Text, Effect).
kind_effect(action, _, Text, Effect) :-
    atom_length(Text, Length),
    Length < 40,
    name_words(Text, Words),
    words_effect(Words, Effect),
    Effect \== read.

% Names

% The first verb decides, so get_post reads; a verb behind "and" or "or" counts as well.
words_effect(Words, Effect) :-
    append(_, [First|Rest], Words),
    verb(First, Leading),
    !,
    (   Leading == read
    ->  findall(Verb, ( nextto(Join, Verb, Rest), memberchk(Join, [and, or, then]) ), Others)
    ;   First == drag
    ->  Others = []
    ;   Others = Rest
    ),
    once(( member(Effect, [delete, write, read]),
           member(Word, [First|Others]),
           verb(Word, Effect)
         )).

verb(Word, read) :-
    memberchk(Word, [ get, list, read, search, find, fetch, describe, show, view, lookup, count, inspect,
                      preview, retrieve, browse, summarize, calculate, convert ]).
verb(Word, write) :-
    memberchk(Word, [ create, add, update, edit, write, set, put, post, patch, insert, append, upsert, save,
                      send, reply, comment, move, copy, rename, replace, upload, commit, push, merge, modify,
                      assign, mark, open, close, start, click, type, fill, press, select, hover, drag,
                      navigate, scroll, submit ]).
verb(Word, delete) :-
    memberchk(Word, [ delete, del, remove, rm, rmdir, unlink, drop, destroy, purge, truncate, wipe, erase,
                      kill, terminate, revoke, reset, clear, flush, flushall, flushdb, prune, uninstall,
                      trash, discard, deprovision ]).

% Common servers whose names or annotations mislead

known_effect(Call, Effect) :-
    software(Call, Software),
    known(Software, Pattern, Effect),
    local_name(Call, Name),
    like(Pattern, Name),
    \+ ( Effect == write, hint(Call, readOnlyHint, true) ).

known('Playwright', 'browser_*', write).
known('chrome_devtools', '*', write).
known('mcp-git', git_reset, write).     % It only unstages.
known('mcp-git', git_checkout, write).
known('mcp-git', git_status, read).
known('mcp-git', 'git_diff*', read).
known('mcp-git', git_log, read).
known('mcp-git', git_branch, read).
known('secure-filesystem-server', directory_tree, read).
known('memory-server', open_nodes, read).
known('sequential-thinking-server', '*', read).
