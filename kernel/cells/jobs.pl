:- module(cell_jobs, [job/3]).          % +Request, :Converse, -Reply
:- use_module(changes, [change/3]).
:- use_module(contents, [reflection/4, spelled/2]).
:- use_module(failures, [failure/2]).
:- use_module(graph, []).
:- use_module(json, [json_text/2]).
:- use_module(limits, [limit/2, stop/1]).
:- use_module(pauses, [readers_paused/2]).
:- use_module(proof, [query/4]).
:- use_module(snapshots, [committed/1, committing/1, in_snapshot/2]).

/** <module> The jobs of the cell host

Each runs in an engine of its own.

  - A `query` reads a snapshot, so it holds no write up, and only pauses for
    each of its operations. An engine cannot suspend in a snapshot, so at its first call_tool/3 it
    answers `live`, having had no effect, and is asked again as a `live` query.
    That reads the cell as it stands; the gateway keeps writes out of its steps.
    A query whose snapshot cannot be trusted answers `live` too.
  - A `change` is a transaction that stays open while the gateway sends it
    operations and makes their outcome durable. Only then is it committed.
*/

:- meta_predicate job(+, 2, -).

%!  job(+Request:string, :Converse, -Reply:string) is det.
%   Both are JSON. A change calls Converse(+Reply, -Request) between its operations.
job(Request, Converse, Reply) :-
    bound_engine,
    catch(( term_string([Name|Arguments], Request),
            atom_string(Kind, Name),
            run(Kind, Arguments, Converse, Outcome)
          ->  json_text(Outcome, Reply)
          ;   stop(invalid("The cell host did not understand the request."))
          ),
          Ball,
          failed(Ball, Reply)).

bound_engine :-
    limit(stack_bytes, Stack),
    limit(table_bytes, Tables),
    limit(integer_bytes, Integer),
    set_prolog_flag(quasi_quotations, false),   % Reading one would run its parser.
    set_prolog_flag(stack_limit, Stack),
    set_prolog_flag(table_space, Tables),
    set_prolog_flag(max_integer_size, Integer).

failed(Ball, Reply) :-
    (   Ball == '$stop'(live)
    ->  json_text(_{live: true}, Reply)
    ;   failure(Ball, Error),
        json_text(_{error: Error}, Reply)
    ).

run(query, [Module|Request], _, Reply) :-
    atom_string(Cell, Module),
    (   in_snapshot(Cell, query(Cell, Request, stop(live), Reply))
    ->  true
    ;   stop(live)
    ).
run(live, [Module|Request], _, Reply) :-
    atom_string(Cell, Module),
    query(Cell, Request, allowed, Reply).
run(change, [Module|Operation], Converse, _{}) :-
    atom_string(Cell, Module),
    call_cleanup(transaction(changes(Cell, Operation, Converse)), committed(Cell)).
run(reflect, [Module, About, Limit], _, Reply) :-
    atom_string(Cell, Module),
    between(1, 1000, _),
    (   in_snapshot(Cell, reflection(Cell, About, Limit, Reply))
    ->  !
    ;   sleep(0.01),
        fail
    ).
run(spell, [Lines], _, _{clauses: Clauses}) :-
    spelled(Lines, Clauses).

changes(Cell, Operation, Converse) :-
    (   Operation = [Name|_],
        memberchk(Name, ["query", "check", "commit"])
    ->  once(change(Cell, Operation, Outcome))
    ;   readers_paused(Cell, change(Cell, Operation, Outcome))
    ),
    (   Operation = ["commit"|_]
    ->  committing(Cell)
    ;   json_text(Outcome, Reply),
        call(Converse, Reply, Request),
        term_string(Next, Request),
        changes(Cell, Next, Converse)
    ).
