"""Live events, by account and topic. They are not stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from horncell.system import Service, System

Listener = Callable[[str, str, dict[str, Any]], None]  # Topic, event, data. It must not block.


class Events(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._listeners: dict[str, list[tuple[str, Listener]]] = {}

    def heard(self, account: str) -> bool:
        return bool(self._listeners.get(account))

    def publish(self, account: str, server: str, topic: str, event: str, data: dict[str, Any]) -> None:
        for through, listener in tuple(self._listeners.get(account, ())):
            if through in ("", server):
                listener(topic, event, data)

    @contextmanager
    def listening(self, account: str, server: str, listener: Listener) -> Iterator[None]:
        """Hand `listener` the events of `account`: those of one named `server`, or with none, all."""
        listeners = self._listeners.setdefault(account, [])
        listeners.append((server, listener))
        try:
            yield
        finally:
            listeners.remove((server, listener))
