"""Several agents as one client."""

import asyncio
from collections.abc import Mapping
from typing import Any

from horncell.errors import did_you_mean
from horncell.sdk.client import Client
from horncell.sdk.errors import NotFoundError
from horncell.sdk.reply import Json, Reply
from horncell.sdk.state import State

MOST_REFS = 10_000  # Whose holders are remembered.


class CompositeClient(Client):
    """`AGENT:TOOL` calls a tool through that subordinate, with its credential, policy and budget.

    A call that names a subordinate's ref or task goes to it. All others, and plan state, go to `lead`.
    """

    def __init__(self, lead: Client, **agents: Client) -> None:
        self.lead, self.agents = lead, agents
        self._holders: dict[str, Client] = {}

    async def send(self, tool: str, args: Json) -> Mapping[str, Any]:
        if tool == "discovery.catalog" and args.get("tools"):
            return await self._contracts(args["tools"])
        if tool == "agents.acquire" and ":" in args.get("tool_name", ""):
            agent, _, inner = args["tool_name"].partition(":")
            tool, args = f"{agent}:{tool}", args | {"tool_name": inner}
        if tool == "agents.verify" and "evidence" in args:
            args = args | {"evidence": [await self._brought(each) for each in args["evidence"]]}
        client, name = self._route(tool, args)
        try:
            reply = await client.call(name, args)
        except Exception as error:
            self._remember(getattr(error, "details", {}).get("task_ref"), client)
            raise
        self._remember(reply.ref, client)
        return reply

    def state_of(self, run_id: str, through: Client) -> State:
        return self.lead.state_of(run_id, through)

    async def close(self) -> None:
        await asyncio.gather(*(client.close() for client in (self.lead, *self.agents.values())))

    def _route(self, tool: str, args: Json) -> tuple[Client, str]:
        agent, named, name = tool.partition(":")
        if not named:
            held = [value for value in args.values() if isinstance(value, str) and value in self._holders]
            return self._holders[held[0]] if held else self.lead, tool
        if agent not in self.agents:
            raise NotFoundError(
                "unknown_agent", f"There is no agent {agent!r}.{did_you_mean(agent, self.agents)}"
            )
        return self.agents[agent], name

    def _remember(self, ref: str | None, client: Client) -> None:
        if ref:
            self._holders.pop(ref, None)
            self._holders[ref] = client
            if len(self._holders) > MOST_REFS:
                del self._holders[next(iter(self._holders))]

    async def _brought(self, evidence: Any) -> Any:
        """A subordinate's data itself, since its ref means nothing to the lead."""
        holder = self._holders.get(evidence, self.lead) if isinstance(evidence, str) else self.lead
        if holder is self.lead:
            return evidence
        return (await holder.call("data.get", cache_ref=evidence, head=False))["value"]

    async def _contracts(self, tools: list[str]) -> Json:
        """Each from the agent that has the tool, under the name asked for."""
        asked: dict[Client, dict[str, str]] = {}
        for tool in tools:
            if not tool.startswith("local:"):
                client, name = self._route(tool, {})
                asked.setdefault(client, {})[name] = tool
        replies: list[Reply] = await asyncio.gather(
            *(client.call("discovery.catalog", tools=list(names)) for client, names in asked.items())
        )
        found = [
            each | {"name": names[each["name"]]}
            for names, reply in zip(asked.values(), replies, strict=True)
            for each in reply["tools"]
        ]
        return {"tools": found, "_dg": {"credits": {"charged": sum(reply.credits for reply in replies)}}}
