"""A user's queued runs, and the limit on them. Chat turns are counted apart, so a backlog stops no chat."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.conf import settings

from jobs import rows
from jobs.models import Run
from jobs.outcomes import Refused

# Ranges, so that only one index has this order. Given equalities, PostgreSQL may go through a user's
# ended runs, oldest first, whenever its statistics are from a time when most were queued.
QUEUED = """FROM jobs_run WHERE status = 'queued' AND principal_id BETWEEN %s AND %s
    AND attended BETWEEN %s AND %s"""
IN_ORDER = "ORDER BY principal_id, attended, created_at"


class BacklogFull(Refused):
    pass


def oldest_claimable(
    principal_id: int, attended: bool, count: int, not_needing: Collection[str]
) -> list[tuple[UUID, str, str, datetime | None]]:
    """Each one's id, its kind, what it needs and when it was published."""
    runs = Run.objects.claimable().filter(
        principal__pk__range=(principal_id, principal_id), attended__range=(attended, attended)
    )
    in_order = runs.exclude(needs__in=not_needing).order_by("principal_id", "attended", "created_at")
    return list(in_order.values_list("pk", "kind", "needs", "published_at")[:count])


def has_room(principal_id: int, attended: bool = False, count: int = 1) -> bool:
    most, sql = settings.MAX_QUEUED - count, f"SELECT 1 {QUEUED} {IN_ORDER} LIMIT 1 OFFSET %s"
    return most >= 0 and not rows.execute(sql, [principal_id, principal_id, attended, attended, most])


def require_room(principal_id: int, attended: bool = False) -> None:
    if not has_room(principal_id, attended):
        raise BacklogFull(
            f"{settings.MAX_QUEUED:,} of this user's runs are queued, which is NIGHTCREW_MAX_QUEUED."
        )
