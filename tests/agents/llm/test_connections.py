"""A connection's headers, and the well-known providers."""

import os

import pytest
from django.contrib.auth.models import Permission
from django.urls import reverse
from rest_framework.test import APIClient

from agents.llm.prices import cost_of
from agents.llm.providers.credentials import with_own_headers
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint
from agents.models import Connection
from agents.presets import PRESETS
from jobs.conf import conf
from jobs.models.budget import Usage
from project.standalone.environment import nightcrew_settings
from tests.harness.model import Refusal, say

WORKSPACE = {"anthropic-workspace-id": "wrkspc_secret"}
ADD = "nightcrew:agents_connection_add"


@pytest.fixture
def rest(root):
    (client := APIClient()).force_authenticate(root)
    return lambda method, path, **body: getattr(client, method)(
        f"/api/v1/{path}", body or None, format="json"
    )


def give(**fields):
    connection = Connection.objects.get()
    for name, value in fields.items():
        setattr(connection, name, value)
    connection.save()


def credentials_in(request):
    names = ("authorization", "x-api-key", "api-key")
    return {name.lower(): value for name, value in request.headers.items() if name.lower() in names}


@pytest.mark.parametrize("protocol", ["chat_completions", "responses", "anthropic"])
def test_a_request_has_the_connections_headers_and_its_key_once(scripted, ask, protocol):
    give(protocol=protocol, api_key="sk-1", headers=WORKSPACE)
    ask(say("A"))
    assert credentials_in(scripted.requests[0]) == {"authorization": "Bearer sk-1"}
    assert WORKSPACE.items() <= scripted.requests[0].headers.items()


@pytest.mark.parametrize(
    ("url", "protocol", "header"),
    [
        ("https://api.anthropic.com", "anthropic", "X-Api-Key"),
        ("https://a.services.ai.azure.com/anthropic", "anthropic", "X-Api-Key"),
        ("https://a.openai.azure.com/openai/v1", "responses", "api-key"),
        ("https://bedrock-mantle.us-east-1.api.aws/anthropic", "anthropic", "Authorization"),
    ],
)
def test_the_key_goes_in_the_header_that_the_provider_takes(url, protocol, header):
    assert Endpoint("c", url, "m", "key", protocol=protocol).key_header == header


def test_anthropics_own_key_goes_through_a_gateway_as_anthropic_takes_it(scripted, ask):
    give(protocol="anthropic", api_key="sk-ant-api03-a")
    ask(say("A"))
    assert [credentials_in(each) for each in scripted.requests] == [{"x-api-key": "sk-ant-api03-a"}]


def test_a_server_that_asks_for_x_api_key_gets_that_instead(scripted, ask):
    give(protocol="anthropic", api_key="sk-1")
    run = ask(say("A", faults=[Refusal(401, {"error": {"message": "x-api-key header is required"}})]))
    assert (run.status, credentials_in(scripted.requests[1])) == ("succeeded", {"x-api-key": "sk-1"})


def test_a_credential_of_its_own_replaces_the_key_and_is_never_shown(scripted, ask):
    give(api_key="sk-1", headers={"authorization": "Token own-secret"})
    run = ask(say("A", faults=[Refusal(401, {"error": {"message": "own-secret is unknown."}})]))
    assert credentials_in(scripted.requests[0]) == {"authorization": "Token own-secret"}
    assert run.error["message"].endswith("*** is unknown.")


def test_its_own_betas_are_added_to_those_that_a_request_needs():
    endpoint = Endpoint("c", "http://server", "m", "", headers={"Anthropic-Beta": "own"})
    assert with_own_headers(endpoint, {"anthropic-beta": "needed"})["anthropic-beta"] == "needed,own"


def test_headers_are_sealed_and_do_not_follow_a_new_address(rest):
    made = rest("post", "connections/", name="c", base_url="http://a/v1", headers=WORKSPACE)
    assert (made.json()["has_headers"], "wrkspc" in made.text + str(Connection.objects.values())) == (
        True,
        False,
    )
    rest("patch", "connections/c/", default_model="m")
    assert Connection.objects.get().headers == WORKSPACE
    assert rest("patch", "connections/c/", base_url="http://b/v1").json()["has_headers"] is False


@pytest.mark.parametrize(
    "headers",
    [
        ["secret"],
        {"a": 1},
        {"a secret": "b"},
        {"a": "secret\r\nb: c"},
        {"Host": "secret"},
        {"a": "b", "A": "c"},
    ],
)
def test_bad_headers_are_refused_and_not_quoted(rest, headers):
    answer = rest("post", "connections/", name="c", headers=headers)
    assert (answer.status_code, "headers" in answer.text, "secret" in answer.text) == (400, True, False)


def test_the_console_keeps_headers_out_of_sight_until_they_are_removed(client, root):
    client.force_login(root)
    fields = {"name": "c", "base_url": "http://a/v1"}
    client.post(reverse(ADD), fields | {"headers": "anthropic-workspace-id=wrkspc_secret"})
    page = reverse("nightcrew:agents_connection_change", args=[Connection.objects.get().pk])
    assert client.post(page, fields).status_code == 302
    assert "never sent to a new address" in client.post(page, fields | {"base_url": "http://b/v1"}).text
    assert (Connection.objects.get().headers, "wrkspc" in client.get(page).text) == (WORKSPACE, False)
    client.post(page, fields | {"forget_headers": "on"})
    assert Connection.objects.get().headers == {}


def test_one_who_may_only_read_is_shown_no_headers(client, user):
    user.is_staff = True
    user.save()
    user.user_permissions.add(Permission.objects.get(codename="view_connection"))
    client.force_login(user)
    connection = Connection.objects.create(name="c", headers=WORKSPACE)
    page = client.get(reverse("nightcrew:agents_connection_change", args=[connection.pk]))
    assert (page.status_code, "wrkspc" in page.text) == (200, False)


@pytest.mark.parametrize("name", PRESETS)
def test_a_providers_key_in_the_environment_is_enough(db, monkeypatch, name):
    monkeypatch.setattr(os, "environ", {f"{name.upper()}_API_KEY": "key"})
    conf.connections = nightcrew_settings()["connections"]
    endpoint = choose_model(Choice("default"))
    assert (endpoint.url, endpoint.model, endpoint.api_key) == (PRESETS[name].url, PRESETS[name].model, "key")
    assert name == "openrouter" or cost_of(Usage(1000, 100), endpoint) > 0  # which reports each cost


def test_a_cloud_needs_its_address_in_the_environment(rest, monkeypatch):
    assert rest("post", "connections/", name="bedrock", api_key="key").status_code == 400
    monkeypatch.setattr(os, "environ", {"AWS_BEARER_TOKEN_BEDROCK": "key"})
    assert "connections" not in nightcrew_settings()
    os.environ["BEDROCK_BASE_URL"] = "https://bedrock-mantle.us-east-1.api.aws/anthropic"
    conf.connections = nightcrew_settings()["connections"]
    endpoint = choose_model(Choice("default"))
    assert (endpoint.protocol, endpoint.api_key, endpoint.cloud) == ("anthropic", "key", "")


@pytest.mark.parametrize("provider", ["groq", "anthropic"])
@pytest.mark.parametrize("name", ["", "work", "mistral"])
def test_in_the_console_a_provider_and_its_key_are_enough(client, root, provider, name):
    client.force_login(root)
    assert client.post(reverse(ADD), {"provider": provider, "name": name, "key": "key"}).status_code == 302
    endpoint = choose_model(Choice("default"))
    assert (endpoint.connection, endpoint.url) == (name or provider, PRESETS[provider].url)
    assert (endpoint.protocol == "anthropic") == (provider == "anthropic")


def test_the_console_asks_for_a_name_or_a_provider(client, root):
    client.force_login(root)
    assert "Give a name, or choose a provider." in client.post(reverse(ADD), {"key": "key"}).text
