"""A skill's form, which a SKILL.md or a zip fills in. The upload outlasts a refusal of the form."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.widgets import UnfoldAdminFileFieldWidget

from agents.models import Skill
from agents.skills import Files, read_upload
from jobs.files import drafts
from project.console.forms.base import Form

KEPT = "kept_file"
STILL_THERE = "The file that you chose is still attached. Choose another only to replace it."


class KeepingWidget(UnfoldAdminFileFieldWidget):
    keep: Callable[[], UUID | None]

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        """A form that holds an upload is rendered only if it was refused."""
        box: SafeString = super().render(*args, **kwargs)
        if key := self.keep():
            note = '{}<input type="hidden" name="{}" value="{}"><p class="mt-2">{}</p>'
            return format_html(note, box, KEPT, key, STILL_THERE)
        return box


class SkillForm(Form):
    file = forms.FileField(
        label="SKILL.md, or a zip of its folder",
        required=False,
        widget=KeepingWidget,
        help_text="It fills in the fields that you leave as they are, and replaces a skill of its name.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fault: ValidationError | None = None
        self.folder: Files | None = None
        self.replaces = False
        self._name_in_file: str | None = None
        self._key: UUID | None = None
        self._unkept: bytes | None = None
        self.fields["file"].widget.keep = self._keep
        self._read(self._read_kept())

    def _read_kept(self) -> dict[str, Any]:
        """Return the fields that the upload of an earlier try has filled in."""
        if KEPT not in self.data:
            return {}
        try:
            key = UUID(self.data[KEPT])
            fields, self.folder = read_upload(drafts.path_of(self.editor.pk, key).read_bytes())
        except (ValueError, FileNotFoundError):
            self.fault = ValidationError("The file that you chose is no longer kept. Choose it again.")
            return {}
        self._key, self._name_in_file = key, fields.get("name")
        return fields

    def _read(self, filled_in: dict[str, Any]) -> None:
        if not (upload := self.files.get("file")):
            return
        upload.seek(0)
        try:
            fields, self.folder = read_upload(content := upload.read())
        except ValidationError as error:
            self.fault = error
            return
        self.fault, self._unkept, self._name_in_file = None, content, fields.get("name")
        self.data = self.data.copy()  # type: ignore[attr-defined]
        for name, value in fields.items():
            field, typed = self.fields[name], self.data.get(name)
            if not (typed and field.has_changed(filled_in.get(name, self[name].initial), typed)):
                self.data[name] = field.prepare_value(value)

    def _keep(self) -> UUID | None:
        if self._unkept:
            self._key, self._unkept = drafts.keep(self.editor.pk, self._unkept), None
        return self._key

    def clean_file(self) -> None:
        if self.fault:
            raise self.fault

    def clean(self) -> Any:
        """An upload is a new version of the owner's skill of its name. Under a typed name, it is not."""
        typed = super().clean()
        if self.instance._state.adding and "owner" in typed and typed.get("name", "") == self._name_in_file:
            old = Skill.objects.filter(owner=typed["owner"], name=typed["name"]).first()
            if old and old.editable_by(self.editor):
                self.instance, self.replaces = old, True
        return typed
