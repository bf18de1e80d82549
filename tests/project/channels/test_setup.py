import pytest
from django.urls import reverse

from agents.models import Agent
from project.models import Channel, Received
from tests.harness.telegram import TOKEN

BOT = {"name": "idle", "kind": "telegram", "agent": "default", "secrets": {"token": TOKEN}, "enabled": False}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": "pigeon"}, "Choose from: slack, telegram"),
        ({"kind": "slack"}, "needs the secrets token and app_token"),
        ({"secrets": {"token": "a\nb"}}, "needs the secrets token"),
        ({"agent": "nobody"}, "No agent is named"),
    ],
)
def test_a_channel_that_cannot_work_is_refused(api, change, reason):
    answer = api.http.post("channels/", json=BOT | change)
    assert (answer.status_code, reason in answer.text) == (400, True)


def test_operators_manage_a_channel_and_its_users_only_pair(stack, api):
    user, path = stack.user("would-be-pairer"), "channels/idle/"
    assert api.post("channels/", **BOT)["problem"] == "It is disabled."
    assert [user.http.get(path).status_code, user.http.post(f"{path}pairings/").status_code] == [403, 201]
    api.patch(path, everyone=False)
    assert user.http.post(f"{path}pairings/").status_code == 403
    moved = api.http.patch(path, json={"base_url": "http://127.0.0.1:9"})
    assert "also when you change its address" in moved.text
    forged = {"channel": "idle", "pairing": 1, "address": "666", "text": "Hello."}
    assert api.http.post("runs/", json={"kind": "reply", "input": forged}).status_code == 400
    api.send("DELETE", path)


def test_a_private_agent_serves_only_those_who_can_use_it(stack, api):
    colleague, path = stack.user("left-out"), "channels/own/"
    api.post("agents/", name="butler")
    own = BOT | {"name": "own", "agent": "butler"}
    assert "The agent butler is private" in api.http.post("channels/", json=own).text
    api.post("channels/", **own, everyone=False)
    for wider in ({"everyone": True}, {"users": ["left-out"]}):
        assert "The agent butler is private" in api.http.patch(path, json=wider).text
    colleague.post("agents/", name="butler")
    api.patch(path, users=["left-out"])
    assert colleague.post(f"{path}pairings/")["code"]
    api.send("DELETE", path)


def test_the_console_refuses_a_private_agent_for_everyone(client, root, user):
    client.force_login(root)
    agent = Agent.objects.create(name="butler", owner=root)
    form = {"name": "own", "kind": "telegram", "agent": agent.pk, "token": TOKEN}
    address = reverse("nightcrew:project_channel_add")
    assert "The agent butler is private" in client.post(address, form | {"everyone": "on"}).text
    assert client.post(address, form).status_code == 302


def test_the_delete_page_says_what_goes_in_plain_words(client, root):
    client.force_login(root)
    channel = Channel.objects.create(name="own", kind="telegram", agent=Agent.objects.create(name="butler"))
    Received.objects.create(channel=channel, key="1")
    page = client.get(reverse("nightcrew:project_channel_delete", args=[channel.pk])).text
    assert ("own, with its paired accounts" in page, "Received" in page) == (True, False)
