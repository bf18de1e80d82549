"""The base class and the shared options of the interactive commands."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, InterfaceError

from jobs.conf import conf
from jobs.outcomes import Refused
from project.api.support.client import ApiError
from project.api.support.local import Api
from project.cli.terminal.installation import database_problem, database_trouble, find_user
from project.cli.terminal.screen import Screen, printable

INTERRUPTED, PIPE_CLOSED = 130, 141


class TerminalCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            super().execute(*args, **options)
        except CommandError as error:
            raise CommandError(printable(str(error)), returncode=error.returncode) from None
        except ApiError as error:
            raise CommandError(printable(str(error))) from None
        except (DatabaseError, InterfaceError) as error:
            raise CommandError(database_trouble(error)) from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=INTERRUPTED) from None
        except BrokenPipeError:
            # Or the exit's flush would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(PIPE_CLOSED)

    def handle(self, **options: Any) -> None:
        self.screen, self.as_json = Screen(self.stdout, self.stderr), bool(options.get("json"))
        try:
            self.run(**options)
        finally:
            self.screen.end_line()

    def run(self, *args: Any, **options: Any) -> None:
        raise NotImplementedError

    def api_as(self, user: str | None) -> Api:
        if problem := database_problem():
            raise CommandError(problem)
        return Api(find_user(user))


class UpkeepCommand(TerminalCommand):
    """A command that works on the database and the data folder themselves."""

    only_stand_alone = True

    def handle(self, **options: Any) -> None:
        if self.only_stand_alone and not conf.stand_alone:
            raise CommandError(
                f"Back up and restore your project's database, and {conf.home}, in your own way. "
                "After a restore, run `hold` before you start a worker or beat."
            )
        try:
            super().handle(**options)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        except OSError as error:
            raise CommandError(
                ": ".join(map(str, filter(None, [error.filename, error.strerror or error])))
            ) from None


def add_user(parser: ArgumentParser) -> None:
    parser.add_argument("--user", help="whom to act as (admin, or the only superuser, or the only user)")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, as the API gives it")


def add_actions(parser: CommandParser, **helps: str) -> dict[str, ArgumentParser]:
    """With none named, the action is the first. Options may come before an action or after it."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    parsers: dict[str, ArgumentParser] = {
        name: actions.add_parser(name, help=text, description=text, argument_default=SUPPRESS)
        for name, text in helps.items()
    }
    parser.set_defaults(action=next(iter(helps)))
    for each in (parser, *parsers.values()):
        add_user(each)
        add_json(each)
    return parsers
