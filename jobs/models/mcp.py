import json
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from jobs.models.access import Facility
from jobs.models.stored import has_moved
from jobs.models.validators import between
from jobs.network import validate_url
from jobs.rights import EFFECTS
from jobs.secrets import Sealed


class McpServer(Facility):
    url = models.CharField(
        "URL", max_length=500, blank=True, validators=[validate_url], help_text="Streamable HTTP."
    )
    argv = models.JSONField(default=list, blank=True, help_text="Or a program that speaks MCP on stdio.")
    effects = models.JSONField(
        default=dict,
        blank=True,
        help_text='{"TOOL": "read", "*": "mutate"}. Otherwise as the server says, or destructive.',
    )
    timeout = models.IntegerField(
        default=120,
        validators=between(1, 3600),
        help_text="Seconds, for an agent's call.",
    )
    sealed_secrets_json = models.TextField(editable=False, default="")

    secrets_json = Sealed()

    class Meta:
        verbose_name = "MCP server"

    def save(self, **options: Any) -> None:
        if has_moved(self, "sealed_secrets_json", "url", "argv"):
            self.secrets_json = ""
        super().save(**options)

    def clean(self) -> None:
        self.argv, self.effects = self.argv or [], self.effects or {}
        if not (isinstance(self.effects, dict) and all(each in EFFECTS for each in self.effects.values())):
            raise ValidationError({"effects": f"Give an object whose values are among {', '.join(EFFECTS)}."})
        if not (isinstance(self.argv, list) and all(isinstance(word, str) for word in self.argv)):
            raise ValidationError({"argv": "Give a list of strings."})
        if bool(self.url) == bool(self.argv):
            raise ValidationError({"url": "Give either url or argv."})

    @property
    def secrets(self) -> dict[str, str]:
        """HTTP headers or, for a program, environment variables."""
        return dict(json.loads(self.secrets_json or "{}"))

    @secrets.setter
    def secrets(self, values: object) -> None:
        if not (isinstance(values, dict) and all(isinstance(value, str) for value in values.values())):
            raise ValidationError("Give an object whose values are strings.")
        self.secrets_json = json.dumps(values)
