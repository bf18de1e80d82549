"""A script's calls in the transcript, and the account of them that a model is given in their place."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agents.models import Message
from agents.models.message import SCRIPT, ToolCall
from jobs.text.excerpts import head_and_tail

RUN_SCRIPT = "run_script"
NOT_DONE = "not_done"  # a fact of a result: the call was "proposed" or "recorded"
CORRECTED = "corrected"  # another: it was made with a person's arguments
CHANGES_LENGTH = 20_000


@dataclass
class ScriptCall:
    """Two messages. The call's key is that of a reply with one call."""

    message: Message
    result: Message | None = None

    @property
    def call(self) -> ToolCall:
        call: ToolCall = self.message.calls[0]
        return call

    @property
    def only_reads(self) -> bool:
        return bool(self.message.opaque.get("reads"))

    @property
    def outcome(self) -> str:
        if not (self.result and (facts := self.result.answers)) or facts.get("unknown"):
            return "outcome unknown"
        if NOT_DONE in facts:
            return f"only {facts[NOT_DONE]}"
        if not facts["ok"]:
            return "failed"
        return "done as the person corrected it" if CORRECTED in facts else "done"


def script_calls(messages: Iterable[Message]) -> list[ScriptCall]:
    found: list[ScriptCall] = []
    for message in messages:
        if message.role == SCRIPT and message.calls:
            found.append(ScriptCall(message))
        elif message.role == SCRIPT and message.answers and found:
            found[-1].result = message
    return found


def tally_of(calls: Sequence[ScriptCall]) -> str:
    counts = Counter((each.call["tool"], each.outcome) for each in calls)
    parts = [f"{tool}: {count} {outcome}" for (tool, outcome), count in counts.items()]
    return f"Its calls: {'; '.join(parts)}." if parts else "It made no calls."


def changes_in(calls: Sequence[ScriptCall]) -> str:
    """List those that may have changed something, so that whoever carries on repeats none."""
    changes = [each for each in calls if not each.only_reads]
    length = max(100, min(500, CHANGES_LENGTH // max(len(changes), 1)))
    lines = [f"{each.outcome}: {each.call['tool']} {each.call['arguments'][:length]}" for each in changes]
    return head_and_tail("\n".join(lines), CHANGES_LENGTH)
