from rest_framework.exceptions import Throttled
from rest_framework.request import ForcedAuthentication, Request
from rest_framework.throttling import BaseThrottle

from jobs.conf import conf
from project import rates


class PerMinute(BaseThrottle):
    """A run has an allowance of its own, so that a script gone wild cannot shut its owner out."""

    def allow_request(self, request: Request, view: object) -> bool:
        if not (
            is_internal(request) or getattr(view, "action", "") in getattr(view, "unlimited_actions", ())
        ):
            caller = request.auth or request.user
            count(f"{type(caller).__name__} {caller.pk}" if caller.pk else rates.address_of(request))
        return True


def is_internal(request: Request) -> bool:
    """A tool or a command has called the view in its own process."""
    return isinstance(request.successful_authenticator, ForcedAuthentication)


def count(caller: str) -> None:
    limit = conf.requests_per_minute
    if rates.tally().add(f"request by {caller}") > limit:
        raise TooManyRequests(limit)


class TooManyRequests(Throttled):
    def __init__(self, limit: int) -> None:
        super().__init__(detail=f"The limit is {limit:,} requests a minute (NIGHTCREW_REQUESTS_PER_MINUTE).")
        self.wait = rates.seconds_left()
