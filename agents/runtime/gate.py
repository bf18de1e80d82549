"""What a call has to get past, at the moment that it is made."""

import json
import unicodedata
from datetime import datetime
from typing import Any

from django.utils import timezone

from agents.catalog import Tool, ToolError
from agents.conversations import questions
from agents.conversations.exposure import made_up
from agents.llm.providers.history import arguments_of
from agents.models import Question
from agents.tools.calls import INTERRUPTED, OpenCall
from agents.tools.registry import Call
from agents.tools.rights import Rights
from jobs import exposure
from jobs.text.masks import masked
from jobs.text.storable import storable

CHANGED = "It was not run: what it would do has changed since it was approved. Call it again to ask again."
NOT_GIVEN = (
    "You have read text from outside, so you can open only addresses that the user, a search or a page gave, "
    "exactly as given, or a path above one. Follow a link or search for the page, and carry on."
)
WHY_ASKED = (
    "The agent has read text that a stranger could have written, and now wants to open an address that it "
    "wrote itself. Whatever is in the address goes to that server."
)


def admit(
    call: Call, pending: OpenCall, tool: Tool, arguments: dict[str, Any], is_fresh: bool = False
) -> datetime | None:
    """Mark the call as started, or return the time until which it waits for approval, or raise.

    One that `is_fresh` has just come from the model, and has no past to look up.
    """
    run, stage = call.attempt.run, "new" if is_fresh else pending.stage()
    if stage == "started" and not tool.repeatable:
        raise ToolError(INTERRUPTED)
    rights = Rights.of(run, call.toolbox.agents)
    tool = rights.check(tool)
    mark = exposure.mark_of(call.conversation.pk)
    call.provenance.may_echo = mark is not None
    leaks = stage == "new" and mark and _would_leak(call, tool, arguments)
    if stage == "held" or leaks or (stage == "new" and rights.needs_approval(tool)):
        if stage == "new":
            pending.announce(run, tool.effect, held=True)
        if until := _await_approval(call, pending, tool, arguments):
            return until
    elif stage == "new":
        pending.announce(run, tool.effect)
    if tool.files == "write":
        exposure.expose(mark, call.conversation.workspace)
    run.show_activity(tool.activity.format_map({name: masked(each) for name, each in arguments.items()}))
    return None


def _would_leak(call: Call, tool: Tool, arguments: dict[str, Any]) -> bool:
    """Whether a person has to see the address first. With nobody there, the call is refused."""
    own = made_up(call.conversation, tool.opens(**arguments)) if tool.opens else []
    if own and not call.attempt.run.attended:
        raise ToolError(f"{own[0][:300]} was not opened. {NOT_GIVEN}")
    return bool(own)


def _await_approval(call: Call, pending: OpenCall, tool: Tool, arguments: dict[str, Any]) -> datetime | None:
    def preview() -> str:
        given = json.dumps(arguments_of(pending.call), indent=2, ensure_ascii=False)
        what = tool.preview(call, **arguments) if tool.preview else f"{tool.references[0]} {given}"
        return _visible(f"{WHY_ASKED}\n\n{what}" if tool.is_harmless else what)

    details: dict[str, Any] = {
        "kind": Question.Kind.APPROVAL,
        "tool": tool.references[0],
        "arguments": arguments_of(pending.call),
    }
    asked = questions.ask(call, preview, **details)
    if asked.approved:
        if preview() != asked.text:
            raise ToolError(CHANGED)
        call.attempt.run.record("tool_approved", key=pending.key, by=asked.answered_by)
        return None
    if asked.answered_at:
        said = f" They said: {asked.answer}" if asked.answer else ""
        raise ToolError(f"{asked.answered_by} did not approve it, so it was not run.{said}")
    if asked.expires_at <= timezone.now():
        raise ToolError("Nobody approved it in 24 hours, so it was not run.")
    call.attempt.run.show_activity(f"Waiting for approval of {tool.name}")
    return asked.expires_at


def _visible(text: str) -> str:
    """A person cannot approve what they cannot see, such as a change of writing direction."""
    return "".join(
        f"\\u{ord(each):04x}" if unicodedata.category(each) in ("Cc", "Cf") and each not in "\n\t" else each
        for each in storable(text)
    )
