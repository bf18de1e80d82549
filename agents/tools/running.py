"""Giving every tool call exactly one result, whatever the model wrote and whoever has died."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.models import Conversation, Message
from agents.providers.types import ToolCall
from agents.tools.registry import Call, Output, Tool, ToolError
from jobs.models import Event, Run
from jobs.outcomes import Refused
from jobs.schemas import parse
from jobs.text import head_and_tail, storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

logger = logging.getLogger(__name__)

RESULT_LENGTH = 30_000
INTERRUPTED = "The call was interrupted, outcome unknown. Check whether it took effect before you repeat it."
NOT_RUN = "The call was not run, because its turn ended first."


@dataclass(frozen=True)
class OpenCall:
    reply: Message
    call: ToolCall

    @property
    def key(self) -> str:
        return f"{self.reply.position}.{self.reply.calls.index(self.call)}"

    def was_started(self) -> bool:
        return Event.objects.filter(run=self.reply.run_id, type="tool_call", data__key=self.key).exists()

    def start(self, run: Run, activity: str) -> None:
        run.show_activity(activity)
        run.record("tool_call", tool=self.call["tool"], key=self.key)

    def answer(self, conversation: Conversation, output: Output, *, ok: bool) -> Message:
        answers = {"id": self.call["id"], "tool": self.call["tool"], "ok": ok, **output.facts}
        text, run = head_and_tail(output.text, RESULT_LENGTH), self.reply.run
        result = conversation.append(Message(role=Message.Role.TOOL, text=text, answers=answers, run=run))
        if run and not run.ended:
            run.record("tool_result", tool=self.call["tool"], key=self.key, ok=ok, message=result.pk)
        return result

    def close(self, conversation: Conversation) -> Message:
        """Answer it without running it."""
        return self.answer(conversation, _error(INTERRUPTED if self.was_started() else NOT_RUN), ok=False)


def open_calls(messages: Sequence[Message]) -> list[OpenCall]:
    """The last reply's calls that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if not message.answers:
            return [OpenCall(message, call) for call in message.calls if call["id"] not in answered]
        answered.add(message.answers["id"])
    return []


async def run_call(
    attempt: Attempt, conversation: Conversation, tools: Sequence[Tool], pending: OpenCall
) -> Message:
    try:
        tool, arguments = _look_up(pending.call, tools)
        if not tool.repeatable and await query(pending.was_started):
            raise ToolError(INTERRUPTED)
        await attempt.proceed()
        await attempt.write(pending.start, attempt.run, tool.activity.format_map(arguments))
        output, ok = await _invoke(tool, Call(attempt, conversation, pending.key), arguments), True
    except ToolError as error:
        output, ok = _error(str(error)), False
    return await attempt.checkpoint(pending.answer, conversation, output, ok=ok)


def _look_up(call: ToolCall, tools: Sequence[Tool]) -> tuple[Tool, dict[str, Any]]:
    tool = next((each for each in tools if each.name == call["tool"]), None)
    if tool is None:
        names = ", ".join(each.name for each in tools) or "none"
        raise ToolError(f"There is no tool named {call['tool']!r}. Your tools: {names}.")
    try:
        arguments = storable(json.loads(call["arguments"].strip() or "{}"))
        return tool, dict(parse(tool.arguments_type, arguments, "arguments"))
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from None
    except ValidationError as error:
        raise ToolError(f"Wrong arguments. {' '.join(error.messages)}") from None


async def _invoke(tool: Tool, call: Call, arguments: dict[str, Any]) -> Output:
    try:
        async with asyncio.timeout(tool.timeout):
            output = await tool.function(call, **arguments)
    except TimeoutError:
        if tool.repeatable and call.attempt.is_writing:  # the database is away, and the write will yet land
            await call.attempt.write(lambda: None)
            return await _invoke(tool, call, arguments)
        doubt = "" if tool.effect == "read" else f" {INTERRUPTED}"
        raise ToolError(f"{tool.name} did not finish in {tool.timeout:g} s.{doubt}") from None
    except (ToolError, Refused, PermissionDenied) as error:
        raise ToolError(str(error)) from None
    except ValidationError as error:
        raise ToolError(" ".join(error.messages)) from None
    except Exception as error:
        logger.exception("The tool %s raised in run %s", tool.name, call.attempt.run.pk)
        raise ToolError(f"{type(error).__name__}: {error}") from None
    return output if isinstance(output, Output) else Output(str(output), {})


def _error(message: str) -> Output:
    return Output(f"Error: {message}", {})
