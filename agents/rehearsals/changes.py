"""The changes that a run and its descendants made or asked for, and what people said to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from django.db.models import Q

from agents.catalog import declared
from agents.llm.providers.history import arguments_of
from agents.models import Message, Question
from agents.proposals.calls import call_of
from agents.tools.likeness import Likeness
from jobs.models import Event

Fate = Literal["granted", "approved", "corrected", "refused", "unanswered", "failed", "recorded"]

WANTED = ("granted", "approved", "corrected")
EFFECTS = ("mutate", "destructive")


@dataclass
class Change:
    tool: str
    arguments: dict[str, Any]  # as a person corrected them, if one did
    fate: Fate
    title: str = ""
    reason: str = ""  # that the person gave
    uncorrected: dict[str, Any] | None = None

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.tool, self.arguments)


def changes_of(tree: list[UUID]) -> list[Change]:
    """In order. A call that the gate turned away, as for wrong arguments, is none."""
    events = Event.objects.filter(run__in=tree, type__in=["tool_call", "tool_result"]).order_by("pk")
    rows = [
        (run, type, data) for run, type, data in events.values_list("run", "type", "data") if "key" in data
    ]
    results = {(run, data["key"]): data for run, type, data in rows if type == "tool_result"}
    calls = [(run, data) for run, type, data in rows if type == "tool_call" and _is_change(data)]
    # An event's arguments are masked, so two different calls could look the same there.
    replies = Message.objects.filter(run__in=tree, answers__isnull=True).exclude(calls=[])
    written = {
        (run, f"{position}.{index}"): arguments_of(call)
        for run, position, listed in replies.values_list("run", "position", "calls")
        for index, call in enumerate(listed)
    }
    proposals = [data["proposal"] for _, data in calls if "proposal" in data]  # some are earlier runs'
    asked = Question.objects.filter(Q(run__in=tree) | Q(pk__in=proposals)).exclude(
        kind=Question.Kind.QUESTION
    )
    questions = {name: each for each in asked for name in (str(each.pk), (each.run_id, each.key))}
    found = []
    for run, data in calls:
        place = run, data["key"]
        change = Change(data["tool"], written.get(place, {}), "granted", data.get("title", ""))
        if data.get("recorded"):
            change.fate = "recorded"
        elif data.get("proposed") or data.get("held"):
            _note_answer(change, questions.get(data.get("proposal") or place))
        elif not results.get(place, {}).get("ok"):
            change.fate = "failed"
        found.append(change)
    return found


def _is_change(call: dict[str, Any]) -> bool:
    """A memory counts even where it needed no grant, since a dry run holds it back."""
    tool = declared(str(call.get("tool")))
    return not call.get("refused") and (call.get("effect") in EFFECTS or bool(tool and tool.lasting))


def _note_answer(change: Change, question: Question | None) -> None:
    if not (question and question.answered_at):
        change.fate = "unanswered"
        return
    change.fate, change.reason = "approved" if question.approved else "refused", question.answer
    if question.approved and question.correction is not None:
        change.fate, change.uncorrected, change.arguments = "corrected", change.arguments, question.correction
        change.title = (question.preview or {}).get("title", "")


def last_refusal_of(change: Change, guard: UUID) -> Question | None:
    """Return the task's last answer to this very call, in whichever run, if that was no."""
    answered = Question.objects.filter(guard=guard, answered_at__isnull=False, arguments=change.arguments)
    latest = answered.order_by("-answered_at")[:20]
    last = next((each for each in latest if call_of(each).call["tool"] == change.tool), None)
    return last if last and not last.approved else None
