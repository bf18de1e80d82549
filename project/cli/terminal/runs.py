"""Finding, showing and following one run."""

import json
import re
from datetime import datetime
from functools import partial
from uuid import UUID

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from agents.conversations.steer_text import without_files
from agents.tools.asides import for_people
from jobs.models import Run, Worker
from jobs.runs.receipts import receipt_of
from jobs.runs.tree import tree_of
from project.amounts import dollars, duration
from project.api.support.local import Api, Json
from project.cli.terminal.follower import Follower, require_success
from project.cli.terminal.narrator import JsonLines, Narrator
from project.cli.terminal.screen import Screen, moment

NO_WORKER = "No worker is running, so nothing moves on. `nightcrew dev` or `nightcrew worker` starts one."


def find_run(user: User, start: str) -> Run:
    """Find a run by the first characters of its id."""
    digits, found = start.strip().lower().replace("-", ""), []
    if re.fullmatch(r"[0-9a-f]{1,32}", digits):
        between = UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
        found = list(Run.objects.visible_to(user).filter(pk__range=between)[:2])
    if len(found) > 1:
        raise CommandError(f"The ids of several runs begin with {start}. Give more of it.")
    if not found:
        raise CommandError(f"{user} has no run whose id begins with {start!r}. `nightcrew runs` lists them.")
    return found[0]


def follow(api: Api, screen: Screen, run: Run, as_json: bool) -> None:
    warn_if_no_worker(screen, run)
    viewer = JsonLines(screen) if as_json else Narrator(screen, run)
    Follower(run.guard, partial(tree_of, Run.objects.filter(pk=run.pk)), viewer).follow()
    ended = api.get("run-detail", pk=run.pk)
    if isinstance(viewer, Narrator) and not viewer.has_spoken and ended["result"]:
        screen.say(as_text(without_files(ended["result"])))
    is_news = any(ended["receipt"][part] for part in ("proposed", "would_do", "unknown"))
    if is_news and not as_json:
        screen.remark(_receipt(ended))
    require_success(ended)


def warn_if_no_worker(screen: Screen, run: Run) -> None:
    if not (run.ended or Worker.alive().exists()):
        screen.remark(NO_WORKER)


def show(screen: Screen, run: Json) -> None:
    usage = run["usage"]
    facts = {
        **{name: run[name] for name in ("id", "kind", "status", "activity", "task", "principal", "parent")},
        "dry run": run["dry_run"] and "yes",
        "created": f"{moment(run['created_at'])} UTC",
        "took": time_taken(run),
        "tokens": usage["input_tokens"] and f"{usage['input_tokens']:,} in, {usage['output_tokens']:,} out",
        "cost": cost(run),
    }
    screen.table([(name, value) for name, value in facts.items() if value])
    for part in ("input", "result", "error"):
        if run[part]:
            screen.say(f"\n{part}\n{indented(for_people(as_text(run[part])))}")
    if receipt := _receipt(run):
        screen.say(f"\nreceipt\n{indented(receipt)}")


def _receipt(run: Json) -> str:
    """The API's receipt has no titles."""
    receipt = receipt_of(Run.objects.defer("result", "context").get(pk=run["id"]))
    return "\n".join(f"{heading}: {text}" for heading, text in receipt.in_words())


def time_taken(run: Json) -> str:
    if not (run["started_at"] and run["finished_at"]):
        return ""
    return duration(datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["started_at"]))


def cost(run: Json) -> str:
    return "" if run["usage"]["cost"] is None else dollars(run["usage"]["cost"])


def as_text(fields: Json) -> str:
    """Format a result for reading. Empty and false values are left out, except for a failed test."""
    if fields.keys() == {"text"}:
        return str(fields["text"])
    texts = {
        name: value.rstrip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in fields.items()
        if value not in (None, "", [], {}) and (value is not False or name == "tested")
    }
    return "\n".join(
        f"{name}:\n{indented(text)}" if "\n" in text else f"{name}: {text}" for name, text in texts.items()
    )


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")
