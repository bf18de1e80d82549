"""The tool with which an agent asks a person."""

from typing import Annotated

from django.utils import timezone
from pydantic import Field

from agents.conversations.questions import ask
from agents.tools.asides import with_aside
from agents.tools.registry import Call, Output, tool
from jobs.outcomes import Wait
from jobs.schemas import Text
from jobs.text.addresses import addresses_in

Option = Annotated[str, Field(min_length=1, max_length=200)]


@tool(
    effect="local",
    impersonal=True,
    repeatable=True,
    exposes=False,
    activity="Waiting for an answer: {question}",
)
async def ask_user(
    call: Call,
    question: Annotated[Text, Field(max_length=1000)],
    options: Annotated[list[Option] | None, Field(max_length=6)] = None,
) -> Output | str:
    """Ask the person what only they can say, and wait. Their answer need not be one of the options."""
    asked = await call.attempt.write(ask, call, question, options=options or [])
    if asked.answered_at:
        call.provenance.addresses += addresses_in(asked.answer, bare=True)
        return f"{asked.answered_by} answered: {asked.answer}"
    if asked.expires_at <= timezone.now():
        return with_aside("Nobody answered in 24 hours.", "Carry on without, or stop and say what you need.")
    raise Wait(asked.expires_at)
