"""Passing an alert on to the chats that its tasks report to. No model words it: none may be working."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from agents.conversations import inbox, turns
from agents.models import Conversation
from agents.models.message import notice
from jobs.models import Task
from jobs.tasks.silence import MOST_RECIPIENTS, Alert, alerted
from project.channels import replies
from project.channels.messengers.base import Place
from project.models import Chat, Pairing


@receiver(alerted)
def pass_on_alert(alert: Alert, tasks: QuerySet[Task], **_: Any) -> None:
    """Tasks that have neither a chat nor a destination are reported to their owner's paired accounts."""
    tasks = tasks.order_by("name").only("name", "owner")
    by_chat: defaultdict[Any, list[Task]] = defaultdict(list)
    for task in (
        tasks.filter(origin__chat__isnull=False).select_related("origin").only("name", "origin__chat")
    ):
        by_chat[task.origin.chat_id].append(task)
    for conversation in Conversation.objects.filter(pk__in=list(by_chat)[:MOST_RECIPIENTS]):
        _tell_chat(conversation, alert.text(by_chat[conversation.pk]))
    if others := list(tasks.filter(origin__chat=None, destinations=None)):
        for pairing in Pairing.objects.in_force().filter(user=others[0].owner_id):
            replies.queue(pairing, Place(pairing.address), alert.text(others))


def _tell_chat(conversation: Conversation, text: str) -> None:
    with turns.latest(conversation) as conversation:
        message = notice("alert", text)
        message.quiet = True
        inbox.hand_to(inbox.reader(conversation), conversation, [message])
    for chat in Chat.objects.filter(conversation=conversation).select_related("pairing__channel"):
        replies.queue(chat.pairing, chat.place, text)
