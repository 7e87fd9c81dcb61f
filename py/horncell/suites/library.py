"""`library.*`: the skills that sleep has learned, or that were imported."""

import asyncio
from typing import Annotated, Literal

from horncell.call import Context, Json
from horncell.errors import exceeded, invalid
from horncell.learning import formats, routines
from horncell.learning.library import MOST_SKILLS, Library, find, shown
from horncell.learning.retrieval import ranked
from horncell.payloads.payload import Payload
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool

BYTES_PER_SKILL = 200  # What judging one's survival counts as, for `compute`.
Note = Annotated[str, doc("What shows it, such as a turn's id.", min_length=1, max_length=500)]
Reason = Annotated[str, doc("What went wrong.", min_length=1, max_length=4000)]


class Among(Args):
    environment: Annotated[str, doc("Only skills of this environment, such as gateway or arc.")] | None = None
    game: Annotated[str, doc("Judge survival by the record in this game.")] = ""
    surviving: Annotated[bool, doc("Only skills that survive, or only those that do not.")] | None = None


class Listing(Among):
    limit: Annotated[int, doc("The most skills, newest first.", ge=1)] = MOST_SKILLS


class Seeking(Among, kw_only=True):
    query: Annotated[str, doc("The situation, in words.", min_length=1, max_length=20_000)]
    limit: Annotated[int, doc("The most skills, best first.", ge=1)] = 5


class One(Args):
    skill_id: str


async def _among(ctx: Context, args: Among) -> list[Json]:
    every = (await ctx.system[Library].skills(ctx.caller.account)).values()
    chosen = [each for each in every if args.environment in (None, each["environment"])]
    judged = await compute(len(chosen) * BYTES_PER_SKILL, shown, chosen, args.game)
    kept = [each for each in judged if args.surviving in (None, each["surviving"])]
    return sorted(kept, key=lambda each: (each["timestamp"], each["skill_id"]), reverse=True)


@tool("library.list", effect="read")
async def list_(ctx: Context, args: Listing) -> Payload:
    """List learned skills, with their posteriors and whether they are quarantined."""
    skills = await _among(ctx, args)
    return Payload(
        value={"skills": skills[: args.limit], "total": len(skills)}, partial=len(skills) > args.limit
    )


@tool("library.get", effect="read")
async def get(ctx: Context, args: One) -> Payload:
    """Show one learned skill: its recipe, evidence and posteriors."""
    skills = await ctx.system[Library].skills(ctx.caller.account)
    return Payload(value={"skill": shown([find(skills, args.skill_id)])[0]})


@tool("library.query", effect="read")
async def query(ctx: Context, args: Seeking) -> Payload:
    """Retrieve learned skills by meaning. Quarantined ones come flagged, as cautions."""
    return Payload(value={"skills": (await ranked(ctx, args.query, await _among(ctx, args)))[: args.limit]})


class Goal(Args):
    goal: str


@tool("library.match", effect="read")
async def match(ctx: Context, args: Goal) -> Json:
    """Find the learned skill that accounts for every word of a goal, and give its read-only plan."""
    return {"match": await routines.match(ctx, args.goal)}


class Confirm(One, kw_only=True):
    evidence_ref: Note
    game: Annotated[str, doc("The game in which it was seen.", max_length=200)] = ""


class Falsify(Confirm, kw_only=True):
    reason: Reason


class Quarantine(One, kw_only=True):
    reason: Reason


async def _updated(ctx: Context, skill_id: str, game: str, rule: str, *inputs: str) -> Json:
    [skill] = shown([await ctx.system[Library].update(ctx.caller.account, skill_id, rule, *inputs)], game)
    fields = ("skill_id", "posterior", "posterior_by_game", "quarantined", "surviving")
    return {key: skill[key] for key in fields} | {"scope": skill["provenance"]["scope"]}


@tool("library.confirm", effect="write")
async def confirm(ctx: Context, args: Confirm) -> Json:
    """Record that a learned skill worked."""
    return await _updated(ctx, args.skill_id, args.game, "confirmed", args.game, args.evidence_ref)


@tool("library.falsify", effect="write")
async def falsify(ctx: Context, args: Falsify) -> Json:
    """Record that a learned skill failed. One that fails more often than it works is quarantined."""
    return await _updated(
        ctx, args.skill_id, args.game, "falsified", args.game, args.evidence_ref, args.reason
    )


@tool("library.quarantine", effect="write")
async def quarantine(ctx: Context, args: Quarantine) -> Json:
    """Stop using a learned skill, and keep it as a caution."""
    return await _updated(ctx, args.skill_id, "", "quarantined", args.reason)


@tool("library.delete", effect="write")
async def delete(ctx: Context, args: One) -> Json:
    """Remove a learned skill from the library."""
    await ctx.system[Library].change(
        ctx.caller.account, lambda skills: {find(skills, args.skill_id)["skill_id"]: None}
    )
    return {"deleted": args.skill_id}


class Import(Args):
    skills: Annotated[list[Json], doc("Records, as library.list gives them.")] = []
    jsonl: Annotated[str, doc("Or JSON Lines, a record on each.")] = ""
    skill_md: Annotated[dict[str, str], doc("Or the text of each SKILL.md, by its folder's name.")] = {}


@tool("library.import", effect="write")
async def import_(ctx: Context, args: Import) -> Json:
    """Import skills from JSON Lines or SKILL.md, all or none. A skill replaces any with its id."""

    def read() -> dict[str, Json | None]:
        skills = [formats.record_of(each, f"skills[{n}]") for n, each in enumerate(args.skills)]
        skills += formats.from_lines(args.jsonl)
        skills += [formats.from_document(*each) for each in args.skill_md.items()]
        for skill in skills:
            skill["provenance"]["source"] = "imported"
        return {skill["skill_id"]: skill for skill in skills}

    if len(args.skills) + len(args.skill_md) > MOST_SKILLS:
        raise exceeded("learned_skills", f"A library holds at most {MOST_SKILLS:,} skills.")
    if not (changes := await asyncio.to_thread(read)):
        raise invalid("There is no skill to import. Give `skills`, `jsonl` or `skill_md`.")
    await ctx.system[Library].change(ctx.caller.account, lambda _: changes)
    return {"count": len(changes), "skill_ids": list(changes)}


class Export(Among):
    format: Literal["jsonl", "skill_md"] = "jsonl"


@tool("library.export", effect="read")
async def export(ctx: Context, args: Export) -> Payload:
    """Export learned skills as JSON Lines, or as SKILL.md documents by folder name."""
    skills = [{k: v for k, v in each.items() if k != "surviving"} for each in await _among(ctx, args)]
    write = formats.as_lines if args.format == "jsonl" else formats.as_documents
    return Payload(value={args.format: await asyncio.to_thread(write, skills), "count": len(skills)})
