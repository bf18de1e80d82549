"""Finding the grants that a call fits, taking a use of them, and telling the model of them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.text import Truncator
from pydantic_core import to_jsonable_python

from agents.catalog import Tool
from agents.isolation.readers import Unreadable, faults_in
from agents.models import Agent, GrantUse
from agents.models.grant import Grant
from agents.tools.conditions import in_words
from agents.tools.toolbox import Toolbox
from jobs.models import Exposure, Run
from jobs.models.run import StartedBy

MOST_TOLD, TOLD_LENGTH = 12, 400

Grants = dict[int, list[Grant]]  # by agent's id. A call needs one of each agent's


async def fitting(agents: Sequence[Agent], tool: Tool, arguments: dict[str, Any]) -> Grants | None:
    """Return the grants that the call fits, or None unless every agent has one."""
    given, found = as_checked(tool, arguments), Grants()
    for agent in agents:
        own = [Grant.model_construct(**each) for each in agent.grants if each["tool"] == tool.references[0]]
        found[agent.pk] = [grant for grant in own if await _fits(given, grant.arguments)]
    return found if all(found.values()) else None


def as_checked(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a call's parsed arguments as a grant's schema sees them."""
    given: dict[str, Any] = to_jsonable_python(arguments)
    for name, schema in tool.parameters["properties"].items():
        if isinstance(schema, dict) and schema.get("default", ...) is None and given.get(name) is None:
            given.pop(name, None)  # null is the same as leaving it out
    return given


def has_all(arguments: dict[str, Any], schema: dict[str, Any]) -> bool:
    """JSON Schema alone would let a call evade a condition by leaving its argument out, or making it null."""
    constrained = [name for name, each in schema.get("properties", {}).items() if isinstance(each, dict)]
    return all(arguments.get(name) is not None for name in constrained)


async def _fits(arguments: dict[str, Any], schema: dict[str, Any] | None) -> bool:
    try:
        return not schema or (has_all(arguments, schema) and not await faults_in(arguments, schema))
    except Unreadable:
        return False


def for_the_model(toolbox: Toolbox) -> list[str]:
    """Say which calls are granted. It gives no count of the uses left, so every step has the same prefix."""
    (agent, *above), lines = toolbox.agents, []
    names = {tool.references[0]: tool.name for tool in toolbox.tools.values()} if agent.grants else {}
    for grant in agent.grants:
        tool = grant["tool"]
        is_passed_on = all(tool in (*each.auto_approve, *(g["tool"] for g in each.grants)) for each in above)
        if tool in names and is_passed_on and not Grant.model_construct(**grant).why_unusable():
            lines.append(Truncator(in_words(grant).replace(tool, names[tool], 1)).chars(TOLD_LENGTH))
    return lines[:MOST_TOLD] + ([f"And {len(lines) - MOST_TOLD} more."] if len(lines) > MOST_TOLD else [])


def take(run: Run, grants: Grants) -> bool:
    """Within a write: count a use for each agent, or for none if one has no use left."""
    if Exposure.objects.filter(pk__in=[run.charged_to_id], in_input=True).exists():
        return False  # an exposed model scheduled this task unasked, and each tick would renew its grants
    origin = _origin_of(run)
    with transaction.atomic():
        # In one order, since runs under other guards may share these rows.
        is_taken = all(any(_take(origin, agent, each) for each in grants[agent]) for agent in sorted(grants))
        transaction.set_rollback(not is_taken)
    return is_taken


def _take(origin: UUID, agent: int, grant: Grant) -> bool:
    place = {"run_id": origin, "agent_id": agent, "digest": grant.digest}
    GrantUse.objects.bulk_create([GrantUse(**place)], ignore_conflicts=True)
    return bool(GrantUse.objects.filter(**place, count__lt=grant.at_most).update(count=F("count") + 1))


def _origin_of(run: Run) -> UUID:
    """A subject could renew a grant with each message, so theirs is their first run of the UTC day."""
    if not run.subject:
        return line_of(run)[-1].pk
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    today = Run.objects.filter(principal=run.principal_id, subject=run.subject, created_at__gte=midnight)
    return today.order_by("created_at").values_list("pk", flat=True).first() or run.pk


def line_of(run: Run) -> list[Run]:
    """The run, and then its parents and causes, up to the one that a tick or a person started."""
    line = [run]
    while earlier := line[-1].parent or _cause_of(line[-1]):
        line.append(earlier)
    return line


def _cause_of(run: Run) -> Run | None:
    """None if a person has stepped in: by approving an action, or by repeating a run that had succeeded."""
    if not (cause := run.cause) or cause.kind == "action":
        return None
    is_repeat = run.started_by in (StartedBy.RETRY, StartedBy.PERSON) and cause.error is None
    return None if is_repeat else cause
