:- module(orchestrator,
          [ orchestrate/3,              % +Player, +Status, -Report
            next_order/4                % +Player, +Status, +Last, -Order
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(lists), [member/2, nth1/3]).
:- use_module('../../kernel/effects', [call_tool/3]).
:- use_module(hypotheses, [hypotheses/2]).
:- use_module(mind, [weight/3]).

/** <module> The orchestrator, without a model

It cannot act. In each level it goes round: explore, theorize, try what earlier
levels support, test something new. A Status has the actions `left`, those
`spent` in this level, and the game's `state`.
*/

%!  orchestrate(+Player, +Status:dict, -Report:string) is det.
orchestrate(Player, Status, Report) :-
    orchestrate(Player, Status, none, Report).

orchestrate(Player, Status0, Last, Report) :-
    (   get_dict(state, Status0, won)
    ->  Report = "The game is won."
    ;   get_dict(left, Status0, 0)
    ->  Report = "The actions are spent."
    ;   next_order(Player, Status0, Last, Order),
        call_tool(spawn, Order, Status),
        get_dict(role, Order, Role),
        orchestrate(Player, Status, Role, Report)
    ).

%!  next_order(+Player, +Status:dict, +Last:atom, -Order:dict) is det.
%   Whom to spawn after an agent of the role Last, and with how many actions.
next_order(Player, Status, Last, Order) :-
    hypotheses(Player, Hypotheses),
    (   get_dict(spent, Status, 0)
    ->  opening(Player, Last, Hypotheses, Order)
    ;   Last == explorer
    ->  Order = _{role: theorist}
    ;   trial(Last, Hypotheses, Role, Id)
    ->  weight(Player, Role, Actions),
        Order = _{role: Role, actions: Actions, hypothesis: Id}
    ;   weight(Player, explorer, Actions),
        Order = _{role: explorer, actions: Actions}
    ).

%   A level in which something is known to move, and a goal is supported, needs no first look.
opening(Player, Last, Hypotheses, Order) :-
    (   Last \== theorist
    ->  Order = _{role: theorist}
    ;   trial(Last, Hypotheses, solver, Id)
    ->  weight(Player, solver, Actions),
        Order = _{role: solver, actions: Actions, hypothesis: Id}
    ;   weight(Player, first_look, Actions),
        Order = _{role: explorer, actions: Actions}
    ).

%   The best supported hypothesis gets the most tries, and new ones are tested once those have failed twice.
trial(theorist, Hypotheses, solver, Id) :-
    aggregate_all(min(Wear, Id0),
                  ( nth1(Rank, Hypotheses, Hypothesis),
                    _{status: supported, id: Id0, tries: Tries} :< Hypothesis,
                    Wear is (Tries + 1) * Rank ** 2
                  ),
                  min(_, Id)).
trial(Last, Hypotheses, tester, Id) :-
    memberchk(Last, [theorist, solver]),
    \+ ( Hypotheses = [Best|_], _{status: supported, tries: Tries} :< Best, Tries < 2 ),
    member(Hypothesis, Hypotheses),
    _{status: open, id: Id} :< Hypothesis.
