import sys
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from jobs.db.guard import retry_if_busy
from project.cli.terminal.command import TerminalCommand, add_json, add_user
from project.manifest.changes import Change, apply
from project.manifest.entries import ManifestError, read


class Command(TerminalCommand):
    help = "Make and change services, collections, agents and tasks as a YAML file says: all, or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="as `export` writes it. - stands for standard input")
        parser.add_argument("--dry-run", action="store_true", help="show the difference, and change nothing")
        add_user(parser)
        add_json(parser)

    def run(self, file: str, dry_run: bool, user: str | None, **_: Any) -> None:
        try:
            entries = read(_content_of(file))
            changes = retry_if_busy(apply, self.api_as(user), entries, dry_run)
        except ManifestError as mistakes:
            lines = [f"{file}:{line}: {problem}" for line, problem in sorted(mistakes.found)]
            raise CommandError("\n".join(["Nothing was changed.", *lines])) from None
        if self.as_json:
            self.screen.json([vars(change) for change in changes])
        else:
            self._report(changes, dry_run)

    def _report(self, changes: list[Change], dry_run: bool) -> None:
        for change in changes:
            if change.difference:
                self.screen.say(f"{change.kind} {change.name}: {change.state}\n{change.difference}")
                for label, value in change.shown_once.items():
                    self.screen.say(f"{label}: {value}")
                self.screen.say("")
        counts = Counter(change.state for change in changes)
        summary = ", ".join(f"{counts[state]} {state}" for state in ("new", "changed", "unchanged"))
        self.screen.say(f"{summary}." + (" This was a dry run: nothing was saved." if dry_run else ""))


def _content_of(file: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
