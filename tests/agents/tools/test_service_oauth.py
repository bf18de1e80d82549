"""A service's OAuth, by client credentials and by consent, against an authorization server on loopback."""

import asyncio
from unittest import mock

import pytest
from django.core.exceptions import ValidationError
from yarl import URL

from agents.catalog import NoEffect, TryLater
from agents.services.oauth import access_token
from jobs.db.secrets import reseal
from jobs.models import McpGrant, OAuthFlow, Service
from jobs.models.service import SERVICE_KINDS
from tests.console.pages import page
from tests.harness.oauth_server import OAuthServer


@pytest.fixture
def remote(database_thread):
    with OAuthServer() as remote, mock.patch.object(SERVICE_KINDS["http"], "takes_oauth", True):
        yield remote


def register(remote, consent=False, **fields):
    oauth = remote.for_service(consent)
    return Service.objects.create(name="desk", base_url=remote.url, everyone=True, oauth=oauth, **fields)


def token(service, user, rejected=""):
    return asyncio.run(access_token(service, user, rejected))


def connect(client, user, service, remote):
    client.force_login(user)
    address = client.post(page(McpGrant, "connect", service.pk) + "?service", {"owner": user}).json()["go"]
    assert {"code_challenge", "offline"} <= URL(address).query.keys()
    return client.get(remote.consent(address), follow=True).text


def test_client_credentials_get_one_token_for_all_until_it_is_rejected(remote, user, root):
    service = register(remote)

    async def together():
        return await asyncio.gather(*(access_token(service, each) for each in (user, root, user)))

    (first,) = set(asyncio.run(together()))
    second = token(service, user, rejected=first)
    assert list(remote.access) == [first, second]
    assert token(service, root, rejected=first) == second
    stored = str([*Service.objects.values(), *OAuthFlow.objects.values()])
    assert (second in stored, "CLIENT-SECRET" in stored, reseal()) == (False, False, (2, []))


def test_a_wrong_secret_is_named_and_a_right_one_works_at_once(remote, user):
    service = register(remote)
    remote.clients["crew"] = "NEWER"
    with pytest.raises(NoEffect, match=r"invalid_client.*client secret") as refusal:
        token(service, user)
    assert not isinstance(refusal.value, TryLater)
    service.oauth = service.oauth | {"client_secret": "NEWER"}
    service.save()
    assert token(service, user) in remote.access


def test_an_outage_is_waited_for(remote, user):
    service, remote.outage = register(remote), 503
    with pytest.raises(TryLater, match="HTTP 503"):
        token(service, user)


def test_an_own_service_asks_no_private_host_for_tokens(remote, user):
    with pytest.raises(NoEffect, match="not a public address"):
        token(register(remote, owner=user), user)
    assert remote.paths == []


def test_each_user_consents_and_is_told_of_a_lapse(remote, client, user, root):
    service = register(remote, consent=True)
    assert "root is connected to desk." in connect(client, root, service, remote)
    with pytest.raises(NoEffect, match=r"plain has not connected to the service desk\. Connect at"):
        token(service, user)
    renewed = token(service, root, rejected=token(service, root))
    assert (renewed in remote.access, remote.refreshes) == (True, 1)
    remote.end_grants()
    for rejected in renewed, "":
        with pytest.raises(NoEffect, match=r"has lapsed.*Connect at"):
            token(service, root, rejected)
    assert "desk for root" in client.get("/admin/").text
    connect(client, root, service, remote)
    assert (token(service, root) in remote.access, McpGrant.objects.get().problem) == (True, "")


@pytest.mark.parametrize("moved", ["base_url", "token_url", "authorize_url", "client_id", "scopes", None])
def test_neither_the_secret_nor_a_token_follows_a_move(remote, client, root, moved):
    service = register(remote, consent=True)
    connect(client, root, service, remote)
    if moved == "base_url":
        service.base_url += "/other"
    elif moved:
        service.oauth = service.oauth | {moved: f"{remote.url}/other"}
    service.save()
    assert bool(Service.objects.get().client_secret) == (moved in ("scopes", None))
    assert McpGrant.objects.exists() == (moved is None)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"token_url": "http://login.example/token"}, "token_url: Give an https address"),
        ({"authorize_url": "javascript:alert(1)"}, "authorize_url: Give an http"),
        ({"client_secret": ""}, "client_secret: Client credentials need it"),
        ({"scope": "read"}, "scope: Extra inputs"),
        ({"scopes": 'a"b'}, "scopes: "),
    ],
)
def test_bad_settings_are_named(remote, change, problem):
    with pytest.raises(ValidationError, match=problem):
        Service(name="desk", base_url=remote.url, oauth=remote.for_service() | change).clean()
