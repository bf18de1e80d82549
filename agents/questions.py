"""Asking a person. The run waits meanwhile, and holds no worker."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import Field

from agents.models import Question
from agents.tools.registry import Call, tool
from jobs import lifecycle
from jobs.actions.delivery import announce
from jobs.addresses import addresses_in
from jobs.guard import locked
from jobs.outcomes import Refused, Wait
from jobs.schemas import Text

PATIENCE = timedelta(hours=24)

Option = Annotated[str, Field(min_length=1, max_length=200)]


@tool(effect="local", repeatable=True, activity="Waiting for an answer: {question}")
async def ask_user(
    call: Call,
    question: Annotated[Text, Field(max_length=1000)],
    options: Annotated[list[Option] | None, Field(max_length=6)] = None,
) -> str:
    """Ask the person what only they can say, and wait. Their answer need not be one of the options."""
    asked = await call.attempt.write(ask, call, lambda: question, options=options or [])
    if asked.answered_at:
        call.provenance.addresses += addresses_in(asked.answer, bare=True)
        return f"{asked.answered_by} answered: {asked.answer}"
    if asked.expires_at <= timezone.now():
        return "Nobody answered in 24 hours. Carry on without, or stop and say what you need."
    raise Wait(asked.expires_at)


def ask(call: Call, text: Callable[[], str], kind: str = Question.Kind.QUESTION, **details: Any) -> Question:
    """The call's question, made on first asking. The caller holds the guard."""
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
    """Words never approve anything."""
    approved = approve if question.kind == Question.Kind.APPROVAL else None
    with locked(question.run.guard):
        still_open = Question.objects.open().filter(pk=question.pk)
        if not still_open.update(answer=text, approved=approved, answered_by=by, answered_at=timezone.now()):
            raise Refused("The question has been answered, or is no longer open.")
        question.run.record("answer", id=str(question.pk), by=by, approved=approved)
        lifecycle.wake(question.run)
