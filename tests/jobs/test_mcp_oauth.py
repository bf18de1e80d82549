"""Connecting by the API, and what runs do with a grant."""

import re
import uuid

import pytest

from tests.harness.client import Client
from tests.harness.mcp_setup import TIME_SERVER, register
from tests.harness.model import say, stall, use
from tests.harness.oauth_server import OAuthServer, connect
from tests.harness.waiting import until


@pytest.fixture
def remote():
    with OAuthServer() as remote:
        yield remote


@pytest.fixture
def name(api, remote):
    return register(api, **remote.fields)


@pytest.fixture
def ada(stack, name, remote):
    connect(stack.plain, name, remote)
    return stack.plain


def call(api, name, tool="whoami"):
    return api.ended(api.start("mcp_tool", server=name, tool=tool))


def status(api, name):
    return api.get(f"mcp-grants/{name}/")["status"]


def refusal(api, path, **body):
    response = api.http.post(path, json=body)
    return response.status_code, response.json()["detail"]


def test_each_user_has_their_own_account_and_tools_and_no_token_is_shown(
    stack, api, ada, model, remote, name
):
    assert status(api, name) == "disconnected"
    assert call(api, name)["error"]["code"] == "not_connected"
    assert connect(api, name, remote, "bob")["status"] == "connected"
    for user, account in [(ada, "ada"), (api, "bob")]:
        step = use(f"mcp__{name}__whoami")
        run = user.ask(model.script(step), agent=user.agent(tools=[f"{name}/*"]))
        assert user.results(run) == [f"{account} with ***"]
        assert [each for each in step.requests[0].tools if "only" in each] == [f"mcp__{name}__only_{account}"]
        assert call(user, name)["result"]["text"] == f"{account} with ***"
    shown = str([api.list("mcp-grants/"), api.get(f"mcp-servers/{name}/"), stack.output()])
    assert [token for token in remote.issued if token in shown] == []


def test_a_rejected_token_is_refreshed_and_the_new_refresh_token_is_kept(ada, remote, name):
    for count in (1, 2):
        remote.access.clear()
        assert (call(ada, name)["result"]["text"], remote.refreshes) == ("ada with ***", count)


def test_a_task_fails_with_the_cause_when_its_grant_has_lapsed_and_works_once_it_is_renewed(
    ada, model, remote, name
):
    step = say("Done.")
    task = ada.task(
        "agent", {"prompt": model.script(step), "agent": ada.agent(tools=[f"{name}/*"])}, retries=3
    )
    assert ada.run_now(task)["status"] == "succeeded"
    remote.end_grants()
    for run in (ada.run_now(task), call(ada, name)):
        assert (run["error"]["code"], run["retries"]) == ("not_connected", 0)
        assert f"{name} has lapsed" in run["error"]["message"]
        assert run["error"]["message"].endswith("/admin/jobs/mcpgrant/")
    assert (len(step.requests), remote.refreshes, status(ada, name)) == (1, 1, "lapsed")
    assert connect(ada, name, remote)["problem"] == ""
    assert ada.run_now(task)["status"] == "succeeded"


@pytest.mark.parametrize("cause", ["lapse", "disconnection"])
def test_a_run_that_loses_its_grant_midway_goes_no_further(ada, model, remote, name, cause):
    first, last = stall(calls=[(f"mcp__{name}__whoami", {})]), say("All is well.")
    run = ada.ask(model.script(first, last), agent=ada.agent(tools=[f"{name}/*"]))
    until(lambda: first.requests)
    remote.end_grants() if cause == "lapse" else ada.send("DELETE", f"mcp-grants/{name}/")
    first.gate.set()
    run = ada.ended(run)
    assert (run["error"]["code"], last.requests, remote.calls) == ("not_connected", [], [])
    assert (len(run["receipt"]["failed"]), run["receipt"]["unknown"]) == (1, [])


def test_a_chat_goes_on_and_its_model_is_told(api, model, name):
    step = use(f"mcp__{name}__whoami")
    turn = api.ended(api.say(api.chat(api.agent(tools=[f"{name}/*"])), model.script(step)))
    assert turn["status"] == "succeeded"
    assert "has not connected" in api.events(turn["id"], "warning")[0]["data"]["text"]
    assert "has not connected" in api.results(turn["id"])[0]


def test_an_outage_of_the_token_endpoint_is_no_lapse(ada, remote, name):
    remote.access.clear()
    remote.outage = 503
    error = call(ada, name)["error"]
    assert (error["code"], "HTTP 503" in error["message"], status(ada, name)) == ("mcp", True, "connected")
    assert ada.ended(ada.ask("Hello.", agent=ada.agent(tools=[f"{name}/*"])))["error"]["code"] == "mcp"
    remote.outage = None
    until(lambda: call(ada, name)["status"] == "succeeded")
    assert remote.refreshes == 1


def test_a_scope_that_a_call_lacked_is_asked_for_next_time(ada, remote, name):
    assert "lacks a scope" in call(ada, name, "write")["error"]["message"]
    assert (call(ada, name)["status"], status(ada, name)) == ("succeeded", "lapsed")
    connect(ada, name, remote)
    assert (call(ada, name, "write")["status"], status(ada, name)) == ("succeeded", "connected")


def test_disconnecting_revokes_the_grant(ada, remote, name):
    ada.send("DELETE", f"mcp-grants/{name}/")
    assert (remote.revoked, status(ada, name)) == (remote.issued[-1:], "disconnected")
    assert ada.http.delete(f"mcp-grants/{name}/").status_code == 404


def test_a_service_account_has_a_grant_of_its_own(stack, api, remote, name):
    account = stack.account()
    connect(api, name, remote, "bob")
    task = api.task("mcp_tool", {"server": name, "tool": "whoami"}, run_as=account)
    assert f"{account} has not connected" in api.run_now(task)["error"]["message"]
    assert stack.plain.http.post(f"mcp-grants/{name}/connect/?owner={account}").status_code == 404
    connect(api, name, remote, "robot", f"?owner={account}")
    assert api.run_now(task)["result"]["text"] == "robot with ***"


def test_only_the_token_that_started_it_can_finish(stack, api, remote, name):
    url, path = remote.consent(api.post(f"mcp-grants/{name}/connect/")["url"]), f"mcp-grants/{name}/callback/"
    assert "unknown or expired" in refusal(stack.plain, path, url=url)[1]
    assert (
        "different browser session"
        in refusal(Client(stack.url, api.post("tokens/")["secret"]), path, url=url)[1]
    )
    assert [refusal(api, path, url=each)[0] for each in ("nonsense", "http://[", "")] == [409, 409, 400]
    assert remote.issued == []
    assert api.post(path, url=url)["status"] == "connected"


def test_a_server_is_hidden_from_those_who_may_not_use_it(stack, api, ada, remote, name):
    api.patch(f"mcp-servers/{name}/", everyone=False)
    assert refusal(ada, f"mcp-grants/{name}/connect/")[0] == 403
    ada.send("DELETE", f"mcp-grants/{name}/")
    assert name not in [each["server"] for each in ada.list("mcp-grants/")]
    assert refusal(ada, f"mcp-grants/{name}/connect/")[0] == 404


def test_a_client_can_be_registered_by_hand_from_what_the_refusal_says(api, remote, name):
    remote.registers, remote.clients = False, {"ours": (secret := uuid.uuid4().hex)}
    code, advice = refusal(api, f"mcp-grants/{name}/connect/")
    server = api.patch(f"mcp-servers/{name}/", issuer=remote.url, client_id="ours", client_secret=secret)
    assert (code, server["redirect_uri"] in advice.split(), advice.split()[-1]) == (409, True, remote.url)
    connect(api, name, remote)
    remote.access.clear()
    assert (call(api, name)["status"], secret in str(server)) == ("succeeded", False)


@pytest.mark.parametrize(("tenant", "published"), [("/tenant", "{}"), ("", "https://app.example/oauth/all")])
def test_an_issuer_that_goes_by_another_name_is_pinned_from_what_the_refusal_says(
    api, remote, name, tenant, published
):
    remote.tenant = tenant
    remote.published = remote.iss = published.format(remote.url)
    advice = refusal(api, f"mcp-grants/{name}/connect/")[1]
    issuer, published = re.findall(r"'(http.*?)'", advice)
    assert "published_issuer" in advice
    api.patch(f"mcp-servers/{name}/", issuer=issuer, published_issuer=published)
    connect(api, name, remote)
    remote.access.clear()
    assert (call(api, name)["status"], remote.refreshes) == ("succeeded", 1)


def test_a_test_uses_the_testers_own_account(api, ada, remote, name):
    assert "has not connected" in api.post(f"mcp-servers/{name}/test/")["detail"]
    connect(api, name, remote, "bob")
    assert api.post(f"mcp-servers/{name}/test/") == {"ok": True, "detail": "It has 3 tools."}
    assert [each["name"] for each in api.list(f"mcp-servers/{name}/tools/")] == [
        "only_bob",
        "whoami",
        "write",
    ]


def test_a_pin_lets_no_other_issuer_pass(api, remote, name):
    remote.published, remote.iss = "https://a.example", "https://b.example"
    api.patch(f"mcp-servers/{name}/", issuer=remote.url, published_issuer=remote.iss)
    assert "different issuer" in refusal(api, f"mcp-grants/{name}/connect/")[1]
    api.patch(f"mcp-servers/{name}/", published_issuer=remote.published)
    back = remote.consent(api.post(f"mcp-grants/{name}/connect/")["url"])
    assert "iss is not" in refusal(api, f"mcp-grants/{name}/callback/", url=back)[1]
    assert remote.issued == []


def test_grants_do_not_follow_a_server_to_another_address(api, ada, remote, name):
    api.patch(f"mcp-servers/{name}/", timeout=5)
    assert status(ada, name) == "connected"
    api.patch(f"mcp-servers/{name}/", url=f"{remote.url}/other")
    assert status(ada, name) == "disconnected"


def test_an_authorization_server_at_a_private_address_is_reached_only_if_an_operator_names_it(
    api, remote, name
):
    with OAuthServer() as other:
        remote.issuer = other.url
        assert "not listed in NIGHTCREW_PRIVATE_HOSTS" in refusal(api, f"mcp-grants/{name}/connect/")[1]
        assert other.paths == []
        api.patch(f"mcp-servers/{name}/", issuer=other.url)
        assert api.post(f"mcp-grants/{name}/connect/")["url"].startswith(f"{other.url}/authorize?")


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"url": "", "argv": TIME_SERVER}, "oauth"),
        ({"client_id": "ours"}, "issuer"),
        ({"published_issuer": "https://a.example"}, "issuer"),
        ({"client_secret": "lonely"}, "client_id"),
        ({"issuer": "tracker.example"}, "issuer"),
        ({"scopes": 'a "b"'}, "scopes"),
    ],
)
def test_settings_that_cannot_work_are_refused(api, fields, fault):
    body = {"name": "unworkable", "url": "https://tracker.example/mcp", "oauth": True} | fields
    assert list(api.http.post("mcp-servers/", json=body).json()["errors"]) == [fault]
