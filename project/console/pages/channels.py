"""Channels, which operators manage, and the page on which anyone pairs their own accounts."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from unfold.widgets import UnfoldAdminSelectWidget

from agents.models import Agent
from agents.models.agent import DEFAULT
from project.api.auth.authentication import user_of
from project.channels import messengers
from project.console.forms.base import Form, secret_field
from project.console.pages.base import OwnedPage, Page, Record
from project.console.routes import Instruction, route
from project.console.site import site
from project.models import Channel, Pairing

KEPT = "Never shown again. Left empty, the stored one stays."


class ChannelForm(Form):
    token = secret_field("Bot token", help_text=f"From Telegram's @BotFather, or Slack's xoxb-…. {KEPT}")
    app_token = secret_field("App token", help_text=f"Only for Slack: xapp-…. {KEPT}")

    class Meta:
        widgets = {
            "kind": UnfoldAdminSelectWidget(choices=[(each, each.title()) for each in messengers.kinds()])
        }

    def clean(self) -> Any:
        given = {name: value for name in self.declared_fields if (value := self.cleaned_data.get(name))}
        if given:  # a stored secret must not follow a new address
            self.instance.secrets = given | ({} if "base_url" in self.changed_data else self._stored(given))
        audience = {name: self.cleaned_data.get(name) for name in ("agent", "everyone", "users")}
        if None not in audience.values() and (not self.instance.pk or audience.keys() & self.changed_data):
            try:
                Channel.require_agent_for(**audience)  # type: ignore[arg-type]
            except ValidationError as error:
                self.add_error(None, error)
        return super().clean()

    def _stored(self, given: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in self.instance.secrets.items() if name not in given}


@admin.register(Channel, site=site)
class ChannelPage(Page):
    form = ChannelForm
    list_display = ["name", "kind", "agent", "bot", "status"]
    list_select_related = ["agent", "listener"]
    fields = ["name", "kind", "agent", "token", "app_token", "enabled", "everyone", "users", "base_url"]
    empty_text = "A channel is a Telegram bot or a Slack app, through which people talk to an agent."

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[str]:
        return ["kind"] if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"kind": "telegram", "agent": Agent.objects.named(DEFAULT, user_of(request))}

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["queryset"] = Agent.objects.visible_to(user_of(request)).order_by("name")
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> Any:
        return HttpResponseRedirect(reverse("nightcrew:project_pairing_changelist"))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Say in one line what goes, where Django would list every message that has been read."""
        listed = [f"{each}, with its paired accounts. Its conversations stay" for each in objs]
        return listed, {"channels": len(listed)}, set(), []

    def status(self, channel: Channel) -> str:
        return channel.problem or "Listening"


@admin.register(Pairing, site=site)
class PairingPage(Record, OwnedPage):
    owner_path = "user"
    fields = ["channel", "user", "account", "label", "created_at"]

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.show(request, "pairings", title="Your phone", **self._facts(request))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def _facts(self, request: HttpRequest) -> dict[str, Any]:
        return {
            "channels": Channel.objects.usable_by(user_of(request))
            .select_related("agent", "listener")
            .order_by("name"),
            "pairings": self.get_queryset(request)
            .exclude(account="")
            .select_related("channel", "user")
            .order_by("pk"),
            "may_add": request.user.has_perm("project.add_channel"),
        }

    @route("GET", "news/")
    def news(self, request: HttpRequest) -> HttpResponse:
        return render(request, "console/pairings.html", self._facts(request))

    @route("POST", "code/<int:channel_id>/")
    def code(self, request: HttpRequest, channel_id: int) -> Instruction:
        channel = get_object_or_404(Channel.objects.usable_by(user_of(request)), pk=channel_id)
        code = channel.new_code(user_of(request)).code
        messages.info(
            request, f"Within 15 minutes, send this to {channel.bot or 'the bot'} in private: /pair {code}"
        )
        return {"go": reverse("nightcrew:project_pairing_changelist")}

    @route("POST", "<int:pk>/unpair/")
    def unpair(self, request: HttpRequest, pairing: Pairing) -> None:
        pairing.delete()
