"""Exposure marks, which track untrusted text. Whatever passes such text on must pass its mark on too."""

from collections.abc import Collection
from datetime import datetime
from typing import TypedDict
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from jobs.models import Exposure, Run
from jobs.text.storable import storable

CAUSE_LENGTH = 300


class Mark(TypedDict):
    by: str
    at: str


def new_mark(by: str, at: datetime | None = None) -> Mark:
    return Mark(by=storable(by[:CAUSE_LENGTH]), at=(at or timezone.now()).isoformat().replace("+00:00", "Z"))


def expose(mark: Mark | None, *ids: UUID | None, in_input: bool = False) -> None:
    """Put the mark, if there is one, on these ids. An id that is already marked keeps its first mark."""
    if mark:
        marks = [Exposure(id=each, mark=mark, in_input=in_input) for each in ids if each]
        Exposure.objects.bulk_create(marks, ignore_conflicts=True)


def clear(*ids: UUID) -> None:
    Exposure.objects.filter(pk__in=ids).delete()


def mark_of(*ids: UUID | None) -> Mark | None:
    """The earliest mark on any of these."""
    marks = Exposure.objects.filter(pk__in=[each for each in ids if each]).values_list("mark", flat=True)
    return min(marks, key=lambda mark: mark["at"], default=None)


def mark_of_runs(runs: Collection[Run], *others: UUID) -> Mark | None:
    """Return a mark on the runs, their tasks or `others`, or a new one if a run takes in untrusted text."""
    stored = mark_of(*(each for run in runs for each in (run.pk, run.task_id)), *others)
    return stored or next((new_mark(by, run.created_at) for run in runs if (by := _source_of(run))), None)


def _source_of(run: Run) -> str:
    if "payload" in run.context:
        return "a webhook's payload"
    if run.kind == "mcp_tool":
        return f"the MCP tool {run.input.get('server')}/{run.input.get('tool')}"
    return "a command with the network" if run.kind == "shell" and run.input.get("network") else ""


def has_exposed_input(run: Run) -> bool:
    return Exposure.objects.filter(pk__in=[run.pk, run.task_id or run.pk], in_input=True).exists()


def marks() -> Subquery:
    """For `annotate`: each row's own mark."""
    return Subquery(Exposure.objects.filter(pk=OuterRef("pk")).values("mark"))
