"""Live events, by account and topic, to listeners on any replica. They are not stored."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from horncell.signals import Signals
from horncell.system import Service, System
from horncell.visibility import sees

Listener = Callable[[str, str, dict[str, Any]], None]  # Topic, event, data. It must not block.
REMIND_SECONDS = 20  # How often a replica tells the others whose events it wants.


class Events(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._listeners: dict[str, list[tuple[str, Listener]]] = {}
        self._wanted: dict[str, float] = {}  # By other replicas: each account, and until when.
        self._signals = system[Signals]

    async def start(self) -> None:
        if self.system.db.shared:
            self._signals.on("events", self._relayed)
            self._signals.on("wanted", self._note)
            self._signals.send_away("wanted")
            self.system.every(REMIND_SECONDS, self._remind)

    def heard(self, account: str) -> bool:
        return bool(self._listeners.get(account)) or account in self._wanted

    def publish(self, account: str, server: str, topic: str, event: str, data: dict[str, Any]) -> None:
        self._hand_on(account, server, topic, event, data)
        if account in self._wanted:
            self._signals.send_away(
                "events", msgspec.json.encode([account, server, topic, event, data]).decode()
            )

    @contextmanager
    def listening(self, account: str, server: str, listener: Listener) -> Iterator[None]:
        """Hand `listener` the events of `account`: those of one named `server`, or with none, all."""
        listeners = self._listeners.setdefault(account, [])
        if not listeners:
            self._signals.send_away("wanted", account)
        listeners.append((server, listener))
        try:
            yield
        finally:
            listeners.remove((server, listener))

    def _hand_on(self, account: str, server: str, topic: str, event: str, data: dict[str, Any]) -> None:
        for through, listener in tuple(self._listeners.get(account, ())):
            if sees(through, server):
                listener(topic, event, data)

    def _relayed(self, event: str) -> None:
        if event:
            self._hand_on(*msgspec.json.decode(event))

    def _note(self, account: str) -> None:
        """Another replica wants an account's events or, with no account, to know whose we want."""
        if account:
            self._wanted[account] = time.monotonic() + 3 * REMIND_SECONDS
        else:
            self.system.spawn(self._remind())

    async def _remind(self) -> None:
        self._wanted = {account: until for account, until in self._wanted.items() if until > time.monotonic()}
        for account, listeners in self._listeners.items():
            if listeners:
                self._signals.send_away("wanted", account)
