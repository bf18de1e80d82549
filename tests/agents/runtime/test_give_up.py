"""A run that did not do its work does not succeed."""

import pytest

from tests.harness.model import Step, say, use
from tests.harness.waiting import until


def test_giving_up_fails_the_run_with_all_that_follows_a_failure(api, model, site):
    steps = use("save_state", state={"seen": 1}), use("give_up", reason="The source is down."), say("Fine.")
    good, bad = site.page(), site.page()
    options = {"deliver": [{"on": "success", "url": good}, {"on": "error", "url": bad}], "retries": 0}
    task = api.task("agent", {"prompt": model.script(*steps), "agent": api.agent(tools=[])}, **options)
    run = api.run_now(task)
    assert run["error"] == {"code": "gave_up", "message": "The agent gave up: The source is down."}
    until(lambda: site.posts[bad])
    after = api.get(f"tasks/{task}/")
    assert (site.posts[good], after["state"], after["failures"], steps[2].requests) == ([], {}, 1, [])


def test_a_tasks_next_try_carries_on_after_it_gave_up(api, model):
    prompt = model.script(use("give_up", reason="Down."), use("list_files"), say("Done after all."))
    run = api.run_now(api.task("agent", {"prompt": prompt}, retries=1, retry_delay=1))
    assert run["result"]["text"] == "Done after all."


def test_a_sub_agent_can_give_up_and_a_chat_turn_cannot(api, model):
    run = api.ended(api.start("research", question=model.script(use("give_up", reason="No source."))))
    api.ended(api.say(api.chat(), model.script(turn := say("Hello."))))
    assert (run["error"]["code"], "give_up" in turn.requests[0].tools) == ("gave_up", False)


def test_a_reply_after_only_failed_calls_is_questioned_once_and_may_stand(api, model, site):
    steps = use("web_fetch", url=site.page(status=503)), say("It is down, as you feared."), say("Yes.")
    run = api.ended(api.ask(model.script(*steps)))
    assert run["result"]["text"] == "It is down, as you feared."
    assert "None of your tool calls succeeded" in steps[2].requests[0].texts("user")[-1]
    assert len(api.events(run["id"], "model_call")) == 3


def test_the_question_lets_it_give_up(api, model, site):
    steps = use("web_fetch", url=site.page(status=503)), say("I could not."), use("give_up", reason="503")
    assert api.ended(api.ask(model.script(*steps)))["error"]["code"] == "gave_up"


def test_starting_a_job_that_fails_is_no_success(api, model):
    question = model.script(use("give_up", reason="No source."))
    run = api.ended(api.ask(model.script(use("research", question=question))))
    assert [each["source"] for each in api.messages(run["transcript"], "user")][-1] == "nightcrew.doubt"


def test_one_successful_call_spares_the_question(api, model):
    run = api.ended(api.ask(model.script(use("read_file", path="none"), use("list_files"), say("Empty."))))
    assert (run["result"]["text"], len(api.messages(run["transcript"], "user"))) == ("Empty.", 1)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"text": ""}, "empty reply"),
        ({"text": "Half", "finish": "content_filter: RECITATION"}, "RECITATION"),
        ({"deltas": [{"refusal": "I will not help with that."}]}, "I will not help with that."),
    ],
)
def test_what_is_no_answer_is_asked_for_again_and_then_fails(api, model, reply, words):
    run = api.ended(api.ask(model.script(step := Step(**reply))))
    assert (run["error"]["code"], words in run["error"]["message"], len(step.requests)) == (
        "provider",
        True,
        2,
    )


def test_a_reply_that_fills_the_models_context_is_cut_short(api, model):
    assert api.ended(api.ask(model.script(say("Half", finish="model_length"))))["result"]["cut_short"]
