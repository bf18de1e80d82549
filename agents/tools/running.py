"""Giving every tool call exactly one result, whatever the model wrote and whoever has died."""

import asyncio
import json
import logging
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.models import Conversation, Message
from agents.providers.types import ToolCall
from agents.setup import Setup
from agents.tools.calls import INTERRUPTED, OpenCall, failure
from agents.tools.registry import Call, Output, Tool, ToolError
from agents.tools.results import RESULT_LENGTH, as_output, cut_down
from jobs.outcomes import Refused, Wait
from jobs.schemas import parse
from jobs.text import storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

logger = logging.getLogger(__name__)

SIDE_BY_SIDE = 8


async def run_calls(
    attempt: Attempt, conversation: Conversation, setup: Setup, calls: list[OpenCall]
) -> list[Message]:
    """Results are stored in the order of the calls."""
    if calls and calls[0].reply.run_id != attempt.run.pk:
        return [await attempt.write(pending.close, conversation) for pending in calls]
    results = []
    for batch in _batches(calls, setup.tools):
        tasks = [
            asyncio.create_task(_run(Call(attempt, conversation, each.key), setup, each)) for each in batch
        ]
        try:
            for pending, task in zip(batch, tasks, strict=True):
                output, ok, seconds = await task
                results.append(
                    await attempt.checkpoint(pending.answer, conversation, output, ok=ok, seconds=seconds)
                )
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
    return results


def _batches(calls: list[OpenCall], tools: Sequence[Tool]) -> Iterator[list[OpenCall]]:
    """Neighbours that only read go side by side. Any other call goes alone, in its place."""
    readers = {tool.name for tool in tools if tool.effect == "read"}
    for reads, group in groupby(calls, lambda each: each.call["tool"] in readers):
        neighbours, size = list(group), SIDE_BY_SIDE if reads else 1
        yield from (neighbours[start : start + size] for start in range(0, len(neighbours), size))


async def _run(call: Call, setup: Setup, pending: OpenCall) -> tuple[Output, bool, float]:
    attempt, began = call.attempt, time.monotonic()
    try:
        tool, arguments = _look_up(pending.call, setup.tools)
        if not tool.repeatable and await query(pending.was_started):
            raise ToolError(INTERRUPTED)
        await attempt.proceed()
        await attempt.write(pending.start, attempt.run, tool.activity.format_map(arguments))
        output, ok = as_output(await _invoke(tool, call, arguments), setup.toon), True
    except ToolError as error:
        output, ok = failure(str(error)), False
    length = min(RESULT_LENGTH, setup.context_tokens)  # characters: a quarter of the context
    if len(output.text) > length:
        output = await query(cut_down, output, call.conversation, length)
    return output, ok, time.monotonic() - began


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


async def _invoke(tool: Tool, call: Call, arguments: dict[str, Any]) -> object:
    try:
        async with asyncio.timeout(tool.timeout):
            return await tool.function(call, **arguments)
    except Wait:
        raise
    except TimeoutError:
        # While the database is away, a write of the tool's is still to land.
        if tool.repeatable and tool.effect != "read" and call.attempt.is_writing:
            await call.attempt.write(lambda: None)
            return await _invoke(tool, call, arguments)
        doubt = "" if tool.effect == "read" else f" {INTERRUPTED}"
        raise ToolError(f"{tool.name} did not finish in {tool.timeout:g} s.{doubt}") from None
    except (ToolError, Refused, PermissionDenied) as error:
        raise ToolError(str(error)) from None
    except ValidationError as error:
        raise ToolError(" ".join(error.messages)) from None
    except (Exception, SystemExit) as error:
        logger.exception("The tool %s raised in run %s", tool.name, call.attempt.run.pk)
        raise ToolError(f"{type(error).__name__}: {error}") from None
