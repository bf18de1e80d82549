"""The project's user model, which may be its own, with another field for the name and another type of id."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.contrib.auth import get_user_model

if TYPE_CHECKING:
    from django.contrib.auth.models import User

USERNAME: str = get_user_model().USERNAME_FIELD


def user_named(name: str) -> User | None:
    return get_user_model()._default_manager.filter(**{USERNAME: name}).first()


def fresh_user(pk: Any) -> User:
    """Read afresh, since a user object remembers its permissions."""
    return get_user_model()._default_manager.get(pk=pk)
