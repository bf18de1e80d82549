import json
import time
from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandParser

from jobs.models import Run
from project.amounts import dollars
from project.api.support.local import Api, Json
from project.cli.terminal import runs
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.follower import require_success
from project.cli.terminal.screen import moment

HEADINGS = ("NAME", "KIND", "SCHEDULE", "NEXT (UTC)", "LAST (UTC)", "")
COMPARED = ("PAST RUN", "VERDICT", "SAME", "MISSING", "NEW", "REFUSED", "")
POLL_SECONDS = 0.3


class Command(TerminalCommand):
    help = "List tasks, run one now, or compile one into a script."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = add_actions(
            parser,
            list="your tasks (the default)",
            run="run a task now, and print the run's id",
            compile="have a script written from its past runs and proved on them, and print it",
            adopt="make a proved script, or a rehearsed change, a new revision of the task",
        )
        for name in ("run", "compile", "adopt"):
            actions[name].add_argument("name")
        actions["compile"].add_argument("--last", type=int, help="on how many runs to prove it")
        actions["adopt"].add_argument("run", help="the start of the id of the compilation or the rehearsal")
        run = actions["run"]
        run.add_argument("--input", type=json_object, help="JSON to merge over its input, for this run alone")
        run.add_argument("--dry-run", action="store_true", help="read for real, and only record changes")
        run.add_argument("--follow", action="store_true", help="follow the run, and fail if it does")

    def run(self, action: str, user: str | None, **options: Any) -> None:
        api = self.api_as(user)
        if action == "list":
            self._list(sorted(api.rows("task-list"), key=lambda task: task["name"]))
        elif action == "compile":
            self._compile(api, options["name"], {"last": options["last"]} if "last" in options else {})
        elif action == "adopt":
            run = runs.find_run(api.user, options["run"])
            task = api.send("POST", "task-adopt", {"run": str(run.pk)}, name=options["name"])
            said = f"Adopted as revision {task['revision']} of {task['name']}."
            self.screen.say(json.dumps(task, indent=2) if self.as_json else said)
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

    def _compile(self, api: Api, name: str, asked: Json) -> None:
        run = Run.objects.get(pk=api.send("POST", "task-compile", asked, name=name)["id"])
        self.screen.remark(f"Started run {run.pk}.")
        runs.warn_if_no_worker(self.screen, run)
        while not run.ended:
            time.sleep(POLL_SECONDS)
            run.refresh_from_db(fields=["status"])
        ended = api.get("run-detail", pk=run.pk)
        if self.as_json:
            self.screen.json(ended)
        elif result := ended["result"]:
            self.screen.say(f"{result['script']}\n")
            self.screen.table([COMPARED, *map(_compared, result["comparisons"])])
            self.screen.say(
                f"\nA run takes {_amount(result['price'], 'new')}, against {_amount(result['price'], 'old')}."
            )
        require_success(ended)
        self.screen.remark(f"Read it. To use it: nightcrew tasks adopt {name} {ended['id'][:8]}")


def _compared(pair: Json) -> list[str]:
    counts = [str(len(pair["calls"][part])) for part in ("same", "missing", "new", "refused")]
    return [pair["old"]["run"][:8], pair["verdict"].replace("_", " "), *counts, "held out" * pair["held_out"]]


def _amount(price: Json, side: str) -> str:
    cost = price[f"{side}_cost"]
    return f"{price[f'{side}_tokens']:,} tokens" + (f" and {dollars(cost)}" if cost else "")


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
