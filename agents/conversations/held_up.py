"""Outcomes that no turn is about to put into words. A channel sends those as they are."""

from agents.conversations.signals import reminder_due
from agents.conversations.steer_text import steer_of
from agents.models import Conversation, Message, Question
from jobs.models import Run


def is_held_up(steer: Message) -> bool:
    """Whether the turn that will read it is waiting for an answer, which may take a day."""
    return Question.objects.open().filter(run=steer.run_id).exclude(kind=Question.Kind.PROPOSAL).exists()


def pass_on(run: Run, steer: Message, chat: Conversation, is_read: bool = False) -> None:
    if any(passed_on for _, passed_on in reminder_due.send(Run, run=run, chat=chat, is_read=is_read)):
        Message.objects.filter(pk=steer.pk).update(text=steer_of(run, chat, is_seen=True).text)


def pass_on_if_held_up(job: Run, steer: Message, chat: Conversation) -> None:
    if chat.venue and not steer.quiet and job.status != Run.Status.ABORTED and is_held_up(steer):
        pass_on(job, steer, chat)
