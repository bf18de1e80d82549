"""What is stored of the runs in a chunk, read in a few queries however many runs there are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import F, Prefetch, QuerySet
from django.db.models.fields.json import KT

from agents.models import Connection, Message
from jobs.models import Event, Run
from jobs.runs.traces import TraceContext, span_id
from project.tracing.content import Content, is_asked_for

Row = TypeVar("Row", Event, Message)

CALLS = ("model_call", "tool_call", "tool_result")
MILESTONES = ("status", "worker_lost", "retry", "fallback", "question", "answer", "tool_approved")
MOST_MILESTONES = 128  # a run with many children may have been woken by each
CALL_KEY = re.compile(r"\d+\.\d+")


@dataclass
class Record:
    run: Run
    trace_context: TraceContext
    cause: TraceContext | None  # the span of a cause that is in another trace
    conversation: UUID | None
    calls: list[Event]
    milestones: list[Event]
    messages: dict[int, Message]  # by id, in the transcript's order
    protocols: dict[str, str]  # by connection
    content: Content | None  # if words are to be sent


def records_of(runs: QuerySet[Run]) -> Iterator[Record]:
    found = _with_links(runs)
    calls = _by_run(Event.objects.filter(run__in=found, type__in=CALLS).order_by("pk"))
    messages, senders = _by_run(_messages(found)), _sending_calls(found)
    protocols = dict(Connection.objects.values_list("name", "protocol"))
    content = Content.hiding_secrets_of(found) if is_asked_for() else None
    for run in found:
        trace_context = TraceContext.of(run)
        if (run.parent_id, run.key) in senders and trace_context.parent:
            trace_context = trace_context._replace(parent=span_id(run.parent_id, "tool", run.key))
        own = {each.pk: each for each in messages[run.pk]}
        links = _foreign_cause(run), run.conversation
        yield Record(run, trace_context, *links, calls[run.pk], run.milestones, own, protocols, content)


def _with_links(runs: QuerySet[Run]) -> list[Any]:
    milestones = Event.objects.filter(type__in=MILESTONES).order_by("pk")[:MOST_MILESTONES]
    linked = runs.annotate(conversation=F("assignment__speaks_in"), causes_trace=F("cause__trace"))
    wanted = linked.select_related("task").defer("context", "new_state", "task__state", "task__input")
    wanted = wanted if is_asked_for() else wanted.defer("result")
    return list(wanted.prefetch_related(Prefetch("events", milestones, to_attr="milestones")))


def _messages(runs: list[Run]) -> QuerySet[Message]:
    words = ["text", "calls"] if is_asked_for() else []
    written = Message.objects.filter(run__in=runs, position__isnull=False).order_by("position")
    return written.only("run", "role", "answers", "cut_short", *words)


def _by_run(rows: Iterable[Row]) -> dict[UUID | None, list[Row]]:
    grouped: dict[UUID | None, list[Row]] = defaultdict(list)
    for row in rows:
        grouped[row.run_id].append(row)
    return grouped


def _sending_calls(runs: list[Run]) -> set[tuple[UUID, str]]:
    """A child that a tool call has started has that call's key."""
    parents = {run.parent_id for run in runs if run.parent_id and CALL_KEY.fullmatch(run.key)}
    calls = Event.objects.filter(run__in=parents, type="tool_call")
    return set(calls.annotate(key=KT("data__key")).values_list("run", "key"))


def _foreign_cause(run: Any) -> TraceContext | None:
    trace = (run.causes_trace or "").partition("-")[0]
    return (
        TraceContext(trace, span_id(run.cause_id)) if trace not in ("", TraceContext.of(run).trace) else None
    )
