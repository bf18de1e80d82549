from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import ISO_8601, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.db.guard import locked
from jobs.files.workspace import Workspace
from jobs.models import Destination, Run, Secret, ServiceAccount, Task
from jobs.models.users import USERNAME
from jobs.outcomes import Refused
from jobs.runs import exposure
from jobs.schemas import MAX_WIRES, field_errors
from jobs.starting import run_now
from jobs.tasks import ceilings
from jobs.tasks.watching import looks
from project.api.auth.authentication import user_of
from project.api.files import FilesMixin
from project.api.openapi.operations import extend_schema
from project.api.rehearsals import RehearsalsMixin
from project.api.revisions import RevisionsMixin
from project.api.runs import RunSerializer
from project.api.schedules import ScheduleSerializer, described
from project.api.support.fields import AwareDateTimeField, ExposedField
from project.api.support.idempotency import KEY_PARAMETER, accept
from project.api.support.serializers import DateTimeField, ResourceSerializer, Strict
from project.api.triggers import (
    DestinationSerializer,
    RenewSecretSerializer,
    SigningSecretSerializer,
    TriggerSerializer,
    WebhookSerializer,
    renew_secret,
    set_destinations,
    set_triggers,
    set_webhook,
)
from project.api.viewsets import NamedViewSet
from project.api.watches import ItemsMixin

LISTED: dict[str, Any] = {"many": True, "required": False, "max_length": MAX_WIRES}

ABOUT_SECRETS = (
    "Variables for the program that the task itself runs, such as a command or a goal's check. "
    "The commands that its agent runs never get them. To let an agent use a key, register a service."
)


class OwnSecret(serializers.SlugRelatedField[Secret]):
    def get_queryset(self) -> QuerySet[Secret]:
        return Task.secrets_for(self.context["view"].owner)


@extend_schema_field(str)
class AccountName(serializers.SlugRelatedField[ServiceAccount]):
    pass


class TaskSerializer(ResourceSerializer[Task]):
    owner = serializers.CharField(read_only=True)
    cron = serializers.CharField(max_length=500, required=False, allow_blank=True, allow_null=True)
    at = AwareDateTimeField(required=False, allow_null=True)
    due_by = serializers.TimeField(
        format=ISO_8601,
        input_formats=[ISO_8601],
        required=False,
        allow_null=True,
        help_text="A time of day, in its zone.",
    )
    schedule = serializers.SerializerMethodField()
    overdue = serializers.CharField(read_only=True, allow_null=True, help_text="Why it is, in words.")
    at_ceiling = serializers.SerializerMethodField(
        help_text="The ceiling that holds its runs back, in words."
    )
    chat = serializers.UUIDField(
        source="origin.chat_id", read_only=True, allow_null=True, help_text="The chat that its runs steer."
    )
    run_as = AccountName(
        f"user__{USERNAME}", required=False, allow_null=True, queryset=ServiceAccount.objects.all()
    )
    secrets = OwnSecret("name", many=True, required=False, help_text=ABOUT_SECRETS)
    triggers = TriggerSerializer(**LISTED)
    deliver = DestinationSerializer(source="destinations", **LISTED)
    webhook = WebhookSerializer(required=False, allow_null=True)
    exposed = ExposedField()
    last_checked_at = serializers.SerializerMethodField(help_text="When its watch last looked with success.")

    _saved_destinations: list[Destination] | None = None

    class Meta:
        model = Task
        fields = [
            *("name", "owner", "kind", "input", "run_as", "secrets", "enabled"),
            *("cron", "at", "timezone", "schedule", "paused", "overlap", "catch_up", "catch_up_window"),
            *("timeout", "retries", "retry_delay", "due_by"),
            *("daily_cost_limit", "monthly_cost_limit", "pause_after", "alert_after", "overdue"),
            *("watch", "precheck", "conversation", "may_ask", "keep_workspace", "state", "exposed"),
            *("triggers", "deliver", "webhook", "chat"),
            *(
                "revision",
                "failures",
                "at_ceiling",
                "next_run_at",
                "last_run_at",
                "last_checked_at",
                "created_at",
            ),
        ]

    def validate_cron(self, cron: str | None) -> str:
        return cron or ""

    @extend_schema_field(ScheduleSerializer(allow_null=True))
    def get_schedule(self, task: Task) -> dict[str, object] | None:
        return described(task.schedule, task.next_times(3), task.timezone) if task.schedule else None

    @extend_schema_field(DateTimeField(allow_null=True))
    def get_last_checked_at(self, task: Task) -> object:
        return (moment := looks.checked_at(task)) and DateTimeField().to_representation(moment)

    def get_at_ceiling(self, task: Task) -> str | None:
        return ceilings.reason_held(task)

    @transaction.atomic
    def update(self, instance: Task, validated_data: dict[str, Any]) -> Task:
        parts = {
            name: validated_data.pop(name)
            for name in ("triggers", "destinations", "webhook", "exposed")
            if name in validated_data
        }
        task = super().update(instance, validated_data)
        if "exposed" in parts:
            exposure.trust(task.pk)
        if "triggers" in parts:
            with field_errors("triggers"):
                set_triggers(task, parts["triggers"])
        if "destinations" in parts:
            with field_errors("deliver"):
                self._saved_destinations = set_destinations(task, parts["destinations"])
        if "webhook" in parts:
            with field_errors("webhook"):
                set_webhook(task, parts["webhook"])
        return task

    def to_representation(self, instance: Task) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if self._saved_destinations:  # only these instances know their new secrets
            shown["deliver"] = DestinationSerializer(self._saved_destinations, many=True).data
        return shown


class RunNowSerializer(Strict):
    input = serializers.DictField(default=dict, help_text="Merged over the task's.")
    dry_run = serializers.BooleanField(default=False, help_text="Reads are real, and changes only recorded.")


class TaskViewSet(RevisionsMixin, RehearsalsMixin, FilesMixin, ItemsMixin, NamedViewSet[Task]):
    queryset = Task.objects.none()
    serializer_class = TaskSerializer

    def get_queryset(self) -> QuerySet[Task]:
        tasks = Task.objects.filter(owner=self.owner).select_related(
            "owner", "run_as__user", "webhook", "origin"
        )
        return (
            looks.with_last_checks(tasks)
            .prefetch_related("secrets", "triggers__task", "destinations__target")
            .annotate(exposed=exposure.marks())
            if self.action == "list"
            else tasks
        )

    def workspace(self) -> Workspace:
        task = self.get_object()
        task.require_editor(user_of(self.request))
        if not task.keep_workspace:
            raise Refused(f"The task {task} keeps no files. Set its keep_workspace.")
        return Workspace(task.pk)

    def require_editor(self, task: Task) -> None:
        task.require_editor(user_of(self.request))

    def check_object_permissions(self, request: Request, obj: Task) -> None:
        if request.method in ("PATCH", "POST"):
            obj.require_editor(user_of(request))

    def perform_create(self, serializer: Any) -> None:
        serializer.save(owner=self.owner)

    @extend_schema(request=RunNowSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def run(self, request: Request, name: str) -> Response:
        """Run a task now."""
        task, asked = self.get_object(), RunNowSerializer.read(request.data)
        # A run that an agent starts is paid for out of the agent's budgets.
        cause = request.auth if isinstance(request.auth, Run) else None
        return accept(request, lambda: RunSerializer(run_now(task, **asked, cause=cause)).data)

    @extend_schema(request=RenewSecretSerializer, responses=SigningSecretSerializer)
    @action(detail=True, methods=["post"], url_path="renew-secret")
    def renew_secret(self, request: Request, name: str) -> Response:
        """Replace the signing secret of a task's webhook or of a destination. The old one stops at once."""
        task, asked = self.get_object(), RenewSecretSerializer.read(request.data)
        with locked(task.guard):
            return Response(SigningSecretSerializer(renew_secret(task, **asked)).data)
