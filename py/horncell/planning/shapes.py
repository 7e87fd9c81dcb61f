"""The shapes of tools' results: the names and kinds of their fields, and never a value."""

from __future__ import annotations

import hashlib
import itertools
import re
from typing import Any

import msgspec

from horncell.call import Context, Json
from horncell.catalog.mesh import Mesh
from horncell.mux.service import Mux
from horncell.payloads.payload import Payload
from horncell.readers.records import records_of
from horncell.system import Service, System
from horncell.tool import Tool

RESULTS_WATCHED = 3  # Of each tool, after each start.
DEEPEST = 5
MOST_KEYS = 100
MOST_NODES = 500
_FIELD_NAME = re.compile(r"[A-Za-z_][A-Za-z_ -]{0,60}[0-9]?")  # Other keys may be data, such as ids.
_KINDS = {str: "string", int: "number", float: "number", bool: "boolean"}
KEEP = (
    "INSERT INTO shapes VALUES (?, ?, ?, ?) "
    "ON CONFLICT (mesh, tool) DO UPDATE SET contract = excluded.contract, shape = excluded.shape"
)


class Shapes(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.news = 0  # Grows whenever a shape is learnt.
        self._watched: dict[tuple[str, str], int] = {}
        self._latest: dict[tuple[str, str], tuple[str, str]] = {}

    def note(self, ctx: Context, tool: Tool, result: Payload) -> None:
        """Learn from the first few results of an upstream's tool or a table."""
        key = ctx.caller.mesh, tool.name
        if tool.origin == "builtin" or (seen := self._watched.get(key, 0)) >= RESULTS_WATCHED:
            return
        upstream = self.system[Mux].groups[ctx.caller.mesh].upstreams.get(tool.integration)
        if upstream and ctx.caller.account in upstream.entry.accounts and len(tool.accounts) != 1:
            return  # Other accounts' plans would show the fields that only these credentials reach.
        data = result.value if result.rows is None else records_of(result.rows.head(1))
        if not (data and isinstance(data, dict | list)):
            return
        self._watched[key] = seen + 1
        learnt = contract_hash(tool), msgspec.json.encode(shape_of(data, DEEPEST, itertools.count())).decode()
        before = self._latest.get(key, ("", ""))
        if learnt[0] != before[0] or len(learnt[1]) > len(before[1]):
            self._latest[key] = learnt
            self.news += 1
            self.system.spawn(self.system.db.execute(KEEP, *key, *learnt))

    async def of(self, mesh: Mesh) -> dict[str, tuple[str, str]]:
        """By tool, the hash of the contract that it had, and a JSON Schema of its result."""
        rows = await self.system.db.rows("SELECT tool, contract, shape FROM shapes WHERE mesh = ?", mesh.id)
        latest = {name: learnt for (owner, name), learnt in self._latest.items() if owner == mesh.id}
        return {name: (contract, shape) for name, contract, shape in rows} | latest


def contract_hash(tool: Tool) -> str:
    return hashlib.sha256(msgspec.json.encode(tool.definition, order="sorted")).hexdigest()[:32]


def shape_of(value: Any, depth: int, nodes: itertools.count[int]) -> Json:
    if isinstance(value, list):
        return {"type": "array"} | (
            {"items": shape_of(value[0], depth - 1, nodes)} if value and depth else {}
        )
    if not isinstance(value, dict):
        return {"type": _KINDS[type(value)]} if type(value) in _KINDS else {}
    if not depth or _is_map(value):
        return {"type": "object"}
    fields = ((key, item) for key, item in value.items() if _FIELD_NAME.fullmatch(key))
    return {
        "type": "object",
        "properties": {k: shape_of(item, depth - 1, nodes) for k, item in fields if next(nodes) < MOST_NODES},
    }


def _is_map(value: Json) -> bool:
    """Whether the keys are data, as in `{"Ann": {...}, "Bo": {...}}`."""
    if len(value) > MOST_KEYS:
        return True
    first = next(iter(value.values()), None)
    if isinstance(first, dict):
        alike = all(isinstance(item, dict) and item.keys() == first.keys() for item in value.values())
        return alike and len(value) > 1
    return all(key[:1].isupper() and type(item) in (int, float) for key, item in value.items())
