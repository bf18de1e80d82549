import pytest

from tests.harness.model import say, stall, use


@pytest.mark.parametrize(("tool", "argument"), [("research", "question"), ("delegate", "prompt")])
def test_a_finished_job_does_not_wait_behind_an_open_question(model, me, telegram, tool, argument):
    job = use(tool, **{argument: model.script(found := stall("High water is at six."))})
    telegram.hears(42, model.script(job, use("ask_user", question="Anything else?"), last := say("Good.")))
    asked = telegram.sent("Anything else?")
    found.gate.set()
    assert " job has ended." in telegram.sent("High water is at six.")["text"]
    assert (asked["chat_id"], last.requests) == ("42", [])
    telegram.hears(42, "No.")
    telegram.sent("Good.")
    assert "The person has been sent its outcome." in "".join(last.requests[0].texts("user"))
