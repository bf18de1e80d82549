"""Slack's Web API and Socket Mode on loopback. Blocks are checked with the SDK's own models."""

import json
from itertools import count

from aiohttp import web
from slack_sdk.models.blocks import Block

from tests.harness.formats import fault_in_blocks
from tests.harness.serving import Server
from tests.harness.waiting import until

TOKEN, APP_TOKEN = "xoxb-s3cret", "xapp-s3cret"
OUTSIDE = {"COUTSIDE": "not_in_channel", "DELSEWHERE": "channel_not_found"}  # where the bot cannot post


class Slack(Server):
    def __init__(self):
        self.numbers, self.calls, self.files, self.faults = count(1), [], {}, {}
        self.socket, self.acknowledged, self.uploads = None, [], []
        self.responses, self.details = [], {}  # what was sent to a response_url, and what files.info knows

    @property
    def fields(self):
        return {"kind": "slack", "secrets": {"token": TOKEN, "app_token": APP_TOKEN}, "base_url": self.url}

    def delivers(self, type, payload):
        """Return once the envelope has been acknowledged."""
        envelope = {"type": type, "envelope_id": f"e{next(self.numbers)}", "payload": payload}
        self.call(
            until(lambda: [self.socket] if self.socket is not None else None, 60)[0].send_json(envelope)
        )
        until(lambda: envelope["envelope_id"] in self.acknowledged)

    def hears(self, user, text, channel=None, **more):
        kind = {"type": "app_mention", "channel": channel}
        kind = kind if channel else {"type": "message", "channel": f"D{user}", "channel_type": "im"}
        event = kind | {"user": user, "text": text, "ts": f"1.{next(self.numbers)}"} | more
        self.delivers("events_api", {"type": "event_callback", "event": event})
        return event

    def command(self, user, command, text="", channel="DELSEWHERE"):
        given = {"user_id": user, "user_name": user.lower(), "channel_id": channel, "command": command}
        given["response_url"] = f"{self.url}/commands"
        self.delivers("slash_commands", given | {"text": text, "trigger_id": f"t{next(self.numbers)}"})

    def presses(self, user, sent, label):
        (button,) = [each for each in sent["blocks"][-1]["elements"] if each["text"]["text"] == label]
        press = {"type": "block_actions", "user": {"id": user}, "channel": {"id": sent["channel"]}}
        self.delivers("interactive", press | {"message": sent, "actions": [button]})

    def made(self, method):
        return [fields for name, fields in self.calls if name == method]

    def sent(self, words):
        return until(lambda: [each for each in self.made("chat.postMessage") if words in each["text"]], 60)[0]

    async def handle(self, http):
        method, token = http.path.rpartition("/")[2], http.headers.get("Authorization")
        if http.path == "/link":
            return await self._connect(http)
        if http.path == "/upload":
            self.uploads.append(await http.read())
            return web.Response(text="OK")
        if http.path == "/commands":
            self.responses.append(await http.json() | {"token": token})
            return web.Response(text="ok")
        if token != f"Bearer {APP_TOKEN if method == 'apps.connections.open' else TOKEN}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if http.path.startswith("/files/"):
            return web.Response(body=self.files[method])
        if self.faults.get(method):
            return self.faults[method].pop(0)
        body = await http.json() if http.content_type == "application/json" else await http.post()
        fields = {"ts": f"2.{next(self.numbers)}", **http.query, **body}
        if error := self._error(method, fields):
            return web.json_response({"ok": False, "error": error})
        for block in fields.get("blocks", []):
            Block.parse(block).to_dict()
        self.calls.append((method, fields))
        return web.json_response({"ok": True} | self._answer(method, fields))

    def _error(self, method, fields):
        if method == "files.info" and fields["file"] not in self.details:
            return "file_not_found"
        if method == "conversations.replies" and not fields["channel"].startswith("D"):
            return "missing_scope"
        return OUTSIDE.get(fields.get("channel")) or fault_in_blocks(fields.get("blocks", []))

    def _answer(self, method, fields):
        if method == "conversations.replies":
            starts = [each for each in self.made("chat.postMessage") if each["ts"] == fields["ts"]]
            return {"messages": [each | {"user": "UBOT", "bot_id": "B1"} for each in starts]}
        return {
            "files.info": {"file": self.details.get(fields.get("file"))},
            "auth.test": {"user": "crew", "user_id": "UBOT"},
            "apps.connections.open": {"url": f"ws://{self.host}/link"},
            "conversations.open": {"channel": {"id": f"D{fields.get('users')}"}},
            "files.getUploadURLExternal": {"file_id": "F1", "upload_url": f"{self.url}/upload"},
            "files.completeUploadExternal": {"files": [{"id": "F1"}]},
        }.get(method, {"ts": fields["ts"]})

    async def _connect(self, http):
        await (socket := web.WebSocketResponse()).prepare(http)
        await socket.send_json({"type": "hello"})
        self.socket = socket
        async for message in socket:
            self.acknowledged.append(json.loads(message.data)["envelope_id"])
        return socket
