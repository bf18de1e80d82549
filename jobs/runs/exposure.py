"""Exposure marks, which track untrusted text. Whatever passes such text on must pass its mark on too."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID, uuid5

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from jobs.db.statements import Among, prepared
from jobs.models import Exposure, Run, Upload
from jobs.registry import JOBS
from jobs.text.storable import storable

CAUSE_LENGTH = 300
# The parts of a run's context that Nightcrew cannot know the user wrote.
FROM_OUTSIDE = {
    "payload": "a webhook's payload",
    "precheck": "a precheck's output",
    "piped": "piped input",
    "items": "the items of a watched source",
}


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


def replace(mark: Mark | None, id: UUID, in_input: bool = False) -> None:
    """Give the id this mark, or none, whatever it had."""
    Exposure.objects.filter(pk=id).delete()
    expose(mark, id, in_input=in_input)


def trust(*ids: UUID) -> None:
    """Remove the marks of what a person has looked at, and of any uploads in it."""
    Exposure.objects.filter(pk__in=[*ids, *map(uploads_of, ids)]).delete()
    Upload.objects.filter(workspace__in=ids).update(trusted=True)


def clear(*ids: UUID) -> None:
    """Forget what has been deleted."""
    Exposure.objects.filter(pk__in=[*ids, *map(uploads_of, ids)]).delete()
    Upload.objects.filter(workspace__in=ids).delete()


def uploads_of(workspace: UUID) -> UUID:
    """The id that has the mark of a workspace's untrusted uploads.

    A task's workspace has the task's id, and an upload exposes only those of its runs that read files.
    """
    return uuid5(workspace, "uploads")


@prepared
def _marks_on(ids: Any) -> QuerySet[Exposure, Any]:
    return Exposure.objects.filter(pk__in=Among(ids)).values_list("mark")


def mark_of(*ids: UUID | None) -> Mark | None:
    """The earliest mark on any of these."""
    marks: list[Mark] = [mark for (mark,) in _marks_on([each for each in ids if each]).run()]
    return min(marks, key=lambda mark: mark["at"], default=None)


def mark_of_files(workspace: UUID) -> Mark | None:
    return mark_of(workspace, uploads_of(workspace))


def mark_of_runs(runs: Collection[Run], *others: UUID) -> Mark | None:
    """Return a mark on the runs, their tasks or `others`, or a new one if a run takes in untrusted text."""
    stored = mark_of(*(each for run in runs for each in (run.pk, run.task_id)), *others)
    return stored or next(filter(None, map(own_mark, runs)), None)


def with_marks(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Read each run's `mark` and its task's in the same query, for `mark_on`."""
    return runs.annotate(mark=marks(), tasks_mark=marks("task"))


def mark_on(run: Any) -> Mark | None:
    """`mark_of_runs`, with no query, for a run that has been read `with_marks`."""
    mark: Mark | None = run.mark or run.tasks_mark or own_mark(run)
    return mark


@dataclass(frozen=True)
class Spread:
    """A write: put the earliest mark among `sources`, or else `default`, on `targets`."""

    sources: list[UUID | None]
    targets: list[UUID | None]
    default: Mark | None

    @classmethod
    def between(cls, run: Run, workspace: UUID) -> "Spread":
        """For a run that may read and write any of the workspace's files."""
        return cls(
            [run.pk, run.task_id, workspace, uploads_of(workspace)], [run.pk, workspace], own_mark(run)
        )

    def apply(self) -> None:
        expose(mark_of(*self.sources) or self.default, *self.targets)


def own_mark(run: Run) -> Mark | None:
    """Return a new mark if the run itself takes in untrusted text."""
    return new_mark(by, run.created_at) if (by := _source_of(run)) else None


def _source_of(run: Run) -> str:
    trusted = "items" if run.context.get("watched", {}).get("trusted") else None
    for name, source in FROM_OUTSIDE.items():
        if name != trusted and run.context.get(name, "") != "":
            return source
    exposes = JOBS[run.kind].exposes if run.kind in JOBS else True
    return exposes(run) if callable(exposes) else f"the job {run.kind}" if exposes else ""


def is_first_hand(run: Run) -> bool:
    """Whether the run's outcome is a program's, which nothing that an exposed model wrote has reached."""
    is_a_programs = run.kind in JOBS and JOBS[run.kind].first_hand
    return is_a_programs and not (mark_of(run.pk) or has_exposed_input(run))


def has_exposed_input(run: Run) -> bool:
    return Exposure.objects.filter(pk__in=[run.pk, run.task_id or run.pk], in_input=True).exists()


def marks(field: str = "pk") -> Subquery:
    """For `annotate`: each row's own mark, or that of what this field refers to."""
    return Subquery(Exposure.objects.filter(pk=OuterRef(field)).values("mark"))
