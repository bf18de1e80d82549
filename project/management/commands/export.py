from typing import Any

from django.core.management.base import CommandParser

from project.cli.terminal.command import TerminalCommand, add_user
from project.manifest.sections import SECTIONS
from project.manifest.syntax import as_yaml


class Command(TerminalCommand):
    help = "Print your services, collections, agents and tasks as YAML for `apply`, without secrets or files."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--shared", action="store_true", help="also the shared agents and services")
        add_user(parser)

    def run(self, shared: bool, user: str | None, **_: Any) -> None:
        api, document = self.api_as(user), {}
        for heading, section in SECTIONS.items():
            rows = sorted(section.rows(api), key=lambda row: (row["name"], row.get("shared")))
            document[heading] = [section.definition(row) for row in rows if shared or not row.get("shared")]
        self.screen.say(as_yaml(document))
