"""A workspace's files, by way of its conversation, its run or its task."""

import asyncio
import mimetypes
import os
from collections.abc import AsyncIterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, re_path
from django.utils.http import content_disposition_header
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.search.index import Index
from jobs.files import uploads
from jobs.files.workspace import Workspace
from project.api.auth.throttles import is_internal
from project.api.openapi.operations import extend_schema
from project.api.support import subjects
from project.api.support.filters import refuse_unknown_filters
from project.api.support.pagination import NewestFirst, link_to
from project.api.support.serializers import DateTimeField
from project.api.support.streams import Stream
from project.api.support.viewer import download_headers, is_navigation, is_page, viewer
from project.api.views import Negotiation

TEXT = "text/plain; charset=utf-8"
MAX_VIEWED_BYTES = 20_000_000  # a larger page is downloaded
BYTES = {"application/octet-stream": bytes}


class FileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    size = serializers.IntegerField()
    modified_at = DateTimeField()


class TrustSerializer(serializers.Serializer[Any]):
    trusted = serializers.BooleanField(
        default=False, help_text="No stranger wrote it, so it exposes nothing."
    )

    @classmethod
    def is_asked(cls, request: Request) -> bool:
        serializer = cls(data=request.query_params)
        serializer.is_valid(raise_exception=True)
        if (trusted := bool(serializer.validated_data["trusted"])) and subjects.confining(request):
            raise PermissionDenied("A subject cannot mark an upload as trusted.")
        return trusted


class AcceptAnything(Negotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class FilesMixin:
    """For a view set whose things have a workspace."""

    lookup_field: str

    def workspace(self) -> Workspace:
        raise NotImplementedError

    def store(self, request: Request, path: str, trusted: bool) -> bool:
        """Write the request's body there, and return whether the file is new."""
        workspace = self.workspace()
        if subjects.confining(request):
            subjects.require_room_for_upload(request, workspace)
        return uploads.store(workspace, path, request, trusted)

    def remove(self, request: Request, path: str) -> None:
        real = (workspace := self.workspace()).real_path(path, follow=False)
        uploads.remove(workspace, path)
        Index(workspace).forget(real)

    @classmethod
    def file_routes(cls: Any, prefix: str) -> list[URLPattern]:
        """The router would end a file's path with a slash."""
        base = f"^{prefix}/(?P<{cls.lookup_field}>[^/]+)/files/"
        actions = {"get": "download", "put": "upload", "delete": "delete_file"}
        options = {
            "content_negotiation_class": AcceptAnything,
            "http_method_names": [*actions, "head", "options"],
        }
        return [
            re_path(f"{base}$", cls.as_view({"get": "list_files"}, detail=True), name=f"{prefix}-files"),
            re_path(f"{base}(?P<path>.+)$", cls.as_view(actions, detail=True, **options)),
        ]

    @extend_schema(responses=FileSerializer(many=True), filters=False)
    def list_files(self, request: Request, **_: str) -> Response:
        """List the files of its workspace."""
        refuse_unknown_filters(request)
        limit, after = NewestFirst().get_page_size(request), request.query_params.get("cursor", "")
        files = self.workspace().files(after, limit + 1)
        following = link_to(request, files[limit - 1].path) if files[limit:] else None
        return Response({"results": FileSerializer(files[:limit], many=True).data, "next": following})

    @extend_schema(responses={(200, "application/octet-stream"): bytes, (200, "*/*"): bytes})
    def download(self, request: Request, path: str, **_: str) -> HttpResponseBase:
        """Get a file's bytes."""
        return serve(request, self.workspace().open(path), path)

    @extend_schema(request=BYTES, responses={200: None, 201: None}, parameters=[TrustSerializer])
    def upload(self, request: Request, path: str, **_: str) -> Response:
        """Write a file, whose bytes are the body."""
        if request.content_type.startswith("multipart/"):
            raise ValidationError("Send the file's bytes as the body, not in a form.")
        return Response(status=201 if self.store(request, path, TrustSerializer.is_asked(request)) else 200)

    @extend_schema(responses={204: None})
    def delete_file(self, request: Request, path: str, **_: str) -> Response:
        """Delete a file or a folder."""
        self.remove(request, path)
        return Response(status=204)


def serve_text(request: Request, path: Path) -> HttpResponseBase:
    """Serve a log, or an empty body if there is none yet. An in-process request gets it unstreamed."""
    try:
        if is_internal(request):
            return HttpResponse(path.read_bytes(), TEXT)
        return serve(request, path.open("rb"), "log.txt")
    except FileNotFoundError:
        return HttpResponse(content_type=TEXT)


def serve(request: HttpRequest, file: BinaryIO, name: str, as_download: bool = False) -> HttpResponseBase:
    kind, packing = mimetypes.guess_type(name)
    kind = kind if kind and not packing else "application/octet-stream"
    kind += "; charset=utf-8" if kind.startswith("text/") else ""
    size = os.fstat(file.fileno()).st_size
    if is_page(kind) and is_navigation(request) and not as_download and size <= MAX_VIEWED_BYTES:
        with file:
            return viewer(file.read(size), kind, name)
    headers = download_headers(kind) | {"Content-Length": str(size)}
    if as_download:
        headers["Content-Disposition"] = content_disposition_header(True, PurePath(name).name) or ""
    return Stream(_chunks(file, size), headers=headers)


async def _chunks(file: BinaryIO, left: int) -> AsyncIterator[bytes]:
    with file:
        while left and (chunk := await asyncio.to_thread(file.read, min(left, 1 << 18))):
            left -= len(chunk)
            yield chunk
