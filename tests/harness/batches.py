"""OpenAI's Batch API and Anthropic's Message Batches, as their references describe them.

Requests are checked against the SDKs' types, and every answer is built with the SDKs' own models.
A batch ends when the test says so.
"""

import json
import math
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from aiohttp import web
from anthropic.types.messages import MessageBatch, MessageBatchIndividualResponse
from openai.types import Batch as OpenAiBatch
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from tests.harness import sdk_types
from tests.harness.model import PROTOCOLS, TOKENS_IN, TOKENS_OUT, ScriptedModel, malformation


@dataclass
class Batch:
    route: str
    bodies: dict  # by custom_id
    input_file: str = ""
    id: str = field(default_factory=lambda: f"batch_{uuid.uuid4().hex}")
    created_at: float = field(default_factory=time.time)
    answers: dict = field(default_factory=dict)  # None for a request that failed
    has_ended: bool = False
    is_cancelled: bool = False
    error: dict | None = None  # why it failed its validation


class BatchingModel(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.files, self.batches = {}, []
        self.ends_at_once = False
        self.answers_on_cancel = 0  # how many requests it turns out to have done
        self.ignores_cancel = False
        self.lost_answers = 0  # so many creations succeed, and are answered with 502
        self.queue_limit = math.inf  # of the tokens in all pending batches, at OpenAI
        self.error = None  # that every batch fails with

    def end(self, batch, count=None):
        for id, body in list(batch.bodies.items())[:count]:
            protocol = PROTOCOLS.get(batch.route)
            step = self.step_for(protocol.as_chat(body) if protocol else body["messages"])
            batch.answers[id] = None if step.faults else ANSWERS[batch.route](step)
        batch.has_ended = True

    async def handle(self, http):
        match http.method, http.path.removeprefix("/v1/").removeprefix("messages/").split("/"):
            case "POST", ["files"]:
                form = await http.post()
                assert form["purpose"] == "batch"
                self.files[id := f"file-{uuid.uuid4().hex}"] = form["file"].file.read()
                return web.json_response({"id": id, "object": "file"})
            case "DELETE", ["files", id]:
                return web.json_response({"id": id, "deleted": bool(self.files.pop(id, None))})
            case "GET", ["files", id, "content"]:
                return _lines(_openai_lines(self._find(id.partition("-")[2]), id.startswith("errors")))
            case "POST", ["batches"]:
                return self._create(await http.json())
            case "GET", ["batches"]:
                return web.json_response(
                    {"data": [_shown(each) for each in self.batches[::-1]], "has_more": False}
                )
            case "GET", ["batches", id]:
                return web.json_response(_shown(self._find(id)))
            case "GET", ["batches", id, "results"]:
                return _lines(_anthropic_lines(self._find(id)))
            case "POST", ["batches", id, "cancel"]:
                (batch := self._find(id)).is_cancelled = True
                if not self.ignores_cancel:
                    self.end(batch, self.answers_on_cancel)
                return web.json_response(_shown(batch))
        return await super().handle(http)

    def _find(self, id):
        return next(each for each in self.batches if each.id == id)

    def _create(self, asked):
        if "requests" in asked:
            batch = Batch("messages", {each["custom_id"]: each["params"] for each in asked["requests"]})
        else:
            lines = [json.loads(line) for line in self.files[asked["input_file_id"]].splitlines()]
            assert {(each["method"], each["url"], asked["completion_window"]) for each in lines} == {
                ("POST", asked["endpoint"], "24h")
            }
            route = asked["endpoint"].rpartition("/")[2]
            batch = Batch(route, {each["custom_id"]: each["body"] for each in lines}, asked["input_file_id"])
        self.refusals += filter(None, (_fault(batch.route, body) for body in batch.bodies.values()))
        self.batches.append(batch)
        queued = sum(len(json.dumps(each.bodies)) // 4 for each in self.batches if not each.has_ended)
        if error := self.error or (queued > self.queue_limit and _queue_is_full(self.queue_limit)):
            batch.error, batch.has_ended = error, True
        elif self.ends_at_once:
            self.end(batch)
        if self.lost_answers:
            self.lost_answers -= 1
            return web.Response(status=502)
        return web.json_response(_shown(batch))


def _queue_is_full(limit):
    return {
        "code": "token_limit_exceeded",
        "message": f"Enqueued token limit reached for scripted in organization org-1. Limit: {limit:,} "
        "enqueued tokens. Please try again once some in_progress batches have been completed.",
    }


def _fault(route, body):
    if body.keys() & {"stream", "stream_options"}:
        return "a batch does not stream"
    messages = PROTOCOLS[route].as_chat(body) if route in PROTOCOLS else body["messages"]
    return malformation(body, messages) or sdk_types.violation(route, body | {"stream": True})


def _shown(batch):
    if batch.route == "messages":
        done = len(batch.answers)
        left = "canceled" if batch.has_ended else "processing"
        counts = dict.fromkeys(["processing", "errored", "canceled", "expired"], 0)
        made = datetime.fromtimestamp(batch.created_at, UTC)
        return MessageBatch(
            id=batch.id,
            type="message_batch",
            created_at=made,
            expires_at=made + timedelta(days=1),
            processing_status="ended" if batch.has_ended else "in_progress",
            request_counts=counts | {"succeeded": done, left: len(batch.bodies) - done},
        ).model_dump(mode="json")
    ended = "failed" if batch.error else "cancelled" if batch.is_cancelled else "completed"
    return OpenAiBatch(
        id=batch.id,
        object="batch",
        completion_window="24h",
        created_at=int(batch.created_at),
        endpoint=batch.route,
        input_file_id=batch.input_file,
        errors=batch.error and {"object": "list", "data": [batch.error]},
        status=ended if batch.has_ended else "in_progress",
        output_file_id=f"output-{batch.id}" if any(batch.answers.values()) else None,
        error_file_id=f"errors-{batch.id}" if None in batch.answers.values() else None,
    ).model_dump(mode="json")


def _lines(lines):
    """In any order, as the references warn."""
    return web.Response(text="".join(f"{json.dumps(line)}\n" for line in list(lines)[::-1]))


def _openai_lines(batch, of_errors):
    for id, answer in batch.answers.items():
        response = {"status_code": 200 if answer else 400, "body": answer or {"error": {"message": "No."}}}
        if of_errors != bool(answer):
            yield {"id": f"batch_req_{id}", "custom_id": id, "response": response, "error": None}


def _anthropic_lines(batch):
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "No."}}
    for id in batch.bodies:
        result = {"type": "errored", "error": error} if id in batch.answers else {"type": "canceled"}
        result = {"type": "succeeded", "message": batch.answers[id]} if batch.answers.get(id) else result
        yield MessageBatchIndividualResponse(custom_id=id, result=result).model_dump(mode="json")


def _calls(step):
    return [(f"call_{uuid.uuid4().hex[:12]}", tool, arguments) for tool, arguments in step.calls]


def _completion(step):
    calls = [
        {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        for id, tool, arguments in _calls(step)
    ]
    message = {"role": "assistant", "content": step.text or None, "tool_calls": calls or None}
    finish = step.finish or ("tool_calls" if calls else "stop")
    return ChatCompletion(
        id="chatcmpl-1",
        object="chat.completion",
        created=1,
        model="scripted",
        choices=[{"index": 0, "message": message, "finish_reason": finish}],
        usage={
            "prompt_tokens": TOKENS_IN,
            "completion_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        },
    ).model_dump(mode="json")


def _response(step):
    *_, last = PROTOCOLS["responses"].events(step, None, TOKENS_IN, TOKENS_OUT, 0)
    return Response(**last["response"]).model_dump(mode="json")


def _message(step):
    calls = [{"type": "tool_use", "id": id, "name": tool, "input": given} for id, tool, given in _calls(step)]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": ([{"type": "text", "text": step.text}] if step.text else []) + calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }


ANSWERS = {"completions": _completion, "responses": _response, "messages": _message}
