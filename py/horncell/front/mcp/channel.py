"""`call.Channel` for both eras: notifications, and questions to the client, during one request."""

import asyncio
import time
from collections.abc import Iterable

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.front.mcp.clients import Client
from horncell.front.mcp.wire import Push, missing_capability, notification, nowhere
from horncell.ids import new_id
from horncell.protocol import INPUT_CAPABILITY, RESERVED


class RequestChannel:
    """A channel on which nothing can be asked. The subclasses add each era's way to ask."""

    def __init__(self, client: Client, meta: Json, push: Push, patience: float) -> None:
        self.client_id = client.id
        self.capabilities = client.capabilities
        self.revision = client.revision
        self.log_level = client.log_level
        self.meta = {key: value for key, value in meta.items() if not key.startswith(RESERVED)}
        self.patience = patience  # Seconds for which a question waits for its answer.
        self._open = True
        self.attach(client, meta, push)

    def attach(self, client: Client, meta: Json, push: Push) -> None:
        """Speak from now on through the request that these belong to."""
        self._client = client
        self._token = meta.get("progressToken")
        self._push = push
        self._since: float | None = time.monotonic()

    def detach(self) -> None:
        self._push = nowhere
        self._since = None

    def close(self) -> None:
        """The call has its reply. A question already put can still be answered, for a promoted call."""
        self._open = False
        self._push = nowhere

    def waited(self) -> float:
        return 0.0 if self._since is None else time.monotonic() - self._since

    def notify(self, method: str, params: Json) -> None:
        if method == "notifications/progress":
            if self._token is None:
                return
            params = {**params, "progressToken": self._token}
        elif method == "notifications/message" and not self._client.takes_log(params):
            return
        self._push(notification(method, params))

    async def ask(self, requests: dict[str, Json]) -> dict[str, Json]:
        if lacking := _lacking(requests.values(), self.capabilities):
            raise missing_capability(lacking)
        if not self._open:
            raise unavailable("its request has ended or has become a background task")
        try:
            async with asyncio.timeout(self.patience):
                return await self._ask(requests)
        except TimeoutError:
            raise unavailable(f"it did not answer in {self.patience:g} s (mcp.answer_seconds)") from None

    async def _ask(self, requests: dict[str, Json]) -> dict[str, Json]:
        raise unavailable("this kind of request cannot carry a question")


class StreamChannel(RequestChannel):
    """A legacy client is asked by a request of ours on the stream of its own."""

    async def _ask(self, requests: dict[str, Json]) -> dict[str, Json]:
        ids = {key: new_id("ask") for key in requests}
        waiting = self._client.questions
        try:
            for key, request in requests.items():
                waiting[ids[key]] = asyncio.get_running_loop().create_future()
                if not self._send({**_identified(request, ids[key]), "jsonrpc": "2.0", "id": ids[key]}):
                    raise unavailable("it has no open event stream")
            return {key: _result_of(await waiting[question]) for key, question in ids.items()}
        finally:
            for question in ids.values():
                answer = waiting.pop(question, None)
                if answer and (answer.cancelled() or not answer.done()):
                    self._send(notification("notifications/cancelled", {"requestId": question}))

    def _send(self, message: Json) -> bool:
        return self._push(message) or self._client.push(message)


def unavailable(reason: str, **details: Json) -> HorncellError:
    return HorncellError(
        "input_unavailable", f"The call needs input from the client, but {reason}.", **details
    )


def _result_of(response: Json) -> Json:
    result, error = response.get("result"), response.get("error")
    if isinstance(result, dict):
        return result
    if isinstance(error, dict):
        raise unavailable(f"it refused: {str(error.get('message'))[:500]}", rpc=error)
    raise unavailable("its answer was not a JSON object")


def _identified(request: Json, question: str) -> Json:
    """Legacy revisions require an id in a URL elicitation, which the modern one dropped."""
    params = request.get("params") or {}
    if params.get("mode") == "url":
        return {**request, "params": {"elicitationId": question, **params}}
    return request


def _lacking(requests: Iterable[Json], declared: Json) -> Json:
    """The capabilities that `requests` need beyond those `declared`."""
    lacking: Json = {}
    for request in requests:
        name = INPUT_CAPABILITY.get(request.get("method", ""))
        if name is None:
            raise unavailable(f"MCP has no request {str(request.get('method'))[:100]!r} for a client")
        params, has = request.get("params") or {}, declared.get(name)
        if not isinstance(has, dict):
            lacking.setdefault(name, {})
            has = {}
        part = None
        if name == "sampling" and ("tools" in params or "toolChoice" in params):
            part = "tools"
        elif name == "elicitation" and params.get("mode") == "url":
            part = "url"
        elif name == "elicitation" and "url" in has:  # One that names no mode takes forms.
            part = "form"
        if part and part not in has:
            lacking.setdefault(name, {})[part] = {}
    return lacking
