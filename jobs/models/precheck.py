"""The schema of a task's precheck."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from django.core.exceptions import PermissionDenied, ValidationError
from pydantic import Field

from jobs.network import validate_public_url
from jobs.rights import HOST_PERMISSION
from jobs.schemas import Schema, field_errors, parse

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class Precheck(Schema):
    """A cheap look at whether a task has anything to do."""

    url: str | None = None
    argv: list[str] | None = Field(default=None, min_length=1)
    cwd: str | None = None

    @classmethod
    def read(cls, value: object, principal: User) -> Self | None:
        if value is None:
            return None
        precheck = parse(cls, value, "precheck")
        if bool(precheck.url) == bool(precheck.argv):
            raise ValidationError({"precheck": "Give either url or argv."})
        if precheck.argv and not principal.has_perm(HOST_PERMISSION):
            raise PermissionDenied(f"A precheck with argv needs the permission {HOST_PERMISSION}.")
        if precheck.url:
            with field_errors("precheck", "url"):
                validate_public_url(precheck.url)
        return precheck
