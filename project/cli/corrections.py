"""Correcting a call's arguments in the person's editor."""

import click
import yaml
from django.core.management.base import CommandError

from project.api.support.client import ApiError
from project.api.support.local import Api, Json
from project.manifest.syntax import Loader, as_yaml

HEADING = "# Correct the arguments, then save and leave. You will see the call again before you approve it.\n"


class Draft:
    """It keeps what was typed from one round in the editor to the next."""

    def __init__(self, api: Api, question: Json) -> None:
        self.api, self.question = api, question
        arguments = question["arguments"] if question["correction"] is None else question["correction"]
        self.fixed = {name: each for name, each in arguments.items() if name in question["fixed"]}
        self.text = HEADING + as_yaml(
            {name: each for name, each in arguments.items() if name not in self.fixed}
        )

    def edit(self) -> tuple[Json, Json]:
        """Return the corrected call's preview, and the answer that approves it, or raise ValueError."""
        try:
            self.text = click.edit(self.text, extension=".yaml", require_save=False) or ""
        except click.ClickException as error:
            raise CommandError(f"{error.message}. Nothing was answered. $EDITOR names the editor.") from None
        try:
            if not isinstance(given := yaml.load(self.text, Loader), dict):  # it reads no tags
                raise ValueError("Give each argument as `name: value`.")
            arguments = {"arguments": self.fixed | given}
            checked = self.api.send("POST", "question-preview", arguments, pk=self.question["id"])
        except (yaml.YAMLError, ApiError, RecursionError) as problem:
            raise ValueError(str(problem)) from None
        return checked, {"approve": True, "digest": checked["digest"]} | arguments
