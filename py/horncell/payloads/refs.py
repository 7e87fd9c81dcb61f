"""Refs: minting them, and turning them back into data."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from horncell.call import Caller, Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, invalid
from horncell.payloads.digest import key_of
from horncell.payloads.durable import Durable
from horncell.payloads.holding import Held, Holding, Live, Origin, RefSettings, is_ref
from horncell.payloads.outline import abridged, summary
from horncell.payloads.paging import says_more
from horncell.payloads.paths import Path, spelled, tables_in, value_at
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.rendering import Wanted, inner_schema, rendered, wanted_by
from horncell.payloads.results import cost_of, parsed
from horncell.payloads.trails import INLINE, REDACTED, SHARED, Input, Loaded, Trail, loaded_among, naming
from horncell.payloads.work import compute
from horncell.readers.settings import UnreadableError
from horncell.system import Service, System
from horncell.tool import BUILTIN, Args, doc

ORIGIN_BYTES = 1_000
WITHHELD = "…data with redacted values"  # What an origin has for it.
CHAIN_LENGTH = 50
SWEEP_SECONDS = 20
NAMING_REFS = ("cache_ref", "ref", "payload")  # Arguments of an upstream that may mean a ref itself.


class Source(Args):
    """Where a tool's data comes from."""

    payload: Annotated[Any, doc("The data itself, if there is no cache_ref.")] = None
    cache_ref: Annotated[str | None, doc("The ref of an earlier result.")] = None
    path: Annotated[str | list[str | int] | None, doc("The part to use, such as `data.items`.")] = None


class Refs(Service):
    """Refs live in memory. A process that may not be the next to need one writes it to the store too."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.settings = system.config[RefSettings]
        self._holding = Holding(self.settings)
        self._durable = Durable(system)
        self._shared = system.db.shared or not system.serving

    async def start(self) -> None:
        self.system.every(SWEEP_SECONDS, self._sweep)

    async def mint(self, ctx: Context, payload: Payload, *, derived: bool = False) -> str:
        """Hold the result of the running call. Equal results share a ref, whose time starts again.

        With `derived`, the store gets it from `derive`, which must follow.
        """
        account, server, now = ctx.caller.account, ctx.caller.server, time.time()
        ref = await _name_of(payload, server)
        expires = now + self.settings.ttl_seconds
        if held := self._holding.get(account, ref):
            held.expires = max(held.expires, expires)
        else:
            inputs = [data.ref for data in ctx.inputs if data.ref]
            hidden = [(data.given, WITHHELD) for data in loaded_among(ctx.inputs) if _was_redacted(data)]
            args = abridged(naming(ctx.args, hidden) if hidden else ctx.args, ORIGIN_BYTES)
            origin = Origin(ctx.tool, args, ctx.execution_id, inputs, server)
            held = Held(ref, payload.noting(ref=ref, result=None), origin, now, expires)
            self._holding.put(account, held)
        if derived:
            return ref
        if ctx.tool not in BUILTIN:  # Fresh from its source, whatever else once gave the same data.
            self._holding.derive(account, held, None)
        for data in loaded_among(ctx.inputs):
            same = data.memo is payload.memo and not data.altered and (data.as_text or data.text is None)
            if same and not held.derived:
                self._holding.derive(account, held, data.trail)  # The tool passed its input on.
        await self._write_through(account, held)
        return ref

    async def derive(self, account: str, trail: Trail, inputs: list[str]) -> None:
        """Note how a ref that was just minted came from `inputs`. Of several ways, the latest counts."""
        if held := self._holding.get(account, trail.result):
            self._holding.derive(account, held, trail)
            if self._shared:  # Together, they share one commit.
                given = filter(None, (self._holding.get(account, ref) for ref in inputs))
                fresh = [held, *(each for each in given if not each.origin.listed)]
                await asyncio.gather(*(self._write_through(account, each) for each in fresh))

    async def trail_to(self, ctx: Context, data: Loaded) -> Trail:
        """How the running call came by `data`. If no ref holds just that, an unlisted one now does."""
        if data.trail and not data.altered:
            return data.trail
        account, server, now = ctx.caller.account, ctx.caller.server, time.time()
        ref, expires = await _name_of(data.whole, f"{server} unlisted"), now + self.settings.ttl_seconds
        if held := self._holding.get(account, ref):
            held.expires = expires
        else:
            origin = Origin(ctx.tool, {}, ctx.execution_id, [], server, listed=False)
            with suppress(HorncellError):  # It is too large to hold, which certifying the chain will report.
                self._holding.put(account, Held(ref, data.whole.noting(ref=ref), origin, now, expires))
        why = INLINE if not data.trail else SHARED if data.trail.borrowed else REDACTED
        return Trail.starting(ref, Input(ctx.tool, ctx.execution_id, why))

    async def input_of(self, caller: Caller, ref: str) -> Payload | None:
        """The data of a chain's input, while a ref or a deliverable still holds it."""
        with suppress(HorncellError):
            return (await self.held(caller, ref)).payload
        return await self._durable.kept_input(caller, ref)

    def alias(self, account: str, ref: str, payload: Payload) -> None:
        """Hold data under the ref that it had in another gateway, to run that one's steps again."""
        if not self._holding.get(account, ref):
            origin, now = Origin("", {}, "", listed=False), time.time()
            self._holding.put(account, Held(ref, payload.noting(ref=ref), origin, now, float("inf")))

    async def keep(self, account: str, ref: str, until: float) -> None:
        """Have a ref live in the store until then, whenever memory lets go of it."""
        if held := self._holding.get(account, ref):
            await self._durable.write(account, held, until)

    async def extend(self, account: str, held: Held) -> None:
        ttl, longest = self.settings.ttl_seconds, self.settings.max_ttl_seconds
        held.expires = max(held.expires, min(held.expires + ttl, time.time() + longest))
        await self._write_through(account, held)

    async def held(self, caller: Caller, ref: str) -> Held:
        """A ref as it is kept. What a caller may see of it comes from `get`."""
        held = self._holding.get(caller.account, ref) or await self._fetch(caller.account, ref)
        if not held or not held.origin.seen_by(caller):
            raise await self._unknown(caller, ref)
        return held

    async def get(self, ctx: Context, ref: str) -> Payload:
        """What a ref holds, redacted for this caller, with text left as text. Appends to `ctx.inputs`."""
        held = await self._used(ctx.caller, ref)
        payload = await self.system[Redactor].screen(ctx, held.payload)
        altered = payload.memo is not held.payload.memo
        how = {"given": ref, "whole": payload, "trail": held.trail, "altered": altered, "as_text": True}
        ctx.inputs.append(Loaded.of(payload, **how))
        return payload

    async def load(self, ctx: Context, source: Source) -> Payload:
        """The data that a tool was given, parsed and redacted for this caller. Appends to `ctx.inputs`."""
        given, trail = source.payload, None
        if (given is None) == (source.cache_ref is None):
            raise invalid("Give one of `cache_ref`, the ref of an earlier result, and `payload`, the data.")
        if given is None or is_ref(given):
            held = await self._used(ctx.caller, given := source.cache_ref or given or "")
            payload, trail = held.payload, held.trail
        else:
            payload = Payload(text=given) if isinstance(given, str) else Payload(value=given)
            if isinstance(given, dict) and _has_inside(given):
                payload.partial = await compute(payload, says_more, given)
        if payload.is_text:
            try:
                payload = await compute(cost_of(payload.text or ""), _opened, payload)
            except UnreadableError as error:
                raise self.system[Redactor].without_cells(ctx, error) from None
        unscreened = payload.memo
        payload = await self.system[Redactor].screen(ctx, payload)
        how = {"given": given, "whole": payload, "trail": trail, "altered": payload.memo is not unscreened}
        if source.path:
            payload = await compute(payload, _part, payload, source.path)
        elif isinstance(payload.value, dict) and _has_inside(payload.value):
            tables = await compute(payload, tables_in, payload.value)
            if tables[1:]:
                ctx.dg["default_path"] = spelled(tables[0][0])
        ctx.inputs.append(Loaded.of(payload, as_text=False, **how))
        return payload

    async def fill(self, ctx: Context, args: Json) -> Json:
        """An upstream tool's arguments, with each `{"cache_ref": ..., "as": ...}` replaced by its data."""
        for name, value in args.items():
            if is_ref(value) and name not in NAMING_REFS and await self.input_of(ctx.caller, value):
                raise invalid(
                    f"`{name}` is a ref, and {ctx.tool} would get only its name. To send its data, write "
                    f'{{"cache_ref": "{value}", "as": "text"}} in its place, or "csv" or "json".'
                )
        if b'"cache_ref"' not in msgspec.json.encode(args):
            return args
        tool = self.system[Meshes].of(ctx.caller).tools.get(ctx.tool)
        return await self._members(ctx, args, tool and tool.input_schema)

    async def _members(self, ctx: Context, value: Json, schema: Any) -> Json:
        return {key: await self._filled(ctx, item, inner_schema(schema, key)) for key, item in value.items()}

    async def _filled(self, ctx: Context, value: Any, schema: Any) -> Any:
        if isinstance(value, list):
            return [await self._filled(ctx, item, inner_schema(schema, None)) for item in value]
        if not isinstance(value, dict):
            return value
        if wanted := wanted_by(value):
            return await self._render(ctx, wanted, schema)
        return await self._members(ctx, value, schema)

    async def _render(self, ctx: Context, wanted: Wanted, schema: Any) -> Any:
        if wanted.form in ("text", "base64") and not wanted.path:
            payload = await self.get(ctx, wanted.cache_ref)
        else:
            payload = await self.load(ctx, Source(cache_ref=wanted.cache_ref, path=wanted.path))
        argument, escaped = await compute(payload, rendered, payload, wanted, schema)
        if wanted.form == "base64" and payload.redacted:  # Nothing can see its placeholders any more.
            ctx.dg["redacted"] = payload.redacted
        if escaped:
            ctx.dg["formulas_escaped"] = ctx.dg.get("formulas_escaped", 0) + escaped
        return argument

    async def live(self, caller: Caller) -> list[Live]:
        kept, held = await self._durable.live(caller.account), self._holding.live(caller.account)

        def listed() -> list[Live]:
            both = [*(Live(h.ref, h.origin, h.created, h.expires, summary(h.payload)) for h in held), *kept]
            both.sort(key=lambda live: live.expires)
            shown = (live for live in both if live.origin.listed and live.origin.seen_by(caller))
            return [*{live.ref: live for live in shown}.values()]

        return await compute(len(held) * 100, listed)

    async def chain(self, caller: Caller, ref: str) -> list[Json]:
        """The calls that led to a ref, its own first, as far as they are still known."""
        calls: list[Json] = []
        refs = [ref]
        for each in refs:
            if len(calls) < CHAIN_LENGTH and (fate := await self._fate(caller, each)):
                calls.append({"cache_ref": each, **msgspec.to_builtins(fate[0])})
                refs.extend(earlier for earlier in dict.fromkeys(fate[0].inputs) if earlier not in refs)
        return calls

    async def _used(self, caller: Caller, ref: str) -> Held:
        """A ref that is in use stays. It is extended seldom, since that may be a write to the store."""
        held = await self.held(caller, ref)
        if held.expires - time.time() < self.settings.ttl_seconds / 2:
            await self.extend(caller.account, held)
        return held

    async def _write_through(self, account: str, held: Held) -> None:
        if self._shared:
            await self._durable.write(account, held, held.expires)

    async def _fetch(self, account: str, ref: str) -> Held | None:
        held = await self._durable.read(account, ref) if is_ref(ref) else None
        if not held or ref.startswith("del_"):  # Another process may delete a deliverable, so it is not kept.
            return held
        if meanwhile := self._holding.get(account, ref):
            return meanwhile
        self._holding.put(account, held)
        return held

    async def _fate(self, caller: Caller, ref: str) -> tuple[Origin, str] | None:
        held = self._holding.get(caller.account, ref)
        fate = (held.origin, "is live") if held else self._holding.fate(caller.account, ref)
        if not fate and is_ref(ref) and (origin := await self._durable.origin(caller.account, ref)):
            fate = origin, "has expired"
        return fate if fate and fate[0].seen_by(caller) else None

    async def _unknown(self, caller: Caller, ref: str) -> HorncellError:
        if fate := await self._fate(caller, ref):
            origin, what = fate
            return HorncellError(
                "unknown_ref",
                f"{ref} {what}. It came from {origin.tool} with {msgspec.json.encode(origin.args).decode()}: "
                "call that again. deliverables.register keeps a result for good.",
            )
        return HorncellError(
            "unknown_ref",
            f"There is no ref {ref[:60]!r}. It may have expired, or the server restarted: make the call "
            "that gave it again. ephemerals.list and deliverables.list show what there is.",
        )

    async def _sweep(self) -> None:
        for count, (account, ref) in enumerate(self._holding.expired(), 1):
            self._holding.get(account, ref)  # Which drops it.
            if not count % 200:
                await asyncio.sleep(0)
        await self._durable.sweep()


async def _name_of(payload: Payload, server: str) -> str:
    return f"rc_{await compute(0 if 'bytes' in payload.memo else payload, key_of, payload, server)}"


def _was_redacted(data: Loaded) -> bool:
    """Whether it was given inline, with values that must not be kept."""
    return data.altered and not data.trail


def _has_inside(value: Json) -> bool:
    return not {list, dict}.isdisjoint(map(type, value.values()))


def _opened(payload: Payload) -> Payload:
    """Text as the data in it, if it has any. That has not been searched as records yet."""
    if "opened" not in payload.memo:
        payload.memo["opened"] = parsed(payload.text or "").measured()
    data: Payload = payload.memo["opened"]
    if data.is_text:
        return payload
    partial = payload.partial or says_more(data.value)
    return data.noting(
        partial=partial, integration=payload.integration, redacted=payload.redacted, ref=payload.ref
    )


def _part(payload: Payload, path: Path) -> Payload:
    bare: Json = {"text": None, "extra": {}, "blocks": (), "verbatim": False, "lists": {}}
    key = path if isinstance(path, str) else path[0] if len(path) == 1 else None
    if key in payload.lists:
        return payload.changed(rows=payload.table().select(payload.lists[str(key)]), **bare).measured()
    return payload.changed(rows=None, value=value_at(payload.json(), path), **bare).measured()
