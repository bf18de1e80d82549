"""The `demo` job: a sub-agent that writes one self-contained page, and tries it in a browser."""

import asyncio
from contextlib import aclosing
from typing import Annotated

from django.utils.text import slugify
from pydantic import Field

from agents.builtins.demo.tools import MAX_PAGE_LENGTH, Trial, last_trial, session
from agents.isolation.browser.session import Session
from agents.isolation.scratch import Scratch
from agents.prompts import render
from agents.runtime.subagents import run_subagent, subagent
from jobs.files.workspace import FileError
from jobs.outcomes import Failed
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

TOOLS = ("submit_demo", "edit_demo", "click", "type", "screenshot")
Title = Annotated[Text, Field(max_length=200)]
Brief = Annotated[
    Text, Field(description="What the page must show and do, with any data. Its maker sees nothing else.")
]


class DemoInput(Schema):
    title: Title
    brief: Brief


class DemoResult(Schema):
    title: str
    html: str
    tested: bool
    notes: str
    path: str


@subagent("demo", can_be_dry=True, exposes=False, activity="Sending out a demo")
async def run_demo(attempt: Attempt, input: DemoInput) -> DemoResult:
    """Have an interactive HTML page built and tested, in the background. Its path comes as a message."""
    prompt, instructions = (
        f"{input.brief}\n\nTitle: {input.title}",
        render("demo", most=f"{MAX_PAGE_LENGTH:,}"),
    )
    async with aclosing(Session(Scratch(attempt.run.pk))) as browser:
        session.set(browser)
        messages = await run_subagent(attempt, prompt, instructions, TOOLS)
        conversation = messages[-1].conversation
        trial = await query(last_trial, conversation)
        if trial is None:
            raise Failed("output", f"The model submitted no page. It said: {messages[-1].text[:500]}")
        trial = trial.with_problems(await browser.finish(trial.html))
    path = f"demos/{slugify(input.title)[:50] or 'demo'}-{attempt.run.pk.hex[-8:]}.html"
    result = _result(input.title, trial, messages[-1].text, path)
    try:
        await asyncio.to_thread(conversation.files.write, path, trial.html.encode())
    except FileError as error:
        raise Failed("limit", str(error), result.model_copy(update={"path": ""})) from None
    return result


def _result(title: str, trial: Trial, said: str, path: str) -> DemoResult:
    """Build the result. The notes end with the problems found, whatever the model says of its page."""
    tested = not (trial.problems or trial.no_browser)
    notes = render("demo_notes", said=said.strip(), trial=trial)
    return DemoResult(title=title, html=trial.html, tested=tested, notes=notes, path=path)
