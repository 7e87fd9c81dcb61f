"""`GET /api/ctcs/ID` and `/api/ctcs/ID/txt`."""

from starlette.types import Receive, Scope, Send

from horncell.errors import HorncellError
from horncell.evidence.certificates import Certificates
from horncell.front.guard import Admission
from horncell.front.http import respond
from horncell.system import System

PREFIX = "api/ctcs/"
NO_SNIFFING = ((b"x-content-type-options", b"nosniff"),)


async def serve(system: System, scope: Scope, receive: Receive, send: Send, admission: Admission) -> None:
    if scope["method"] != "GET":
        raise HorncellError("wrong_method", "This route takes GET.")
    name, certificates = scope["path"].partition(PREFIX)[2].strip("/"), system[Certificates]
    if name.endswith("/txt"):
        text = await certificates.text(admission.caller, name.removesuffix("/txt"))
        return await respond(send, 200, text.encode(), NO_SNIFFING, b"text/plain; charset=utf-8")
    return await respond(send, 200, await certificates.get(admission.caller, name))
