"""What comes in on a channel. An update is marked as read in the transaction that acts on it."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from jobs.db.guard import timed_transaction
from jobs.files.workspace import FileError
from jobs.outcomes import Failed, Refused
from jobs.schemas import reason_of
from jobs.text.storable import storable
from jobs.worker.database import query
from project.channels import buttons, chats, commands, messages, replies, transcription
from project.channels.messengers.base import Place, Pressed, Rejected, Said, Unavailable, Verdict
from project.models import Channel, Listener, Pairing, Received

logger = logging.getLogger(__name__)

EXPLAINED = (Failed, Refused, Rejected, Unavailable, FileError, PermissionDenied, ValidationError)


class ChannelInbox:
    def __init__(self, channel: Channel, cursor: Mapping[str, Any]) -> None:
        self.channel, self.cursor, self.is_connected = channel, cursor, False

    async def note(self, **state: object) -> None:
        await query(Listener.objects.filter(channel=self.channel).update, **state)

    async def connected(self, bot: str) -> None:
        if not self.is_connected:
            await self.note(bot=bot[:200], problem="")
        self.is_connected = True

    async def advance(self, cursor: Mapping[str, Any]) -> None:
        await self.note(cursor=cursor)
        self.cursor = cursor

    async def pressed(self, press: Pressed) -> Verdict | None:
        pairing = await query(self._pairing_of, press.account)
        return await query(buttons.press, pairing, press.data) if pairing else None

    async def moved(self, old: str, new: str) -> None:
        await query(chats.move, self.channel, old, new)

    async def said(self, message: Said) -> None:
        word, argument = [*storable(message.text).split(maxsplit=1), "", ""][:2]
        is_code = word.lower() in commands.PAIRING and argument
        if is_code and (welcome := await query(self._pair, message, argument)):
            await _respond(message, welcome)
            return
        pairing = await query(self._pairing_of, message.account)
        if not pairing or await query(Received.objects.filter(channel=self.channel, key=message.key).exists):
            return
        if message.in_side_thread and not await query(chats.current, pairing, message):
            message = replace(message, place=Place(message.place.address))
        try:
            if command := commands.COMMANDS.get(word.lower()):
                await self._act(pairing, message, partial(command, pairing, message, argument.strip()))
            elif not message.is_for_any_bot:
                await self._take(pairing, message)
        except Exception as error:  # one bad message must not hold up the rest
            await self._act(pairing, message, partial(_apology, error))

    def _pairing_of(self, account: str) -> Pairing | None:
        return Pairing.objects.in_force().filter(channel=self.channel, account=account).first()

    def _pair(self, message: Said, code: str) -> str:
        """Return the welcome. It also goes to the private chat, where the person will talk to the bot."""
        with timed_transaction():
            if not (pairing := commands.pair(self.channel, message, code)):
                return ""
            welcome = commands.welcome(pairing, message)
            self._once(pairing, replace(message, respond=None), lambda: welcome)
            return welcome

    async def _act(self, pairing: Pairing, message: Said, act: Callable[[], str]) -> None:
        answer = await query(self._once, pairing, message, act)
        if answer and message.respond and not await _respond(message, answer):
            await query(replies.queue, pairing, Place(pairing.address), answer)

    def _once(self, pairing: Pairing, message: Said, act: Callable[[], str]) -> str:
        """Act, unless the message has been read. The answer is queued if it has no way of its own to go."""
        with timed_transaction():
            is_new = Received.objects.get_or_create(channel=self.channel, key=message.key)[1]
            if (answer := act() if is_new else "") and not message.respond:
                replies.queue(pairing, message.place, answer)
            return answer

    async def _take(self, pairing: Pairing, message: Said) -> None:
        quotes = list(message.quotes)
        if message.thread_start and (
            message.in_side_thread or not await query(chats.current, pairing, message)
        ):
            quotes += await message.thread_start()
        if not (message.text or message.attachments or any(each.text or each.attachments for each in quotes)):
            return
        is_typed = message.text and not message.attachments
        if is_typed and (question := await query(buttons.question_among, pairing, quotes)):
            await self._act(pairing, message, partial(buttons.type_answer, pairing, question, message.text))
            return
        chat = await query(chats.chat_for, pairing, message)
        portions = await messages.store(chat.conversation, message, quotes)
        images = await messages.images_in(chat.conversation, portions)

        def say() -> str:
            if transcription.is_needed(chat.conversation, portions):
                transcription.queue(chat.conversation, portions)
            else:
                messages.say(chat, portions, images, transcripts={})
            return ""

        await self._act(pairing, message, say)


async def _respond(message: Said, text: str) -> bool:
    if message.respond:
        with suppress(Rejected, Unavailable):
            await message.respond(text)
            return True
    return False


def _apology(error: Exception) -> str:
    if isinstance(error, EXPLAINED):
        return f"{replies.NOT_TAKEN} {reason_of(error)}"
    logger.error("A message on a channel could not be taken", exc_info=error)
    return "That message was not taken, because of a fault in Nightcrew. The worker's log has it."
