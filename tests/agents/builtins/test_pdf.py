"""The pdf job, from end to end."""

import asyncio
import os
import shutil
import uuid

import pytest

from agents.builtins.pdf.job import _cited
from agents.builtins.pdf.tools import open_pdf
from agents.tools.registry import ToolError
from jobs.files.workspace import Workspace
from jobs.models import Run
from tests.harness.model import say, stall, use
from tests.harness.pdfs import locked, pdf_of
from tests.harness.samples import MANUAL
from tests.harness.waiting import until


def chat_with(api, content):
    chat = api.chat()
    api.upload(chat, "manual.pdf", content)
    return chat


def test_an_agent_has_a_pdf_read_and_the_result_tells_what_was_really_read(api, model, stack):
    chat, brief = chat_with(api, MANUAL), say("Eleven years (p. 3, printed as 1), see also (pp. 3-4).")
    question = model.script(use("search_pdf", query="warranty"), use("read_pages", pages=[3]), brief)
    turn = api.say(chat, model.script(use("pdf", path="manual.pdf", question=question), say("On it.")))
    (job,) = api.list("runs/", parent=api.ended(turn)["id"])
    result = api.ended(job["id"])["result"]

    assert (result["pages_read"], result["pages_consulted"]) == ([3], [2, 3])
    assert result["brief"] == f"{brief.text}\n\nCited but never read, so not checked: page 4."
    opening = brief.requests[0].texts("user")[0]
    assert "Terms of sale (page 3)" in opening
    assert "i to ii (page 1 to 2), 1 to 2 (page 3 to 4)" in opening
    assert "url" not in str(brief.requests[0].body["tools"])
    assert "Eleven years" in until(lambda: api.texts(chat, "steer"))[0]
    until(lambda: not (stack.folder / "home/scratch" / job["id"]).exists())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"<html>Log in</html>", "is not a PDF"),
        (b"", "is empty"),
        (MANUAL[:60], "is damaged"),
        (locked(), "is locked with a password"),
        (None, "There is no file"),
        (pdf_of(*[[]] * 10_001), "has 10,001 pages, and the limit is 10,000"),
    ],
    ids=["html", "empty", "damaged", "locked", "missing", "long"],
)
def test_a_file_that_cannot_be_read_fails_by_name_before_any_model_call(api, model, content, reason):
    chat, reply = api.chat() if content is None else chat_with(api, content), say("Never.")
    error = api.ended(api.start("pdf", chat, path="manual.pdf", question=model.script(reply)))["error"]
    assert error["code"] == "input"
    assert "manual.pdf" in error["message"]
    assert reason in error["message"]
    assert reply.requests == []


def test_a_file_that_is_too_large_is_refused_by_the_limit():
    files = Workspace(uuid.uuid4())
    files.write("large.pdf", MANUAL)
    os.truncate(files.root / "large.pdf", 100_000_001)
    with pytest.raises(ToolError, match=r"large\.pdf is larger than 100 MB"):
        asyncio.run(open_pdf(Run(), files, "large.pdf"))


def test_an_address_that_gives_no_pdf_fails_as_input(api, site):
    for url in (site.page(status=404), site.page("Log in.", kind="application/pdf")):
        error = api.ended(api.start("pdf", path=url, question="What?"))["error"]
        assert (error["code"], url in error["message"]) == ("input", True)


def test_lost_scratch_files_are_made_again_and_an_abort_removes_them(api, model, site, stack):
    url, last = site.page(MANUAL, kind="text/plain"), stall()
    reading = stall("Reading on", calls=[("read_pages", {"pages": [3]}), ("view_page", {"page": 4})])
    run = api.start("pdf", path=url, question=model.script(use("search_pdf", query="index"), reading, last))
    until(lambda: reading.requests)
    assert site.visits_to(url) == 1
    shutil.rmtree(scratch := stack.folder / "home/scratch" / run)
    reading.gate.set()

    assert "eleven years" in until(lambda: last.requests)[0].texts("tool")[1]
    assert (site.visits_to(url), scratch.exists()) == (2, True)
    api.post(f"runs/{run}/abort/")
    assert api.ended(run)["status"] == "aborted"
    until(lambda: not scratch.exists())


@pytest.mark.parametrize(
    ("brief", "pages"),
    [
        ("(p. 3, p. 99)", {3, 99}),
        ("(p. 3, 99)", {3, 99}),
        ("(see p. 99)", {99}),
        ("(Table 2, p. 99)", {99}),
        ("(pp. 3 and 99)", {3, 99}),
        ("(pp. 3-4, 7, and 99; p. 12 (left))", {3, 4, 7, 12, 99}),
        ("(p. 3, printed as p. 99)", {3}),
        ("(p. 3, 40 percent) and (p. 4, 1,200 units)", {3, 4}),
        ("I could not read page 5 (a scan).", set()),
    ],
)
def test_citations_are_found_as_models_write_them(brief, pages):
    assert _cited(brief) == pages
