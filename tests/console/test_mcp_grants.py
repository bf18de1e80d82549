"""Connecting in the console, and what is stored of it."""

import pytest
from django.test import Client

from agents.models import Agent
from jobs.db.secrets import reseal
from jobs.models import McpGrant, McpServer, OAuthFlow, Run, ServiceAccount
from jobs.services.oauth.lapses import note_lapse
from jobs.starting import start
from project.models import Channel, Pairing
from tests.console.pages import page
from tests.harness.oauth_server import OAuthServer

PAGE = "/admin/jobs/mcpgrant/"


@pytest.fixture
def remote():
    with OAuthServer() as remote:
        yield remote


@pytest.fixture
def server(db, remote):
    return McpServer.objects.create(name="tracker", **remote.fields)


def press(client, button, server, owner="plain"):
    return client.post(page(McpGrant, button, server.pk), {"owner": owner})


def connect(client, server, remote, owner="plain", account="ada"):
    return client.get(
        remote.consent(press(client, "connect", server, owner).json()["go"], account), follow=True
    )


def whoami(work, user):
    return work(start("mcp_tool", {"server": "tracker", "tool": "whoami"}, principal=user))


def test_staff_with_no_permission_connect_and_disconnect(staff, server, remote):
    shown = connect(staff, server, remote).text
    assert ("plain is connected to tracker." in shown, "Disconnect" in shown) == (True, True)
    stored = str([*McpGrant.objects.values(), *OAuthFlow.objects.values()])
    assert [token for token in remote.issued if token in shown + stored] == []
    press(staff, "disconnect", server)
    assert (McpGrant.objects.count(), OAuthFlow.objects.count(), len(remote.revoked)) == (0, 0, 1)


def test_only_the_session_that_pressed_connect_can_finish(staff, user, root, server, remote):
    callback = remote.consent(press(staff, "connect", server).json()["go"])
    for visitor in (None, user, root):
        other = Client()
        if visitor:
            other.force_login(visitor)
        assert other.get(callback).status_code == 400
    assert staff.get(callback.replace("state=", "state=x")).status_code == 400
    assert remote.issued == []
    assert [staff.get(callback).status_code for _ in range(2)] == [302, 302]
    assert (McpGrant.objects.get().user, len(remote.issued)) == (user, 2)


def test_a_user_who_declines_is_told_so(staff, server, remote):
    assert "access_denied" in connect(staff, server, remote, account="").text
    assert not McpGrant.objects.exists()


def test_a_right_that_is_taken_away_meanwhile_stops_the_connection(staff, server, remote):
    callback = remote.consent(press(staff, "connect", server).json()["go"])
    McpServer.objects.update(everyone=False)
    assert "may not use" in staff.get(callback, follow=True).text
    assert (press(staff, "connect", server).status_code, remote.issued) == (403, [])


def test_only_its_members_connect_a_service_account(staff, user, django_user_model, server, remote):
    account = ServiceAccount.objects.create(user=django_user_model.objects.create_user("robot"))
    assert press(staff, "connect", server, "robot").status_code == 404
    account.members.add(user)
    assert "for the service account robot" in connect(staff, server, remote, "robot").text
    assert McpGrant.objects.get().user == account.user


def test_a_lapse_is_told_once_on_the_phone_and_shown_at_home_until_it_is_mended(
    work, staff, user, root, server, remote
):
    agent = Agent.objects.get(name="default")
    channel = Channel.objects.create(name="b", kind="telegram", agent=agent, everyone=True)
    for each in (user, root):
        Pairing.objects.create(channel=channel, user=each, account=each.username, address=each.username)
    connect(staff, server, remote)
    remote.end_grants()
    assert [whoami(work, user).error["code"] for _ in range(2)] == ["not_connected"] * 2
    (told,) = Run.objects.filter(kind="reply")
    assert (told.principal, "has lapsed" in told.input["text"], PAGE in told.input["text"]) == (
        user,
        True,
        True,
    )
    assert "Connect again" in staff.get("/admin/").text
    old = McpGrant.objects.get()
    connect(staff, server, remote)
    note_lapse(old, "A call with the old tokens has only now come back.", "")
    assert "Connect again" not in staff.get("/admin/").text


def test_a_server_that_refuses_good_tokens_for_a_while_needs_no_new_connection(
    work, staff, user, server, remote
):
    connect(staff, server, remote)
    remote.refuses_all = True
    assert (whoami(work, user).error["code"], McpGrant.objects.needing(user).count()) == ("not_connected", 1)
    remote.refuses_all = False
    assert (whoami(work, user).status, McpGrant.objects.needing(user).count()) == ("succeeded", 0)


def test_grants_are_resealed_and_one_under_a_lost_key_can_be_replaced(
    work, staff, user, server, remote, settings
):
    connect(staff, server, remote)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "second", [settings.SECRET_KEY]
    assert reseal()[1] == []
    settings.SECRET_KEY_FALLBACKS = []
    assert whoami(work, user).status == "succeeded"
    settings.SECRET_KEY = "third"
    assert whoami(work, user).error["code"] == "not_connected"
    staff.force_login(user)
    connect(staff, server, remote)
    assert whoami(work, user).status == "succeeded"


def test_a_client_secret_does_not_follow_a_new_issuer(server):
    server.issuer, server.client_id, server.client_secret = "https://a.example", "ours", "kept"
    server.save()
    server.save()
    assert server.client_secret == "kept"
    server.issuer = "https://b.example"
    server.save()
    assert McpServer.objects.get().client_secret == ""
