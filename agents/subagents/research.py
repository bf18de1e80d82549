"""The `research` job: a sub-agent that searches and reads the web, and writes a brief."""

import re
from typing import Annotated

from django.conf import settings
from pydantic import Field

from agents.choosing import Choice
from agents.loop import converse
from agents.models import Message, RoleModel
from agents.prompts import render
from agents.setup import Setup
from agents.starting import open_conversation
from agents.tools.jobs import start_job
from agents.tools.registry import Call, tool
from agents.tools.toolbox import Toolbox
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt

MAX_SOURCES = 10

Question = Annotated[Text, Field(description="What to find out, in full.")]
Context = Annotated[str | None, Field(description="What the researcher should know. It sees nothing else.")]


class ResearchInput(Schema):
    question: Question
    context: Context = None


class Source(Schema):
    url: str
    title: str


class ResearchResult(Schema):
    brief: str
    sources: list[Source]
    cut_short: bool


@tool(effect="local", repeatable=True, activity="Sending out research")
async def research(call: Call, question: Question, context: Context = None) -> str:
    """Have a question researched on the web, in the background. The brief comes later, as a message."""
    return await start_job(call, "research", ResearchInput(question=question, context=context))


@job("research", resumable=True, spends=True, timeout=3600)
async def run_research(attempt: Attempt, input: ResearchInput) -> ResearchResult:
    prompt = f"{input.question}\n\nContext: {input.context}" if input.context else input.question
    setup = Setup(
        instructions=render("research", can_search=bool(settings.SEARCH)),
        toolbox=Toolbox.of("web_fetch", "web_search"),
        choice=Choice(RoleModel.Role.RESEARCH),
    )
    messages = await converse(attempt, await attempt.write(open_conversation, attempt.run, prompt), setup)
    brief = messages[-1].text.strip()
    if not brief:
        raise Failed("provider", "The model ended without writing a brief.")
    return ResearchResult(brief=brief, sources=_sources(brief, messages), cut_short=messages[-1].cut_short)


def _sources(brief: str, messages: list[Message]) -> list[Source]:
    """The pages that were really opened: those that the brief links to or, if it links to none, all."""
    pages = [each.answers["page"] for each in messages if each.answers and "page" in each.answers]
    opened = list({page["url"]: Source(**page) for page in pages}.values())
    cited = [source for source in opened if re.search(re.escape(source.url) + r"(?![\w/%-])", brief)]
    return (cited or opened)[:MAX_SOURCES]
