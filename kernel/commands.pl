:- module(commands, [command_effect/2]). % +Text, -Effect
:- use_module(library(apply), [exclude/3]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module(sql, [sql_effect/2]).

/** <module> Whether a shell command evidently destroys something

This catches mistakes, not intent: a program can always destroy under a name
that is not listed. To be sure, hold every call of a tool that runs commands.
*/

%!  command_effect(+Text:text, -Effect:oneof([write,delete])) is det.
command_effect(Text, Effect) :-
    split_string(Text, ";&|\n`()\"'", " ", Commands),
    (   member(Command, Commands),
        destroys(Command)
    ->  Effect = delete
    ;   Effect = write
    ).

destroys(Command) :-
    split_string(Command, " \t", "\\", Words0),
    exclude(==(""), Words0, Words),
    program(Words, Path, Arguments),
    file_base_name(Path, Program),
    destructive(Program, Arguments).
destroys(Command) :-                    % As in psql -c 'DROP TABLE deals'.
    string_lower(Command, Lower),
    member(Start, ["drop table", "drop database", "drop schema", "drop view", "drop index", "delete from",
                   "truncate table", "alter table"]),
    string_concat(Start, _, Lower),
    sql_effect(Command, delete).

%   The first word, or any word behind one that runs another program.
program([Program|Arguments], Program, Arguments).
program([First|Words], Program, Arguments) :-
    (   sub_string(First, _, _, _, "=")
    ->  true
    ;   memberchk(First, ["sudo", "doas", "xargs", "env", "nohup", "time", "timeout", "nice", "exec", "find",
                          "sh", "bash", "zsh", "command", "ssh", "docker", "kubectl", "do", "then", "else",
                          "{"])
    ),
    append(_, [Program|Arguments], Words).

destructive(Program, _) :-
    memberchk(Program, [rm, rmdir, unlink, shred, dd, wipefs, truncate, del, 'Remove-Item', dropdb, kill,
                        killall, pkill, shutdown, reboot]).
destructive(Program, _) :-
    sub_atom(Program, 0, _, _, mkfs).
destructive(git, Arguments) :-
    member(Needed, [["reset", "--hard"], ["clean"], ["rm"], ["push", "--force"], ["push", "-f"],
                    ["push", "--force-with-lease"], ["checkout", "--"], ["checkout", "."],
                    ["push", "--delete"], ["branch", "-D"], ["stash", "drop"], ["stash", "clear"]]),
    forall(member(Word, Needed), memberchk(Word, Arguments)).
destructive(git, Arguments) :-
    memberchk("restore", Arguments),
    \+ memberchk("--staged", Arguments).
destructive('redis-cli', Arguments) :-
    member(Word, Arguments),
    string_lower(Word, Lower),
    memberchk(Lower, ["del", "flushall", "flushdb"]).
destructive(Program, Arguments) :-
    memberchk(Program, [find, rsync, kubectl, helm, docker, terraform, aws, gcloud, az, gh, curl]),
    member(Word, Arguments),
    (   memberchk(Word, ["-delete", "--delete", "rm", "rmi", "rb", "prune", "destroy", "uninstall", "DELETE"])
    ;   member(Start, ["delete", "terminate-"]),
        string_concat(Start, _, Word)
    ).
