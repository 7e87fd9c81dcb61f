"""The operator's tools for upstream MCP servers. `horncell upstream` is a thin cover of these."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl, urlsplit

from horncell.call import Context, Json
from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.mux import kept
from horncell.mux.curated import CURATED
from horncell.mux.entries import is_horncell, parse, transport_of
from horncell.mux.service import Mux, own_names
from horncell.mux.upstream import Upstream
from horncell.system import Service, System
from horncell.tool import Args, doc, tool

if TYPE_CHECKING:
    from horncell.mux.login import Login

MAX_LOGINS = 64  # That wait for a browser.


class Logins(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.waiting: dict[str, Login] = {}  # By state.


class Named(Args):
    name: Annotated[str, doc("The upstream's name, which comes before the dot in its tools' names.")]


@tool("upstream.list", effect="none", operator=True)
async def list_upstreams(ctx: Context, args: Args) -> Json:
    """List the upstream MCP servers with their state, and the common servers that can be added by name."""
    group = ctx.system[Mux].groups[ctx.caller.mesh]
    return {
        "upstreams": [_state(ctx, name) for name in group.upstreams | group.faults],
        "curated": {name: purpose for name, (purpose, _) in CURATED.items()},
    }


class Add(Args):
    name: Annotated[str, doc("Letters, digits, _ and -.", pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
    entry: Annotated[Json, doc("As in `mcpServers`. With no command or url, it adds to a curated one.")] = {}
    replace: bool = False


@tool("upstream.add", effect="none", operator=True)
async def add(ctx: Context, args: Add) -> Json:
    """Add an upstream MCP server to every mesh of this home, and try it."""
    entry = args.entry if "command" in args.entry or "url" in args.entry else _curated(args.name, args.entry)
    if args.name in own_names():
        raise invalid(f"{args.name!r} is the name of one of horncell's own suites. Choose another.")
    try:
        transport_of(written := parse(entry))
    except HorncellError as error:
        raise invalid(f"The entry {error.message}.") from error
    if is_horncell(written):
        raise invalid("That command is horncell itself.")
    listed = ctx.system[Mux].groups[ctx.caller.mesh].upstreams

    def change(added: Json) -> None:
        if args.name in listed and not kept.runs(added.get(args.name)):
            raise invalid(f"An --mcp file already has an upstream {args.name!r}. Choose another name.")
        if args.name in added and not args.replace:
            raise invalid(f"{args.name!r} has been added already. Choose another name, or replace it.")
        added[args.name] = entry

    await _edit(ctx, change)
    return _state(ctx, args.name)


@tool("upstream.remove", effect="none", operator=True)
async def remove(ctx: Context, args: Named) -> Json:
    """Remove an added upstream with its logins, or the overrides of one that an --mcp file lists."""
    upstream = ctx.system[Mux].groups[ctx.caller.mesh].upstreams.get(args.name)

    def change(added: Json) -> None:
        if args.name not in added:
            hint = " Remove it from its --mcp file." if upstream else did_you_mean(args.name, added)
            raise invalid(f"No upstream {args.name!r} has been added.{hint}")
        if kept.runs(added.pop(args.name)) and upstream and upstream.entry.url:
            kept.forget_logins(ctx.system.home, upstream.entry.url)

    await _edit(ctx, change)
    return {"removed": args.name}


class Override(Named):
    tool: Annotated[str, doc("The tool's own name, without the upstream's.")]
    description: str | None = None
    annotations: Annotated[Json | None, doc("Such as readOnlyHint, which policy takes into account.")] = None


@tool("upstream.override", effect="none", operator=True)
async def override(ctx: Context, args: Override) -> Json:
    """Replace the description or annotations of an upstream's tool. With neither, restore its own."""
    mesh = _find(ctx, args.name).mesh
    name = f"{args.name}.{args.tool}"
    if name not in mesh.tools:
        raise mesh.unknown(name, ctx.caller)
    stated = {"description": args.description, "annotations": args.annotations or {}}

    def change(added: Json) -> None:
        added.setdefault(args.name, {}).setdefault("overrides", {})[args.tool] = stated

    await _edit(ctx, change)
    return {"tool": name} | {key: mesh.tools[name].definition.get(key) for key in stated}


class Whose(Named):
    account: Annotated[str, doc("The one account that uses the login. Otherwise all share it.")] = ""


class Begin(Whose, kw_only=True):
    port: Annotated[int, doc("The loopback port that the browser is sent back to.", ge=1, le=65535)]


@tool("upstream.login", effect="none", operator=True)
async def login(ctx: Context, args: Begin) -> Json:
    """Begin an OAuth login to an upstream. Open `url`, and give upstream.finish_login where it leads."""
    from horncell.mux.login import begin

    entry = _find(ctx, args.name).entry_for(args.account)
    if not entry.url:
        raise invalid(f'{args.name} is a command, which takes credentials from its "env" and has no login.')
    try:
        begun = await begin(entry, kept.tokens_file(ctx.system.home, entry.url, args.account), args.port)
    except HorncellError as error:
        raise HorncellError(error.code, f"Cannot log in to {args.name}: {error.message}.") from error
    waiting = ctx.system[Logins].waiting
    waiting[begun.state] = begun
    if len(waiting) > MAX_LOGINS:
        del waiting[next(iter(waiting))]
    return {"url": begun.address, "redirect": begun.redirect, "state": begun.state}


class Finish(Named):
    url: Annotated[str, doc("The address that the browser was sent back to.")]


@tool("upstream.finish_login", effect="none", operator=True)
async def finish_login(ctx: Context, args: Finish) -> Json:
    """Complete a login, keep its tokens in the home, and try the upstream with them."""
    answer = dict(parse_qsl(args.url.strip().partition("?")[2].partition("#")[0]))
    if not (begun := ctx.system[Logins].waiting.pop(answer.get("state", ""), None)):
        raise invalid("That address does not answer a login that is waiting. Log in again.")
    try:
        await begun.finish(ctx.system.home, answer)
    except HorncellError as error:
        raise HorncellError(error.code, f"Cannot log in to {args.name}: {error.message}.") from error
    await ctx.system[Mux].reload()
    return _state(ctx, args.name)


@tool("upstream.logout", effect="none", operator=True)
async def logout(ctx: Context, args: Whose) -> Json:
    """Delete the tokens of a login."""
    file = kept.tokens_file(ctx.system.home, _find(ctx, args.name).entry.url, args.account)
    if not file.exists():
        raise invalid(f"{args.name} has no login for {args.account or 'all accounts'}.")
    file.unlink()
    await ctx.system[Mux].reload()
    return _state(ctx, args.name)


def _curated(name: str, more: Json) -> Json:
    if name not in CURATED:
        raise invalid(
            f"Give {name!r} a URL or a command.{did_you_mean(name, CURATED)} "
            f"These need neither: {', '.join(CURATED)}."
        )
    entry = CURATED[name][1]
    if isinstance(more.get("args"), list):
        more = more | {"args": entry.get("args", []) + more["args"]}
    return entry | more


async def _edit(ctx: Context, change: Callable[[Json], None]) -> None:
    await asyncio.to_thread(kept.edit_added, ctx.system.home, change)
    await ctx.system[Mux].reload()


def _find(ctx: Context, name: str) -> Upstream:
    """In the caller's mesh, or else in one that an editor opened."""
    groups = ctx.system[Mux].groups
    own = groups[ctx.caller.mesh]
    for group in (own, *groups.values()):
        if name in group.upstreams:
            return group.upstreams[name]
    hint = did_you_mean(name, own.upstreams) or " Name its file with --mcp, or add it."
    raise invalid(
        f"{name}: {own.faults[name]}" if name in own.faults else f"There is no upstream {name!r}.{hint}"
    )


def _state(ctx: Context, name: str) -> Json:
    group = ctx.system[Mux].groups[ctx.caller.mesh]
    state: Json = {"name": name, "problem": group.mesh.problems.get(name)}
    if upstream := group.upstreams.get(name):
        entry, stated = upstream.entry, upstream.entry.scope or "unset"
        state |= {
            "target": urlsplit(entry.url).netloc.rpartition("@")[2] or entry.command,
            "software": upstream.software,
            "revision": upstream.revision,
            "scope": upstream.decided("upstream_scope", name, upstream.software, stated),
            "tools": sum(t.integration == name and not t.hidden for t in group.mesh.tools.values()),
            "sessions": sum(bool(slot.session) for slot in upstream.slots.values()),
            "own_credentials": sorted(entry.accounts),
        }
    return {key: value for key, value in state.items() if value not in (None, "", [])}
