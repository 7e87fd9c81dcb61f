:- module(warden,
          [ screened/2,                 % +Call, -Places
            patterns/2,                 % +Mesh, -Patterns
            assessment/3,               % +Mesh, +Signals, -Assessment
            acts_on/3                   % +Mesh, +Place, +Verdict
          ]).
:- use_module(library(apply), [foldl/4]).
:- use_module(library(error), [must_be/2]).
:- use_module(library(lists), [member/2]).
:- use_module(packs, [first_says/2, says/2]).

/** <module> Warden: where to look for injected instructions, and what the signs add up to

Packs speak through these hooks:

  - screen(+Call, ?Place): scan the call's `arguments` or its `results`; unscreened(+Call, ?Place) lifts it.
  - injection_pattern(-Signal, -Pattern): text that matches gives Signal.
  - injection_weight(+Signal, -Weight): how strongly it speaks, from 0 to 1. The first answer stands.
  - injection_threshold(+Verdict, -Risk): the risk from which it is `warn` or `block`.
  - injection_tolerated(?Place, ?Verdict): Warden does not act on this Verdict there.
*/

:- multifile packs:hook/1.
packs:hook(screen/2).
packs:hook(unscreened/2).
packs:hook(injection_pattern/2).
packs:hook(injection_weight/2).
packs:hook(injection_threshold/2).
packs:hook(injection_tolerated/2).

%!  screened(+Call:dict, -Places:list(atom)) is det.
screened(Call, Places) :-
    get_dict(mesh, Call, Mesh),
    findall(Place,
            ( member(Place, [arguments, results]),
              once(says(Mesh, screen(Call, Place))),
              \+ says(Mesh, unscreened(Call, Place))
            ),
            Places).

%!  patterns(+Mesh:atom, -Patterns:list(list(string))) is det.
%   Each is a signal and a pattern.
patterns(Mesh, Patterns) :-
    findall([Name, Text],
            ( says(Mesh, injection_pattern(Signal, Pattern)),
              format(string(Name), "~w", [Signal]),
              format(string(Text), "~w", [Pattern])
            ),
            Patterns).

%!  assessment(+Mesh:atom, +Signals:list(atom), -Assessment:dict) is det.
%   The `risk_score` of Signals, each taken as independent evidence, and the `verdict` for it.
assessment(Mesh, Signals0, _{verdict: Verdict, risk_score: Risk}) :-
    sort(Signals0, Signals),
    foldl(doubted(Mesh), Signals, 1, Innocent),
    Risk is round(100 * (1 - Innocent)) / 100.0,
    (   member(Verdict, [block, warn]),
        first_says(Mesh, injection_threshold(Verdict, Least)),
        Risk >= Least
    ->  true
    ;   Verdict = allow
    ).

doubted(Mesh, Signal, Innocent0, Innocent) :-
    (   first_says(Mesh, injection_weight(Signal, Weight))
    ->  must_be(between(0.0, 1.0), Weight)
    ;   Weight = 0
    ),
    Innocent is Innocent0 * (1 - Weight).

%!  acts_on(+Mesh:atom, +Place:atom, +Verdict:atom) is semidet.
%   For Verdict, Warden refuses `arguments`, flags the client that is shown `results`, reports one of the
%   upstreams' `definitions`, or does what the `on_fail` of a `check` asks.
acts_on(Mesh, Place, Verdict) :-
    Verdict \== allow,
    \+ says(Mesh, injection_tolerated(Place, Verdict)).
