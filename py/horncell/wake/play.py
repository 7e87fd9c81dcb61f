"""One play of one game: recall skills, wake, leave a replay, and sleep on what happened."""

import asyncio

from horncell.accounting.allowances import Allowances
from horncell.arc.frames import frame_of
from horncell.arc.player import Player
from horncell.arc.replay import write_replay
from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.learning.phases import phase
from horncell.learning.settings import SleepSettings
from horncell.learning.sleep import sleep
from horncell.models.service import Models
from horncell.wake.agents import Agent, Table, under_grant
from horncell.wake.reference import PREMISES, REFERENCE_HASH
from horncell.wake.settings import WakeSettings
from horncell.wake.spawning import run

ENVIRONMENT, LESSONS = "arc", "pl/wake/lessons.pl"
GUIDE = (
    'An expectation is {"mover": COLOUR, "target": COLOUR} for what clears a level, or '
    '{"move": MOVE, "effect": '
    '"responded" | "inert" | "died"}. A MOVE is {"click": COLOUR}, {"click": COLOUR, "size": N, "width": N}, '
    '{"across": [COLOUR, ...]} or {"key": N}, with colours named and ordered as in the trace.'
)


class Play:
    def __init__(
        self, ctx: Context, game: str, actions: int, seed: int, *, sleeps: bool, model: bool
    ) -> None:
        self.ctx, self.game, self.actions, self.seed, self.sleeps = ctx, game, actions, seed, sleeps
        self.name = game.partition("-")[0]  # Skills outlast a game's versions.
        self.modelled = {role for role in PREMISES if model and ctx.system[Models].configured(role)}
        self.settings = ctx.system.config[WakeSettings]
        self.table: Table | None = None

    def progress(self) -> Json:
        player = self.table and self.table.player
        done = {"actions": len(player.steps), "levels": player.frame.levels} if player else {}
        return {"game": self.game, "budget": self.actions, "actions": 0, "levels": 0} | done

    async def played(self) -> Json:
        ctx, skills = self.ctx, await self._library()
        async with phase(ctx, "wake", ENVIRONMENT, seconds=self.settings.horizon_seconds) as wake:
            first = await self._start()
            player = await asyncio.to_thread(Player, ctx.caller.mesh, self.seed, frame_of(first))
            recalled = await asyncio.to_thread(player.ask, "lessons", "recall", self.name, skills)
            table = self.table = Table(player, first["session"], f"wake/{wake.id}", self.modelled, recalled)
            try:
                ending = await self._wake(table)
            finally:
                if table.memories:  # The replay keeps them. Only skills outlive a play.
                    await ctx.call("logic.forget", {"namespace": table.journal, "all": True})
            report = wake.report = {
                "game": self.game,
                **ending,
                **await ctx.result("arc.finish", {"session": table.session, "head": False}),
                "total_levels": first["total_levels"],
                "model_calls": table.model_calls,
                "skills_recalled": len(recalled),
                "reference": REFERENCE_HASH,
            }
        story = {
            "agents": [agent.as_json() for agent in table.agents],
            "hypotheses": list(table.hypotheses.values()),
            "memories": table.memories,
        }
        path = ctx.system.home.path / "replays" / f"{wake.id}.html"
        await asyncio.to_thread(write_replay, path, player, report | story, self.settings.replays)
        prolog.tell("world", "leave", player.mind)
        slept = {"sleep": await self._sleep(table, wake.id, skills)} if self.sleeps else {}
        return {"run_id": wake.id, **report, "replay": str(path), **slept, **story}

    async def _library(self) -> list[Json]:
        if not self.sleeps:
            return []
        among = {"environment": ENVIRONMENT, "game": self.name, "head": False}
        skills: list[Json] = (await self.ctx.result("library.list", among))["skills"]
        return skills

    async def _start(self) -> Json:
        try:
            return await self.ctx.result("arc.start", {"game": self.game, "seed": self.seed, "head": False})
        except HorncellError as error:
            if error.code != "unknown_tool":
                raise
            message = f"No upstream `arc` is serving games; `horncell play` starts one. {error.message}"
            raise HorncellError("unavailable", message) from error

    async def _wake(self, table: Table) -> Json:
        allowances = self.ctx.system[Allowances]
        grant = await allowances.open(self.actions)
        orchestrator = Agent(table, under_grant(self.ctx, grant), "orchestrator", (grant,), self.actions)
        try:
            await run(orchestrator)
        except HorncellError as error:  # What was played until then still counts.
            return {"status": "stopped", "reason": error.message}
        finally:
            await allowances.end(grant)
        return {"status": "won" if table.player.frame.state == "won" else "ended"}

    async def _sleep(self, table: Table, run_id: str, skills: list[Json]) -> Json:
        records = [
            step.record | {"advances": bool(table.agents[step.agent].hypothesis)}
            for step in table.player.steps
        ]
        trace = await asyncio.to_thread(prolog.ask, "lessons", "digest", records)
        trace |= {"game": self.name, "run_id": run_id, "forbidden": [self.name], "guide": GUIDE}
        trace["theorist"] = any(agent.hypothesis for agent in table.agents)
        findings = await asyncio.to_thread(prolog.ask, "lessons", "findings", trace, skills)
        for finding in findings:
            evidence = {"skill_id": finding["skill_id"], "evidence_ref": f"{run_id}/{finding['ref']}"}
            why = {"reason": "It expected otherwise."} if finding["tool"] == "library.falsify" else {}
            await self.ctx.call(finding["tool"], evidence | why | {"game": self.name})
        model = bool(self.modelled) and self.ctx.system.config[SleepSettings].model
        try:
            night = await sleep(self.ctx, ENVIRONMENT, LESSONS, trace, model=model)
        except HorncellError as error:
            self.ctx.degrade(f"no sleep: {error.message}")
            night = {"learned": []}
        return {"learned": [skill["summary"] for skill in night["learned"]], "skills_checked": len(findings)}
