"""A service's form, which is made from its kind's settings and secrets."""

from contextlib import suppress
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.html import escape
from django.utils.text import capfirst
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from jobs.models import Service
from jobs.models.service import OAuth, ServiceKind
from jobs.network import NOT_PUBLIC
from jobs.outcomes import Failed
from project.api.services import ONLY_FOR_SHARED, faults_in
from project.console.forms.base import (
    MOVED,
    STORED,
    Form,
    MovableSecretForm,
    TextBox,
    TextField,
    secret_field,
)
from project.console.forms.controls import HINTS
from project.console.forms.lists import PairsField
from project.console.forms.slots import Slot, assemble, slots_of, texts_in

OAUTH, SECRET, CLIENT_SECRET = "oauth.", "secrets.", "oauth.client_secret"  # in the names of fields
ACRONYMS = ("api", "id", "imap", "smtp", "sql", "tls", "url")


class ServiceForm(Form):
    kind: ServiceKind

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        service = self.instance
        service.kind = self.kind.name
        if "base_url" not in self.fields:  # it is only being read
            return
        self.fields["base_url"].widget.attrs["placeholder"] = self.kind.example
        self.fields["base_url"].help_text = f"Such as {self.kind.example}"
        given = {**service.settings, "oauth": service.oauth, **self.initial}  # which may be a preset's
        for prefix, slots, values in (
            ("", slots_of(self.kind.settings), given),
            (OAUTH, _oauth_slots(), given["oauth"]),
        ):
            self.initial.update({prefix + slot.name: slot.show(slot.value_in(values)) for slot in slots})
        if service.pk:
            self.initial["base_url"] = service.shown_url
        self.stored: dict[str, str] = {}
        with suppress(Failed):  # they were sealed under a secret key that is gone
            self.stored = service.secrets
        held = {SECRET + name for name in self.stored} | {"secrets"} if self.stored else set()
        held |= {CLIENT_SECRET} if service.sealed_client_secret else set()
        for name in {*secret_names(self.kind), CLIENT_SECRET} & self.fields.keys():
            state = STORED if name in held else "None is stored."
            self.fields[name].help_text = f"{self.fields[name].help_text} {state}".strip()

    def clean(self) -> None:
        super().clean()
        service, typed = self.instance, self.cleaned_data
        settings = assemble(slots_of(self.kind.settings), texts_in(self.data, ""), service.settings)
        oauth = assemble(_oauth_slots(), texts_in(self.data, OAUTH), service.oauth)
        wanted = Service(kind=service.kind, base_url=typed.get("base_url", ""), settings=settings)
        wanted.oauth_settings = oauth
        moved, client_moved = False, False
        with suppress(ValidationError, ValueError):  # the model's own check says what is wrong
            if service.pk and "base_url" in typed:
                moved, client_moved = wanted.addresses != service.addresses, wanted.client != service.client
        service.settings = settings
        self._take_secrets(moved)
        self._take_oauth(oauth, client_moved)
        for name in ("everyone", "users") if service.owner_id or typed.get("owner") else ():
            if typed.get(name):
                self.add_error(name, ONLY_FOR_SHARED)

    def _take_secrets(self, moved: bool) -> None:
        """One that is left empty is kept, but it never follows a new address."""
        typed = self.cleaned_data
        named = {name: value for name in self.kind.secrets or () if (value := typed.get(SECRET + name))}
        is_replaced = typed.get("forget") or typed.get("secrets")
        kept = {name: value for name, value in self.stored.items() if not (is_replaced or name in named)}
        if moved:
            for field in {SECRET + name if self.kind.secrets else "secrets" for name in kept}:
                self.add_error(field if field in self.fields else None, MOVED)
        if named or is_replaced:
            try:
                self.instance.secrets = kept | named | (typed.get("secrets") or {})
            except ValidationError as error:
                self.add_error("secrets", error)

    def _take_oauth(self, oauth: dict[str, Any], moved: bool) -> None:
        secret = self.cleaned_data.get(CLIENT_SECRET)
        if secret or (oauth and self.cleaned_data.get("forget")):
            oauth = oauth | {"client_secret": secret or ""}
        elif oauth and moved and self.instance.sealed_client_secret:
            self.add_error(CLIENT_SECRET, MOVED)
        try:
            self.instance.oauth = oauth
        except ValidationError as error:
            self._update_errors(error)

    def _get_validation_exclusions(self) -> set[str]:
        """So that a name that is taken is found, even where the owner cannot be chosen."""
        return set(super()._get_validation_exclusions()) - {"owner"}  # type: ignore[misc]

    def _update_errors(self, errors: ValidationError) -> None:
        faulty = set(self.errors)
        nearest = {"secrets": next(iter(secret_names(self.kind)), ""), "oauth": f"{OAUTH}token_url"}
        for field, message in faults_in(errors):
            field = nearest.get(field, field)
            if NOT_PUBLIC in message and "owner" in self.fields and not self.fields["owner"].required:
                message += " Or clear Owner to make it shared."
            if field not in faulty:
                self.add_error(field if field in self.fields else NON_FIELD_ERRORS, message)

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            self.instance.require_permission(self.editor, "change" if self.instance.pk else "add")


def form_for(kind: ServiceKind) -> type[ServiceForm]:
    fields: dict[str, Any] = {slot.name: _field(slot) for slot in slots_of(kind.settings)}
    fields |= {SECRET + name: secret_field(label) for name, label in (kind.secrets or {}).items()}
    fields["forget"] = MovableSecretForm.declared_fields["forget"]
    if kind.secrets is None:
        fields["secrets"] = PairsField(help_text="Headers, one a line, such as Authorization=Bearer abc.")
    if kind.takes_oauth:
        fields |= {OAUTH + slot.name: _field(slot, is_optional=True) for slot in _oauth_slots()}
        fields[CLIENT_SECRET] = secret_field("Client secret", max_length=4000)
    return type("ServiceForm", (ServiceForm,), fields | {"kind": kind})


def secret_names(kind: ServiceKind) -> list[str]:
    return ["secrets"] if kind.secrets is None else [SECRET + name for name in kind.secrets]


def _oauth_slots() -> list[Slot]:
    return [slot for slot in slots_of(OAuth) if slot.name != "client_secret"]


def _field(slot: Slot, is_optional: bool = False) -> forms.Field:
    """It holds only text, which `assemble` reads."""
    default = slot.show(slot.schema["default"]) if slot.schema.get("default") not in (None, [], {}) else ""
    is_short = slot.shape in ("word", "number") or "url" in slot.name
    widget: Any = UnfoldAdminTextInputWidget if is_short else TextBox
    widget = widget(attrs={"placeholder": default} | ({} if is_short else {"rows": 2}))
    if options := [*map(slot.show, slot.options)]:
        widget = UnfoldAdminSelectWidget(choices=[("", default), *zip(options, options, strict=True)])
    hints = [slot.schema.get("description"), None if options else HINTS.get(slot.shape)]
    return TextField(
        label=_label(slot),
        required=slot.required and not is_optional,
        widget=widget,
        help_text=escape(" ".join(filter(None, hints))),
    )


def _label(slot: Slot) -> str:
    """Its title, if it was given one. Pydantic makes one up otherwise."""
    words = slot.path[-1].split("_")
    if (title := slot.schema.get("title", "")) not in ("", " ".join(words).title()):
        return str(title)
    return str(capfirst(" ".join(word.upper() if word in ACRONYMS else word for word in words)))
