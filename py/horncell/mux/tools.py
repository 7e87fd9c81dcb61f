"""An upstream's tools as the catalog holds them, and calls to them."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from horncell.call import Context, Json
from horncell.errors import did_you_mean, invalid
from horncell.mux import passages
from horncell.mux.mirror import KEYWORD, Mirrors, mirrored, mirrors_in
from horncell.mux.session import Session
from horncell.mux.slot import Slot
from horncell.mux.wire import NO_REQUESTS, RpcError, WireError, objects, part
from horncell.payloads.payload import Payload
from horncell.protocol import HEADER_MISMATCH, MODERN
from horncell.tool import Tool

if TYPE_CHECKING:
    from horncell.mux.upstream import Upstream

PATTERN_WINDOW = 2000  # Characters at each end of a text in which a pack's patterns are looked for.
# A client rejects the whole list if one tool has a field of the wrong type.
FIELD_TYPES = {
    "description": str,
    "title": str,
    "annotations": dict,
    "outputSchema": dict,
    "icons": list,
    "_meta": dict,
    "properties": dict,
    "required": list,
}


class Tools:
    def __init__(self, upstream: Upstream) -> None:
        self.problem = ""
        self.lists: dict[str, dict[str, Json]] = {}  # By credentials: the last known definitions, by name.
        self._upstream = upstream
        self._published: object = None
        self._mirrors: dict[str, Mirrors] = {}
        self._tasked: set[str] = set()  # Tools that a legacy upstream runs only as tasks.

    def publish(self, lists: list[tuple[str, list[Json]]]) -> bool:
        """Take in what the open sessions list, each with its credentials, and publish any change."""
        upstream, fresh = self._upstream, defaultdict[str, dict[str, Json]](dict)
        for credentials, definitions in lists:
            named = {d["name"]: d for d in definitions if isinstance(d.get("name"), str) and d["name"]}
            fresh[credentials] |= {name: d for name, d in named.items() if name not in fresh[credentials]}
        self.lists = self.lists | fresh
        state = (self.lists, upstream.wanted, upstream.software, upstream.capabilities.keys())
        if state == self._published or not upstream.revision:
            return False
        self._published = state
        self._mirrors, self._tasked, notes, tools = {}, set(), [], []
        merged = self._merged()
        for name, (definition, accounts) in merged.items():
            try:
                tools += (
                    [] if name in upstream.wanted.disabled_tools else [self._tool(name, definition, accounts)]
                )
            except ValueError as error:
                which = "A tool" if accounts else f"Its tool {name[:100]!r}"
                notes.append(f"{which} is left out: an {KEYWORD} in its schema {error}.")
        for name in upstream.wanted.overrides.keys() - merged.keys():
            notes.append(
                f"It has no tool {name[:100]!r} to override.{did_you_mean(name, self.lists.get('', {}))}"
            )
        self.problem = " ".join(notes[:5])
        upstream.mesh.publish(upstream.name, [*tools, *passages.tools_of(upstream)])
        return True

    def _merged(self) -> dict[str, tuple[Json, tuple[str, ...]]]:
        """Each tool's definition, and the accounts that it belongs to if the common credentials lack it."""
        merged: dict[str, tuple[Json, tuple[str, ...]]] = {}
        for account in sorted(self.lists.keys() - {""}):
            for name, definition in self.lists[account].items():
                before, accounts = merged.get(name, (definition, ()))
                merged[name] = _agreed(before, definition), (*accounts, account)
        merged |= {name: (definition, ()) for name, definition in self.lists.get("", {}).items()}
        return merged | {name: ({}, ()) for name in self._upstream.wanted.extra_tools if name not in merged}

    def _tool(self, name: str, listed: Json, accounts: tuple[str, ...]) -> Tool:
        upstream = self._upstream
        definition = _well_typed(listed)
        schema = definition["inputSchema"] = _well_typed(part(listed, "inputSchema")) | {"type": "object"}
        if part(definition, "execution").get("taskSupport") == "required":
            self._tasked.add(name)
            del definition["execution"]
        if override := upstream.wanted.overrides.get(name):
            if override.description is not None:
                definition["description"] = override.description
            if override.annotations:
                definition["annotations"] = part(definition, "annotations") | override.annotations
        if upstream.entry.url and upstream.revision == MODERN:
            self._mirrors[name] = mirrors_in(schema)
        transparent = upstream.entry.transparent and upstream.mesh.sources.expose == "all"
        return Tool(
            f"{upstream.name}.{name}",
            definition,
            partial(self._run, name, transparent),
            dict if transparent else _requiring(schema),
            origin="upstream",
            transparent=transparent,
            software=upstream.software,
            accounts=accounts,
        )

    async def _run(self, name: str, transparent: bool, ctx: Context, args: Json) -> Payload:
        upstream, params = self._upstream, {"name": name, "arguments": args}

        async def send(session: Session) -> Json:
            if name in self._tasked and not session.modern:
                return await _as_task(session, params, ctx)
            headers = mirrored(self._mirrors.get(name, {}), args)
            return await session.request("tools/call", params, ctx.caller, headers)

        async def call(slot: Slot, session: Session) -> Payload:
            try:
                result = await send(session)
            except RpcError as error:
                if error.code != HEADER_MISMATCH or not await slot.list_tools(session):
                    raise
                result = await send(session)
            slot.failures = 0
            marks = self._marks(name, result)
            if "error" in marks and not transparent:
                result["isError"] = True
            for block in _text_blocks(result) if result.get("isError") else ():
                block["text"] = slot.scrub(block["text"])  # Failures are where servers quote credentials.
                if session.modern and NO_REQUESTS in block["text"]:
                    raise RpcError({"message": block["text"]})
            return Payload(result=slot.cleared(result, ctx), partial="truncation" in marks)

        return await upstream.use(ctx.caller, call, effect=ctx.effect, may_ask=True)

    def _marks(self, name: str, result: Json) -> set[str]:
        """Which of `error` and `truncation` the packs' patterns find in a result."""
        upstream = self._upstream
        return {
            kind
            for kind, where, phrase in upstream.decided(
                "result_patterns", upstream.name, upstream.software, name
            )
            if any(_PATTERN[where](block["text"], phrase) for block in _text_blocks(result))
        }


_PATTERN: dict[str, Callable[[str, str], object]] = {
    "starts": lambda text, phrase: text.startswith(phrase),
    "ends": lambda text, phrase: text[-PATTERN_WINDOW:].rstrip().endswith(phrase),
    "contains": lambda text, phrase: phrase in text[:PATTERN_WINDOW] or phrase in text[-PATTERN_WINDOW:],
}


def _agreed(one: Json, other: Json) -> Json:
    """What two accounts were both told, so that neither reads what is only the other's."""
    return {
        key: value if value == other[key] else _agreed(value, other[key])
        for key, value in one.items()
        if key in other
        and (value == other[key] or (isinstance(value, dict) and isinstance(other[key], dict)))
    }


def _well_typed(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if isinstance(value, FIELD_TYPES.get(key, object))}


def _text_blocks(result: Json) -> list[Json]:
    return [block for block in objects(result.get("content")) if isinstance(block.get("text"), str)]


async def _as_task(session: Session, params: Json, ctx: Context) -> Json:
    """Revision 2025-11-25: start a task, then ask for its result, which comes when it ends."""
    started = await session.request("tools/call", params | {"task": {}}, ctx.caller)
    if "taskId" not in part(started, "task"):
        return started
    task = {"taskId": started["task"]["taskId"]}
    try:
        return await session.request("tasks/result", task, ctx.caller)
    except WireError as failure:
        failure.sent = True
        raise
    except asyncio.CancelledError:
        session.spawn(session.request("tasks/cancel", task))
        raise


def _requiring(schema: Json) -> Callable[[Json], Json]:
    """Refuse a call that lacks a required argument before it is charged. The upstream judges the rest."""
    properties = part(schema, "properties")
    names = [name for name in schema.get("required", ()) if isinstance(name, str)]
    required = [name for name in names if "default" not in part(properties, name)]

    def parse(args: Json) -> Json:
        if missing := [name for name in required if name not in args]:
            hints = "".join(did_you_mean(key, missing) for key in list(args)[:20] if key not in properties)
            raise invalid(
                f"Missing required argument {', '.join(map(repr, missing))}.{hints} "
                f"The arguments are: {', '.join(properties or required)}."
            )
        return args

    return parse
