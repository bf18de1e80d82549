"""A scripted model that speaks Chat Completions over real HTTP, and refuses what OpenAI would refuse.

A script belongs to a prompt. A request plays the script of its latest user message whose first line has one,
at the step given by the number of replies since. Anywhere else the reply is "Noted."
"""

import asyncio
import json
import threading
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.harness.serving import Server

TOKENS_IN, TOKENS_OUT, TOKENS_CACHED = 120, 15, 20


@dataclass
class Step:
    text: str = ""
    calls: list = field(default_factory=list)  # (tool, arguments as a dict or as raw text)
    delay: float = 0
    gate: threading.Event | None = None  # stalls, after the first word, until this is set
    faults: list = field(default_factory=list)  # played first, one a request: a status, "eof" or "error"
    deltas: list | None = None  # sent as they are, in place of text and calls
    requests: list = field(default_factory=list)


@dataclass
class Request:
    body: dict
    headers: dict
    began: float = field(default_factory=time.time)
    ended: float | None = None
    hung_up: bool = False

    def texts(self, role):
        return [message["content"] for message in self.body["messages"] if message["role"] == role]


def say(text, **options):
    return Step(text, **options)


def use(tool, **arguments):
    return Step(calls=[(tool, arguments)])


def stall(text="Still thinking", **options):
    return Step(text, gate=threading.Event(), **options)


def malformation(body):
    messages, awaited = body.get("messages"), []
    if not body.get("model") or not messages or body.get("tools") == []:
        return "model and messages are required, and tools may not be empty"
    for message in messages:
        role, calls = message.get("role"), message.get("tool_calls")
        if role == "tool" and message.get("tool_call_id") in awaited:
            awaited.remove(message["tool_call_id"])
        elif role == "tool":
            return "a tool message does not answer a call of the reply before it"
        elif awaited:
            break
        elif role not in ("system", "user", "assistant") or not (message.get("content") or calls):
            return f"a {role} message has no place here, or is empty"
        for call in calls or []:
            if not call["id"] or call["id"] in awaited or not _is_object(call["function"]["arguments"]):
                return "each call needs an id of its own, and a JSON object as its arguments"
            awaited.append(call["id"])
    return f"the calls {awaited} have no results" if awaited else None


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


class ScriptedModel(Server):
    def __init__(self):
        self.scripts = defaultdict(list)
        self.requests, self.refusals = [], []
        self.models = ["scripted"]

    def script(self, *steps, prompt=None):
        """Return a prompt that plays these steps."""
        prompt = prompt or f"Script {uuid.uuid4().hex}"
        self.scripts[prompt] = list(steps)
        return prompt

    def step_for(self, messages):
        replies = 0
        for message in reversed(messages):
            replies += message["role"] == "assistant"
            if message["role"] == "user" and (steps := self.scripts.get(message["content"].split("\n")[0])):
                return steps[replies] if replies < len(steps) else say("Noted.")
        return say("Noted.")

    async def handle(self, http):
        if http.path.endswith("/models"):
            return web.json_response({"data": [{"id": name} for name in self.models]})
        request = Request(await http.json(), dict(http.headers))
        if reason := malformation(request.body):
            self.refusals.append(reason)
            return _error(400, reason)
        step = self.step_for(request.body["messages"])
        fault = step.faults[len(step.requests)] if len(step.requests) < len(step.faults) else None
        step.requests.append(request)
        self.requests.append(request)
        try:
            await asyncio.sleep(step.delay)
            if isinstance(fault, int):
                return _error(fault, f"Scripted failure for {http.headers.get('Authorization')}")
            return await _stream(http, step, fault)
        except (asyncio.CancelledError, ConnectionError):
            request.hung_up = True
            raise asyncio.CancelledError from None
        finally:
            request.ended = time.time()


def _error(status, message):
    return web.json_response({"error": {"message": message}}, status=status)


async def _stream(http, step, fault):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)

    async def send(**chunk):
        await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

    for delta in step.deltas or _deltas(step):
        await send(choices=[{"index": 0, "delta": delta}])
        while step.gate and not step.gate.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    if fault == "error":
        await send(error={"message": "Scripted failure in mid-stream"})
    elif fault != "eof":
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
        await send(
            choices=[{"index": 0, "delta": {}, "finish_reason": "tool_calls" if step.calls else "stop"}]
        )
        await send(choices=[], usage=usage | {"prompt_tokens_details": {"cached_tokens": TOKENS_CACHED}})
        await response.write(b"data: [DONE]\n\n")
    return response


def _deltas(step):
    for position, word in enumerate(step.text.split(" ") if step.text else []):
        yield {"content": f" {word}" if position else word}
    for index, (tool, arguments) in enumerate(step.calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        opening = {"index": index, "id": f"call_{uuid.uuid4().hex[:12]}", "function": {"name": tool}}
        yield {"tool_calls": [opening]}
        for part in (text[: len(text) // 2], text[len(text) // 2 :]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}
