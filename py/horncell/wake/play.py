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
    '{"move": MOVE, "effect": "responded" | "inert" | "died"}. A MOVE is {"click": COLOUR}, '
    '{"click": COLOUR, "size": N, "width": N}, {"across": [COLOUR, ...]} or {"key": N}, '
    "with colours named and ordered as in the trace."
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
        self._stopped: HorncellError | None = None

    def stop(self) -> None:
        self._stopped = HorncellError("cancelled", "It was asked to stop.")
        if self.table:
            self.table.stopped = self._stopped

    def progress(self) -> Json:
        player = self.table and self.table.player
        done = {"actions": len(player.steps), "levels": player.frame.levels} if player else {}
        return {"game": self.game, "budget": self.actions, "actions": 0, "levels": 0} | done

    async def played(self) -> Json:
        """Once the game has begun, there is a score and a replay whatever stops it."""
        ctx, skills = self.ctx, await self._library()
        try:
            async with phase(ctx, "wake", ENVIRONMENT, seconds=self.settings.horizon_seconds) as wake:
                table = self.table = await self._set_table(wake.id, skills)
                try:
                    await self._wake(table)
                finally:
                    wake.report = await self._clear_table(table)
            ending = {"status": "won" if table.player.frame.state == "won" else "ended"}
        except HorncellError as error:
            if not self.table:
                raise
            ending = {"status": "stopped", "reason": error.message}
        report = {"run_id": wake.id, **wake.report, **ending}
        report.pop("error", None)
        story = {
            "skills": table.skills,
            "agents": [agent.as_json() for agent in table.agents],
            "hypotheses": list(table.hypotheses.values()),
            "memories": table.memories,
        }
        path = ctx.system.home.path / "replays" / f"{wake.id}.html"
        await asyncio.to_thread(write_replay, path, table.player, report | story, self.settings.replays)
        slept = {"sleep": await self._sleep(table, wake.id, skills)} if self.sleeps else {}
        return {**report, "replay": str(path), **slept, **story}

    async def _set_table(self, run_id: str, skills: list[Json]) -> Table:
        first = await self._start()
        player = await asyncio.to_thread(Player, self.ctx.caller.mesh, self.seed, frame_of(first))
        recalled = await asyncio.to_thread(player.ask, "lessons", "recall", self.name, skills)
        return Table(player, first["session"], f"wake/{run_id}", self.modelled, recalled, self._stopped)

    async def _clear_table(self, table: Table) -> Json:
        """End the game's session, and give the score. Only the toolkit knows people's, and so the RHAE."""
        player = table.player
        await asyncio.to_thread(player.leave)
        if table.modelled:  # The replay keeps the memories. Only skills outlive a play.
            await self.ctx.call("logic.forget", {"namespace": table.journal, "all": True})
        finished = await self.ctx.call("arc.finish", {"session": table.session, "head": False})
        score = player.score() | {"rhae": None, "human_actions": []} if finished.error else finished.body
        return {
            "game": self.game,
            **score,
            "total_levels": player.frame.total_levels,
            "model_calls": table.model_calls,
            "skills_recalled": len(table.skills),
            "reference": REFERENCE_HASH,
        }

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

    async def _wake(self, table: Table) -> None:
        allowances = self.ctx.system[Allowances]
        grant = await allowances.open(self.actions)
        try:
            await run(Agent(table, under_grant(self.ctx, grant), "orchestrator", (grant,), self.actions))
        finally:
            await allowances.end(grant)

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
            return {"learned": [], "skills_checked": len(findings)}
        learned = [skill["summary"] for skill in night["learned"]]
        return night | {"learned": learned, "skills_checked": len(findings)}
