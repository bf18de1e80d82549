"""Walking a run's tree: its children, and theirs. Mind that a map may have a million children."""

from collections.abc import Iterable
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet

from jobs.models import Run
from jobs.models.run import RunQuerySet

Row = TypeVar("Row", bound=Any)

IDS_A_QUERY = 5000


def descendants(
    roots: Iterable[UUID], rows: QuerySet[Run, Row], *, most: int | None = None, into_maps: bool = True
) -> list[Row]:
    """Return those of `rows` that are below the roots, a level at a time. Each needs `pk` and `kind`.

    A recursive query would be shorter, but one large map makes PostgreSQL scan the table for every tree.
    """
    found: list[Row] = []
    level = list(roots)
    seen = set(level)  # one root may be below another
    while level and len(found) != most:
        parents, level = level[:IDS_A_QUERY], level[IDS_A_QUERY:]
        children = list(rows.filter(parent__in=parents)[: None if most is None else most - len(found)])
        found += children
        level += [each.pk for each in children if each.pk not in seen and (into_maps or each.kind != "map")]
    return found


def tree_of(roots: QuerySet[Run]) -> RunQuerySet:
    """The roots and their descendants. They are named by their parents, so the query stays short."""
    ids = list(roots.values_list("pk", flat=True))
    rows = Run.objects.values_list("pk", "kind", "parent", named=True)
    below = descendants(ids, rows)
    return Run.objects.filter(Q(pk__in=ids) | Q(parent__in={each.parent for each in below}))


def within(root: UUID, runs: QuerySet[Run]) -> list[UUID]:
    """Return those of `runs` that are the root or below it, in their order.

    It searches upwards from them, so it takes no longer in a large tree.
    """
    parents: dict[Any, Any] = dict(runs.values_list("pk", "parent"))
    candidates = list(parents)
    while unknown := set(parents.values()) - parents.keys() - {None, root}:
        above = Run.objects.filter(pk__in=unknown).values_list("pk", "parent")
        parents |= dict.fromkeys(unknown) | dict(above)

    def is_within(run: UUID | None) -> bool:
        while run not in (None, root):
            run = parents[run]
        return run == root

    return list(filter(is_within, candidates))


def live_descendants(run: Run) -> list[UUID]:
    """Oldest first. They may be below runs that have ended."""
    live = Run.objects.live().filter(guard=run.guard).exclude(parent=None).exclude(pk=run.pk)
    return within(run.pk, live.order_by("created_at"))
