"""A call to a task's model: held, sent, charged, checked, and repaired if its form is wrong."""

import asyncio
import math
import os
from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from horncell.accounting.ledger import Ledger
from horncell.call import Context, Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.models.endpoints import ENDPOINTS, Completion, Endpoint
from horncell.models.schemas import Checker, checker_of
from horncell.models.settings import DEFAULT, ModelSettings, chosen, host_of
from horncell.system import Service, System
from horncell.tool import Args, doc

MAX_REQUEST_BYTES = 4_000_000
MAX_SCHEMA_BYTES = 100_000
TEMPLATE_TOKENS = 500  # What an endpoint may wrap around the messages.
BYTES_PER_TOKEN = 4  # For an endpoint that reports no usage.


class Message(Args):
    role: Literal["user", "assistant"]
    content: str


class Invocation(Args):
    prompt: str | None = None
    messages: Annotated[list[Message], doc("A conversation; `prompt` follows it.")] = []
    system: str = ""
    task: Annotated[str, doc("Chooses the model, by [models.TASK] in horncell.toml.")] = DEFAULT
    schema: Annotated[Json, doc("A JSON Schema. The reply's `value` is valid under it.")] | None = None
    max_tokens: Annotated[int, doc("The most to write.", ge=1, le=200_000)] = 1024
    timeout: Annotated[float, doc("Seconds for each request, its retries included.", gt=0)] | None = None
    repairs: Annotated[int, doc("Times to send back output that fails `schema`.", ge=0, le=3)] = 1


class Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    sent_bytes: int = 0


class Models(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.choice = chosen(system.config.named(ModelSettings), os.environ)
        self._endpoints: dict[int, asyncio.Task[Endpoint]] = {}

    def configured(self, task: str = DEFAULT) -> bool:
        """Whether a model serves `task`."""
        models = self.choice.models
        return task in models or (task not in self.choice.problems and DEFAULT in models)

    def described(self) -> dict[str, str]:
        """Each task's model and host, without secrets."""
        models = self.choice.models
        return {task: f"{model.model} at {host_of(model)} ({model.api})" for task, model in models.items()}

    async def invoke(self, ctx: Context, asked: Invocation) -> Json:
        model = self.choice.of(asked.task)
        messages = [{"role": message.role, "content": message.content} for message in asked.messages]
        messages += [{"role": "user", "content": asked.prompt}] if asked.prompt else []
        if not messages:
            raise invalid("Give `prompt` or `messages`.")
        if asked.schema and len(msgspec.json.encode(asked.schema)) > MAX_SCHEMA_BYTES:
            raise exceeded("model_schema_bytes", f"`schema` is over {MAX_SCHEMA_BYTES:,} bytes.")
        checker = checker_of(asked.schema) if asked.schema is not None else None
        endpoint, usage = await self._endpoint(model), Usage()
        repairs = asked.repairs
        while True:
            done = await _complete(ctx, endpoint, asked, messages, checker, usage)
            reply = {"text": done.text, "model": model.model, "usage": msgspec.structs.asdict(usage)}
            if not checker:
                return reply | {"partial": True} if done.cut else reply
            try:
                if done.cut:
                    raise ValueError(f"it was cut off at {asked.max_tokens} tokens")
                return reply | {"value": checker.value_of(done.text)}
            except ValueError as fault:
                if done.cut or not repairs:
                    message = f"The output of {model.model} does not fit the schema: {fault}."
                    raise HorncellError("model_output_invalid", message, usage=reply["usage"]) from None
                repairs -= 1
                messages += corrected(done.text, f"That does not fit the schema: {fault}.")

    async def close(self) -> None:
        for built in self._endpoints.values():
            if not built.cancelled() and not built.exception():
                await built.result().close()

    async def _endpoint(self, model: ModelSettings) -> Endpoint:
        if id(model) not in self._endpoints:
            key = os.environ.get(model.key_variable, "").strip()
            building = asyncio.to_thread(ENDPOINTS[model.api], model, key)
            self._endpoints[id(model)] = self.system.spawn(building)
        return await asyncio.shield(self._endpoints[id(model)])


def corrected(said: str, fault: str) -> list[Json]:
    """The two messages that send a model's output back to it."""
    return [
        {"role": "assistant", "content": said or "(nothing)"},
        {"role": "user", "content": f"{fault} Reply again, corrected."},
    ]


async def _complete(
    ctx: Context,
    endpoint: Endpoint,
    asked: Invocation,
    messages: list[Json],
    checker: Checker | None,
    usage: Usage,
) -> Completion:
    """One request. The most that it can cost is held first: a token is at least a byte."""
    model = endpoint.model
    thinking = model.thinking_tokens if endpoint.reasons else 0
    most = asked.max_tokens + thinking
    fields = endpoint.request(asked.system, messages, checker, most)
    request = msgspec.json.encode({"model": model.model, **fields, **model.extra})
    if len(request) > MAX_REQUEST_BYTES:
        raise exceeded("model_request_bytes", f"A request to a model is at most {MAX_REQUEST_BYTES:,} bytes.")
    held = _price(model, len(request) + TEMPLATE_TOKENS, most)
    await ctx.system[Ledger].hold(ctx, held)
    seconds = min(asked.timeout or model.timeout, model.timeout)
    try:
        async with asyncio.timeout(seconds):
            done = await endpoint.send(request)
    except TimeoutError:
        ctx.llm += _price(model, len(request) // BYTES_PER_TOKEN, 0)  # The host bills for what it read.
        message = f"The model {model.model} did not answer within {seconds:g} s. Its `timeout` sets that."
        raise HorncellError("model_timeout", message) from None
    if done.tokens is None:
        ctx.degrade("model_usage_estimated")
    read, written = done.tokens or (len(request) // BYTES_PER_TOKEN, len(done.text) // BYTES_PER_TOKEN)
    usage.input_tokens += read
    usage.output_tokens += written
    usage.calls += 1
    usage.sent_bytes += len(request)
    if (price := _price(model, read, written)) > held:  # The endpoint counts more than it was sent.
        with suppress(HorncellError):
            await ctx.system[Ledger].hold(ctx, price - held)
            held = price
    ctx.llm += min(held, price)
    endpoint.reasons |= done.reasoned
    if done.cut and done.reasoned and thinking < model.thinking_tokens:
        return await _complete(ctx, endpoint, asked, messages, checker, usage)
    return done


def _price(model: ModelSettings, read: int, written: int) -> int:
    return max(0, math.ceil((read * model.input_credits + written * model.output_credits) / 1000))
