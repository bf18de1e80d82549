"""The console's base forms and fields."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from django.utils.crypto import salted_hmac
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminTextareaWidget, UnfoldBooleanSwitchWidget

from jobs.text.encodings import with_plain_lines
from jobs.text.storable import require_storable

STORED = "One is stored, and is never shown. Leave this empty to keep it."
MOVED = "A stored secret is never sent to a new address. Type it again, or remove it."
STALE = (
    "This has been changed since you opened it, in: {}. Nothing was saved, and what you typed is still here. "
    "If you save again, this form replaces that change."
)


class TextField(forms.CharField):
    """Text that is kept as typed, except that the browser's CRLF becomes LF."""

    def __init__(self, **options: Any) -> None:
        super().__init__(strip=False, **options)

    def to_python(self, value: Any) -> str:
        return with_plain_lines(super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class TextBox(UnfoldAdminTextareaWidget):
    template_name = forms.Textarea.template_name  # with Unfold's, a browser drops a first, empty line


class CompositeWidget(forms.Widget):
    """A widget of several inputs. No label points at it, and leaving them all empty is a value too."""

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def id_for_label(self, id_: str) -> str:
        return ""


def validate_storable(value: object) -> None:
    """`require_storable` for a form's field, whose errors cannot be keyed by a path."""
    try:
        require_storable(value)
    except ValidationError as error:
        raise ValidationError(error.messages) from None


class JsonField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)

    def validate(self, value: Any) -> None:
        super().validate(value)
        validate_storable(value)


FIELDS: Any = {
    models.JSONField: {"form_class": JsonField, "widget": UnfoldAdminTextareaWidget(attrs={"rows": 2})},
    models.TextField: {"form_class": TextField, "widget": TextBox},
}


class Form(forms.ModelForm):  # type: ignore[type-arg]
    editor: User
    refusal = ""  # why it could not be saved a moment ago

    @property
    def seen(self) -> str:
        """A digest of each stored value. The form sends them back, to show whether it has become stale."""
        return "" if self.instance._state.adding else " ".join(map(self._digest, self._stored_fields()))

    def _stored_fields(self) -> list[str]:
        return [name for name in self.fields if name in self.initial]

    def _digest(self, name: str) -> str:
        value = self.initial[name]
        if isinstance(self.fields[name], forms.ModelMultipleChoiceField):
            value = sorted(each.pk for each in value)
        return salted_hmac("seen", repr([name, value])).hexdigest()[:12]

    def _require_fresh(self) -> None:
        if (seen := self.data.get(self.add_prefix("seen"), "").split()) and (
            changed := [
                str(self[name].label) for name in self._stored_fields() if self._digest(name) not in seen
            ]
        ):
            self.add_error(None, STALE.format(", ".join(changed)))

    def clean(self) -> Any:
        """Keep the stored value of each untouched field, since a control may round or reformat it."""
        self._require_fresh()
        plain = {field.name for field in self.instance._meta.fields if not field.is_relation}
        if not self.instance._state.adding:
            for name in (plain & self.cleaned_data.keys()) - set(self.changed_data):
                self.cleaned_data[name] = getattr(self.instance, name)
        return super().clean()

    def full_clean(self) -> None:
        """Show a missing permission, or the reason why the last save failed, as an error on the form."""
        try:
            super().full_clean()
        except PermissionDenied as error:
            self.add_error(None, str(error))
        if self.refusal and self.is_bound and not self.errors:
            self.add_error(None, self.refusal)


class SecretForm(Form):
    """A form with secrets, which are never shown. One that is left empty stays as it is stored."""

    secret_fields: tuple[str, ...] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in set(self.secret_fields) & self.fields.keys():
            state = STORED if self._has(name) else "None is stored."
            self.fields[name].help_text = f"{self.fields[name].help_text} {state}".strip()

    def _has(self, name: str) -> bool:
        """Without opening it, which would fail if the secret key had changed."""
        sealed = getattr(self.instance, f"sealed_{name}", None)
        return bool(self.instance.sealed_secrets_json if sealed is None else sealed)

    def clean(self) -> None:
        for name in self.secret_fields:
            try:
                if self.cleaned_data.get(name):
                    setattr(self.instance, name, self.cleaned_data[name])
            except ValidationError as error:
                self.add_error(name, error)
        super().clean()


class MovableSecretForm(SecretForm):
    """A stored secret never follows a new address. Rather than drop it unasked, this asks for it again."""

    address_fields: tuple[str, ...] = ()

    forget = forms.BooleanField(
        required=False, label="Remove the stored secret", widget=UnfoldBooleanSwitchWidget
    )

    def clean(self) -> None:
        name = self.secret_fields[0]
        is_kept = self._has(name) and not self.cleaned_data.get(name)
        if is_kept and self.cleaned_data.get("forget"):
            setattr(self.instance, name, {} if name == "secrets" else "")
        elif is_kept and name not in self.errors and self.has_moved():
            self.add_error(name, MOVED)
        super().clean()

    def has_moved(self) -> bool:
        return bool(set(self.address_fields) & set(self.changed_data))


def secret_field(label: str, **options: Any) -> forms.CharField:
    """What was typed comes back if the form is refused. What is stored never does."""
    widget = UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"}, render_value=True)
    return forms.CharField(label=label, required=False, widget=widget, **options)


class InlineForm(Form):
    def has_changed(self) -> bool:
        """A row that was added counts, even if all its fields are left at their defaults."""
        return self.instance._state.adding or super().has_changed()
