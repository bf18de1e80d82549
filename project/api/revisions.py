"""The revisions of agents and tasks, and refusing a change that was made to a stale copy."""

from collections.abc import Callable
from typing import Any

from django.http import Http404
from django.utils.http import parse_etags
from drf_spectacular.utils import OpenApiParameter
from rest_framework.decorators import action
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.db.guard import locked, retry_if_busy
from jobs.models import NotificationTarget, Revision, Run, Task
from jobs.models.revision import Revised, revising
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support.pagination import NewestFirst
from project.api.support.serializers import ModelSerializer

IF_MATCH = OpenApiParameter(
    "If-Match", str, OpenApiParameter.HEADER, description="The ETag that you last read."
)


class Stale(APIException):
    status_code = 412


class RevisionSerializer(ModelSerializer[Revision]):
    class Meta:
        model = Revision
        fields = ["revision", "by", "at", "value"]


class ByRevision(NewestFirst):
    ordering = "-revision"


def restoring(
    serializer_class: Any, instance: Revised, number: int, context: dict[str, Any]
) -> tuple[Any, list[str]]:
    """Return a serializer that is ready to save the change back to a revision, and what that leaves out."""
    if not (earlier := instance.revisions().filter(revision=min(number, 2**31 - 1)).first()):
        raise Http404("No such revision.")
    now = instance.stored_definition()  # deleting a task takes triggers away with no new revision
    # A revision from before a field was added had no value for it.
    fields = serializer_class(context=context).fields
    then = {name: None for name in now if name in fields and fields[name].allow_null} | earlier.value
    left_out = _drop_deleted(instance, then) if isinstance(instance, Task) else []
    changes = {name: value for name, value in then.items() if value != now.get(name)}
    changes.pop("shared", None)  # who may use it is no part of what it does
    serializer = serializer_class(instance, data=changes, partial=True, context=context)
    serializer.is_valid(raise_exception=True)
    return serializer, left_out


def _drop_deleted(task: Task, then: dict[str, Any]) -> list[str]:
    """Take out and name what has been deleted since, except its account, which gives it its rights."""
    left_out = []
    for field, kind, existing in (
        ("triggers", "task", Task.objects.filter(owner=task.owner)),
        ("deliver", "target", NotificationTarget.objects.all()),
        ("secrets", "secret", Task.secrets_for(task.owner)),
    ):
        named = [(each[kind] if isinstance(each, dict) else each, each) for each in then[field]]
        wanted = {name for name, _ in named if name}
        gone = wanted - set(existing.filter(name__in=wanted).values_list("name", flat=True))
        then[field] = [each for name, each in named if name not in gone]
        left_out += [f"the {kind} {name}" for name in sorted(gone)]
    return left_out


class RevisionsMixin:
    """For a view set whose things have revisions."""

    get_object: Callable[[], Any]
    get_serializer_context: Callable[[], Any]
    serializer_class: Any
    perform_update: Callable[[Any], None]
    require_editor: Callable[[Any], None]

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(data := getattr(response, "data", None), dict) and "revision" in data:
            response["ETag"] = f'"{data["revision"]}"'
        return super().finalize_response(request, response, *args, **kwargs)  # type: ignore[misc]

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        create = super().create  # type: ignore[misc]
        return retry_if_busy(self._revising, request, lambda: create(request, *args, **kwargs))

    @extend_schema(parameters=[IF_MATCH])
    def partial_update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        update = super().partial_update  # type: ignore[misc]
        return retry_if_busy(self._if_fresh, request, lambda: update(request, *args, **kwargs))

    @extend_schema(parameters=[IF_MATCH])
    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        destroy = super().destroy  # type: ignore[misc]
        return retry_if_busy(self._if_fresh, request, lambda: destroy(request, *args, **kwargs))

    @extend_schema(responses=RevisionSerializer(many=True), filters=False)
    @action(detail=True)
    def revisions(self, request: Request, name: str) -> Response:
        """List its revisions, newest first."""
        self.require_editor(instance := self.get_object())
        page = (paginator := ByRevision()).paginate_queryset(instance.revisions(), request)
        return paginator.get_paginated_response(RevisionSerializer(page, many=True).data)

    @extend_schema(
        request=None, parameters=[IF_MATCH, OpenApiParameter("revision", int, OpenApiParameter.PATH)]
    )
    @action(detail=True, methods=["post"], url_path=r"revisions/(?P<revision>[0-9]{1,9})/restore")
    def restore(self, request: Request, name: str, revision: str) -> Response:
        """Make an earlier revision the present one. That is a change like any other, and a new revision."""

        def restore() -> Response:
            context = self.get_serializer_context()
            serializer, _ = restoring(self.serializer_class, self.get_object(), int(revision), context)
            self.perform_update(serializer)
            return Response(serializer.data)

        return retry_if_busy(self._if_fresh, request, restore)

    def _if_fresh(self, request: Request, change: Callable[[], Response]) -> Response:
        with locked(self.get_object().guard):
            now, tags = self.get_object(), parse_etags(request.headers.get("If-Match", "*"))
            # A proxy that compresses an answer marks its tag as weak.
            if not {"*", f'"{now.revision}"'} & {tag.removeprefix("W/") for tag in tags}:
                raise Stale(f"It has changed, and is now at revision {now.revision}. Read it again.")
            return self._revising(request, change)

    def _revising(self, request: Request, change: Callable[[], Response]) -> Response:
        run = f", in run {request.auth.pk}" if isinstance(request.auth, Run) else ""
        with revising(by=f"{user_of(request)}{run}") as saved:
            response = change()
        if saved and response.data:
            response.data["revision"] = saved[-1].revision
        return response
