"""Telegram's Bot API on loopback, with the limits that its documentation states."""

import asyncio
import json
import time
from itertools import count

from aiohttp import web

from tests.harness.formats import fault_in_entities
from tests.harness.serving import Server
from tests.harness.waiting import until

TOKEN = "7:" + "s3cret" * 6
BOT = {"id": 7, "is_bot": True, "first_name": "Crew", "username": "crew_bot"}


def _error(status, description, **more):
    return web.json_response(
        {"ok": False, "error_code": status, "description": description, **more}, status=status
    )


def person(id):
    return {"id": id, "is_bot": False, "first_name": f"Person {id}"}


def chat(id):
    return {"id": id, "type": "private" if id > 0 else "supergroup"}


class Telegram(Server):
    """`calls` has what has succeeded. `faults` has, for a method, the statuses that its next calls get."""

    def __init__(self):
        self.numbers, self.updates, self.calls, self.files, self.faults = count(1), [], [], {}, {}
        self.polls = self.conflicts = 0
        self.breaches = []
        self.migrated = {}  # the new id of each group that has become a supergroup
        self.stalled, self.stalls = set(), 0  # files whose download hangs, and how often one has
        self.refused = None  # a message that holds these words gets a 403
        self.unanswered = None  # a message that holds these words is taken, and its connection then breaks

    @property
    def fields(self):
        return {"kind": "telegram", "secrets": {"token": TOKEN}, "base_url": self.url}

    def hears(self, account, text, to=None, **more):
        return self.delivers({"message": self.message(account, text, to, **more)})

    def hears_together(self, *messages):
        self.updates.extend([{"message": each, "update_id": next(self.numbers)} for each in messages])

    def message(self, account, text, to=None, **more):
        message = {"message_id": next(self.numbers), "date": int(time.time()), "chat": chat(to or account)}
        field = "caption" if {"photo", "document", "voice"} & more.keys() else "text"
        assert len(text) <= (4096 if field == "text" else 1024)
        return message | {"from": person(account)} | ({field: text} if text else {}) | more

    def delivers(self, update):
        self.updates.append(update | {"update_id": next(self.numbers)})
        return update

    def presses(self, account, sent, label):
        (button,) = [
            key for row in sent["reply_markup"]["inline_keyboard"] for key in row if key["text"] == label
        ]
        message = {"message_id": sent["id"], "date": 1, "chat": chat(int(sent["chat_id"]))}
        press = {"id": "1", "from": person(account), "chat_instance": "1", "data": button["callback_data"]}
        self.delivers({"callback_query": press | {"message": message}})

    def file(self, content, **more):
        self.files[id := f"file{next(self.numbers)}"] = content
        return {"file_id": id, "file_unique_id": id, "file_size": len(content), **more}

    def made(self, method):
        return [fields for name, fields in self.calls if name == method]

    def texts(self, to):
        sent = [each["text"] for each in self.made("sendMessage") if each["chat_id"] == str(to)]
        return [each for each in sent if not each.startswith("⏳")]

    def sent(self, words):
        """Wait for a message that holds these."""
        return until(lambda: [each for each in self.made("sendMessage") if words in each["text"]], 60)[0]

    async def handle(self, http):
        if http.path.startswith(f"/file/bot{TOKEN}/"):
            if (id := http.path.rpartition("/")[2]) in self.stalled:
                self.stalls += 1
                await asyncio.to_thread(until, lambda: id not in self.stalled, 60)
            return web.Response(body=self.files[id])
        bot, _, method = http.path[1:].partition("/")
        if bot != f"bot{TOKEN}":
            return _error(401, "Unauthorized")
        fields = {name: _value(name, each) for name, each in (await http.post()).items()}
        if self.faults.get(method):
            status = self.faults[method].pop(0)
            return _error(status, "Trouble", **{"parameters": {"retry_after": 2}} if status == 429 else {})
        if self.refused and self.refused in str(fields):
            return _error(403, "Forbidden")
        if new := self.migrated.get(fields.get("chat_id")):
            problem = "Bad Request: group chat was upgraded to a supergroup chat"
            return _error(400, problem, parameters={"migrate_to_chat_id": new})
        if breach := _breach(fields):
            self.breaches.append(breach)
            return _error(400, breach)
        if method == "getUpdates":
            return await self._poll(int(fields.get("offset", 0)), int(fields.get("timeout", 0)))
        self.calls.append((method, fields := fields | {"id": next(self.numbers), "at": time.time()}))
        if self.unanswered and self.unanswered in str(fields):
            http.transport.abort()
        return web.json_response({"ok": True, "result": self._result(method, fields)})

    def _result(self, method, fields):
        if method == "getFile":
            return {"file_id": "a", "file_unique_id": "a", "file_path": f"files/{fields['file_id']}"}
        if method.startswith(("send", "edit")):
            return {"message_id": fields["id"], "date": 1, "chat": chat(int(fields["chat_id"]))}
        return BOT if method == "getMe" else True

    async def _poll(self, offset, seconds):
        """An offset confirms the updates before it, and a new poll ends the one that is waiting."""
        self.polls = own = self.polls + 1
        while self.updates and self.updates[0]["update_id"] < offset:
            self.updates.pop(0)
        for _ in range(seconds * 50):
            if self.polls != own:
                self.conflicts += 1
                return _error(409, "Conflict: terminated by other getUpdates request")
            if self.updates:
                break
            await asyncio.sleep(0.02)
        return web.json_response({"ok": True, "result": self.updates[:100]})


def _value(name, given):
    if isinstance(given, web.FileField):
        return given.filename, given.file.read()
    return json.loads(given) if name in ("entities", "reply_markup", "link_preview_options") else given


def _breach(fields):
    length, entities = len(fields.get("text", "a").encode("utf-16-le")) // 2, fields.get("entities", [])
    keys = [key for row in fields.get("reply_markup", {}).get("inline_keyboard", []) for key in row]
    breaches = {
        "message is too long": length > 4096,
        "message text is empty": not fields.get("text", "a").strip(),
        "too many entities": len(entities) > 100,
        "BUTTON_DATA_INVALID": any(len(key["callback_data"].encode()) > 64 for key in keys),
    }
    fault = fault_in_entities(fields.get("text", ""), entities)
    return next((name for name, holds in breaches.items() if holds), fault)
