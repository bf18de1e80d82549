from decimal import Decimal

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Sum

from agents.models import Agent, Assignment, Connection, Conversation, Message, Question
from jobs.accounting import budgets
from jobs.conf import conf
from jobs.models import DailyUsage, Run, Task
from jobs.models.budget import Usage
from jobs.outcomes import Refused
from jobs.starting import run_now
from project.host import erase_user
from project.upkeep.erasure import erase_conversation, erase_run
from tests.harness.by_hand import chat_of, finish, queue
from tests.harness.model import TOKENS_IN, say, stall, use
from tests.harness.waiting import until


def status_of(api, path):
    return api.http.get(path).status_code


def test_a_deleted_run_takes_its_jobs_transcripts_and_files_and_leaves_its_cost(stack, model):
    api, writing = stack.user("run-eraser"), use("write_file", path="a.txt", content="Private.")
    prompt = model.script(writing, use("delegate", prompt="Help."), say("Wait."), say("Done."))
    run = api.ended(api.ask(prompt))
    (child,), before = api.list("runs/", parent=run["id"]), api.list("usage/")
    assert "Delete that" in api.http.delete(f"runs/{child['id']}/").json()["detail"]
    assert stack.plain.http.delete(f"runs/{run['id']}/").status_code == 404
    api.send("DELETE", f"runs/{run['id']}/")
    assert (api.list("runs/"), api.list("usage/")) == ([], before)
    assert [status_of(api, f"conversations/{each['transcript']}/") for each in (run, child)] == [404, 404]
    assert before[0]["input_tokens"] >= 4 * TOKENS_IN
    assert not list(stack.folder.glob(f"home/workspaces/{run['id']}"))


def test_a_chats_words_go_with_it_only_if_asked_and_never_while_it_works(api, model):
    kept, erased, step = api.chat(), api.chat(), stall()
    first, second = api.ended(api.say(kept, "Hi"))["id"], api.say(erased, model.script(step))
    until(lambda: step.requests)
    assert api.http.delete(f"conversations/{erased}/?erase=true").status_code == 409
    step.gate.set()
    api.ended(second)
    assert "part of the conversation" in api.http.delete(f"runs/{second}/").json()["detail"]
    api.send("DELETE", f"conversations/{kept}/")
    api.send("DELETE", f"conversations/{erased}/?erase=true")
    assert [status_of(api, f"runs/{run}/") for run in (first, second)] == [200, 404]


def test_deleting_runs_does_not_lift_a_ceiling(user):
    task = Task.objects.create(owner=user, name="t", kind="errand", monthly_cost_limit=1)
    (run := run_now(task)).add_usage(Usage(10, cost=Decimal(2)))
    erase_run(finish(run), user)
    assert "$2.00 have been used" in budgets.spent(run_now(task))


def test_an_erased_user_leaves_only_what_they_spent(user, django_user_model):
    Task.objects.create(owner=user, name="t", kind="agent", input={"prompt": "Hi", "agent": "own"})
    Agent.objects.create(owner=user, name="own")
    chat_of(user).append(Message(role="user", text="Private."))
    (run := queue(user)).add_usage(Usage(10, cost=Decimal(2)))
    with pytest.raises(Refused, match="in use by run"):
        erase_user(user)
    assert Task.objects.exists()
    finish(run)
    erase_user(user)
    assert [model.objects.count() for model in (django_user_model, Task, Run, Conversation, Message)] == [
        0
    ] * 5
    assert DailyUsage.objects.filter(principal=None).aggregate(Sum("cost")) == {"cost__sum": 2}


def test_the_api_erases_a_user_only_when_told_to(stack, api):
    (leaver := stack.user("leaver")).ended(leaver.ask("Hi"))
    assert "?erase=true" in api.http.delete("users/leaver/").json()["detail"]
    api.send("DELETE", "users/leaver/?erase=true")
    assert None in [each["principal"] for each in api.list("usage/", by="principal")]


@pytest.mark.parametrize("kind", ["agent", "map"])
def test_a_connection_or_an_agent_that_a_task_names_is_neither_deleted_nor_renamed(user, kind):
    named = [Connection.objects.create(name="local"), Agent.objects.create(owner=user, name="own")]
    input = {"prompt": "Hi", "model": "local/small", "agent": "own"}
    input = {"kind": "agent", "inputs": [input]} if kind == "map" else input
    Task.objects.create(owner=user, name="nightly", kind=kind, input=input)
    for each in named:
        each.name = "another"
        with pytest.raises(Refused, match="is used by another user's task"), transaction.atomic():
            each.save()
        each.refresh_from_db()
        with pytest.raises(Refused, match="is used by another user's task"), transaction.atomic():
            each.delete()


def test_the_environments_connection_is_not_said_to_be_deleted(db):
    conf.connections = {"openai": {"api_key": "k"}}
    with pytest.raises(Refused, match="comes from the environment"):
        Connection.objects.with_environment().get().delete()


def transcript_of(run):
    transcript = Conversation.objects.create(owner=run.principal, is_chat=False, guard=run.guard)
    Assignment.objects.create(run=run, speaks_in=transcript)
    return transcript


def test_a_transcript_is_no_way_round_the_rules_for_its_run(user, root):
    child = queue(user, parent=(parent := queue(user)))
    Question.objects.create(
        kind="proposal",
        run=parent,
        conversation=(own := transcript_of(parent)),
        expires_at="2999-01-01T00:00Z",
    )
    with pytest.raises(Refused, match="is a part of run"):
        erase_conversation(transcript_of(finish(child)), user)
    finish(parent)
    with pytest.raises(Refused, match="left a proposal"):
        erase_conversation(own, user)
    theirs = finish(queue(user, task=Task.objects.create(owner=root, name="t", kind="errand")))
    with pytest.raises(PermissionDenied):
        erase_conversation(transcript_of(theirs), user)


def test_what_only_repeats_a_run_goes_with_it_and_so_do_a_users_runs_as_an_account(user, root):
    finish(queue(user, "reply", {"text": "Private.", "channel": 1}, cause=(run := finish(queue(user)))))
    erase_run(run, user)
    transcript_of(finish(queue(root, task=Task.objects.create(owner=user, name="t", kind="errand"))))
    erase_user(user)
    assert (Run.objects.count(), Conversation.objects.count()) == (0, 0)
