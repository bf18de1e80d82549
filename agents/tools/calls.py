"""A tool call between its reply and its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from agents.models import Conversation, Message
from agents.providers.types import ToolCall
from agents.tools.registry import Output
from jobs.models import Event, Run

INTERRUPTED = "The call was interrupted, outcome unknown. Check whether it took effect before you repeat it."
NOT_RUN = "The call was not run, because its turn ended first."


@dataclass(frozen=True)
class OpenCall:
    reply: Message
    call: ToolCall

    @property
    def key(self) -> str:
        return f"{self.reply.position}.{self.reply.calls.index(self.call)}"

    def _starts(self) -> QuerySet[Event]:
        return Event.objects.filter(run=self.reply.run_id, type="tool_call", data__key=self.key)

    def was_started(self) -> bool:
        return self._starts().exists()

    def start(self, run: Run, activity: str) -> None:
        run.show_activity(activity)
        run.record("tool_call", run.events.filter(type="model_call"), tool=self.call["tool"], key=self.key)

    def answer(self, conversation: Conversation, output: Output, *, ok: bool, seconds: float = 0) -> Message:
        answers, run = (
            {"id": self.call["id"], "tool": self.call["tool"], "ok": ok, **output.facts},
            self.reply.run,
        )
        result = Message(
            role=Message.Role.TOOL, text=output.text, images=output.images, answers=answers, run=run
        )
        conversation.append(result)
        if run and not run.ended:
            run.draw(seconds=seconds)
            run.record(
                "tool_result", self._starts(), tool=self.call["tool"], key=self.key, ok=ok, message=result.pk
            )
        return result

    def close(self, conversation: Conversation) -> Message:
        """Answer it without running it."""
        return self.answer(conversation, failure(INTERRUPTED if self.was_started() else NOT_RUN), ok=False)


def open_calls(messages: Sequence[Message]) -> list[OpenCall]:
    """The last reply's calls that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if not message.answers:
            return [OpenCall(message, call) for call in message.calls if call["id"] not in answered]
        answered.add(message.answers["id"])
    return []


def failure(message: str) -> Output:
    return Output(f"Error: {message}")
