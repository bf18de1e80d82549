"""Pages for secrets, notification targets and MCP servers. Their secrets are never shown."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest

from jobs.models import McpServer, NotificationTarget, Secret
from project.api.auth.authentication import user_of
from project.api.integrations import redirect_uri_of, trial_of, trial_of_target
from project.console.forms.base import (
    MOVED,
    MovableSecretForm,
    SecretForm,
    TextBox,
    TextField,
    secret_field,
)
from project.console.forms.lists import LinesField, PairsField
from project.console.pages.base import OwnedPage, Page
from project.console.routes import Instruction, go_to, route, verdict_of
from project.console.site import site


class ValueForm(SecretForm):
    secret_fields = ("value",)

    value = TextField(
        required=False,
        max_length=30_000,
        widget=TextBox(attrs={"rows": 2}),
    )


@admin.register(Secret, site=site)
class SecretPage(OwnedPage):
    form = ValueForm
    list_display = ["name", "owner", "created_at"]
    empty_text = (
        "A secret is an environment variable for the programs of the tasks that list it. "
        "An agent's commands never get one."
    )

    def get_readonly_fields(self, request: HttpRequest, obj: Secret | None = None) -> list[str]:
        return ["owner"] if obj else []


class TargetForm(SecretForm):
    secret_fields = ("url",)

    url = secret_field(
        "Apprise URL",
        help_text="Such as mailtos://USER:PASSWORD@example.com?to=you@example.com or ntfys://ntfy.sh/TOPIC.",
    )


@admin.register(NotificationTarget, site=site)
class NotificationTargetPage(Page):
    form = TargetForm
    list_display = ["name", "everyone"]
    empty_text = "A target is a place such as Slack or e-mail, to which tasks can send their results."
    fields = ["name", "url", "everyone", "users"]
    change_form_outer_before_template = "console/target_top.html"
    stays_after_saving = True

    @route("POST", "<int:pk>/test/")
    def test(self, request: HttpRequest, target: NotificationTarget) -> Instruction:
        return {"said": verdict_of(trial_of_target(target, user_of(request)))}


class ServerForm(MovableSecretForm):
    secret_fields, address_fields = ("secrets", "client_secret"), ("url", "argv")

    secrets = PairsField(help_text="Headers, or a program's variables, as NAME=value, one a line.")
    client_secret = secret_field("Client secret", max_length=4000)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "argv" in self.fields:
            self.fields["argv"] = LinesField(
                label="Or a program",
                help_text="It speaks MCP on stdio. Put it, and each argument, on a line.",
            )
        if "effects" in self.fields:
            self.fields["effects"] = PairsField(
                help_text="TOOL=read, local, mutate or destructive, one a line. * stands for the rest. "
                "Otherwise a tool is what the server says, or destructive."
            )

    def clean(self) -> None:
        typed = self.cleaned_data
        is_kept = self.instance.sealed_client_secret and not typed.get("client_secret")
        if is_kept and typed.get("forget"):
            self.instance.client_secret = ""
        elif is_kept and typed.get("client_id") and {"issuer", "client_id"} & set(self.changed_data):
            self.add_error("client_secret", MOVED)
        super().clean()


@admin.register(McpServer, site=site)
class McpServerPage(Page):
    form = ServerForm
    list_display = ["name", "url", "argv", "everyone"]
    empty_text = "An MCP server gives agents more tools."
    change_form_outer_before_template = "console/mcp_server_top.html"
    stays_after_saving = True
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "name",
                    "url",
                    "argv",
                    "secrets",
                    "forget",
                    "effects",
                    "timeout",
                    "everyone",
                    "users",
                ]
            },
        ),
        (
            "OAuth",
            {
                "fields": [
                    "oauth",
                    "scopes",
                    "issuer",
                    "published_issuer",
                    "client_id",
                    "client_secret",
                    "redirect_uri",
                ]
            },
        ),
    ]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        if server := kwargs.get("obj"):
            accounts = server.mcp_grants.filter(user=request.user, problem="")
            context["tools"] = server.tools_for(request.user)
            context["must_connect"] = server.oauth and not accounts.exists()
        return super().render_change_form(request, context, **kwargs)

    @route("POST", "<int:pk>/test/")
    def test(self, request: HttpRequest, server: McpServer) -> Instruction:
        messages.success(request, verdict_of(trial_of(server, user_of(request))))
        return go_to(server)

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        before = obj.mcp_grants.count() if change else 0
        obj.save()
        if lost := before - obj.mcp_grants.count():
            messages.warning(request, f"This has disconnected {lost} account(s), which must connect again.")

    @admin.display(description="Redirect URI")
    def redirect_uri(self, server: McpServer) -> str:
        return redirect_uri_of(server) or "Shown once an issuer is saved."

    def get_readonly_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[str]:
        return ["redirect_uri", *([] if McpServer.may_set_argv(user_of(request)) else ["argv"])]

    def has_change_permission(self, request: HttpRequest, obj: McpServer | None = None) -> bool:
        return super().has_change_permission(request, obj) and (not obj or obj.editable_by(user_of(request)))
