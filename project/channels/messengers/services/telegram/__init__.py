"""Telegram's Bot API, by long polling."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any

import httpx
import telegram
from telegram import Bot, CallbackQuery, MessageEntity, Update, User
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from jobs.network import httpx_options
from jobs.text.markup import Span
from project.channels.messengers.base import (
    GATEWAY_TIMEOUTS,
    MAX_DOWNLOAD_BYTES,
    TOO_LARGE,
    Button,
    Inbox,
    Messenger,
    Moved,
    Place,
    Pressed,
    Rejected,
    Unavailable,
)
from project.channels.messengers.formatting import entities
from project.channels.messengers.services.telegram.updates import LENGTH, joined, may_go_on, said_in

ADDRESS = "https://api.telegram.org"
POLL_SECONDS, POLL_LIMIT = 25, 100
SECONDS_FOR_A_PART, MOST_WAITS, ALBUMS_KEPT = 1.5, 8, 20
OFFSET_SECONDS = 5 * 86_400  # after a quiet week, Telegram numbers its updates afresh
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
NO_PREVIEW = telegram.LinkPreviewOptions(is_disabled=True)


class Telegram(Messenger):
    title, secret_names = "Telegram", ("token",)
    length, pause, group_pause = LENGTH, 1, 3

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
        except ChatMigrated as error:
            raise Moved(str(error.new_chat_id)) from None
        except (BadRequest, Forbidden) as error:
            raise Rejected(f"Telegram refused it: {self.masked(error)}") from None
        except TelegramError as error:
            reason = f"Telegram cannot be reached: {self.masked(error)}"
            raise Unavailable(reason, may_have_arrived=_went_unanswered(error)) from None

    async def listen(self, inbox: Inbox) -> None:
        with self._calling():
            me, seconds = await self.bot.get_me(), 0  # the first poll only shows that it works
            while True:
                stored = inbox.cursor
                is_fresh = stored.get("bot") == me.id and time.time() - stored["at"] < OFFSET_SECONDS
                cursor = stored if is_fresh else {}
                updates = await self._poll(cursor.get("offset"), seconds)
                await inbox.connected(f"@{me.username}")
                if updates:
                    await self._read(updates, cursor, me, inbox)
                seconds = POLL_SECONDS

    async def _read(
        self, updates: Sequence[Update], cursor: Mapping[str, Any], me: User, inbox: Inbox
    ) -> None:
        """After a crash, the same updates are read again, and no others.

        A later part would be joined to a message that has been read, and be skipped with it.
        """
        updates = [each for each in updates if each.update_id < cursor.get("end", 0)] or updates
        end, albums = updates[-1].update_id + 1, deque(cursor.get("albums", []), ALBUMS_KEPT)
        now = {"bot": me.id, "at": time.time()}
        if any(may_go_on(each.message) for each in updates):
            await inbox.advance(now | {"offset": updates[0].update_id, "end": end, "albums": list(albums)})
        for group in joined(updates):
            await self._pass_on(group, me, inbox, albums)
        await inbox.advance(now | {"offset": end, "albums": list(albums)})

    async def _poll(self, offset: int | None, seconds: int) -> Sequence[Update]:
        """Wait for the rest of an album or a long text. The offset stays, so a crash loses no part."""
        ask = partial(self.bot.get_updates, offset, POLL_LIMIT, allowed_updates=["message", "callback_query"])
        updates, awaited = await ask(timeout=seconds), set[int]()
        for _ in range(MOST_WAITS):
            groups = joined(updates)
            if len(updates) >= POLL_LIMIT:  # the last group may be incomplete, and is left for the next poll
                return updates[: updates.index(groups[-1][0])] or updates
            ends = {each[-1].update_id for each in groups if may_go_on(each[-1].message)}
            if ends <= awaited:
                break
            await asyncio.sleep(SECONDS_FOR_A_PART)
            updates, awaited = await ask(timeout=0), ends
        return updates

    async def _pass_on(self, group: Sequence[Update], me: User, inbox: Inbox, albums: deque[str]) -> None:
        """`albums` are the latest that were meant for the bot. A part that comes late does not mention it."""
        if press := group[0].callback_query:
            await self._pass_press(press, inbox)
        elif parts := [each.message for each in group if each.message]:
            here = parts[0].chat_id
            old, new = parts[0].migrate_from_chat_id or here, parts[0].migrate_to_chat_id or here
            if old != new:  # a group has become a supergroup, and each of the two is told so
                await inbox.moved(str(old), str(new))
            elif said := said_in(parts, me, self._content_of, parts[0].media_group_id in albums):
                await inbox.said(said)
                if album := parts[0].media_group_id:
                    albums.append(album)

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


def _to(place: Place) -> dict[str, Any]:
    return {"chat_id": place.address, "message_thread_id": int(place.thread) if place.thread else None}


def _keyboard(buttons: Sequence[Button]) -> telegram.InlineKeyboardMarkup:
    keys = [telegram.InlineKeyboardButton(each.label, callback_data=each.data) for each in buttons]
    return telegram.InlineKeyboardMarkup.from_column(keys)


MESSENGER = Telegram
