"""The folders that a client works in, cut down to those that the operator allowed."""

import asyncio
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from horncell.bridge import prolog
from horncell.call import Channel, Json
from horncell.errors import HorncellError
from horncell.mux.entries import Entry
from horncell.mux.wire import objects
from horncell.protocol import MODERN

ASK_SECONDS = 5
MAX_ROOTS = 256
MAX_CLIENTS = 4096


class ClientRoots:
    """What each client last said its roots were."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[Channel | None, list[Json] | None]] = {}

    async def of(self, account: str, channel: Channel, *, may_ask: bool) -> list[Json] | None:
        """None if the client will not say. A modern one reports no changes, so each request asks again."""
        key, modern = (account, channel.client_id), channel.revision == MODERN
        asked_on, roots = self._known.get(key, (None, None))
        if (key in self._known and (not modern or asked_on is channel)) or (modern and not may_ask):
            return roots
        try:
            async with asyncio.timeout(ASK_SECONDS):
                answers = await channel.ask({"roots": {"method": "roots/list", "params": {}}})
            roots = roots_in(answers.get("roots"))
        except (HorncellError, TimeoutError):
            pass
        self._known.pop(key, None)
        self._known[key] = channel if modern else None, roots
        if len(self._known) > MAX_CLIENTS:
            del self._known[next(iter(self._known))]
        return roots

    def forget(self, client_id: str) -> None:
        for key in [key for key in self._known if key[1] == client_id]:
            del self._known[key]


def roots_in(answer: Any) -> list[Json]:
    listed = objects(answer.get("roots")) if isinstance(answer, dict) else []
    return [root for root in listed[:MAX_ROOTS] if isinstance(root.get("uri"), str)]


def stated_roots(entry: Entry) -> list[Json]:
    """What an upstream is told when its client has no roots."""
    return [{"uri": Path(folder).as_uri()} for folder in entry.roots or ()]


def narrowed(mesh: str, entry: Entry, software: str, roots: list[Json]) -> list[Json]:
    """What an upstream is told of a client's `roots`. It reads the disk."""
    named = [
        {"after": before, "path": _parts(folder)}
        for before, arg in zip(("", *entry.args), entry.args, strict=False)
        if (value := arg.partition("=")[2] if arg.startswith("-") else arg)
        and os.path.isdir(folder := Path(entry.cwd, value))  # noqa: PTH112 (An argument may be too long for a path.)
    ]
    stated = "unset" if entry.roots is None else [_parts(Path(folder)) for folder in entry.roots]
    local = {tuple(_parts(path)): root for root in roots if (path := _path(root["uri"]))}
    server = {"name": entry.name, "software": software, "roots": stated, "folders": named}
    granted = prolog.ask("upstreams", "granted_roots", mesh, server, [list(parts) for parts in local])
    if granted == "unchanged":
        return roots
    return [local.get(tuple(parts), {}) | {"uri": Path(*parts).as_uri()} for parts in granted]


def _path(uri: str) -> Path | None:
    try:
        address = urlsplit(uri)
    except ValueError:
        return None
    path = unquote(address.path)
    here = address.scheme == "file" and address.netloc in ("", "localhost")
    return Path(path) if here and path.startswith("/") and "\0" not in path else None


def _parts(path: Path) -> list[str]:
    """With `..` and links resolved, since either could lead out of an allowed folder."""
    return list(Path(os.path.realpath(path)).parts)
