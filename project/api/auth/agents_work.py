"""What the scope `run` covers: the work of agents as they are set up, if none of it reaches the host unasked.

Each check raises NeedsManage for anything else. Kinds and fields are listed by what is allowed, so a new one
needs `manage` until it is added here.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet

from agents.builtins.web.sources import is_on_the_web
from agents.catalog import TOOLS, Tool
from agents.models import Agent, Assignment, Conversation
from agents.models.agent import DEFAULT
from agents.models.limits import Limits
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.registry import JOBS, kinds_that
from jobs.rights import HOST_PERMISSION

Input = dict[str, Any]

REQUEST = ("prompt", "output_schema", "goal", "expect")  # the fields of an agent's input that say what to do
CHOICE = ("agent", "within", "limits")  # those that say who does it, which only new work may choose
MAP = ("file", "inputs", "input", "at_once", "due_by")
TASK = (
    *(
        "name",
        "input",
        "enabled",
        "cron",
        "at",
        "timezone",
        "paused",
        "overlap",
        "catch_up",
        "catch_up_window",
        "alert_after",
    ),
    *("timeout", "retries", "retry_delay", "due_by", "pause_after", "watch", "precheck", "triggers", "state"),
    *("conversation", "may_ask", "keep_workspace"),
)
CEILINGS = ("daily_cost_limit", "monthly_cost_limit")


class NeedsManage(Exception):
    """Its message says what in the request goes beyond `run`."""


def check_only(names: Iterable[str], *allowed: str) -> None:
    if strays := sorted(set(names) - set(allowed)):
        raise NeedsManage(f"It sets {', '.join(strays)}.")


def check_new_job(kind: Any, input: Any, principal: User) -> None:
    _check_input(kind, input, None, principal)
    _Reach().job(kind, input, principal)


def check_new_goal(goal: object) -> None:
    if _is_command(goal):
        raise NeedsManage("A goal's check runs a command, whatever tools its agent has.")


def check_run(run: Run) -> None:
    reach = _Reach()
    reach.job(run.kind, run.input, run.principal)
    reach.guard(run.guard)
    for conversation in Conversation.objects.filter(pk__in=_conversations_of(run)):
        reach.conversation(conversation)


def check_conversation(conversation: Conversation) -> None:
    _Reach().conversation(conversation)


def check_task(task: Task) -> None:
    _Reach().task(task)


def check_task_start(task: Task, overrides: object) -> None:
    input = task.input | (overrides if isinstance(overrides, dict) else {})
    _check_input(task.kind, input, task.input, task.principal)
    _Reach().task(task, input)


def check_task_change(task: Task, changes: dict[str, Any]) -> None:
    """The task is new, or as it is stored. `changes` are the API's fields, validated."""
    is_new = task._state.adding
    check_only(changes, *TASK, *CEILINGS, *(["kind"] if is_new else []))
    for name in changes.keys() & CEILINGS:
        if _exceeds(changes[name], getattr(task, name)):
            raise NeedsManage(f"It raises {name}.")
    if not is_new:
        check_task(task)
    kind, input = changes.get("kind", task.kind), changes.get("input", task.input)
    _check_input(kind, input, None if is_new else task.input, task.principal)
    _Reach().job(kind, input, task.principal)
    _check_precheck(changes.get("precheck"))
    if (watch := changes.get("watch")) and watch != task.watch and not is_on_the_web(watch):
        raise NeedsManage("It watches something other than a feed or a page.")
    for trigger in changes.get("triggers", ()):
        for downstream in Task.objects.filter(owner=task.owner, name=trigger["task"]):
            check_task_start(downstream, trigger.get("input"))


def _check_input(kind: Any, input: Any, stored: Input | None, principal: User) -> None:
    """Check what the request itself puts in an input. What is `stored` already was someone else's choice."""

    @cache
    def limits_of(name: str) -> Limits:
        agent = Agent.objects.named(name, principal)
        return Limits(**agent.limits if agent else {})

    for asked, changed in _agents_inputs(kind, input, stored, principal):
        check_only(changed, *REQUEST, *(CHOICE if stored is None else []))
        if "goal" in changed:
            check_new_goal(asked.get("goal"))
        if "limits" in changed:
            own = limits_of(asked.get("agent", DEFAULT))
            for name, limit in Limits(**asked["limits"]).model_dump(exclude_unset=True).items():
                if _exceeds(limit, getattr(own, name)):
                    raise NeedsManage(f"It raises limits.{name} above the agent's.")


def _agents_inputs(
    kind: Any, input: Any, stored: Input | None, principal: User
) -> Iterator[tuple[Input, set[str]]]:
    """The inputs that the job gives to agents, each with the fields that differ from those stored."""
    _check_kind(kind)
    JOBS[kind].parse(principal, input)
    before = stored or {}
    changed = {name for name in {*input, *before} if input.get(name) != before.get(name)}
    if kind == "agent":
        yield input, changed
    elif kind == "map":
        check_only(changed, *MAP, *(["kind", "limits"] if stored is None else []))
        for child in _children(input) if changed & {"input", "inputs"} or stored is None else ():
            yield from _agents_inputs(input["kind"], child, stored and stored.get("input", {}), principal)


class _Reach:
    """Follows work to all that it can start unasked, and visits each task and agent once."""

    def __init__(self) -> None:
        self.seen: set[object] = set()

    def job(self, kind: str, input: Input, principal: User) -> None:
        _check_kind(kind)
        if kind == "map":
            for child in _children(input):
                self.job(input["kind"], child, principal)
        elif kind == "agent":
            if conf.sandbox == "none" and _is_command(input.get("goal")):
                raise NeedsManage("There is no sandbox here, so its goal's check would run on the host.")
            names = input.get("agent", DEFAULT), *input.get("within", ())
            if self._is_new((principal.pk, names)):
                self.agents([Agent.objects.named(name, principal) for name in names], principal)

    def conversation(self, conversation: Conversation) -> None:
        owner, within = conversation.owner, conversation.overrides.get("within", ())
        self.agents([conversation.agent, *(Agent.objects.named(name, owner) for name in within)], owner)
        self.guard(conversation.guard)
        on_host = kinds_that(lambda job: job.permission == HOST_PERMISSION)
        if Assignment.objects.filter(steers=conversation, run__kind__in=on_host).exists():
            raise NeedsManage("A program on the host has been given this conversation's files.")

    def guard(self, guard: UUID) -> None:
        """Work reports to the task or the root run whose id is its guard."""
        for root in Run.objects.filter(pk=guard).defer("result"):
            self.job(root.kind, root.input, root.principal)
        for task in Task.objects.filter(pk=guard):
            self.task(task)

    def task(self, task: Task, input: Input | None = None) -> None:
        self.job(task.kind, task.input if input is None else input, task.principal)
        if not self._is_new(task.pk):
            return
        _check_precheck(task.precheck)
        if task.secrets.exists():
            raise NeedsManage(f"The task {task} is given secrets.")
        for trigger in task.triggers.all():
            self.task(trigger.task, trigger.task.input | trigger.input)

    def agents(self, found: list[Agent | None], principal: User) -> None:
        """A run has only the tools that all of its agents list. Its delegates have no more."""
        agents = [each for each in found if each]
        for tool in TOOLS.values() if agents else ():
            if not all(_uses_unasked(agent, tool) for agent in agents):
                continue
            if _is_on_host(tool) and principal.has_perm(HOST_PERMISSION):
                raise NeedsManage(
                    f"The agent {agents[0]} can use {tool.name} unasked, which runs on the host."
                )
            for task in _tasks_open_to(tool, agents, principal):
                try:
                    self.task(task)
                except NeedsManage as reason:
                    problem = f"The agent {agents[0]} can use {tool.name} on the task {task} unasked."
                    raise NeedsManage(f"{problem} {reason}") from None

    def _is_new(self, key: object) -> bool:
        is_new = key not in self.seen
        self.seen.add(key)
        return is_new


def _check_kind(kind: object) -> None:
    if kind not in (kinds := kinds_that(lambda job: job.agents_work)):
        raise NeedsManage(f"The scope run covers only these kinds of job: {', '.join(kinds)}.")


def _check_precheck(precheck: object) -> None:
    if isinstance(precheck, dict) and precheck.get("argv"):
        raise NeedsManage("A precheck with argv runs on the host.")


def _children(input: Input) -> list[Input]:
    """The inputs of a map's children, one for all that differ only in prompt. A file's rows are only data."""
    children = (input.get("input", {}) | own for own in input.get("inputs") or [{}])
    return list({json.dumps(each | {"prompt": ""}): each for each in children}.values())


def _conversations_of(run: Run) -> list[UUID]:
    pairs = Assignment.objects.filter(run=run).values_list("speaks_in", "steers")
    return [each for pair in pairs for each in pair if each]


def _is_command(goal: object) -> bool:
    return isinstance(goal, dict) and isinstance(goal.get("check"), str)


def _exceeds(asked: Any, limit: Any) -> bool:
    """None is no limit."""
    return limit is not None and (asked is None or asked > limit)


def _uses_unasked(agent: Agent, tool: Tool) -> bool:
    waived = [*agent.auto_approve, *(grant["tool"] for grant in agent.grants)]
    return agent.lists(tool) and (tool.is_harmless or tool.name in waived)


def _is_on_host(tool: Tool) -> bool:
    return HOST_PERMISSION in tool.permissions or (tool.name == "run_command" and conf.sandbox == "none")


def _tasks_open_to(tool: Tool, agents: list[Agent], principal: User) -> Iterator[Task]:
    """The tasks that the tool can start or change without approval."""
    if tool.name in ("run_task", "change_task"):
        tasks = Task.objects.filter(owner=principal).select_related("owner", "run_as__user")
        tasks = tasks.filter(origin__isnull=False) if tool.name == "change_task" else tasks
        for agent in agents:
            tasks = tasks if tool.name in agent.auto_approve else _granted(tasks, agent, tool)
        yield from tasks.prefetch_related("secrets", "triggers__task")


def _granted(tasks: QuerySet[Task], agent: Agent, tool: Tool) -> QuerySet[Task]:
    """A grant is taken to cover every task, unless it gives their names as a `const` or an `enum`."""
    names: list[object] = []
    for grant in (each for each in agent.grants if each["tool"] == tool.name):
        match grant.get("arguments"):
            case {"properties": {"name": {"const": name}}}:
                names.append(name)
            case {"properties": {"name": {"enum": listed}}}:
                names += listed
            case _:
                return tasks
    return tasks.filter(name__in=map(str, names))
