"""A cell's index of source files, brought up to date by the files that changed."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from horncell.call import Context, Json
from horncell.cells.ops import AddRows, Forget, Op, Query
from horncell.cells.service import Cells
from horncell.code.files import LARGEST_FILE, blob_id, facts_of
from horncell.errors import exceeded

PACK = "code"
PACKAGES = "code:package.json"
MOST_FILES = 20_000
FACTS_PER_WRITE = 100_000
HELD = "current_predicate(code_file/4), call(code_file, File, _, Blob, Problem)"


async def update(
    ctx: Context, namespace: str, sources: Mapping[str, Callable[[], bytes]], packages: list[str] | None
) -> Json:
    """Index `sources`, which give each file's content. With `packages` they are the whole tree."""
    if len(sources) > MOST_FILES:
        raise exceeded(
            "code_files", f"An index holds at most {MOST_FILES:,} files. `exclude` leaves some out."
        )
    cells = ctx.system[Cells]
    if f"battery:{PACK}" not in await cells.tags(ctx.caller.account, namespace):
        await ctx.result("batteries.install_many", {"ids": [PACK], "namespace": namespace})
    rows = (await cells.query(ctx, namespace, Query(HELD, limit=1_000_000))).results
    held, problems = {row["File"]: row["Blob"] for row in rows}, {row["File"]: row["Problem"] for row in rows}
    gone = [file for file in held if packages is not None and file not in sources]
    if packages is not None and (gone or packages != await _packages(ctx, namespace)):
        named = AddRows([["code_package", name] for name in packages], PACKAGES)
        await cells.write(ctx, namespace, [Forget(tags=[PACKAGES, *map(_tag, gone)]), named])
    pending, parsed = list(sources), 0
    while pending:
        fresh = await asyncio.to_thread(_next_changed, pending, sources, held)
        ops: list[Op] = [AddRows(facts, _tag(file)) for file, facts in fresh.items()]
        if fresh:
            await cells.write(ctx, namespace, [Forget(tags=list(map(_tag, fresh))), *ops])
        problems |= {file: facts[0][4] for file, facts in fresh.items()}
        parsed += len(fresh)
    counts = {"files": len({*held, *sources}) - len(gone), "parsed": parsed, "removed": len(gone)}
    return counts | {"problems": {file: problems[file] for file in sources if problems.get(file)}}


async def _packages(ctx: Context, namespace: str) -> list[str]:
    goal = "current_predicate(code_package/1), call(code_package, Name)"
    answers = await ctx.system[Cells].query(ctx, namespace, Query(goal, limit=1_000_000))
    return [row["Name"] for row in answers.results]


def _next_changed(
    pending: list[str], sources: Mapping[str, Callable[[], bytes]], held: dict[str, str]
) -> dict[str, list[list[Any]]]:
    """Take files from `pending` until their facts fill one write."""
    fresh: dict[str, list[list[Any]]] = {}
    count = 0
    while pending and count < FACTS_PER_WRITE:
        file, problem = pending.pop(), ""
        try:
            source = sources[file]()
        except OSError as error:
            source, problem = b"", f"it cannot be read: {error.strerror}"
        if problem or len(source) > LARGEST_FILE:
            fresh[file] = facts_of(file, b"")
            fresh[file][0][3:] = "", problem or f"it is larger than {LARGEST_FILE >> 20} MB"
        elif held.get(file) != blob_id(source):
            fresh[file] = facts_of(file, source)
        count += len(fresh.get(file, ()))
    return fresh


def _tag(file: str) -> str:
    return f"code:{file}"
