"""The `pdf` job: a sub-agent that answers from a PDF without reading all of it."""

import re
from typing import Annotated

from pydantic import Field

from agents.builtins.pdf.tools import for_one_document, is_address, open_pdf
from agents.isolation.pdf.document import Document
from agents.isolation.pdf.overview import overview, ranges
from agents.models import Message
from agents.prompts import render
from agents.runtime.subagents import run_subagent, subagent
from agents.tools.registry import ToolError
from agents.tools.results import quoted
from jobs import extras
from jobs.files.lookup import workspace_of
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.runs import exposure
from jobs.schemas import Schema, Text
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

SPAN = r"(\d{1,5})(?: ?(?:[-\u2013]|to) ?(\d{1,5}))?"
# Not the figure in "(p. 3, 40 percent)".
ANOTHER = rf"(?:,? (?:and|&) |[,;] ?){SPAN}(?=[;)]|,(?!\d{{3}})| and | & )"
IN_BRACKETS = r"(?=(?:[^()\n]|\([^()\n]*\))*\))"
CITATION = re.compile(
    rf"(?<!printed as )\b(?:pp?\.|pages?) ?{SPAN}(?:{ANOTHER})*{IN_BRACKETS}", re.IGNORECASE
)

Path = Annotated[Text, Field(description="In the workspace, a collection or a skill, or an http(s) address.")]
Question = Annotated[Text, Field(description="In full. The reader sees nothing else.")]


class PdfInput(Schema):
    path: Path
    question: Question


class PdfResult(Schema):
    brief: str
    pages_read: list[int] = Field(description="Given to the model, as text or as an image. From 1.")
    pages_consulted: list[int] = Field(description="Those, and the hits of its searches.")
    cut_short: bool


@subagent(
    "pdf",
    can_be_dry=True,
    opens=lambda path, **_: filter(is_address, [path]),
    exposes=False,
    activity="Sending out a PDF to be read",
)
async def run_pdf(attempt: Attempt, input: PdfInput) -> PdfResult:
    """Have a question answered from a PDF, in the background. The answer comes later, as a message."""
    extras.require("pdf")
    document = await _open(attempt, input.path)
    prompt = render("pdf_question", input=input, overview=quoted(overview(document)))
    await attempt.write(_mark, attempt.run, input.path)
    messages = await run_subagent(attempt, prompt, render("pdf"), for_one_document())
    brief = messages[-1].text.strip()
    read = _pages(messages, "pages_read")
    consulted = read | _pages(messages, "pages_found")
    if unseen := _cited(brief) - consulted:
        brief += f"\n\nCited but never read, so not checked: page {ranges(sorted(unseen))}."
    return PdfResult(
        brief=brief,
        pages_read=sorted(read),
        pages_consulted=sorted(consulted),
        cut_short=messages[-1].cut_short,
    )


def _mark(run: Run, path: str) -> None:
    on_files = exposure.mark_of_files(workspace_of(run).id)
    exposure.expose(exposure.new_mark(f"the page {path}") if is_address(path) else on_files, run.pk)


async def _open(attempt: Attempt, path: str) -> Document:
    await attempt.write(attempt.run.show_activity, f"Opening {path}")
    try:
        resource = await open_pdf(attempt.run, await query(workspace_of, attempt.run), path)
    except ToolError as error:
        raise Failed("input", str(error) if path in str(error) else f"{path}: {error}") from None
    assert resource.document
    return resource.document


def _pages(messages: list[Message], fact: str) -> set[int]:
    return {number for each in messages if each.answers for number in each.answers.get(fact, ())}


def _cited(brief: str) -> set[int]:
    spans = [span for citation in CITATION.finditer(brief) for span in re.findall(SPAN, citation[0])]
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}
