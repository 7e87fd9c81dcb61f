"""Spawning an agent, and running it in one of its two forms."""

import asyncio
from functools import partial

from horncell.accounting.allowances import Allowances
from horncell.arc.frames import arguments_of
from horncell.call import Json
from horncell.errors import invalid
from horncell.learning.phases import solve_under
from horncell.wake.agents import LONGEST_TEXT, Agent, Order, parsed, under_grant
from horncell.wake.conversation import converse


async def run(agent: Agent) -> None:
    player = agent.table.player
    if agent.role in agent.table.modelled:
        await converse(agent, partial(spawn, agent))
    elif agent.role == "orchestrator":
        inputs, closures = [player.mind, await agent.status()], {"spawn": partial(spawn, agent)}
        source = "pl/wake/orchestrator.pl"
        agent.report = await solve_under(agent.ctx, agent.limits, source, "orchestrate", inputs, closures)
    elif agent.role == "theorist":
        proposals = await asyncio.to_thread(player.ask, "hypotheses", "theorize")
        proposed = [(await agent.hypothesize(proposal))["id"] for proposal in proposals]
        agent.report = f"Proposed {', '.join(proposed) or 'nothing new'}."
    else:
        await _search(agent)


async def spawn(parent: Agent, args: Json) -> Json:
    """Run a subagent to its end. Its grant is a part of its parent's, and never an addition to it."""
    order, table = parsed(Order, args), parent.table
    parent.require("spawn_verdict", parent.depth, order.role)
    if order.role != "theorist" and not order.actions:
        raise invalid(f"Give the {order.role} some `actions`.")
    hypothesis = parent.keep(table.player.ask("hypotheses", "assignment", order.role, order.hypothesis))
    allowances, granted = parent.ctx.system[Allowances], min(order.actions, await parent.left())
    grant, began = await allowances.open(granted), len(table.player.steps)
    try:
        ctx, grants = under_grant(parent.ctx, grant), (*parent.grants, grant)
        agent = Agent(table, ctx, order.role, grants, granted, parent, order.brief, hypothesis)
        await run(agent)
    finally:
        await allowances.end(grant)
    if hypothesis and len(table.player.steps) > began:
        concluded = table.player.ask("hypotheses", "conclude", order.role, hypothesis, agent.cleared)
        table.hypotheses[hypothesis["id"]] |= concluded
    return {"report": agent.report, **await parent.status()}


async def _search(agent: Agent) -> None:
    player, novel = agent.table.player, 0
    choose = partial(player.ask, "actors", "next_move", agent.role, agent.hypothesis.get("goal", []))
    ending = "used its grant"
    while agent.actions < agent.granted and player.frame.state != "won":
        move = await asyncio.to_thread(choose, agent.actions, agent.granted)
        if move == "refuted":
            ending = "saw its hypothesis refuted"
            break
        novel += (await agent.step(arguments_of(move))).record["novel"]
        if agent.cleared:
            ending = "cleared the level"
            break
    agent.report = f"The {agent.role} {ending}, and found {novel} new states in {agent.actions} actions."
    if agent.ask_kernel("use_verdict", "remember") == "allow":
        tried = f" It tried: {agent.hypothesis['claim']}" if agent.hypothesis else ""
        await agent.remember({"text": f"{agent.report}{tried}"[:LONGEST_TEXT]})
