"""Finding, or opening, the conversation that a person has in a place."""

from django.db import transaction
from django.db.models import Exists, OuterRef

from agents.models import Agent, Conversation, TaskOrigin
from project.channels import messengers
from project.channels.messengers.base import Said
from project.models import Channel, Chat, Pairing


def current(pairing: Pairing, said: Said) -> Chat | None:
    chats = pairing.chats.select_related("conversation__agent")
    return chats.filter(is_current=True, **said.place._asdict()).first()


def chat_for(pairing: Pairing, said: Said) -> Chat:
    """A new one begins when the channel has been given another agent."""
    chat, wanted = current(pairing, said), pairing.channel.agent.name
    return chat if chat and str(chat.conversation.agent) == wanted else open_new(pairing, said, chat)


@transaction.atomic
def move(channel: Channel, old: str, new: str) -> None:
    """A group has a new address. Someone who has already spoken at that one keeps their newer chat."""
    chats = Chat.objects.filter(pairing__channel=channel)
    newer = chats.filter(address=new, is_current=True, pairing=OuterRef("pairing"), thread=OuterRef("thread"))
    chats.filter(Exists(newer), address=old).update(is_current=False)
    chats.filter(address=old).update(address=new, progress="")


@transaction.atomic
def open_new(pairing: Pairing, said: Said, old: Chat | None) -> Chat:
    """The old one's work still answers, and its reminders come to the new one."""
    conversation = Conversation.objects.create(
        owner=pairing.user,
        agent=Agent.objects.require(pairing.channel.agent.name, pairing.user),
        venue=messengers.named(pairing.channel.kind).title,
        in_group=not said.is_private,
    )
    if old:
        Chat.objects.filter(pk=old.pk).update(is_current=False)
        TaskOrigin.objects.filter(chat=old.conversation).update(chat=conversation)
    return Chat.objects.create(conversation=conversation, pairing=pairing, **said.place._asdict())
