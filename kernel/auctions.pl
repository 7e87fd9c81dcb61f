:- module(auctions,
          [ setting/3,                  % +Mesh, +Name, -Number
            strategies/2,               % +Mesh, -Names
            likely/3                    % +Mesh, +Hits, -Tools
          ]).
:- use_module(library(error), [existence_error/2, must_be/2]).
:- use_module(library(lists), [member/2]).
:- use_module(packs, [first_says/2, says/2]).
:- use_module(policy, [bounded/1]).

/** <module> What packs may tell the arbiter of a workspace

  - auction_setting(+Name, -Number): a weight, a risk or a threshold. The first answer stands.
  - auction_strategy(-Name): the pack defines this strategy. The first that does so has it to itself.
  - auction_key(+Strategy, +Bid, -Key): the greatest Key wins, and a bid that has none cannot.
  - auction_waits_for(?Obstacle): a task waits for an agent that is only `busy`, or `away`.
  - sensitive_type(+Type, -Class): values of Type are of this class of redaction.
  - resident_needs(-Pattern): tools that a resident may call even if its envelope does not list them.
  - withheld_from_winners(-Pattern): tools that no winner may call as part of its task.
  - withheld_unless_listed(-Pattern): likewise, unless its envelope's `tools` has them.
*/

:- multifile packs:hook/1.
packs:hook(auction_setting/2).
packs:hook(auction_strategy/1).
packs:hook(auction_key/3).
packs:hook(auction_waits_for/1).
packs:hook(sensitive_type/2).
packs:hook(resident_needs/1).
packs:hook(withheld_from_winners/1).
packs:hook(withheld_unless_listed/1).

%!  setting(+Mesh:atom, +Name, -Number:number) is det.
setting(Mesh, Name, Number) :-
    (   bounded(first_says(Mesh, auction_setting(Name, Number)))
    ->  must_be(between(0.0, 1.0e6), Number)
    ;   existence_error(auction_setting, Name)
    ).

%!  strategies(+Mesh:atom, -Names:list(atom)) is det.
strategies(Mesh, Names) :-
    bounded(findall(Name, ( says(Mesh, auction_strategy(Name)), atom(Name) ), All)),
    sort(All, Names).

%!  likely(+Mesh:atom, +Hits:list(pair), -Tools:list(atom)) is det.
%   The tools that a goal is taken to need, of those that a search found for it: Tool-Score, best first.
likely(Mesh, Hits, Tools) :-
    setting(Mesh, likely, Least),
    setting(Mesh, rival, Share),
    findall(Tool, ( Hits = [_-Best|_], member(Tool-Score, Hits), Score >= max(Least, Best * Share) ), Found),
    sort(Found, Tools).
