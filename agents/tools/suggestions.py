"""The grants that a person's answers suggest for an agent."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from agents.catalog import TOOLS, Tool, ToolError, declared
from agents.isolation.readers import SCHEMA_SECONDS, Unreadable, run_reader
from agents.models import Agent, Question
from agents.models.grant import Grant
from agents.tools.arguments import parse_arguments
from agents.tools.conditions import in_words
from agents.tools.grants import as_checked, has_all
from agents.tools.services import tools_of_service
from agents.tools.shapes import ENOUGH, narrowest
from jobs.models import Service
from jobs.rights import within_reach

MAX_APPROVALS, MAX_SUGGESTIONS = 10_000, 20

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Suggestion:
    grant: dict[str, Any]
    approved: int  # the approvals that it would have covered
    refused: int  # the refused and corrected calls of its tool, none of which it covers

    @property
    def words(self) -> str:
        return in_words(self.grant)

    @property
    def evidence(self) -> str:
        refusals = {0: "", 1: ", and not your refusal"}.get(
            self.refused, f", and none of your {self.refused:,} refusals"
        )
        return f"It would have covered {self.approved:,} of your approvals{refusals}."

    @property
    def key(self) -> str:
        """It changes with anything that the grant allows."""
        return f"{Grant.model_construct(**self.grant).digest}-{self.grant['at_most']}"


@dataclass
class Answers:
    """To the calls of one tool."""

    approved: list[tuple[Arguments, UUID]] = field(default_factory=list)  # each with its piece of work
    refused: list[Arguments] = field(default_factory=list)


def suggestions_for(agent: Agent, user: User) -> list[Suggestion]:
    """Learn from the user's own work alone, also for a superuser, since a grant repeats its arguments."""
    by_tool = {name: each for name, each in _answers(agent, user).items() if len(each.approved) >= ENOUGH}
    services: Iterable[Service] = (
        Service.objects.named_for(user).filter(name__in=agent.services) if by_tool else []
    )
    tools = TOOLS | {tool.name: tool for each in services for tool in tools_of_service(each)}
    found = []
    for name, answers in sorted(by_tool.items()):
        if _is_grantable(agent, name) and (name in tools or "/" in name):
            found += _suggested(agent, name, tools.get(name), answers)
    return sorted(found, key=lambda each: -each.approved)[:MAX_SUGGESTIONS]


def answered_for(user: User) -> QuerySet[Question]:
    """The answered calls of the user's runs, and of their tasks that run as one of their service accounts."""
    own = Q(run__principal=user) | Q(within_reach(user, "run__principal"), run__charged_to__owner=user)
    return Question.objects.filter(own, approved__isnull=False, arguments__isnull=False)


def _answers(agent: Agent, user: User) -> dict[str, Answers]:
    """A delegate's call needs a grant of each agent above it, so it counts for those too."""
    its = Q(conversation__agent=agent)
    below = Q(run__input__has_key="within") if Agent.objects.named(agent.name, user) == agent else its
    answered = answered_for(user).filter(its | below)
    columns: list[Any] = ["conversation__agent", "run__input__within", "tool", "arguments"]
    is_unchanged = Q(approved=True, correction__isnull=True)
    # A customer's details do not belong in an agent, where erasing the customer would leave them.
    approvals = answered.filter(is_unchanged, effect="mutate", run__subject="").order_by("-created_at")
    work = Coalesce("run__parent", "run")
    found: defaultdict[str, Answers] = defaultdict(Answers)
    for speaker, within, tool, arguments, run in approvals.values_list(*columns, work)[:MAX_APPROVALS]:
        if speaker == agent.pk or agent.name in (within or ()):
            found[tool].approved.append((arguments, run))
    for speaker, within, tool, arguments in answered.exclude(is_unchanged).values_list(*columns):
        if speaker == agent.pk or agent.name in (within or ()):
            found[tool].refused.append(arguments)
    return found


def _is_grantable(agent: Agent, name: str) -> bool:
    """The arguments of a tool that `completes` them mean nothing without their transcript."""
    tool = declared(name)
    return not (agent.fault_in(Grant(tool=name, at_most=1)) or (tool and tool.completes))


def _suggested(agent: Agent, name: str, tool: Tool | None, answers: Answers) -> list[Suggestion]:
    approved = [(call, run) for given, run in answers.approved for call in _readings(tool, given)[:1]]
    approved = [(call, run) for call, run in approved if None not in call.values()]  # no grant covers a null
    is_granted = _granted([each for each in agent.grants if each["tool"] == name], [c for c, _ in approved])
    approved = [each for at, each in enumerate(approved) if at not in is_granted]
    refused = [call for given in answers.refused for call in _readings(tool, given)]
    return [
        Suggestion(
            {
                "tool": name,
                "at_most": max(Counter(approved[at][1] for at in found.covered).values()),
                "arguments": found.conditions.schema,
            },
            len(found.covered),
            len(answers.refused),
        )
        for found in narrowest(name, [call for call, _ in approved], refused)
    ]


def _readings(tool: Tool | None, given: Arguments) -> list[Arguments]:
    """Return a stored call as a grant would see it. That depends on the schema, which an MCP server keeps."""
    if tool is None:
        unpacked = _mended(given, _unpacked)
        return [_mended(given), given, unpacked, _mended(unpacked)]
    try:
        return [as_checked(tool, parse_arguments(tool, json.dumps(given)))]
    except (ToolError, ValidationError):  # the tool has changed since
        return []


def _mended(value: Any, text: Callable[[str], Any] | None = None) -> Any:
    """Return the value with its texts changed or, by default, without its keys that are null."""
    if isinstance(value, dict):
        return {name: _mended(each, text) for name, each in value.items() if text or each is not None}
    if isinstance(value, list):
        return [_mended(each, text) for each in value]
    return text(value) if text and isinstance(value, str) else value


def _unpacked(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _granted(grants: list[dict[str, Any]], calls: list[Arguments]) -> set[int]:
    """Return the places of the calls that fit one of the grants, whose patterns can take unbounded time."""
    schemas = [each.get("arguments") or {} for each in grants]
    if not (schemas and all(schemas)):
        return set(range(len(calls) if schemas else 0))
    given = json.dumps([[each, calls] for each in schemas]).encode()
    try:
        output = async_to_sync(run_reader)("agents.isolation.matcher", given=given, seconds=SCHEMA_SECONDS)
    except Unreadable:
        return set()
    pairs = zip(schemas, json.loads(output), strict=True)
    return {at for schema, own in pairs for at, fits in enumerate(own) if fits and has_all(calls[at], schema)}
