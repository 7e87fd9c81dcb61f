:- module(turn_context,
          [ briefed/2,                  % +Turn0, -Turn
            screened/3                  % +Turn, +Result0, -Result
          ]).
:- use_module(library(apply), [convlist/3, maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2]).
:- use_module(library(solution_sequences), [distinct/2]).
:- use_module(desk).
:- use_module(given, [received/2]).
:- use_module(origins, [leaf/3]).
:- use_module(profile, [admissible/2, profiled/3]).
:- use_module(sources, [acquired/4]).
:- use_module(wording, [listed/2]).

/** <module> The interstitials that engineer a model's context: memory, diverge and verify */

%!  briefed(+Turn0, -Turn) is semidet.
%   Turn has its `profile`, the digests of its `sources`, what it `recalled`, and `notes` for the model;
%   it `remembers` if the model is told of earlier turns. Fails if there is no model.
briefed(Turn0, Turn) :-
    Turn0.models \== [],
    received(Turn0, Furnished),
    acquired(Furnished, [table, upstream], Turn1, Acquired),
    append(Turn1.received, Acquired, Read),
    convlist(with_digest(Turn1), Read, Digested),
    profiled(Turn1, Digested, Turn2),
    announce('turn.profiled', Turn2.profile),
    recalled(Turn2, Recalled, Memories),
    widened(Turn2, Turn3, Ideas),
    maplist(screened(Turn3), Digested, Sources),
    append([Memories, Ideas], Notes),
    ( is_dict(Turn0.previous) -> Remembers = true ; Remembers = false ),
    Turn = Turn3.put(_{remembers: @(Remembers), sources: Sources, recalled: Recalled, notes: Notes}).

with_digest(Turn, Result0, Result) :-
    \+ get_dict(error, Result0, _),
    digested(Turn, Result0, Result).

%   What memory holds is a result of this turn like any other, so an answer may rest on it.
recalled(Turn, Recalled, Notes) :-
    budget(Turn, memory_tokens, Tokens),
    (   aside(Turn, memory, 'logic.hydrate', _{goal: Turn.goal, token_budget: Tokens, namespace: Turn.namespace},
              Result),
        Context = Result.get(data/context, ''),
        Context \== '',
        screened(Turn, Result, Screened),
        \+ get_dict(withheld, Screened, _)
    ->  Recalled = [Result.put(data, Context)],
        Notes = [Context]
    ;   Recalled = [],
        Notes = []
    ).

widened(Turn0, Turn, Notes) :-
    (   aside(Turn0, diverge, 'latent.expand', _{seed: Turn0.goal, levels: 1}, Result),
        findall(Name, leaf(Result.data, [concepts, _, name], Name), Names),
        Names \== []
    ->  listed(Names, Ideas),
        budget(Turn0, tools, Most),
        search(Ideas, outside, Most, Found),
        append(Turn0.cards, Found, All),
        findall(Card, distinct(Tool, ( member(Card, All), get_dict(name, Card, Tool) )), Cards),
        Turn = Turn0.put(cards, Cards),
        format(string(Note), "Ideas to look into, which are no evidence: ~w.", [Ideas]),
        Notes = [Note]
    ;   Turn = Turn0,
        Notes = []
    ).

%   An interstitial that the turn can do without.
aside(Turn, Kind, Tool, Args, Result) :-
    admissible(Turn, Kind),
    memberchk(Tool, Turn.helpers),
    card(Tool, Card),
    How = _{card: Card, ceiling: read, room: 20_000},
    attempt(run_step(Turn, _{id: Kind, tool: Tool, args: Args}, How, [], Result), Outcome),
    Outcome == done.

%!  screened(+Turn, +Result0:dict, -Result:dict) is det.
%   Result is `withheld` from the model if its digest has prose that Warden blocks, or cannot judge.
screened(Turn, Result0, Result) :-
    (   admissible(Turn, verify),
        memberchk('warden.scan', Turn.helpers),
        has_prose(Result0)
    ->  Named = _{id: Result0.id, kind: verify, tool: 'warden.scan'},
        announce('interstitial.started', Named),
        attempt(helped(Turn, 'warden.scan', _{content: Result0.shown}, Reply), Outcome),
        ( Outcome == done -> get_dict(verdict, Reply, Verdict) ; Verdict = block ),
        announce('interstitial.completed', Named.put(verdict, Verdict)),
        ( Verdict == block -> Result = Result0.put(withheld, @(true)) ; Result = Result0 )
    ;   Result = Result0
    ).

has_prose(Result) :-
    leaf([Result.get(data, []), Result.get(columns, [])], Path, Value),
    member(Text, [Value|Path]),
    atom(Text),
    atom_length(Text, Length),
    Length > 24,
    !.
