"""Reading a webhook's body, which is JSON or a form."""

import io
import json
from contextlib import suppress
from typing import Any

from django.core.exceptions import SuspiciousOperation, ValidationError
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import QueryDict
from django.http.multipartparser import MultiPartParser, MultiPartParserError

from jobs.text.storable import MAX_NESTING, require_storable, storable

URLENCODED, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def payload_of(body: bytes, content_type: str) -> Any:
    try:
        payload = storable(_read(body, content_type))
    except (ValueError, RecursionError):
        raise ValidationError(
            f"The payload is not a form, or JSON of at most {MAX_NESTING} levels."
        ) from None
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise ValidationError(f"The form cannot be read. {error}") from None
    require_storable(payload, ("payload",))
    return payload


def _read(body: bytes, content_type: str) -> Any:
    if content_type.lower().startswith(MULTIPART):
        return _multipart(body, content_type)
    # Unless it is told otherwise, curl calls JSON a form.
    is_form = content_type.lower().startswith(URLENCODED) and not body.lstrip().startswith((b"{", b"["))
    if not (is_form or body.startswith(b"payload=")):
        return json.loads(body)
    fields = _fields(dict(QueryDict(body, encoding="utf-8").lists()))
    if list(fields) == ["payload"]:  # as GitHub and Slack wrap their JSON
        with suppress(ValueError, TypeError):
            return json.loads(fields["payload"])
    return fields


def _multipart(body: bytes, content_type: str) -> dict[str, Any]:
    facts = {"CONTENT_TYPE": content_type, "CONTENT_LENGTH": len(body)}
    texts, files = MultiPartParser(facts, io.BytesIO(body), [TemporaryFileUploadHandler()], "utf-8").parse()
    values: dict[str, list[Any]] = dict(texts.lists())
    for name, uploads in files.lists():
        for file in uploads:
            with file:
                described = {"filename": file.name, "content_type": file.content_type, "size": file.size}
            values.setdefault(name, []).append(described)
    return _fields(values)


def _fields(values: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}
