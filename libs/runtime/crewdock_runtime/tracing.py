"""OpenTelemetry traces, exported when `OTEL_EXPORTER_OTLP_ENDPOINT` is set."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from opentelemetry import propagate, trace

_tracer: trace.Tracer | None = None


def configure_tracing(service: str) -> None:
    global _tracer
    if not os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": f"crewdock-{service}"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("crewdock")


def span(name: str, parent: Mapping[str, str] | None = None) -> AbstractContextManager[object]:
    """A child of the span that `parent`'s headers name, else of the current one."""
    if _tracer is None:
        return nullcontext()
    return _tracer.start_as_current_span(name, propagate.extract(parent) if parent else None)


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    if _tracer is not None:
        propagate.inject(headers)
    return headers


def trace_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None
