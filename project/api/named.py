from typing import TypeVar

from django.contrib.auth.models import User
from django.db import models
from django.http import Http404
from rest_framework import viewsets

from project.api.authentication import user_of

M = TypeVar("M", bound=models.Model)

METHODS = ["get", "post", "patch", "delete", "head", "options"]


class NamedViewSet(viewsets.ModelViewSet[M]):
    """Things that are addressed by name. A superuser reaches another user's with `?owner=`."""

    lookup_field = "name"
    lookup_value_regex = "[^/]+"
    http_method_names = METHODS

    @property
    def owner(self) -> User:
        user = user_of(self.request)
        name = self.request.query_params.get("owner", user.username)
        if name == user.username:
            return user
        if user.is_superuser and (other := User.objects.filter(username=name).first()):
            return other
        raise Http404("No such owner.")
