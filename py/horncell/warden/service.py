"""Warden in the chain: it scans, and remembers which clients have read flagged content."""

import time
from collections.abc import Awaitable
from typing import Annotated, Any, Literal

import msgspec

from horncell.bridge import prolog
from horncell.call import Caller, Context, Json, Reply
from horncell.catalog.mesh import Mesh, Meshes
from horncell.config import Settings, section
from horncell.events import Events
from horncell.ids import moment
from horncell.payloads.work import compute
from horncell.system import Service, System
from horncell.warden.scanner import Scanner, scanner_of

CLEAN = {"verdict": "allow", "risk_score": 0.0, "signals": []}


@section("warden")
class WardenSettings(Settings, frozen=True):
    flag_minutes: Annotated[float, msgspec.Meta(gt=0, le=1e7)] = 60


class Warden(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._flagged: set[str] = set()  # Accounts that may have a flag. It spares the others a look-up.
        self._scanners: dict[str, tuple[object, Scanner]] = {}

    async def start(self) -> None:
        await self._reload()
        self.system.every(2, self._reload)  # A command that began before the server may have set one.

    def scanner(self, mesh: Mesh) -> Scanner:
        patterns = mesh.ask("warden", "patterns", mesh.id)
        if (known := self._scanners.get(mesh.id)) is None or known[0] is not patterns:
            known = self._scanners[mesh.id] = patterns, scanner_of(tuple(map(tuple, patterns)))
        return known[1]

    async def scan(self, mesh: Mesh, content: Any) -> Json:
        """The `verdict`, `risk_score` and `signals` of a text or a JSON value."""
        return assessed(mesh, await _signals(self.scanner(mesh), content))

    async def screen(self, ctx: Context, scanner: Scanner, shown: Any) -> None:
        """Flag the caller, before it is sent `shown`, if that looks like injected instructions."""
        if ctx.tool == "inference.invoke" and ctx.caller.depth:  # Its answer rests on what it was shown.
            shown = [shown, ctx.args.get("prompt"), ctx.args.get("messages")]
        if signals := await _signals(scanner, shown):
            mesh = self.system[Meshes].of(ctx.caller)
            if acts_on(mesh, "results", report := assessed(mesh, signals)):
                await self.flag(ctx, report)

    async def flag(self, ctx: Context, report: Json) -> None:
        """From now on, and for a while, the caller's outward writes wait for approval."""
        caller = ctx.caller
        signals = [each["signal"] for each in report["signals"]]
        ctx.dg["warden"] = {**ctx.dg.get("warden", {}), "verdict": report["verdict"], "signals": signals}
        cause = {"tool": ctx.tool, "execution_id": ctx.execution_id, "signals": report["signals"]}
        until = time.time() + self.system.config[WardenSettings].flag_minutes * 60
        await self.system.db.execute(
            "INSERT INTO flags VALUES (?, ?, ?, ?) ON CONFLICT (account, credential)"
            " DO UPDATE SET expires = excluded.expires, cause = excluded.cause",
            *(caller.account, caller.credential, until, msgspec.json.encode(cause).decode()),
        )
        self._flagged.add(caller.account)
        self.system[Events].publish(caller.account, caller.server, "events", "warden.flagged", cause)

    async def is_flagged(self, caller: Caller) -> bool:
        if not (self.system.db.shared or caller.account in self._flagged):
            return False
        sql = "SELECT 1 FROM flags WHERE account = ? AND credential = ? AND expires > ?"
        return bool(await self.system.db.one(sql, caller.account, caller.credential, time.time()))

    async def flags(self) -> list[Json]:
        sql = "SELECT account, credential, expires, cause FROM flags WHERE expires > ? ORDER BY expires"
        return [
            {
                "account": account,
                "credential": credential,
                "until": moment(until),
                **msgspec.json.decode(cause),
            }
            for account, credential, until, cause in await self.system.db.rows(sql, time.time())
        ]

    async def _reload(self) -> None:
        rows = await self.system.db.rows("SELECT account FROM flags WHERE expires > ?", time.time())
        self._flagged.update(account for (account,) in rows)


def readable(reply: Reply) -> Any:
    """A reply without its images and audio."""
    body = reply.body if reply.native is None else {**reply.native, "content": ()}
    blocks = reply.blocks if reply.native is None else reply.native.get("content")
    if not isinstance(blocks, list | tuple) or not blocks:
        return body
    return [
        body,
        *(each for each in blocks if not isinstance(each, dict) or "data" not in each or "text" in each),
    ]


def assessed(mesh: Mesh, signals: list[Json]) -> Json:
    if not signals:
        return CLEAN
    assessment: Json = prolog.ask("warden", "assessment", mesh.id, [each["signal"] for each in signals])
    return assessment | {"signals": signals}


def acts_on(mesh: Mesh, place: Literal["arguments", "results", "definitions", "check"], report: Json) -> bool:
    return prolog.tell("warden", "acts_on", mesh.id, place, report["verdict"])


def _signals(scanner: Scanner, content: Any) -> Awaitable[list[Json]]:
    data = content.encode() if isinstance(content, str) else msgspec.json.encode(content, enc_hook=_skipped)
    return compute(len(data), scanner.signals, data)


def _skipped(_: Any) -> None:
    """An array of numbers holds no text."""
