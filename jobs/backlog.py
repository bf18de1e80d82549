"""The limit on one user's queued runs. Chat turns are counted apart, so a backlog stops no chat."""

from django.conf import settings

from jobs import rows
from jobs.outcomes import Refused

ONE_TOO_MANY = """SELECT 1 FROM jobs_run WHERE status = 'queued' AND principal_id = %s AND attended = %s
    LIMIT 1 OFFSET %s"""


def has_room(principal_id: int, attended: bool = False, count: int = 1) -> bool:
    most = settings.MAX_QUEUED - count
    return most >= 0 and not rows.execute(ONE_TOO_MANY, [principal_id, attended, most])


def require_room(principal_id: int, attended: bool = False) -> None:
    if not has_room(principal_id, attended):
        raise Refused(
            f"{settings.MAX_QUEUED:,} of this user's runs are queued, which is NIGHTCREW_MAX_QUEUED."
        )
