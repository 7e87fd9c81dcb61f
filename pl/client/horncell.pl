:- module(horncell,
          [ horncell_connect/2,         % +URL, +Token
            in_cell/2,                  % +Cell, +Goal
            in_cell/3,                  % +Cell, +Goal, +Options
            call_tool/3                 % +Name, +Args, -Result
          ]).
:- use_module(library(apply), [foldl/5, maplist/3]).
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(library(http/http_json), []).
:- use_module(library(http/http_open), [http_open/3]).
:- use_module(library(http/json), [json_read_dict/3]).
:- use_module(library(lists), [member/2]).
:- use_module(library(option), [option/3]).
:- use_module(library(readutil), [read_file_to_string/3]).

/** <module> The cells of a running horncell gateway, from plain swipl

    ?- horncell_connect('http://127.0.0.1:PORT', 'hc_...').
    ?- in_cell(family, assertz(parent(ann, bob))).
    ?- in_cell(family, parent(ann, Child)).
    Child = bob.

Each request is a tool call by the token's account, under its policy and budget. A call that fails throws
`error(horncell(Code, Message), _)`. This file needs no other of horncell's.
*/

:- dynamic connection/2.                % URL, Token

%!  horncell_connect(+URL:text, +Token:text) is det.
%   Use this gateway from now on, in place of the one in $HORNCELL_URL and $HORNCELL_TOKEN.
horncell_connect(URL, Token) :-
    must_be(text, URL),
    must_be(text, Token),
    retractall(connection(_, _)),
    assertz(connection(URL, Token)).

gateway(URL, Token) :-
    (   connection(URL, Token)
    ->  true
    ;   getenv('HORNCELL_URL', URL),
        getenv('HORNCELL_TOKEN', Token)
    ->  true
    ;   failure(not_connected, "Call horncell_connect/2, or set HORNCELL_URL and HORNCELL_TOKEN.")
    ).

%!  call_tool(+Name:atom, +Args:dict, -Result:dict) is semidet.
%   Result is the whole reply, with text as atoms, as call_tool/3 gives it within a cell.
call_tool(Name, Args, Result) :-
    must_be(dict, Args),
    gateway(Base, Token),
    split_string(Base, "", "/", [Root]),
    string_concat(Root, "/call", URL),
    put_dict(Args, _{head: false}, All),
    request(_{tool: Name, args: All}, Token, Status, Options),
    http_open(URL, In, Options),        % Not as a setup goal, which Ctrl-C could not interrupt.
    call_cleanup(reply(In, URL, Status, Reply), close(In)),
    (   Status == 200
    ->  Result = Reply
    ;   failure(Reply.error.code, Reply.error.message)
    ).

request(Body, Token, Status,
        [ post(json(Body)), authorization(bearer(Token)), user_agent(horncell), status_code(Status),
          redirect(false)
        ]).

reply(In, URL, Status, Reply) :-
    set_stream(In, encoding(utf8)),
    (   catch(json_read_dict(In, Reply, [value_string_as(atom), default_tag(json)]),
              error(syntax_error(_), _),
              fail),
        is_dict(Reply),
        ( Status == 200 ; get_dict(error, Reply, Error), is_dict(Error) )
    ->  true
    ;   format(string(Message), "~w answered with status ~w, and not as horncell does.", [URL, Status]),
        failure(unavailable, Message)
    ).

failure(Code, Message) :-
    throw(error(horncell(Code, Message), _)).

:- multifile prolog:error_message//1.
prolog:error_message(horncell(Code, Message)) -->
    ['~w (~w)'-[Message, Code]].

%!  in_cell(+Cell:text, +Goal:callable) is nondet.
%!  in_cell(+Cell:text, +Goal:callable, +Options:list) is nondet.
%   Goal is true in Cell. It may also change the cell: see command/2. The options are:
%
%     - page(Count): answers to fetch at a time. The default, 1, runs nothing ahead of backtracking.
%     - time_limit(Seconds): for each page.
in_cell(Cell, Goal) :-
    in_cell(Cell, Goal, []).

in_cell(Cell0, Goal, Options) :-
    must_be(callable, Goal),
    text_to_string(Cell0, Cell),
    routed(Cell, Options, Goal, Local),
    call(Local).

%   A proof cannot change its cell, so the control around a command runs here, and the rest in the cell.
routed(Cell, Options, Goal, Local) :-
    (   \+ has_command(Goal)
    ->  (   Goal == !
        ->  Local = !
        ;   Local = proved(Cell, Goal, Options)
        )
    ;   control(Goal, Name, Parts)
    ->  maplist(routed_part(Cell, Options), Parts, Locals),
        Local =.. [Name|Locals]
    ;   command(Goal, Action),
        Local = perform(Action, Cell)
    ).

%   The condition of an if-then-else, and a cut, keep their meaning only beside the control they belong to.
routed_part(Cell, Options, Goal, Local) :-
    (   nonvar(Goal),
        control(Goal, Name, Parts)
    ->  maplist(routed_part(Cell, Options), Parts, Locals),
        Local =.. [Name|Locals]
    ;   routed(Cell, Options, Goal, Local)
    ).

has_command(Goal) :-
    nonvar(Goal),
    (   control(Goal, _, Parts)
    ->  member(Part, Parts),
        has_command(Part)
    ;   command(Goal, _)
    ),
    !.

control(Goal, Name, Parts) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, Parts),
    length(Parts, Arity),
    memberchk(Name/Arity, [(',')/2, (;)/2, (->)/2, (*->)/2, (\+)/1, forall/2, once/1, ignore/1]).

%!  command(+Goal, -Action) is semidet.
%   Goal changes or lists the cell.
command(assert(Clause), add(Clause)).
command(assertz(Clause), add(Clause)).
command(dynamic(Predicates), add((:- dynamic(Predicates)))).
command(table(Predicates), add((:- table(Predicates)))).
command(retract(Fact), retract(Fact)).
command(retractall(Fact), forget(pattern, Fact)).
command(abolish(Predicate), forget(predicate, Predicate)).
command(consult(Files), consult(Files)).
command([File|Files], consult([File|Files])).
command(listing, list(_)).
command(listing(Predicate), list(Predicate)).

:- public perform/2, proved/3.

perform(add(Clause), Cell) :-
    text(Clause, Text),
    call_tool('logic.assert', _{namespace: Cell, prolog: Text}, _).
perform(retract(Fact), Cell) :-
    must_be(callable, Fact),
    (   Fact = (_ :- _)
    ->  failure(invalid_arguments, "retract/1 takes a fact. abolish(Name/Arity) removes a predicate's rules.")
    ;   proved(Cell, findall(Fact, clause(Fact, true), Facts), []),
        member(Fact, Facts),
        forgotten(pattern, Fact, _{namespace: Cell, limit: 1}, Count),
        Count > 0
    ).
perform(forget(Key, Term), Cell) :-
    forgotten(Key, Term, _{namespace: Cell}, _).
perform(consult(Files), Cell) :-
    (   is_list(Files)
    ->  forall(member(File, Files), consult_into(File, Cell))
    ;   consult_into(Files, Cell)
    ).
perform(list(Predicate), Cell) :-
    (   Predicate = Name/Arity
    ->  true
    ;   Name = Predicate
    ),
    Clauses = ( current_predicate(Name/Arity), functor(Head, Name, Arity), clause(Head, Body) ),
    forall(proved(Cell, Clauses, [page(1000)]), portray_clause((Head :- Body))).

forgotten(Key, Term, Others, Count) :-
    text(Term, Text),
    put_dict(Key, Others, Text, Args),
    call_tool('logic.forget', Args, Reply),
    Count = Reply.retracted.

%   As in Prolog, loading a file again replaces what it gave before.
consult_into(user, Cell) :-
    !,
    read_string(user_input, _, Text),
    call_tool('logic.assert', _{namespace: Cell, prolog: Text}, _).
consult_into(File, Cell) :-
    (   absolute_file_name(File, Path, [file_type(prolog), access(read), file_errors(fail)])
    ->  read_file_to_string(Path, Text, [encoding(utf8)])
    ;   existence_error(source_sink, File)
    ),
    file_base_name(Path, Base),
    string_concat("file:", Base, Tag),
    call_tool('logic.assert', _{namespace: Cell, prolog: Text, tag: Tag, replace: true}, _).

proved(Cell, Goal, Options) :-
    option(page(Limit), Options, 1),
    option(time_limit(Seconds), Options, null),
    term_variables(Goal, Variables),
    text(( call(Goal), Answer = Variables ), ['Answer'=Answer], Text),
    Args = _{namespace: Cell, prolog: Text, limit: Limit, time_limit: Seconds, as_text: true, keep: true},
    Open = cursor(none),
    call_cleanup(answer(Args, Open, Written), release(Open)),
    term_string(Values, Written),
    Variables = Values.

%   Open holds the cursor while the gateway keeps the proof suspended.
answer(Args, Open, Written) :-
    nb_setarg(1, Open, none),
    call_tool('logic.query', Args, Reply),
    warn_if_partial(Reply),
    (   get_dict(cursor, Reply, Cursor)
    ->  nb_setarg(1, Open, Cursor),
        (   written(Reply, Written)
        ;   answer(_{namespace: Args.namespace, cursor: Cursor}, Open, Written)
        )
    ;   written(Reply, Written)
    ).

written(Reply, Written) :-
    get_dict(results, Reply, Results),
    member(Result, Results),
    get_dict('Answer', Result, Written).

warn_if_partial(Reply) :-
    (   _{partial: true, truncated: false} :< Reply
    ->  print_message(warning, format("These answers rest on data that is known to be incomplete.", []))
    ;   true
    ).

release(cursor(Cursor)) :-
    (   Cursor == none
    ->  true
    ;   catch(call_tool('logic.query', _{cursor: Cursor, keep: false}, _), error(_, _), true)
    ).

text(Term, Text) :-
    text(Term, [], Text).

%   A variable whose name starts with `_` is not sent back.
text(Term0, Given0, Text) :-
    copy_term_nat(Term0-Given0, Term-Given),
    term_variables(Term, Variables),
    foldl(variable_name(Given), Variables, Names, 0, _),
    format(string(Text), "~W", [Term, [quoted(true), spacing(next_argument), variable_names(Names)]]).

variable_name(Given, Variable, Name=Variable, Number, Next) :-
    Next is Number + 1,
    (   member(Name=Named, Given),
        Named == Variable
    ->  true
    ;   format(atom(Name), "_~W", ['$VAR'(Number), [numbervars(true)]])
    ).
