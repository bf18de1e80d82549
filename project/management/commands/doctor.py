import shutil
import textwrap
from typing import Any

from django.core.management.base import CommandError, CommandParser

from project.cli.terminal.checks import FAILED, Finding, findings
from project.cli.terminal.command import TerminalCommand
from project.cli.terminal.installation import database_problem
from project.cli.terminal.model_checks import model_findings


class Command(TerminalCommand):
    help = "Check the database, broker, workers, beat, models, services, sandbox, browser and OCR."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument(
            "--models", action="store_true", help="only try each model for real, which costs a little"
        )

    def run(self, models: bool, **_: Any) -> None:
        found = []
        for finding in model_findings() if models and not database_problem() else findings():
            found.append(finding)
            if not self.as_json:
                self._show(finding)
        if self.as_json:
            self.screen.json([each._asdict() for each in found])
        if failed := dict.fromkeys(each.check for each in found if each.state == FAILED):
            raise CommandError(f"To mend: {', '.join(failed)}.")

    def _show(self, finding: Finding) -> None:
        label = f"{finding.state:<9}{finding.check:<10}"
        width = max(shutil.get_terminal_size().columns, 60) if self.stdout.isatty() else 10_000
        wrapper = textwrap.TextWrapper(
            width, label, " " * len(label), break_long_words=False, break_on_hyphens=False
        )
        self.screen.say(wrapper.fill(finding.text))
