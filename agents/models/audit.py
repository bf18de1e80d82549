"""The audit trail of tool calls, and the filters that use its indexes."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.db import connection, models
from django.db.models.fields.json import KT, KeyTextTransform
from django.db.models.functions import Coalesce, Left
from django.db.models.lookups import Exact, In

from agents.models.agent import DEFAULT
from agents.models.assignment import Assignment
from jobs.models import Event, Run
from jobs.runs.receipts import TRIES, outcome_of

INDEXED_LENGTH = 200
TOOL = Left(KT("data__tool"), INDEXED_LENGTH)  # as the events' indexes have it
# DISTINCT would read every call. This steps through the index from one name to the next.
CALLED_TOOLS = """
    WITH RECURSIVE called(tool) AS (
        VALUES (''::text)
        UNION ALL
        SELECT (
            SELECT left(data ->> 'tool', %(length)s) AS next FROM jobs_event
            WHERE type = 'tool_call' AND left(data ->> 'tool', %(length)s) > tool ORDER BY next LIMIT 1
        ) FROM called WHERE tool IS NOT NULL
    )
    SELECT tool FROM called
"""


def of_tool(name: str) -> models.Q:
    return models.Q(Exact(TOOL, name)) if len(name) < INDEXED_LENGTH else models.Q(data__tool=name)


def of_tools_containing(text: str) -> models.Q:
    """Match the calls of tools whose names contain the text, ignoring case."""
    if connection.vendor != "postgresql":
        return models.Q(data__tool__icontains=text)
    return of_tools_where(lambda name: text.lower() in name.lower())


def of_tools_where(is_wanted: Callable[[str], bool]) -> models.Q:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(CALLED_TOOLS, {"length": INDEXED_LENGTH})
            called = cursor.fetchall()
    else:
        called = Event.objects.filter(type="tool_call").order_by().values_list(TOOL).distinct()
    return models.Q(In(TOOL, [tool for (tool,) in called if tool and is_wanted(tool)]))


def of_agent(name: str) -> models.Q:
    """Match an agent's own calls, its sub-agents', and those that it proposed and a person approved."""
    own = Assignment.objects.filter(speaks_in__agent__name=name)
    of_sub_agents = Assignment.objects.filter(
        speaks_in__isnull=False, speaks_in__agent=None, steers__agent__name=name
    )
    actions = Run.objects.filter(Exact(_agent_in("input"), name), kind="action").order_by()
    return models.Q(run__in=own.values("run").union(of_sub_agents.values("run"), actions.values("pk")))


def _agent_in(input: str) -> Coalesce:
    return Coalesce(KeyTextTransform("agent", input), models.Value(DEFAULT), output_field=models.TextField())


def _agent_of_call() -> models.Case:
    assigned = Assignment.objects.filter(run=models.OuterRef("run"), speaks_in__isnull=False)
    return models.Case(
        models.When(run__kind="action", then=_agent_in("run__input")),
        default=models.Subquery(
            assigned.values_list(Coalesce("speaks_in__agent__name", "steers__agent__name"))
        ),
        output_field=models.TextField(),
    )


def of_effect(effect: str) -> models.Q:
    return models.Q(Exact(KT("data__effect"), effect))


class ToolCallManager(models.Manager["AuditedCall"]):
    def get_queryset(self) -> models.QuerySet["AuditedCall"]:
        found: dict[str, Any] = {"result": _data_of("tool_result"), "approval": _data_of("tool_approved")}
        found["agent"] = _agent_of_call()
        found["last_try"] = models.Subquery(
            _events_of_call(*TRIES).order_by("-run", "-pk").values("type")[:1]
        )
        return (
            super()
            .get_queryset()
            .filter(type="tool_call")
            .select_related("run__principal")
            .defer("run__input", "run__result", "run__context")
            .annotate(**found)
        )


def _data_of(type: str) -> models.Subquery:
    return models.Subquery(_events_of_call(type).values("data")[:1], output_field=models.JSONField())


def _events_of_call(*types: str) -> models.QuerySet[Event]:
    return Event.objects.filter(
        run=models.OuterRef("run"), type__in=types, data__key=models.OuterRef("data__key")
    )


class AuditedCall(Event):
    """The audit trail is a view of the events: one for each call, with what came of it."""

    result: dict[str, object] | None
    approval: dict[str, object] | None
    last_try: str | None
    agent: str | None

    objects: ClassVar[ToolCallManager] = ToolCallManager()

    class Meta:
        proxy = True
        verbose_name = "tool call"
        default_permissions = ()

    @property
    def outcome(self) -> str:
        return outcome_of(
            self.data,
            self.result,
            is_approved=bool(self.approval),
            is_postponed=self.last_try == "tool_postponed",
            has_ended=self.run.ended,
        )
