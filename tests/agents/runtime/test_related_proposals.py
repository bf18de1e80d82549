"""What a proposal's card and its call's result say of other proposals, and of the model's reason."""

from dataclasses import replace

import pytest

from agents.conversations import questions
from agents.tools.titles import shown
from tests.harness.model import say, use, use_all
from tests.harness.nights import fresh

PATH = "/tickets/7/comments"


def test_two_runs_changes_to_one_thing_tell_of_each_other_until_one_is_done(desk):
    first, other = desk.propose(desk.post(PATH, text="Yes."), desk.post("/tickets/8/comments"))
    second = desk.night(desk.post(PATH, text="Gladly."), after := say("Done.")).questions.get()
    for words in after.requests[0].texts("tool")[0], second.note, fresh(first).note:
        assert "Another change to the same thing is waiting too" in words
    assert fresh(other).note == ""
    questions.answer(first, "ann", approve=True)
    assert "has been approved" in fresh(second).note
    desk.carry_out()
    assert "has been carried out" in fresh(second).note


def test_one_runs_steps_and_new_things_need_no_note(desk):
    steps = desk.propose(
        desk.post(PATH, text="One."), desk.post(PATH, text="Two."), desk.post("/tickets", n=1)
    )
    later = desk.propose(desk.post("/tickets", n=2))
    assert [fresh(each).note for each in steps + later] == [""] * 4


@pytest.mark.parametrize(
    ("path", "is_one_thing"),
    [("/v1/statuses", False), ("/rest/api/3/issue", False), ("/v1beta2/jobs", False), (f"/v2{PATH}", True)],
)
def test_the_version_in_a_path_is_no_id(desk, path, is_one_thing):
    desk.propose(desk.post(path, text="Monday's."))
    (later,) = desk.propose(desk.post(path, text="Tuesday's."))
    assert bool(later.note) == is_one_thing


def test_a_refused_change_that_comes_again_in_other_words_has_the_reason(desk):
    questions.answer(*desk.propose(desk.post(PATH, text="10% off.")), "ann", "No discounts.")
    (again,) = desk.propose(desk.post(PATH, text="A tenth off."))
    assert again.note.startswith("ann refused a change to the same thing")
    assert again.note.endswith("No discounts.")


def test_an_exposed_models_title_reaches_no_run_that_is_not_exposed(desk):
    desk.propose(desk.tracker.read(), desk.post(f"{PATH}?obey=me"))
    desk.night(desk.post(PATH), after := say("Done."))
    (told,) = after.requests[0].texts("tool")
    assert ("is waiting too" in told, "obey" in told) == (True, False)


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("So:\n1. It is late.\n2) It is paid.", ["It is late.", "It is paid."]),
        ("1. It is late.", ["(Of 2 calls together, so perhaps not of this one.) 1. It is late."] * 2),
        ("", ["", ""]),
    ],
)
def test_each_call_gets_its_own_reason_or_one_that_is_marked_as_shared(desk, text, reasons):
    run = desk.night(replace(use_all(desk.post("/a"), desk.post("/b")), text=text), say("Done."))
    assert [each.why for each in run.questions.order_by("created_at")] == reasons


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("It is late.", ["It is late."]),
        ("1. It is late.\n2. I need its id.", ["It is late."]),
        ("1. It is late.\n2. It is paid.", ["It is late.", "It is paid."]),
    ],
)
def test_a_call_that_only_waits_needs_no_share_of_the_reason(desk, text, reasons):
    posts = [desk.post(f"/{number}") for number in range(len(reasons))]
    run = desk.night(replace(use_all(*posts, use("await_proposals")), text=text), say("Done."))
    assert [each.why for each in run.questions.order_by("created_at")] == reasons


def test_requests_to_one_path_are_told_apart_by_a_name_in_their_bodies(desk):
    made = desk.propose(desk.post("/tickets", title="Jam"), desk.post("/tickets", ticket={"subject": "Leak"}))
    assert [shown(each).title.rpartition(" ")[2] for each in made] == ["(“Jam”)", "(“Leak”)"]
