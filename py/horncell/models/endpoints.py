"""One request to a model, through its vendor's SDK."""

import importlib
from typing import Any, ClassVar
from urllib.parse import urlsplit

import msgspec

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.models.schemas import Checker
from horncell.models.settings import ModelSettings, host_of
from horncell.mux.variables import scrub, secrets_in

CONNECT_SECONDS = 10
LONGEST_ERROR = 500
# The SDKs add headers from their own environment variables. Only these are sent, beside the key.
SENT = frozenset({"accept", "content-type", "user-agent", "anthropic-version"})


class Completion(msgspec.Struct):
    text: str
    cut: bool  # It met the limit on tokens.
    tokens: tuple[int, int] | None  # Read and written, if the endpoint says.
    reasoned: bool  # Some of those written went on reasoning.


class Endpoint:
    """Building one imports its SDK, which takes about a second: do that in a thread."""

    package: ClassVar[str]
    path: ClassVar[str]
    version: ClassVar[str] = ""  # A start of `path` that the configured URL may already end with.

    def __init__(self, model: ModelSettings, key: str) -> None:
        self.model, self.host = model, host_of(model)
        self.reasons = False  # Whether its model has been seen to.
        self._secrets = secrets_in([model.url]) - {model.url} | ({key} if key else set())
        self._sdk = sdk = importlib.import_module(self.package)
        self._response = importlib.import_module("httpx2").Response
        base = urlsplit(model.url)  # The SDK would join these anew for each request.
        self._url = base._replace(path=base.path.rstrip("/").removesuffix(self.version) + self.path).geturl()
        self._client = self.client(
            api_key=key or "none",  # With no key at all, an SDK looks for one.
            base_url=model.url,
            http_client=_http_client(sdk),
        )
        unsent = [name for name in self._client.default_headers if name.lower() not in SENT]
        headers = dict.fromkeys([*unsent, "Authorization"], sdk.omit)
        self._options = {  # The SDK would copy its default for each that is left out.
            "headers": headers | self._client.auth_headers if key else headers,
            "max_retries": model.retries,
            "timeout": sdk.Timeout(None, connect=CONNECT_SECONDS),
            "params": {},
        }

    def client(self, **options: Any) -> Any:
        raise NotImplementedError

    def request(self, system: str, messages: list[Json], checker: Checker | None, tokens: int) -> Json:
        raise NotImplementedError

    def completion(self, body: Any) -> Completion:
        raise NotImplementedError

    async def send(self, request: bytes) -> Completion:
        try:
            response = await self._client.post(
                self._url, cast_to=self._response, content=request, options=self._options
            )
        except self._sdk.APIStatusError as error:
            raise self.failure(f"answered {error.status_code}: {error.response.text}") from None
        except self._sdk.APIConnectionError as error:
            raise self.failure(f"cannot be reached: {error.__cause__ or error}") from None
        try:
            return self.completion(msgspec.json.decode(response.content))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.failure(f"did not answer as the {self.package} API does: {response.text}") from None

    def failure(self, what: str) -> HorncellError:
        said = scrub(what, self._secrets)[:LONGEST_ERROR]
        return HorncellError("model_error", f"The model {self.model.model} at {self.host} {said}")

    async def close(self) -> None:
        await self._client.close()


def _http_client(sdk: Any) -> Any:
    """The SDK's own, but it adds no cookies or headers to a request: merging them is a tenth of the cost."""
    import httpx2

    def build_request(method: str, url: str, timeout: httpx2.Timeout, **given: Any) -> httpx2.Request:
        return httpx2.Request(method, url, extensions={"timeout": timeout.as_dict()}, **given)

    client = sdk.DefaultAioHttpClient(follow_redirects=False, timeout=None)
    client.build_request = build_request
    return client


class OpenAI(Endpoint):
    package, path = "openai", "/chat/completions"

    def client(self, **options: Any) -> Any:
        return self._sdk.AsyncOpenAI(**options)

    def request(self, system: str, messages: list[Json], checker: Checker | None, tokens: int) -> Json:
        request: Json = {
            "messages": [{"role": "system", "content": system}, *messages] if system else messages
        }
        if self.host.endswith(("openai.com", "azure.com")):  # Their reasoning models refuse the other two.
            request["max_completion_tokens"] = tokens
        else:
            request |= {"max_tokens": tokens, "temperature": 0}
        if checker:
            form = {"name": "answer", "schema": msgspec.Raw(checker.written), "strict": checker.strict}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        return request

    def completion(self, body: Any) -> Completion:
        choice, usage = body["choices"][0], body.get("usage")
        said, details = choice["message"], (usage or {}).get("completion_tokens_details") or {}
        text = msgspec.convert(said.get("content") or said.get("refusal") or "", str)
        reasoned = details.get("reasoning_tokens") or said.get("reasoning") or said.get("reasoning_content")
        tokens = (int(usage["prompt_tokens"]), int(usage["completion_tokens"])) if usage else None
        return Completion(text, choice.get("finish_reason") == "length", tokens, bool(reasoned))


class Anthropic(Endpoint):
    package, path, version = "anthropic", "/v1/messages", "/v1"

    def client(self, **options: Any) -> Any:
        return self._sdk.AsyncAnthropic(**options, open_telemetry=False)

    def request(self, system: str, messages: list[Json], checker: Checker | None, tokens: int) -> Json:
        request: Json = {"messages": messages, "max_tokens": tokens}
        if checker and checker.strict:
            form = {"type": "json_schema", "schema": self._sdk.transform_schema(checker.schema)}
            request["output_config"] = {"format": form}
        elif checker:  # The API would close its open objects, and so leave them empty.
            system += f"\n\nReply with JSON alone, valid under this schema: {checker.written.decode()}"
        return request | {"system": system.strip()} if system else request

    def completion(self, body: Any) -> Completion:
        usage = body["usage"]
        cached = (usage.get("cache_creation_input_tokens") or 0) + (usage.get("cache_read_input_tokens") or 0)
        return Completion(
            "".join(block["text"] for block in body["content"] if block["type"] == "text"),
            body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
            (int(usage["input_tokens"] + cached), int(usage["output_tokens"])),
            any("thinking" in block["type"] for block in body["content"]),
        )


ENDPOINTS: dict[str, type[Endpoint]] = {"openai": OpenAI, "anthropic": Anthropic}
