"""Telegram's Bot API, by long polling."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any

import httpx
import telegram
from telegram import Bot, CallbackQuery, Message, MessageEntity, User
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from jobs.network import httpx_options
from jobs.text.markup import Span
from project.channels.messengers.base import (
    GATEWAY_TIMEOUTS,
    MAX_DOWNLOAD_BYTES,
    TOO_LARGE,
    Attachment,
    Button,
    Inbox,
    Messenger,
    Place,
    Pressed,
    Rejected,
    Said,
    Unavailable,
)
from project.channels.messengers.formatting import entities

ADDRESS = "https://api.telegram.org"
POLL_SECONDS = 25
OFFSET_SECONDS = 5 * 86_400  # after a quiet week, Telegram numbers its updates afresh
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)
COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?=\s|$)")


class Telegram(Messenger):
    title, secret_names = "Telegram", ("token",)
    length, pause, group_pause = 4096, 1, 3

    def __init__(self, secrets: Mapping[str, str], base_url: str) -> None:
        super().__init__(secrets, base_url or ADDRESS)
        options = httpx_options(self.base_url) | {"event_hooks": {"response": [_raise_if_timed_out]}}
        self.http = HTTPXRequest(read_timeout=30, media_write_timeout=300, httpx_kwargs=options)
        addresses = f"{self.base_url}/bot", f"{self.base_url}/file/bot"
        self.bot = Bot(secrets["token"], *addresses, request=self.http, get_updates_request=self.http)

    async def aclose(self) -> None:
        await self.http.shutdown()

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except RetryAfter as error:
            wait = error.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            raise Unavailable("Telegram asks for a wait.", seconds) from None
        except InvalidToken:  # it may yet be put right, so what is to be sent waits
            raise Unavailable("Telegram does not know this token.") from None
        except (BadRequest, ChatMigrated, Forbidden) as error:
            raise Rejected(f"Telegram refused it: {self.masked(error)}") from None
        except TelegramError as error:
            reason = f"Telegram cannot be reached: {self.masked(error)}"
            raise Unavailable(reason, may_have_arrived=_went_unanswered(error)) from None

    async def listen(self, inbox: Inbox) -> None:
        with self._calling():
            me, seconds = await self.bot.get_me(), 0  # the first poll only shows that it works
            while True:
                cursor = inbox.cursor
                is_fresh = cursor.get("bot") == me.id and time.time() - cursor["at"] < OFFSET_SECONDS
                updates = await self.bot.get_updates(
                    cursor["offset"] if is_fresh else None,
                    timeout=seconds,
                    allowed_updates=["message", "callback_query"],
                )
                await inbox.connected(f"@{me.username}")
                for update in updates:
                    if update.callback_query:
                        await self._pass_press(update.callback_query, inbox)
                    elif update.message and (said := self._said(update.message, me)):
                        await inbox.said(said)
                if updates:
                    await inbox.advance(
                        {"bot": me.id, "offset": updates[-1].update_id + 1, "at": time.time()}
                    )
                seconds = POLL_SECONDS

    def _said(self, message: Message, me: User) -> Said | None:
        sender, is_private = message.from_user, message.chat.type == "private"
        text, replied = message.text or message.caption or "", _replied_to(message)
        command, mention = COMMAND.match(text), re.compile(rf"(?<!\w)@{me.username}\b", re.IGNORECASE)
        if not sender or sender.is_bot or (command and command[2] and not mention.match(f"@{command[2]}")):
            return None
        author = replied.from_user if replied else None
        is_called = is_private or author == me or mention.search(text) or (command and command[2])
        if not (is_called or command) or (message.forward_origin and not is_private):
            return None
        text = command[1] + text[command.end() :] if command else mention.sub("", text).strip()
        text = " ".join(filter(None, [text, *_described(message)]))
        quoted = (replied.text or replied.caption or "") if replied else ""
        # In a group, the bot's words may come from another person's conversation.
        is_own = (
            replied and not replied.forward_origin and (author == sender or (author == me and is_private))
        )
        return Said(
            f"{me.id}:{message.chat_id}:{message.message_id}",
            str(sender.id),
            sender.name,
            Place(str(message.chat_id), str(message.message_thread_id) if message.is_topic_message else ""),
            is_private,
            text="" if message.forward_origin else text,
            quoted=text if message.forward_origin else quoted,
            is_foreign=bool(message.forward_origin or (quoted and not is_own)),
            attachments=self._attachments(message),
            is_for_any_bot=not is_called,
        )

    def _attachments(self, message: Message) -> list[Attachment]:
        kinds: dict[str, Any] = {
            "photo.jpg": message.photo[-1] if message.photo else None,  # the largest
            "file": message.document,
            "voice.ogg": message.voice,
            "audio": message.audio,
            "video.mp4": message.video or message.video_note,
        }
        return [
            Attachment(getattr(file, "file_name", None) or name, partial(self._content_of, file))
            for name, file in kinds.items()
            if file
        ]

    async def _content_of(self, file: Any) -> bytes:
        if (file.file_size or 0) > MAX_DOWNLOAD_BYTES:
            raise Rejected(TOO_LARGE)
        with self._calling():
            url = (await self.bot.get_file(file.file_id)).file_path or ""
        if not url.startswith(self.bot.base_file_url):  # the SDK would read such a path from this machine
            raise Rejected("Telegram gave no address for it.")
        return await self.download(url, {})

    async def _pass_press(self, press: CallbackQuery, inbox: Inbox) -> None:
        if not (verdict := await inbox.pressed(Pressed(str(press.from_user.id), press.data or ""))):
            return
        if verdict.is_final:
            with suppress(TelegramError):  # the answer is stored, and this only shows it
                await press.edit_message_reply_markup(_keyboard([Button(verdict.text, press.data or "")]))
        with suppress(TelegramError):
            await press.answer(verdict.text[:200])

    async def send(
        self, place: Place, spans: Sequence[Span], buttons: Sequence[Button] = (), silent: bool = False
    ) -> str:
        with self._calling():
            sent = await self.bot.send_message(
                text="".join(span.text for span in spans),
                entities=MessageEntity.de_list(list(entities(spans))),
                reply_markup=_keyboard(buttons) if buttons else None,
                link_preview_options=NO_PREVIEW,
                disable_notification=silent,
                **_to(place),
            )
        return str(sent.message_id)

    async def send_file(self, place: Place, name: str, content: bytes) -> None:
        with self._calling():
            if name.lower().endswith((".jpg", ".jpeg", ".png", ".webp")):
                with suppress(BadRequest):  # too large or too narrow for a photo
                    await self.bot.send_photo(photo=content, filename=name, **_to(place))
                    return
            await self.bot.send_document(document=content, filename=name, **_to(place))

    async def edit(self, place: Place, id: str, text: str) -> None:
        with self._calling():
            await self.bot.edit_message_text(text, place.address, int(id), link_preview_options=NO_PREVIEW)

    async def delete(self, place: Place, id: str) -> None:
        with self._calling():
            await self.bot.delete_message(place.address, int(id))


async def _raise_if_timed_out(response: httpx.Response) -> None:
    """The SDK's errors do not tell the status."""
    if response.status_code in GATEWAY_TIMEOUTS:
        raise httpx.ReadTimeout("The gateway timed out.")


def _went_unanswered(error: TelegramError) -> bool:
    return isinstance(error.__cause__, httpx.RequestError) and not isinstance(error.__cause__, NEVER_SENT)


def _replied_to(message: Message) -> Message | None:
    """In a forum, each message counts as a reply to the one that opened its topic."""
    replied = message.reply_to_message
    return None if replied and replied.forum_topic_created else replied


def _described(message: Message) -> Iterator[str]:
    """What a message holds that is neither text nor a file."""
    links = [each.url for each in (*message.entities, *message.caption_entities) if each.url]
    yield from (f"({url})" for url in links)
    if message.location:
        yield f"(A location: {message.location.latitude}, {message.location.longitude})"
    if message.contact:
        yield f"(A contact: {message.contact.first_name}, {message.contact.phone_number})"
    if message.sticker:
        yield f"(A sticker: {message.sticker.emoji})"


def _to(place: Place) -> dict[str, Any]:
    return {"chat_id": place.address, "message_thread_id": int(place.thread) if place.thread else None}


def _keyboard(buttons: Sequence[Button]) -> telegram.InlineKeyboardMarkup:
    keys = [telegram.InlineKeyboardButton(each.label, callback_data=each.data) for each in buttons]
    return telegram.InlineKeyboardMarkup.from_column(keys)


MESSENGER = Telegram
