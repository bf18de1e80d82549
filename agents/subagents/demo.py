"""The `demo` job: a sub-agent that writes one self-contained page, and tries it in a browser."""

import asyncio
from contextlib import aclosing
from typing import Annotated

from django.utils.text import slugify
from pydantic import Field

from agents.browser.session import Session
from agents.browser.tools import MAX_PAGE_LENGTH, Trial, last_trial, session
from agents.loop import converse
from agents.prompts import render
from agents.readers.scratch import Scratch
from agents.subagents.opening import open_subagent
from agents.tools.jobs import start_job
from agents.tools.registry import Call, tool
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.workspace import FileError

TOOLS = ("submit_demo", "click", "type", "screenshot")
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


@tool(effect="local", repeatable=True, activity="Sending out a demo")
async def demo(call: Call, title: Title, brief: Brief) -> str:
    """Have an interactive HTML page built and tested, in the background. Its path comes as a message."""
    return await start_job(call, "demo", DemoInput(title=title, brief=brief))


@job("demo", resumable=True, spends=True, timeout=3600)
async def run_demo(attempt: Attempt, input: DemoInput) -> DemoResult:
    prompt, instructions = (
        f"{input.brief}\n\nTitle: {input.title}",
        render("demo", most=f"{MAX_PAGE_LENGTH:,}"),
    )
    conversation, setup = await open_subagent(attempt, prompt, instructions, TOOLS)
    async with aclosing(Session(Scratch(attempt.run.pk))) as browser:
        session.set(browser)
        messages = await converse(attempt, conversation, setup)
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
    """Whatever the model says of its page, the notes end with what stands against it."""
    tested = not (trial.problems or trial.no_browser)
    notes = render("demo_notes", said=said.strip(), trial=trial)
    return DemoResult(title=title, html=trial.html, tested=tested, notes=notes, path=path)
