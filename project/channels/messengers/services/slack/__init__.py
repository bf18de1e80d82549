"""Slack's Web API, with events by Socket Mode."""

import asyncio
import html
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from jobs import network
from jobs.text.markup import Span
from project.channels.messengers.base import (
    GATEWAY_TIMEOUTS,
    Button,
    Inbox,
    Messenger,
    Place,
    Pressed,
    Quote,
    Rejected,
    Said,
    Unavailable,
)
from project.channels.messengers.formatting import rich_text
from project.channels.messengers.services.slack.events import Json, is_for_the_bot, plain, quotes_in, said_in

ADDRESS, FILES = "https://slack.com", "https://files.slack.com"
CONNECT_SECONDS, CHECK_SECONDS, RESPOND_SECONDS, UPLOAD_SECONDS, LABEL_LENGTH = 30, 5, 10, 300, 75
# Slack's own troubles, and tokens that may yet be put right.
PASSING = (
    *(
        "ratelimited",
        "rate_limited",
        "internal_error",
        "fatal_error",
        "service_unavailable",
        "request_timeout",
    ),
    *("invalid_auth", "token_revoked", "token_expired"),
)
IN_DOUBT = ("internal_error", "fatal_error")  # after these, a part of the call may have succeeded
NEVER_SENT = (SlackClientError, *network.NOT_CONNECTED)


class Slack(Messenger):
    title, secret_names = "Slack", ("token", "app_token")
    length, pause, group_pause = 3000, 1, 1

    def __init__(self, secrets: Mapping[str, str], base_url: str) -> None:
        super().__init__(secrets, base_url)
        self.web = AsyncWebClient(secrets["token"], f"{base_url or ADDRESS}/api/", retry_handlers=[])
        self.web.proxy = network.proxy_for(self.web.base_url)  # the SDK ignores NO_PROXY

    async def aclose(self) -> None:
        """The client keeps no connection."""

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except SlackApiError as error:
            answer = error.response
            data = getattr(answer, "data", None)
            code = data.get("error") if isinstance(data, dict) else None
            if code and code not in PASSING:
                raise Rejected(f"Slack refused it: {code}.") from None
            wait = str(answer.headers.get("Retry-After", ""))
            reason = f"Slack answered {code or 'with an error'}."
            status = answer.status_code if hasattr(answer, "status_code") else answer.status
            is_in_doubt = code in IN_DOUBT or status in GATEWAY_TIMEOUTS
            seconds = int(wait) if wait.isdecimal() else 0
            raise Unavailable(reason, seconds, may_have_arrived=is_in_doubt) from None
        except (SlackClientError, aiohttp.ClientError, TimeoutError) as error:
            reason = f"Slack cannot be reached: {self.masked(error)}"
            raise Unavailable(reason, may_have_arrived=not isinstance(error, NEVER_SENT)) from None

    @asynccontextmanager
    async def _sending(self, seconds: float) -> AsyncIterator[AsyncWebClient]:
        """The SDK's own session has one time limit, which does not tell whether a request has left."""
        timeout = aiohttp.ClientTimeout(total=seconds, connect=seconds / 3)
        async with network.client(timeout=timeout) as session:
            with self._calling():
                yield AsyncWebClient(self.web.token, self.web.base_url, session=session, retry_handlers=[])

    async def listen(self, inbox: Inbox) -> None:
        """Slack repeats an event that is not acknowledged, but fails a command or a press after 3 s."""
        requests: asyncio.Queue[SocketModeRequest] = asyncio.Queue()  # the SDK would take them side by side
        socket: Any = SocketModeClient(self.secrets["app_token"], web_client=self.web)
        socket.proxy = self.web.proxy

        async def arrive(_: object, request: SocketModeRequest) -> None:
            requests.put_nowait(request)
            if request.type != "events_api":
                await socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))

        socket.socket_mode_request_listeners.append(arrive)
        try:
            with self._calling():
                me = await self.web.auth_test()
                socket.wss_uri = await socket.issue_new_wss_url()  # `connect` would hide a wrong token
                async with asyncio.timeout(CONNECT_SECONDS):
                    await socket.connect()
                await inbox.connected(f"@{me['user']}")
                while request := await _next(requests, socket):
                    with suppress(Rejected), self._calling():
                        await self._pass_on(request, me["user_id"], inbox)
                    if request.type == "events_api":
                        await socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        finally:
            await socket.close()

    async def _pass_on(self, request: SocketModeRequest, me: str, inbox: Inbox) -> None:
        payload = request.payload
        if request.type == "events_api" and is_for_the_bot(payload["event"]):
            await inbox.said(await self._said(payload["event"], me))
        elif request.type == "slash_commands":
            await inbox.said(await self._command(payload))
        elif request.type == "interactive" and payload["type"] == "block_actions":
            await self._pass_press(payload, inbox)

    async def _said(self, event: Json, me: str) -> Said:
        event = event | {"files": [await self._in_full(each) for each in event.get("files", [])]}
        said = said_in(event, me, self._content_of)
        is_reply = event.get("thread_ts", event["ts"]) != event["ts"]
        return replace(said, thread_start=partial(self._thread_start, said, me)) if is_reply else said

    async def _in_full(self, file: Json) -> Json:
        """In a channel that is shared through Slack Connect, an event has only a file's id."""
        if file.get("file_access") == "check_file_info":
            with suppress(Rejected), self._calling():
                return (await self.web.files_info(file=file["id"])).get("file", file)
        return file

    async def _thread_start(self, said: Said, me: str) -> list[Quote]:
        """The app may lack the scope to read it, and the reply is then taken without it."""
        try:
            with self._calling():
                address, thread = said.place
                found = await self.web.conversations_replies(channel=address, ts=thread, limit=1)
        except (Rejected, Unavailable):
            return []
        start: Json = next(iter(found.get("messages", [])), {})
        # In a group, the bot's words may come from another person's conversation.
        own = [said.account, me] if said.is_private else [said.account]
        return list(quotes_in(start, me, self._content_of, is_foreign=start.get("user") not in own))

    async def _command(self, given: Json) -> Said:
        """A command can be typed where the bot cannot post. Nobody else sees it, so a code stays secret."""
        address, url = given["channel_id"], given.get("response_url")
        if is_private := address.startswith("D") or given["command"] == "/pair":
            address = (await self.web.conversations_open(users=given["user_id"]))["channel"]["id"]
        is_with_bot = is_private and address == given["channel_id"]  # and not in a chat with someone else
        return Said(
            given["trigger_id"],
            given["user_id"],
            given["user_name"],
            Place(address),
            is_private,
            plain(f"{given['command']} {given.get('text', '')}"),
            respond=partial(self._respond, url) if url and not is_with_bot else None,
        )

    async def _respond(self, url: str, text: str) -> None:
        body = {"response_type": "ephemeral", "text": _escaped(text), "mrkdwn": False, "unfurl_links": False}
        async with network.client(timeout=aiohttp.ClientTimeout(RESPOND_SECONDS)) as session:
            with self._calling():
                async with session.post(url, json=body, allow_redirects=False) as answer:
                    if answer.status != 200:
                        raise Rejected(f"Slack answered HTTP {answer.status}.")

    async def _content_of(self, file: Json) -> bytes:
        if not (url := file.get("url_private_download") or file.get("url_private")):
            raise Rejected("Slack does not let the app read it.")
        if not url.startswith(f"{URL(self.base_url or FILES).origin()}/"):  # the token goes nowhere else
            raise Rejected("It is not stored in Slack.")
        return await self.download(url, {"Authorization": f"Bearer {self.secrets['token']}"})

    async def _pass_press(self, press: Json, inbox: Inbox) -> None:
        account, channel, message = press["user"]["id"], press["channel"]["id"], press["message"]
        if not (verdict := await inbox.pressed(Pressed(account, press["actions"][0].get("value", "")))):
            return
        with suppress(Rejected, Unavailable), self._calling():  # the answer is stored, and this only shows it
            if verdict.is_final:
                blocks = [each for each in message["blocks"] if each["type"] != "actions"]
                blocks.append({"type": "context", "elements": [_label(verdict.text)]})
                await self.web.chat_update(
                    channel=channel, ts=message["ts"], text=_escaped(verdict.text), blocks=blocks
                )
            else:
                await self.web.chat_postEphemeral(
                    channel=channel,
                    user=account,
                    text=_escaped(verdict.text),
                    thread_ts=message.get("thread_ts"),
                )

    async def send(
        self, place: Place, spans: Sequence[Span], buttons: Sequence[Button] = (), silent: bool = False
    ) -> str:
        keys = [
            {"type": "button", "text": _label(each.label), "value": each.data, "action_id": each.data}
            for each in buttons
        ]
        async with self._sending(self.web.timeout) as web:
            sent = await web.chat_postMessage(
                channel=place.address,
                thread_ts=place.thread or None,
                text=_escaped("".join(span.text for span in spans)),  # for notifications
                blocks=[rich_text(spans), *([{"type": "actions", "elements": keys}] if keys else [])],
                mrkdwn=False,
                unfurl_links=False,
                unfurl_media=False,
            )
        return str(sent["ts"])

    async def send_file(self, place: Place, name: str, content: bytes) -> None:
        async with self._sending(UPLOAD_SECONDS) as web:
            await web.files_upload_v2(
                channel=place.address, thread_ts=place.thread or None, filename=name, file=content
            )

    async def edit(self, place: Place, id: str, text: str) -> None:
        with self._calling():
            await self.web.chat_update(
                channel=place.address, ts=id, text=_escaped(text), blocks=[rich_text([Span(text)])]
            )

    async def delete(self, place: Place, id: str) -> None:
        with self._calling():
            await self.web.chat_delete(channel=place.address, ts=id)


async def _next(requests: asyncio.Queue[SocketModeRequest], socket: SocketModeClient) -> SocketModeRequest:
    """After a failed reconnection the SDK would try the same, expired address for ever."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(CHECK_SECONDS):
                return await requests.get()
        if not await socket.is_connected():
            raise Unavailable("The connection to Slack has broken.")


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _label(text: str) -> Json:
    return {
        "type": "plain_text",
        "text": text if len(text) <= LABEL_LENGTH else f"{text[: LABEL_LENGTH - 1]}…",
    }


MESSENGER = Slack
