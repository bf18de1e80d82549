import base64
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.html import format_html
from unfold.decorators import action, display

from agents.conversations import exposure, turns
from agents.models import Agent, Conversation
from agents.models.agent import DEFAULT
from jobs.files.workspace import Workspace
from jobs.models import Event
from jobs.schemas import field_errors
from jobs.text.storable import require_storable
from project.api.auth.authentication import user_of
from project.api.support.viewer import download_headers
from project.console import text
from project.console.forms.agent import agent_names
from project.console.live import feeds
from project.console.pages import chat
from project.console.pages.base import OwnedPage, Viewed
from project.console.pages.workspaces import FilesPage
from project.console.routes import Instruction, go_to, is_repeat, once, route
from project.console.site import site
from project.upkeep import erasure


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


@admin.register(Conversation, site=site)
class ConversationPage(Viewed, FilesPage, OwnedPage):
    list_display = ["named", "agent", "owner", "subject", "latest"]
    search_fields = ["title", "opening", "=subject"]
    list_filter = [KindFilter]
    list_select_related = ["owner", "agent"]
    list_disable_select_all = True
    actions = ["mark_read"]
    empty_text = "Chat with an agent, and watch the jobs that it sends out."

    def get_queryset(self, request: HttpRequest) -> Any:
        """There may be millions of transcripts, and only the time at which they began has an index."""
        order = "-created_at" if request.GET.get(KindFilter.parameter_name) else "-last_message_at"
        conversations = Conversation.objects.visible_to(user_of(request)).with_opening().with_news()
        return conversations.annotate(is_own=Q(owner=user_of(request))).order_by(order)

    @display(description="Conversation")
    def named(self, conversation: Any) -> str:
        if conversation.unread and conversation.is_own:
            return format_html("<b>{}</b> {}", conversation, text.badge("unread"))
        return str(conversation)

    @display(description="Latest message")
    def latest(self, conversation: Any) -> str:
        return text.when(conversation.last_message_at)

    @action(description="Mark as read")
    def mark_read(self, request: HttpRequest, chosen: Any) -> None:
        chosen.filter(owner=user_of(request)).mark_read()

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Keep the confirmation short, where Django would list every message."""
        listed = [f"{each}, with its messages, files and runs" for each in objs]
        return listed, {"conversations": len(listed)}, set(), []

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        """The admin's history would keep the titles of the chats that are being erased."""
        nameless = [Conversation(pk=each.pk, title=f"conversation {each.pk}") for each in queryset]
        return super().log_deletions(request, nameless)

    def delete_model(self, request: HttpRequest, obj: Conversation) -> None:
        erasure.erase_conversation(obj, user_of(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Conversation]) -> None:
        for conversation in queryset:
            self.delete_model(request, conversation)

    def workspace(self, conversation: Conversation) -> Workspace:
        return conversation.files

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        chosen = request.GET.get("agent", DEFAULT)
        return self.show(request, "new_chat", agents=agent_names(user_of(request)), chosen=chosen)

    def view(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        return self.show(request, "chat", original=conversation, **chat.facts(request, conversation))

    @route("POST", "begin/")
    def begin(self, request: HttpRequest) -> Instruction:
        user, name = user_of(request), request.POST.get("agent", DEFAULT)
        with field_errors("agent"):
            require_storable(name)
            conversation = Conversation(owner=user, agent=Agent.objects.require(name, user))

        def begin() -> Instruction:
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

    @route("POST", "<uuid:pk>/rename/")
    def rename(self, request: HttpRequest, conversation: Conversation) -> Instruction:
        title = request.POST.get("title", "").strip()
        with field_errors("title"):
            require_storable(title)
            Conversation._meta.get_field("title").clean(title, conversation)
        Conversation.objects.filter(pk=conversation.pk).update(title=title)
        return go_to(conversation)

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

    @route("GET", "<uuid:pk>/images/<int:message>/<int:index>")
    def image(
        self, request: HttpRequest, conversation: Conversation, message: int, index: int
    ) -> HttpResponse:
        images = conversation.messages.filter(pk=message).values_list("images", flat=True).first() or []
        if index >= len(images):
            raise Http404("There is no such image.")
        content, kind = base64.b64decode(images[index]["data"]), images[index]["media_type"]
        return HttpResponse(content, headers=download_headers(kind))
