from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import models
from django.http import Http404
from rest_framework import viewsets

from jobs.rights import may_act_as
from project.api.authentication import user_of

M = TypeVar("M", bound=models.Model)

METHODS = ["get", "post", "patch", "delete", "head", "options"]


class Owned:
    """`?owner=` reaches the things of a user that one may act as."""

    request: Any
    has_owners = True

    @property
    def owner(self) -> User:
        user = user_of(self.request)
        name = self.request.query_params.get("owner", user.username)
        if name == user.username:
            return user
        if (other := User.objects.filter(username=name).first()) and may_act_as(user, other):
            return other
        raise Http404("No such owner.")


class NamedViewSet(Owned, viewsets.ModelViewSet[M]):
    """Things that are addressed by name."""

    lookup_field = "name"
    lookup_value_regex = "[^/]+"
    http_method_names = METHODS
