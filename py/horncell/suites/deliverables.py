"""Results that are kept for good, payload and all, and shared with other accounts."""

import time
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError, exceeded, invalid
from horncell.ids import new_id
from horncell.payloads import stored
from horncell.payloads.holding import is_ref
from horncell.payloads.outline import outline, summary
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.redaction.placeholders import PLACEHOLDER
from horncell.payloads.refs import Refs, Source
from horncell.payloads.shape import present
from horncell.payloads.trails import SHARED, Input, Trail, loaded_among
from horncell.payloads.work import compute
from horncell.store.database import Row, Transaction
from horncell.tool import BUILTIN, Args, doc, tool
from horncell.visibility import SEEN

Type = Literal["chart", "export", "data", "content", "report"]
MAX_BYTES = 512 * 2**20
_LISTED = "ref, type, title, summary, created, bytes"
_SHARED = (
    "shares JOIN deliverables ON ref = deliverable WHERE receiver = ? AND ? = ''"  # Not to named servers.
)
_BORROWED = "ref, type, title, summary, created, account, resolution"


class Register(Source, kw_only=True):
    title: Annotated[str, doc("A name to find it by.", min_length=1, max_length=500)]
    type: Type = "data"
    summary: Annotated[str, doc("What it is.", max_length=10_000)] = ""
    keep_inputs: Annotated[bool, doc("Also keep the data that it was computed from, to verify it later.")] = (
        True
    )


class Named(Args):
    ref: Annotated[str, doc("The del_ ref that deliverables.register gave.")]


class Get(Named):
    head: Annotated[bool | None, doc("true: only the shape. false: the whole payload, however large.")] = None


class Unshare(Named):
    account: Annotated[str, doc("The other account.", max_length=200)]


class Share(Unshare):
    resolution: Annotated[Literal["shape", "whole"], doc("shape: field names, types and counts only.")] = (
        "shape"
    )


class Listing(Args):
    shared: Annotated[bool, doc("List those that other accounts share with you instead.")] = False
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
    name = new_id("del")
    trail = _trail_of(ctx, data, name)
    inputs = await _inputs(ctx, trail, MAX_BYTES - len(blob)) if trail and args.keep_inputs else {}
    written = msgspec.json.encode(trail)
    size = len(blob) + sum(map(len, inputs.values())) + (len(written) if trail and trail.steps else 0)
    listed = (name, args.type, args.title, args.summary, time.time(), size)
    quota = refs.settings.deliverables_mb

    def insert(tx: Transaction) -> None:
        [(used,)] = tx.rows("SELECT coalesce(sum(bytes), 0) FROM deliverables WHERE account = ?", account)
        if used + size > quota * 2**20:
            raise exceeded(
                "refs.deliverables_mb",
                f"Your deliverables would take more than {quota:,} MB. Remove some with deliverables.delete"
                + (", or pass keep_inputs: false." if inputs else "."),
            )
        row = (*listed, account, ctx.caller.server, f"{args.title} {args.summary}".casefold(), sources, blob)
        tx.insert(
            f"deliverables ({_LISTED}, account, server, searched, sources, payload, trail)", [(*row, written)]
        )
        tx.insert("deliverable_inputs", [(name, *each) for each in inputs.items()])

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


def _trail_of(ctx: Context, data: Payload, name: str) -> Trail | None:
    """That of the ref which is being kept, if it is kept as it is."""
    for loaded in loaded_among(ctx.inputs):
        if loaded.trail and loaded.trail.steps and not loaded.altered and loaded.whole.memo is data.memo:
            return loaded.trail
        if loaded.trail and loaded.trail.borrowed:
            return Trail.starting(name, Input(ctx.tool, ctx.execution_id, SHARED))
    return None


async def _inputs(ctx: Context, trail: Trail, room: int) -> dict[str, bytes]:
    """The stored form of the trail's inputs, but for those that their owner may yet take back."""
    blobs = {}
    for ref in (ref for ref, given in trail.inputs.items() if given.why != SHARED):
        if not (data := await ctx.system[Refs].input_of(ctx.caller, ref)):
            ctx.degrade(f"the input {ref} has expired, so it is not kept")
        elif len(blob := await compute(data, stored.dumped, data)) > room:
            ctx.degrade(f"the input {ref} is too large to keep")
        else:
            blobs[ref], room = blob, room - len(blob)
    return blobs


@tool("deliverables.get", effect="read")
async def get(ctx: Context, args: Get) -> Reply | Json:
    """Fetch a saved deliverable: its payload, or its shape if it is large."""
    db, which = ctx.system.db, (ctx.caller.account, ctx.caller.server, args.ref)
    if row := await db.one(f"SELECT {_LISTED}, sources FROM deliverables WHERE {SEEN} AND ref = ?", *which):
        about = _described(row[:-1]) | {"source_chain": msgspec.json.decode(row[-1])}
        shares = await db.rows("SELECT receiver, resolution FROM shares WHERE deliverable = ?", args.ref)
        about |= {"shared_with": dict(sorted(shares))} if shares else {}
    elif row := await db.one(f"SELECT {_BORROWED}, shape FROM {_SHARED} AND ref = ?", *which):
        about = _borrowed(row[:-1])
        if about["resolution"] == "shape":
            return about | msgspec.json.decode(row[-1], type=Json)
    else:
        raise _unknown(args.ref)
    this = BUILTIN[ctx.tool]
    data = await ctx.system[Redactor].redact(ctx, this, await ctx.system[Refs].get(ctx, args.ref))
    reply = await present(ctx, this, data, args.head)
    if "_answer_from" not in reply.body:
        whole = data.text if data.verbatim else await compute(data, data.json)
        reply.body = {"payload": whole, **data.extra} | ({"partial": True} if data.partial else {})
    reply.body |= about
    return reply


@tool("deliverables.list", effect="read")
async def list_deliverables(ctx: Context, args: Listing) -> Json:
    """List or search your saved deliverables, or those shared with you, newest first."""
    words = args.query.casefold().split()
    columns, among, described = (
        (_BORROWED, _SHARED, _borrowed)
        if args.shared
        else (_LISTED, f"deliverables WHERE {SEEN}", _described)
    )
    among += " AND type = ?" * bool(args.type) + " AND replace(searched, ?, '') <> searched" * len(words)
    params = (ctx.caller.account, ctx.caller.server, *([args.type] if args.type else ()), *words)

    def read(tx: Transaction) -> Json:
        page = f"SELECT {columns} FROM {among} ORDER BY created DESC LIMIT ? OFFSET ?"
        [(total,)] = tx.rows(f"SELECT count(*) FROM {among}", *params)
        found = [described(row) for row in tx.rows(page, *params, args.limit, args.offset)]
        return {"deliverables": found, "total": total, "limit": args.limit, "offset": args.offset}

    return await ctx.system.db.read(read)


@tool("deliverables.delete", effect="delete")
async def delete(ctx: Context, args: Named) -> Json:
    """Remove a saved deliverable for good."""

    def remove(tx: Transaction) -> None:
        _check_owner(tx, ctx, args.ref)
        tx.execute("DELETE FROM deliverables WHERE ref = ?", args.ref)
        for table in ("deliverable_inputs", "shares"):
            tx.execute(f"DELETE FROM {table} WHERE deliverable = ?", args.ref)

    await ctx.system.db.write(remove)
    return {"ref": args.ref, "deleted": True}


@tool("deliverables.share", effect="write")
async def share(ctx: Context, args: Share) -> Json:
    """Share a saved deliverable with another account: only its shape, with no values, or the whole of it."""
    db = ctx.system.db
    await db.read(lambda tx: _check_owner(tx, ctx, args.ref))
    held = await ctx.system[Refs].held(ctx.caller, args.ref)
    if held.trail.borrowed:
        raise HorncellError(
            "forbidden", f"{args.ref} comes from data shared with you. Only its owner shares that."
        )
    if args.account == ctx.caller.account or not await db.one(
        "SELECT 1 FROM accounts WHERE name = ?", args.account
    ):
        raise invalid(f"There is no other account {args.account!r}. Ask its user for the exact name.")
    if (await ctx.system[Redactor].screen(ctx, held.payload)).memo is not held.payload.memo:
        message = f"Policy now hides values in {args.ref} from you. Register it again, and share that copy."
        raise HorncellError("policy_denied", message)
    row = (args.ref, args.account, args.resolution, await compute(held.payload, _valueless, held.payload))

    def insert(tx: Transaction) -> None:
        _check_owner(tx, ctx, args.ref)
        tx.insert(
            "shares",
            [row],
            "ON CONFLICT (deliverable, receiver) DO UPDATE SET resolution = excluded.resolution",
        )

    await db.write(insert)
    return {"ref": args.ref, "account": args.account, "resolution": args.resolution}


@tool("deliverables.unshare", effect="write")
async def unshare(ctx: Context, args: Unshare) -> Json:
    """Revoke another account's access to a deliverable that you shared."""

    def remove(tx: Transaction) -> int:
        _check_owner(tx, ctx, args.ref)
        return tx.execute("DELETE FROM shares WHERE deliverable = ? AND receiver = ?", args.ref, args.account)

    if not await ctx.system.db.write(remove):
        raise invalid(
            f"{args.ref} is not shared with {args.account!r}. deliverables.get says with whom it is."
        )
    return {"ref": args.ref, "account": args.account, "revoked": True}


def _check_owner(tx: Transaction, ctx: Context, ref: str) -> None:
    which = ctx.caller.account, ctx.caller.server, ref
    if tx.one(f"SELECT 1 FROM {_SHARED} AND ref = ?", *which):
        raise HorncellError("forbidden", f"{ref} is shared with you. Only its owner shares or deletes it.")
    if not tx.one(f"SELECT 1 FROM deliverables WHERE {SEEN} AND ref = ?", *which):
        raise _unknown(ref)


def _valueless(data: Payload) -> str:
    """The shape as JSON, with no preview. An object's own keys may be data, so only rows have a schema."""
    seen = outline(data, 0)
    shape: Json = {key: seen[key] for key in ("record_count", "schema", "line_count") if key in seen}
    shape |= {"kind": summary(data)["type"]} | ({"partial": True} if data.partial else {})
    return PLACEHOLDER.sub("[redacted]", msgspec.json.encode(shape).decode())


def _borrowed(row: Row) -> Json:
    described = _described((*row[:5], None))
    del described["bytes"]
    return described | {"shared_by": row[5], "resolution": row[6]}


def _described(row: Row) -> Json:
    ref, kind, title, summary, created, size = row
    when = datetime.fromtimestamp(created, UTC).isoformat(timespec="seconds")
    return {"ref": ref, "type": kind, "title": title, "summary": summary, "created_at": when, "bytes": size}


def _unknown(ref: str) -> HorncellError:
    return HorncellError(
        "unknown_ref", f"There is no deliverable {ref[:60]!r}. deliverables.list shows yours."
    )
