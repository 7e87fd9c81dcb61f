"""How a command reaches the gateway: through the home's server, or else through one of its own."""

import http.client
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

import msgspec

from horncell.accounting.tokens import Identity, local_token
from horncell.catalog.sources import Sources
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.owner import owner_of

Json = dict[str, Any]
NO_SOURCES = Sources()
WATCH_SECONDS = 0.5


class Answer(NamedTuple):
    reply: Json
    failed: bool

    def checked(self) -> Json:
        """The reply, or its error raised."""
        if self.failed:
            raise HorncellError(**self.reply["error"])
        return self.reply


class Watch(NamedTuple):
    """A tool to call every `WATCH_SECONDS` while a slow call runs, and what to do with its reply."""

    tool: str
    show: Callable[[Json], None]


class Send(Protocol):
    def __call__(self, tool: str, args: Json, watch: Watch | None = None, /) -> Answer: ...


@contextmanager
def reaching(
    home: Home, sources: Sources = NO_SOURCES, account: str = "default", store: str | None = None
) -> Iterator[Send]:
    """A way to call tools with the operator's rights. With no sources, a server's own are used."""
    identity = Identity(account, operator=True)
    if owner := owner_of(home):
        url, token = url_for(home, owner.url, sources, account), local_token(home, identity)
        yield partial(_post_watched, url, token)
    else:
        with _own_gateway(home, sources, identity, store) as send:
            yield send


def call_once(
    home: Home,
    tool: str,
    args: Json,
    sources: Sources = NO_SOURCES,
    account: str = "default",
    store: str | None = None,
) -> Json:
    """The reply of a command's only call, or its error raised."""
    with reaching(home, sources, account, store) as send:
        return send(tool, args).checked()


def url_for(home: Home, url: str, sources: Sources, account: str) -> str:
    """Where the server at `url` serves `sources` to `account`. It opens them if it has not yet."""
    if sources == NO_SOURCES:
        return url
    token = local_token(home, Identity(account, operator=True))
    opening = {"sources": sources, "environ": dict(os.environ)}
    return f"{url}/servers/{post(url, token, 'operator.open', opening).checked()['server']}"


def post(url: str, token: str, tool: str, args: Json) -> Answer:
    address, _, path = url.removeprefix("http://").partition("/")
    connection = http.client.HTTPConnection(address)
    headers = {"Authorization": f"Bearer {token}", "User-Agent": "horncell"}
    try:
        body = msgspec.json.encode({"tool": tool, "args": args})
        connection.request("POST", f"/{path}/call".replace("//", "/"), body, headers)
        response = connection.getresponse()
        return Answer(msgspec.json.decode(response.read(), type=Json), response.status >= 400)
    except (OSError, http.client.HTTPException, msgspec.DecodeError) as error:
        message = f"The server at {url} did not answer ({error}). The call may or may not have run."
        raise HorncellError("unavailable", message) from error
    finally:
        connection.close()


def _post_watched(url: str, token: str, tool: str, args: Json, watch: Watch | None = None) -> Answer:
    answered = threading.Event()

    def poll(watch: Watch) -> None:
        with suppress(HorncellError):  # The call itself reports a server that has gone.
            while not answered.wait(WATCH_SECONDS):
                watch.show(post(url, token, watch.tool, {}).reply)

    if watch:
        threading.Thread(target=poll, args=[watch], daemon=True).start()
    try:
        return post(url, token, tool, args)
    finally:
        answered.set()


@contextmanager
def _own_gateway(home: Home, sources: Sources, identity: Identity, store: str | None) -> Iterator[Send]:
    import asyncio

    import uvloop
    from msgspec.structs import replace

    import horncell.front.app  # noqa: F401  It declares sections of the settings.
    from horncell.accounting.accounts import Accounts
    from horncell.gateway.gateway import running
    from horncell.gateway.servers import caller_of

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        stack = AsyncExitStack()
        try:
            gateway = runner.run(stack.enter_async_context(running(home, store, serving=False)))
            mesh = runner.run(gateway.open(sources, os.environ))
            runner.run(gateway.system[Accounts].refresh(identity.account))
            caller = replace(caller_of(gateway.system.config, identity, mesh), client="horncell")

            async def poll(watch: Watch | None) -> None:
                while watch:
                    await asyncio.sleep(WATCH_SECONDS)
                    watch.show((await gateway.call(caller, watch.tool, {})).body)

            def send(tool: str, args: Json, watch: Watch | None = None) -> Answer:
                polling = runner.get_loop().create_task(poll(watch))
                try:
                    reply = runner.run(gateway.call(caller, tool, args))
                finally:
                    polling.cancel()
                return Answer(msgspec.json.decode(msgspec.json.encode(reply.as_json())), bool(reply.error))

            yield send
        finally:
            runner.run(stack.aclose())
