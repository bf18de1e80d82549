import base64
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.text import Truncator
from unfold.decorators import display

from agents.conversations import exposure, turns
from agents.conversations.workspaces import permitted
from agents.models import Agent, Conversation, Message
from agents.models.agent import DEFAULT
from jobs.models import Event
from jobs.schemas import field_errors
from jobs.text.storable import require_storable
from project.api.auth.authentication import user_of
from project.api.files import serve
from project.api.support.viewer import download_headers
from project.console import text
from project.console.forms.agent import agent_names
from project.console.live import feeds
from project.console.pages import chat
from project.console.pages.base import OwnedPage, Viewed
from project.console.routes import Order, go_to, is_repeat, once, route


class KindFilter(admin.SimpleListFilter):
    """Chats, unless the transcripts of runs are asked for."""

    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("transcripts", "Transcripts of runs")]

    def choices(self, changelist: Any) -> Any:
        everything, *others = super().choices(changelist)
        return [{**everything, "display": "Chats"}, *others]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(is_chat=not self.value())


@admin.register(Conversation)
class ConversationPage(Viewed, OwnedPage):
    list_display = ["opening", "agent", "owner", "started"]
    list_filter = [KindFilter]
    list_select_related = ["owner", "agent"]
    list_disable_select_all = True
    ordering = ["-created_at"]
    empty_text = "Chat with an agent, and watch the jobs that it sends out."

    def get_queryset(self, request: HttpRequest) -> Any:
        said = Message.objects.filter(conversation=OuterRef("pk"), position__lte=10, role=Message.Role.USER)
        first = said.order_by("position").values(start=Left("text", 200))[:1]
        return super().get_queryset(request).annotate(start=Subquery(first))

    @display(description="Conversation")
    def opening(self, conversation: Any) -> str:
        return Truncator(conversation.start or str(conversation)).chars(90)

    def started(self, conversation: Conversation) -> str:
        return text.when(conversation.created_at)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every message."""
        listed = [f"{self.opening(each)}, with its messages and files" for each in objs]
        return listed, {"conversations": len(listed)}, set(), []

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        chosen = request.GET.get("agent", DEFAULT)
        return self.show(request, "new_chat", agents=agent_names(user_of(request)), chosen=chosen)

    def view(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        return self.show(request, "chat", original=conversation, **chat.facts(request, conversation))

    @route("POST", "begin/")
    def begin(self, request: HttpRequest) -> Order:
        user, name = user_of(request), request.POST.get("agent", DEFAULT)
        with field_errors("agent"):
            require_storable(name)
            conversation = Conversation(owner=user, agent=Agent.objects.require(name, user))

        def begin() -> Order:
            conversation.save()
            turns.say(conversation, **said)
            return go_to(conversation)

        try:
            said = chat.take_message(request, conversation)
            return once(request, begin)
        finally:
            if not Conversation.objects.filter(pk=conversation.pk).exists():
                conversation.files.delete()

    @route("POST", "<uuid:pk>/say/")
    def say(self, request: HttpRequest, conversation: Conversation) -> None:
        if is_repeat(request):  # the agent may have changed its uploads since
            return
        said = chat.take_message(request, conversation)
        once(request, lambda: turns.say(conversation, **said).pk)

    @route("POST", "<uuid:pk>/trust/")
    def trust(self, request: HttpRequest, conversation: Conversation) -> None:
        exposure.clear(conversation)

    @route("GET", "<uuid:pk>/news/")
    def news(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        return render(request, "console/chat.html", chat.facts(request, conversation))

    @route("GET", "<uuid:pk>/stream/")
    def stream(self, request: HttpRequest, conversation: Conversation) -> HttpResponseBase:
        events = Event.objects.filter(run__in=conversation.runs())
        spoken = Q(run__assignment__speaks_in=conversation.pk)
        return feeds.stream(request, conversation.guard, events, spoken, conversation.live_turns())

    @route("GET", "<uuid:pk>/files/<path:path>")
    def file(self, request: HttpRequest, conversation: Conversation, path: str) -> HttpResponseBase:
        return serve(request, permitted(user_of(request), conversation.files).open(path), path)

    @route("GET", "<uuid:pk>/images/<int:message>/<int:index>")
    def image(
        self, request: HttpRequest, conversation: Conversation, message: int, index: int
    ) -> HttpResponse:
        images = conversation.messages.filter(pk=message).values_list("images", flat=True).first() or []
        if index >= len(images):
            raise Http404("There is no such image.")
        content, kind = base64.b64decode(images[index]["data"]), images[index]["media_type"]
        return HttpResponse(content, headers=download_headers(kind))
