"""Redaction: sensitive values leave as keyed placeholders, and go back only to where they came from."""

import re
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from horncell.call import Context, Json
from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.payloads.payload import Classes, Payload
from horncell.payloads.redaction.classes import CLASSES, Kinds, as_asked
from horncell.payloads.redaction.forms import merged, screened
from horncell.payloads.redaction.placeholders import PLACEHOLDER, has_placeholder, placeholder, spelling
from horncell.payloads.redaction.screen import Screen, hinted, names_any
from horncell.payloads.redaction.vault import Vault
from horncell.payloads.work import INLINE_BYTES, compute
from horncell.readers.settings import UnreadableError
from horncell.system import Service, System
from horncell.tool import Tool

__all__ = ["Redactor", "has_placeholder"]

COST = 4  # Screening a byte takes about as long as parsing this many.
_KEY = re.compile(r'"([^"]*)":')
_NOT_SAID = re.compile(r'"[^"]*":|\\[nrt]?')  # In JSON: keys and escapes.
QUERY_BYTES = 16_000  # How much of a call's arguments is searched for the names of classes.
FORGET_SECONDS = 6 * 3600


class Redactor(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._vault = Vault(system)

    @cached_property
    def _key(self) -> bytes:
        return self.system.home.secret("placeholders")

    async def start(self) -> None:
        self.system.every(FORGET_SECONDS, self._vault.forget_old)

    async def redact(self, ctx: Context, tool: Tool, payload: Payload) -> Payload:
        """A result as its caller may see it. What we derive from screened data is not searched again."""
        if tool.origin == "builtin" and ctx.inputs:
            inherited, redacted = ctx.inputs[0].screened, payload.redacted
            for data in ctx.inputs:
                inherited &= data.screened
                redacted = merged(redacted, data.redacted) if data.redacted else redacted
            payload = payload.noting(screened=payload.screened | inherited, redacted=redacted)
        payload = await self.screen(ctx, payload, ctx.args if tool.origin == "upstream" else None)
        if payload.redacted:
            ctx.dg["redacted"] = payload.redacted
        return payload

    async def screen(self, ctx: Context, payload: Payload, query: Json | None = None) -> Payload:
        """`payload`, searched for each of the caller's classes that it has not been searched for yet.

        `query` is what an upstream was asked for it.
        """
        wanted = _wanted(ctx)
        restored = _sent(ctx) if ctx.inputs else {}
        if not (missing := wanted - payload.screened) and not restored:
            return payload
        records, text = _kinds(missing)
        if query:
            written = msgspec.json.encode(query)[:QUERY_BYTES].decode(errors="ignore")
            records = as_asked(records, _NOT_SAID.sub(" ", written))
        if failed := payload.result and payload.result.get("isError"):  # It may quote the record at fault.
            text = records
        if not (text or restored) and _evidently_clean(payload, records):
            return payload.noting(screened=payload.screened | wanted)
        if restored or missing not in payload.memo:
            screen = Screen(self._key, records, text, restored)
            screen.bare = tuple(kind for kind in text if failed and kind.valid)
            size = (payload.size + sum(len(str(block.get("resource"))) for block in payload.blocks)) * COST
            found = await compute(size, lambda: screened(screen, payload).measured())
            if screen.real and payload.integration:
                await self._vault.keep(ctx.caller.account, payload.integration, screen.real)
            payload.memo[missing] = None if found is payload else found
        found = payload.memo[missing] or payload
        return found.noting(screened=payload.screened | wanted, partial=payload.partial, ref=payload.ref)

    def placeholders(self, value: Any) -> list[str]:
        """What `value` would have become in each class that it could be of. A filter matches these too."""
        text = spelling(value)
        return [
            placeholder(self._key, kind, text) for kind in CLASSES.values() if kind.possible.fullmatch(text)
        ]

    def masked(self, ctx: Context, message: str, cells: list[Json] | None = None) -> str:
        """An error's words, less the sensitive values in them and the real values that the call sent.

        `cells` are values that it quotes, each by the name of its column.
        """
        records = _kinds(_wanted(ctx))[0]
        screen = Screen(self._key, records, records, _sent(ctx))
        screen.bare = tuple(kind for kind in records if kind.valid)
        screen.value(cells)
        return screen.prose(message, known=True)

    def without_cells(self, ctx: Context, error: UnreadableError) -> HorncellError:
        return HorncellError(error.code, self.masked(ctx, error.message, [*error.cells]))

    async def restore(self, ctx: Context, integration: str, args: Json) -> Json:
        """`args` with the real values that came from `integration`. Other placeholders stay, declared."""
        marks = set(PLACEHOLDER.findall(msgspec.json.encode(args).decode()))
        real = await self._vault.find(ctx.caller.account, integration, marks)
        if left := len(marks) - len(real):
            ctx.degrade(
                f"{left} of the placeholders did not come from {integration} and were sent as they are"
            )
        if not real:
            return args
        sent = {spelling(value): mark for mark, value in real.items()}
        ctx.inputs.append(Payload(restored=sent, text=""))
        return await compute(len(marks) * 100, _restored, args, real)  # type: ignore[no-any-return]


def _evidently_clean(payload: Payload, kinds: Kinds) -> bool:
    """One look at the whole of a small result, which settles most of them."""
    if payload.rows is not None or payload.blocks or payload.size > INLINE_BYTES:
        return False
    if payload.is_text:
        return not hinted(kinds, payload.text or "")
    sent = payload.result or {}
    said = payload.text if "structuredContent" in sent or payload.extra else None
    whole = msgspec.json.encode((payload.value, said, sent.get("_meta"))).decode()
    return not ("[[" in whole[1:] or hinted(kinds, whole) or names_any(kinds, frozenset(_KEY.findall(whole))))


def _sent(ctx: Context) -> dict[str, str]:
    return {real: mark for data in ctx.inputs for real, mark in data.restored.items()}


def _wanted(ctx: Context) -> Classes:
    return _classes(tuple(ctx.redact.get("records", ())), tuple(ctx.redact.get("text", ())))


@lru_cache(256)
def _classes(records: tuple[str, ...], text: tuple[str, ...]) -> Classes:
    for name in {*records, *text} - CLASSES.keys():
        hint = did_you_mean(name, CLASSES) or f" The classes are {', '.join(CLASSES)}."
        raise HorncellError("policy_denied", f"Policy asks to redact {name!r}, which is not a class.{hint}")
    return frozenset([*(("records", name) for name in (*records, *text)), *(("text", name) for name in text)])


@lru_cache(256)
def _kinds(classes: Classes) -> tuple[Kinds, Kinds]:
    records = tuple(kind for name, kind in CLASSES.items() if ("records", name) in classes)
    return records, tuple(kind for name, kind in CLASSES.items() if ("text", name) in classes)


def _restored(value: Any, real: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {str(_restored(key, real)): _restored(item, real) for key, item in value.items()}
    if isinstance(value, list):
        return [_restored(item, real) for item in value]
    if not isinstance(value, str):
        return value
    if value in real:
        return real[value]
    quotes = {quote for quote in "'\"`" if quote in value}

    def put(match: re.Match[str]) -> str:
        text = spelling(real.get(match[0], match[0]))
        if quotes and not {*quotes, "\\"}.isdisjoint(text):
            raise invalid(
                f"The value behind {match[0]} has a quote or a backslash, which could change the meaning "
                "of the quoted text around it. Pass the placeholder as an argument of its own."
            )
        return text

    return PLACEHOLDER.sub(put, value)
