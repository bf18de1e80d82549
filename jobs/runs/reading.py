"""Reading runs for `lifecycle`: with their users and tasks, and with the runs that they come from."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.db.models import OuterRef, Q, QuerySet, Subquery

from jobs.db.statements import Among, Statement, prepared
from jobs.models import Event, Run, Task
from jobs.runs import exposure, lineage


def stored(run_id: UUID) -> Run:
    for run in _runs([run_id]).run():
        return run
    raise Run.DoesNotExist(f"There is no run {run_id}.")


def reads_for_claims(ids: list[UUID]) -> list[Statement[Any]]:
    """Their answers are the arguments of `with_relations`."""
    return [each(ids) for each in (_runs, _principals, _tasks)]


@prepared
def _runs(ids: Any) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=Among(ids))


@prepared
def _principals(ids: Any) -> QuerySet[Any]:
    return get_user_model()._base_manager.filter(pk__in=_runs.build(ids).values("principal"))


@prepared
def _tasks(ids: Any) -> QuerySet[Task]:
    runs = _runs.build(ids)
    return Task.objects.filter(pk__in=runs.values("task").union(runs.values("charged_to"), all=True))


def with_relations(runs: list[Run], principals: list[Any], tasks: list[Task]) -> list[Run]:
    users_by_id, tasks_by_id = {each.pk: each for each in principals}, {each.pk: each for each in tasks}
    for run in runs:
        run.principal = users_by_id[run.principal_id]
        run.task = tasks_by_id.get(run.task_id) if run.task_id else None
        run.charged_to = tasks_by_id.get(run.charged_to_id) if run.charged_to_id else None
    return runs


def relatives_of(runs: Sequence[Run]) -> dict[Any, Any]:
    """Read the runs that these come from, and any children that have their keys already."""
    if not (origins := lineage.origins_of(runs)):
        return {}
    found: Iterable[Run]
    if len(runs) == 1:
        (run,) = runs
        found = _relatives_of_one(run.parent_id, run.cause_id, run.rehearses, run.key).run()
    else:
        parents, keys = {run.parent_id for run in runs}, {run.key for run in runs if run.key}
        found = _relatives_among(origins, Q(parent__in=parents, key__in=keys))
    return {each.pk: each for each in found}


def _relatives_among(origins: Any, siblings: Q) -> QuerySet[Run]:
    wanted = Q(pk__in=origins) | (siblings & ~Q(key=""))  # which is the index's condition
    last_event = Event.objects.filter(run=OuterRef("pk")).order_by("-run", "-id").values("id")[:1]
    found = exposure.with_marks(Run.objects.filter(wanted).defer("input"))
    return found.annotate(last_event=Subquery(last_event))


@prepared
def _relatives_of_one(parent: Any, cause: Any, rehearsed: Any, key: Any) -> QuerySet[Run]:
    return _relatives_among([parent, cause, rehearsed], Q(parent=parent, key=key))
