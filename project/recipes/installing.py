"""Trying a recipe out, and making its things: all of them, or none."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction

from agents.models import Agent
from agents.services.trial import Trial, try_service
from jobs.db.guard import retry_if_busy
from jobs.models import Service, Task
from jobs.models.sources import SourceError, Watched, read_watch
from jobs.registry import JOBS
from jobs.tasks.watching import looks
from jobs.worker.database import from_request
from project.api.support.local import Api
from project.manifest.changes import apply
from project.manifest.entries import Entry, ManifestError
from project.recipes import words
from project.recipes.answers import Answers, named, read_answers
from project.recipes.format import Recipe, filled_text

# These sources keep files under a stored row's id, so they cannot be looked at before there is one.
NOT_LOOKED_AT = ("collection", "git")


class FailedTests(ManifestError):
    pass


@dataclass
class Thing:
    kind: str
    name: str
    definition: str  # in YAML


@dataclass
class Report:
    """What a recipe makes, or would make."""

    name: str | None
    next: str
    things: list[Thing] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    agents: list[words.AgentInWords] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    dry_run: str | None = None  # the task that is worth one now
    shown_once: dict[str, str] = field(default_factory=dict)


Connections = list[tuple[Entry, Service | Watched]]


def preview(recipe: Recipe, user: User, given: Mapping[str, object], test: bool = True) -> Report:
    """Store nothing. Raise a ValidationError, by question, if an answer is wrong or a connection fails."""
    with _by_question(recipe):
        report, connections = retry_if_busy(_make, recipe, user, read_answers(recipe, user, given), False)
        report.tests = from_request(_test(connections, user)) if test else []
    return report


def install(recipe: Recipe, user: User, given: Mapping[str, object]) -> Report:
    """The connections are tested first, with no transaction open, since that can take long."""
    tests = preview(recipe, user, given).tests
    with _by_question(recipe):
        report, _ = retry_if_busy(_make, recipe, user, read_answers(recipe, user, given), True)
    report.tests = tests
    return report


@contextmanager
def _by_question(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except ManifestError as mistakes:
        errors: dict[str, list[str]] = {}
        for line, problem in mistakes.found:
            question = recipe.question_on(line)
            if not recipe.is_shipped:  # the mistake may be the file's
                problem = f"Line {line}: {problem}"
            elif question or isinstance(mistakes, FailedTests):
                problem = problem.split(": ", 2)[-1]
            errors.setdefault(question or NON_FIELD_ERRORS, []).append(problem)
        raise ValidationError(errors) from None


@transaction.atomic
def _make(recipe: Recipe, user: User, answers: Answers, keep: bool) -> tuple[Report, Connections]:
    entries = [
        each
        for each in recipe.entries(answers.values)
        if not (each.section.kind == "service" and each.name in answers.reused)
    ]
    for entry in entries:
        if named(entry.section.kind, entry.name, user):
            raise _taken(entry, recipe)
        if entry.section.kind == "service" and entry.key.shared:
            entry.fields.setdefault("users", [user.get_username()])
    changes = apply(Api(user), entries, dry_run=False, secret=lambda _, value: str(value))
    report, connections = Report(answers.values.get("name"), filled_text(recipe.next, answers.values)), []
    for entry, change in zip(entries, changes, strict=True):
        if change.state != "new":  # another request has just made it
            raise _taken(entry, recipe)
        definition = "\n".join(line[2:] for line in change.difference.splitlines())
        report.things.append(Thing(change.kind, change.name, definition))
        report.shown_once |= change.shown_once if keep else {}
        connections += _note(report, entry, named(change.kind, change.name, user), user)
    if not keep:
        transaction.set_rollback(True)
        for _, each in connections:
            service = each if isinstance(each, Service) else each.service
            if service and any((its.kind, its.name) == ("service", service.name) for its in report.things):
                service.pk = None  # its row is about to go, and another may get the id
    return report, connections


def _taken(entry: Entry, recipe: Recipe) -> ValidationError:
    is_chosen = any(each == ("name", (*entry.path, "name")) for each in recipe.blanks)
    return ValidationError({"name" if is_chosen else NON_FIELD_ERRORS: f"The {entry} exists already."})


def _note(report: Report, entry: Entry, made: Any, user: User) -> Connections:
    """Add a thing to the report, and return what there is to test of it."""
    if isinstance(made, Service):
        report.summary.append(words.service_in_words(made))
        if made.needs_consent:
            report.warnings.append(f"{made} works once you connect your account, under Connected accounts.")
        return [] if made.needs_consent else [(entry, made)]
    if isinstance(made, Task):
        return _note_task(report, entry, made)
    if isinstance(made, Agent):
        _note_agent(report, made, user)
    if made.owner_id is None:
        report.summary.append(f"The {entry} is shared with every user.")
    return []


def _note_agent(report: Report, agent: Agent, user: User) -> None:
    if (its := words.agent_in_words(agent)) not in report.agents:
        report.agents.append(its)
        report.warnings += [each for each in words.warnings_for(agent, user) if each not in report.warnings]


def _note_task(report: Report, entry: Entry, task: Task) -> Connections:
    report.summary.append(words.task_in_words(task))
    job = task.input if task.kind == "map" else {"kind": task.kind, "input": task.input}
    if job.get("kind") == "agent":
        name = job.get("input", {}).get("agent", "default")
        _note_agent(report, named("agent", name, task.principal), task.principal)
    watched = read_watch(task.watch, task.principal, task.timezone) if task.watch else None
    source = watched and (watched.source.name or watched.source.service_kind)
    if task.schedule and JOBS[task.kind].can_be_dry and source != "collection":
        report.dry_run = report.dry_run or task.name
    needs_consent = watched and watched.service and watched.service.needs_consent
    return [(entry, watched)] if watched and source not in NOT_LOOKED_AT and not needs_consent else []


async def _test(connections: Connections, user: User) -> list[str]:
    """Watches come second, since one whose service has failed would only say so again."""
    found = []
    for sort in Service, Watched:
        chosen = [(entry, each) for entry, each in connections if isinstance(each, sort)]
        trials = await asyncio.gather(*(_trial(each, user) for _, each in chosen))
        field = "watch" if sort is Watched else "name"
        results = [(entry, trial) for (entry, _), trial in zip(chosen, trials, strict=True)]
        if failed := [
            (e.line_of(field), f"{e}: test: {trial.detail}") for e, trial in results if not trial.ok
        ]:
            raise FailedTests(*failed)
        found += [f"{entry.name}: {trial.detail}" for entry, trial in results]
    return found


async def _trial(connection: Service | Watched, user: User) -> Trial:
    if isinstance(connection, Service):
        return await try_service(connection, user)
    try:
        items = await looks.preview(connection)
    except SourceError as error:
        return Trial(False, str(error))
    latest = f"The latest is “{items[-1]['title']}”." if items else "It has nothing yet."
    return Trial(True, f"What it watches can be read. {latest}")
