"""Follows runs until they end, reading their events from the database at each notification."""

import contextlib
import time
from collections.abc import Callable
from typing import Protocol
from uuid import UUID

from django.core.management.base import CommandError
from django.db import Error, connection
from django.db.models import Max

from jobs.db.outages import is_outage
from jobs.live import updates
from jobs.models import Event, Run
from jobs.models.run import RunQuerySet
from project.api.events import CHUNK, EventSerializer
from project.api.support.following import POLL_SECONDS, Watch
from project.api.support.local import Json

OUTAGE_SECONDS = 60


class Viewer(Protocol):
    def event(self, event: Json) -> None: ...

    def delta(self, delta: updates.Delta) -> None: ...


class Follower:
    """Passes events to a viewer. `runs` is called at each poll, since a run may start others."""

    def __init__(self, guard: UUID, runs: Callable[[], RunQuerySet], viewer: Viewer) -> None:
        self.guard, self.runs, self.viewer = guard, runs, viewer
        self.after = 0

    def follow(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        with contextlib.closing(Watch(self.guard)) as watch:
            while not self._look_through_outage(meanwhile):
                self._stream(watch)

    def _stream(self, watch: Watch) -> None:
        """Pass deltas on until it is time to look."""
        while True:
            watch.wait()
            for delta in watch.deltas():
                self.viewer.delta(delta)
            if watch.should_look():
                return

    def _look_through_outage(self, meanwhile: Callable[[], object]) -> bool:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return self._look(meanwhile)
            except Error as error:
                if not is_outage(error) or time.monotonic() > deadline:
                    raise
                connection.close()
                time.sleep(POLL_SECONDS)

    def _look(self, meanwhile: Callable[[], object]) -> bool:
        # A guard's events are in commit order, so up to this one none is of a run that is yet to be found.
        newest = Event.objects.filter(run__in=self.runs()).aggregate(pk=Max("pk"))["pk"] or 0
        runs = self.runs()
        is_over = not (
            runs.unsettled().exists() or Event.objects.filter(run__in=runs, pk__gt=newest).exists()
        )
        events = Event.objects.filter(run__in=runs, pk__lte=newest).order_by("pk")
        while chunk := EventSerializer(events.filter(pk__gt=self.after)[:CHUNK], many=True).data:
            for event in chunk:
                self.after = event["id"]
                self.viewer.event(event)
        if not is_over:
            meanwhile()
        return is_over


def require_success(run: Json) -> None:
    if run["status"] != Run.Status.SUCCEEDED:
        error = run["error"]
        raise CommandError(f"Run {run['id'][:8]} {run['status']} ({error['code']}): {error['message']}")
