import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from jobs.models import Run
from project.api.support.local import Api, Json
from project.cli.questions import account, correction
from project.cli.terminal import runs
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.follower import Follower
from project.cli.terminal.narrator import Silence
from project.cli.terminal.prompts import confirms
from project.cli.terminal.screen import moment, one_line


class Command(TerminalCommand):
    help = "List the changes that unattended agents have proposed, and approve, correct or refuse them."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = add_actions(
            parser,
            list="all that are waiting, with what each would do (the default)",
            approve="carry these out, oldest first",
            edit="correct one in $EDITOR, and then approve it",
            refuse="turn these down",
        )
        for each in (parser, *actions.values()):
            each.add_argument("--task", help="only this task's. With no id, all of them")
        for name in ("approve", "refuse"):
            actions[name].add_argument(
                "ids", nargs="*", metavar="id", help="a proposal's id, or the start of it"
            )
        actions["edit"].add_argument("ids", nargs=1, metavar="id", help="its id, or the start of it")
        actions["refuse"].add_argument("--why", help="the reason, which the agent is told")
        for name in ("approve", "edit"):
            actions[name].add_argument("--follow", action="store_true", help="wait, and fail if one does")

    def run(self, action: str, user: str | None, task: str | None, **options: Any) -> None:
        api = self.api_as(user)
        waiting = api.rows("question-list", {"status": "open", "kind": "proposal", "task": task})[::-1]
        if action == "list":
            self._list(waiting)
            return
        chosen = _chosen(waiting, ids := options.get("ids", []), task)
        if not ids and sys.stdin.isatty():  # some may have come since the person last looked
            self._list(chosen)
            if not confirms(self.screen, f"{action.capitalize()} these {len(chosen)}?"):
                return
        if action == "edit":
            answered = [self._correct(api, *chosen)]
        else:
            answered = _answer(api, chosen, approve=action == "approve", text=options.get("why", ""))
        self._report(answered)
        self._see_through(api, [each["action"] for each in answered if each["action"]], options.get("follow"))

    def _correct(self, api: Api, proposal: Json) -> Json:
        if not (answer := correction(api, self.screen, proposal)):
            raise CommandError("It was not approved, and is still waiting as it was.")
        answered: Json = api.send("POST", "question-answer", answer, pk=proposal["id"])
        return answered

    def _report(self, answered: list[Json]) -> None:
        if self.as_json:
            self.screen.json(answered)
        for each in [] if self.as_json else answered:
            outcome = f"Approved, as run {each['action'][:8]}" if each["action"] else "Refused"
            self.screen.say(f"{outcome}: {each['title']}")

    def _list(self, waiting: list[Json]) -> None:
        if self.as_json:
            self.screen.json(waiting)
        elif not waiting:
            self.screen.remark("No proposals are waiting.")
        for each in [] if self.as_json else sorted(waiting, key=lambda each: each["task"] or ""):
            facts = [each["id"][:8], *(each[name] for name in ("task", "principal", "tool", "effect"))]
            facts.append(f"{moment(each['created_at'])} UTC")
            exposed = f"\nExposed, first by {one_line(each['exposed']['by'])}" if each["exposed"] else ""
            self.screen.say(f"{'  '.join(filter(None, facts))}{exposed}\n{runs.indented(account(each))}\n\n")

    def _see_through(self, api: Api, ids: list[str], follow: bool | None) -> None:
        actions = list(Run.objects.filter(pk__in=ids).order_by("created_at"))
        if actions:
            runs.warn_if_no_worker(self.screen, actions[-1])
        if actions and follow:
            Follower(actions[-1].guard, lambda: Run.objects.filter(pk__in=ids), Silence()).follow()
            ended = [api.get("run-detail", pk=id) for id in ids]
            if failures := [
                f"{each['id'][:8]}: {each['error']['message']}" for each in ended if each["error"]
            ]:
                raise CommandError("\n".join([f"{len(failures)} of {len(ids)} did not succeed.", *failures]))


def _answer(api: Api, proposals: list[Json], **answer: object) -> list[Json]:
    ids = [each["id"] for each in proposals]
    return list(api.send("POST", "question-answer-all", {"ids": ids, **answer})["results"])


def _chosen(waiting: list[Json], starts: list[str], task: str | None) -> list[Json]:
    """Nothing is answered unless every id is that of one waiting proposal."""
    if not (starts or task):
        raise CommandError("Give the proposals' ids, or --task for all of a task's.", returncode=2)
    if not (starts or waiting):
        raise CommandError(f"No proposal of a task named {task!r} is waiting.")
    if not starts and len({each["principal"] for each in waiting}) > 1:
        raise CommandError(
            f"Several users have a task named {task!r}. Give the ids, or choose one with --user."
        )
    for start in starts:
        if (count := sum(each["id"].startswith(start.lower()) for each in waiting)) != 1 or not start:
            advice = "Give more of it." if count else "`nightcrew proposals` lists them."
            raise CommandError(f"The ids of {count} waiting proposals begin with {start!r}. {advice}")
    return [each for each in waiting if not starts or each["id"].startswith(tuple(map(str.lower, starts)))]
