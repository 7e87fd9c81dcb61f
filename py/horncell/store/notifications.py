"""Messages between the processes of a PostgreSQL store, by LISTEN and NOTIFY.

The connection that listens also holds an advisory lock on its process's name, which shows that it lives.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from horncell.store.postgres import RETRY_SECONDS, SERVER, options_of
from horncell.store.transaction import Transaction

PIECE = 7_900  # A notification holds under 8,000 bytes.
CHANNEL = "'horncell ' || current_schema()"

Message = tuple[str, str]  # A channel and a key.


def notify(sender: str, tx: Transaction, messages: list[Message]) -> None:
    """One transaction's notifications arrive together and in order, so a long text can go in pieces."""
    text = json.dumps(messages)
    for start in range(0, len(text), PIECE):
        tx.execute(
            f"SELECT pg_notify({CHANNEL}, ?)", f"{sender} {len(text) - start} {text[start : start + PIECE]}"
        )


async def listen(url: str, own: str, hear: Callable[[str, str], None], connected: Callable[[], None]) -> None:
    """Hand on what the other processes send, for ever. `connected` is called after each gap."""
    while True:
        with suppress(psycopg.OperationalError):
            async with await psycopg.AsyncConnection.connect(**options_of(url)) as connection:
                await _subscribe(connection, own)
                connected()
                pieces: list[str] = []
                async for notification in connection.notifies():
                    sender, left, piece = notification.payload.split(" ", 2)
                    if sender != own:
                        pieces.append(piece)
                        if int(left) <= PIECE:
                            for message in json.loads("".join(pieces)):
                                hear(*message)
                            pieces = []
        await asyncio.sleep(RETRY_SECONDS)


async def _subscribe(connection: psycopg.AsyncConnection[Any], own: str) -> None:
    await connection.execute(SERVER.encode())
    locking = f"SELECT {CHANNEL}, pg_advisory_lock(hashtextextended(%s, 0))".encode()
    [(channel, _)] = await (await connection.execute(locking, [own])).fetchall()
    await connection.execute(SQL("LISTEN {}").format(Identifier(channel)))
