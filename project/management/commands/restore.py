import io
import sys
from pathlib import Path
from typing import Any, cast

from django.core.management.base import CommandParser

from project.cli.terminal.command import UpkeepCommand
from project.cli.terminal.installation import restore_notice
from project.upkeep.restore import restore


class Command(UpkeepCommand):
    help = "Put the database and the data folder back as a backup has them. Stop Nightcrew first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="what `backup` wrote, a SQLite file, or - for standard input")
        parser.add_argument("--replace", action="store_true", help="replace data that is here already")
        parser.add_argument(
            "--without-secrets", action="store_true", help="go on even if no key opens the stored secrets"
        )

    def run(self, file: str, replace: bool, without_secrets: bool, **_: Any) -> None:
        with cast("io.BufferedReader", sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
            made_at, replaced, unreadable = restore(source, replace, without_secrets)
        self.screen.say(f"Restored the backup of {made_at:%Y-%m-%d %H:%M} UTC." if made_at else "Restored.")
        if replaced:
            self.screen.say(f"What it replaced is in {replaced}.")
        if unreadable:
            self.screen.say(f"Enter these secrets again: {', '.join(unreadable)}.")
        self.screen.say(restore_notice())
