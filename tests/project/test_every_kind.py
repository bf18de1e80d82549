"""What holds for every kind of job. A kind joins these tests by being registered."""

from dataclasses import replace
from uuid import uuid4

import pytest
from django.core.exceptions import ValidationError

from agents.conversations.retries import retry
from agents.conversations.turns import send_out
from jobs.models import Exposure, Run
from jobs.outcomes import Refused
from jobs.registry import JOBS, job
from jobs.runs import exposure, lifecycle
from jobs.starting import start
from project.upkeep.erasure import erase_run, erase_subject
from tests.harness.by_hand import FAILURE, chat_of, claim, finish, latest, queue, status
from tests.harness.plugin import run_errand

PLAIN = "declares_nothing"
# The kinds that are known to read no stranger's text themselves, and those that hold back their changes.
# A new kind is expected to be neither.
TRUSTED = {
    *("agent", "map", "research", "pdf", "demo", "visual", "sql", "prompt", "shell"),
    *("action", "batch", "map_results", "notification", "rehearsal", "reply", "summary", "webhook"),
    *("await_proposals", "errand", "hasty", "index", "one_shot", "order", "privileged", "relay"),
    "transcription",
}
DRY = {"agent", "map", "research", "pdf", "demo", "visual", "shell", "map_results", "rehearsal", "summary"}
DRY |= {"compile"}
NEVER_BY_HAND = {"action", "await_proposals", "batch", "compile", "index", "map_results", "rehearsal"}
NEVER_BY_HAND |= {"transcription"}
# What an input needs that its schema does not say.
BESIDES = {"map": {"kind": "agent", "inputs": [{"prompt": "x"}]}}


def sample(schema):
    match schema:
        case {"enum": [first, *_]}:
            return first
        case {"format": "uuid"}:
            return str(uuid4())
        case {"type": "object"}:
            return {name: sample(schema["properties"][name]) for name in schema.get("required", [])}
        case {"type": "array"}:
            return [sample(schema["items"])]
    return {"string": "x", "integer": 1, "number": 1, "boolean": True}[schema["type"]]


@pytest.fixture(params=[*sorted(JOBS), PLAIN])
def kind(request, monkeypatch):
    """Its `check` and its own retries are off, so that a made-up input will do and a failure is final."""
    if request.param == PLAIN:
        job(PLAIN)(run_errand)
    registered = JOBS.pop(PLAIN, None) or JOBS[request.param]
    monkeypatch.setitem(JOBS, request.param, replace(registered, check=None, retries=0))
    return request.param


@pytest.fixture
def input(kind):
    return sample(JOBS[kind].input_type.model_json_schema()) | BESIDES.get(kind, {})


@pytest.fixture
def begin(root, kind, input):
    return lambda **links: queue(root, kind, input, **links)


def test_a_retry_is_of_the_same_work_for_the_same_subject(root, kind, begin):
    is_dry = kind in DRY - {"summary"}
    parent = queue(root, "agent", {"prompt": "x"}, subject="ann", dry_run=is_dry, budgets=[str(uuid4())])
    old = finish(begin(parent=parent), error=FAILURE)
    if kind in NEVER_BY_HAND:
        with pytest.raises((Refused, ValidationError)):
            retry(old, root)
        assert not old.effects.exists()
        return
    again = latest(retry(old, root))
    assert (again.kind, again.input, again.started_by, again.cause) == (kind, old.input, "retry", old)
    assert (again.subject, again.dry_run, again.budgets) == ("ann", is_dry, [])


def test_an_abort_reaches_it_and_its_children(root, begin):
    top = queue(root)
    run = begin(parent=top)
    child = queue(root, parent=run)
    lifecycle.abort(top, "Enough.")
    assert [status(each) for each in (top, run, child)] == ["aborted"] * 3
    with pytest.raises(Refused, match="cannot start another"):
        begin(parent=top)


@pytest.mark.parametrize("link", ["parent", "cause"])
def test_it_is_erased_with_what_started_it(root, begin, link):
    top, other = queue(root), finish(queue(root))
    exposure.expose(exposure.new_mark("a page"), top.pk)
    finish(begin(**{link: top}), error=FAILURE)
    erase_run(finish(top), root)
    assert list(Run.objects.all()) == [other]
    assert not Exposure.objects.exists()


@pytest.mark.parametrize("link", ["parent", "cause"])
def test_it_has_its_origins_subject_and_is_erased_with_that(root, begin, link):
    other = queue(root, subject="bob")
    assert latest(begin(**{link: queue(root, subject="ann")})).subject == "ann"
    assert erase_subject(root, "ann")
    assert list(Run.objects.all()) == [other]


@pytest.mark.parametrize("link", ["parent", "cause"])
def test_what_a_dry_run_starts_is_dry_or_is_refused(root, kind, begin, link):
    dry = queue(root, "agent", {"prompt": "x"}, dry_run=True)
    if kind in DRY and (kind, link) != ("summary", "parent"):
        assert latest(begin(**{link: dry})).dry_run
        return
    with pytest.raises(ValidationError, match="cannot be dry"):
        begin(**{link: dry})
    assert Run.objects.count() == 1


@pytest.mark.parametrize("link", ["parent", "cause"])
def test_it_takes_its_origins_mark_and_passes_it_to_its_child(root, begin, link):
    top, mark = queue(root), exposure.new_mark("a page")
    exposure.expose(mark, top.pk)
    run = begin(**{link: top})
    assert exposure.mark_of(run.pk) == exposure.mark_of(queue(root, parent=run).pk) == mark


def test_its_outcome_exposes_whoever_reads_it_unless_it_says_otherwise(root, kind, begin, input):
    parent, chat = claim(queue(root)), chat_of(root)
    run = finish(begin(parent=parent), error=FAILURE)
    readers = [parent, start("errand", {}, principal=root, cause=run)]
    if kind not in NEVER_BY_HAND:
        finish(send_out(kind, input, steers=chat, principal=root), error=FAILURE)
        readers.append(chat)
    assert {bool(exposure.mark_of(each.pk)) for each in readers} == {kind not in TRUSTED}
