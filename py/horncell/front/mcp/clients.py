"""What is known of one MCP client: from its handshake, or on the modern revision from each request."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from horncell.call import Json
from horncell.front.mcp.wire import Id, Push, nowhere, object_in, refusal
from horncell.protocol import (
    CAPABILITIES_KEY,
    CLIENT_KEY,
    INVALID_PARAMS,
    LEGACY,
    LOG_LEVEL_KEY,
    LOG_LEVELS,
    MODERN,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
)

REVISIONS = (MODERN, *LEGACY)
LONGEST_NAME = 200  # Characters of a client's name that are kept.


@dataclass(eq=False, slots=True)
class Client:
    id: str
    revision: str
    name: str = ""
    capabilities: Json = field(default_factory=dict)
    log_level: str | None = None  # The lowest level that it takes; None for no log messages.
    lasting: bool = False  # It outlives its request, as a session's does.
    push: Push = nowhere  # Its stream for messages that belong to no request.
    running: dict[asyncio.Task[Any], Id | None] = field(default_factory=dict)  # Its open requests.
    questions: dict[Id, asyncio.Future[Json]] = field(default_factory=dict)  # Ours to it, by id.
    uris: set[str] = field(default_factory=set)  # The resources that it subscribes to.

    def cancel(self, request_id: Id | None = None) -> None:
        """Stop one open request, or all of them. A stopped request gets no response."""
        for task, running_id in tuple(self.running.items()):
            if request_id in (None, running_id):
                del self.running[task]
                task.cancel()

    def answered(self, response: Json, request_id: Id | None) -> None:
        """Take the client's response to a request of ours."""
        waiting = None if request_id is None else self.questions.get(request_id)
        if waiting and not waiting.done():
            waiting.set_result(response)

    def takes_log(self, params: Json) -> bool:
        level = params.get("level")
        if self.log_level is None or level not in LOG_LEVELS:
            return False
        return LOG_LEVELS.index(level) >= LOG_LEVELS.index(self.log_level)


def name_of(info: Json) -> str:
    name = info.get("name")
    return name[:LONGEST_NAME] if isinstance(name, str) else ""


def checked_level(level: Any) -> str:
    if level not in LOG_LEVELS:
        raise refusal(INVALID_PARAMS, f"A log level is one of {', '.join(LOG_LEVELS)}.")
    return str(level)


def check_revision(revision: str) -> None:
    if revision not in REVISIONS:
        raise refusal(
            UNSUPPORTED_VERSION,
            f"Unsupported protocol version. This server speaks {', '.join(REVISIONS)}.",
            {"supported": REVISIONS, "requested": revision},
        )


def modern_client(meta: Json) -> Client:
    """The client that one request describes. The transport sets its `id`."""
    revision, capabilities = meta.get(VERSION_KEY), meta.get(CAPABILITIES_KEY)
    if isinstance(revision, str):
        check_revision(revision)
    if revision != MODERN or not isinstance(capabilities, dict):
        raise refusal(
            INVALID_PARAMS, f"On {MODERN}, `params._meta` needs {VERSION_KEY} and {CAPABILITIES_KEY}."
        )
    level = meta.get(LOG_LEVEL_KEY)
    name = name_of(object_in(meta, CLIENT_KEY))
    return Client("", MODERN, name, capabilities, None if level is None else checked_level(level))
