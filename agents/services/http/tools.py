"""An HTTP service's tools. Forms and files have one of their own, which no grant for JSON bodies covers."""

import asyncio
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from agents.catalog import NoEffect, OutcomeUnknown, ToolError, TryLater
from agents.isolation.readers import Unreadable
from agents.services.files import MAX_FILES, pin_files, pinned_files
from agents.services.http import bodies, client, descriptions, paths
from agents.services.http.answers import ServiceResponse
from agents.services.http.effects import effect_of
from agents.services.http.kind import Http
from agents.tools.downloads import SAVED, save_download
from agents.tools.idempotency import key_for
from agents.tools.registry import Call, Output, Pin, Preview
from agents.tools.services import MAY_HAVE_ACTED, expose_to, said_by, verb
from jobs.models import Service
from jobs.network import MAX_BYTES, asks_to_wait, is_turned_away, retry_after
from jobs.rights import Effect
from jobs.schemas import Schema, Text

NO_VERDICT = (302, 502, 504, 520, 524)  # 302 often follows a success, and a gateway cannot know
DEEDS = {"GET": "Call", "POST": "Post to", "PUT": "Replace", "PATCH": "Change", "DELETE": "Delete"}
MAX_SELECTED_BYTES = 25_000_000
START_OF_A_FILE = 2000  # characters that are shown of a text that is saved


def _compiled(expression: str | None) -> str | None:
    import jmespath

    try:
        return expression if expression and jmespath.compile(expression) else None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Is not JMESPath: {' '.join(str(error).split())[:300]}") from None


Path = Annotated[str, AfterValidator(paths.checked_path), Field(description="After the base URL: /issues/7")]
Select = Annotated[
    Annotated[str, Field(max_length=2000)] | None,
    AfterValidator(_compiled),
    Field(description="JMESPath, for a part of a large answer: items[].{id: id, title: title}"),
]
Upper = BeforeValidator(lambda given: str(given).upper())
Value = str | bool | int | float
AS_AN_OBJECT = WithJsonSchema(
    {"type": "object", "additionalProperties": True}
)  # in a fifth of the characters


class Get(Schema):
    path: Path
    query: Annotated[dict[str, Value | list[Value]], AS_AN_OBJECT] | None = None
    select: Select = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        paths.checked_path(_with_query(self.path, self.query))
        return self


class Send(Schema):
    method: Annotated[Literal["POST", "PUT", "PATCH", "GET"], Upper]
    path: Path
    body: dict[str, Any] | list[Any] | None = Field(default=None, description="Sent as JSON.")
    select: Select = None

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if isinstance(self.body, dict) and "_method" in self.body:
            raise ValueError("The body may not override the method")
        if self.method == "GET" and self.body:
            raise ValueError("A GET has no body")
        return self


class Submit(Schema):
    method: Annotated[Literal["POST", "PUT", "PATCH"], Upper]
    path: Path
    form: dict[str, Any] | None = None
    files: dict[Text, Text | list[Text]] | None = Field(default=None, description="By field, as multipart.")
    file: str | None = Field(default=None, description="Sent alone, as the whole body.")

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.file and (self.form or self.files):
            raise ValueError("Give `file` alone, or `files` with the form")
        if len(_attached(self.files, self.file)) > MAX_FILES:
            raise ValueError(f"One call may send {MAX_FILES} files at most")
        if problem := _fault_in_fields([*dict(bodies.pairs_of(self.form or {})), *(self.files or ())]):
            raise ValueError(problem)
        return self


class Delete(Schema):
    path: Path


def _fault_in_fields(names: Iterable[str]) -> str:
    for name in names:
        if paths.overrides_method(f"{name}="):
            return "The form may not override the method"
        if not name or re.search(r'[\x00-\x1f\x7f"\\]', name):
            return f"{name[:100]!r} cannot be the name of a field"
    return ""


def _attached(files: dict[str, Any] | None, file: str | None) -> list[tuple[str, str]]:
    return [("", file)] if file else list(bodies.pairs_of(files or {}))


def _within(service: Service, given: dict[str, Any]) -> dict[str, Any]:
    """Answers give whole addresses, as for their next page. A grant sees only the path."""
    address = given.get("path")
    path = paths.path_within(service, address) if isinstance(address, str) else None
    return given if path is None else given | {"path": path}


def _resource(given: dict[str, Any]) -> list[str]:
    path = str(given.get("path"))
    return [] if "://" in path else list(filter(None, path.partition("?")[0].split("/")))


def _preview(
    service: Service, call: Call, path: str, method: str = "DELETE", body: Any = None, **_: Any
) -> Preview:
    content = "" if body is None else json.dumps(body, indent=2, ensure_ascii=False, sort_keys=True)
    request = f"{method} {paths.url_for(service, path)}\n{content}".strip()
    summary = descriptions.summary_of(service, call.principal, method, path).removesuffix(".")
    title = f"{summary}: {path} in {service}" if summary else f"{DEEDS[method]} {path} in {service}"
    name = _name_in(body)
    return Preview(f"{title} (“{name[:60]}”)" if name else title, request, "request")


def _name_in(body: Any) -> str:
    """What tells one new thing from the next. Some APIs wrap it: {"ticket": {"subject": ...}}."""
    holders = (
        [each for each in (body, *body.values()) if isinstance(each, dict)] if isinstance(body, dict) else []
    )
    names = (each.get(key) for each in holders for key in ("title", "subject", "name", "summary"))
    return next((each.strip() for each in names if isinstance(each, str)), "")


def _preview_of_form(service: Service, call: Call, method: str, path: str, form: Any, **_: Any) -> Preview:
    preview, files = _preview(service, call, path, method, form or None), pinned_files(call)
    if not files:
        return replace(preview, fields=[("Sent as", "a form")])
    rows = [[each.field, each.path, each.content_type, f"{each.size:,}", each.sha256[:16]] for each in files]
    what = files[0].name if len(files) == 1 else f"{len(files)} files"
    return replace(
        preview,
        title=f"Upload {what} to {path} in {service}",
        fields=[("Sent as", "a form with files" if files[0].field else "one file")],
        rows=[["Field", "File", "Type", "Bytes", "SHA-256"], *rows],
    )


def _effect_of_send(service: Service, method: str, path: str, body: Any, **_: Any) -> Effect:
    if body is not None and bodies.takes_forms(service):
        is_object = isinstance(body, dict)
        if problem := _fault_in_fields(dict(bodies.pairs_of(body))) if is_object else "Give an object":
            raise ValidationError(f"{service} takes its body as a form. {problem}.")
    effect = effect_of(service, method, path, body)
    if method == "GET" and effect == "read":  # an agent may have been given no tool that reads
        raise ValidationError("Use POST, PUT or PATCH. GET is only for a path on which it changes something.")
    return effect


def _effect_of_submit(service: Service, method: str, path: str, form: Any, files: Any, file: Any) -> Effect:
    """Nothing in a file is looked at, so to send one is never a read."""
    effect = effect_of(service, method, path, form)
    return "mutate" if effect == "read" and (files or file) else effect


async def _pin(service: Service, call: Call, files: Any, file: str | None, **_: Any) -> Pin:
    return await pin_files(call, _attached(files, file))


http_verb = partial(
    verb, Http, adapts=_within, exposes=False, for_subjects=True, activity="Calling {service}: {path}"
)


@verb(
    Http,
    effect="read",
    applies=lambda service: bool(service.options.openapi),
    for_subjects=True,
    activity="Looking up {query} in {service}",
)
async def find(service: Service, call: Call, query: Text) -> str:
    """Find operations of the service {service} by a few words, with their paths and parameters."""
    description = await descriptions.description_of(service, call.principal)
    return await asyncio.to_thread(descriptions.search, service, description, query)


@http_verb(effect="read", arguments=Get)
async def get(service: Service, call: Call, path: str, query: Any, select: str | None) -> Output:
    """Read from the service {service} with GET. Its key is added for you."""
    if effect_of(service, "GET", path := _with_query(path, query)) != "read":
        raise NoEffect(f"It was not sent, since it changes something. Use http__{service}__send for it.")
    return await _call(service, call, client.Request("GET", path), select=select)


@http_verb(effect="mutate", effect_of=_effect_of_send, arguments=Send, preview=_preview, changes=_resource)
async def send(service: Service, call: Call, method: str, path: str, body: Any, select: str | None) -> Output:
    """Change something in the service {service}, or query it by POST. Its key is added for you."""
    request = client.Request(
        method, path, await bodies.as_declared(service, None if method == "GET" else body)
    )
    if effect_of(service, method, path, body) != "read":
        request = await _with_key(call, request, body)
    return await _call(service, call, request, select)


@http_verb(
    effect="mutate",
    effect_of=_effect_of_submit,
    arguments=Submit,
    pin=_pin,
    fixed=["files", "file"],
    preview=_preview_of_form,
    changes=_resource,
)
async def submit(
    service: Service, call: Call, method: str, path: str, form: Any, files: Any, file: Any
) -> Output:
    """Send a form to the service {service}, or upload files by their paths in the workspace."""
    pinned = pinned_files(call)
    parts = [(each.field, await asyncio.to_thread(each.read, call.conversation.files)) for each in pinned]
    if parts:  # the answer may quote them
        call.provenance.mark = call.provenance.mark or call.files_mark
    body = bodies.as_file(parts[0][1]) if file else await bodies.as_form(service, form or {}, parts)
    request = client.Request(method, path, body)
    if _effect_of_submit(service, method, path, form, files, file) != "read":
        request = await _with_key(call, request, [form, [each.sha256 for each in pinned]])
    return await _call(service, call, request)


@http_verb(effect="destructive", arguments=Delete, preview=_preview, changes=_resource)
async def delete(service: Service, call: Call, path: str) -> Output:
    """Delete something in the service {service}, for good. Its key is added for you."""
    return await _call(service, call, await _with_key(call, client.Request("DELETE", path), None))


def _with_query(path: str, query: dict[str, Any] | None) -> str:
    pairs = list(bodies.pairs_of(query or {}))
    return f"{path}{'&' if '?' in path else '?'}{urlencode(pairs)}" if pairs else path


async def _with_key(call: Call, request: client.Request, content: Any) -> client.Request:
    identity = [request.method, request.path, content]
    return replace(request, key=await key_for(call, identity))


async def _call(service: Service, call: Call, request: client.Request, select: str | None = None) -> Output:
    is_change, request = (
        bool(request.key),
        replace(request, longest_text=MAX_SELECTED_BYTES if select else MAX_BYTES),
    )
    try:
        answer = await client.call(service, call.principal, request, call.before_sending)
    except client.Unanswered as error:
        if not error.was_sent:
            raise TryLater(str(error)) from None
        raise (OutcomeUnknown(f"{error} {MAY_HAVE_ACTED}") if is_change else ToolError(error)) from None
    text = await _described(service, call, answer, select)
    if answer.status < 300 or (is_change and answer.status == 303):  # which says where to see the outcome
        return Output(text, {SAVED: True} if answer.file else {})
    remark = " Its redirect was not followed." if answer.status < 400 else ""
    problem = f"{service} answered HTTP {answer.status}.{remark}"
    if asks_to_wait(answer.status, answer.headers):
        raise TryLater(f"{problem}\n{text}", retry_after(answer.headers))
    if is_change and answer.status in NO_VERDICT:
        raise OutcomeUnknown(f"{problem} {MAY_HAVE_ACTED}\n{text}")
    raise (NoEffect if is_turned_away(answer.status) else ToolError)(f"{problem}\n{text}")


async def _described(service: Service, call: Call, answer: ServiceResponse, select: str | None) -> str:
    body, notes = answer.text, [f"[{answer.remark}]"] if answer.remark else []
    if file := answer.file:
        expose_to(service, call)
        notes.append(await save_download(call, file.name, file.content_type, file.content))
        body = body if len(body) <= call.room // 2 else f"{body[:START_OF_A_FILE]}…"
    if select and answer.text and answer.status < 300:
        try:
            body = await answer.selected(select)
        except Unreadable as reason:  # not an error, or the model would make a change again
            notes.append(f"[`select` was not applied: the answer {reason}.]")
    return said_by(service, call, "\n".join([answer.head, *notes, "", body]).strip())
