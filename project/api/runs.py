from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema_field, inline_serializer
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from agents.conversations import retries, turns
from agents.conversations.workspaces import permitted
from agents.models import Assignment, Conversation
from jobs.db.guard import retry_if_busy
from jobs.files.logs import log_path, traffic_path
from jobs.files.workspace import Workspace
from jobs.kinds.maps.files import files_of
from jobs.models import MapItem, Run, Task
from jobs.models.run import StartedBy
from jobs.models.subject import SUBJECT_LENGTH, TITLE_LENGTH, validate_metadata, validate_subject
from jobs.rights import subject_of
from jobs.runs import lifecycle
from jobs.runs.receipts import receipt_of, receipts_of
from jobs.schemas import MAX_TEXT
from jobs.tasks.state import set_state
from jobs.worker.memos import send_signal
from project.api.auth.authentication import user_of
from project.api.events import EVENT_PARAMETERS, EVENT_RENDERERS, EventSerializer, timeline
from project.api.files import FilesMixin, serve_text
from project.api.openapi.operations import extend_schema
from project.api.support import subjects
from project.api.support.filters import OwnerAndTimeFilter
from project.api.support.idempotency import KEY_PARAMETER, accept
from project.api.support.pagination import ORDER_PARAMETER, gathered, oldest_first
from project.api.support.serializers import ModelSerializer, Strict
from project.api.support.streams import wait_for_end
from project.api.views import View
from project.upkeep import erasure

ITEM_STATUS = OpenApiParameter("status", enum=MapItem.Status.values)


class UsageSerializer(serializers.Serializer[Any]):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField()
    cache_hit_rate = serializers.FloatField(allow_null=True, help_text="Cached tokens over input tokens.")
    cost = serializers.FloatField(allow_null=True)


class RevisionsSerializer(serializers.Serializer[Any]):
    agent = serializers.IntegerField(source="agent_revision", allow_null=True)
    task = serializers.IntegerField(source="task_revision", allow_null=True)


class ItemSerializer(ModelSerializer[MapItem]):
    run = serializers.UUIDField(source="child", allow_null=True)

    class Meta:
        model = MapItem
        fields = ["index", "status", "run", "result", "error"]


class RunListSerializer(serializers.ListSerializer[Any]):
    def to_representation(self, runs: Any) -> Any:
        runs = list(runs)
        vars(self)["receipts"] = receipts_of(runs)
        return super().to_representation(runs)


class ReceiptField(serializers.JSONField):
    def get_attribute(self, run: Run) -> Any:
        """A list has worked out the receipts of all its runs together."""
        receipt = getattr(self.root, "receipts", {}).get(run.pk) or receipt_of(run)
        return receipt.model_dump()


class RunSerializer(ModelSerializer[Run]):
    usage = UsageSerializer(help_text="Of its own model calls.")
    parent = serializers.UUIDField(  # type: ignore[assignment]
        source="parent_id", allow_null=True, help_text="The run that started it."
    )
    cause = serializers.UUIDField(
        source="cause_id",
        allow_null=True,
        help_text="The run that woke or triggered it, or that it retries or delivers.",
    )
    started_by = serializers.ChoiceField(
        StartedBy.choices, help_text="; ".join(f"`{each}`: {each.label}" for each in StartedBy) + "."
    )
    principal = serializers.CharField()
    task = serializers.CharField(allow_null=True)
    conversation = serializers.SerializerMethodField(help_text="The one that it steers, or is a turn of.")
    transcript = serializers.UUIDField(
        source="assignment.speaks_in_id", allow_null=True, help_text="The conversation with its own messages."
    )
    steer = serializers.SerializerMethodField()
    revisions = RevisionsSerializer(source="*", help_text="Those that it used.")
    receipt = ReceiptField(help_text="What it and its descendants did, by their events.")

    class Meta:
        model = Run
        list_serializer_class = RunListSerializer
        fields = [
            *("id", "kind", "status", "input", "result", "error", "activity", "usage", "attempts"),
            *("retries", "silent", "dry_run", "receipt", "revisions", "due_by"),
            *("subject", "title", "metadata"),
            *("principal", "started_by", "parent", "cause"),
            *("conversation", "transcript", "task", "scheduled_for", "steer"),
            *("celery_id", "created_at", "started_at", "finished_at"),
        ]
        extra_kwargs = {
            "activity": {"help_text": "What it is doing, in words."},
            "scheduled_for": {"help_text": "The time at which its task was due."},
            "celery_id": {"help_text": "Its latest row in Flower."},
        }

    def to_representation(self, run: Run) -> dict[str, Any]:
        """A subject is not shown the instructions that the run's user may have put in its input."""
        shown = super().to_representation(run)
        if (request := self.context.get("request")) and subjects.confining(request):
            shown["input"] = {name: value for name, value in run.input.items() if name != "instructions"}
        return shown

    def get_conversation(self, run: Run) -> str | None:
        assignment = _assignment(run)
        conversation = assignment.steers_id or assignment.speaks_in_id
        return str(conversation) if conversation else None

    @extend_schema_field(inline_serializer("Steer", {"state": serializers.CharField()}, allow_null=True))
    def get_steer(self, run: Run) -> dict[str, str] | None:
        state = _assignment(run).steer_state
        return {"state": state} if state else None


def _assignment(run: Run) -> Assignment:
    return getattr(run, "assignment", None) or Assignment()


class NewRunSerializer(Strict):
    kind = serializers.CharField()
    input = serializers.JSONField()
    subject = serializers.CharField(
        default="", allow_blank=True, max_length=SUBJECT_LENGTH, validators=[validate_subject]
    )
    title = serializers.CharField(default="", allow_blank=True, max_length=TITLE_LENGTH)
    metadata = serializers.JSONField(default=dict, validators=[validate_metadata])
    conversation = serializers.UUIDField(default=None, allow_null=True)
    dry_run = serializers.BooleanField(default=False, help_text="Reads are real, and changes only recorded.")


class FollowUpSerializer(Strict):
    text = serializers.CharField(max_length=MAX_TEXT)


class RetrySerializer(Strict):
    current = serializers.BooleanField(default=False, help_text="With its task's input as that is now.")


class WaitSerializer(Strict):
    wait = serializers.FloatField(default=0, min_value=0, max_value=60)


class RunFilter(OwnerAndTimeFilter):
    owner_field = "principal"

    task = filters.CharFilter(method="of_task")
    parent = filters.UUIDFilter()
    cause = filters.UUIDFilter()
    conversation = filters.UUIDFilter(method="of_conversation")

    class Meta:
        model = Run
        fields = ["kind", "status"]

    def of_conversation(self, runs: QuerySet[Run], name: str, value: UUID) -> QuerySet[Run]:
        return gathered(runs.filter(pk__in=Conversation(pk=value).run_ids()), "created_at")

    def of_task(self, runs: QuerySet[Run], name: str, value: str) -> QuerySet[Run]:
        """Filter by the task's id. With a join, the database would not use the index that orders its runs."""
        return runs.filter(task__in=list(Task.objects.filter(name=value).values_list("pk", flat=True)))


class TextRenderer(BaseRenderer):
    media_type = "text/plain"
    format = "txt"


class RunViewSet(FilesMixin, View, mixins.ListModelMixin, viewsets.GenericViewSet[Run]):
    queryset = Run.objects.none()
    serializer_class = RunSerializer
    filterset_class = RunFilter
    run_token_actions = ("create", "set_state")
    subject_actions = ("list", "create", "retrieve", "abort", "events", "log", "list_files", "download")
    unlimited_actions = ("abort",)

    def get_queryset(self) -> QuerySet[Run]:
        runs = subjects.runs_within(self.request, Run.objects.visible_to(user_of(self.request)))
        return runs.select_related("principal", "task", "assignment", "steer__run")

    def workspace(self) -> Workspace:
        return permitted(user_of(self.request), files_of(self.get_object()))

    @extend_schema(request=NewRunSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    def create(self, request: Request) -> Response:
        """Start a run."""
        asked = subjects.labelled(request, NewRunSerializer.read(request.data))
        if token := subjects.confining(request):
            given = {name: value for name, value in asked.items() if value}
            subjects.require_only(given, "kind", "input", "subject", "title", "metadata")
            subjects.require_only(asked["input"] if asked["kind"] == "agent" else None, "agent", "prompt")
            subjects.require_agent(token, asked["input"].setdefault("agent", token.agents[0]))
        return accept(request, lambda: RunSerializer(self._start(**asked)).data)

    def _start(self, kind: str, input: object, conversation: UUID | None, **fields: Any) -> Run:
        user, parent = user_of(self.request), self.request.auth
        if token := subjects.confining(self.request):
            subjects.require_room_for_run(token, input)
        if isinstance(parent, Run) and parent.subject:
            fields["subject"] = parent.subject
        if conversation is None:
            return turns.send_out(kind, input, steers=None, principal=user, parent=parent, **fields)
        if parent:
            raise PermissionDenied("A run's token cannot steer a conversation.")
        steers = Conversation.objects.visible_to(user).filter(pk=conversation).first()
        if steers is None:
            raise ValidationError({"conversation": "No such conversation."})
        permitted(user, steers.files)
        # The job's outcome goes to the conversation's owner, so it runs as them too.
        return turns.send_out(kind, input, steers=steers, principal=steers.owner, **fields)

    @extend_schema(parameters=[WaitSerializer])
    def retrieve(self, request: Request, pk: str) -> Response:
        """Get a run. `wait` holds the answer for so many seconds, or until the run has ended."""
        run, seconds = self.get_object(), WaitSerializer.read(request.query_params)["wait"]
        if seconds and not run.ended:
            wait_for_end(run, seconds)
            run = self.get_object()
        return Response(self.get_serializer(run).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def abort(self, request: Request, pk: str) -> Response:
        """Abort a run and its descendants. It may still be stopping when this answers."""
        run, subject = self.get_object(), subject_of(user_of(request))
        if subject and run.kind == "action":
            raise PermissionDenied("A subject cannot stop what has been approved.")
        lifecycle.abort(run, f"Aborted by {subject or request.user}.")
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(request=RetrySerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Start a new run with the same input."""
        run, asked = self.get_object(), RetrySerializer.read(request.data)
        return accept(request, lambda: RunSerializer(retries.retry(run, user_of(request), **asked)).data)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a run that has ended. Its descendants and files go too, and its cost stays counted."""
        retry_if_busy(erasure.erase_run, self.get_object(), user_of(request))
        return Response(status=204)

    @extend_schema(request=FollowUpSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def messages(self, request: Request, pk: str) -> Response:
        """Send a follow-up to an agent or a sub-agent that is under way."""
        run, text = self.get_object(), FollowUpSerializer.read(request.data)["text"]

        def tell() -> object:
            turns.follow_up(run, text, speaker=str(request.user), source="api")
            return RunSerializer(self.get_object()).data

        return accept(request, tell)

    @extend_schema(
        request=dict,
        parameters=[OpenApiParameter("name", str, OpenApiParameter.PATH)],
        responses={202: RunSerializer},
    )
    @action(detail=True, methods=["post"], url_path="signals/(?P<name>[^/]+)")
    def signal(self, request: Request, pk: str, name: str) -> Response:
        """Send a signal, with the body as its payload. It is kept if the run is not waiting for it yet."""
        send_signal(self.get_object(), name, dict(request.data), by=str(request.user))
        return Response(self.get_serializer(self.get_object()).data, status=202)

    @extend_schema(
        responses=ItemSerializer(many=True), parameters=[ORDER_PARAMETER, ITEM_STATUS], filters=False
    )
    @action(detail=True)
    def items(self, request: Request, pk: str) -> Response:
        """List a map's items in input order, with their outcomes so far."""
        items = MapItem.objects.filter(map=self.get_object().pk).defer("input", "row")
        if (status := request.query_params.get("status")) not in (None, *MapItem.Status.values):
            raise ValidationError({"status": f"Choose from: {', '.join(MapItem.Status.values)}."})
        return oldest_first(
            request, items.filter(status=status) if status else items, "index", ItemSerializer, "status"
        )

    @extend_schema(responses=EventSerializer(many=True), parameters=EVENT_PARAMETERS, filters=False)
    @action(detail=True, renderer_classes=EVENT_RENDERERS)
    def events(self, request: Request, pk: str) -> HttpResponseBase:
        """List a run's events, or stream them until it ends."""
        run = self.get_object()
        is_live = Run.objects.live().filter(pk=pk).exists
        return timeline(request, Run.objects.filter(pk=pk), run.guard, is_over=lambda: not is_live())

    @extend_schema(responses={(200, "text/plain"): str})
    @action(detail=True, renderer_classes=[JSONRenderer, TextRenderer])
    def log(self, request: Request, pk: str) -> HttpResponseBase:
        """Get the output of a run's processes."""
        return serve_text(request, log_path(self.get_object()))

    @extend_schema(responses={(200, "text/plain"): str})
    @action(detail=True, renderer_classes=[JSONRenderer, TextRenderer])
    def traffic(self, request: Request, pk: str) -> HttpResponseBase:
        """Get what a run exchanged with its models, if that is recorded."""
        return serve_text(request, traffic_path(self.get_object()))

    @extend_schema(responses=dict)
    @action(detail=True)
    def context(self, request: Request, pk: str) -> Response:
        """Get what a trigger, a webhook, a watch or a precheck gave a run."""
        return Response(self.get_object().context)

    @extend_schema(responses=dict)
    @action(detail=True)
    def state(self, request: Request, pk: str) -> Response:
        """Get the state of a run's task."""
        return Response(self.get_object().task_state())

    @extend_schema(request=dict, responses=dict)
    @state.mapping.put
    def set_state(self, request: Request, pk: str) -> Response:
        """Set the state that a run's task will have if the run succeeds."""
        run = self.get_object()
        if request.auth and request.auth != run:
            raise PermissionDenied("A run's token can set only that run's state.")
        set_state(run, dict(request.data))
        return Response(request.data)
