"""One message for a chat's long work, which is edited as the work goes on and deleted when it ends."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from itertools import count
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.models import Question
from jobs.models import Run
from jobs.text.addresses import defanged
from jobs.text.markup import Span
from jobs.worker.database import query
from project.channels.messengers.base import Messenger, Rejected, Unavailable
from project.models import Channel, Chat, Pairing

LONG = timedelta(seconds=4)
EVERY_SECONDS, BETWEEN_CHATS, LINES = 3, 0.1, 5
GROUP_ROUNDS = 5  # between edits in a group, which may get only 20 messages a minute


async def show_progress(channel: Channel, messenger: Messenger) -> None:
    shown: dict[UUID, str] = {}
    in_doubt: set[UUID] = set()  # the chats that may have got a message whose id is unknown
    for round in count():
        await asyncio.sleep(EVERY_SECONDS)
        before, shown = shown, {}
        busy = await query(_progress_on, channel)
        in_doubt &= {chat.pk for chat, _ in busy}
        for chat, text in busy:
            if chat.pk in in_doubt:
                continue
            if text and chat.progress and chat.conversation.in_group and round % GROUP_ROUNDS:
                shown[chat.pk] = before.get(chat.pk, "")
                continue
            try:
                if not text or text != before.get(chat.pk):
                    await _show(messenger, chat, text)
                    await asyncio.sleep(BETWEEN_CHATS)
                shown[chat.pk] = text
            except Unavailable as trouble:
                if trouble.may_have_arrived and not chat.progress:
                    in_doubt.add(chat.pk)
                await asyncio.sleep(trouble.seconds)


async def _show(messenger: Messenger, chat: Chat, text: str) -> None:
    place, stored = chat.place, Chat.objects.filter(pk=chat.pk)
    with suppress(Rejected):  # the person may have deleted it, or blocked the bot
        if not text:
            await messenger.delete(place, chat.progress)
        elif chat.progress:
            await messenger.edit(place, chat.progress, text)
        else:
            await query(stored.update, progress=await messenger.send(place, [Span(text)], silent=True))
    if not text:
        await query(stored.update, progress="")


def _progress_on(channel: Channel) -> list[tuple[Chat, str]]:
    """Return each chat that has or needs a progress message, with its text, which is empty at the end."""
    asking = Question.objects.open().exclude(kind=Question.Kind.PROPOSAL).filter(run=OuterRef("pk"))
    work = Run.objects.live().filter(~Exists(asking), stop__isnull=True).exclude(kind="summary")
    is_long = Exists(work.filter(guard=OuterRef("conversation__guard"), created_at__lt=timezone.now() - LONG))
    heard = Chat.objects.filter(pairing__in=Pairing.objects.in_force().filter(channel=channel).values("pk"))
    chats = list(heard.filter(is_long | ~Q(progress="")).select_related("conversation"))
    lines: defaultdict[Any, list[str]] = defaultdict(list)
    found = work.filter(guard__in=[chat.conversation.guard for chat in chats], behind=False).order_by(
        "created_at"
    )
    for guard, kind, activity in found.values_list("guard", "kind", "activity"):
        doing = defanged(activity, lambda _: False) or "Starting"
        lines[guard].append(f"⏳ {doing}" if kind == "agent" else f"⏳ {kind}: {doing}")
    texts = [(chat, "\n".join(lines[chat.conversation.guard][:LINES])) for chat in chats]
    return [(chat, text) for chat, text in texts if text or chat.progress]
