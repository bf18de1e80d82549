from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from jobs.conf import conf
from project import rates


class PerMinute(BaseThrottle):
    """Limits each caller's requests. A run is counted apart, so that it cannot use up its owner's limit."""

    def allow_request(self, request: Request, view: object) -> bool:
        if not (
            is_internal(request) or getattr(view, "action", "") in getattr(view, "unlimited_actions", ())
        ):
            caller = request.auth or request.user
            count(f"{type(caller).__name__} {caller.pk}" if caller.pk else rates.address_of(request))
        return True


def is_internal(request: Request) -> bool:
    """Whether a tool or a command called the view in its own process, without HTTP."""
    return hasattr(request, "internal_caller")


def count(caller: str) -> None:
    limit = conf.requests_per_minute
    if rates.tally().add(f"request by {caller}") > limit:
        raise TooManyRequests(limit)


class TooManyRequests(Throttled):
    def __init__(self, limit: int) -> None:
        super().__init__(detail=f"The limit is {limit:,} requests a minute (NIGHTCREW_REQUESTS_PER_MINUTE).")
        self.wait = rates.seconds_left()
