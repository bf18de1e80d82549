"""Errors as RFC 9457 problem details."""

import sys
import tempfile
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core import exceptions as django
from django.db import IntegrityError
from django.db.models import ProtectedError
from django.http import Http404, HttpRequest, HttpResponseBase, JsonResponse
from django.views import defaults
from rest_framework import exceptions as rest
from rest_framework.settings import api_settings

from jobs.conf import conf
from jobs.db.outages import Overloaded, is_disk_full, is_outage
from jobs.files.workspace import DiskFull, FileError, NoSuchFile, TooLarge
from jobs.outcomes import Failed, Refused

MEDIA_TYPE = "application/problem+json"
WHOLE_REQUEST = (django.NON_FIELD_ERRORS, api_settings.NON_FIELD_ERRORS_KEY)
COLLISION = "Another request changed the same thing at the same moment. Try again."
OUTAGE = "The database is not answering. Try again shortly."
OVERLOADED = "The server is too busy: no database connection came free in time. Try again shortly."
DISK_FULL = "The disk is full, so nothing can be stored. Free some space on the server, and try again."


def problem(status: int, detail: str, **members: object) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JsonResponse(body | members, status=status, content_type=MEDIA_TYPE)


def too_large(what: str, limit: int) -> str:
    return f"{what} may be {limit / 10**6:g} MB at most."


def handle(error: Exception, context: object) -> JsonResponse | None:
    match error:
        case django.ValidationError():
            return _invalid(error.message_dict if hasattr(error, "error_dict") else error.messages)
        case rest.ValidationError():
            return _invalid(error.detail)
        case FileError():
            return problem({NoSuchFile: 404, TooLarge: 413, DiskFull: 503}.get(type(error), 400), str(error))
        case django.RequestDataTooBig():
            return problem(413, too_large("A request's body", settings.DATA_UPLOAD_MAX_MEMORY_SIZE))
        case django.PermissionDenied():
            return problem(403, str(error))
        case Http404():
            return problem(404, str(error) or "Not found.")
        case Refused() | Failed():
            return problem(409, str(error))
        case ProtectedError():
            kinds = sorted({str(each._meta.verbose_name_plural) for each in error.protected_objects})
            return problem(409, f"It is still used by {' and '.join(kinds)}.")
        case IntegrityError():
            return problem(409, COLLISION)
        case rest.APIException():
            response = problem(error.status_code, str(error.detail))
            if challenge := getattr(error, "auth_header", None):
                response["WWW-Authenticate"] = challenge
            if wait := getattr(error, "wait", None):
                response["Retry-After"] = str(wait)
            return response
    return None


def _invalid(detail: Any) -> JsonResponse:
    errors: dict[str, list[str]] = {}
    for field, message in _flatten(detail, ""):
        errors.setdefault(field or "body", []).append(message)
    summary = " ".join(f"{field}: {message}" for field, messages in errors.items() for message in messages)
    return problem(400, summary, errors=errors)


def _flatten(detail: Any, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _flatten(
                inner, field if name in WHOLE_REQUEST else f"{field}.{name}".removeprefix(".")
            )
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flatten(inner, field)
    else:
        yield field, str(detail)


def unavailable(error: BaseException) -> JsonResponse | None:
    """The answer for a full disk or an absent database. SQLite may report the first as the second."""
    if is_disk_full(error) or (is_outage(error) and data_disk_is_full()):
        response = problem(503, DISK_FULL)
    elif is_outage(error):
        response = problem(503, OVERLOADED if isinstance(error, Overloaded) else OUTAGE)
    else:
        return None
    response["Retry-After"] = "2"
    return response


def data_disk_is_full() -> bool:
    """Try a write, since the free space says nothing of quotas and inodes."""
    try:
        with tempfile.TemporaryFile(dir=conf.home) as probe:
            probe.write(bytes(256_000))
    except OSError as error:
        return is_disk_full(error)
    return False


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    if isinstance(exception, django.DisallowedHost):
        return problem(400, "This server does not go by that host name. NIGHTCREW_PUBLIC_URL sets its name.")
    if isinstance(exception, django.RequestDataTooBig):
        return problem(413, too_large("A form's text", settings.DATA_UPLOAD_MAX_MEMORY_SIZE))
    return problem(400, "The request is malformed.")


def no_such_route(request: HttpRequest) -> HttpResponseBase:
    return problem(
        404, "No such route." + ("" if request.path.endswith("/") else " Routes end with a slash.")
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    is_for_a_program = request.path.startswith("/api/")
    return no_such_route(request) if is_for_a_program else defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponseBase:
    if (error := sys.exception()) and (response := unavailable(error)):  # raised in a middleware
        return response
    return problem(500, "Something went wrong. The server's log has the details.")
