"""Reading Telegram's updates. The app sends an album or a long text as several messages, which are joined."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from telegram import ExternalReplyInfo, Message, Update, User

from jobs.text.markup import units
from project.channels.messengers.base import Attachment, Place, Quote, Said

Download = Callable[[Any], Awaitable[bytes]]

COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?=\s|$)")
LENGTH = 4096
SHORTEST_PART = 2000  # the desktop app cuts at the best break in the second half of `LENGTH`
BETWEEN_PARTS = timedelta(seconds=3)


def joined(updates: Sequence[Update]) -> list[list[Update]]:
    """Group the updates by what was sent as one, in the order of their first parts."""
    groups: list[list[Update]] = []
    latest: dict[tuple[int, User | None], list[Update]] = {}
    for update in updates:
        if not (message := update.message):
            groups.append([update])
            continue
        group = latest.get(sender := (message.chat_id, message.from_user))
        if group and (last := group[-1].message) and _continues(last, message):
            group.append(update)
        else:
            latest[sender] = [update]
            groups.append(latest[sender])
    return groups


def may_go_on(message: Message | None) -> bool:
    """Nothing marks an album's last part, and only its length hints that a text was cut."""
    return bool(message and (message.media_group_id or units(message.text or "") >= SHORTEST_PART))


def _continues(last: Message, message: Message) -> bool:
    if not may_go_on(last) or message.message_id <= last.message_id:
        return False
    if last.media_group_id:
        return message.media_group_id == last.media_group_id
    return (
        bool(message.text and not COMMAND.match(message.text))
        and message.date - last.date <= BETWEEN_PARTS
        and _place_of(message) == _place_of(last)
        and bool(message.forward_origin) == bool(last.forward_origin)
    )


def said_in(parts: Sequence[Message], me: User, download: Download, is_awaited: bool) -> Said | None:
    """Return what these messages say together, unless it is not meant for the bot."""
    message, text = parts[0], _text_of(parts)
    sender, is_private, replied = message.from_user, message.chat.type == "private", _replied_to(message)
    command, mention = COMMAND.match(text), re.compile(rf"(?<!\w)@{me.username}\b", re.IGNORECASE)
    if not sender or sender.is_bot or (command and command[2] and not mention.match(f"@{command[2]}")):
        return None
    is_reply_to_me = replied and replied.from_user == me
    is_called = is_private or is_awaited or is_reply_to_me or mention.search(text) or (command and command[2])
    if not (is_called or command) or (message.forward_origin and not is_private):
        return None
    text = command[1] + text[command.end() :] if command else mention.sub("", text).strip()
    text, files = _described(text, parts), [each for part in parts for each in _files_in(part, download)]
    key = f"{me.id}:{message.chat_id}:{message.message_id}"
    said = partial(Said, key, str(sender.id), sender.name, _place_of(message), is_private)
    if message.forward_origin:
        return said("", quotes=[Quote(text, files, is_foreign=True)])
    return said(text, files, list(_quotes_of(message, me, download)), is_for_any_bot=not is_called)


def _place_of(message: Message) -> Place:
    return Place(str(message.chat_id), str(message.message_thread_id) if message.is_topic_message else "")


def _text_of(parts: Sequence[Message]) -> str:
    """A part of full length was cut anywhere, and a shorter one at a break, which Telegram has trimmed."""
    first, *_ = texts = [each.text or each.caption or "" for each in parts]
    rest = (text if units(last) >= LENGTH else f"\n{text}" for last, text in pairwise(texts) if text)
    return "".join([first, *rest]).strip()


def _replied_to(message: Message) -> Message | None:
    """In a forum, each message counts as a reply to the one that opened its topic."""
    replied = message.reply_to_message
    return None if replied and replied.forum_topic_created else replied


def _quotes_of(message: Message, me: User, download: Download) -> Iterator[Quote]:
    chosen = message.quote.text if message.quote else ""
    if replied := _replied_to(message):
        # In a group, the bot's words may come from another person's conversation.
        own = [message.from_user, me] if message.chat.type == "private" else [message.from_user]
        text = _described(_text_of([replied]), [replied])
        text += f"\n\n(The reply is to this part: {chosen})" if chosen else ""
        is_foreign = bool(replied.forward_origin) or replied.from_user not in own
        yield Quote(text, _files_in(replied, download), is_foreign)
    elif message.external_reply:  # to a message in another chat
        yield Quote(chosen, _files_in(message.external_reply, download), is_foreign=True)


def _described(text: str, parts: Sequence[Message]) -> str:
    return " ".join(filter(None, [text, *(each for part in parts for each in _extras_of(part))]))


def _extras_of(message: Message) -> Iterator[str]:
    """What a message holds that is neither text nor a file."""
    yield from (f"({each.url})" for each in (*message.entities, *message.caption_entities) if each.url)
    if message.location:
        yield f"(A location: {message.location.latitude}, {message.location.longitude})"
    if message.contact:
        yield f"(A contact: {message.contact.first_name}, {message.contact.phone_number})"
    if message.sticker:
        yield f"(A sticker: {message.sticker.emoji})"


def _files_in(message: Message | ExternalReplyInfo, download: Download) -> list[Attachment]:
    if voice := message.voice:
        seconds = voice.duration.total_seconds() if isinstance(voice.duration, timedelta) else voice.duration
        name = {"audio/mpeg": "voice.mp3", "audio/mp4": "voice.m4a"}.get(voice.mime_type or "", "voice.ogg")
        return [Attachment(name, partial(download, voice), is_voice=True, seconds=seconds)]
    kinds: dict[str, Any] = {
        "photo.jpg": message.photo[-1] if message.photo else None,  # the largest
        "file": message.document or message.animation,
        "audio": message.audio,
        "video.mp4": message.video or message.video_note,
    }
    return [
        Attachment(getattr(file, "file_name", None) or name, partial(download, file))
        for name, file in kinds.items()
        if file
    ]
