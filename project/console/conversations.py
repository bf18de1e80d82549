from typing import Any

from django.contrib import admin
from django.db.models import F
from django.http import HttpRequest
from django.utils.text import Truncator
from unfold.admin import TabularInline
from unfold.decorators import display

from agents.models import Assignment, Conversation, Message, Question, Summary
from project.console.base import OwnedPage, Record, as_text


class Transcript(Record, TabularInline):
    model = Message
    fields = readonly_fields = ["role", "content", "run"]
    ordering = [F("position").asc(nulls_last=True), "pk"]
    hide_title = True

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return True

    @display(description="Text")
    def content(self, message: Message) -> str:
        calls = [f"{call['tool']}({call['arguments']})" for call in message.calls]
        return as_text("\n".join([message.text, *calls]).strip())


@admin.register(Conversation)
class ConversationPage(Record, OwnedPage):
    list_display = ["__str__", "owner", "agent", "is_chat", "created_at"]
    list_filter = ["is_chat"]
    list_select_related = ["owner", "agent"]
    ordering = ["-created_at"]
    fields = ["owner", "agent", "todos", "notes", "created_at"]
    inlines = [Transcript]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Its messages go with it, although nobody may delete one by itself."""
        deleted, counts, _, protected = super().get_deleted_objects(objs, request)
        return deleted, counts, set(), protected


@admin.register(Message)
class MessagePage(Record, OwnedPage):
    owner_path = "conversation__owner"
    list_display = ["created_at", "conversation", "role", "start"]
    list_filter = ["role"]
    list_select_related = ["conversation"]
    show_full_result_count = False

    @display(description="Text")
    def start(self, message: Message) -> str:
        return Truncator(message.text).chars(100)


@admin.register(Assignment)
class AssignmentPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["run", "speaks_in", "steers", "steer_state"]
    list_select_related = ["run__steer__run", "speaks_in", "steers"]
    ordering = ["-run__created_at"]


@admin.register(Summary)
class SummaryPage(Record, OwnedPage):
    owner_path = "conversation__owner"
    list_display = ["created_at", "conversation", "covers_to"]


@admin.register(Question)
class QuestionPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["__str__", "run", "answered_by", "answer", "expires_at"]
    ordering = ["-created_at"]
