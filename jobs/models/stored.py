from typing import TypeVar

from django.db import models

from jobs.outcomes import Refused

M = TypeVar("M", bound=models.Model)


def stored_copy(thing: M) -> M | None:
    """The row that a save is about to replace. Django would bring back one that was deleted meanwhile."""
    if thing._state.adding:
        return None
    if stored := type(thing)._default_manager.filter(pk=thing.pk).first():
        return stored
    raise Refused(f"The {thing._meta.verbose_name} {thing} has been deleted.")


def has_moved(thing: models.Model, secret: str, *address: str) -> bool:
    """Whether its address has changed and its secret has not. No secret goes where it was not entered for."""
    stored = stored_copy(thing)
    return bool(stored and _changed(stored, thing, *address) and not _changed(stored, thing, secret))


def before_renaming(thing: M) -> M | None:
    """The stored row, if a save is about to give it another name or owner. Inputs refer to things by name."""
    return stored if (stored := stored_copy(thing)) and _changed(stored, thing, "name", "owner_id") else None


def _changed(stored: M, thing: M, *names: str) -> bool:
    return any(getattr(stored, name, None) != getattr(thing, name, None) for name in names)
