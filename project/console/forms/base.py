"""What every form does: it keeps what is stored and what was typed, and refuses what the API would."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminTextareaWidget

from jobs.text.encodings import with_plain_lines
from jobs.text.storable import require_storable


class TextField(forms.CharField):
    """Browsers send every line break as CRLF."""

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

    def _clean_fields(self) -> None:
        """A value whose control has not been touched stays as it is stored, to the microsecond."""
        super()._clean_fields()  # type: ignore[misc]
        plain = {field.name for field in self.instance._meta.fields if not field.is_relation}
        if not self.instance._state.adding:
            for name in (plain & self.cleaned_data.keys()) - set(self.changed_data):
                self.cleaned_data[name] = getattr(self.instance, name)

    def _post_clean(self) -> None:
        if self._is_name_taken():
            self.add_error("name", "This name is taken.")
        try:
            super()._post_clean()  # type: ignore[misc]
        except PermissionDenied as error:
            self.add_error(None, str(error))
        if self.refusal and not self.errors:
            self.add_error(None, self.refusal)

    def _is_name_taken(self) -> bool:
        """Django checks no constraint of which one field, here the owner, is only shown."""
        thing, given = self.instance, self.cleaned_data
        if "name" not in given or "owner" in self.errors or not hasattr(thing, "owner_id"):
            return False
        namesakes = type(thing).objects.filter(owner=given.get("owner", thing.owner_id), name=given["name"])
        return bool(namesakes.exclude(pk=thing.pk).exists())


class SecretForm(Form):
    """Each declared field sets the attribute of its name, unless it is left empty. It is never filled in."""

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
