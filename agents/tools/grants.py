"""Finding the grants that a call fits, and taking a use of them."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic_core import to_jsonable_python

from agents.catalog import Tool
from agents.isolation.readers import Unreadable, faults_in
from agents.models import Agent, GrantUse
from agents.models.grant import Grant
from jobs.models import Exposure, Run
from jobs.models.run import StartedBy

Grants = dict[int, list[Grant]]  # by agent's id. A call needs one of each agent's


async def fitting(agents: Sequence[Agent], tool: Tool, arguments: dict[str, Any]) -> Grants | None:
    """Return the grants that the call fits, or None unless every agent has one."""
    given, found = to_jsonable_python(arguments), Grants()
    for name, schema in tool.parameters["properties"].items():
        if isinstance(schema, dict) and schema.get("default", ...) is None and given.get(name) is None:
            given.pop(name, None)  # null is the same as leaving it out
    for agent in agents:
        own = [Grant.model_construct(**each) for each in agent.grants if each["tool"] == tool.references[0]]
        found[agent.pk] = [grant for grant in own if await _fits(given, grant.arguments)]
    return found if all(found.values()) else None


async def _fits(arguments: dict[str, Any], schema: dict[str, Any] | None) -> bool:
    """JSON Schema alone would let a call evade a condition by leaving its argument out, or making it null."""
    if not schema:
        return True
    constrained = [name for name, each in schema.get("properties", {}).items() if isinstance(each, dict)]
    if any(arguments.get(name) is None for name in constrained):
        return False
    try:
        return not await faults_in(arguments, schema)
    except Unreadable:
        return False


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
