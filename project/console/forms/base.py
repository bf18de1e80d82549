"""The console's base forms and fields."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminTextareaWidget

from jobs.text.encodings import with_plain_lines
from jobs.text.storable import require_storable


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


class JsonField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)

    def validate(self, value: Any) -> None:
        super().validate(value)
        try:
            require_storable(value)
        except ValidationError as error:
            raise ValidationError(error.messages) from None


FIELDS: Any = {
    models.JSONField: {"form_class": JsonField, "widget": UnfoldAdminTextareaWidget(attrs={"rows": 2})},
    models.TextField: {"form_class": TextField, "widget": TextBox},
}


class Form(forms.ModelForm):  # type: ignore[type-arg]
    editor: User
    refusal = ""  # why it could not be saved a moment ago

    def clean(self) -> Any:
        """Keep the stored value of each untouched field, since a control may round or reformat it."""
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
    """A form whose declared fields are secrets. They are never shown, and an empty one changes nothing."""

    def clean(self) -> None:
        for name in self.declared_fields:
            try:
                if self.cleaned_data.get(name):
                    setattr(self.instance, name, self.cleaned_data[name])
            except ValidationError as error:
                self.add_error(name, error)
        super().clean()


def secret_field(label: str, **options: Any) -> forms.CharField:
    widget = UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"})
    options = {"help_text": "Never shown again. Left empty, the stored one stays."} | options
    return forms.CharField(label=label, required=False, widget=widget, **options)
