from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from unfold.decorators import display
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from jobs.models.validators import validate_future
from project.api.auth.authentication import user_of
from project.console.forms.agent import agent_names
from project.console.forms.base import Form
from project.console.forms.controls import NamesWidget
from project.console.pages.base import OwnedPage
from project.console.signing_secrets import show_once
from project.console.site import site
from project.models.tokens import Scope, Token


class TokenForm(Form):
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        initial=[Scope.READ, Scope.RUN],
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="An MCP client, such as Claude Code, takes a token with no more than Read and Run.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "agents" in self.fields:
            self.fields["agents"] = forms.Field(
                required=False,
                widget=NamesWidget({"": dict.fromkeys(agent_names(self.editor), "")}, others="Other names"),
                help_text="Only with a subject: those that it may talk to. With none, the default one.",
            )

    def clean_expires_at(self) -> object:
        if moment := self.cleaned_data["expires_at"]:
            validate_future(moment)
        return moment


@admin.register(Token, site=site)
class TokenPage(OwnedPage):
    form = TokenForm
    owner_path = "user"
    list_display = ["__str__", "name", "user", "may", "subject", "made_by", "created_at", "expires_at"]
    list_select_related = ["user", "made_by"]
    empty_text = "A token lets a program use the REST API as you."

    @display(description="Scopes")
    def may(self, token: Token) -> str:
        return ", ".join(token.scopes)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_queryset(self, request: HttpRequest) -> Any:
        tokens = super().get_queryset(request)
        return tokens if user_of(request).is_superuser else tokens.filter(user=request.user)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Staff make tokens only for themselves. A service account's would outlast their membership."""
        field = super().formfield_for_foreignkey(db_field, request, **kwargs)
        if not user_of(request).is_superuser:
            field.queryset = field.queryset.filter(pk=request.user.pk)
        return field

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        show_once(request, "The token", obj.issue())
