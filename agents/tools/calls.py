"""A tool call between its reply and its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from agents.models import Conversation, Message
from agents.providers.history import arguments_of
from agents.providers.types import ToolCall
from agents.tools.registry import Output
from jobs.masking import masked
from jobs.models import Event, Run

INTERRUPTED = "The call was interrupted, outcome unknown. Check whether it took effect before you repeat it."
NOT_RUN = "The call was not run, because its turn ended first."
ERROR = "Error: "


@dataclass(frozen=True)
class OpenCall:
    reply: Message
    call: ToolCall

    @property
    def key(self) -> str:
        return f"{self.reply.position}.{self.reply.calls.index(self.call)}"

    def _events(self, *types: str) -> QuerySet[Event]:
        return Event.objects.filter(run=self.reply.run_id, type__in=types, data__key=self.key)

    def stage(self) -> str:
        """new, held (for approval) or started."""
        last = self._events("tool_call", "tool_approved").order_by("pk").last()
        return "new" if last is None else "held" if last.data.get("held") else "started"

    def announce(self, run: Run, effect: str | None, **more: Any) -> None:
        """Once for each call. This is its entry in the audit trail."""
        facts = {"tool": self.call["tool"][:200], "key": self.key, "effect": effect, **more}
        arguments = arguments_of(self.call) or self.call["arguments"].strip().removeprefix("{}") or {}
        run.record("tool_call", run.events.filter(type="model_call"), arguments=masked(arguments), **facts)

    def answer(self, conversation: Conversation, output: Output, *, ok: bool, seconds: float = 0) -> Message:
        run, answers = (
            self.reply.run,
            {"id": self.call["id"], "tool": self.call["tool"], "ok": ok, **output.facts},
        )
        result = Message(
            role=Message.Role.TOOL, text=output.text, images=output.images, answers=answers, run=run
        )
        conversation.append(result)
        if run and not run.ended:
            run.draw(seconds=seconds)
            facts = {"tool": self.call["tool"][:200], "key": self.key, "ok": ok, "message": result.pk}
            error = {} if ok else {"error": masked(output.text.removeprefix(ERROR))}
            run.record("tool_result", self._events("tool_call"), **facts, **error)
        return result

    def close(self, conversation: Conversation) -> Message:
        """Answer it without running it."""
        text = INTERRUPTED if self.stage() == "started" else NOT_RUN
        if self.reply.run_id and (job := Run.objects.filter(parent=self.reply.run_id, key=self.key).first()):
            text = f"Its turn ended first. It had started {job.kind} job {job.pk}, now {job.status}."
        return self.answer(conversation, failure(text), ok=False)


def open_calls(messages: Sequence[Message]) -> list[OpenCall]:
    """The last reply's calls that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if not message.answers:
            return [OpenCall(message, call) for call in message.calls if call["id"] not in answered]
        answered.add(message.answers["id"])
    return []


def failure(message: str) -> Output:
    return Output(ERROR + message)
