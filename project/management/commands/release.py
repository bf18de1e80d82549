import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from project.api.restore import describe
from project.cli.terminal.command import TerminalCommand, add_json
from project.cli.terminal.installation import database_problem
from project.cli.terminal.prompts import confirms
from project.cli.terminal.screen import moment
from project.upkeep.release import Held, release


class Command(TerminalCommand):
    help = "Let the work that has been held since a restore go on."

    def add_arguments(self, parser: CommandParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--list", action="store_true", help="only show what is held")
        choice.add_argument(
            "--discard",
            action="store_true",
            help="first abort the held runs, close the proposals, and skip the ticks before the restore",
        )
        add_json(parser)

    def run(self, discard: bool, **options: Any) -> None:
        if problem := database_problem():
            raise CommandError(problem)
        self._show(held := Held.find())
        if options["list"]:
            return
        question = "Discard these, and release the schedules?" if discard else "Release all of these?"
        if held and sys.stdin.isatty() and not confirms(self.screen, question):
            return
        release(discard)
        if held:
            self.screen.remark("Discarded, and the schedules are released." if discard else "Released.")

    def _show(self, held: Held | None) -> None:
        facts = describe(held)
        if self.as_json:
            self.screen.json(facts)
        elif not held:
            self.screen.say("Nothing is held.")
        else:
            self.screen.say(f"Held since the {held.restore}: {held}.")
            self.screen.table(
                [
                    *(["run", each["id"][:8], each["user"], each["text"]] for each in facts["runs"]),
                    *(
                        ["proposal", each["id"][:8], each["user"], each["text"]]
                        for each in facts["proposals"]
                    ),
                    *(
                        ["task", each["text"], each["user"], f"due {moment(each['at'])} UTC"]
                        for each in facts["tasks"]
                    ),
                ]
            )
