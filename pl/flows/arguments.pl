:- module(flow_arguments, [argument_fault/3]).  % +Contract, +Arguments, -Message
:- use_module(library(lists), [member/2]).

/** <module> A step's arguments against its tool's schema

A Contract is a dict: the `required` names, whether it is `closed` to others, and `takes`, a dict of the JSON
types that each argument may have. Arguments are Name-Types, the types that the value may turn out to have.
An empty list of types says nothing.
*/

%!  argument_fault(+Contract:dict, +Arguments:list(pair), -Message:pair) is nondet.
%   Message is Format-Arguments.
argument_fault(Contract, Arguments, "It lacks the required argument `~w`. Add it to `args`."-[Name]) :-
    get_dict(required, Contract, Required),
    member(Name, Required),
    \+ memberchk(Name-_, Arguments).
argument_fault(Contract, Arguments, Message) :-
    _{takes: Takes, closed: Closed} :< Contract,
    member(Name-Given, Arguments),
    (   get_dict(Name, Takes, Wanted)
    ->  \+ compatible(Given, Wanted),
        atomic_list_concat(Wanted, ' or ', WantedText),
        atomic_list_concat(Given, ' or ', GivenText),
        advice(Wanted, Advice),
        Message = "`~w` takes ~w and is given ~w. ~w"-[Name, WantedText, GivenText, Advice]
    ;   Closed == @(true),
        \+ memberchk(Name, [head, timeout, idempotency_key]),
        dict_keys(Takes, Names),
        Message = "Its tool has no argument `~w`. The arguments are ~w."-[Name, Names]
    ).

compatible([], _).
compatible(_, []).
compatible(Given, Wanted) :-
    member(Type, Given),
    member(Other, Wanted),
    fits(Type, Other).

fits(Type, Type).
fits(integer, number).
fits(number, integer).                  % 2.0 is an integer to JSON Schema.
fits(null, _).                          % Schemas often leave out that an optional argument may be null.

advice(Wanted, Advice) :-
    (   memberchk(string, Wanted)
    ->  Advice = "Quote a literal; bind one field, or end the binding in :json, :csv or :markdown."
    ;   Advice = "Give a value of that type, or bind a field that has it."
    ).
