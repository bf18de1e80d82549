"""The fields of agents and tasks in a manifest: the API's writable ones, with defaults left out."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.utils import timezone
from rest_framework.renderers import JSONRenderer

from jobs.models.schedules import unambiguous
from project.api.agents import AgentSerializer
from project.api.tasks import TaskSerializer
from project.api.triggers import DestinationSerializer, WebhookSerializer
from project.cli.terminal.api import Api, Json

# A task's runs write its state and its mark, and a secret does not belong in a file.
NEVER_IN_A_FILE = ("state", "exposed", "secret")


@dataclass
class Shape:
    serializer: Any
    parts: dict[str, "Shape"] = field(default_factory=dict)

    @cached_property
    def defaults(self) -> Json:
        blank = self.serializer(self.serializer.Meta.model())
        shown = json.loads(JSONRenderer().render(blank.data))
        names = [
            name for name, each in blank.fields.items() if not (each.read_only or name in NEVER_IN_A_FILE)
        ]
        return {name: False if name == "shared" else shown[name] for name in names}

    def definition(self, row: Json) -> Json:
        return {
            name: self._part(name, row[name]) for name, usual in self.defaults.items() if row[name] != usual
        }

    def _part(self, name: str, value: Any) -> Any:
        if shape := self.parts.get(name):
            return [*map(shape.definition, value)] if isinstance(value, list) else shape.definition(value)
        if name == "cron" and value:  # or another installation would refuse it
            return unambiguous(value)
        return sorted(value) if name == "secrets" else value


@dataclass(kw_only=True)
class Section(Shape):
    kind: str

    def definition(self, row: Json) -> Json:
        """Leave out an `at` that has passed, since a new task could not be created with it."""
        has_passed = row.get("at") and datetime.fromisoformat(row["at"]) <= timezone.now()
        return super().definition(row | {"at": None} if has_passed else row)

    def rows(self, api: Api) -> list[Json]:
        return api.rows(f"{self.kind}-list")


WEBHOOK = Shape(WebhookSerializer)
# In the order in which they are applied: a task may need its agent.
SECTIONS = {
    "agents": Section(AgentSerializer, kind="agent"),
    "tasks": Section(
        TaskSerializer, {"deliver": Shape(DestinationSerializer), "webhook": WEBHOOK}, kind="task"
    ),
}
