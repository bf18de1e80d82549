"""Sending ended runs to the collector. `Run.export_at` is the queue, so no worker's death loses a span."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NoReturn
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult

from jobs.conf import conf
from jobs.db.guard import timed_transaction
from jobs.db.outages import is_outage
from jobs.models import Run
from project.tracing.records import Record, records_of
from project.tracing.sdk import Recorder
from project.tracing.spans import spans_of

logger = logging.getLogger(__name__)

MOST_RUNS, MOST_SPANS, MOST_CHARACTERS = 100, 512, 1_000_000  # in one claim; in one request
PAUSE_SECONDS = 1
LONGEST_WAIT, GIVEN_UP_AFTER = timedelta(minutes=10), timedelta(days=1)


class Exporter:
    def __init__(self) -> None:
        self.recorder, self.collector = Recorder(), OTLPSpanExporter()
        self.size = MOST_RUNS

    def keep_exporting(self) -> NoReturn:
        while True:
            try:
                if self.export_chunk():
                    continue
            except Exception as error:
                logger.warning("Could not export traces: %s", error, exc_info=not is_outage(error))
                connection.close()
            time.sleep(PAUSE_SECONDS)

    def export_chunk(self) -> bool:
        """Return whether there were runs to send, and the collector took them."""
        if not (claimed := _claim(self.size)):
            return False
        runs = Run.objects.filter(pk__in=claimed)
        # After a failure runs go one at a time, so that one which is always refused holds back no other.
        size, self.size = self.size, 1
        if not self._send(runs):
            _try_later(runs)
            return False
        self.size = min(2 * size, MOST_RUNS)
        _reschedule(runs, None)
        return True

    def _send(self, runs: QuerySet[Run]) -> bool:
        spans = (span for record in records_of(runs) for span in self._spans(record))
        return all(self.collector.export(each) == SpanExportResult.SUCCESS for each in _in_requests(spans))

    def _spans(self, record: Record) -> list[ReadableSpan]:
        try:
            is_wanted = self.recorder.samples(record.trace_context)
            return (
                [self.recorder.record(record.trace_context, each) for each in spans_of(record)]
                if is_wanted
                else []
            )
        except Exception:  # a plugin may record any event
            logger.exception("Run %s is left out of its trace", record.run.pk)
            return []


def _in_requests(spans: Iterable[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    request: list[ReadableSpan] = []
    size = 0
    for span in spans:
        request.append(span)
        size += sum(len(str(value)) for value in (span.attributes or {}).values())
        if len(request) >= MOST_SPANS or size >= MOST_CHARACTERS:
            yield request
            request, size = [], 0
    if request:
        yield request


def _claim(count: int) -> list[UUID]:
    """Take runs that are due. If this worker dies, they become due again."""
    now = timezone.now()
    due = Run.objects.filter(export_at__lte=now, finished_at__isnull=False).order_by("export_at")
    return _reschedule(due[:count], now + timedelta(seconds=4 * conf.lease_seconds)) if due.exists() else []


def _try_later(runs: QuerySet[Run]) -> None:
    """Wait as long again as they have waited already."""
    now = timezone.now()
    if dropped := _reschedule(runs.filter(finished_at__lt=now - GIVEN_UP_AFTER), None):
        logger.warning("Dropped the spans of %s runs, which the collector has not taken", len(dropped))
    left = runs.exclude(export_at=None)
    latest = left.order_by("finished_at").values_list("finished_at", flat=True).last() or now
    _reschedule(left, now + min(now - latest, LONGEST_WAIT))


def _reschedule(runs: QuerySet[Run], at: datetime | None) -> list[UUID]:
    """It waits for no row, so it cannot deadlock with a run's work. One that it skips is sent again later."""
    with timed_transaction():
        ids = list(runs.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        Run.objects.filter(pk__in=ids).update(export_at=at)
    return ids
