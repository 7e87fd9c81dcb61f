:- module(turn_rules,
          [ turn_setting/4,             % +Mesh, +Profile, +Name, -Value
            tool_interstitial/3,        % +Mesh, +Tool, -Kind
            admitted/3                  % +Mesh, +Profile, -Kinds
          ]).
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(library(lists), [member/2]).
:- use_module(packs, [first_says/2]).

/** <module> What packs say about turns

The first answer of each hook stands. A Profile is `defined`, `open` or `exploratory`.

  - turn_budget(+Profile, +Name, -Number): a budget or a threshold.
  - interstitial(+Tool, -Kind): what a call of this first-party tool is. A turn chooses none that has no Kind.
  - admits(+Profile, +Kind, -YesOrNo): whether a turn may run such an interstitial.
*/

:- multifile packs:hook/1.
packs:hook(turn_budget/3).
packs:hook(interstitial/2).
packs:hook(admits/3).

%!  turn_setting(+Mesh:atom, +Profile:atom, +Name:atom, -Value:number) is det.
turn_setting(Mesh, Profile, Name, Value) :-
    (   first_says(Mesh, turn_budget(Profile, Name, Value))
    ->  must_be(number, Value)
    ;   existence_error(turn_budget, Name)
    ).

%!  tool_interstitial(+Mesh:atom, +Tool:atom, -Kind:atom) is semidet.
tool_interstitial(Mesh, Tool, Kind) :-
    first_says(Mesh, interstitial(Tool, Said)),
    kinds(Kinds),
    memberchk(Said, Kinds),
    Kind = Said.

%!  admitted(+Mesh:atom, +Profile:atom, -Kinds:list(atom)) is det.
admitted(Mesh, Profile, Kinds) :-
    kinds(All),
    findall(Kind, ( member(Kind, All), first_says(Mesh, admits(Profile, Kind, Said)), Said == yes ), Kinds).

kinds([memory, acquire, transform, logic, verify, schedule, synthesize, diverge]).
