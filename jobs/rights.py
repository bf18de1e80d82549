"""Whom a user may act as: themselves, their service accounts or, as a superuser, anyone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from django.db.models import Q

if TYPE_CHECKING:
    from django.contrib.auth.models import User

HOST_PERMISSION = "jobs.run_on_host"


def within_reach(user: User, path: str) -> Q:
    """A filter for the rows whose user, at `path`, is one that this user may act as."""
    if user.is_superuser:
        return Q()
    return Q(**{path: user.pk}) | Q(**{f"{path}__in": user.service_accounts.values("user")})


def may_act_as(user: User, principal: User) -> bool:
    return user.is_active and (
        user.is_superuser or user == principal or user.service_accounts.filter(user=principal).exists()
    )
