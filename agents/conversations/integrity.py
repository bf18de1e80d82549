"""What work depends on cannot be deleted, by whatever route: a conversation, an agent and so on."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.db.models.signals import post_delete, post_save, pre_delete, pre_save
from django.dispatch import receiver
from django.utils import timezone

from agents.conversations.erasure import Together
from agents.models import Agent, Connection, Conversation, Question
from agents.models.agent import DEFAULT
from agents.proposals.plans import WAITER
from jobs.conf import conf
from jobs.db.guard import locked
from jobs.models import Map, McpServer, Run, Service, Task
from jobs.models.validators import InUse, before_renaming
from jobs.outcomes import Refused
from jobs.runs import exposure, lifecycle


@receiver(pre_delete, sender=Conversation)
def keep_busy_conversation(instance: Conversation, origin: object, **_: Any) -> None:
    if isinstance(origin, Together):
        return
    with locked(instance.guard):
        _refuse_if_live(Run.objects.unsettled().filter(pk__in=instance.runs()), "The conversation")


@receiver(post_delete, sender=Conversation)
def delete_files(instance: Conversation, origin: object, **_: Any) -> None:
    """Delete the conversation's workspace, unless a task, a map, a chat or an older one also uses it."""
    if isinstance(origin, Together):
        return
    exposure.clear(instance.pk)
    sharers = Conversation.objects.filter(
        Q(is_chat=True) | Q(created_at__lte=instance.created_at), workspace=instance.workspace
    )
    keepers = sharers, Task.objects.filter(pk=instance.workspace), Map.objects.filter(pk=instance.workspace)
    if not any(each.exists() for each in keepers):
        if not Run.objects.filter(pk=instance.workspace).exists():
            exposure.clear(instance.workspace)
        transaction.on_commit(instance.files.delete)


@receiver(pre_delete, sender=McpServer)
def keep_listed_server(instance: McpServer, **_: Any) -> None:
    for agent in Agent.objects.exclude(tools=None).only("name", "tools"):
        if instance.name in agent.servers:
            raise InUse(f"The server {instance}", by=agent)


@receiver(pre_save, sender=McpServer)
def keep_listed_name(instance: McpServer, **_: Any) -> None:
    if stored := before_renaming(instance):
        keep_listed_server(stored)


@receiver(pre_delete, sender=Service)
def keep_listed_service(instance: Service, **_: Any) -> None:
    """A shared agent may list a name that each user has, so it does not hold on to a user's own service."""
    namesakes = Service.objects.filter(name=instance.name).exclude(owner=None).values("owner")
    whose = ~Q(owner__in=namesakes) if instance.shared else Q(owner=instance.owner_id)
    for agent in Agent.objects.filter(whose).exclude(tools=None).only("name", "tools"):
        if instance.name in agent.services:
            raise InUse(f"The service {instance}", by=agent)
    for task in Task.objects.filter(watch__service=instance.name):
        if Service.objects.named_for(task.principal).filter(pk=instance.pk).exists():
            raise InUse(f"The service {instance}", by=task)


@receiver(pre_save, sender=Service)
def keep_listed_services_name(instance: Service, **_: Any) -> None:
    if stored := before_renaming(instance):
        keep_listed_service(stored)


@receiver(post_save, sender=Task)
def store_environments_connections(created: bool, **_: Any) -> None:
    """A task may rely on the only one, which must count as the oldest even if no run has used it yet."""
    if created:
        Connection.objects.with_environment()


@receiver(pre_delete, sender=Connection)
def keep_named_connection(instance: Connection, **_: Any) -> None:
    if instance.name in conf.connections:
        raise Refused(f"The connection {instance} comes from the environment. Take its variables away first.")
    if instance.name in (model.partition("/")[0] for model in conf.models.values()):
        raise Refused(f"The environment chooses a model of the connection {instance}. Change that first.")
    for task in Task.objects.filter(input__icontains="model").select_related("owner"):
        if any(
            str(each.get("model")).partition("/")[0] == instance.name
            for each in _inputs(task.kind, task.input)
        ):
            raise InUse(f"The connection {instance}", by=task)


@receiver(pre_save, sender=Connection)
def keep_connections_name(instance: Connection, **_: Any) -> None:
    if stored := before_renaming(instance):
        keep_named_connection(stored)


def _inputs(kind: str, input: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the input as a list or, for a map, the inputs that it gives its children."""
    return [input.get("input", {}), *(input.get("inputs") or [])] if kind == "map" else [input]


@receiver(pre_delete, sender=Task)
def close_proposals(instance: Task, **_: Any) -> None:
    with locked(instance.pk):
        proposals = Question.objects.open().filter(kind=Question.Kind.PROPOSAL, run__guard=instance.pk)
        proposals.update(expires_at=timezone.now())
        live = Run.objects.live().filter(guard=instance.pk, kind__in=["action", WAITER])
        for run in live.order_by("-created_at"):
            lifecycle.abort(run, f"Its task, {instance}, was deleted.")


@receiver(pre_delete, sender=Agent)
def keep_agent_in_use(instance: Agent, **_: Any) -> None:
    _refuse_if_named(instance)
    assigned = Q(assignment__speaks_in__agent=instance) | Q(assignment__steers__agent=instance)
    _refuse_if_live(Run.objects.unsettled().filter(assigned), f"The agent {instance}")
    instance.forget_revisions()


@receiver(pre_save, sender=Agent)
def keep_name_in_use(instance: Agent, **_: Any) -> None:
    if stored := before_renaming(instance):
        _refuse_if_named(stored)


@receiver(pre_save, sender=Agent)
def withdraw_from_others(instance: Agent, **_: Any) -> None:
    """To everyone but its new owner, an agent that is no longer shared is as if deleted."""
    if instance.owner_id and (stored := before_renaming(instance)) and stored.owner_id != instance.owner_id:
        others = instance.conversations.exclude(owner=instance.owner_id)
        assigned = Q(assignment__speaks_in__in=others) | Q(assignment__steers__in=others)
        _refuse_if_live(Run.objects.unsettled().filter(assigned), f"The agent {stored}")
        others.update(agent=None)


def _refuse_if_named(agent: Agent) -> None:
    """Refuse to delete or rename an agent that a task or a live run refers to by name."""
    if agent.owner_id is None and agent.name == DEFAULT:
        raise Refused("The shared agent named default always exists.")
    naming = Q(kind="agent") & (Q(input__agent=agent.name) | Q(input__has_key="within"))
    naming |= Q(kind="map", input__kind="agent")
    tasks = Task.objects.filter(naming).select_related("owner", "run_as__user")
    for task in tasks.filter(Q(owner=agent.owner) | Q(run_as__user=agent.owner)) if agent.owner else tasks:
        if _names(task, agent) and Agent.objects.named(agent.name, task.principal) == agent:
            raise InUse(f"The agent {agent}", by=task)
    runs = Run.objects.live().filter(naming, attended=False)
    own = runs.filter(principal=agent.owner_id) if agent.owner_id else runs
    _refuse_if_live((run for run in own if _names(run, agent)), f"The agent {agent}")


def _names(work: Task | Run, agent: Agent) -> bool:
    inputs = _inputs(work.kind, work.input)
    return any(agent.name in [each.get("agent"), *each.get("within", [])] for each in inputs)


def _refuse_if_live(runs: Iterable[Run], subject: str) -> None:
    if run := next(iter(runs), None):
        raise Refused(f"{subject} is in use by run {run.pk}. Abort that, or wait for it to end.")
