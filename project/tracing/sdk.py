"""Passing finished spans through the SDK, with a provider that is not the process's global one."""

from datetime import datetime
from importlib.metadata import version
from typing import cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON, Decision

from jobs.runs.traces import TraceContext
from project.tracing.spans import Span


class GivenIds(IdGenerator):
    trace = span = ""

    def generate_trace_id(self) -> int:
        return int(self.trace, 16)

    def generate_span_id(self) -> int:
        return int(self.span, 16)


class Recorder:
    def __init__(self) -> None:
        own = Resource.create({SERVICE_NAME: "nightcrew", SERVICE_VERSION: version("nightcrew")})
        resource, self.ids = own.merge(OTELResourceDetector().detect()), GivenIds()
        self.sampler = TracerProvider(shutdown_on_exit=False).sampler  # as the variables say
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self.ids)
        self.tracer = provider.get_tracer("nightcrew", version("nightcrew"))

    def samples(self, trace_context: TraceContext) -> bool:
        """Decide as for the trace's first run, so that a trace is sent whole or not at all."""
        caller = _context(trace_context) if trace_context.flags else Context()
        verdict = self.sampler.should_sample(caller, int(trace_context.trace, 16), "run")
        return verdict.decision is Decision.RECORD_AND_SAMPLE

    def record(self, trace_context: TraceContext, span: Span) -> ReadableSpan:
        self.ids.trace, self.ids.span = trace_context.trace, span.id
        made = self.tracer.start_span(
            span.name,
            _context(TraceContext(trace_context.trace, span.parent)) if span.parent else Context(),
            trace.SpanKind.CLIENT if span.is_client else trace.SpanKind.INTERNAL,
            {name: value for name, value in span.attributes.items() if value is not None},
            [trace.Link(_span_context(span.link))] if span.link else [],
            _nanoseconds(span.start),
        )
        for name, at in span.events:
            made.add_event(name, timestamp=_nanoseconds(at))
        if span.error:
            made.set_attribute("error.type", span.error)
            made.set_status(trace.StatusCode.ERROR, span.problem or None)
        made.end(_nanoseconds(max(span.start, span.end)))  # two machines' clocks may differ
        return cast("ReadableSpan", made)


def _span_context(trace_context: TraceContext) -> trace.SpanContext:
    flags = trace.TraceFlags(int(trace_context.flags or "01", 16))
    return trace.SpanContext(
        int(trace_context.trace, 16), int(trace_context.parent, 16), bool(trace_context.flags), flags
    )


def _context(trace_context: TraceContext) -> Context:
    return trace.set_span_in_context(trace.NonRecordingSpan(_span_context(trace_context)), Context())


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6) * 1000
