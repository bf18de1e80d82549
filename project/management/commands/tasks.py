import json
from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandParser

from jobs.models import Run
from project.cli.terminal import runs
from project.cli.terminal.api import Api, Json
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.screen import moment

HEADINGS = ("NAME", "KIND", "SCHEDULE", "NEXT (UTC)", "LAST (UTC)", "")


class Command(TerminalCommand):
    help = "List tasks, or run one now."

    def add_arguments(self, parser: CommandParser) -> None:
        run = add_actions(
            parser, list="your tasks (the default)", run="run a task now, and print the run's id"
        )["run"]
        run.add_argument("name")
        run.add_argument("--input", type=json_object, help="JSON to merge over its input, for this run alone")
        run.add_argument("--dry-run", action="store_true", help="read for real, and only record changes")
        run.add_argument("--follow", action="store_true", help="follow the run, and fail if it does")

    def run(self, action: str, user: str | None, **options: Any) -> None:
        api = self.api_as(user)
        if action == "list":
            self._list(sorted(api.rows("task-list"), key=lambda task: task["name"]))
        else:
            asked = {"input": options.get("input", {}), "dry_run": options.get("dry_run", False)}
            self._run_now(api, options["name"], asked, options.get("follow", False))

    def _list(self, tasks: list[Json]) -> None:
        if self.as_json:
            self.screen.json(tasks)
        elif tasks:
            self.screen.table([HEADINGS, *map(_row, tasks)])
        else:
            self.screen.remark("No tasks. `nightcrew apply FILE` makes them.")

    def _run_now(self, api: Api, name: str, asked: Json, follow: bool) -> None:
        started = api.send("POST", "task-run", asked, name=name)
        run = Run.objects.get(pk=started["id"])
        if follow:
            self.screen.remark(f"Started run {run.pk}.")
            runs.follow(api, self.screen, run, self.as_json)
            return
        self.screen.say(json.dumps(started, indent=2) if self.as_json else started["id"])
        runs.warn_if_no_worker(self.screen, run)


def json_object(text: str) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError('must be a JSON object, such as {"prompt": "…"}')
    return value


def _row(task: Json) -> list[str]:
    notes = {
        "disabled": not task["enabled"],
        "paused": task["paused"],
        "at ceiling": task["at_ceiling"],
        "overdue": task["overdue"],
        f"looked {moment(task['last_checked_at'])}": task["last_checked_at"],
        f"{task['failures']} failed in a row": task["failures"],
    }
    unscheduled = "By its webhook" if task["webhook"] else "By hand or a trigger"
    when = task["schedule"]["description"] if task["schedule"] else unscheduled
    times = moment(task["next_run_at"]), moment(task["last_run_at"])
    return [
        task["name"],
        task["kind"],
        when,
        *times,
        ", ".join(note for note, holds in notes.items() if holds),
    ]
