"""`POST /call`: one tool call as plain JSON."""

from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.types import Receive, Scope, Send

from horncell.call import Caller, Door
from horncell.errors import HorncellError
from horncell.front.http import program_of, read_body, respond, shaped, status_of


class Body(msgspec.Struct, forbid_unknown_fields=True):
    tool: str
    args: dict[str, Any] | None = None


async def call(door: Door, scope: Scope, receive: Receive, send: Send, caller: Caller) -> None:
    if scope["method"] != "POST":
        raise HorncellError("wrong_method", 'POST {"tool": NAME, "args": {...}} to /call.')
    body = shaped(await read_body(scope, receive), Body, 'The body is {"tool": NAME, "args": {...}}.')
    caller = replace(caller, client=program_of(scope))
    reply = await door.call(caller, body.tool, body.args or {})
    await respond(send, status_of(reply.error) if reply.error else 200, reply.as_json())
