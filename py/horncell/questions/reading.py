"""Gathers the tables at hand, as the caller may see them, and has Prolog read a question against them."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from typing import Any

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import exceeded
from horncell.payloads.payload import Payload
from horncell.planning.tokens import tokens
from horncell.questions.profiles import found_values, name_facts, overlaps, profile

MOST_TABLES = 12  # Read for one question.
MOST_COLUMNS = 2_000  # Of those tables together.
MOST_TOKENS = 120
_SUFFIX = re.compile(r"(?<=\d)[KMB]\b")  # In capitals, `2.5M` would be taken for a code.


def request_of(question: str, **given: Any) -> Json:
    found = tokens(_SUFFIX.sub(lambda letter: letter[0].lower(), question))
    if len(found) > MOST_TOKENS:
        raise exceeded("question_words", f"A question has at most {MOST_TOKENS} words and marks. Split it.")
    return {"text": question, "tokens": found} | {key: v for key, v in given.items() if v is not None}


def _ask(predicate: str, *inputs: Any) -> Any:
    prolog.load("pl/questions/questions.pl")
    return prolog.ask("questions", predicate, *inputs)


async def served_tables(ctx: Context, request: Json) -> dict[str, Payload]:
    """The `tables.*` that the request may be about, each read by a call of the caller's own."""
    standing = ctx.system[Meshes].of(ctx.caller).standing(ctx.caller)
    free = {each["tool"] for each in standing.verdicts if each["verdict"] == "allow"}
    offered = [
        {"name": name.removeprefix("tables."), "about": tool.description, "free": name in free}
        for name, tool in standing.offered.items()
        if tool.origin == "table"
    ]
    chosen = await asyncio.to_thread(_ask, "shortlist", request, offered, MOST_TABLES)
    replies = await asyncio.gather(
        *(ctx.call(f"tables.{each['name']}", {"head": True}, {"glance": True}) for each in chosen)
    )
    tables, none_read = {}, all(reply.error for reply in replies)
    for each, reply in zip(chosen, replies, strict=True):
        if reply.error and (each["named"] or none_read or reply.error.code != "unreadable_table"):
            raise reply.error
        if reply.payload is None:
            ctx.degrade(f"tables.{each['name']} cannot be read, and was left out; calling it says why")
        else:
            tables[each["name"]] = reply.payload
    return tables


def read(request: Json, tables: Mapping[str, Payload], refs: Mapping[str, str]) -> Json:
    """The answer of `questions:answer/3`. A plan reads a table from its ref, or else calls its tool."""
    if sum(data.table().width for data in tables.values()) > MOST_COLUMNS:
        advice = "Give narrower tables as `sources`."
        raise exceeded("question_columns", f"The tables have over {MOST_COLUMNS:,} columns. {advice}")
    profiles = {name: profile(data) for name, data in tables.items()}
    facts = [
        name_facts(name.rpartition(".")[2])
        | {"name": name, "ref": refs.get(name, ""), "rows": data.table().height}
        | {"columns": [column.facts for column in profiles[name]]}
        | {"redacted": [field for fields in data.redacted.values() for field in fields]}
        for name, data in tables.items()
    ]
    values = list(found_values(profiles, _ask("phrases", request)))
    answer: Json = _ask(
        "answer", request, {"tables": facts, "values": values, "overlaps": [*overlaps(profiles)]}
    )
    return answer
