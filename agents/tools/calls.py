"""A tool call between its reply and its result."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from agents.catalog import OutcomeUnknown, ToolError
from agents.llm.providers.history import arguments_of
from agents.models import Assignment, Conversation, Message
from agents.models.message import SCRIPT, ToolCall
from agents.tools.asides import for_people, with_aside
from agents.tools.registry import Output
from agents.tools.results import quoted
from agents.tools.script_calls import NOT_DONE as NOT_DONE
from agents.tools.script_calls import RUN_SCRIPT, changes_in, script_calls, tally_of
from jobs.db.rows import new
from jobs.models import Event, Run
from jobs.models.event import Last, NewEvent
from jobs.runs import exposure
from jobs.text.masks import masked

INTERRUPTED = "The call was interrupted, outcome unknown. Check whether it took effect before you repeat it."
NOT_RUN = "The call was not run, because its turn ended first."
PROPOSED = "This call is proposed, and not done. A person will approve or refuse it after this run."
AFTER_PROPOSING = (
    "Do not repeat it or work round it. Carry on, and say in your reply that it is only proposed."
)
ERROR = "Error: "


@dataclass
class OpenCall:
    reply: Message
    call: ToolCall

    @property
    def key(self) -> str:
        return f"{self.reply.position}.{self.reply.calls.index(self.call)}"

    def _events(self, *types: str) -> QuerySet[Event]:
        return Event.objects.filter(run=self.reply.run_id, type__in=types, data__key=self.key)

    def stage(self) -> str:
        """Return "new", "held" (for approval), "refused", "proposed", "recorded" (if dry) or "started"."""
        events = list(self._events("tool_call", "tool_approved", "tool_postponed").order_by("pk"))
        if not events:
            return "new"
        if events[-1].type == "tool_postponed":  # it keeps its approval, which is looked at again
            return "held"
        flags = "held", "refused", "proposed", "recorded"
        return next((stage for stage in flags if events[-1].data.get(stage)), "started")

    def call_event(self, effect: str | None, **more: Any) -> NewEvent:
        """Recorded once for each call, before it starts. This is its entry in the audit trail."""
        facts = {"tool": self.call["tool"][:200], "key": self.key, "effect": effect, **more}
        if self.reply.role == SCRIPT:
            facts["by_script"] = True
        arguments = arguments_of(self.call) or self.call["arguments"].strip().removeprefix("{}") or {}
        return NewEvent("tool_call", facts | {"arguments": masked(arguments)}, self._last("model_call"))

    def result(self, output: Output, ok: bool) -> Message:
        answers = {"id": self.call["id"], "tool": self.call["tool"], "ok": ok, **output.facts}
        return new(
            Message,
            role=SCRIPT if self.reply.role == SCRIPT else "tool",
            text=output.text,
            images=output.images,
            answers=answers,
            run_id=self.reply.run_id,
        )

    def result_event(self, result: Message, seconds: float | None = None) -> NewEvent:
        answers = result.answers or {}
        facts: dict[str, Any] = {"tool": self.call["tool"][:200], "key": self.key}
        facts |= {} if seconds is None else {"seconds": round(seconds, 3)}
        facts |= {
            name: answers[name]
            for name in ("ok", "unknown", "no_effect", "timed_out", "replayed", NOT_DONE)
            if name in answers
        }
        if not answers["ok"]:
            facts["error"] = masked(for_people(result.text.removeprefix(ERROR), result.aside))
        return NewEvent("tool_result", facts, self._last("tool_call", self.key))

    def _last(self, type: str, key: str = "") -> Last | None:
        return Last(self.reply.run_id, type, key) if self.reply.run_id else None

    def close(self, conversation: Conversation) -> Message:
        """Append an error as the call's result, without running it."""
        result = self.result(failure(self.outcome_so_far(conversation)), ok=False)
        result.private = self.call["tool"] == "run_command"  # the one tool whose job's outcome it can quote
        result = conversation.append(result)
        if (run := self.reply.run) and not run.ended:
            event = self.result_event(result)
            run.record(event.type, event.cause, **event.data, message=result.pk)
        return result

    def outcome_so_far(self, conversation: Conversation) -> ToolError:
        """Describe what became of an interrupted call.

        If it was waiting for a job that is still live, that job's outcome will arrive as a steer instead.
        """
        if (stage := self.stage()) != "started":
            return ToolError(PROPOSED, aside=AFTER_PROPOSING) if stage == "proposed" else ToolError(NOT_RUN)
        if self.call["tool"] == RUN_SCRIPT:
            return self._script_so_far(conversation)
        if not (job := Run.objects.filter(parent=self.reply.run_id, key=self.key).first()):
            return OutcomeUnknown(INTERRUPTED)
        awaited = Assignment.objects.filter(run=job, awaited=True)
        account = f"The call was cut short. It had started {job.kind} job {job.pk}, now {job.status}."
        if job.ended and awaited.exists():
            exposure.expose(exposure.mark_of_runs([job]), conversation.pk, self.reply.run_id)
            outcome = json.dumps({"error": job.error, "result": job.result}, ensure_ascii=False)
            return ToolError(f"{account} {outcome}")
        awaited.update(awaited=False)
        return ToolError(account)

    def _script_so_far(self, conversation: Conversation) -> ToolError:
        since = conversation.transcript().exclude(role=SCRIPT).values_list("position", flat=True).last()
        calls = script_calls(conversation.transcript().filter(position__gt=since))
        changes = changes_in(calls)
        return ToolError(
            f"The script was cut short. {tally_of(calls)}\n{changes and quoted(changes)}".strip()
        )


def open_calls(messages: Sequence[Message]) -> list[OpenCall]:
    """The last reply's calls that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if not message.answers:
            return [OpenCall(message, call) for call in message.calls if call["id"] not in answered]
        answered.add(message.answers["id"])
    return []


def failure(error: ToolError) -> Output:
    text = f"{ERROR}{error}"
    return with_aside(text, error.aside, error.facts) if error.aside else Output(text, dict(error.facts))
