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
