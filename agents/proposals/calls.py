"""A call that is put to a person: its preview and digest, and finding it again once it is answered."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from agents.catalog import Tool
from agents.llm.providers.history import arguments_of
from agents.models import Agent, Question
from agents.models.agent import DEFAULT
from agents.tools.arguments import parse_arguments
from agents.tools.calls import OpenCall
from agents.tools.registry import Call, Preview


@dataclass
class CorrectedCall(OpenCall):
    """A call with a person's arguments. The transcript keeps the model's."""

    original: OpenCall

    @property
    def key(self) -> str:
        return self.original.key


def corrected(pending: OpenCall, arguments: dict[str, Any] | None) -> OpenCall:
    if arguments is None:
        return pending
    call = pending.call.copy()
    call["arguments"] = json.dumps(arguments, ensure_ascii=False)
    return CorrectedCall(pending.reply, call, pending)


def correction_in(pending: OpenCall) -> dict[str, Any] | None:
    return arguments_of(pending.call) if isinstance(pending, CorrectedCall) else None


def call_of(question: Question) -> OpenCall:
    """The call is read from the transcript, which has its arguments exactly as the model wrote them."""
    position, index = map(int, question.key.split("."))
    reply = question.conversation.messages.get(position=position)
    return OpenCall(reply, reply.calls[index])


def agents_named(principal: User, input: dict[str, Any]) -> list[Agent]:
    """Return the agent that a run's input names, and those that limit it."""
    try:
        names = [input.get("agent", DEFAULT), *input.get("within", [])]
        return [Agent.objects.require(name, principal) for name in names]
    except ValidationError as error:
        raise PermissionDenied(error.messages[0]) from None


def read(tool: Tool, call: Call, pending: OpenCall) -> tuple[Tool, dict[str, Any]]:
    """Return the tool with this call's effect, and the arguments as it takes them."""
    arguments = tool.completed(call, parse_arguments(tool, pending.call["arguments"]))
    tool = tool.for_call(call.toolbox.agents, arguments, may_last=False)
    return tool.with_warnings(call.pin.warnings), arguments


def preview_of(tool: Tool, call: Call, pending: OpenCall, arguments: dict[str, Any]) -> Preview:
    given = json.dumps(arguments_of(pending.call), indent=2, ensure_ascii=False)
    made = tool.preview(call, **arguments) if tool.preview else f"{tool.references[0]} {given}"
    preview = made if isinstance(made, Preview) else Preview("", made)
    return replace(preview, warnings=[*call.pin.warnings, *preview.warnings]).visible()


def digest_of(tool: Tool, call: Call, pending: OpenCall, text: str) -> str:
    """Two proposals with one digest would do the same, for the same user and with the same agents' rights."""
    agents = sorted({agent.pk for agent in call.toolbox.agents})
    whose = call.attempt.run.principal_id, agents, *filter(None, [call.subject])
    what = (
        tool.name,
        tool.effect,
        tool.target,
        arguments_of(pending.call),
        text if tool.preview else "",
        *filter(None, [call.pin.facts]),
    )
    return hashlib.sha256(json.dumps([whose, what], sort_keys=True, default=str).encode()).hexdigest()
