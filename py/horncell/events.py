"""Live events, by account and topic. They are not stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from horncell.system import Service, System

Listener = Callable[[str, str, dict[str, Any]], None]  # Topic, event, data. It must not block.


class Events(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._listeners: dict[str, list[Listener]] = {}

    def heard(self, account: str) -> bool:
        return bool(self._listeners.get(account))

    def publish(self, account: str, topic: str, event: str, data: dict[str, Any]) -> None:
        for listener in tuple(self._listeners.get(account, ())):
            listener(topic, event, data)

    @contextmanager
    def listening(self, account: str, listener: Listener) -> Iterator[None]:
        """Hand `listener` every event of `account`."""
        listeners = self._listeners.setdefault(account, [])
        listeners.append(listener)
        try:
            yield
        finally:
            listeners.remove(listener)
