"""Who hears what an upstream says unasked, and who answers its questions."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from horncell.bridge import prolog
from horncell.call import Caller, Channel, Json
from horncell.errors import HorncellError
from horncell.mux.roots import roots_in
from horncell.mux.session import Pending, Session
from horncell.protocol import INPUT_CAPABILITY, METHOD_NOT_FOUND

Client = tuple[str, str]  # An account, and the id of one of its clients.
Callback = Callable[[str, Json], None]
MAX_CLIENTS = 1024  # The most recent users of one session, who hear its log between calls.


def client_of(caller: Caller) -> Client:
    return caller.account, caller.channel.client_id if caller.channel else ""


class Listeners:
    """The open notification streams of one mesh's clients."""

    def __init__(self) -> None:
        self._streams: dict[Client, list[Callback]] = {}

    @contextmanager
    def listening(self, client: Client, callback: Callback) -> Iterator[None]:
        streams = self._streams.setdefault(client, [])
        streams.append(callback)
        try:
            yield
        finally:
            streams.remove(callback)
            if not streams:
                del self._streams[client]

    def tell(self, client: Client, method: str, params: Json) -> None:
        for callback in tuple(self._streams.get(client, ())):
            callback(method, params)

    def announce(self, method: str, account: str = "") -> None:
        """Say that a list changed, and nothing more, to one account's clients or to all."""
        for client in [client for client in self._streams if account in ("", client[0])]:
            self.tell(client, method, {})


class Audience:
    """The clients of one slot."""

    def __init__(
        self, listeners: Listeners, narrow: Callable[[list[Json]], list[Json]], roots: list[Json]
    ) -> None:
        self.roots: list[Json] | None = roots  # None where each request has its own caller's.
        self.asked_roots = asyncio.Event()
        self.subscribers: dict[str, dict[Client, str]] = {}  # By URI: who, and their name for it.
        self._listeners = listeners
        self._narrow = narrow
        self._clients: dict[Client, None] = {}

    def admit(self, caller: Caller) -> None:
        if (client := client_of(caller)) not in self._clients:
            self._clients[client] = None
            if len(self._clients) > MAX_CLIENTS:
                del self._clients[next(iter(self._clients))]

    def relay(self, session: Session, method: str, params: Json, call: Pending | None) -> None:
        if method == "notifications/resources/updated":
            self._updated(method, params)
        elif channel := _channel(call or _addressee(session, [])):
            channel.notify(method, params)
        elif not call and prolog.tell("upstreams", "one_tenant", list(session.accounts)):
            for client in [client for client in self._clients if client[0] in session.accounts]:
                self._listeners.tell(client, method, params)

    async def answer(self, requests: dict[str, Json], session: Session, call: Pending | None) -> Json:
        methods = {key: r.get("method") if isinstance(r, dict) else None for key, r in requests.items()}
        if not all(isinstance(method, str) and method in INPUT_CAPABILITY for method in methods.values()):
            raise _unanswerable("The upstream asked for something that MCP clients do not offer.")
        about_roots = [key for key, method in methods.items() if method == "roots/list"]
        answers: Json = {}
        if about_roots and self.roots is not None:
            self.asked_roots.set()
            answers = {key: {"roots": self.roots} for key in about_roots}
        if questions := {key: request for key, request in requests.items() if key not in answers}:
            answers |= await _ask(questions, session, call)
        for key in about_roots if self.roots is None else ():
            if isinstance(answers.get(key), dict):
                answers[key] = {"roots": await asyncio.to_thread(self._narrow, roots_in(answers[key]))}
        return answers

    def _updated(self, method: str, params: Json) -> None:
        """An update may be of a part of the resource that was subscribed to."""
        changed = str(params.get("uri"))
        for uri, subscribers in self.subscribers.items():
            if changed == uri or changed.startswith(uri.rstrip("/") + "/"):
                for client, alias in subscribers.items():
                    self._listeners.tell(client, method, params | {"uri": alias + changed[len(uri) :]})


async def _ask(questions: dict[str, Json], session: Session, call: Pending | None) -> Json:
    needs = sorted({INPUT_CAPABILITY[question["method"]] for question in questions.values()})
    call = call or _addressee(session, needs)
    if not call or not (channel := _channel(call)):
        raise _unanswerable(
            f"The upstream needs {' and '.join(needs)}, and no client that offers it can be asked. "
            "Call the tool from an MCP client that does."
        )
    call.asking += 1
    try:
        return await channel.ask(questions)
    finally:
        call.asking -= 1


def _addressee(session: Session, needs: list[str]) -> Pending | None:
    """The running call that a message most likely belongs to, when its wire does not say."""
    calls = [call for call in session.pending.values() if call.caller]
    facts = [
        {
            "asking": call.asking,
            "offers": list(channel.capabilities) if (channel := _channel(call)) else "nothing",
        }
        for call in calls
    ]
    index = prolog.ask("upstreams", "addressee", list(session.accounts), facts, needs)
    return None if index == "nobody" else calls[index]


def _channel(call: Pending | None) -> Channel | None:
    return call.caller.channel if call and call.caller else None


def _unanswerable(message: str) -> HorncellError:
    return HorncellError("upstream_error", message, rpc={"code": METHOD_NOT_FOUND, "message": message})
