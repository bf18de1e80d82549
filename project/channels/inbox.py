"""What comes in on a channel. An update is marked as read in the transaction that acts on it."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.conversations import turns
from agents.conversations.workspaces import mark_of_attachments, store_upload
from agents.isolation.images import Image, image_at
from agents.tools.results import quoted
from jobs.db.guard import timed_transaction
from jobs.files.workspace import FileError
from jobs.outcomes import Refused
from jobs.runs import exposure
from jobs.schemas import reason_of
from jobs.text.addresses import addresses_in
from jobs.text.storable import storable
from jobs.worker.database import query
from project.channels import buttons, chats, commands, replies
from project.channels.messengers.base import Pressed, Rejected, Said, Unavailable, Verdict, tried_thrice
from project.models import Channel, Listener, Pairing, Received

logger = logging.getLogger(__name__)

NAME_LENGTH = 60  # of a file, in characters of up to four bytes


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

    async def said(self, message: Said) -> None:
        word, argument = [*storable(message.text).split(maxsplit=1), "", ""][:2]
        if word.lower() in commands.PAIRING and argument and await query(self._pair, message, argument):
            return
        pairing = await query(self._pairing_of, message.account)
        if not pairing or await query(Received.objects.filter(channel=self.channel, key=message.key).exists):
            return
        try:
            if command := commands.COMMANDS.get(word.lower()):
                await query(
                    self._once, pairing, message, partial(command, pairing, message, argument.strip())
                )
            elif not message.is_for_any_bot and (message.text or message.quoted or message.attachments):
                await self._take(pairing, message)
        except Exception as error:  # one bad message must not hold up the rest
            await query(self._once, pairing, message, partial(_apology, error))

    def _pairing_of(self, account: str) -> Pairing | None:
        return Pairing.objects.in_force().filter(channel=self.channel, account=account).first()

    def _pair(self, message: Said, code: str) -> bool:
        with timed_transaction():
            if pairing := commands.pair(self.channel, message, code):
                self._once(pairing, message, partial(commands.welcome, pairing, message))
        return bool(pairing)

    def _once(self, pairing: Pairing, message: Said, act: Callable[[], str]) -> None:
        """Act, and send the answer if there is one, unless the message has been read."""
        with timed_transaction():
            if Received.objects.get_or_create(channel=self.channel, key=message.key)[1] and (answer := act()):
                replies.queue(pairing, message.place, answer)

    async def _take(self, pairing: Pairing, message: Said) -> None:
        chat = await query(chats.chat_for, pairing, message)
        conversation, paths, images = chat.conversation, list[str](), list[Image]()
        mark = (
            exposure.new_mark(f"someone else's message on {conversation.venue}")
            if message.is_foreign
            else None
        )
        contents = [
            (_file_name(each.name), await tried_thrice(each.download)) for each in message.attachments
        ]
        for name, content in contents:
            paths.append(await query(store_upload, conversation, name, content))
            images += filter(None, [await image_at(conversation.files, paths[-1])])
        about = f"It comes with this other message. {quoted(message.quoted)}" if message.quoted else ""
        text = "\n\n".join(filter(None, [message.text, about])) or "(No text.)"

        def say() -> str:
            origin: dict[str, Any] = {"speaker": str(pairing.user), "source": self.channel.kind}
            origin |= {"mark": mark or mark_of_attachments(conversation.files, paths)}
            origin |= {"addresses": [], "links": addresses_in(text, bare=True)} if mark else {}
            turns.say(conversation, storable(text), images=images, files=paths, **origin)
            return ""

        await query(self._once, pairing, message, say)


def _file_name(given: str) -> str:
    return re.sub(r"[^\w .,()+-]", "_", given).lstrip(". ")[-NAME_LENGTH:] or "file"


def _apology(error: Exception) -> str:
    if isinstance(error, Refused | Rejected | Unavailable | FileError | PermissionDenied | ValidationError):
        return f"That message was not taken. {reason_of(error)}"
    logger.error("A message on a channel could not be taken", exc_info=error)
    return "That message was not taken, because of a fault in Nightcrew. The worker's log has it."
