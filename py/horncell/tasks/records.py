"""A task as it is stored."""

from typing import Any

import msgspec

from horncell.call import Caller, Json, Reply
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.ids import moment

OPEN = ("held", "working")  # The other states are completed, failed, cancelled and interrupted.


class Request(msgspec.Struct, kw_only=True):
    """The call, with all that is needed to run it later in another process."""

    tool: str
    effect: str
    fingerprint: str
    caller: Json
    sources: Sources
    args: Json = {}  # Kept only for a held call, and only until it has finished.
    options: Json = {}
    reasons: list[Json] = []  # Why it was held.
    rooted: bool = False  # Its client has roots, which decide what a path in it means.
    idempotent: bool = False  # The caller named it, so its repeats join it even after it was collected.


class Task(msgspec.Struct):
    id: str
    account: str
    key: str | None
    status: str
    node: str
    created: float
    updated: float
    expires: float  # When a held task lapses, or a finished one is dropped.
    collected: int
    request: Request

    @classmethod
    def of(cls, row: tuple[Any, ...]) -> "Task":
        return cls(*row[:-1], msgspec.json.decode(row[-1], type=Request))  # type: ignore[call-arg]

    @property
    def server(self) -> str:
        return str(self.request.caller["server"])

    def row(self) -> tuple[Any, ...]:
        return (*msgspec.structs.astuple(self)[:-1], msgspec.json.encode(self.request))

    def summary(self) -> Json:
        return {
            "task_ref": self.id,
            "tool": self.request.tool,
            "status": self.status,
            "completed": self.status not in OPEN,
            "created_at": moment(self.created),
            "updated_at": moment(self.updated),
            "expires_at": moment(self.expires),
        }


COLUMNS = ", ".join(Task.__struct_fields__)


def stored_caller(caller: Caller) -> Json:
    kept = ("account", "mesh", "operator", "server", "limits", "credential")
    return {name: getattr(caller, name) for name in kept}


def failure(error: HorncellError, dg: Json) -> Reply:
    return Reply({"error": error.as_json()}, dg, error)


def encode_reply(reply: Reply) -> bytes:
    return msgspec.json.encode([reply.body, reply.dg, bool(reply.error), reply.blocks, reply.native])


def decode_reply(stored: bytes) -> Reply:
    body, dg, failed, blocks, native = msgspec.json.decode(stored)
    return Reply(body, dg, HorncellError(**body["error"]) if failed else None, blocks=blocks, native=native)
