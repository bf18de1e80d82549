"""An answer as one completion, or as a stream of chunks. Either way a hang-up aborts the work."""

import json
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing

from asgiref.sync import async_to_sync, sync_to_async
from django.db import connection
from django.http import HttpRequest, JsonResponse

from project.api.support.body_limits import has_hung_up
from project.api.support.streams import KEEP_ALIVE_SECONDS, Stream
from project.protocols.caller import Json
from project.protocols.openai.answers import Answer
from project.protocols.openai.errors import NoAnswer

logger = logging.getLogger(__name__)

OPENING_SECONDS = 10


def completion(request: HttpRequest, begin: Callable[[], Answer]) -> JsonResponse:
    """It begins and waits in one coroutine, since under ASGI Django cancels that when the client hangs up."""
    begun: list[Answer] = []

    async def wait() -> None:
        await sync_to_async(lambda: begun.append(begin()))()
        while not begun[0].is_over:
            if has_hung_up(request):
                raise NoAnswer(400, "hung_up", "The client has hung up.")
            await _advance(begun[0])

    try:
        async_to_sync(wait)()
    finally:
        for each in begun:
            each.close()
    (answer,) = begun
    message = {"role": "assistant", "content": answer.text.whole, "refusal": None}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer), "logprobs": None}
    body = _head(answer, "chat.completion") | {"choices": [choice], "usage": _usage(answer)}
    return JsonResponse(body, headers=answer.headers)


class Chunks(Stream):
    def __init__(self, answer: Answer) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"} | answer.headers
        # Django drops a response unopened, and unclosed, if the client hangs up while it is being made.
        self.unopened = threading.Timer(OPENING_SECONDS, self._abandon)
        self.unopened.daemon = True
        super().__init__(
            _frames(answer, opened=self.unopened.cancel), content_type="text/event-stream", headers=headers
        )
        self.answer = answer
        self.unopened.start()

    def _abandon(self) -> None:
        with closing(connection):
            self.answer.close()

    def close(self) -> None:
        """Django calls this when the stream has ended, or the client has gone."""
        self.unopened.cancel()
        try:
            self.answer.close()
        finally:
            super().close()


async def _frames(answer: Answer, opened: Callable[[], None]) -> AsyncIterator[str]:
    opened()
    yield _chunk(answer, {"role": "assistant", "content": ""})
    try:
        async for text in _texts(answer):
            yield _chunk(answer, {"content": text}) if text else ":\n\n"
    except NoAnswer as error:
        yield _frame(error.body)
        return
    yield _chunk(answer, {}, _finish_reason(answer))
    if answer.asked.stream_options and answer.asked.stream_options.include_usage:
        yield _frame(_head(answer, "chat.completion.chunk") | {"choices": [], "usage": _usage(answer)})
    yield "data: [DONE]\n\n"


async def _texts(answer: Answer) -> AsyncIterator[str]:
    """An empty one is due after a long silence, which a proxy would take for a dead connection."""
    sent_at = time.monotonic()
    while not answer.is_over:
        if (text := await _advance(answer)) or time.monotonic() - sent_at > KEEP_ALIVE_SECONDS:
            sent_at = time.monotonic()
            yield text


async def _advance(answer: Answer) -> str:
    try:
        return await answer.advance()
    except NoAnswer:
        raise
    except Exception:
        logger.exception("Following the run %s failed.", answer.first.pk)
        raise NoAnswer(500, "error", "Something went wrong. The server's log has the details.") from None


def _chunk(answer: Answer, delta: Json, finish_reason: str | None = None) -> str:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return _frame(_head(answer, "chat.completion.chunk") | {"choices": [choice]})


def _frame(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _head(answer: Answer, kind: str) -> Json:
    turn = answer.first
    made = int(turn.created_at.timestamp())
    return {"id": f"chatcmpl-{turn.pk}", "object": kind, "created": made, "model": answer.asked.model}


def _finish_reason(answer: Answer) -> str:
    return "length" if answer.is_cut_short else "stop"


def _usage(answer: Answer) -> Json:
    read, written = answer.usage["input_tokens"], answer.usage["output_tokens"]
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
        "prompt_tokens_details": {"cached_tokens": answer.usage["cached_tokens"]},
    }
