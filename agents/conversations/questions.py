"""Asking a person. The run waits meanwhile, and holds no worker."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.models import Question
from agents.tools.registry import Call
from jobs import lifecycle
from jobs.db.guard import locked
from jobs.kinds.delivery import announce
from jobs.outcomes import Refused

PATIENCE = timedelta(hours=24)


def ask(call: Call, text: Callable[[], str], kind: str = Question.Kind.QUESTION, **details: Any) -> Question:
    """Return the call's question, creating and announcing it the first time. The caller holds the guard."""
    run = call.attempt.run
    new = {
        "conversation": call.conversation,
        "text": text,
        "expires_at": timezone.now() + PATIENCE,
        **details,
    }
    question, is_new = Question.objects.get_or_create(run=run, key=call.key, kind=kind, defaults=new)
    if Question.objects.open().filter(pk=question.pk).exists():
        run.update(deadline=None)  # the next claim sets it afresh, so that a person's time is not counted
    if is_new:
        shown = {
            "id": str(question.pk),
            "kind": question.kind,
            "text": question.text,
            "options": question.options,
        }
        run.record("question", **shown)
        if run.task:
            announce(run, "question.opened", run.task.destinations.all(), question=shown)
    return question


def answer(question: Question, by: str, text: str = "", approve: bool = False) -> None:
    """Store the answer and wake the run. Only `approve` grants an approval, whatever the text says."""
    approved = approve if question.kind == Question.Kind.APPROVAL else None
    with locked(question.run.guard):
        still_open = Question.objects.open().filter(pk=question.pk)
        if not still_open.update(answer=text, approved=approved, answered_by=by, answered_at=timezone.now()):
            raise Refused("The question has been answered, or is no longer open.")
        question.run.record("answer", id=str(question.pk), by=by, approved=approved)
        lifecycle.wake(question.run)
