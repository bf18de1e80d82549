"""How a proposal or an approval has ended, in the same words for pages, programs and models."""

from dataclasses import dataclass
from typing import Literal

from django.utils import timezone

from agents.models import Question
from jobs.models import Run

State = Literal["waiting", "held", "refused", "expired", "approved", "done", "failed"]


@dataclass(frozen=True)
class Outcome:
    state: State  # "approved" is not yet carried out or, for an approval, is left to its run
    words: str  # a sentence that Nightcrew wrote
    detail: str = ""  # what the person said, why it waits, or the call's result or error


def outcome_of(question: Question) -> Outcome | None:
    """None for a plain question. It reads the question's `action`, and an unanswered approval's `run`."""
    by = question.answered_by
    if question.kind == Question.Kind.QUESTION:
        return None
    if not question.answered_at:
        return _unanswered(question)
    if not question.approved:
        return Outcome("refused", f"Refused by {by}.", question.answer)
    approved = f"Approved by {by}" if question.correction is None else f"Corrected and approved by {by}"
    if not (action := question.action):
        return Outcome("approved", f"{approved}.")
    if not action.ended:
        return Outcome("approved", f"{approved}, and not done yet.", action.activity)
    if not action.error:
        return Outcome("done", f"{approved}, and done.", (action.result or {}).get("text", ""))
    how = "it failed" if action.status == Run.Status.FAILED else "it was aborted"
    how = "its outcome is unknown" if action.error["code"] == "lost" else how
    return Outcome("failed", f"{approved}, but {how}.", action.error["message"])


def _unanswered(question: Question) -> Outcome:
    is_wanted = question.kind == Question.Kind.PROPOSAL or not (question.run.ended or question.run.stop)
    if not is_wanted or question.expires_at <= timezone.now():
        return Outcome("expired", "It expired, and was not done.", question.note)
    if question.is_held:
        return Outcome("held", "Held back, and waiting for an answer.", question.note)
    return Outcome("waiting", "Waiting for an answer.", question.note)
