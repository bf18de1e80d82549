"""The REST API, as commands and recipes use it from within the process."""

from typing import Any

from django.contrib.auth.models import User

from project.api.support.client import call_view, cursor_after
from project.api.support.pagination import MAX_LIMIT

Json = dict[str, Any]


class Api:
    def __init__(self, user: User) -> None:
        self.user = user

    def get(self, route: str, query: Json | None = None, /, **in_path: object) -> Any:
        return self.send("GET", route, query, **in_path)

    def rows(self, route: str, query: Json | None = None, /) -> list[Json]:
        """All rows of a list, from every page."""
        query = (query or {}) | {"limit": MAX_LIMIT}
        page = self.get(route, query)
        rows: list[Json] = page["results"]
        while cursor := cursor_after(page):
            page = self.get(route, query | {"cursor": cursor})
            rows += page["results"]
        return rows

    def send(self, method: str, route: str, data: Json | None = None, /, **in_path: object) -> Any:
        given = {name: each for name, each in (data or {}).items() if each or method != "GET"}
        return call_view(self.user, method, route, given, in_path)
