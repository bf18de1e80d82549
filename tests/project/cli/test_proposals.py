import pytest

from jobs.models import Run, Task
from project.cli.terminal.follower import Follower
from tests.harness.model import use, use_all
from tests.project.cli.terminal import Said, mark_alive, type_in

TITLES = "“Schedule the task a”, “Schedule the task b”, “Schedule the task c”"


@pytest.fixture
def night(user, scripted, work, monkeypatch):
    """A task that wants to schedule three more, and a worker that acts whenever a command waits."""
    mark_alive()
    monkeypatch.setattr(Follower, "_stream", lambda *_: [work(run) for run in Run.objects.claimable()])
    steps = [use("schedule_task", name=name, prompt="Look.\x1b[2J", cron="0 7 1 1 *") for name in "abc"]
    Task.objects.create(
        owner=user, name="night", kind="agent", input={"prompt": scripted.script(use_all(*steps))}
    )


def test_proposals_are_listed_and_answered(night):
    assert f"Proposed, not done: {TITLES}" in Said("tasks", "run", "night", "--follow").err
    listing, (first, second, _) = Said("proposals").out, Said("proposals", "--json").json
    assert (f"{first['id'][:8]}  night  plain  schedule_task  mutate" in listing, "\x1b" in listing) == (
        True,
        False,
    )
    assert "Schedule the task c" in listing
    assert Said("proposals", "refuse", first["id"][:8]).out.startswith("Refused: Schedule the task a")
    assert "0 waiting proposals" in str(Said("proposals", "approve", second["id"], first["id"]).error)
    assert (Said("proposals", "approve").error.returncode, Run.objects.filter(kind="action").count()) == (
        2,
        0,
    )
    assert Said("proposals", "approve", "--task", "night", "--follow").error is None
    assert sorted(Task.objects.values_list("name", flat=True)) == ["b", "c", "night"]
    assert "No proposals are waiting" in Said("proposals").err


def test_following_an_action_that_fails_is_a_failure(night, user):
    Said("tasks", "run", "night", "--follow")
    Task.objects.create(owner=user, name="b", kind="errand")
    assert "2 of 3 did not succeed" in str(Said("proposals", "approve", "--task", "night", "--follow").error)


def test_a_dry_run_says_what_it_would_do(night):
    assert f"Would do: {TITLES}" in Said("tasks", "run", "night", "--dry-run", "--follow").err
    assert f"Would do: {TITLES}" in Said("runs", "show", Run.objects.get().pk).out
    assert Said("proposals", "--json").json == []


def test_at_a_terminal_all_of_a_tasks_are_shown_before_they_are_approved(night, monkeypatch):
    Said("tasks", "run", "night", "--follow")
    type_in(monkeypatch, "n\n")
    said = Said("proposals", "approve", "--task", "night")
    assert ("Schedule the task c" in said.out, "Approve these 3?" in said.err) == (True, True)
    assert len(Said("proposals", "--json").json) == 3


@pytest.fixture
def edit(night, monkeypatch):
    """Edits the first proposal with a `sed` script for an editor, and types these answers."""
    Said("tasks", "run", "night", "--follow")

    def edit(script, typed):
        monkeypatch.setenv("VISUAL", f"sed -i '{script}'")
        type_in(monkeypatch, typed)
        return Said("proposals", "edit", Said("proposals", "--json").json[0]["id"], "--follow")

    return edit


def test_a_proposal_is_corrected_in_the_editor_and_shown_again_before_it_is_approved(edit):
    said = edit("s/^name: a/name: z/", "Yes, go ahead\ny\n")
    assert ("Schedule the task z" in said.err, "Type only y" in said.err, said.error) == (True, True, None)
    assert Task.objects.get(name="z").input["prompt"] == "Look.\x1b[2J"


def test_a_bad_correction_goes_back_to_the_editor_as_it_was_typed(edit):
    said = edit("s/^cron: never/cron: 0 8 1 1 */; t; s/^cron: .*/cron: never/", "y\ny\n")
    assert ("Edit it again?" in said.err, Task.objects.get(name="a").cron) == (True, "0 8 1 1 *")


def test_a_correction_that_is_not_approved_leaves_the_proposal_as_it_was(edit):
    assert "still waiting" in str(edit("s/^name: a/name: z/", "\n").error)
    assert [each["title"][-1] for each in Said("proposals", "--json").json] == ["a", "b", "c"]
