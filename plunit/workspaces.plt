:- use_module(calls, [with_packs/2]).
:- use_module('../kernel/auctions', [likely/3, strategies/2]).
:- use_module('../kernel/catalog', [publish/3]).
:- use_module('../kernel/packs', [steady/1]).
:- use_module('../pl/types/types', [update/5]).
:- use_module('../pl/workspaces/auction', [auctions/4]).
:- use_module('../pl/workspaces/offers', [envelope/4, offers/3]).
:- use_module('../pl/workspaces/triage', [triage/3]).

:- begin_tests(workspaces).

:- table mesh_with/2.
mesh_with(Packs, Mesh) :-
    with_packs(Packs, Mesh).

%   An agent is a dict of what differs from a plain one, its offer and its fit included.
bidder(Own, Place, Row, Offer, Fit) :-
    A = _{here: @(true), funds: unlimited, capacity: 1, price: 0, load: 0, credits: 100, held: 0, completed: 0,
          failed: 0, usual: 0, fit: 0.5, offer: [in, 1, 1, 0, 0]}.put(Own),
    Row = [A.name, Place, A.here, A.funds, A.capacity, A.price, A.load, A.credits, A.held, A.completed,
           A.failed, A.usual],
    Offer-Fit = A.offer-A.fit.

rulings(Packs, Agents, Tasks, Rulings) :-
    once(mesh_with(Packs, Mesh)),
    findall(Row-Offer-Fit, ( nth1(N, Agents, Own), bidder(Own, N, Row, Offer, Fit) ), All),
    findall(Row, member(Row-_-_, All), Rows),
    findall(Offer, member(_-Offer-_, All), Offers),
    findall(Fit, member(_-_-Fit, All), Fits),
    Plain = _{mesh: Mesh, kind: 1, strategy: best_total, budget: @(none), threshold: @(none), fits: Fits},
    findall(Lot, ( member(Task, Tasks), put_dict(Task, Plain, Lot) ), Lots),
    auctions(Rows, [Offers], Lots, Rulings).

ruling(Agents, Task, Ruling) :-
    rulings([], Agents, [Task], [Ruling]).

test(each_axis_decides_between_equals,
     forall(member(Worse, [ _{fit: 0.4}, _{offer: [in, 0.9, 1, 0, 0]}, _{price: 2}, _{usual: 2},
                            _{offer: [in, 1, 1, 0, 2]}, _{offer: [in, 1, 0.9, 0, 0]}, _{capacity: 2, load: 1},
                            _{failed: 1} ]))) :-
    ruling([Worse.put(name, worse), _{name: better}], _{}, Ruling),
    Ruling.agent == better.

test(scores, Bids == [[a, 4, 525, 500, 500, 500, 500, 750, 500], [b, 2, 575, 0, 1000, 1000, 1000, 1000, 500]]) :-
    ruling([_{name: a, price: 1, capacity: 4, load: 1, offer: [in, 0.5, 0.5, 1, 3]}, _{name: b, price: 2, fit: -0.1}],
           _{}, Ruling),
    Bids = Ruling.bids.

test(strategies, [ forall(member(Strategy-Expected, [best_total-star, cheapest-dud, best_value-fair,
                                                     cheapest_above_threshold-good])),
                   Winner == Expected ]) :-
    ruling([ _{name: star, fit: 1, price: 20}, _{name: good, fit: 0.6, price: 15}, _{name: fair, fit: 0.4, price: 11},
             _{name: dud, fit: 0, price: 10} ],
           _{strategy: Strategy, threshold: 0.7}, Ruling),
    Winner = Ruling.agent.

test(nobody_above_the_threshold, Code-Reason == no_eligible_agent-strategy) :-
    ruling([_{name: a, fit: 0}], _{strategy: cheapest_above_threshold}, Ruling),
    _{code: Code, bids: [[a, Reason, _]]} :< Ruling.

test(only_busy_agents_are_waited_for,
     [ forall(member(Agent-Expected,
                     [ _{load: 1}-wait, _{capacity: 2, load: 1, credits: 5, held: 95}-wait,
                       _{load: 1, credits: 0, held: 2, price: 3}-insufficient_credits,
                       _{credits: 0}-insufficient_credits, _{price: 11}-insufficient_credits,
                       _{funds: 2, offer: [in, 1, 1, 3, 3]}-insufficient_credits,
                       _{load: 1, here: @(false)}-no_eligible_agent,
                       _{load: 1, offer: [out, policy, "No."]}-no_eligible_agent ])),
       Outcome == Expected ]) :-
    ruling([Agent.put(name, a)], _{budget: 10}, Ruling),
    Outcome = Ruling.get(code, Ruling.ruling).

test(an_agent_that_is_likely_to_run_out_wins_only_if_all_would,
     [ forall(member(Other-Expected, [_{}-other, _{load: 1}-wait, _{credits: 3}-apt])), Outcome == Expected ]) :-
    Plain = _{offer: [in, 1, 1, 2, 7]},
    ruling([Plain.put(_{name: apt, fit: 1, credits: 3}), Plain.put(Other).put(name, other)], _{}, Ruling),
    Outcome = Ruling.get(agent, Ruling.ruling).

test(many_slots_do_not_starve_a_task, Outcomes == [21, 21, wait]) :-
    rulings([], [_{name: a, capacity: 50, credits: 50, offer: [in, 1, 1, 2, 7]}], [_{}, _{}, _{}], Rulings),
    findall(Outcome, ( member(Ruling, Rulings), ( get_dict(held, Ruling, Outcome) -> true ; Outcome = wait ) ),
            Outcomes).

test(awards_share_out_slots_and_credits, Outcomes == [33, 33, 34, wait]) :-
    rulings([], [_{name: a, capacity: 3}], [_{}, _{}, _{}, _{}], Rulings),
    findall(Outcome, ( member(Ruling, Rulings), ( get_dict(held, Ruling, Outcome) -> true ; Outcome = wait ) ),
            Outcomes).

test(no_agent_is_ever_overdrawn_or_overloaded, forall(between(1, 40, Seed))) :-
    set_random(seed(Seed)),
    findall(_{name: N, capacity: Capacity, credits: Credits, price: Price},
            ( between(1, 4, N), maplist(random_between(1), [3, 30, 8], [Capacity, Credits, Price]) ),
            Agents),
    findall(_{budget: Budget}, ( between(1, 12, _), random_member(Budget, [@(none), 0, 5, 12, 40]) ), Tasks),
    rulings([], Agents, Tasks, Rulings),
    forall(( member(Agent, Agents), _{name: N, capacity: Capacity, credits: Credits, price: Price} :< Agent ),
           ( findall(Held, ( member(Ruling, Rulings), _{agent: N, held: Held} :< Ruling ), Stakes),
             length(Stakes, Load), Load =< Capacity,
             sum_list(Stakes, Sum), Sum =< Credits,
             min_list([Price|Stakes], Price) )).

test(a_pack_changes_weights, Winner == cheap) :-
    rulings(["auction_setting(weight(cost), 10)."], [_{name: apt, fit: 1, price: 2}, _{name: cheap}], [_{}], [Ruling]),
    Winner = Ruling.agent.

test(a_pack_takes_over_a_strategy, Outcome == block) :-
    rulings(["auction_strategy(best_total). auction_key(best_total, _, _) :- fail."], [_{name: a}], [_{}], [Ruling]),
    Outcome = Ruling.ruling.

test(a_pack_waits_for_absent_agents, Awaited == [a]) :-
    rulings(["auction_waits_for(away)."], [_{name: a, here: @(false)}], [_{}], [Ruling]),
    Awaited = Ruling.agents.

test(a_faulty_pack_awards_nothing,
     forall(member(Pack, [ "auction_setting(weight(fit), heavy).", "auction_setting(weight(_), 0).",
                           "auction_strategy(best_total). auction_key(_, _, _) :- repeat, fail." ]))) :-
    rulings([Pack], [_{name: a}], [_{}], [Ruling]),
    Ruling.code == auction_failed.

test(the_shipped_pack, Names == [best_total, best_value, cheapest, cheapest_above_threshold]) :-
    with_packs([], Mesh),
    assertion(steady(Mesh)),
    strategies(Mesh, Names).

test(likely, [ forall(member(Hits-Expected, [[]-[], [a-0.1]-[], [b-0.2, a-0.16]-[a, b], [a-0.9, b-0.5]-[a]])),
               Tools == Expected ]) :-
    once(mesh_with([], Mesh)),
    likely(Mesh, Hits, Tools).

%   find makes a lead, and mail and post each make a receipt of one. post is dearer, and mail deletes.
offer(Own, Wants, Offer) :-
    with_packs(["premium(Call, 9) :- local_name(Call, post)."], Mesh),
    Tools = [ find-read-[]-[lead, 'core.email@1'], mail-delete-[lead]-[receipt], post-write-[lead]-[receipt] ],
    maplist(typed_tool, Tools, Facts, Contracts),
    publish(Mesh, a, Facts),
    update(Mesh, Contracts, [], all, ''),
    Rights = _{mesh: Mesh, account: ann, limits: []},
    Need = Rights.put(_{server: '', tools: [], integrations: [], capabilities: [], prefers: [], given: [],
                        likely: []}).put(Wants),
    offers(Need, [Rights.put(_{resident: @(false), capabilities: [], envelope: _{}}).put(Own)], [Offer]).

typed_tool(Local-Effect-Ins-Outs, Facts, Contract) :-
    atom_concat('a.', Local, Name),
    Facts = _{name: Name, origin: upstream, effect: Effect, pure: @(false), operator: @(false), software: '',
              parameters: [], hints: _{}},
    maplist(maplist(typed_field), [Ins, Outs], [Inputs, Outputs]),
    Contract = _{name: Name, local: Local, integration: a, origin: upstream, lead: '', title: [], about: [],
                 inputs: Inputs, outputs: Outputs}.

typed_field(Type, _{path: [Type], type: Type, kind: string, format: '', stems: [], about: [], keys: [],
                    required: @(true), description: ''}).

test(offers, forall(member(Own-Wants-Expected,
        [ _{}-_{}-[1, 1, 0, 0],
          _{}-_{capabilities: [receipt]}-[0.81, 0.06, 6, 6],
          _{envelope: _{destructive: @(false)}}-_{capabilities: [receipt]}-[0.81, 0.18, 13, 13],
          _{}-_{capabilities: [receipt], given: [lead]}-[0.9, 0.16, 3, 3],
          _{capabilities: [french]}-_{capabilities: [french], prefers: [lead, german]}-[0.6333, 0.27, 0, 3],
          _{envelope: _{redact: [email]}}-_{tools: ['a.find']}-[1, 0.72, 3, 3],
          _{envelope: _{ceiling: read}}-_{likely: ['a.find', 'a.post']}-[0.5, 0.27, 0, 3] ]))) :-
    offer(Own, Wants, [in|Numbers]),
    maplist(near, Numbers, Expected).

near(Number, Expected) :-
    assertion(abs(Number - Expected) < 0.001).

test(exclusions, [ forall(member(Own-Wants-Expected,
        [ _{envelope: _{ceiling: read}}-_{capabilities: [receipt]}-capability,
          _{limits: [_{ceiling: read}]}-_{tools: ['a.post']}-policy,
          _{}-_{tools: ['a.post'], limits: [_{without: ['a.p*']}]}-tool,
          _{envelope: _{integrations: [b]}}-_{integrations: [a]}-integration,
          _{}-_{integrations: [b]}-integration,
          _{account: bob, mesh: other}-_{}-sources ])),
                   Reason == Expected ]) :-
    offer(Own, Wants, [out, Reason, _]).

test(only_a_resident_is_lent_the_tools_of_a_turn) :-
    with_packs([], Mesh),
    envelope(Mesh, @(false), _{tools: ['a.*']}, [External, Withheld]),
    envelope(Mesh, @(true), _{tools: ['a.*']}, [Resident, _]),
    External.tools == ['a.*'],
    subset(['a.*', 'flow.into'], Resident.tools),
    memberchk('workspace.join', Withheld.without).

test(the_rest_of_an_accounts_work_is_withheld_unless_listed) :-
    with_packs([], Mesh),
    envelope(Mesh, @(true), _{integrations: [a]}, [_, Plain]),
    envelope(Mesh, @(true), _{tools: ['agents.trail']}, [_, Listed]),
    memberchk('agents.trail', Plain.without),
    \+ memberchk('agents.trail', Listed.without).

triaged(Own, Ruling) :-
    Task = _{status: pending, priority: 0, deadline: @(none), seq: 1, after: [], attempts: 0, most: 3, writes: 0,
             repeatable: @(false)}.put(Own),
    triage([Task], 100, [Ruling]).

test(triage, [ forall(member(Own-Expected,
        [ _{}-ready, _{deadline: 101}-ready, _{deadline: 100}-deadline_passed, _{after: [[a, completed]]}-ready,
          _{after: [[a, completed], [b, running]]}-hold, _{after: [[a, pending], [b, blocked]]}-dependency_failed,
          _{attempts: 2}-ready, _{attempts: 3}-lease_lapsed, _{attempts: 1, writes: 1}-interrupted,
          _{attempts: 1, writes: 1, repeatable: @(true)}-ready ])),
               Outcome == Expected ]) :-
    triaged(Own, Ruling),
    Outcome = Ruling.get(code, Ruling.ruling).

test(priority_then_deadline_then_age) :-
    maplist(triaged, [_{priority: 1, seq: 9}, _{deadline: 200, seq: 8}, _{seq: 2}, _{seq: 3}], Rulings),
    maplist(get_dict(rank), Rulings, Ranks),
    msort(Ranks, Ranks).

:- end_tests(workspaces).
