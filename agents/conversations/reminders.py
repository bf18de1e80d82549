"""Tasks that are scheduled from a chat, whose runs then steer it."""

from typing import Any

from django.db.models import Exists, OuterRef
from django.dispatch import receiver

from agents.conversations import held_up, inbox, turns
from agents.conversations.steer_text import steer_of
from agents.models import Agent, Conversation, TaskOrigin
from agents.models.agent import DEFAULT
from jobs.models import Run, Task
from jobs.outcomes import CEILING
from jobs.signals import OnlyIf, concerning, run_finished


def note_origin(task: Task, conversation: Conversation) -> None:
    """A delegate's task reports to the chat above it, and a task's to where that one does."""
    chats = Conversation.objects.filter(is_chat=True, owner=task.owner_id)
    chat = chats.filter(pk=conversation.pk).first() or chats.filter(guard=conversation.guard).first()
    chat = chat or chats.filter(scheduled__task=conversation.guard).first()
    TaskOrigin.objects.create(task=task, chat=chat, venue=chat.venue if chat else None)


REPORTS_TO_A_CHAT = OnlyIf(Exists(TaskOrigin.objects.filter(task=OuterRef("task"), venue__isnull=False)))


def _is_news(run: Run) -> bool:
    if run.dry_run or not (run.task_id and run.task):
        return False
    if run.status == Run.Status.SKIPPED:  # a one-off will not come again
        return bool(run.task.at and run.error and run.error["code"] == CEILING)
    return run.status == Run.Status.FAILED or (run.status == Run.Status.SUCCEEDED and not run.silent)


@receiver(run_finished, dispatch_uid="nightcrew.steer_scheduling_chat")
@concerning(lambda run: _is_news(run) and REPORTS_TO_A_CHAT)
def steer_chat(run: Run, **_: Any) -> None:
    origin = TaskOrigin.objects.select_related("task", "chat").get(task=run.task_id)
    if origin.task.owner_id != run.principal_id:  # it has come to run as someone else
        return
    with turns.latest(origin.chat or _new_chat(origin)) as chat:
        if run.scheduled_for and origin.task.cron:  # or a daily one would fall silent in three weeks
            Conversation.objects.filter(pk=chat.pk).update(wakes=0)
        inbox.steer(chat, steer := steer_of(run, chat), run)
        held_up.pass_on(run, steer, chat, is_read=bool(steer.run_id) and not held_up.is_held_up(steer))


def _new_chat(origin: TaskOrigin) -> Conversation:
    owner = origin.task.owner
    agent = Agent.objects.named(str(origin.task.input.get("agent", DEFAULT)), owner)
    origin.chat = Conversation.objects.create(
        owner=owner, agent=agent, venue=origin.venue or "", title=origin.task.name
    )
    origin.save()
    return origin.chat
