"""Checking a person's correction of a call, as the model's call was checked. Nothing here writes."""

from dataclasses import dataclass, replace
from typing import Any, cast
from uuid import uuid4

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from agents.catalog import MCP_PREFIX, TOOLS, Tool, ToolError, declared
from agents.models import Question
from agents.proposals.calls import agents_named, call_of, corrected, digest_of, preview_of, read
from agents.tools.mcp import tool_unlisted
from agents.tools.registry import Call, Pin, Preview
from agents.tools.results import RESULT_LENGTH, reported
from agents.tools.rights import Rights
from agents.tools.services import tools_of_services
from agents.tools.toolbox import Toolbox
from jobs.models import McpServer
from jobs.outcomes import Refused
from jobs.rights import Effect
from jobs.worker.attempt import Attempt
from jobs.worker.lease import Lease

CHANGED = "What the call would do, or its agent, has changed since you were asked."
NOT_AS_SEEN = "What the corrected call would do has changed since you saw it. Look at it again."


@dataclass(frozen=True)
class Correction:
    arguments: dict[str, Any] | None  # None if they are the model's after all
    preview: Preview
    digest: str

    def columns(self) -> dict[str, Any]:
        return {
            "correction": self.arguments,
            "corrected_digest": "" if self.arguments is None else self.digest,
            "text": self.preview.text,
            "preview": self.preview.as_json(),
        }


def fixed_arguments(question: Question) -> list[str]:
    return list(tool.fixed) if (tool := declared(question.tool)) else []


def check(question: Question, arguments: dict[str, Any], seen: str = "") -> Correction:
    """Return what the call would do with these arguments. A ValidationError says what is wrong with them.

    `seen` is the digest of an earlier check whose preview the person has seen, and which must still hold.
    """
    if question.kind == Question.Kind.QUESTION:
        raise ValidationError({"arguments": "This is a question, and has no call to correct."})
    try:
        tool, call = _tool_and_call(question)
    except PermissionDenied as refusal:
        raise Refused(f"The call can no longer be made. {refusal}") from None
    try:
        with reported(tool, question.run):
            correction = _checked(question, tool, call, arguments)
            is_as_asked = bool(seen) or _reads_as_shown(question, tool, call)
    except ToolError as error:
        raise ValidationError({"arguments": str(error)}) from None
    if correction is None or not is_as_asked:
        raise Refused(CHANGED)
    if seen and seen != correction.digest:
        raise Refused(NOT_AS_SEEN)
    return correction


def _reads_as_shown(question: Question, tool: Tool, call: Call) -> bool:
    """A person who has seen no preview of their correction relies on the rest being as it was."""
    shown = corrected(call_of(question), question.correction)
    tool, arguments = read(tool, call, shown)
    try:
        text = preview_of(tool, call, shown, arguments).text
    except ToolError:
        return False
    return text == (question.text.partition("\n\n")[2] if tool.is_harmless else question.text)


def _checked(question: Question, tool: Tool, call: Call, arguments: dict[str, Any]) -> Correction | None:
    """None if the tool, its address or the agents are not those that the person was asked about."""
    original = call_of(question)
    shown, pending = corrected(original, question.correction), corrected(original, arguments)
    (old_tool, old), (new_tool, new) = read(tool, call, shown), read(tool, call, pending)
    stored = question.corrected_digest or question.digest  # an approval of 0.2 has none
    if stored and stored != digest_of(old_tool, call, shown, question.text):
        return None
    if changed := [name for name in tool.fixed if old.get(name) != new.get(name)]:
        raise ToolError(f"{' and '.join(changed)} cannot be corrected. Refuse the call, and say why.")
    if new_tool.effect != old_tool.effect:
        raise ToolError(f"They would turn a {old_tool.effect} call into a {new_tool.effect} one.")
    preview = preview_of(new_tool, call, pending, new)
    if new_tool.is_harmless:  # its first paragraph says why a person is asked at all
        preview = replace(preview, warnings=[question.text.partition("\n\n")[0], *preview.warnings])
    is_the_models = new == read(tool, call, original)[1]
    digest = digest_of(new_tool, call, original if is_the_models else pending, preview.text)
    return Correction(None if is_the_models else arguments, preview, digest)


def _tool_and_call(question: Question) -> tuple[Tool, Call]:
    run, conversation = question.run, question.conversation
    agents = agents_named(run.principal, run.input)
    if question.kind == Question.Kind.APPROVAL and conversation.agent:
        agents[0] = conversation.agent  # a chat keeps its agent, whatever that name has come to mean
    rights, name = Rights.of(run, agents, conversation), call_of(question).call["tool"]
    if name.startswith(MCP_PREFIX):
        tools = [_mcp_tool(question, run.principal)]
    else:
        tools = [*TOOLS.values(), *tools_of_services(rights)[1]]
    toolbox = Toolbox([], agents, tools)
    if not (tool := toolbox.known.get(name)):
        raise PermissionDenied(f"{question.tool} is no longer available.")
    if objection := rights.objection_to(tool):
        raise PermissionDenied(objection)
    tool = tool if name.startswith(MCP_PREFIX) else tool.current_for(run.principal)
    attempt = Attempt(run, uuid4(), Lease())  # with no claim, so that it can write nothing
    pin = Pin(**question.pin or {})
    return tool, Call(
        attempt, conversation, question.key, toolbox, RESULT_LENGTH, mark=question.exposed, pin=pin
    )


def _mcp_tool(question: Question, principal: User) -> Tool:
    """Its server checks the arguments, and the action checks the effect."""
    server_name, _, name = question.tool.partition("/")
    if not (server := McpServer.objects.usable_by(principal).filter(name=server_name).first()):
        raise PermissionDenied(f"{principal} may not use the MCP server {server_name}.")
    return tool_unlisted(server, name, cast("Effect", question.effect))
