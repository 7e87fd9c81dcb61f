"""Opening a session: trying the transports and eras that an entry may mean."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from horncell.mux.entries import Entry
from horncell.mux.session import Host, Session
from horncell.mux.stdio import Stdio
from horncell.mux.wire import Peer, RpcError, UnreachableError, Wire, WireError

if TYPE_CHECKING:
    from horncell.mux.oauth import Grant


class Way(NamedTuple):
    transport: str
    probe: bool  # Ask for the modern era first.


def ways(entry: Entry, *, legacy: bool) -> list[Way]:
    """In the order to try them. Some legacy servers die of the probe, and `type` is often wrong."""
    main = "stdio" if entry.transport == "stdio" else "http"
    eras = [False] if entry.legacy else [False, True] if legacy else [True, False]
    found = [Way(main, probe) for probe in eras]
    if main == "http":
        found.insert(0 if entry.transport == "sse" else len(found), Way("sse", False))
    return found


async def connect(
    host: Host, entry: Entry, grant: Grant | None, tried: list[Way], max_bytes: int
) -> tuple[Session, Way]:
    """The first way that works, or the failure of the first that was tried."""
    failures: list[Exception] = []
    for way in tried:
        session = Session(host, partial(_wire, way.transport, entry, grant, max_bytes))
        try:
            await session.open(probe=way.probe)
        except BaseException as error:
            await session.close()
            if isinstance(error, UnreachableError) or not isinstance(error, WireError | RpcError):
                raise
            failures.append(error)
        else:
            return session, way
    raise failures[0]


def _wire(transport: str, entry: Entry, grant: Grant | None, max_bytes: int, peer: Peer) -> Wire:
    if not grant:
        return Stdio(peer, max_bytes, entry)
    from horncell.mux import http, sse, web  # A gateway with only children never loads aiohttp.

    return (http.Http if transport == "http" else sse.Sse)(peer, web.Web(entry, grant, max_bytes))
