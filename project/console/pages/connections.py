from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.decorators import display

from agents.models import Connection, RoleModel, SearchProvider
from agents.models.connection import validate_key
from jobs.starting import start
from project.api.auth.authentication import user_of
from project.console.forms.base import MovableSecretForm, secret_field
from project.console.forms.lists import LinesField, PricesField
from project.console.pages.agents import MODEL_FIELDS
from project.console.pages.base import Page
from project.console.routes import Instruction, once, route, wait_for
from project.console.site import site

TEST_PROMPT = "This is a test of the connection. Reply with one short sentence."


class ConnectionForm(MovableSecretForm):
    secret_fields = ("key",)

    key = secret_field("API key", validators=[validate_key])

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "prices" not in self.fields:  # it is only being read
            return
        self.fields["prices"] = PricesField()
        self.fields["allowed_models"] = LinesField(help_text="One a line. Empty allows any.")
        if self.instance.has_key and not self.instance.sealed_key:
            self.fields["key"].help_text = "It uses the key in the environment."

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
    empty_text = "A connection is a server that has models: OpenAI, Anthropic, or one of your own."
    fieldsets = [
        (None, {"fields": ["name", "protocol", "base_url", "key", "forget", "default_model"]}),
        ("Speech", {"fields": ["transcription_model"]}),
        ("Prices and limits", {"fields": ["prices", "allowed_models", "max_calls"]}),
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
