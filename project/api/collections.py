"""Collections, with their files, their index and its search."""

import shutil
import tempfile
from typing import Any

from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Collection
from agents.search import archives, collections
from agents.search.folders import folder_of
from agents.search.hits import search
from jobs.files.workspace import Workspace
from project.api.auth.authentication import user_of
from project.api.files import FilesMixin, TrustSerializer
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import Strict
from project.api.viewsets import ShareableSerializer, ShareableViewSet

MAX_PROBLEMS = 1_000


class CollectionSerializer(ShareableSerializer[Collection]):
    class Meta:
        model = Collection
        fields = ["name", "owner", "shared", "description", "created_at"]


class UnreadFileSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    problem = serializers.CharField()


class CollectionIndexSerializer(serializers.Serializer[Any]):
    files = serializers.IntegerField()
    pending = serializers.IntegerField(help_text="Those that are not indexed yet.")
    problems = UnreadFileSerializer(many=True, help_text=f"The first {MAX_PROBLEMS:,} not read whole.")
    run = serializers.UUIDField(allow_null=True, help_text="The latest run that indexes it.")

    @classmethod
    def of(cls, collection: Collection) -> Any:
        progress = collections.Progress.of(collection)
        problems = [{"path": path, "problem": why} for path, why in progress.problems.items()]
        run = progress.run and progress.run.pk
        return cls(vars(progress) | {"problems": problems[:MAX_PROBLEMS], "run": run}).data


class UnpackedSerializer(serializers.Serializer[Any]):
    stored = serializers.ListField(child=serializers.CharField())
    unchanged = serializers.ListField(child=serializers.CharField())
    left_out = serializers.ListField(child=serializers.CharField())


class CollectionQuerySerializer(Strict):
    query = serializers.CharField(max_length=1000, help_text='Words. "Quotes" ask for an exact phrase.')
    owner = serializers.CharField(required=False)


class PassageSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    page = serializers.IntegerField(allow_null=True, help_text="In a PDF.")
    line = serializers.IntegerField(help_text="In its page, or in the file's text.")
    text = serializers.CharField()


class PassagesSerializer(serializers.Serializer[Any]):
    passages = PassageSerializer(many=True, help_text="The best first.")
    complete = serializers.BooleanField(help_text="False while files are still to be indexed.")


class CollectionViewSet(FilesMixin, ShareableViewSet[Collection]):
    queryset = Collection.objects.all()
    serializer_class = CollectionSerializer

    def workspace(self) -> Workspace:
        return self.get_object().files

    def store(self, request: Request, path: str, trusted: bool) -> bool:
        size = int(length) if (length := request.META.get("CONTENT_LENGTH", "")).isdecimal() else None
        return collections.store(self.get_object(), path, request, size, trusted, user_of(request).pk)

    def remove(self, request: Request, path: str) -> None:
        collections.remove(self.get_object(), [path], user_of(request).pk)

    @extend_schema(
        request=dict.fromkeys(["application/zip", "application/octet-stream"], bytes),
        parameters=[TrustSerializer],
        responses=UnpackedSerializer,
    )
    @action(detail=True, methods=["post"])
    def zip(self, request: Request, name: str) -> Response:
        """Add the files in a zip, whose bytes are the body."""
        collection, trusted = self.get_object(), TrustSerializer.is_asked(request)
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request, file)
            filled = archives.from_zip(collection, file, trusted, user_of(request).pk)
        return Response(UnpackedSerializer(filled._asdict()).data)

    @extend_schema(responses=CollectionIndexSerializer, filters=False)
    @action(detail=True)
    def index(self, request: Request, name: str) -> Response:
        """Say how much of it is indexed, and which files could not be read."""
        return Response(CollectionIndexSerializer.of(self.get_object()))

    @extend_schema(request=None, responses={202: CollectionIndexSerializer})
    @index.mapping.post
    def start_index(self, request: Request, name: str) -> Response:
        """Index what is pending, and read again the files that had a problem."""
        collections.start_indexing(collection := self.get_object(), user_of(request).pk, retry=True)
        return Response(CollectionIndexSerializer.of(collection), status=202)

    @extend_schema(parameters=[CollectionQuerySerializer], responses=PassagesSerializer, filters=False)
    @action(detail=True)
    def search(self, request: Request, name: str) -> Response:
        """Find passages, as an agent's search does."""
        collection = self.get_object()
        query = CollectionQuerySerializer.read(request.query_params.dict())["query"]
        found = search([(folder_of(collection), "")], query)
        passages = [
            each.excerpt._asdict() | {"path": each.path, "page": each.excerpt.page or None}
            for each in found.hits
        ]
        complete = collections.is_indexed(collection) and not found.stale
        if not complete:
            collections.resume_indexing(collection, user_of(request).pk, bool(found.stale))
        return Response(PassagesSerializer({"passages": passages, "complete": complete}).data)
