"""The REST API with no server: its own views, called as a user, so that rules and rights are the same."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from django.contrib.auth.models import User
from django.urls import NoReverseMatch, resolve, reverse

Fields = Mapping[str, Any]


class Declined(Exception):
    def __init__(self, detail: str, errors: dict[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.errors = errors or {"": [detail]}


def call_view(user: User, method: str, route: str, data: Fields, in_path: Fields, auth: Any = None) -> Any:
    """The answer's JSON or text. `data` is the query of a GET, and otherwise the body."""
    from rest_framework.test import APIRequestFactory, force_authenticate  # slow to import

    path, factory = _path(route, in_path), APIRequestFactory(SERVER_NAME="localhost")
    if method == "GET":
        request = factory.get(path, data)
    else:
        request = factory.generic(method, path, json.dumps(data), "application/json")
    force_authenticate(request, user, auth)
    view = resolve(unquote(path))
    return _answer(view.func(request, *view.args, **view.kwargs))


def cursor_after(page: Fields) -> str | None:
    return next(iter(parse_qs(urlsplit(page["next"] or "").query).get("cursor", [])), None)


def _path(route: str, in_path: Fields) -> str:
    try:
        return reverse(route, kwargs=dict(in_path))
    except NoReverseMatch:
        raise Declined(f"Not found: {', '.join(repr(str(each)) for each in in_path.values())}.") from None


def _answer(response: Any) -> Any:
    content = (response.render() if hasattr(response, "render") else response).content
    is_json = content and "json" in response["Content-Type"]
    answer = json.loads(content) if is_json else content.decode(errors="replace")
    if response.status_code >= 400:
        problem = answer if isinstance(answer, dict) else {}
        raise Declined(str(problem.get("detail", answer)), problem.get("errors"))
    return answer
