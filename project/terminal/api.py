"""The REST API, as commands use it."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from project.api.in_process import Declined, call_view
from project.api.pagination import MAX_LIMIT

Json = dict[str, Any]


class Problem(CommandError):
    def __init__(self, detail: str, errors: dict[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.errors = errors or {"": [detail]}


class Api:
    def __init__(self, user: User) -> None:
        self.user = user

    def get(self, route: str, query: Json | None = None, /, **in_path: object) -> Any:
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

    def send(self, method: str, route: str, data: Json | None = None, /, **in_path: object) -> Any:
        given = {name: each for name, each in (data or {}).items() if each or method != "GET"}
        try:
            return call_view(self.user, method, route, given, in_path)
        except Declined as declined:
            raise Problem(str(declined), declined.errors) from None
