"""`POST /rpc`: stateless JSON-RPC 2.0."""

from collections.abc import Iterable
from functools import partial

from starlette.types import Receive, Scope, Send

from horncell.call import Caller
from horncell.errors import HorncellError
from horncell.front.http import decode, program_of, read_body, respond, status_of
from horncell.front.mcp.clients import Client
from horncell.front.mcp.results import is_overloaded
from horncell.front.rpc.methods import REVISION, Methods, answered, unreadable


def client_of(scope: Scope, caller: Caller, name: str = "", session: str = "") -> Client:
    """Clients are told apart by their session, or else by address and program."""
    name = name or program_of(scope)
    apart = session or (scope.get("client") or ("",))[0]
    return Client(repr((caller.account, caller.mesh, caller.server, apart, name)), REVISION, name)


async def post(
    methods: Methods,
    client: Client,
    scope: Scope,
    receive: Receive,
    send: Send,
    caller: Caller,
    headers: Iterable[tuple[bytes, bytes]] = (),
) -> None:
    if scope["method"] != "POST":
        raise HorncellError("wrong_method", "POST a JSON-RPC 2.0 request, or a batch of them.")
    try:
        message = decode(await read_body(scope, receive))
    except HorncellError as error:
        return await respond(send, status_of(error), unreadable(error))
    response = await answered(message, partial(methods.run, caller, client))
    status = 202 if response is None else 429 if is_overloaded(response) else 200
    return await respond(send, status, response or b"", headers)
