"""Having a text written, and sending it back until it passes its checks.

Each draft is an event, so a run that resumes pays for none of them again.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Annotated

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from pydantic import Field

from agents.builtins.clis.transcript import Program
from agents.llm.call import ModelCall
from agents.llm.client import ModelClient
from agents.llm.selection import Choice
from agents.llm.types import Request
from agents.models import Message
from agents.models.limits import Limits
from agents.prompts import render
from jobs.accounting import budgets
from jobs.files.workspace import Workspace
from jobs.models import Event, Run
from jobs.outcomes import Failed, Wait
from jobs.rights import HOST_PERMISSION
from jobs.schemas import Schema, Text
from jobs.starting import start
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

DRAFTS = 3
LIMITS = Limits(outage_seconds=0)  # a person is waiting

FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)\s*\1[ \t]*$", re.DOTALL | re.MULTILINE)
GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay)\b[^\n]{0,120}|here(?:['\u2019]s| is)\b[^\n]{0,120}:)\n+", re.I
)
FAREWELL = re.compile(
    r"\n\n(?:let me know|feel free to (?:ask|adjust)|i hope this|would you like)\b.*\Z", re.I
)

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
    trial: Callable[[str], Awaitable[list[str]]] | None = None  # of a text that passed review: its faults
    choice: Choice = field(default_factory=lambda: Choice("helper"))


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
        if order.trial and not problems:
            problems = await order.trial(review.text)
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
        model = ModelClient(attempt, order.choice, LIMITS)
        call = await model.ask(Request(order.instructions, messages), "draft")
        event = await attempt.commit_with(
            replace(call.bill(), is_progress=True), partial(_store, call, number)
        )
    return event.data["text"], event.data["cut_short"]


def _store(call: ModelCall, number: int) -> Event:
    return call.run.record("draft", number=number, text=call.reply.text, cut_short=call.reply.truncated)


def _cli_run(run: Run, order: Order, messages: list[Message], number: int) -> Run:
    """Start or find the CLI's run for a draft. Its folder is empty, since a CLI obeys files that it finds."""
    prompt = render("write_by_cli", instructions=order.instructions, messages=messages)
    input = {"cli": order.cli, "prompt": prompt, "cwd": str(Workspace(run.pk).made())}
    # The key includes the try, or a retry would only read the failed CLI run again.
    sent = run.children.filter(key__startswith=f"draft-{number}-", status=Run.Status.SUCCEEDED).first()
    key = f"draft-{number}-{run.retries}"
    return sent or start("agent_cli", input, principal=run.principal, parent=run, key=key)


def _reply_of(child: Run) -> str:
    if not child.ended:
        raise Wait(activity=f"Waiting for {child.input['cli']}")
    if child.error:
        raise Failed(child.error["code"], child.error["message"])
    return str((child.result or {})["text"])


def between(tag: str, reply: str) -> str | None:
    """Return the content of the last top-level `<tag>`, which may itself mention the tag, or None."""
    start, depth = None, 0
    for opening, following in pairwise([*_openings(tag, reply), len(reply)]):
        start = opening if depth <= 0 else start
        depth = max(depth, 0) + 1 - len(re.findall(rf"</{tag}>\s*$", reply[opening:following], re.MULTILINE))
    return None if start is None else reply[start:].rsplit(f"</{tag}>", 1)[0].strip()


def _openings(tag: str, reply: str) -> list[int]:
    """Return the offsets just after each opening tag, skipping tags that the text only mentions."""
    leading = rf"(?m)^[ \t]*<{tag}>"
    within = rf"""(?s): <{tag}>|(?<!['"`])<{tag}>(?! )(?=.*</{tag}>)"""
    return [found.end() for found in list(re.finditer(leading, reply)) or re.finditer(within, reply)]


def bare_prose(reply: str) -> str:
    """Strip the tags, greeting, farewell or code fence around a reply. A short fenced example is kept."""
    text = between("answer", reply)
    if text is None:
        text = FAREWELL.sub("", GREETING.sub("", reply.strip()))
    return next((block for _, block in FENCED.findall(text) if len(block) > len(text) / 2), text).strip()


def bare_code(reply: str) -> str:
    text = bare_prose(reply)
    return str(blocks[-1][1]).strip() if (blocks := FENCED.findall(text)) else text
