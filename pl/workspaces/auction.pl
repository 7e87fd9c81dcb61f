:- module(auction, [auctions/4]).       % +Agents, +Offers, +Lots, -Rulings
:- use_module(library(apply), [maplist/3]).
:- use_module(library(error), [existence_error/2]).
:- use_module(library(lists), [member/2]).
:- use_module('../../kernel/auctions', [setting/3]).
:- use_module('../../kernel/packs', [error_text/2, says/2, says/3]).
:- use_module('../../kernel/policy', [bounded/1]).

:- set_prolog_flag(optimise, true).

/** <module> Who gets a task: eligibility, six scores, and a pack's strategy

An Agent is `[Name, Profile, Here, Funds, Capacity, Price, Load, Credits, Held, Completed, Failed, Usual]`.
Its Credits are free, and those Held are with the tasks that it has. Funds are its account's, or
`unlimited`. Usual is what the calls of its completed tasks cost on average.

Offers has a row for each kind of task, with an offer (see offers.pl) for each
Profile. Both are counted from 1.

A Lot is a task: a dict of its `mesh`, its `kind`, its `strategy`, its `budget` and `threshold`,
which may be `@(none)`, and the `fits` of the agents' missions to its goal.

A Ruling is a dict whose `ruling` is one of:

  - `award`, with the `agent`, the credits to be `held`, and the `bids`.
  - `wait`, with the `agents` of which one may yet take it.
  - `block`, with a `code`, a `message` and the `bids`.

A bid is `[Name, Reason, Detail]` for an agent that is out. For any other it is `[Name, Estimate, Total,
Fit, Capability, Cost, Risk, Load, Confidence]`, with scores in thousandths. More is better on every axis.
*/

%!  auctions(+Agents:list(list), +Offers:list(list), +Lots:list(dict), -Rulings:list(dict)) is det.
%   Auction each lot in turn. An award takes its slot and its credits before the next auction.
auctions(Agents, Offers, Lots, Rulings) :-
    maplist(agent, Agents, Bidders),
    maplist(row, Offers, Rows),
    row(Rows, Kinds),
    maplist(ruling(Bidders, Kinds), Lots, Rulings).

row(List, Row) :-
    compound_name_arguments(Row, row, List).

agent([Name, Profile, Here, Funds, Capacity, Price, Load, Credits, Held, Completed, Failed, Usual],
      agent(Name, Profile, Here, Funds, Capacity, Price, Load, Credits, Held, Confidence, Usual)) :-
    Confidence is (Completed + 1.0) / (Completed + Failed + 2).

ruling(Agents, Kinds, Lot, Ruling) :-
    catch(bounded(auction(Agents, Kinds, Lot, Ruling)), Ball, unheld(Ball, Ruling)).

unheld(Ball, _{ruling: block, code: auction_failed, message: Message, bids: []}) :-
    error_text(Ball, Text),
    format(string(Message), "The auction could not run, because of a rule pack: ~w.", [Text]).

auction(Agents, Kinds, Lot, Ruling) :-
    _{mesh: Mesh, kind: Kind, budget: Budget, fits: Fits} :< Lot,
    arg(Kind, Kinds, Offers),
    terms(Lot, Terms),
    setting(Mesh, headroom, Headroom),
    (   entries(Agents, Fits, Offers, asking(estimate, Budget, Headroom), Entries, inf, Lowest),
        ( Lowest \== inf ; memberchk(out([_, busy, _]), Entries) )
    ->  true
    ;   entries(Agents, Fits, Offers, asking(least, Budget, Headroom), Entries, inf, Lowest)
    ),
    bids(Entries, Terms, Lowest, Bids, none, Best),
    (   Best = best(_, Agent, Held)
    ->  take(Agent, Held),
        arg(1, Agent, Name),
        Ruling = _{ruling: award, agent: Name, held: Held, bids: Bids}
    ;   findall(Obstacle, says(Mesh, auction_waits_for(Obstacle)), Obstacles),
        awaited(Bids, Obstacles, [First|Rest])
    ->  Ruling = _{ruling: wait, agents: [First|Rest]}
    ;   obstacle(Bids, Code, Message),
        Ruling = _{ruling: block, code: Code, message: Message, bids: Bids}
    ).

terms(Lot, terms(Mesh, Pack, Strategy, Threshold, Weights)) :-
    _{mesh: Mesh, strategy: Strategy, threshold: Own} :< Lot,
    (   says(Mesh, Pack, auction_strategy(Strategy))
    ->  true
    ;   existence_error(auction_strategy, Strategy)
    ),
    ( number(Own) -> Threshold = Own ; setting(Mesh, threshold, Threshold) ),
    maplist(weight(Mesh), [fit, capability, cost, risk, load, confidence], [F, C, P, R, L, H]),
    Merit is F + C + R + H,
    All is Merit + P + L,
    Weights = weights(F, C, P, R, L, H, Merit, All).

weight(Mesh, Axis, Weight) :-
    setting(Mesh, weight(Axis), Number),
    Weight is float(Number).

%   Eligibility. Lowest is the least estimate of an agent that passes. An agent must be able to pay its `estimate`
%   or, if that rules out all of them, the `least` that the task can cost.
entries([], [], _, _, [], Lowest, Lowest).
entries([Agent|Agents], [Fit|Fits], Offers, Asking, [Entry|Entries], Lowest0, Lowest) :-
    arg(2, Agent, Profile),
    arg(Profile, Offers, [Standing|Offer]),
    entry(Standing, Offer, Agent, Fit, Asking, Entry),
    (   Entry = in(_, _, _, _, Estimate, _),
        ( Lowest0 == inf ; Estimate < Lowest0 )
    ->  Lowest1 = Estimate
    ;   Lowest1 = Lowest0
    ),
    entries(Agents, Fits, Offers, Asking, Entries, Lowest1, Lowest).

%   What cannot pass with time is looked at first, so that `busy` is the only obstacle when it is named.
entry(out, Why, Agent, _, _, out([Name|Why])) :-
    arg(1, Agent, Name).
entry(in, [Coverage, Safety, Calls, Likely], Agent, Fit, asking(Sum, Budget, Headroom), Entry) :-
    Agent = agent(Name, _, Here, Funds, Capacity, Price, Load, Credits, Held, _, Usual),
    Least is max(1, Price + Calls),
    Estimate is max(Least, Price + max(Likely, Usual)),
    (   ( Sum == estimate -> Estimate > Credits + Held ; Least > Credits + Held )
    ->  Entry = out([Name, budget, "It has fewer credits left than the task would cost."])
    ;   integer(Budget), Least > Budget
    ->  Entry = out([Name, task_budget, "It would cost more than the task's budget."])
    ;   integer(Funds), Calls > Funds
    ->  Entry = out([Name, account_budget, "Its account cannot pay for the calls."])
    ;   Here \== @(true)
    ->  Entry = out([Name, away, "Its heartbeat has stopped."])
    ;   Load >= Capacity
    ->  Entry = out([Name, busy, "It has as many tasks as it takes at once."])
    ;   (   integer(Budget)
        ->  Stake is min(Budget, Credits + Held)
        ;   Ample is max(Least, Price + ceiling(Headroom * max(Likely, Usual))),
            Stake is max(min(Ample, Credits + Held), Credits // (Capacity - Load))
        ),
        Stake =< Credits
    ->  Entry = in(Agent, Fit, Coverage, Safety, Estimate, Stake)
    ;   Entry = out([Name, busy, "Its credits are held for other tasks."])
    ).

%   Scoring. Of equal keys, the first stands.
bids([], _, _, [], Best, Best).
bids([Entry|Entries], Terms, Lowest, [Bid|Bids], Best0, Best) :-
    bid(Entry, Terms, Lowest, Bid, Best0, Best1),
    bids(Entries, Terms, Lowest, Bids, Best1, Best).

bid(out(Bid), _, _, Bid, Best, Best).
bid(in(Agent, Similarity, Coverage, Safety, Estimate, Stake), Terms, Lowest, Bid, Best0, Best) :-
    Agent = agent(Name, _, _, _, Capacity, _, Load, _, _, Confidence, _),
    Terms = terms(Mesh, Pack, Strategy, Threshold, weights(F, C, P, R, L, H, Merit, All)),
    Fit is max(0.0, min(1.0, Similarity)),
    Cost is float(Lowest) / Estimate,
    Idle is 1 - float(Load) / Capacity,
    Sum is F * Fit + C * Coverage + R * Safety + H * Confidence,
    ( Merit > 0 -> Quality is Sum / Merit ; Quality = 1.0 ),
    Total is (Sum + P * Cost + L * Idle) / All,
    Scores = bid{agent: Name, estimate: Estimate, total: Total, quality: Quality, threshold: Threshold,
                 fit: Fit, capability: Coverage, cost: Cost, risk: Safety, load: Idle, confidence: Confidence},
    (   says(Mesh, Pack, auction_key(Strategy, Scores, Key))
    ->  (   Best0 = best(Highest, _, _),
            Key @=< Highest
        ->  Best = Best0
        ;   Best = best(Key, Agent, Stake)
        ),
        T0 is round(Total * 1000), T1 is round(Fit * 1000), T2 is round(Coverage * 1000),
        T3 is round(Cost * 1000), T4 is round(Safety * 1000), T5 is round(Idle * 1000),
        T6 is round(Confidence * 1000),
        Bid = [Name, Estimate, T0, T1, T2, T3, T4, T5, T6]
    ;   format(string(Detail), "~w passes over its quality of ~3f at ~d credits.", [Strategy, Quality, Estimate]),
        Bid = [Name, strategy, Detail],
        Best = Best0
    ).

take(Agent, Stake) :-
    Agent = agent(_, _, _, _, _, _, Load0, Credits0, Held0, _, _),
    Load is Load0 + 1,
    Credits is Credits0 - Stake,
    Held is Held0 + Stake,
    setarg(7, Agent, Load),
    setarg(8, Agent, Credits),
    setarg(9, Agent, Held).

awaited([], _, []).
awaited([[Name, Reason|_]|Bids], Obstacles, Names0) :-
    ( memberchk(Reason, Obstacles) -> Names0 = [Name|Names] ; Names0 = Names ),
    awaited(Bids, Obstacles, Names).

obstacle([], no_eligible_agent, "The workspace has no agents.").
obstacle([First|Rest], Code, Message) :-
    (   member([Name, Reason, Detail], [First|Rest]),
        memberchk(Reason, [budget, task_budget, account_budget])
    ->  Code = insufficient_credits
    ;   First = [Name, _, Detail],
        Code = no_eligible_agent
    ),
    format(string(Message), "No agent can take the task. Of ~w: ~w", [Name, Detail]).
