:- module(packs,
          [ load_pack/2,                % +File, -Problems
            load_pack/3,                % +File, +Text, -Problems
            use_packs/2,                % +Mesh, +Files
            note_broken/2,              % +Mesh, +Names
            broken/2,                   % ?Mesh, ?Name
            says/2,                     % +Mesh, ?Goal
            says/3,                     % +Mesh, -Pack, ?Goal
            first_says/2,               % +Mesh, ?Goal
            says_unaided/3,             % +Mesh, -Pack, ?Goal
            steady/1,                   % +Mesh
            syntax_advice/2,            % +What, -Said
            error_text/2                % +Ball, -Text
          ]).
:- use_module(library(gensym), [gensym/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(readutil), [read_file_to_string/3]).
:- use_module(steady, [steady_pack/1]).
:- use_module(vocabulary, []).

/** <module> The operator's policy packs

Only a file that survey/4 finds to be policy is loaded here. Each goes into a
module of its own that sees the module `vocabulary`. The kernel asks the packs
of a mesh through hooks, the predicates listed by hook/1. The operator's packs
come before the shipped ones, so where one answer is wanted theirs wins.
*/

:- multifile hook/1.                    % Name/Arity: what a pack may define for the kernel.

:- dynamic
    loaded/3,                           % File, Id, Module: the last good version.
    uses/2,                             % Mesh, File
    broken/2,                           % Mesh, Name
    unsteady/1,                         % File
    answers/4.                          % Goal, Mesh, Id, Module: the pack defines this hook.
:- thread_local problem/1.              % Text

%!  load_pack(+File:atom, -Problems:list(string)) is det.
%!  load_pack(+File:atom, +Text:text, -Problems:list(string)) is det.
%   Load File, or Text in its name. If it has Problems, each with file and line, the version before stays.
load_pack(File, Problems) :-
    read_file_to_string(File, Text, [encoding(utf8)]),
    load_pack(File, Text, Problems).

load_pack(File, Text, Problems) :-
    gensym(pack_, Module),
    set_module(Module:base(vocabulary)),
    setup_call_cleanup(
        asserta((user:thread_message_hook(Term, Kind, Lines) :- packs:heard(File, Term, Kind, Lines)), Hook),
        catch(load_source(File, Text, Module), Error, print_message(error, Error)),
        erase(Hook)),
    findall(Problem, retract(problem(Problem)), Problems),
    (   Problems == []
    ->  adopt(File, Module)
    ;   discard(File, Module)
    ).

load_source(File, Text, Module) :-
    source_id(File, Module, Source),
    setup_call_cleanup(
        open_string(Text, In),
        load_files(Module:Source, [stream(In)]),
        close(In)),
    forall(undefined_call(Module, Line, Called),
           complain(File, Line, "~q is not defined"-[Called])).

%   A file loads into one module only, so each version goes by a name of its own.
source_id(File, Module, Source) :-
    atomic_list_concat([File, '#', Module], Source).

undefined_call(Module, Line, Name/Arity) :-
    called(Module, Goal, Clause),
    \+ predicate_property(Module:Goal, visible),
    functor(Goal, Name, Arity),
    clause_property(Clause, line_count(Line)).

called(Module, Goal, Clause) :-
    current_predicate(Module:Name/Arity),
    functor(Head, Name, Arity),
    predicate_property(Module:Head, implementation_module(Module)),
    clause(Module:Head, Body, Clause),
    body_goal(Body, Goal).

body_goal(Body, Goal) :-
    callable(Body),
    Body \= _:_,
    (   Goal = Body
    ;   predicate_property(system:Body, meta_predicate(Modes)),
        arg(N, Modes, 0),
        arg(N, Body, Part),
        body_goal(Part, Goal)
    ).

:- public heard/4.
heard(File, Term, Kind, Lines) :-
    memberchk(Kind, [error, warning]),
    (   ( Kind == error ; Term = goal_failed(_, _) ; Term = init_goal(_, _, _) )
    ->  message_line(Term, Line),
        message_text(Term, Lines, Text),
        complain(File, Line, "~w"-[Text])
    ;   true
    ).

message_line(error(syntax_error(_), Place), Line) :-
    nonvar(Place),
    ( Place = file(_, Line, _, _) ; Place = stream(_, Line, _, _) ),
    !.
message_line(_, Line) :-
    (   source_location(_, Line)
    ->  true
    ;   Line = 1
    ).

message_text(error(syntax_error(What), _), _, Text) :-
    !,
    syntax_advice(What, Said),
    format(string(Text), "syntax error: ~w", [Said]).
message_text(_, Lines, Text) :-
    with_output_to(string(Printed), print_message_lines(current_output, '', Lines)),
    normalize_space(string(Text), Printed).

%!  syntax_advice(+What, -Said) is det.
syntax_advice(end_of_file, "the last clause has no full stop") :- !.
syntax_advice(operator_expected, "a comma or a full stop is missing") :- !.
syntax_advice(What, What).

complain(File, Line, Format-Arguments) :-
    format(string(What), Format, Arguments),
    format(string(Problem), "~w:~d: ~w", [File, Line, What]),
    assertz(problem(Problem)).

adopt(File, Module) :-
    file_base_name(File, Base),
    file_name_extension(Id, _, Base),
    findall(Old, loaded(File, _, Old), Olds),
    transaction(( retractall(loaded(File, _, _)),
                  assertz(loaded(File, Id, Module)),
                  retractall(unsteady(File)),
                  ( steady_pack(Module) -> true ; assertz(unsteady(File)) ),
                  forall(uses(Mesh, File), index_hooks(Mesh))
                )),
    forall(member(Old, Olds), discard(File, Old)).

discard(File, Module) :-
    source_id(File, Module, Source),
    unload_file(Source).

%!  use_packs(+Mesh:atom, +Files:list(atom)) is det.
%   Put the packs in Files, and no others, in force on Mesh. Earlier ones are asked first.
use_packs(Mesh, Files) :-
    transaction(( retractall(uses(Mesh, _)),
                  forall(member(File, Files), assertz(uses(Mesh, File))),
                  index_hooks(Mesh)
                )).

%!  note_broken(+Mesh:atom, +Names:list(atom)) is det.
%!  broken(?Mesh:atom, ?Name:atom) is nondet.
%   The files that are meant as policy for Mesh, and of which no version has ever loaded.
note_broken(Mesh, Names) :-
    retractall(broken(Mesh, _)),
    forall(member(Name, Names), assertz(broken(Mesh, Name))).

index_hooks(Mesh) :-
    retractall(answers(_, Mesh, _, _)),
    forall(( uses(Mesh, File),
             loaded(File, Id, Module),
             hook(Name/Arity),
             functor(Goal, Name, Arity),
             current_predicate(Module:Name/Arity),
             predicate_property(Module:Goal, number_of_clauses(Count)),
             Count > 0
           ),
           assertz(answers(Goal, Mesh, Id, Module))).

%!  says(+Mesh:atom, ?Goal) is nondet.
%!  says(+Mesh:atom, -Pack:atom, ?Goal) is nondet.
%   Goal, a hook, is true in Pack, which is in force on Mesh.
says(Mesh, Goal) :-
    says(Mesh, _, Goal).

says(Mesh, Pack, Goal) :-
    answers(Goal, Mesh, Pack, Module),
    call(Module:Goal).

%!  first_says(+Mesh:atom, ?Goal) is semidet.
%   The first answer that any pack gives.
first_says(Mesh, Goal) :-
    says(Mesh, _, Goal),
    !.

%!  says_unaided(+Mesh:atom, -Pack:atom, ?Goal) is nondet.
%   As says/3, but by a clause that needs no input which is not loaded.
says_unaided(Mesh, Pack, Goal) :-
    answers(Goal, Mesh, Pack, Module),
    clause(Module:Goal, Body),
    catch(Module:Body, need(_), fail).

%!  steady(+Mesh:atom) is semidet.
%   The packs in force on Mesh always say the same of the same call.
steady(Mesh) :-
    \+ ( unsteady(File), uses(Mesh, File) ).

%!  error_text(+Ball, -Text:string) is det.
%   What was thrown, as one short line.
error_text(Ball, Text) :-
    (   Ball = error(Formal, _)
    ->  What = Formal
    ;   What = Ball
    ),
    format(string(Text), "~W", [What, [quoted(true), max_depth(6)]]).
