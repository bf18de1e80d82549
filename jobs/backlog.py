"""The limit on one user's queued runs. Chat turns are counted apart, so a backlog stops no chat."""

from django.conf import settings

from jobs import rows
from jobs.outcomes import Refused

ONE_TOO_MANY = """SELECT 1 FROM jobs_run WHERE status = 'queued' AND principal_id = %s AND attended = %s
    LIMIT 1 OFFSET %s"""


def require_room(principal_id: int, attended: bool = False) -> None:
    if rows.execute(ONE_TOO_MANY, [principal_id, attended, settings.MAX_QUEUED - 1]):
        raise Refused(
            f"{settings.MAX_QUEUED:,} of this user's runs are queued, which is NIGHTCREW_MAX_QUEUED."
        )
