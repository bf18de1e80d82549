"""A run's place in a trace. It is stored with the run, and `project.tracing` makes the spans afterwards."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, Self

from jobs.conf import conf
from jobs.models import Run

if TYPE_CHECKING:
    from opentelemetry.context import Context

_traceparent: ContextVar[str] = ContextVar("traceparent", default="")


class TraceContext(NamedTuple):
    """The parts of a `traceparent`, in hexadecimal."""

    trace: str
    parent: str = ""  # the span above the run's
    flags: str = ""  # the outside caller's, if the trace has one

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(*run.trace.split("-"))


def span_id(*names: object) -> str:
    """The same in every process, so a run can name its parent's span before that exists."""
    return _digest("span", *names)[:16]


def _digest(*names: object) -> str:
    return hashlib.sha256(" ".join(map(str, names)).encode()).hexdigest()


@contextmanager
def joining(traceparent: str) -> Iterator[None]:
    """Put the runs that are started within into the trace of this W3C header, if it is valid."""
    token = _traceparent.set(traceparent)
    try:
        yield
    finally:
        _traceparent.reset(token)


def assign(run: Run) -> Run:
    """Give an unsaved run its place in a trace, if tracing is on."""
    if conf.tracing and not run.trace:
        run.trace, run.export_at = "-".join(_trace_context_for(run)), run.created_at
    return run


def _trace_context_for(run: Run) -> TraceContext:
    # A run's id would not do as the trace's: samplers read the bits that a UUID's variant fixes.
    new = TraceContext(_digest("trace", run.pk)[:32])
    return _under(run.parent) or _requested() or _under(run.cause) or _in_hosts_span() or new


def _under(origin: Run | None) -> TraceContext | None:
    return TraceContext.of(origin)._replace(parent=span_id(origin.pk)) if origin and origin.trace else None


def _requested() -> TraceContext | None:
    from opentelemetry.context import Context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    header = {"traceparent": _traceparent.get()}
    return _in_span_of(TraceContextTextMapPropagator().extract(header, Context()))


def _in_hosts_span() -> TraceContext | None:
    """A host project's own code may start a run within one of its spans."""
    from opentelemetry.context import get_current

    return _in_span_of(get_current())


def _in_span_of(context: "Context") -> TraceContext | None:
    from opentelemetry.trace import get_current_span

    span = get_current_span(context).get_span_context()
    trace_context = TraceContext(f"{span.trace_id:032x}", f"{span.span_id:016x}", f"{span.trace_flags:02x}")
    return trace_context if span.is_valid else None
