"""One sleep. Its orchestrator can only read the library; the closures here write what the gate decides."""

import asyncio
from pathlib import PurePosixPath

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.learning.formats import record_of
from horncell.learning.library import Changes, Library, Skills, ruled
from horncell.learning.phases import phase
from horncell.learning.settings import SleepSettings
from horncell.models.service import Models

ORCHESTRATOR, GATE = "pl/skills/sleep_cycle.pl", "pl/skills/skill_gate.pl"
READ_ONLY = {"ceiling": "read", "tools": ["library.list", "library.get", "library.query", "inference.invoke"]}


async def sleep(ctx: Context, environment: str, source: str, trace: Json, *, model: bool = False) -> Json:
    """Mine `trace` by the Prolog module in `source`. pl/skills/sleep_cycle.pl describes both."""
    if model and not all(map(ctx.system[Models].configured, ("miner", "judge"))):
        raise HorncellError(
            "model_required", "No model is configured for the tasks miner and judge. Sleep needs none."
        )
    prolog.load(source)
    settings, library, account = ctx.system.config[SleepSettings], ctx.system[Library], ctx.caller.account
    setting = {"mesh": ctx.caller.mesh, "environment": environment, "module": PurePosixPath(source).stem}
    long = {key: items for key, items in trace.items() if isinstance(items, list)}
    trace = trace | await asyncio.to_thread(lambda: {key: prolog.term_of(long[key]) for key in long})
    night: Json = {**setting, "model": model, "timeout": settings.verdict_seconds, "trace": trace}

    async with phase(ctx, "sleep", environment, limits=READ_ONLY, seconds=settings.horizon_seconds) as run:
        learned: list[Json] = []
        run.report = {"learned": learned}
        origin = {
            "environment": environment,
            "origin_task": trace["game"],
            "origin_run_id": trace["run_id"] or run.id,
        }

        async def commit(verdict: Json) -> None:
            fields = verdict["skill"] | origin | {"provenance": {"source": "mined"}}
            skill = ruled("established", trace["game"], verdict["held"], record_of(fields, "The candidate"))

            def edit(skills: Skills) -> Changes:  # Another sleep may have learned the same meanwhile.
                twins = (each for each in skills.values() if each["expectation"] == skill["expectation"])
                return {skill["skill_id"]: skill} if all(each["quarantined"] for each in twins) else {}

            if await library.change(account, edit):
                named = {"skill_id": skill["skill_id"], "summary": skill["summary"]}
                learned.append(named | verdict["score"] | {"held": len(verdict["held"])})

        async def submit(args: Json) -> list[Json]:
            verdicts: list[Json] = await run.solve(GATE, "verdicts", [night, args["candidates"]])
            for verdict in verdicts:
                try:
                    if verdict["verdict"] == "commit":
                        await commit(verdict)
                except HorncellError as error:  # One that cannot be stored must not hold back the others.
                    verdict |= {"verdict": "failed", "doubt": {"text": error.message}}
            return verdicts

        async def review(_: Json) -> list[Json]:
            findings: list[Json] = await run.solve(GATE, "reviews", [night])
            for finding in findings:
                await library.update(account, finding["skill_id"], finding["rule"], finding["value"])
            return findings

        closures = {"gate.submit": submit, "gate.review": review}
        run.report |= await run.solve(ORCHESTRATOR, "slept", [night], closures)
        return {"phase_id": run.id, **run.report}
