from typing import Any, cast, get_args

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponseBase
from django_filters import rest_framework as filters
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.conversations import turns
from agents.conversations.exposure import clear
from agents.conversations.forks import fork
from agents.conversations.goals import Goal
from agents.conversations.workspaces import mark_of_attachments, permitted
from agents.isolation.images import attach
from agents.models import Agent, Conversation, Message, Summary
from agents.models.agent import DEFAULT
from jobs.db.guard import retry_if_busy
from jobs.files.workspace import Workspace
from jobs.outcomes import Refused
from jobs.rights import within_reach
from jobs.runs import exposure
from jobs.schemas import MAX_TEXT, field_errors, parse
from project.api.auth.authentication import user_of
from project.api.events import EVENT_PARAMETERS, EVENT_RENDERERS, EventSerializer, timeline
from project.api.files import FilesMixin
from project.api.openapi.operations import extend_schema
from project.api.support import subjects
from project.api.support.fields import ExposedField
from project.api.support.filters import OwnerAndTimeFilter
from project.api.support.idempotency import KEY_PARAMETER, accept
from project.api.support.pagination import ORDER_PARAMETER, gathered, oldest_first
from project.api.support.serializers import EraseSerializer, ModelSerializer, Strict
from project.api.views import View
from project.api.viewsets import METHODS
from project.upkeep.erasure import erase_conversation


class ConversationSerializer(Strict, ModelSerializer[Conversation]):
    owner = serializers.CharField(read_only=True)
    agent = serializers.CharField(required=False, help_text="Null once it has been deleted.")
    summary = serializers.SerializerMethodField()
    exposed = ExposedField()
    last_message_at = serializers.DateTimeField(read_only=True, help_text="With none, when it was made.")
    unread = serializers.BooleanField(
        required=False,
        help_text="It has a reply or a job's outcome that is new to its owner. Set it to false.",
    )

    class Meta:
        model = Conversation
        fields = [
            "id",
            "owner",
            "agent",
            "subject",
            "title",
            "metadata",
            "is_chat",
            "todos",
            "finished_todos",
            "notes",
            "loaded",
            "overrides",
            "exposed",
            "summary",
            "unread",
            "last_message_at",
            "created_at",
        ]

    def to_representation(self, instance: Conversation) -> dict[str, Any]:
        if not hasattr(instance, "unread"):  # a list has fetched them all at once
            own: Any = Conversation.objects.with_opening().with_news().filter(pk=instance.pk)
            vars(instance).update(own.values("opening", "unread", "last_message_at").get())
        shown = super().to_representation(instance) | {"title": instance.heading}
        if subjects.confining(self.context["request"]):
            shown["overrides"] = {}  # which may hold instructions
        return shown

    def validate_unread(self, unread: bool) -> bool:
        if unread:
            raise serializers.ValidationError("It can only be set to false.")
        return unread

    def get_summary(self, conversation: Conversation) -> str | None:
        if hasattr(conversation, "summary"):  # a list has fetched them all at once
            return cast("str | None", conversation.summary)
        newest = conversation.newest_summary() if conversation.summarized_to else None
        return newest.text if newest else None

    def create(self, validated_data: dict[str, Any]) -> Conversation:
        request = self.context["request"]
        owner, token = user_of(request), subjects.confining(request)
        name = validated_data.get("agent", token.agents[0] if token else DEFAULT)
        if token:
            subjects.require_agent(token, name)
            subjects.require_room_for_chat(token)
        given: dict[str, Any] = {
            each: validated_data[each] for each in ("subject", "title", "metadata") if each in validated_data
        }
        return Conversation.objects.create(
            owner=owner, agent=_agent(name, owner), **subjects.labelled(request, given)
        )

    def update(self, instance: Conversation, validated_data: dict[str, Any]) -> Conversation:
        if subjects.confining(self.context["request"]):
            subjects.require_only(validated_data, "title")
        if validated_data.get("subject", instance.subject) != instance.subject:
            raise ValidationError(
                {"subject": "It cannot be changed, since its runs and memories have it too."}
            )
        labels: dict[str, Any] = {
            name: validated_data[name] for name in ("title", "metadata") if name in validated_data
        }
        vars(instance).update(labels)
        instance.save(update_fields=list(labels))
        if "agent" in validated_data:
            instance.agent = _agent(validated_data["agent"], instance.owner)
            instance.overrides = {
                name: value for name, value in instance.overrides.items() if name in ("model", "within")
            }
            instance.save(update_fields=["agent", "overrides"])
        if "exposed" in validated_data:
            clear(instance)
        if "unread" in validated_data:
            Conversation.objects.filter(pk=instance.pk).mark_read()
        vars(instance).pop("unread", None)
        return instance


def _agent(name: str, owner: User) -> Agent:
    with field_errors("agent"):
        return Agent.objects.require(name, owner)


class MessageSerializer(ModelSerializer[Message]):
    stopped = serializers.SerializerMethodField(help_text="A person's message whose turn was stopped.")

    class Meta:
        model = Message
        fields = [
            *("id", "position", "role", "text", "reasoning", "images", "files", "calls", "answers"),
            *("speaker", "source", "stopped", "cut_short", "run", "source_run", "created_at"),
        ]

    def get_stopped(self, message: Message) -> bool:
        return message.stopped and message.is_request


class ForkSerializer(Strict):
    message = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class NewMessageSerializer(Strict):
    text = serializers.CharField(
        trim_whitespace=False,
        max_length=MAX_TEXT,
        default="",
        allow_blank=True,
        help_text="It may be left out if there are attachments.",
    )
    when_busy = serializers.ChoiceField(get_args(turns.WhenBusy), default="steer")
    attachments = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        max_length=20,
        help_text="Workspace paths, or images as data: URLs.",
    )
    speaker = serializers.CharField(max_length=150, default="", help_text="By default the token's user.")
    source = serializers.RegexField(r"^(?!nightcrew\.)", max_length=100, default="api")  # type: ignore[assignment]
    goal = serializers.JSONField(default=None, allow_null=True)

    def validate_goal(self, goal: object) -> Goal | None:
        try:
            return None if goal is None else parse(Goal, goal, "goal")
        except ValidationError as error:
            raise serializers.ValidationError(error.messages) from None

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        if asked["text"].strip():
            return asked
        if not asked["attachments"]:
            raise serializers.ValidationError({"text": "It may not be blank, unless a file is attached."})
        return asked | {"text": ""}


class ConversationFilter(OwnerAndTimeFilter):
    unread = filters.BooleanFilter()
    order = filters.ChoiceFilter(
        method="in_order",
        choices=[(each, each) for each in ("created_at", "last_message_at")],
        help_text="The newest comes first. By default that goes by created_at.",
    )

    def in_order(self, rows: QuerySet[Any], name: str, value: str) -> Any:
        return gathered(rows, value)


RECEIPT = inline_serializer("Receipt", {"id": serializers.IntegerField(), "run": serializers.UUIDField()})


class ConversationViewSet(FilesMixin, View, viewsets.ModelViewSet[Conversation]):
    queryset = Conversation.objects.none()
    serializer_class = ConversationSerializer
    filterset_class = ConversationFilter
    http_method_names = METHODS
    subject_actions = (
        *("list", "create", "retrieve", "partial_update", "destroy", "messages", "say", "inbox", "events"),
        *("list_files", "download", "upload", "delete_file"),
    )

    def get_queryset(self) -> QuerySet[Conversation]:
        user, conversations = user_of(self.request), Conversation.objects.all()
        conversations = subjects.conversations_within(self.request, conversations)
        if subjects.confining(self.request) and self.action in ("say", "upload"):
            conversations = conversations.filter(is_chat=True)  # only those are counted
        if self.action != "list":
            return conversations.visible_to(user)
        summaries = Summary.objects.filter(conversation=OuterRef("pk")).order_by("-covers_to")
        chats = (
            conversations.with_opening()
            .with_news()
            .select_related("owner", "agent")
            .filter(within_reach(user, "owner"), is_chat=True)
        )
        return chats.annotate(summary=Subquery(summaries.values("text")[:1]), exposed=exposure.marks())

    def perform_destroy(self, instance: Conversation) -> None:
        if subjects.confining(self.request) and instance.questions.filter(approved=True).exists():
            raise Refused("It holds the record of an approved change, so a subject cannot delete it.")
        if not EraseSerializer.is_asked(self.request.query_params):
            instance.delete()
        elif subjects.confining(self.request):
            raise Refused("A subject cannot erase runs, which its limits are counted from.")
        else:
            retry_if_busy(erase_conversation, instance, user_of(self.request))

    @extend_schema(parameters=[EraseSerializer])
    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Delete a conversation. With `erase`, its runs go too, which hold what was asked."""
        return super().destroy(request, *args, **kwargs)

    def workspace(self) -> Workspace:
        return permitted(user_of(self.request), self.get_object().files)

    @extend_schema(responses=MessageSerializer(many=True), parameters=[ORDER_PARAMETER], filters=False)
    @action(detail=True)
    def messages(self, request: Request, pk: str) -> Response:
        """List a conversation's messages."""
        return oldest_first(request, self.get_object().transcript(), "position", MessageSerializer)

    @extend_schema(request=NewMessageSerializer, responses={202: RECEIPT}, parameters=[KEY_PARAMETER])
    @messages.mapping.post
    def say(self, request: Request, pk: str) -> Response:
        """Send a message. The answer names the run that will read it."""
        conversation, asked = self.get_object(), NewMessageSerializer.read(request.data)
        if token := subjects.confining(request):
            subjects.require_only(request.data, "text", "when_busy", "attachments")
        asked["speaker"] = asked["speaker"] or (token.subject[:150] if token else str(request.user))
        with field_errors("attachments"):
            attachments, files = asked.pop("attachments"), permitted(user_of(request), conversation.files)
            asked["images"], asked["files"] = attach(attachments, files)
        asked["mark"] = mark_of_attachments(files, attachments)
        if asked["goal"]:
            asked["goal"].require_right(conversation.owner)

        def say() -> dict[str, object]:
            if token:
                subjects.require_room_for_run(token, asked["text"])
            message = turns.say(conversation, **asked)
            return {"id": message.pk, "run": str(message.run_id)}

        return accept(request, say)

    @extend_schema(responses=MessageSerializer(many=True), parameters=[ORDER_PARAMETER], filters=False)
    @action(detail=True)
    def inbox(self, request: Request, pk: str) -> Response:
        """List the messages that wait for their place in the transcript."""
        return oldest_first(request, self.get_object().inbox(), "id", MessageSerializer)

    @extend_schema(responses=EventSerializer(many=True), parameters=EVENT_PARAMETERS, filters=False)
    @action(detail=True, renderer_classes=EVENT_RENDERERS)
    def events(self, request: Request, pk: str) -> HttpResponseBase:
        """List the events of a conversation's turns and jobs, or stream them."""
        conversation = self.get_object()
        exists = Conversation.objects.filter(pk=pk).exists
        return timeline(request, conversation.runs(), conversation.guard, is_over=lambda: not exists())

    @extend_schema(request=ForkSerializer, responses={201: ConversationSerializer})
    @action(detail=True, methods=["post"])
    def fork(self, request: Request, pk: str) -> Response:
        """Make a new conversation from this one, as far as a message."""
        self.workspace()  # which the fork gets a copy of
        chat = fork(self.get_object(), ForkSerializer.read(request.data)["message"])
        return Response(self.get_serializer(chat).data, status=201)
