"""Nudges between the processes that share a store. The store holds the truth; a nudge says to look."""

from collections.abc import Callable

from horncell.system import Service, System


class Signals(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._hearers: dict[str, list[Callable[[str], None]]] = {}

    def on(self, channel: str, hear: Callable[[str], None]) -> None:
        """Hand `hear`, which must not block, each key sent on `channel`. The key "" means any."""
        self._hearers.setdefault(channel, []).append(hear)

    def send(self, channel: str, key: str = "") -> None:
        """Tell every process, this one too, after the write that it is about has been committed."""
        for hear in self._hearers.get(channel, ()):
            hear(key)
