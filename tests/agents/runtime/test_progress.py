import pytest

from agents.models import Message
from agents.runtime import progress
from jobs.outcomes import Failed


def steps(*tools):
    """Each shows another picture, as a page that moves would."""
    for n, tool in enumerate(tools):
        facts = {"id": "c", "tool": tool, "ok": True, progress.ONLY_LOOKED: tool == "screenshot"}
        yield Message(calls=[{"id": "c", "tool": tool, "arguments": "{}"}])
        yield Message(text="The page", answers=facts, images=[{"data": str(n)}])


def warning_after(messages):
    watch = progress.Progress()
    for message in messages:
        watch.add(message)
    return watch.warning()


def test_looking_again_and_again_is_no_progress_although_the_page_moves():
    assert warning_after(list(steps("click", *["screenshot"] * 3)))
    with pytest.raises(Failed):
        warning_after(list(steps("click", *["screenshot"] * 4)))


def test_clicks_that_show_something_new_are_progress_and_so_is_a_look_after_each():
    assert warning_after(list(steps(*["click", "screenshot"] * 6))) == ""
