"""Refs: minting them, and turning them back into data."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, invalid
from horncell.payloads import stored
from horncell.payloads.digest import key_of
from horncell.payloads.holding import Held, Holding, Origin, RefSettings, is_ref
from horncell.payloads.outline import abridged, summary
from horncell.payloads.paths import arrays_in, is_records, spelled, value_at
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.rendering import as_csv, as_json
from horncell.payloads.results import parsed, says_more
from horncell.payloads.work import compute
from horncell.system import Service, System
from horncell.tool import Args, doc, parser_of

ORIGIN_BYTES = 1_000
CHAIN_LENGTH = 50
SWEEP_SECONDS = 20
FATE_SECONDS = 86_400  # How long the store can say where an expired ref came from.


class Source(Args):
    """Where a tool's data comes from."""

    payload: Annotated[Any, doc("The data itself, if there is no cache_ref.")] = None
    cache_ref: Annotated[str | None, doc("The ref of an earlier result.")] = None
    path: Annotated[str | list[str | int] | None, doc("The part to use, such as `data.items`.")] = None


class Rendered(Args):
    """A ref in the arguments of an upstream tool."""

    cache_ref: str
    form: Literal["text", "csv", "json"] = msgspec.field(name="as", default="text")
    path: str | list[str | int] | None = None
    allow_partial: bool = False
    keep_formulas: bool = False


_parse_rendered = parser_of(Rendered)


class Live(NamedTuple):
    ref: str
    tool: str
    created: float
    expires: float
    summary: Json


class Refs(Service):
    """Refs live in memory. A process that may not be the next to need one writes it to the store too."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.settings = system.config[RefSettings]
        self._holding = Holding(self.settings)
        self._shared = not system.serving

    async def start(self) -> None:
        self.system.every(SWEEP_SECONDS, self._sweep)

    async def mint(self, ctx: Context, payload: Payload) -> str:
        """Hold the result of the running call. Equal results share a ref, whose time starts again."""
        account, now = ctx.caller.account, time.time()
        ref = f"rc_{await compute(0 if 'bytes' in payload.memo else payload, key_of, payload)}"
        if held := self._holding.get(account, ref):
            held.expires = max(held.expires, now + self.settings.ttl_seconds)
        else:
            inputs = [data.ref for data in ctx.inputs if data.ref]
            origin = Origin(
                ctx.tool, abridged(getattr(ctx, "args", {}), ORIGIN_BYTES), ctx.execution_id, inputs
            )
            held = Held(
                ref, payload.noting(ref=ref, result=None), origin, now, now + self.settings.ttl_seconds
            )
            self._holding.put(account, held)
        if self._shared:
            await self._write(account, held)
        return ref

    async def held(self, account: str, ref: str) -> Held:
        """A ref as it is kept. What a caller may see of it comes from `get`."""
        return self._holding.get(account, ref) or await self._read(account, ref)

    async def get(self, ctx: Context, ref: str) -> Payload:
        """What a ref holds, redacted for this caller, with text left as text. Appends to `ctx.inputs`."""
        payload = (await self.held(ctx.caller.account, ref)).payload
        ctx.inputs.append(payload := await self.system[Redactor].screen(ctx, payload))
        return payload

    async def load(self, ctx: Context, source: Source) -> Payload:
        """The data that a tool was given, parsed and redacted for this caller. Appends to `ctx.inputs`."""
        if (source.payload is None) == (source.cache_ref is None):
            raise invalid(
                "Give either `cache_ref`, the ref of an earlier result, or `payload`, the data itself."
            )
        if source.cache_ref is not None or is_ref(source.payload):
            payload = (await self.held(ctx.caller.account, source.cache_ref or source.payload or "")).payload
        elif isinstance(source.payload, str):
            payload = Payload(text=source.payload)
        else:
            payload = Payload(value=source.payload)
        if payload.is_text:
            payload = await compute(payload, _opened, payload)
        payload = await self.system[Redactor].screen(ctx, payload)
        if source.path:
            payload = await compute(payload, _part, payload, source.path)
        elif isinstance(payload.value, dict):
            tables = [keys for keys, items in arrays_in(payload.value) if items and is_records(items)]
            if tables[1:]:
                ctx.dg["default_path"] = spelled(tables[0])
        ctx.inputs.append(payload)
        return payload

    async def fill(self, ctx: Context, args: Json) -> Json:
        """An upstream tool's arguments, with each `{"cache_ref": ..., "as": ...}` replaced by its data."""
        if b'"cache_ref"' not in msgspec.json.encode(args):
            return args
        tool = self.system[Meshes].of(ctx.caller).tools[ctx.tool]
        return {
            key: await self._filled(ctx, item, _inner(tool.input_schema, key)) for key, item in args.items()
        }

    async def _filled(self, ctx: Context, value: Any, schema: Any) -> Any:
        if isinstance(value, list):
            return [await self._filled(ctx, item, _inner(schema, None)) for item in value]
        if not isinstance(value, dict):
            return value
        if is_ref(value.get("cache_ref")) and (
            "as" in value or value.keys() <= {*Rendered.__struct_fields__}
        ):
            return await self._rendered(ctx, msgspec.convert(_parse_rendered(value), Rendered), schema)
        return {key: await self._filled(ctx, item, _inner(schema, key)) for key, item in value.items()}

    async def _rendered(self, ctx: Context, wanted: Rendered, schema: Any) -> Any:
        if wanted.form == "text" and not wanted.path:
            payload = await self.get(ctx, wanted.cache_ref)
        else:
            payload = await self.load(ctx, Source(cache_ref=wanted.cache_ref, path=wanted.path))
        if payload.partial and not wanted.allow_partial:
            raise invalid(
                f"{wanted.cache_ref} is partial: its source has more than it sent. Fetch the rest, or put "
                '"allow_partial": true beside the ref to pass it on as it is.'
            )
        if wanted.form == "csv":
            text, escaped = await compute(payload, as_csv, payload, wanted.keep_formulas)
            if escaped:
                ctx.dg["formulas_escaped"] = ctx.dg.get("formulas_escaped", 0) + escaped
            return text
        if wanted.form == "text" and (payload.text is not None or isinstance(payload.value, str)):
            return payload.value if payload.text is None else payload.text
        if payload.is_text:
            raise invalid(f'{wanted.cache_ref} is text that is not data, so it can only go "as": "text".')
        return await compute(payload, payload.json if _takes_structure(schema) else lambda: as_json(payload))

    async def extend(self, account: str, held: Held) -> None:
        ttl, longest = self.settings.ttl_seconds, self.settings.max_ttl_seconds
        held.expires = max(held.expires, min(held.expires + ttl, time.time() + longest))
        if self._shared:
            await self._write(account, held)

    async def live(self, account: str) -> list[Live]:
        query = "SELECT ref, origin, created, expires, outline FROM refs WHERE account = ? AND expires > ?"
        found = {
            ref: Live(ref, _origin(origin).tool, created, expires, msgspec.json.decode(outline))
            for ref, origin, created, expires, outline in await self.system.db.rows(
                query, account, time.time()
            )
        }
        held = self._holding.live(account)
        listed = (Live(h.ref, h.origin.tool, h.created, h.expires, summary(h.payload)) for h in held)
        await compute(len(held) * 100, found.update, ((entry.ref, entry) for entry in listed))
        return list(found.values())

    async def chain(self, account: str, ref: str) -> list[Json]:
        """The calls that led to a ref, its own first, as far as they are still known."""
        calls: list[Json] = []
        refs = [ref]
        for each in refs:
            held = self._holding.get(account, each)
            origin = held.origin if held else (await self._fate(account, each) or [None])[0]
            if origin and len(calls) < CHAIN_LENGTH:
                calls.append({"cache_ref": each, **msgspec.to_builtins(origin)})
                refs.extend(earlier for earlier in dict.fromkeys(origin.inputs) if earlier not in refs)
        return calls

    async def _write(self, account: str, held: Held) -> None:
        db = self.system.db
        renew = "UPDATE refs SET expires = ? WHERE account = ? AND ref = ? AND expires > ?"
        if await db.execute(renew, held.expires, account, held.ref, time.time()):
            return
        await self._sweep()
        await db.execute(
            "INSERT INTO refs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (account, ref) DO UPDATE SET "
            "created = excluded.created, expires = excluded.expires, origin = excluded.origin, "
            "payload = excluded.payload",
            *(account, held.ref, held.created, held.expires),
            *(msgspec.json.encode(part).decode() for part in (held.origin, summary(held.payload))),
            await compute(held.payload, stored.dumped, held.payload),
        )

    async def _read(self, account: str, ref: str) -> Held:
        now = time.time()
        if ref.startswith("del_"):
            query = "SELECT payload, NULL, created, ? FROM deliverables WHERE account = ? AND ref = ?"
            row = await self.system.db.one(query, now + self.settings.ttl_seconds, account, ref)
        else:
            query = "SELECT payload, origin, created, expires FROM refs WHERE account = ? AND ref = ?"
            row = await self.system.db.one(f"{query} AND expires > ?", account, ref, now)
        if not row:
            raise await self._unknown(account, ref)
        data, origin, created, expires = row
        payload = await asyncio.to_thread(stored.loaded, data)
        payload.ref = ref
        if origin is None:  # A deliverable is read afresh each time, since another process may delete it.
            return Held(ref, payload, Origin("deliverables.get", {"ref": ref}, ""), created, expires)
        if held := self._holding.get(account, ref):
            return held
        self._holding.put(account, held := Held(ref, payload, _origin(origin), created, expires))
        return held

    async def _fate(self, account: str, ref: str) -> tuple[Origin, str] | None:
        if fate := self._holding.fate(account, ref):
            return fate
        row = await self.system.db.one("SELECT origin FROM refs WHERE account = ? AND ref = ?", account, ref)
        return (_origin(row[0]), "has expired") if row else None

    async def _unknown(self, account: str, ref: str) -> HorncellError:
        if fate := await self._fate(account, ref):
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
            self._holding.get(account, ref)
            if not count % 200:
                await asyncio.sleep(0)
        now, db = time.time(), self.system.db
        if await db.one("SELECT 1 FROM refs WHERE expires <= ? LIMIT 1", now):
            await db.execute("DELETE FROM refs WHERE expires <= ?", now - FATE_SECONDS)
            await db.execute(
                "UPDATE refs SET payload = ? WHERE expires <= ? AND length(payload) > 0", b"", now
            )


def _origin(text: str) -> Origin:
    return msgspec.json.decode(text, type=Origin)


def _opened(payload: Payload) -> Payload:
    """Text as the data in it, if it has any. That has not been searched as records yet."""
    if "opened" not in payload.memo:
        payload.memo["opened"] = parsed(payload.text or "")
    if (data := payload.memo["opened"]).is_text:
        return payload
    return data.noting(  # type: ignore[no-any-return]
        partial=payload.partial or says_more(data.value),
        integration=payload.integration,
        redacted=payload.redacted,
        ref=payload.ref,
    )


def _part(payload: Payload, path: str | list[str | int]) -> Payload:
    value = value_at(payload.json(), path)
    return replace(payload, rows=None, value=value, text=None, extra={}, blocks=(), verbatim=False)


def _inner(schema: Any, key: str | None) -> Any:
    """The schema of one property, or with no key of the items."""
    inner = schema.get("properties" if key else "items", UNSET) if isinstance(schema, dict) else UNSET
    return inner.get(key) if key and isinstance(inner, dict) else inner


def _takes_structure(schema: Any) -> bool:
    """Whether an argument is declared as an array or an object, so that JSON text would be refused."""
    if not isinstance(schema, dict):
        return False
    choices = schema["anyOf"] if isinstance(schema.get("anyOf"), list) else [schema]
    kinds = str(
        [choice.get("type", "object" * ("$ref" in choice)) for choice in choices if type(choice) is dict]
    )
    return "string" not in kinds and ("array" in kinds or "object" in kinds)
