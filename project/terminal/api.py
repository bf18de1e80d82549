"""The REST API with no server: its own views, called as a user, so that rules and rights are the same."""

import json
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.urls import NoReverseMatch, resolve, reverse
from rest_framework.test import APIRequestFactory, force_authenticate

from project.api.pagination import MAX_LIMIT

Json = dict[str, Any]


class Problem(CommandError):
    def __init__(self, detail: str, errors: dict[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.errors = errors or {"": [detail]}


class Api:
    def __init__(self, user: User) -> None:
        self.user = user

    def get(self, route: str, query: Json | None = None, /, **in_path: object) -> Json:
        return self.send("GET", route, query, **in_path)

    def rows(self, route: str, query: Json | None = None, /) -> list[Json]:
        """Of every page."""
        query = (query or {}) | {"limit": MAX_LIMIT}
        page = self.get(route, query)
        rows: list[Json] = page["results"]
        while page["next"]:
            page = self.get(route, parse_qs(urlsplit(page["next"]).query))
            rows += page["results"]
        return rows

    def send(self, method: str, route: str, data: Json | None = None, /, **in_path: object) -> Json:
        try:
            path = reverse(route, kwargs=in_path)
        except NoReverseMatch:
            raise Problem(f"Not found: {', '.join(map(repr, in_path.values()))}.") from None
        factory = APIRequestFactory(SERVER_NAME="localhost")
        if method == "GET":
            request = factory.get(path, {name: each for name, each in (data or {}).items() if each})
        else:
            request = factory.generic(method, path, json.dumps(data or {}), "application/json")
        force_authenticate(request, self.user)
        view = resolve(unquote(path))
        return _answer(view.func(request, *view.args, **view.kwargs))


def _answer(response: Any) -> Json:
    answer: Json = json.loads((response.render() if hasattr(response, "render") else response).content)
    if response.status_code >= 400:
        raise Problem(answer["detail"], answer.get("errors"))
    return answer
