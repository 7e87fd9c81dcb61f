:- module(offers,
          [ offers/3,                   % +Need, +Profiles, -Offers
            envelope/4                  % +Mesh, +Resident, +Envelope, -Limits
          ]).
:- use_module(library(aggregate), [aggregate_all/3]).
:- use_module(library(apply), [foldl/4, maplist/3]).
:- use_module(library(lists), [append/2, append/3, member/2, sum_list/2]).
:- use_module('../../kernel/auctions', [setting/3]).
:- use_module('../../kernel/catalog', [catalog_tool/3]).
:- use_module('../../kernel/packs', [error_text/2, says/2]).
:- use_module('../../kernel/policy', [bounded/1, redactions/2, standing_verdict/3]).
:- use_module('../planner/routes', [routes/5]).
:- use_module('../planner/view', [offer/3, view/2]).
:- use_module('../types/types', [produces/5]).

/** <module> What an agent could do for a task, whatever its load and credits

A Need is a dict. It has the `mesh`, `server`, `account` and `limits` of who
submitted the task; the `tools`, `integrations` and `capabilities` that the task
requires; the capabilities that it `prefers`; the types that it is `given`; and
the tools that its goal is `likely` to need.

A Profile has the `mesh`, `account` and `limits` of who enrolled the agent, whether
it is `resident`, and its persona's `capabilities` and `envelope`.

An Offer is `[out, Reason, Detail]`, or `[in, Coverage, Safety, Least, Likely]`,
where the last two are the credits that its calls must cost and probably will.

This reads the typed graph, so it runs on the planner's thread.
*/

route_effort(200_000).

%!  offers(+Need:dict, +Profiles:list(dict), -Offers) is det.
%   Offers has one for each profile, or is the text of what a pack did wrong.
offers(Need, Profiles, Offers) :-
    catch(maplist(offer_of(Need), Profiles, Offers), Ball, error_text(Ball, Offers)).

offer_of(Need, Profile, Offer) :-
    catch(( bidder(Need, Profile, Bidder), offered(Need, Bidder, Offer0) ),
          out(Reason, Format-Arguments),
          ( format(string(Detail), Format, Arguments), Offer0 = [out, Reason, Detail] )),
    Offer = Offer0.

%!  envelope(+Mesh:atom, +Resident:boolean, +Envelope:dict, -Limits:list(dict)) is det.
%   The limits that a winner works under, beside those of the people for whom it works.
envelope(Mesh, Resident, Envelope0, [Envelope, _{without: Withheld}]) :-
    bounded(findall(Pattern, withheld(Mesh, Envelope0, Pattern), Withheld)),
    (   Resident == @(true),
        get_dict(tools, Envelope0, Own)
    ->  bounded(findall(Pattern, says(Mesh, resident_needs(Pattern)), Tools, Own)),
        put_dict(tools, Envelope0, Tools, Envelope)
    ;   Envelope = Envelope0
    ).

withheld(Mesh, _, Pattern) :-
    says(Mesh, withheld_from_winners(Pattern)).
withheld(Mesh, Envelope, Pattern) :-
    \+ get_dict(tools, Envelope, _),
    says(Mesh, withheld_unless_listed(Pattern)).

%   The Bidder is the Profile with the `caller` that it would work as, and that caller `bare` of its envelope.
bidder(Need, Profile, Bidder) :-
    _{mesh: Mesh, server: Server, account: Submitter, limits: Theirs} :< Need,
    _{mesh: OwnMesh, account: Account, limits: Ours, resident: Resident, envelope: Envelope} :< Profile,
    (   ( Account == Submitter ; OwnMesh == Mesh )
    ->  true
    ;   throw(out(sources, "Its account joined with other sources than the task's."-[]))
    ),
    append(Ours, Theirs, Inherited),
    Bare = _{account: Account, mesh: Mesh, server: Server, limits: Inherited,
             operator: @(false), client: '', depth: 1},
    envelope(Mesh, Resident, Envelope, Own),
    append(Inherited, Own, Limits),
    put_dict(limits, Bare, Limits, Caller),
    put_dict(_{caller: Caller, bare: Bare}, Profile, Bidder).

offered(Need, Bidder, [in, Coverage, Safety, Least, Likely]) :-
    _{tools: Named, integrations: Integrations, capabilities: Required, prefers: Preferred,
      given: Given, likely: Guessed} :< Need,
    ( get_dict(resident, Bidder, @(true)) -> Engine = ['agents.orchestrate'] ; Engine = [] ),
    append(Engine, Named, Tools),
    maplist(must_call(Bidder), Tools),
    maplist(must_reach(Bidder), Integrations),
    maplist(must_cover(Bidder, Given), Required, Ways),
    findall(Way, ( member(Wish, Preferred), way(Bidder, Given, Wish, Way) ), Wished),
    findall(way(1, [Tool]), ( member(Tool, Guessed), may_call(Bidder, Tool) ), Chances),
    append([Ways, Wished, Chances], Met),
    append([Required, Preferred, Guessed], Wanted),
    coverage(Wanted, Met, Coverage),
    tools_of(Ways, Named, Certain),
    tools_of(Met, Named, Touched),
    setting(Need.mesh, turn, Helpers),
    credits(Bidder, Engine, 0, Certain, Least),
    credits(Bidder, Engine, ceiling(Helpers), Touched, Likely),
    safety(Bidder, Touched, Safety).

%   Only a few views are kept, so this one is asked for each time.
bare_view(Bidder, View) :-
    get_dict(bare, Bidder, Bare),
    view(Bare, View).

verdict(Bidder, Tool, Verdict, Rule) :-
    get_dict(caller, Bidder, Caller),
    (   standing_verdict(Caller, Tool, Standing)
    ->  _{verdict: Verdict, rule: Rule} :< Standing
    ;   Verdict-Rule = deny-unknown_tool
    ).

may_call(Bidder, Tool) :-
    verdict(Bidder, Tool, Verdict, _),
    Verdict \== deny.

must_call(Bidder, Tool) :-
    verdict(Bidder, Tool, Verdict, Rule),
    (   Verdict == deny
    ->  gate(Rule, Gate),
        throw(out(Gate, "It may not call ~w (rule ~w)."-[Tool, Rule]))
    ;   true
    ).

gate(Rule, Gate) :-
    (   Rule == integration_allowlist
    ->  Gate = integration
    ;   memberchk(Rule, [tool_allowlist, tool_withheld, unknown_tool])
    ->  Gate = tool
    ;   Gate = policy
    ).

must_reach(Bidder, Integration) :-
    bare_view(Bidder, View),
    (   offer(View, Tool, Offer),
        get_dict(owner, Offer, Integration),
        may_call(Bidder, Tool)
    ->  true
    ;   throw(out(integration, "It may call no tool of ~w."-[Integration]))
    ).

must_cover(Bidder, Given, Capability, Way) :-
    (   way(Bidder, Given, Capability, Way)
    ->  true
    ;   throw(out(capability, "It neither has ~w nor may call tools that lead to it."-[Capability]))
    ).

%   way(Score, Tools): the cheapest route to a capability. Most envelopes admit their account's
%   cheapest, which spares them a view of their own.
way(Bidder, Given, Capability, way(Score, Tools)) :-
    _{capabilities: Own, caller: Caller} :< Bidder,
    append(Own, Given, Have),
    bare_view(Bidder, View),
    route(View, Have, Capability, Cheapest),
    (   maplist(may_call(Bidder), Cheapest)
    ->  Tools = Cheapest
    ;   view(Caller, Narrow),
        route(Narrow, Have, Capability, Tools)
    ),
    get_dict(mesh, Caller, Mesh),
    setting(Mesh, step, Step),
    length(Tools, Steps),
    Score is min(1, Step) ** Steps.

route(View, Have, Want, Tools) :-
    (   memberchk(Want, Have)
    ->  Tools = []
    ;   route_effort(Effort),
        routes(_{view: View, gate: [], budget: unlimited, k: 1, effort: Effort}, Have, [Want], [Route|_], _),
        maplist(tool_of, Route, Tools)
    ).

tool_of(Operator, Tool) :-
    ( Operator = focus(_, _) -> Tool = 'prism.focus' ; Tool = Operator ).

coverage([], _, 1).
coverage([First|Rest], Ways, Coverage) :-
    aggregate_all(sum(Score), member(way(Score, _), Ways), Sum),
    length([First|Rest], Count),
    Coverage is Sum / Count.

tools_of(Ways, Named, Tools) :-
    findall(Tool, ( member(way(_, Route), Ways), member(Tool, Route) ), All, Named),
    sort(All, Tools).

%   A turn that calls nothing has no evidence, so a resident pays for at least one call, and perhaps for Helpers.
credits(Bidder, Engine, Helpers, Tools, Credits) :-
    maplist(price(Bidder), Tools, Prices),
    sum_list(Prices, Calls),
    (   Engine = [Turn]
    ->  price(Bidder, Turn, Base),
        Credits is Base + Helpers + max(1, Calls)
    ;   Credits = Calls
    ).

price(Bidder, Tool, Credits) :-
    bare_view(Bidder, View),
    once(offer(View, Tool, Offer)),
    get_dict(credits, Offer, Credits).

%   The chance that neither the worst side effect nor the most exposed data does harm.
safety(Bidder, Tools, Safety) :-
    _{caller: Caller, resident: Resident} :< Bidder,
    get_dict(mesh, Caller, Mesh),
    foldl(risks(Bidder), Tools, 0-0, Effect-Data),
    ( Resident == @(true) -> Place = resident ; Place = external ),
    setting(Mesh, exposure(Place), Exposure),
    Safety is max(0, 1 - Effect) * max(0, 1 - Data * Exposure).

risks(Bidder, Tool, Effect0-Data0, Effect-Data) :-
    get_dict(caller, Bidder, Caller),
    get_dict(mesh, Caller, Mesh),
    bare_view(Bidder, View),
    once(offer(View, Tool, Offer)),
    get_dict(effect, Offer, Does),
    setting(Mesh, effect(Does), Doing),
    (   get_dict(owner, Offer, @(builtin))
    ->  Reading = 0
    ;   bounded(exposes(Caller, Tool, Does))
    ->  setting(Mesh, data(sensitive), Reading)
    ;   setting(Mesh, data(private), Reading)
    ),
    Effect is max(Effect0, Doing),
    Data is max(Data0, Reading).

exposes(Caller, Tool, Effect) :-
    get_dict(mesh, Caller, Mesh),
    produces(Mesh, Tool, _, Type, _),
    says(Mesh, sensitive_type(Type, Class)),
    catalog_tool(Mesh, Tool, Facts),
    put_dict(_{tool: Facts, effect: Effect, inputs: [[arguments]-_{}], withheld: []}, Caller, Call),
    \+ ( catch(redactions(Call, Redacted), need(_), fail),
         get_dict(records, Redacted, Classes),
         memberchk(Class, Classes)
       ).
