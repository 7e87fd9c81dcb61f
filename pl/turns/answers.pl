:- module(turn_answers,
          [ gated/4,                    % +Turn, +Text, +Results, -Report
            consulted/3,                % +Task, +Brief, -Outcome
            with_readings/3             % +Text, +Readings, -Shown
          ]).
:- use_module(library(lists), [append/3, last/2]).
:- use_module(desk).
:- use_module(gate, [verified/2]).

/** <module> What the tiers that use a model share */

longest_answer(4000).

%!  consulted(+Task:atom, +Brief:dict, -Outcome) is det.
%   Outcome is said(Reply), or fault(Fault) if the reply has the wrong form. A model that was told of
%   that and does it again ends the turn: no other task would fare better.
consulted(Task, Brief, Outcome) :-
    attempt(consult(Task, Brief, Said), Attempt),
    (   Attempt = fault(Error)
    ->  (   Error.code \== model_output_invalid
        ->  give_up("~w", [Error.message])
        ;   last(Brief.faults, Fault),
            Fault.tried == "your reply"
        ->  give_up("The model twice ignored the form of reply that it was asked for. ~w", [Error.message])
        ;   Outcome = fault(_{tried: "your reply", why: Error.message})
        )
    ;   Outcome = said(Said)
    ).

%!  with_readings(+Text:atom, +Readings:list(text), -Shown:atom) is det.
%   Whoever reads a model's answer can see what was asked of the data.
with_readings(Text, Readings, Shown) :-
    (   Readings == []
    ->  Shown = Text
    ;   atomic_list_concat(Readings, ' ', Said),
        atomic_list_concat([Text, '\n\nRead as: ', Said], Shown)
    ).

%!  gated(+Turn, +Text:atom, +Results:list(dict), -Report:dict) is det.
%   The gate's report on Text, given Results and what the turn recalled.
gated(Turn, Text, Results, Report) :-
    append(Turn.recalled, Results, Evidence),
    atom_length(Text, Length),
    longest_answer(Longest),
    (   between(1, Longest, Length)
    ->  verified(_{answer: Text, goal: Turn.goal, results: Evidence, claims: [], namespace: Turn.namespace}, Report)
    ;   Report = _{passed: @(false), critique: ["Give the answer as a few sentences."]}
    ),
    (   Report.passed == @(true)
    ->  announce('gate.passed', _{figures: Report.figures, claims: Report.claims})
    ;   announce('gate.refused', _{answer: Text, critique: Report.critique})
    ).
