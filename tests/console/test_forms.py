from datetime import UTC, datetime

import pytest

from agents.models import Agent, Connection, Rule, Skill
from jobs.models import Run, Secret, Task
from project.console.routes import address_of
from project.models import Token
from tests.console.pages import page, task_form
from tests.harness.by_hand import finish, queue


def errors(response):
    return response.context["adminform"].errors


def test_a_name_that_is_taken_is_refused_on_the_form(staff, user, root):
    tasks = [Task.objects.create(owner=user, name=name, kind="errand") for name in "tu"]
    secrets = [Secret.objects.create(owner=user, name=name, value="v") for name in "AB"]
    answers = [
        staff.post(address_of(tasks[1]), task_form(user)),
        staff.post(address_of(secrets[1]), {"name": "A"}),
    ]
    staff.force_login(root)
    answers.append(staff.post(page(Agent, "add"), {"name": "default", "context_tokens": 5000}))
    assert list(map(errors, answers)) == [{"name": ["This name is taken."]}] * 3


def test_a_save_that_is_refused_keeps_what_was_typed(staff, user):
    agent = Agent.objects.create(owner=user, name="a")
    Task.objects.create(owner=user, name="t", kind="agent", input={"agent": "a", "prompt": "Go."})
    fields = {"name": "b", "owner": user.pk, "context_tokens": 5000, "instructions": "An hour's work"}
    refused = staff.post(address_of(agent), fields)
    assert "is used by" in errors(refused)["__all__"][0]
    assert ("s work</textarea>" in refused.text, Agent.objects.filter(owner=user).get().name) == (True, "a")


def test_text_is_stored_as_it_was_typed_and_stays_if_it_is_not_touched(staff, user):
    rule = Rule.objects.create(owner=user, name="r", when="a\nb", text="\n one\r\ntwo\n")
    assert ">\n\n one" in staff.get(address_of(rule)).text
    fields = {"name": "r", "owner": user.pk, "when": "a\r\nb"}
    for sent, stored in [("\r\n one\r\ntwo\r\n", rule.text), ("  three\r\nfour\r\n", "  three\nfour\n")]:
        assert staff.post(address_of(rule), fields | {"text": sent}).status_code == 302
        assert Rule.objects.values_list("when", "text").get() == ("a\nb", stored)


def test_a_task_whose_time_has_passed_can_still_be_edited(staff, user):
    past = datetime(2020, 1, 2, 3, 4, 5, 678, UTC)
    task = Task.objects.create(owner=user, name="old", kind="errand", at=past)
    staff.post(address_of(task), task_form(user, cron="", at_0="2020-01-02", at_1="03:04:05"))
    assert Task.objects.values_list("name", "at").get() == ("t", past)


@pytest.mark.parametrize("text", ['{"a": [NaN]}', '{"a": ["\\u0000"]}'])
def test_json_that_no_database_can_store_is_refused(client, root, text):
    client.force_login(root)
    assert "metadata" in errors(client.post(page(Skill, "add"), {"metadata": text}))
    assert "prices" in errors(
        client.post(page(Connection, "add"), {"prices:model": "m", "prices:input": text})
    )
    hook = {"webhook-TOTAL_FORMS": 1, "webhook-0-only": text}
    refused = client.post(page(Task, "add"), task_form(root, **hook))
    assert "only" in refused.context["inline_admin_formsets"][2].formset.errors[0]


def test_a_token_cannot_be_made_to_expire_in_the_past(staff, user):
    fields = {"user": user.pk, "scopes": "read", "expires_at_0": "2020-01-01", "expires_at_1": "00:00"}
    assert list(errors(staff.post(page(Token, "add"), fields))) == ["expires_at"]


@pytest.mark.parametrize("result", [["shown"], "shown", {"text": f"{'> - ' * 500}a\n\nshown"}])
def test_a_result_and_events_of_any_shape_are_shown(staff, user, result):
    run = finish(queue(user), result=result)
    for type in ("status", "model_call", "cli_text", "question", "triggered"):
        run.record(type, status=200, model="m", input_tokens=None, kind=1, text=[1], task=1, run=None)
    assert "shown" in staff.get(address_of(run)).text
    assert staff.get(address_of(run, "outcome")).json()["ended"]
    assert staff.get(page(Run, "piece", run.pk, "svg")).status_code == 404
