from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import models
from rest_framework import viewsets

from project.api.authentication import user_of
from project.api.filtering import owner_named

M = TypeVar("M", bound=models.Model)

METHODS = ["get", "post", "patch", "delete", "head", "options"]


class Owned:
    """`?owner=` reaches the things of a user that one may act as."""

    request: Any
    has_owners = True

    @property
    def owner(self) -> User:
        user = user_of(self.request)
        return owner_named(self.request.query_params.get("owner", user.username), user)


class NamedViewSet(Owned, viewsets.ModelViewSet[M]):
    """Things that are addressed by name."""

    lookup_field = "name"
    lookup_value_regex = "[^/]+"
    http_method_names = METHODS
