"""A request's body: JSON, a form, a form with files, or one file."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp.helpers import content_disposition_header

from agents.services.files import File
from jobs.models import Service

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


@dataclass(frozen=True)
class Body:
    content: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def declared_type(service: Service) -> str:
    """The Content-Type among the service's headers, which says how it takes a `body`."""
    return next(
        (value.strip() for name, value in service.secrets.items() if name.lower() == "content-type"), ""
    )


def takes_forms(service: Service) -> bool:
    return declared_type(service).lower().startswith((FORM, MULTIPART))


async def as_declared(service: Service, body: Any) -> Body:
    if body is None:
        return Body()
    if takes_forms(service):
        return await as_form(service, body)
    return Body(json.dumps(body).encode(), {"Content-Type": declared_type(service) or "application/json"})


async def as_form(service: Service, form: dict[str, Any], files: Sequence[tuple[str, File]] = ()) -> Body:
    if not (files or declared_type(service).lower().startswith(MULTIPART)):
        return Body(urlencode(list(pairs_of(form))).encode(), {"Content-Type": FORM})
    parts = aiohttp.FormData(list(pairs_of(form)), quote_fields=False, default_to_multipart=True)
    for name, file in files:
        parts.add_field(name, io.BytesIO(file.content), filename=file.name, content_type=file.content_type)
    whole = parts()
    return Body(await whole.as_bytes(), {"Content-Type": whole.content_type})


def as_file(file: File) -> Body:
    disposition = content_disposition_header("attachment", filename=file.name)
    return Body(file.content, {"Content-Type": file.content_type, "Content-Disposition": disposition})


def pairs_of(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """A list repeats its name, and what is nested is named as Rails, PHP and Stripe read it: items[0][id]."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from pairs_of(inner, f"{name}[{key}]" if name else key)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from pairs_of(inner, f"{name}[{index}]" if isinstance(inner, dict | list) else name)
    else:
        yield name, value if isinstance(value, str) else "" if value is None else json.dumps(value)
