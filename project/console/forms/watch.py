"""The controls for a task's `watch`: a choice of source, its fields, and a button to look at it."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from jobs.models import Service, Task
from jobs.models.service import SERVICE_KINDS
from jobs.models.sources import SERVICE_SOURCES, SOURCES, Source, WatchOptions
from project.console.forms.controls import Layout, TypedField, TypedWidget
from project.console.forms.slots import Slot, slots_of

CHOOSER = "watching_what"
AS_IT_IS = "as-it-is"  # for a watch whose service or plugin is gone


class WatchWidget(TypedWidget):
    address = ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        return format_html(
            '{}<div class="console stack"><div class="bar"><button class="btn" type="button" data-look="{}">'
            'Show what it finds</button></div><div id="look" class="stack" aria-live="polite"></div></div>',
            super().render(name, value, attrs, renderer),
            self.address,
        )


class WatchField(TypedField):
    def __init__(self, task: Task, principal: User) -> None:
        self.choices, layouts, self.chosen = {"": "Nothing: it runs every time"}, {}, ""
        stored = task.watch if isinstance(task.watch, dict) else {}
        services = Service.objects.named_for(principal).usable_by(principal).order_by("name")
        kinds = dict(services.values_list("name", "kind"))
        for name, source in SOURCES.items():
            is_stored = name in stored and "service" not in stored
            self.choices[name], self.chosen = source.label or f"A {name}", name if is_stored else self.chosen
            layouts[name] = Layout(_slots(source), stored if is_stored else {})
        for kind in sorted(SERVICE_SOURCES.keys() & set(kinds.values())):
            key, is_stored = f"service-{kind}", kinds.get(str(stored.get("service"))) == kind
            self.choices[key], self.chosen = SERVICE_KINDS[kind].label, key if is_stored else self.chosen
            names = {"service": [name for name, each in kinds.items() if each == kind]}
            layouts[key] = Layout(_slots(SERVICE_SOURCES[kind]), stored if is_stored else {}, names)
        if stored and not self.chosen:
            self.choices[AS_IT_IS], self.chosen = "As it is, though its source is gone", AS_IT_IS
            layouts[AS_IT_IS] = Layout([], stored)
        super().__init__(layouts, CHOOSER)
        self.widget = WatchWidget(layouts, CHOOSER)
        self.widget.address = reverse("nightcrew:jobs_task_look") + (
            "" if task._state.adding else f"?task={task.pk}"
        )

    def to_python(self, value: Any) -> Any:
        return super().to_python(value) if value.choice else None

    def validate(self, value: Any) -> None:
        if value == {}:
            raise ValidationError("Say what to watch, or choose no source.")


def _slots(source: Source) -> list[Slot]:
    return sorted(slots_of(source.schema), key=lambda slot: slot.name in WatchOptions.model_fields)
