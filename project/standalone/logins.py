"""Logins, with a limit on guessing."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from jobs.conf import conf
from project import rates

# A name may fail more often than an address, so that one guesser cannot lock its user out.
ADDRESSES_A_NAME = 5


class LimitedBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **_: Any
    ) -> Any:
        """Count the attempt first, so that parallel guesses are limited too. A right one is uncounted."""
        limits = _limits(request, username) if request else {}
        if any(rates.tally().add(name) > limit for name, limit in limits.items()):
            raise ValidationError(f"Too many failed logins. Try again in {rates.seconds_left()} seconds.")
        if user := super().authenticate(request, username, password):
            for name in limits:
                rates.tally().add(name, -1)
        return user


def _limits(request: HttpRequest, username: str | None) -> dict[str, int]:
    return {
        f"login from {rates.address_of(request)}": conf.logins_per_minute,
        f"login as {username}": conf.logins_per_minute * ADDRESSES_A_NAME,
    }
