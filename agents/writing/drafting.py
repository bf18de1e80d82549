"""Having a text written, and sending it back until it passes its checks.

Each draft is an event, so a run that resumes pays for none of them again.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from pydantic import Field

from agents.calling import Model
from agents.choosing import Choice
from agents.clis.types import Program
from agents.limits import Limits
from agents.metering import ModelCall
from agents.models import Message, RoleModel
from agents.prompts import render
from agents.providers.types import Request
from agents.writing.replies import between
from jobs import budgets
from jobs.models import Event, Run
from jobs.outcomes import Failed, Wait
from jobs.rights import HOST_PERMISSION
from jobs.schemas import Schema, Text
from jobs.starting import start
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.workspace import Workspace

DRAFTS = 3
LIMITS = Limits()

Wish = Annotated[Text, Field(max_length=10_000, description="What you want, in your own words.")]
Cli = Annotated[
    Program | None,
    Field(description="An agent CLI on the host, in place of the helper model."),
]


class Written(Schema):
    text: str


@dataclass(frozen=True)
class Review:
    text: str
    faults: list[str]
    doubts: list[str] = field(default_factory=list)  # raised once, since the writer may have its reasons


@dataclass(frozen=True)
class Order:
    instructions: str
    request: str
    review: Callable[[str], Review]  # of a reply
    cli: str | None


def require_right(principal: User, cli: str | None) -> None:
    if cli and not principal.has_perm(HOST_PERMISSION):
        raise PermissionDenied(f"Writing with an agent CLI needs the permission {HOST_PERMISSION}.")


async def write(attempt: Attempt, order: Order) -> Written:
    await attempt.write(budgets.open_budget, attempt.run, tokens=LIMITS.tokens, cost=None, seconds=None)
    messages = [Message(role=Message.Role.USER, text=order.request)]
    for number in range(1, DRAFTS + 1):
        reply, cut_short = await _draft(attempt, order, messages, number)
        if (reason := between("cannot", reply)) and between("answer", reply) is None:
            raise Failed("input", reason)
        review = await asyncio.to_thread(order.review, reply)
        problems = ["It was cut off before its end."] if cut_short else review.faults
        if not (problems := problems + (review.doubts if number == 1 else [])):
            return Written(text=review.text)
        messages += [
            Message(role=Message.Role.ASSISTANT, text=reply),
            Message(role=Message.Role.USER, text=render("revise", problems=problems)),
        ]
    raise Failed("output", f"None of {DRAFTS} drafts passed the checks. The last: {' '.join(problems)}")


async def _draft(attempt: Attempt, order: Order, messages: list[Message], number: int) -> tuple[str, bool]:
    """The reply, and whether it was cut short."""
    run = attempt.run
    if order.cli:
        return _reply_of(await attempt.checkpoint(_cli_run, run, order, messages, number)), False
    event = await query(run.events.filter(type="draft", data__number=number).first)
    if event is None:
        await attempt.write(run.show_activity, "Writing" if number == 1 else "Revising")
        model = Model(attempt, Choice(RoleModel.Role.HELPER), LIMITS.model_call_seconds)
        call = await model.ask(Request(order.instructions, messages), "draft")
        event = await attempt.checkpoint(_store, call, number)
    return event.data["text"], event.data["cut_short"]


def _store(call: ModelCall, number: int) -> Event:
    call.record()
    return call.run.record("draft", number=number, text=call.reply.text, cut_short=call.reply.truncated)


def _cli_run(run: Run, order: Order, messages: list[Message], number: int) -> Run:
    """In an empty folder: it needs no files, and a CLI obeys those that it finds."""
    prompt = render("write_by_cli", instructions=order.instructions, messages=messages)
    input = {"cli": order.cli, "prompt": prompt, "cwd": str(Workspace(run.pk).made())}
    # A failed try's CLI run is not this try's, or a retry would only read the same failure.
    sent = run.children.filter(key__startswith=f"draft-{number}-", status=Run.Status.SUCCEEDED).first()
    key = f"draft-{number}-{run.retries}"
    return sent or start("agent_cli", input, principal=run.principal, parent=run, key=key)


def _reply_of(child: Run) -> str:
    if not child.ended:
        raise Wait(activity=f"Waiting for {child.input['cli']}")
    if child.error:
        raise Failed(child.error["code"], child.error["message"])
    return str((child.result or {})["text"])
