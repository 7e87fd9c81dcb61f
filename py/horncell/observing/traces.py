"""A span for each call, sent by OpenTelemetry's own exporter to the collector that its variables name."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

from horncell import __version__
from horncell.call import Caller, Json, Reply
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.system import Service, System

ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
Calling = Callable[[Caller, str, Json], Awaitable[Reply]]


@section("traces")
class TraceSettings(Settings, frozen=True):
    enabled: bool = False


class Traces(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.provider: Any = None

    async def start(self) -> None:
        if not self.system.config[TraceSettings].enabled:
            return
        if not any(map(os.environ.get, ENDPOINTS)):
            raise HorncellError("invalid_config", f"[traces] is enabled, but {ENDPOINTS[0]} is not set.")
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
        except ImportError as error:
            raise HorncellError("invalid_config", "[traces] needs horncell's extra `traces`.") from error
        named = {
            "service.name": os.environ.get("OTEL_SERVICE_NAME", "horncell"),
            "service.version": __version__,
        }
        self.provider = TracerProvider(resource=Resource.create(named), shutdown_on_exit=False)
        self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))

    async def close(self) -> None:
        if self.provider:
            await asyncio.to_thread(self.provider.shutdown)

    async def traced(self, call: Calling, caller: Caller, name: str, args: Json) -> Reply:
        """Nested calls become children. Arguments, results and error messages are left out."""
        from opentelemetry.context import Context
        from opentelemetry.trace import SpanKind, StatusCode
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        parent, kind = None, SpanKind.INTERNAL
        if not caller.depth:
            told = caller.channel.meta if caller.channel else {}
            carrier = {key: told[key] for key in ("traceparent", "tracestate") if type(told.get(key)) is str}
            parent, kind = TraceContextTextMapPropagator().extract(carrier, Context()), SpanKind.SERVER
        with self.provider.get_tracer("horncell").start_as_current_span("execute_tool", parent, kind) as span:
            reply = await call(caller, name, args)
            span.update_name(f"execute_tool {reply.dg.get('tool', '')}")
            said = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": reply.dg.get("tool"),
                "gen_ai.tool.call.id": reply.dg.get("execution_id"),
                "horncell.account": caller.account,
                "horncell.credits": reply.dg.get("credits", {}).get("charged"),
                "error.type": reply.error and reply.error.code,
            }
            span.set_attributes({key: value for key, value in said.items() if value is not None})
            if reply.error:
                span.set_status(StatusCode.ERROR)
            return reply
