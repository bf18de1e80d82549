import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from jobs.conf import conf
from project.cli.terminal.command import UpkeepCommand
from project.upkeep import backup
from project.upkeep.processes import mark_running
from project.upkeep.restore import KEY_FILE

MOST_NAMED = 20


class Command(UpkeepCommand):
    help = "Write the database and the data folder to one file. Nightcrew may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a .tar.gz to write, or - for standard output")

    def run(self, file: str, **_: Any) -> None:
        if file == "-" and sys.stdout.isatty():
            raise CommandError("Send the output to a file, or give a file's name.")
        mark_running()
        skipped = backup.write(sys.stdout.buffer) if file == "-" else backup.save(Path(file))
        for each in skipped[:MOST_NAMED]:
            self.screen.remark(f"Left out {each}.")
        if skipped[MOST_NAMED:]:
            self.screen.remark(f"Left out {len(skipped) - MOST_NAMED:,} more.")
        size = "" if file == "-" else f" to {file} ({Path(file).stat().st_size:,} bytes)"
        self.screen.remark(f"Backed up{size}. {_about_the_key()}")


def _about_the_key() -> str:
    if (kept := conf.home / KEY_FILE).exists() and kept.read_text().strip() == settings.SECRET_KEY:
        return "It holds everyone's data and the key to the stored secrets, so keep it private."
    return "It holds everyone's data, but not NIGHTCREW_SECRET_KEY. Keep that too: a restore needs it."
