"""attention.* and logic.hydrate: a journal of memories, and context drawn from it."""

import time
from typing import Annotated

from horncell.call import Context, Json
from horncell.ids import moment, new_id
from horncell.memory.hydration import hydrated
from horncell.memory.journal import Journals, entries
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc, tool

Journal = Annotated[str, doc("The cell that holds the journal.")]
Words = Annotated[str, doc("What is wanted, in plain words.", min_length=1, max_length=20_000)]


class Remember(Args):
    text: Annotated[str, doc("What to remember.", min_length=1, max_length=100_000)]
    summary: Annotated[str, doc("A shorter form, for when space is tight.", max_length=1_000)] = ""
    kind: Annotated[str, doc("Such as note, decision or preference.", pattern=r"^[\w -]{1,40}$")] = "note"
    tags: Annotated[list[str], doc("More words to find it by.", max_length=50)] = []
    pinned: Annotated[bool, doc("Put it in every context.")] = False
    replaces: Annotated[list[str], doc("The ids of memories that it outdates.", max_length=100)] = []
    journal: Journal = "journal"


class Nearest(Args):
    query: Words
    limit: Annotated[int, doc("The most memories.", ge=1, le=200)] = 5
    kind: Annotated[str | None, doc("Only memories of this kind.")] = None
    journal: Journal = "journal"


class Forget(Args):
    ids: Annotated[list[str], doc("As attention.remember gave them.", min_length=1, max_length=1_000)]
    journal: Journal = "journal"


class Hydrate(Args):
    goal: Words
    token_budget: Annotated[int, doc("The most tokens of context.", ge=1, le=1_000_000)] = 800
    namespace: Annotated[str, doc("The cell with facts about what the goal names.")] = "default"
    journal: Journal = "journal"


@tool("attention.remember", effect="write")
async def remember(ctx: Context, args: Remember) -> Json:
    """Write a memory to the agent's journal, to be recalled in later conversations."""
    name, given = new_id("mem"), {"summary": args.summary, "tags": args.tags, "pinned": args.pinned}
    details = {key: value for key, value in given.items() if value}
    fact = {"predicate": "memory", "args": [name, time.time(), args.kind, args.text, details]}
    await _batch(ctx, args.journal, args.replaces, {"op": "assert", "facts": [fact], "tag": name})
    return {"id": name}


@tool("attention.forget", effect="write")
async def forget(ctx: Context, args: Forget) -> Json:
    """Remove memories from the agent's journal."""
    return {"forgotten": sum(done["retracted"] for done in await _batch(ctx, args.journal, args.ids))}


@tool("attention.nearest", effect="read", synonyms={"goal": "query", "text": "query", "k": "limit"})
async def nearest(ctx: Context, args: Nearest) -> Payload:
    """Recall the journal's memories that are nearest in meaning to a query."""
    journals = ctx.system[Journals]
    index = await journals.index(ctx, args.journal)
    scores, mode = await journals.recall(ctx, index, args.query, args.kind, args.limit)
    found = await entries(ctx, args.journal, list(scores))
    results = [each | {"at": moment(each["at"]), "score": scores.get(each["id"])} for each in found]
    return Payload(value={"results": results}, extra={"seed_mode": mode})


@tool("logic.hydrate", effect="read", synonyms={"budget": "token_budget", "query": "goal"})
async def hydrate(ctx: Context, args: Hydrate) -> Json:
    """Assemble context for a goal from the journal's memories and a cell's facts, within a token budget."""
    return await hydrated(ctx, args.goal, args.namespace, args.journal, args.token_budget)


async def _batch(ctx: Context, journal: str, forgotten: list[str], *ops: Json) -> list[Json]:
    pattern = [{"var": name} for name in ("At", "Kind", "Text", "Details")]
    forgets = [{"op": "forget", "pattern": {"predicate": "memory", "args": [n, *pattern]}} for n in forgotten]
    done = await ctx.result("logic.batch", {"namespace": journal, "ops": [*forgets, *ops], "head": False})
    return list(done["results"])
