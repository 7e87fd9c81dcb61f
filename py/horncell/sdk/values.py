"""What the bindings of a step stand for. Data stays at the gateway wherever its ref will do."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from horncell.errors import HorncellError
from horncell.payloads.bindings import Binding, Keys, filled
from horncell.payloads.paths import value_at
from horncell.sdk.client import Client
from horncell.sdk.plan import Step, refused
from horncell.sdk.reply import Json, Reply

WRAPPERS = ("records", "value", "text", "result")


class _UnfetchedError(Exception):
    def __init__(self, binding: Binding) -> None:
        self.binding = binding


class Values:
    """Fills the templates of one step. `contract` is its tool's entry in the catalog, if it has one."""

    def __init__(
        self,
        client: Client,
        results: Mapping[str, Reply],
        step: Step,
        contract: Json,
        warn: Callable[[str], None],
    ) -> None:
        self._client, self._results, self._step = client, results, step
        self._contract, self._warn = contract, warn
        self._fetched: dict[Binding, Any] = {}
        self.partial = False  # Whether any of the data was incomplete.

    async def arguments(self, template: Json) -> Json:
        return {name: self._ref(name, part) or await self.fill(part) for name, part in template.items()}

    async def fill(self, template: Any) -> Any:
        while True:
            try:
                return filled(template, self._value_of)
            except _UnfetchedError as missing:
                try:
                    self._fetched[missing.binding] = await self._fetch(missing.binding)
                except HorncellError as error:
                    error.message = f"{missing.binding.spelling}: {error.message}"
                    self._fetched[missing.binding] = error

    def _value_of(self, binding: Binding) -> Any:
        if binding not in self._fetched:
            raise _UnfetchedError(binding)
        if isinstance(value := self._fetched[binding], HorncellError):
            raise value
        return value

    def _ref(self, name: str, part: Any) -> str | None:
        if name not in self._contract.get("refs", ()) or not isinstance(part, Binding):
            return None
        source = self._results[part.source]
        if part.form or not source.ref or (part.path and (part.path != ("records",) or "path" in source)):
            return None
        self._note_partial(part, picked=False)
        return source.ref

    async def _fetch(self, binding: Binding) -> Any:
        source, path = self._results[binding.source], binding.path
        picks = [place for place, key in enumerate(path) if key.isdecimal()]
        self._note_partial(binding, picked=bool(picks))
        for place in picks if self._step.if_many != "first" else ():
            if isinstance(items := await self._at(source, path[:place]), list) and len(items) > 1:
                if self._step.if_many == "fail":
                    raise refused(f"It takes one of {len(items):,} items. Narrow that step to one.")
                self._warn(f"{binding.spelling} takes one of {len(items):,} items.")
        value = await self._at(source, path)
        return msgspec.json.encode(value).decode() if binding.form else value

    def _note_partial(self, binding: Binding, *, picked: bool) -> None:
        if self._results[binding.source].partial:
            uses = {(each, allowed): use for each, allowed, use in self._contract.get("partial_use", ())}
            use = uses.get((picked, self._step.allow_partial), "mark")
            if use == "refuse":
                raise refused("It is partial, and this step writes. Fetch the rest, or set allow_partial.")
            self.partial |= use == "mark"

    async def _at(self, source: Reply, path: Keys) -> Any:
        """What `path` leads to in the data, or else in the reply that shows it."""
        # A reply does not say whether its `value` is the data or a field of it. Its ref does.
        wraps = source.ref and source.keys() & WRAPPERS and source.body.keys() != {"records", "count"}
        if not (path or wraps or source.is_shape):
            return source.data
        if path == ("cache_ref",) and source.ref:
            return source.ref
        try:
            if path and not source.is_shape:
                return value_at(source.data, path)
            found = await self._client.call("data.get", cache_ref=source.ref, path=path, head=False)
            if not found["found"]:
                raise refused(found["hint"])
            return found["value"]
        except HorncellError:
            if not path:
                raise
            if path in (("count",), ("record_count",)) and source.keys() & {"count", "record_count"}:
                return source.get("record_count", source.get("count"))
            if path[0] in source:
                return value_at(source.body, path)
            if path[0] in WRAPPERS and source.is_shape:
                return await self._at(source, path[1:])
            raise
