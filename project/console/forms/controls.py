"""Form fields for typed JSON: a job's input, an agent's limits, and lists of names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from unfold.widgets import UnfoldAdminTextInputWidget

from project.console.forms.base import CompositeWidget
from project.console.forms.slots import Slot, assemble, texts_in

HINTS = {"lines": "One a line.", "json": "JSON."} | dict.fromkeys(
    ["pairs", "values"], "NAME=value, one a line."
)
FEW = 5


@dataclass(frozen=True)
class Layout:
    """The controls of one type. `choices` and `helpers` are by the slots' names."""

    slots: list[Slot]
    stored: Any = field(default_factory=dict)
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    helpers: Mapping[str, str] = field(default_factory=dict)

    def read(self, texts: Mapping[str, str]) -> Any:
        return assemble(self.slots, texts, self.stored)

    def render(self, prefix: str, texts: Mapping[str, str] | None = None) -> SafeString:
        if texts is None:
            texts = {slot.name: slot.show(slot.value_in(self.stored)) for slot in self.slots}
        controls = [self._control(slot, prefix, texts.get(slot.name, "")) for slot in self.slots]
        more = [each for each in controls if each["is_rare"] and len(controls) > FEW]
        context = {"controls": [each for each in controls if each not in more], "more": more}
        return render_to_string(
            "console/controls.html", context | {"open": any(each["text"] for each in more)}
        )

    def _control(self, slot: Slot, prefix: str, text: str) -> dict[str, Any]:
        default = slot.show(slot.schema["default"]) if "default" in slot.schema else ""
        options = [*self.choices.get(slot.name, []), *map(slot.show, slot.options)]
        hints = [slot.schema.get("description"), None if options else HINTS.get(slot.shape)]
        labels = slot.schema.get("x-options", {})
        offered = [(each, labels.get(each, each)) for each in dict.fromkeys([*options, text]) if each]
        return {
            "slot": slot,
            "name": prefix + slot.name,
            "text": text,
            "default": default,
            "default_label": labels.get(default, default),
            "options": options and offered,
            "hint": " ".join(filter(None, hints)),
            "is_long": slot.shape not in ("word", "number") or "\n" in text or "\r" in text,
            "is_rare": not (slot.required or slot.name in self.choices),
            "upload": slot.schema.get("x-upload"),
            "helper": self.helpers.get(slot.name),
        }


@dataclass(frozen=True)
class Typed:
    choice: str
    texts: dict[str, dict[str, str]]  # for each layout


class TypedWidget(CompositeWidget):
    def __init__(self, layouts: Mapping[str, Layout], chooser: str) -> None:
        super().__init__()
        self.layouts, self.chooser = layouts, chooser

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Typed:
        texts = {key: texts_in(data, _prefix(name, key)) for key in self.layouts}
        return Typed(data.get(self.chooser, "") if self.chooser else "", texts)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        typed = value.texts if isinstance(value, Typed) else {}
        parts = {key: each.render(_prefix(name, key), typed.get(key)) for key, each in self.layouts.items()}
        return render_to_string("console/typed.html", {"parts": parts.items(), "chooser": self.chooser})


def _prefix(name: str, key: str) -> str:
    return f"{name}:{key}:" if key else f"{name}:"


class TypedField(forms.Field):
    """Edits typed JSON. `chooser` names the field that selects the layout. The model validates the value."""

    widget: TypedWidget

    def __init__(self, layouts: Mapping[str, Layout], chooser: str = "", **options: Any) -> None:
        super().__init__(required=False, widget=TypedWidget(layouts, chooser), **options)

    def to_python(self, value: Any) -> Any:
        layout = self.widget.layouts.get(value.choice)
        return layout.read(value.texts[value.choice]) if layout else {}

    def clean(self, value: Any) -> Any:
        """Plain text where structure belongs is named by its label, with the way to write it."""
        layout = self.widget.layouts.get(value.choice)
        if problems := [
            f"{slot.label}: Write it as {HINTS[slot.shape]}"
            for slot in (layout.slots if layout else [])
            if slot.is_misread(value.texts[value.choice].get(slot.name, ""))
        ]:
            raise forms.ValidationError(problems)
        return super().clean(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((initial or None) != (self.to_python(data) or None))


class NamesWidget(CompositeWidget):
    """A box for each known name, in groups, and a line for any others. `wholes` also get a box for all."""

    def __init__(
        self, groups: Mapping[str, Mapping[str, str]], others: str, wholes: Collection[str] = ()
    ) -> None:
        super().__init__()
        self.groups, self.others, self.wholes = groups, others, wholes

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return list(dict.fromkeys(" ".join(data.getlist(name)).replace(",", " ").split()))

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        known = {each for group in self.groups.values() for each in group}
        groups = [
            (title, group.items(), title in self.wholes) for title, group in self.groups.items() if group
        ]
        rest = " ".join(each for each in value or [] if each not in known)
        context = {"name": name, "chosen": value or [], "groups": groups, "rest": rest, "others": self.others}
        return render_to_string("console/names.html", context)


class SuggestingWidget(UnfoldAdminTextInputWidget):
    """A text box that offers these values, each with its label, and takes any other."""

    def __init__(self, suggestions: Mapping[str, str]) -> None:
        super().__init__(attrs={"autocomplete": "off"})
        self.suggestions = suggestions

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        box = super().render(name, value, (attrs or {}) | {"list": f"{name}-options"}, renderer)
        options = format_html_join("", '<option value="{}">{}</option>', self.suggestions.items())
        return format_html('{}<datalist id="{}-options">{}</datalist>', box, name, options)
