"""Fetches the pages that `pl/turns/pages.pl` asks for, and joins them."""

from typing import Any

from horncell.bridge import prolog
from horncell.bridge.engines import solve
from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import exceeded
from horncell.flows.values import output_of
from horncell.payloads.paging import remarks
from horncell.payloads.payload import Payload
from horncell.payloads.work import compute
from horncell.turns.cards import card_of
from horncell.turns.digests import has_rows

MAX_BYTES = 128 * 2**20


class Walk:
    def __init__(self, ctx: Context, name: str) -> None:
        self._ctx, self._name = ctx, name
        self._pages: list[Payload] = []
        self._rows: list[Json] = []
        self._latest: list[Json] = []
        self._bytes = 0

    async def to_the_end(self, args: Json) -> Payload:
        ctx = self._ctx
        if not (card := card_of(ctx, self._name)):
            raise ctx.system[Meshes].of(ctx.caller).unknown(self._name, ctx.caller)
        prolog.load("pl/turns/pages.pl")
        stop = await solve("turn_pages", "walk", [ctx.caller.mesh, card, args], self._page)
        if stop:
            ctx.degrade(f"paging stopped: {stop}")
        first = self._pages[0]
        if len(self._pages) == 1:
            return first.noting(partial=bool(stop), ref="")
        redacted: dict[str, list[str]] = {}
        for page in self._pages:
            redacted |= {kind: sorted({*redacted.get(kind, ()), *at}) for kind, at in page.redacted.items()}
        joined = Payload(value=self._rows, partial=bool(stop), extra={"pages": len(self._pages)})
        joined.integration, joined.screened, joined.redacted = first.integration, first.screened, redacted
        return await compute(self._bytes, joined.measured)

    async def _page(self, _: str, asked: Json) -> Any:
        reply = await self._ctx.call(self._name, asked["args"], {"ceiling": "read"})
        if reply.error:
            raise reply.error
        page = await output_of(self._ctx, reply)
        if asked["afresh"]:
            self._pages, self._rows, self._latest, self._bytes = [], [], [], 0
        self._pages.append(page)
        self._bytes += page.size
        if self._bytes > MAX_BYTES and self._pages[1:]:
            raise exceeded(
                "acquired_bytes", f"The pages pass {MAX_BYTES >> 20} MB. Ask {self._name} for less."
            )
        return await compute(page, self._noted, page)

    def _noted(self, page: Payload) -> Json:
        listed = isinstance(page.value, list) or has_rows(page)
        rows = page.records() if listed else []
        repeats, self._latest = bool(rows) and rows == self._latest, rows
        self._rows += [] if repeats else rows
        return {
            "listed": listed,
            "count": len(rows),
            "fetched": len(self._rows),
            "repeats": repeats,
            "partial": page.partial,
            "remarks": remarks(page.value),
            "last_id": rows[-1].get("id") if rows else None,
        }
