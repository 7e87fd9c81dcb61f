:- module(vocabulary,
          [ tool/2,                     % +Call, ?Name
            tool_like/2,                % +Call, +Pattern
            integration/2,              % +Call, ?Integration
            local_name/2,               % +Call, ?Local
            tool_words/2,               % +Call, -Words
            origin/2,                   % +Call, ?Origin
            software/2,                 % +Call, ?Software
            hint/3,                     % +Call, ?Hint, ?Bool
            parameter/2,                % +Call, ?Name
            pure/1,                     % +Call
            effect/2,                   % +Call, ?Effect
            account/2,                  % +Call, ?Account
            server/2,                   % +Call, ?Server
            client/2,                   % +Call, ?Client
            operator/1,                 % +Call
            forwarded/1,                % +Call
            argument/3,                 % +Call, +Path, ?Value
            has_argument/2,             % +Call, ?Name
            has_placeholder/1,          % +Call
            flagged/2,                  % +Call, ?Cause
            broken_pack/2,              % +Call, ?File
            outermost/1,                % +Call
            balance/2,                  % +Call, -Balance
            spent/3,                    % +Call, +Period, -Credits
            ran/4,                      % +Call, +Pattern, +Period, -Count
            now/2,                      % +Call, -Stamp
            fact/3,                     % +Call, +Namespace, ?Fact
            input/3,                    % +Call, +Key, -Value
            like/2,                     % +Pattern, +Text
            period_seconds/2            % +Period, -Seconds
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, foldl/5]).
:- use_module(library(error), [domain_error/2, must_be/2, type_error/2]).
:- use_module(library(lists), [member/2]).
:- use_module(library(terms), [mapsubterms/3]).
:- use_module(namespaces, [operators_namespace/1]).
:- use_module(packs, [broken/2]).
:- reexport(commands, [command_effect/2]).
:- reexport(sql, [sql_effect/2]).
:- reexport(words, [name_words/2]).

/** <module> What a rule pack can ask about a call

A Call is a dict, read only through these predicates. Text is atoms, and JSON's
`true`, `false` and `null` are the atoms of those names.

What is costly to load (history, a long argument, a namespace) is an input. A
rule that reads one that is not loaded throws `need(Key)`; the gateway loads it
and asks again. So what is not loaded never reads as empty.
*/

%!  tool(+Call, ?Name:atom) is semidet.
tool(Call, Name) :- about_tool(Call, name, Name).

%!  tool_like(+Call, +Pattern:atom) is semidet.
tool_like(Call, Pattern) :-
    tool(Call, Name),
    like(Pattern, Name).

%!  integration(+Call, ?Integration:atom) is semidet.
integration(Call, Integration) :- about_tool(Call, integration, Integration).

%!  local_name(+Call, ?Local:atom) is semidet.
%   The tool's name without its integration.
local_name(Call, Local) :- about_tool(Call, local, Local).

%!  tool_words(+Call, -Words:list(atom)) is det.
tool_words(Call, Words) :- about_tool(Call, words, Words).

%!  origin(+Call, ?Origin:oneof([builtin,table,upstream])) is semidet.
origin(Call, Origin) :- about_tool(Call, origin, Origin).

%!  software(+Call, ?Software:atom) is semidet.
%   What the tool's MCP server calls itself.
software(Call, Software) :- about_tool(Call, software, Software).

%!  hint(+Call, ?Hint:atom, ?Bool:boolean) is nondet.
%   The tool has this MCP annotation.
hint(Call, Hint, Bool) :-
    about_tool(Call, hints, Hints),
    get_dict(Hint, Hints, @(Bool)).

%!  parameter(+Call, ?Name:atom) is nondet.
%   The tool declares an argument called Name.
parameter(Call, Name) :-
    about_tool(Call, parameters, Names),
    member(Name, Names).

%!  pure(+Call) is semidet.
pure(Call) :- about_tool(Call, pure, @(true)).

about_tool(Call, Key, Value) :-
    get_dict(tool, Call, Tool),
    get_dict(Key, Tool, Value).

%!  effect(+Call, ?Effect:oneof([none,read,write,delete])) is semidet.
%   The side effect that policy judged the call to have.
effect(Call, Effect) :- get_dict(effect, Call, Effect).

%!  account(+Call, ?Account:atom) is semidet.
account(Call, Account) :- get_dict(account, Call, Account).

%!  server(+Call, ?Server:atom) is semidet.
%   The named server that the call came through, or ''.
server(Call, Server) :- get_dict(server, Call, Server).

%!  client(+Call, ?Client:atom) is semidet.
%   What the client program calls itself, in lower case. The caller chooses it, so it proves nothing.
client(Call, Client) :-
    get_dict(client, Call, Name),
    downcase_atom(Name, Client).

%!  operator(+Call) is semidet.
operator(Call) :- get_dict(operator, Call, @(true)).

%!  forwarded(+Call) is semidet.
%   The call came through `discovery.perform`.
forwarded(Call) :- get_dict(forwarded, Call, @(true)).

%!  argument(+Call, +Path, ?Value) is nondet.
%   Value stands at Path, a name or a list of names, in the arguments. A name looks into each item of a list.
argument(Call, [Name|Path], Value) :-
    !,
    must_be(atom, Name),
    top_argument(Call, Name, Top),
    foldl(inside, Path, Top, Found),
    plain(Found, Value).
argument(Call, Name, Value) :-
    argument(Call, [Name], Value).

top_argument(Call, Name, Value) :-
    input(Call, [arguments], Arguments),
    (   get_dict(Name, Arguments, Value0)
    ->  Value = Value0
    ;   get_dict(withheld, Call, Withheld),
        memberchk(Name, Withheld),
        input(Call, [argument, Name], Value)
    ).

inside(Name, Outer, Inner) :-
    (   is_dict(Outer)
    ->  get_dict(Name, Outer, Inner)
    ;   is_list(Outer),
        member(Item, Outer),
        inside(Name, Item, Inner)
    ).

plain(@(Constant), Value) :-
    !,
    (   Constant == none
    ->  Value = null
    ;   Value = Constant
    ).
plain(Value, Value).

%!  has_argument(+Call, ?Name:atom) is nondet.
has_argument(Call, Name) :-
    input(Call, [arguments], Arguments),
    (   get_dict(Name, Arguments, _)
    ;   get_dict(withheld, Call, Withheld),
        member(Name, Withheld)
    ).

%!  has_placeholder(+Call) is semidet.
%   The arguments hold a placeholder for a redacted value.
has_placeholder(Call) :- get_dict(placeholder, Call, @(true)).

%!  flagged(+Call, ?Cause:atom) is nondet.
%   Warden has flagged `content` that the client read, the tool's own `description`, or one in its `listing`.
flagged(Call, Cause) :-
    get_dict(flagged, Call, Causes),
    member(Cause, Causes).

%!  broken_pack(+Call, ?File:atom) is nondet.
%   The operator's policy pack in File has never loaded, so what it would say of Call is not known.
broken_pack(Call, File) :-
    get_dict(mesh, Call, Mesh),
    broken(Mesh, File).

%!  outermost(+Call) is semidet.
%   A client made the call itself.
outermost(Call) :- get_dict(depth, Call, 0).

%!  balance(+Call, -Balance) is det.
%   The account's credits, or `unlimited`.
balance(Call, Balance) :-
    (   get_dict(balance, Call, Balance0)
    ->  Balance = Balance0
    ;   input(Call, [balance], Balance)
    ).

%!  spent(+Call, +Period, -Credits:integer) is det.
%   What the account was charged in the last Period.
spent(Call, Period, Credits) :-
    history(Call, Period, Rows),
    aggregate_all(sum(Charged), member([_, _, Charged], Rows), Credits).

%!  ran(+Call, +Pattern:atom, +Period, -Count:integer) is det.
%   How many of the account's calls of tools like Pattern succeeded in the last Period.
ran(Call, Pattern, Period, Count) :-
    history(Call, Period, Rows),
    aggregate_all(sum(Calls), ( member([Name, Calls, _], Rows), like(Pattern, Name) ), Count).

history(Call, Period, Rows) :-
    period_seconds(Period, Seconds),
    input(Call, [history, Seconds], Rows).

%!  now(+Call, -Stamp:float) is det.
%   The time, in seconds since 1970.
now(Call, Stamp) :- input(Call, [now], Stamp).

%!  fact(+Call, +Namespace:atom, ?Fact:callable) is nondet.
%   Fact is true in Namespace, one of the operator's. The cell is asked for just this goal, at this moment.
fact(Call, Namespace, Fact) :-
    must_be(callable, Fact),
    (   atom(Namespace),
        operators_namespace(Namespace)
    ->  true
    ;   domain_error('policy/NAME', Namespace)
    ),
    term_variables(Fact, Variables),
    foldl(hidden_name, Variables, Names, 1, _),
    Options = [quoted(true), ignore_ops(true), variable_names(Names)],
    format(atom(Goal), "Fact = (~W), call(Fact)", [Fact, Options]),
    input(Call, [fact, Namespace, Goal], Answers),
    member(Answer, Answers),
    term_string(Found, Answer),
    Fact = Found.

hidden_name(Variable, Name=Variable, Number, Next) :-
    atom_concat('_V', Number, Name),
    Next is Number + 1.

%!  input(+Call, +Key:list, -Value) is det.
%   Value is the input named by Key, a kind and its parameters.
%   @throws need(Key) if it is not loaded.
input(Call, Key, Value) :-
    get_dict(inputs, Call, Inputs),
    (   memberchk(Key-Loaded, Inputs)
    ->  Value = Loaded
    ;   throw(need(Key))
    ).

%!  like(+Pattern:text, +Text:atomic) is semidet.
%   Text matches Pattern, in which `*` stands for any text and nothing else is special.
like(Pattern, Text) :-
    atomic(Text),
    split_string(Pattern, "*", "", [First|Parts]),
    atom_string(Text, String),
    string_concat(First, Rest, String),
    like_(Parts, Rest).

like_([], "").
like_([Part|Parts], Text) :-
    (   Parts == []
    ->  once(sub_string(Text, _, _, 0, Part))
    ;   once(sub_string(Text, _, _, After, Part)),
        sub_string(Text, _, After, 0, Rest),
        like_(Parts, Rest)
    ).

%!  period_seconds(+Period, -Seconds:number) is det.
%   Period is `minute`, `hour`, `day`, `week` or a number of seconds.
period_seconds(Period, Seconds) :-
    (   number(Period)
    ->  Seconds = Period
    ;   atom(Period),
        memberchk(Period-Seconds0, [minute-60, hour-3600, day-86400, week-604800])
    ->  Seconds = Seconds0
    ;   domain_error(period, Period)
    ).

%   Prolog would evaluate a caller's text `nan`, `e` or `[1]`, and nan passes any limit. In a pack it throws.
:- public goal_expansion/2, not_text/1.

not_text(Values) :-
    forall(( member(Value, Values), ( atom(Value) ; string(Value) ; is_list(Value) ) ),
           type_error(number, Value)).

goal_expansion(Goal, (not_text(Values), Goal)) :-
    (   Goal = (_ is Evaluated)
    ->  true
    ;   compound(Goal),
        compound_name_arguments(Goal, Name, Evaluated),
        memberchk(Name, [<, >, =<, >=, =:=, =\=])
    ),
    term_variables(Evaluated, Values),
    Values \== [].
%   Text in a call is atoms, so a name in double quotes would silently never match.
goal_expansion(Goal0, Goal) :-
    compound(Goal0),
    compound_name_arguments(Goal0, Name, [Call|Arguments0]),
    memberchk(Name, [ tool, tool_like, integration, local_name, origin, software, hint, parameter, effect, account,
                      server, client, argument, has_argument, ran ]),
    mapsubterms(string_atom, Arguments0, Arguments),
    Arguments \== Arguments0,
    compound_name_arguments(Goal, Name, [Call|Arguments]).

string_atom(String, Atom) :-
    string(String),
    atom_string(Atom, String).
