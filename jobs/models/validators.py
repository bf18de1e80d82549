"""Checks that several models share."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, TypeVar

from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone

from jobs.outcomes import Refused
from jobs.rights import reaches_everyone

M = TypeVar("M", bound=models.Model)

validate_name = RegexValidator(
    r"\A\w[\w.-]*\Z", "Use letters, digits, '_', '.' and '-', and begin with a letter or a digit."
)


class UniquelyNamed(models.Model):
    """A model whose `name` is unique for each `owner`. A clash is reported as an error on `name`."""

    class Meta:
        abstract = True

    def validate_constraints(self: Any, exclude: Collection[str] | None = None) -> None:
        # Django skips a constraint if a form leaves out one of its fields, such as a read-only owner.
        skipped = set(exclude or ())
        if "name" not in skipped and not ("owner" in skipped and self._state.adding):
            namesakes = type(self).objects.filter(owner=self.owner_id, name=self.name)
            if namesakes.exclude(pk=self.pk).exists():
                raise ValidationError({"name": "This name is taken."})
        super().validate_constraints(skipped | {"name"})


def validate_username(name: str) -> None:
    if name != AbstractBaseUser.normalize_username(name) or not name.strip("."):
        raise ValidationError("No login form or address could give this name.")


def validate_future(moment: datetime) -> None:
    if not (moment > timezone.now() and moment.year < 3000):
        raise ValidationError("That time has passed, or is after the year 2999.")


def between(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class InUse(Refused):
    """A task or an agent depends on something. Its name is told only to its owner and to superusers."""

    def __init__(self, thing: str, by: Any) -> None:
        self.owner, kind = by.owner, by._meta.verbose_name
        whose = f"{self.owner}'s" if self.owner else "the shared"
        self.in_full = f"{thing} is used by {whose} {kind} {by}. Change that first."
        super().__init__(f"{thing} is used by another user's {kind}. Ask a superuser.")

    def told_to(self, user: Any) -> Refused:
        return Refused(self.in_full) if self.owner in (None, user) or reaches_everyone(user) else self


def stored_copy(instance: M) -> M | None:
    """Return the stored row, or None if new. Refuse if it was deleted, since a save would recreate it."""
    if instance._state.adding:
        return None
    if stored := type(instance)._default_manager.filter(pk=instance.pk).first():
        return stored
    raise Refused(f"The {instance._meta.verbose_name} {instance} has been deleted.")


def has_moved(instance: models.Model, secret: str, *address: str) -> bool:
    """Whether a save would point an unchanged secret at a new address. Such a secret must be cleared."""
    stored = stored_copy(instance)
    return bool(stored and _changed(stored, instance, *address) and not _changed(stored, instance, secret))


def before_renaming(instance: M) -> M | None:
    """The stored row, if a save would change its name or owner. Task inputs refer to rows by name."""
    return (
        stored
        if (stored := stored_copy(instance)) and _changed(stored, instance, "name", "owner_id")
        else None
    )


def _changed(stored: M, instance: M, *names: str) -> bool:
    return any(getattr(stored, name, None) != getattr(instance, name, None) for name in names)
