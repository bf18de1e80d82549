"""Grants, which let an agent make a bounded number of changes unasked, and the count of their uses."""

import hashlib
import json
from typing import Annotated, Any

from django.db import models
from pydantic import AfterValidator, Field

from agents.catalog import declared
from agents.schemas import check_schema
from jobs.models import Run
from jobs.schemas import Schema, Text

MAX_GRANTS = 100


class Grant(Schema):
    tool: Text
    at_most: int = Field(ge=1, le=100_000, strict=True, description="Over a run and all that it causes.")
    arguments: Annotated[dict[str, Any], AfterValidator(check_schema)] | None = Field(
        default=None, description="A JSON Schema that the call's arguments must fit."
    )

    @property
    def digest(self) -> str:
        """The same if only `at_most` is edited, so that the uses so far still count."""
        return hashlib.sha256(json.dumps([self.tool, self.arguments], sort_keys=True).encode()).hexdigest()

    def why_unusable(self) -> str:
        """Say why no call can fit it, as far as that is plain from the tool's own schema."""
        schema, tool = self.arguments or {}, declared(self.tool)
        if not tool:
            return ""
        parts, known = schema.get("properties", {}), tool.parameters["properties"]
        if schema.get("additionalProperties") is False and "patternProperties" not in schema:
            for name in (each for each in always_given(self.tool) if each not in parts):
                return f'it rules out {name}, which every call has. Add "{name}": {{}} to its properties'
        for name in (each for each in schema.get("required", ()) if each not in known):
            return f"it requires {name}, which the tool does not take"
        for name, part in parts.items():
            if name in known and not _may_fit(part, known[name]):
                return (
                    f"no {name} meets its condition, since the tool takes {json.dumps(_outline(known[name]))}"
                )
        return ""


def always_given(reference: str) -> list[str]:
    """The arguments that a grant sees in every call: the required ones, and those with a default."""
    schema = tool.parameters if (tool := declared(reference)) else {}
    parts, required = schema.get("properties", {}), schema.get("required", ())
    return [name for name, part in parts.items() if name in required or part.get("default") is not None]


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """Its types and choices."""
    outline = {key: schema[key] for key in ("type", "enum") if key in schema}
    return outline | ({"anyOf": list(map(_outline, schema["anyOf"]))} if "anyOf" in schema else {})


def _may_fit(condition: Any, argument: dict[str, Any]) -> bool:
    from jsonschema import Draft202012Validator  # slow to import

    if not isinstance(condition, dict):
        return True
    if "const" in condition or "enum" in condition:
        values = condition["enum"] if "enum" in condition else [condition["const"]]
        return any(map(Draft202012Validator(_outline(argument)).is_valid, values))
    types = [each.get("type") for each in (condition, *argument.get("anyOf", [argument]))]
    wanted, *taken = ("number" if each == "integer" else each for each in types)
    return wanted in taken or not all(isinstance(each, str) for each in types)


class GrantUse(models.Model):
    """How often a grant has been used by a run and by all that it has caused."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey("Agent", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)
    count = models.IntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_count_a_grant", fields=["run", "agent", "digest"])]

    def __str__(self) -> str:
        return f"{self.count} uses by {self.run_id}"
