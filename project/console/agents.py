from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.decorators import display

from agents.models import Agent, Connection, RoleModel, SearchProvider
from agents.models.connection import validate_key
from agents.models.shareable import Shareable
from project.api.authentication import user_of
from project.console.base import OwnedPage, Page, SecretForm, secret_field

MODEL_FIELDS = ["connection", "model_name", "effort", "temperature", "max_output_tokens"]


class ShareablePage(OwnedPage):
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return self.model.objects.visible_to(user_of(request)).order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Shareable | None = None) -> bool:
        return obj is None or obj.editable_by(user_of(request))

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "owner":
            kwargs["required"] = not self.model().editable_by(user_of(request))
        if db_field.name == "connection":
            kwargs["queryset"] = Connection.objects.with_environment()
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


@admin.register(Agent)
class AgentPage(ShareablePage):
    list_display = ["name", "owner", "model"]
    list_select_related = ["owner", "connection"]
    fieldsets = [
        (None, {"fields": ["name", "owner", "instructions"]}),
        ("Tools", {"fields": ["tools", "auto_approve", "sandbox_network"]}),
        ("Model", {"fields": [*MODEL_FIELDS, "fallback_connection", "fallback_model_name"]}),
        ("Limits", {"fields": ["limits", "context_tokens", "toon"]}),
    ]


class KeyForm(SecretForm):
    key = secret_field(
        "API key",
        validators=[validate_key],
        help_text="Never shown again. Left empty, the stored key stays, unless you change the address.",
    )


@admin.register(Connection)
class ConnectionPage(Page):
    form = KeyForm
    list_display = ["name", "url", "keyed", "default_model"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Connection]:
        return Connection.objects.with_environment().order_by("name")

    @display(description="Has a key", boolean=True)
    def keyed(self, connection: Connection) -> bool:
        return connection.has_key


@admin.register(RoleModel)
class RolePage(Page):
    list_display = ["role", "model"]
    fields = ["role", *MODEL_FIELDS]


@admin.register(SearchProvider)
class SearchPage(Page):
    form = KeyForm
    list_display = ["__str__", "url"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not SearchProvider.objects.exists()
