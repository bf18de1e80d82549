from typing import Any

from django.core.management.base import CommandParser

from jobs.models import Run
from project.api.support.local import Api, Json
from project.cli.arguments import positive
from project.cli.terminal import runs
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.screen import moment, one_line

HEADINGS = ("ID", "KIND", "TASK", "STATUS", "CREATED (UTC)", "TOOK", "COST", "")


class Command(TerminalCommand):
    help = "List, show, follow and abort runs."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = add_actions(
            parser,
            list="the newest runs (the default)",
            show="a run's input, result and error",
            follow="a run's timeline, until it has ended. Ctrl-C leaves it running",
            abort="stop a run and all that it has sent out",
        )
        for each in (parser, actions.pop("list")):
            each.add_argument("--status", choices=Run.Status.values)
            each.add_argument("--task", help="only this task's")
            each.add_argument("--kind", help="only this job's")
            each.add_argument("--limit", type=positive, help="how many (20)")
        for each in actions.values():
            each.add_argument("id", help="the run's id, or the start of it")

    def run(self, action: str, user: str | None, id: str = "", **options: Any) -> None:
        api = self.api_as(user)
        if action == "list":
            self._list(api, {name: options[name] for name in ("status", "task", "kind", "limit")})
            return
        run = runs.find_run(api.user, id)
        if action == "follow":
            runs.follow(api, self.screen, run, self.as_json)
            return
        shown = (
            api.send("POST", "run-abort", pk=run.pk)
            if action == "abort"
            else api.get("run-detail", pk=run.pk)
        )
        if self.as_json:
            self.screen.json(shown)
        elif action == "show":
            runs.show(self.screen, shown)
        elif run.ended:
            self.screen.say(f"{run} had already ended: {run.status}.")
        else:
            self.screen.say(f"{run} is {shown['status'] if shown['finished_at'] else 'stopping'}.")

    def _list(self, api: Api, filters: Json) -> None:
        rows = api.get("run-list", filters | {"limit": filters["limit"] or 20})["results"]
        if self.as_json:
            self.screen.json(rows)
        elif rows:
            self.screen.table([HEADINGS, *map(_row, rows)])
        else:
            self.screen.remark("No runs.")


def _row(run: Json) -> list[str]:
    about = run["error"]["message"] if run["error"] else run["activity"] or run["input"].get("prompt", "")
    return [
        *(run["id"][:8], run["kind"], run["task"], run["status"], moment(run["created_at"])),
        *(runs.time_taken(run), runs.cost(run), one_line(about, 50)),
    ]
