"""The `research` job: a sub-agent that searches and reads the web, and writes a brief."""

from collections.abc import Container
from typing import Annotated
from urllib.parse import unquote

from pydantic import Field

from agents.builtins.pdf.tools import NAMES
from agents.models import Message
from agents.models.search import search_provider
from agents.prompts import render
from agents.runtime.subagents import run_subagent, subagent
from jobs.schemas import Schema, Text
from jobs.text.addresses import LINK, TAIL
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

MAX_SOURCES = 10

Question = Annotated[Text, Field(description="What to find out, in full.")]
Context = Annotated[str | None, Field(description="The researcher sees nothing else.")]


class ResearchInput(Schema):
    question: Question
    context: Context = None


class Source(Schema):
    url: str
    title: str


class ResearchResult(Schema):
    brief: str
    sources: list[Source] = Field(description="What it opened and links to or, with no such link, opened.")
    unopened: list[str] = Field(description="The brief's links that it never opened.")
    cut_short: bool


@subagent(
    "research", can_be_dry=True, exposes=False, knows_only_messages=True, activity="Sending out research"
)
async def run_research(attempt: Attempt, input: ResearchInput) -> ResearchResult:
    """Have a question researched on the web, in the background."""
    prompt = f"{input.question}\n\nContext: {input.context}" if input.context else input.question
    instructions = render("research", can_search=(can_search := await query(search_provider) is not None))
    tools = ["web_fetch", *(["web_search"] if can_search else []), *NAMES]
    messages = await run_subagent(attempt, prompt, instructions, tools)
    return _checked(messages[-1].text.strip(), _opened(messages), messages[-1].cut_short)


def _opened(messages: list[Message]) -> dict[str, Source]:
    """Return the pages that were opened, keyed by both the requested and the final address."""
    return {
        page_of(url): Source(**facts["page"])
        for facts in (each.answers or {} for each in messages)
        if "page" in facts
        for url in (facts["page"]["url"], facts.get("asked") or facts["page"]["url"])
    }


def _checked(brief: str, opened: dict[str, Source], cut_short: bool) -> ResearchResult:
    """Build the result. Unopened links are listed in the brief too, since often only that is passed on."""
    links = links_in(brief, opened)
    cited = [opened[page_of(link)] for link in links if page_of(link) in opened]
    sources = list({source.url: source for source in cited or opened.values()}.values())
    if unopened := [link for link in links if page_of(link) not in opened]:
        brief += "\n\nLinked but never opened, so not checked:" + "".join(f"\n- {link}" for link in unopened)
    return ResearchResult(brief=brief, sources=sources[:MAX_SOURCES], unopened=unopened, cut_short=cut_short)


def links_in(text: str, opened: Container[str] = ()) -> list[str]:
    """Return each linked page once, in order. Trailing punctuation is cut unless it was opened that way."""
    links: dict[str, str] = {}
    for link in LINK.findall(text):
        while (tail := TAIL.search(link)) and (tail[0] == "." or page_of(link) not in opened):
            link = link[: tail.start()]
        if not link.endswith("//"):
            links.setdefault(page_of(link), link)
    return list(links.values())


def page_of(url: str) -> str:
    """Normalise an address, so that different spellings of one page compare equal."""
    host, _, path = url.strip().partition("#")[0].partition("://")[2].partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/.")
