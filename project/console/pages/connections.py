from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.decorators import display
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldBooleanSwitchWidget

from agents.models import Connection, RoleModel, SearchProvider
from agents.models.connection import validate_key
from agents.presets import PRESETS
from jobs.starting import start
from project.api.auth.authentication import user_of
from project.console.forms.base import MOVED, MovableSecretForm, secret_field
from project.console.forms.lists import LinesField, PairsField, PricesField
from project.console.pages.agents import MODEL_FIELDS
from project.console.pages.base import Page
from project.console.routes import Instruction, once, route, wait_for
from project.console.site import site

TEST_PROMPT = "This is a test of the connection. Reply with one short sentence."


class ConnectionForm(MovableSecretForm):
    secret_fields = ("key", "headers")

    provider = forms.ChoiceField(
        required=False,
        choices=[("", "By its base URL"), *((name, each.label) for name, each in PRESETS.items())],
        widget=UnfoldAdminSelectWidget,
        help_text="Choose one, and its key is all that you need to give.",
    )
    key = secret_field("API key", validators=[validate_key])
    headers = PairsField(help_text="Sent with every request, as NAME=value, one a line.")
    forget_headers = forms.BooleanField(
        required=False, label="Remove the stored headers", widget=UnfoldBooleanSwitchWidget
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "prices" not in self.fields:  # it is only being read
            return
        self.fields["prices"] = PricesField()
        self.fields["allowed_models"] = LinesField(help_text="One a line. Empty allows any.")
        if self.instance._state.adding:
            self.fields["name"].required = False
            self.fields["name"].help_text = "Empty means the provider's."
            self.data = self._with_provider(self.data)
        if self.instance.has_key and not self.instance.sealed_key:
            self.fields["key"].help_text = "It uses the key in the environment."
        elif self.instance.cloud:
            self.fields["key"].help_text = "It uses this host's cloud credentials."

    def _with_provider(self, typed: Any) -> Any:
        """Fill in what was left empty. Under the provider's own name, the address needs no saying."""
        if (provider := typed.get("provider")) not in PRESETS:
            return typed
        data = typed.copy()
        data["name"] = typed.get("name", "").strip() or provider
        data["protocol"] = typed.get("protocol") or ("anthropic" if provider == "anthropic" else "")
        if Connection(name=data["name"], protocol=data["protocol"]).url != PRESETS[provider].url:
            data["base_url"] = typed.get("base_url", "").strip() or PRESETS[provider].url
        return data

    def _has(self, name: str) -> bool:
        return bool(self.instance.sealed_headers_json) if name == "headers" else super()._has(name)

    def clean_name(self) -> str:
        if not self.cleaned_data["name"]:
            raise forms.ValidationError("Give a name, or choose a provider.")
        return str(self.cleaned_data["name"])

    def clean(self) -> None:
        if self._has("headers") and not self.cleaned_data.get("headers") and "headers" not in self.errors:
            if self.cleaned_data.get("forget_headers"):
                self.instance.headers = {}
            elif self.has_moved():
                self.add_error("headers", MOVED)
        super().clean()

    def has_moved(self) -> bool:
        typed = {name: self.cleaned_data.get(name, "") for name in ("name", "protocol", "base_url")}
        return bool(Connection(**typed).url != self.instance.url)


class SearchForm(MovableSecretForm):
    secret_fields, address_fields = ("key",), ("name", "url")

    key = secret_field("API key", validators=[validate_key])


@admin.register(Connection, site=site)
class ConnectionPage(Page):
    form = ConnectionForm
    list_display = ["name", "address", "keyed", "default_model"]
    change_form_outer_before_template = "console/connection_top.html"
    stays_after_saving = True
    empty_text = "A connection is a server that has models: a provider's, or one of your own."
    fieldsets = [
        (None, {"fields": ["provider", "name", "protocol", "base_url", "key", "forget", "default_model"]}),
        ("Headers", {"fields": ["headers", "forget_headers"]}),
        ("Speech", {"fields": ["transcription_model"]}),
        ("Prices and limits", {"fields": ["prices", "allowed_models", "max_calls"]}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Connection | None = None) -> list[Any]:
        unused = {"provider"} if obj else set()
        unused |= set() if obj and obj.sealed_headers_json else {"forget_headers"}
        return [
            (title, {"fields": fields})
            for title, each in super().get_fieldsets(request, obj)
            if (fields := [name for name in each["fields"] if name not in unused])
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Connection]:
        return Connection.objects.with_environment().order_by("name")

    def address(self, connection: Connection) -> str:
        return connection.url

    @display(description="Has a key", boolean=True)
    def keyed(self, connection: Connection) -> bool:
        return connection.has_key

    @route("POST", "<int:pk>/test/")
    def test(self, request: HttpRequest, connection: Connection) -> Instruction:
        """Test with a real run, so that the request comes from a worker. It is billed like any other."""
        limits = {"steps": 1, "outage_seconds": 0}
        asked = {"prompt": TEST_PROMPT, "model": connection.name, "instructions": "", "limits": limits}
        return once(request, lambda: wait_for(start("agent", asked, principal=user_of(request))))


@admin.register(RoleModel, site=site)
class RolePage(Page):
    list_display = ["role", "uses"]
    empty_text = "A role gives one kind of work, such as research or summaries, a model of its own."
    fields = ["role", *MODEL_FIELDS]

    @display(description="Model")
    def uses(self, role: RoleModel) -> str:
        return role.model


@admin.register(SearchProvider, site=site)
class SearchPage(Page):
    form = SearchForm
    list_display = ["__str__", "url"]
    empty_text = "With a search provider, agents can search the web."

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not SearchProvider.objects.exists()
