"""Results that are kept for good, payload and all."""

import time
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError, exceeded
from horncell.ids import new_id
from horncell.payloads import stored
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.refs import Refs, Source
from horncell.payloads.shape import present
from horncell.payloads.work import compute
from horncell.store.database import Row, Transaction
from horncell.tool import BUILTIN, Args, doc, tool

Type = Literal["chart", "export", "data", "content", "report"]
MAX_BYTES = 512 * 2**20
_SEEN = "account = ? AND ? IN ('', server)"  # A named server's callers see its deliverables only.
_LISTED = "ref, type, title, summary, created, bytes"


class Register(Source, kw_only=True):
    title: Annotated[str, doc("A name to find it by.", min_length=1, max_length=500)]
    type: Type = "data"
    summary: Annotated[str, doc("What it is.", max_length=10_000)] = ""


class Named(Args):
    ref: Annotated[str, doc("The del_ ref that deliverables.register gave.")]


class Get(Named):
    head: Annotated[bool | None, doc("true: only the shape. false: the whole payload, however large.")] = None


class Listing(Args):
    type: Type | None = None
    query: Annotated[str, doc("Words that the title or summary must contain.", max_length=200)] = ""
    limit: Annotated[int, doc("The most to list.", ge=1, le=1_000)] = 20
    offset: Annotated[int, doc("How many to skip.", ge=0, le=10**12)] = 0


@tool("deliverables.register", effect="write")
async def register(ctx: Context, args: Register) -> Json:
    """Save a result for good, beyond its cache ref and restarts. Its del_ ref works as a cache_ref."""
    refs, account = ctx.system[Refs], ctx.caller.account
    data = await _kept(ctx, args)
    source = args.cache_ref or data.ref
    sources = msgspec.json.encode(await refs.chain(ctx.caller, source) if source else []).decode()
    blob = await compute(data, stored.dumped, data)
    if len(blob) > MAX_BYTES:
        raise exceeded(
            "deliverable_bytes", f"A deliverable takes at most {MAX_BYTES >> 20} MB; this one is larger."
        )
    listed = (new_id("del"), args.type, args.title, args.summary, time.time(), len(blob))
    quota = refs.settings.deliverables_mb

    def insert(tx: Transaction) -> None:
        [(used,)] = tx.rows("SELECT coalesce(sum(bytes), 0) FROM deliverables WHERE account = ?", account)
        if used + len(blob) > quota * 2**20:
            raise exceeded(
                "refs.deliverables_mb",
                f"Your deliverables would take more than {quota:,} MB. Remove some with deliverables.delete.",
            )
        row = (*listed, account, ctx.caller.server, f"{args.title} {args.summary}".casefold(), sources, blob)
        tx.insert(f"deliverables ({_LISTED}, account, server, searched, sources, payload)", [row])

    await ctx.system.db.write(insert)
    return _described(listed) | ({"partial": True} if data.partial else {})


async def _kept(ctx: Context, args: Register) -> Payload:
    """What is to be kept, with text left as text. Beside a payload, a ref only says where it came from."""
    refs = ctx.system[Refs]
    if args.payload is not None and not is_ref(args.payload) and not args.path:
        given = Payload(text=args.payload) if isinstance(args.payload, str) else Payload(value=args.payload)
        given.partial = bool(args.cache_ref) and (await refs.get(ctx, args.cache_ref or "")).partial
        return await ctx.system[Redactor].screen(ctx, given)
    if (ref := args.cache_ref or args.payload) and not args.path:
        return await refs.get(ctx, ref)
    return await refs.load(ctx, args)


@tool("deliverables.get", effect="read")
async def get(ctx: Context, args: Get) -> Reply:
    """Fetch a saved deliverable: its payload, or its shape if it is large."""
    query = f"SELECT {_LISTED}, sources FROM deliverables WHERE {_SEEN} AND ref = ?"
    if not (row := await ctx.system.db.one(query, ctx.caller.account, ctx.caller.server, args.ref)):
        raise _unknown(args.ref)
    this = BUILTIN[ctx.tool]
    data = await ctx.system[Redactor].redact(ctx, this, await ctx.system[Refs].get(ctx, args.ref))
    reply = await present(ctx, this, data, args.head)
    if "_answer_from" not in reply.body:
        whole = data.text if data.verbatim else await compute(data, data.json)
        reply.body = {"payload": whole, **data.extra} | ({"partial": True} if data.partial else {})
    reply.body |= _described(row[:-1]) | {"source_chain": msgspec.json.decode(row[-1])}
    return reply


@tool("deliverables.list", effect="read")
async def list_deliverables(ctx: Context, args: Listing) -> Json:
    """List or search your saved deliverables, newest first."""
    words = args.query.casefold().split()
    where = (
        _SEEN + " AND type = ?" * bool(args.type) + " AND replace(searched, ?, '') <> searched" * len(words)
    )
    params = (ctx.caller.account, ctx.caller.server, *([args.type] if args.type else ()), *words)

    def read(tx: Transaction) -> Json:
        page = f"SELECT {_LISTED} FROM deliverables WHERE {where} ORDER BY created DESC LIMIT ? OFFSET ?"
        [(total,)] = tx.rows(f"SELECT count(*) FROM deliverables WHERE {where}", *params)
        found = [_described(row) for row in tx.rows(page, *params, args.limit, args.offset)]
        return {"deliverables": found, "total": total, "limit": args.limit, "offset": args.offset}

    return await ctx.system.db.read(read)


@tool("deliverables.delete", effect="delete")
async def delete(ctx: Context, args: Named) -> Json:
    """Remove a saved deliverable for good."""
    query = f"DELETE FROM deliverables WHERE {_SEEN} AND ref = ?"
    if not await ctx.system.db.execute(query, ctx.caller.account, ctx.caller.server, args.ref):
        raise _unknown(args.ref)
    return {"ref": args.ref, "deleted": True}


def _described(row: Row) -> Json:
    ref, kind, title, summary, created, size = row
    when = datetime.fromtimestamp(created, UTC).isoformat(timespec="seconds")
    return {"ref": ref, "type": kind, "title": title, "summary": summary, "created_at": when, "bytes": size}


def _unknown(ref: str) -> HorncellError:
    return HorncellError(
        "unknown_ref", f"There is no deliverable {ref[:60]!r}. deliverables.list shows yours."
    )
