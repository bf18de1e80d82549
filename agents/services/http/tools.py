"""An HTTP service's tools: one that reads, one that changes and one that deletes."""

import json
from functools import partial
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agents.catalog import NoEffect, OutcomeUnknown, ToolError, TryLater
from agents.services.http import client
from agents.services.http.kind import Http
from agents.tools.idempotency import key_for
from agents.tools.previews import Preview
from agents.tools.registry import Call
from agents.tools.services import MAY_HAVE_ACTED, said_by, verb
from jobs.models import Service
from jobs.network import asks_to_wait, is_turned_away, retry_after
from jobs.schemas import Schema
from jobs.worker import database

NO_VERDICT = (302, 502, 504, 520, 524)  # 302 often follows a success, and a gateway cannot know
DEEDS = {"POST": "Post to", "PUT": "Replace", "PATCH": "Change", "DELETE": "Delete"}

Path = Annotated[str, AfterValidator(client.checked_path), Field(description="After the base URL: /issues/7")]
Value = str | bool | int | float


class Get(Schema):
    path: Path
    query: dict[str, Value | list[Value]] | None = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        client.checked_path(_with_query(self.path, self.query))
        return self


class Send(Schema):
    method: Annotated[Literal["POST", "PUT", "PATCH"], BeforeValidator(lambda given: str(given).upper())]
    path: Path
    body: dict[str, Any] | list[Any] | None = Field(default=None, description="Sent as JSON.")

    @model_validator(mode="after")
    def _refuse_override(self) -> Self:
        if isinstance(self.body, dict) and "_method" in self.body:
            raise ValueError("The body may not override the method")
        return self


class Delete(Schema):
    path: Path


def _within(service: Service, given: dict[str, Any]) -> dict[str, Any]:
    """Answers give whole addresses, as for their next page. A grant sees only the path."""
    address = given.get("path")
    path = client.path_within(service, address) if isinstance(address, str) else None
    return given if path is None else given | {"path": path}


def _resource(given: dict[str, Any]) -> list[str]:
    path = str(given.get("path"))
    return [] if "://" in path else list(filter(None, path.partition("?")[0].split("/")))


def _preview(service: Service, call: Call, path: str, method: str = "DELETE", body: Any = None) -> Preview:
    content = "" if body is None else json.dumps(body, indent=2, ensure_ascii=False, sort_keys=True)
    request = f"{method} {client.url_for(service, path)}\n{content}".strip()
    return Preview(f"{DEEDS[method]} {path} in {service}", request, "request")


http_verb = partial(
    verb, Http, adapts=_within, exposes=False, for_subjects=True, activity="Calling {service}: {path}"
)


@http_verb(effect="read", arguments=Get)
async def get(service: Service, call: Call, path: str, query: Any) -> str:
    """Read from the service {service} with GET. Its key is added for you."""
    return await _call(service, call, "GET", _with_query(path, query))


@http_verb(effect="mutate", arguments=Send, preview=_preview, changes=_resource)
async def send(service: Service, call: Call, method: str, path: str, body: Any) -> str:
    """Change something in the service {service}. Its key is added for you."""
    return await _call(service, call, method, path, body)


@http_verb(effect="destructive", arguments=Delete, preview=_preview, changes=_resource)
async def delete(service: Service, call: Call, path: str) -> str:
    """Delete something in the service {service}, for good. Its key is added for you."""
    return await _call(service, call, "DELETE", path)


def _with_query(path: str, query: dict[str, Any] | None) -> str:
    pairs = [
        (name, each if isinstance(each, str) else json.dumps(each))
        for name, value in (query or {}).items()
        for each in (value if isinstance(value, list) else [value])
    ]
    return f"{path}{'&' if '?' in path else '?'}{urlencode(pairs)}" if pairs else path


async def _call(service: Service, call: Call, method: str, path: str, body: Any = None) -> str:
    is_change = method != "GET"
    key = await database.query(key_for, call.attempt.run, call.key, [method, path, body]) if is_change else ""
    try:
        answer = await client.call(service, method, path, body, key, call.before_sending)
    except client.Unanswered as error:
        if not error.was_sent:
            raise TryLater(str(error)) from None
        raise (OutcomeUnknown(f"{error} {MAY_HAVE_ACTED}") if is_change else ToolError(error)) from None
    text = said_by(service, call, answer.text)
    if answer.status < 300 or (is_change and answer.status == 303):  # which says where to see the outcome
        return text
    remark = " Its redirect was not followed." if answer.status < 400 else ""
    problem = f"{service} answered HTTP {answer.status}.{remark}"
    if asks_to_wait(answer.status, answer.headers):
        raise TryLater(f"{problem}\n{text}", retry_after(answer.headers))
    if is_change and answer.status in NO_VERDICT:
        raise OutcomeUnknown(f"{problem} {MAY_HAVE_ACTED}\n{text}")
    raise (NoEffect if is_turned_away(answer.status) else ToolError)(f"{problem}\n{text}")
