"""The home page: what needs the user, what their tasks have found, and what it has cost."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest

from agents.models import Connection, Question
from jobs.accounting.ceilings import default_ceiling, how_to_raise, installation_ceilings
from jobs.accounting.totals import roll_up
from jobs.conf import conf
from jobs.models import Beat, DailyRuns, Restore, Worker
from project.api.auth.authentication import user_of
from project.api.support.morning import Morning, Result
from project.console.pages import totals
from project.console.pages.base import count_up_to
from project.console.pages.profile import zone_form
from project.console.pages.tree import Tree, trees_of
from project.console.results import TYPES, fields_of
from project.console.text import as_text
from project.recipes import catalog

MOST_QUEUED, MOST_ANSWERED = 1000, 100
LONGEST_FIELD, MOST_FIELDS = 8000, 20  # of a result. The rest is on its run's page
FOLDED_LENGTH, FOLDED_LINES = 900, 14


@dataclass(frozen=True)
class Card:
    result: Result
    tree: Tree
    answered: list[Question]  # its proposals, of which the result says that they wait
    is_long: bool
    is_cut: bool


def dashboard(request: HttpRequest) -> dict[str, Any]:
    user = user_of(request)
    roll_up()
    live = now(user, request.GET.get("skip", ""))
    return (
        zone_form(request)
        | live
        | totals.by_day(user)
        | {"title": "Home", "first_steps": None if live["morning"].tasks.exists() else _first_steps(user)}
        | _ceilings()
    )


def _ceilings() -> dict[str, Any]:
    limits = [each.measured() for each in installation_ceilings()]
    return {
        "ceilings": [(each, how_to_raise(each.unit)) for each in limits],
        "has_no_ceiling": not (conf.has_daily_limits or default_ceiling()),
    }


def now(user: User, skip: str = "") -> dict[str, Any]:
    """The part that keeps itself up to date. `skip` is how many results the reader has paged past."""
    morning = Morning(user, int(skip[:9]) if skip.isdecimal() else 0)
    runs = [*(each.run for each in morning.results), *morning.finished]
    trees = trees_of(runs, morning.runs.prefetch_related(None))
    answered = _answered(trees[: len(morning.results)])
    return {
        "morning": morning,
        "cards": [
            _card(result, tree, answered) for result, tree in zip(morning.results, trees, strict=False)
        ],
        "finished": trees[len(morning.results) :],
        "queued": count_up_to(morning.runs.filter(status="queued"), MOST_QUEUED),
        "most_queued": MOST_QUEUED,
        "restore": Restore.objects.first(),
        "workers": Worker.alive().count(),
        "beat": Beat.alive().exists(),
        "flower": conf.flower_url if user.is_superuser else "",
    }


def _answered(trees: list[Tree]) -> list[Question]:
    runs = [run for tree in trees for _, run in tree.rows]
    found = Question.objects.filter(run__in=runs, kind=Question.Kind.PROPOSAL).exclude(answered_at=None)
    return list(found.select_related("action").order_by("-created_at")[:MOST_ANSWERED])[::-1]


def _card(result: Result, tree: Tree, answered: list[Question]) -> Card:
    """Shortens the loaded run's result, which may have megabytes. Pictures and pages are fetched apart."""
    fields = fields_of(result.run)
    texts = {name: as_text(value) for name, value in fields.items() if name not in (*TYPES, "tool_calls")}
    cut = {name: f"{text[:LONGEST_FIELD]}…" for name, text in texts.items() if len(text) > LONGEST_FIELD}
    result.run.result = dict(list((fields | cut).items())[:MOST_FIELDS])
    whole = "\n".join(texts.values())
    is_long = len(whole) > FOLDED_LENGTH or whole.count("\n") > FOLDED_LINES
    runs = {run.pk for _, run in tree.rows}
    own = [each for each in answered if each.run_id in runs]
    return Card(result, tree, own, is_long, is_cut=bool(cut) or len(fields) > MOST_FIELDS)


def _first_steps(user: User) -> dict[str, Any]:
    connects = user.has_perms(["agents.add_connection", "agents.view_connection"])
    return {
        "recipes": catalog.shipped(),
        "connects": connects,
        "connection": connects and Connection.objects.with_environment().order_by("pk").last(),
        "tested": connects and DailyRuns.objects.filter(kind="agent", status="succeeded").exists(),
    }
