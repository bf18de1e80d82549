"""Giving a shared agent an owner, who may then put private text in it."""

import pytest

from agents.conversations.turns import say
from agents.models import Agent, Conversation, Memory
from jobs.models import Task
from project.console.routes import address_of
from project.models import Token
from tests.harness.client import V1
from tests.project.bearing import bearing


@pytest.fixture
def common(db):
    return Agent.objects.create(name="common")


@pytest.fixture
def take(root):
    client = bearing(Token(user=root).issue())
    return lambda: client.patch(V1 + "agents/common/", {"shared": False, "instructions": "Private."})


@pytest.mark.parametrize("way", ["rest", "console"])
def test_others_chats_lose_it_and_the_owners_keep_it(common, take, client, root, user, way):
    for each in user, root:
        Conversation.objects.create(owner=each, agent=common)
    Memory.objects.create(owner=user, agent=common, text="Likes tea.")
    client.force_login(root)
    take() if way == "rest" else client.post(address_of(common), {"name": "common", "owner": root.pk})
    assert dict(Conversation.objects.values_list("owner", "agent")) == {user.pk: None, root.pk: common.pk}
    assert Memory.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_it_waits_for_anothers_turn_and_task(common, take, user):
    task = Task.objects.create(owner=user, name="t", kind="agent", input={"agent": "common", "prompt": "Go."})
    assert "used by plain's task t" in take().text
    task.delete()
    turn = say(Conversation.objects.create(owner=user, agent=common), "Hello.").run
    assert f"in use by run {turn.pk}" in take().text
    assert (Agent.objects.get(name="common").shared, Conversation.objects.get().agent) == (True, common)


def test_a_chat_that_was_left_on_anothers_agent_does_not_run(crew, root, user):
    private = Agent.objects.create(owner=root, name="mine", instructions="Private.")
    turn = say(Conversation.objects.create(owner=user, agent=private), "Hello.").run
    assert crew.finish(turn, []).error["code"] == "forbidden"
