"""Giving every tool call exactly one result, whatever the model wrote and whoever has died."""

import asyncio
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.catalog import Tool, ToolError
from agents.conversations.exposure import expose
from agents.models import Conversation, Message
from agents.runtime.gate import admit
from agents.runtime.setup import Setup
from agents.tools.arguments import as_meant
from agents.tools.calls import INTERRUPTED, OpenCall, failure
from agents.tools.registry import Call, Output
from agents.tools.results import RESULT_LENGTH, as_output, cut_down
from agents.tools.toolbox import Toolbox
from jobs import exposure
from jobs.files.workspace import FileError
from jobs.outcomes import Failed, Refused, Wait
from jobs.text.addresses import addresses_in
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt

logger = logging.getLogger(__name__)

SIDE_BY_SIDE = 8
FRAMING = 500  # characters that a tool may put around what fills its room


async def run_calls(
    attempt: Attempt, conversation: Conversation, setup: Setup, calls: list[OpenCall], are_fresh: bool
) -> list[Message]:
    """Results are stored in the order of the calls. The last is deferred, so the caller must write next."""
    if calls and calls[0].reply.run_id != attempt.run.pk:
        return [await attempt.write(pending.close, conversation) for pending in calls]
    results = []
    room = min(RESULT_LENGTH, setup.context_tokens) - FRAMING  # characters: a quarter of the context
    for batch in _batches(calls, setup.toolbox):
        made = [Call(attempt, conversation, pending.key, setup.toolbox, room) for pending in batch]
        tasks = [
            asyncio.create_task(_run(*pair, setup.toon, are_fresh)) for pair in zip(made, batch, strict=True)
        ]
        try:
            for call, pending, task in zip(made, batch, tasks, strict=True):
                output, ok, seconds = await task
                results.append(pending.result(output, ok))
                if pending is calls[-1]:
                    attempt.defer(_answer, call, pending, results[-1], seconds)
                else:
                    await attempt.checkpoint(_answer, call, pending, results[-1], seconds)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
    return results


def _batches(calls: list[OpenCall], toolbox: Toolbox) -> Iterator[list[OpenCall]]:
    """Neighbours that only read go side by side. Any other call goes alone, in its place."""

    def reads(pending: OpenCall) -> bool:
        tool = toolbox.tools.get(pending.call["tool"])
        return tool is not None and tool.effect == "read"

    for only_read, group in groupby(calls, reads):
        neighbours, size = list(group), SIDE_BY_SIDE if only_read else 1
        yield from (neighbours[start : start + size] for start in range(0, len(neighbours), size))


async def _run(call: Call, pending: OpenCall, toon: bool, is_fresh: bool) -> tuple[Output, bool, float]:
    began = time.monotonic()
    try:
        tool, arguments = await _admitted(call, pending, is_fresh)
        with _reported(tool, call):
            output, ok = as_output(await _invoke(tool, call, arguments), toon), True
    except ToolError as error:
        output, ok = failure(str(error)), False
    if len(output.text) > call.room + FRAMING:
        await call.attempt.write(_mark_files, call)
        output = await asyncio.to_thread(cut_down, output, call.conversation.files, call.room + FRAMING)
    return output, ok, time.monotonic() - began


async def _admitted(call: Call, pending: OpenCall, is_fresh: bool) -> tuple[Tool, dict[str, Any]]:
    attempt = call.attempt
    try:
        tool = call.toolbox.find(pending.call["tool"])
        with _reported(tool, call):
            arguments = _arguments(tool, pending.call["arguments"])
            await attempt.proceed()
            if until := await attempt.write(admit, call, pending, tool, arguments, is_fresh):
                raise Wait(until)
            return tool, arguments
    except ToolError as error:
        # A refusal alone would say that nothing has happened.
        raise ToolError(
            (not is_fresh and await attempt.write(pending.account, call.conversation)) or str(error)
        ) from None


def _answer(call: Call, pending: OpenCall, result: Message, seconds: float) -> None:
    if not (result.answers or {})["ok"] and pending.stage() == "new":
        tool = call.toolbox.known.get(pending.call["tool"])
        pending.announce(call.attempt.run, tool.effect if tool else None, refused=True)
    _note_provenance(call, call.toolbox.tools.get(pending.call["tool"]), result)
    pending.answer(call.conversation, result, seconds)


def _note_provenance(call: Call, tool: Tool | None, result: Message) -> None:
    mark, gives_all = call.provenance.mark, not call.provenance.may_echo
    if tool and tool.files:
        on_files = exposure.mark_of(call.conversation.workspace)
        mark = mark or on_files
        gives_all = not on_files and (gives_all or (tool.files == "read" and (result.answers or {})["ok"]))
    result.addresses = [*call.provenance.addresses, *(addresses_in(result.text) if gives_all else ())]
    expose(call.conversation, call.attempt.run.pk, mark)


def _mark_files(call: Call) -> None:
    mark = call.provenance.mark or exposure.mark_of(call.conversation.pk)
    exposure.expose(mark, call.conversation.workspace)


def _arguments(tool: Tool, text: str) -> dict[str, Any]:
    try:
        return tool.parse(storable(as_meant(json.loads(text.strip() or "{}"), tool.parameters)))
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from None
    except ValidationError as error:
        raise ToolError(f"Wrong arguments. {' '.join(error.messages)}") from None


async def _invoke(tool: Tool, call: Call, arguments: dict[str, Any]) -> object:
    try:
        async with asyncio.timeout(tool.timeout) as limit:
            return await tool.function(call, **arguments)
    except TimeoutError:
        if not limit.expired():  # the tool's own
            raise
        # While the database is away, a write of the tool's is still to land.
        if tool.repeatable and tool.effect != "read" and call.attempt.is_writing:
            await call.attempt.flush()
            return await _invoke(tool, call, arguments)
        doubt = "" if tool.effect == "read" else f" {INTERRUPTED}"
        raise ToolError(f"{tool.name} did not finish in {tool.timeout:g} s.{doubt}") from None


@contextmanager
def _reported(tool: Tool, call: Call) -> Iterator[None]:
    """Whatever goes wrong is the call's result."""
    try:
        yield
    except Wait:
        raise
    except (ToolError, Refused, Failed, FileError, PermissionDenied) as error:
        raise ToolError(str(error)) from None
    except ValidationError as error:
        raise ToolError(" ".join(error.messages)) from None
    except (Exception, SystemExit) as error:
        logger.exception("The tool %s raised in run %s", tool.name, call.attempt.run.pk)
        raise ToolError(f"{type(error).__name__}: {error}") from None
