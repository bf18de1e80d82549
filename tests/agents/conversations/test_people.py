import json
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations.questions import answer
from agents.conversations.turns import say as speak
from agents.models import Question
from jobs.outcomes import Refused
from tests.harness.by_hand import chat_of
from tests.harness.model import say, stall, use
from tests.harness.waiting import until


def ask(api, model, **options):
    chat, after = api.chat(api.agent(**options)), say("Thanks.")
    run = api.say(chat, model.script(use("ask_user", question="Which?", options=["red", "blue"]), after))
    api.reaches(run, "waiting")
    (question,) = api.list("questions/", conversation=chat, status="open")
    return chat, run, question, after


def test_a_question_waits_through_a_steer_until_it_is_answered_once(stack, api, model):
    chat, run, question, after = ask(api, model)
    assert (question["kind"], question["options"], api.run(run)["activity"]) == (
        "question",
        ["red", "blue"],
        "Waiting for an answer: Which?",
    )
    api.ended(api.start("errand", chat))
    until(lambda: len(api.events(run, "status")) == 6)
    assert (after.requests, stack.user("bystander").http.get(f"questions/{question['id']}/").status_code) == (
        [],
        404,
    )

    assert api.post(f"questions/{question['id']}/answer/", text="green")["status"] == "answered"
    assert api.http.post(f"questions/{question['id']}/answer/", json={"text": "red"}).status_code == 409
    assert api.ended(run)["status"] == "succeeded"
    assert after.requests[0].texts("tool")[0].endswith("answered: green")
    assert len(api.list("questions/", conversation=chat)) == 1


def test_the_next_message_answers_it_and_says_who_spoke(api, model):
    chat, run, _, after = ask(api, model)
    assert api.say(chat, "Blue.", speaker="the night shift", source="slack") == run
    api.ended(run)
    assert after.requests[0].texts("tool") == ["the night shift answered: Blue."]
    assert "by the night shift via slack" in after.requests[0].texts("user")[-1]
    assert [each["source"] for each in api.messages(chat, "user")] == ["api", "slack"]


def test_an_abort_closes_the_question(api, model):
    _, run, question, _ = ask(api, model)
    api.post(f"runs/{run}/abort/")
    assert api.get(f"questions/{question['id']}/")["status"] == "expired"


def test_a_question_cannot_be_answered_after_its_day(user):
    chat = chat_of(user)
    expiry = timezone.now() - timedelta(seconds=1)
    question = Question.objects.create(conversation=chat, run=speak(chat, "Hello.").run, expires_at=expiry)
    with pytest.raises(Refused, match="no longer open"):
        answer(question, "Late.", "plain")


def test_an_unattended_run_asks_only_if_its_task_opts_in_and_then_the_question_is_delivered(api, model, site):
    url, prompt = site.page(), model.script(use("ask_user", question="Deploy?"))
    assert api.ended(api.ask(prompt))["result"]["tool_calls"] == [{"tool": "ask_user", "ok": False}]
    task = api.task("agent", {"prompt": prompt}, may_ask=True, deliver=[{"url": url}])
    run = api.post(f"tasks/{task}/run/")["id"]
    sent = json.loads(until(lambda: site.posts[url])[0][1])
    assert (sent["type"], sent["question"]["text"]) == ("question.opened", "Deploy?")
    api.post(f"questions/{sent['question']['id']}/answer/", text="Yes.")
    assert api.ended(run)["status"] == "succeeded"


def test_a_tasks_timeout_spares_the_wait_and_holds_again_after_it(api, model):
    prompt = model.script(use("ask_user", question="Deploy?"), stall())
    run = api.post(f"tasks/{api.task('agent', {'prompt': prompt}, may_ask=True, timeout=5)}/run/")["id"]
    waiting = api.get(f"runs/{run}/?wait=8")
    api.say(waiting["conversation"], "Yes.")
    assert (waiting["status"], api.ended(run)["error"]["code"]) == ("waiting", "timeout")


@pytest.mark.parametrize("asked", [{"question": "q" * 1001}, {"question": "q", "options": list("1234567")}])
def test_a_question_that_is_over_a_limit_goes_back_to_the_model(api, model, asked):
    run = api.ended(api.say(api.chat(), model.script(use("ask_user", **asked))))
    assert run["result"]["tool_calls"] == [{"tool": "ask_user", "ok": False}]
