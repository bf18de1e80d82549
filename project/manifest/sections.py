"""The fields of each section of a manifest: the API's writable ones, with defaults left out."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from string import Template
from typing import Any

from django.utils import timezone
from pydantic_core import to_jsonable_python
from rest_framework.renderers import JSONRenderer

from jobs.models.schedules import unambiguous
from jobs.models.service import SERVICE_KINDS
from project.api.agents import AgentSerializer
from project.api.collections import CollectionSerializer
from project.api.services import ServiceSerializer
from project.api.support.client import ApiError
from project.api.support.local import Api, Json
from project.api.tasks import TaskSerializer
from project.api.triggers import DestinationSerializer, WebhookSerializer

# A task's runs write its state and its mark, and a secret does not belong in a file.
NEVER_IN_A_FILE = ("state", "exposed", "secret")

SecretReader = Callable[[str, object], str]  # given a field and what the entry has there


@dataclass
class Shape:
    serializer: Any
    parts: dict[str, "Shape"] = field(default_factory=dict)

    @cached_property
    def defaults(self) -> Json:
        blank = self.serializer(self.serializer.Meta.model())
        shown = json.loads(JSONRenderer().render(blank.data))
        both_ways = [name for name, each in blank.fields.items() if not (each.read_only or each.write_only)]
        names = [name for name in both_ways if name not in NEVER_IN_A_FILE]
        return {name: False if name == "shared" else shown[name] for name in names}

    def defaults_for(self, row: Json) -> Json:
        return self.defaults

    def definition(self, row: Json) -> Json:
        defaults = self.defaults_for(row).items()
        return {
            name: self._part(name, row[name]) for name, usual in defaults if row.get(name, usual) != usual
        }

    def _part(self, name: str, value: Any) -> Any:
        if shape := self.parts.get(name):
            return [*map(shape.definition, value)] if isinstance(value, list) else shape.definition(value)
        if name == "cron" and value:  # or another installation would refuse it
            return unambiguous(value)
        return sorted(value) if name in ("secrets", "users") else value


@dataclass(kw_only=True)
class Section(Shape):
    kind: str

    def definition(self, row: Json) -> Json:
        """Leave out an `at` that has passed, since a new task could not be created with it."""
        has_passed = row.get("at") and datetime.fromisoformat(row["at"]) <= timezone.now()
        return super().definition(row | {"at": None} if has_passed else row)

    def rows(self, api: Api) -> list[Json]:
        return api.rows(f"{self.kind}-list")

    def to_send(self, changes: Json, fields: Json, secret: SecretReader) -> Json:
        """Return the body for an entry with these fields, which differ from what is stored in `changes`."""
        return changes


class ServiceSection(Section):
    def defaults_for(self, row: Json) -> Json:
        """Those of its kind's own fields too."""
        kind = SERVICE_KINDS.get(str(row.get("kind", "http")))
        own = kind.settings.model_fields if kind else {}
        usual = {
            name: None
            if each.is_required()
            else to_jsonable_python(each.get_default(call_default_factory=True))
            for name, each in own.items()
        }
        return self.defaults | usual

    def to_send(self, changes: Json, fields: Json, secret: SecretReader) -> Json:
        """Without `shared`, an operator's would be shared."""
        body = changes | {"shared": fields.get("shared", False)} if changes else {}
        if str(body.get("base_url")).startswith("$"):
            body["base_url"] = secret("base_url", body["base_url"])
        if isinstance(secrets := body.get("secrets"), dict):
            body["secrets"] = {name: secret("secrets", each) for name, each in secrets.items()}
        if isinstance(oauth := body.get("oauth"), dict) and "client_secret" in oauth:
            body["oauth"] = oauth | {"client_secret": secret("oauth", oauth["client_secret"])}
        return body


def from_environment(field: str, value: object) -> str:
    template = Template(str(value))
    if not (template.is_valid() and template.get_identifiers()):
        problem = "A secret does not belong in a file. Write $NAME, and set that variable."
    elif unset := [name for name in template.get_identifiers() if not os.environ.get(name)]:
        problem = f"The variable {unset[0]} is not set."
    else:
        return template.substitute(os.environ)
    raise ApiError(problem, {field: [problem]})


WEBHOOK = Shape(WebhookSerializer)
# In the order in which they are applied: a task may need its agent, and that its services and collections.
SECTIONS = {
    "services": ServiceSection(ServiceSerializer, kind="service"),
    "collections": Section(CollectionSerializer, kind="collection"),
    "agents": Section(AgentSerializer, kind="agent"),
    "tasks": Section(
        TaskSerializer, {"deliver": Shape(DestinationSerializer), "webhook": WEBHOOK}, kind="task"
    ),
}
