"""Testing an MCP server, its list of tools, and what an agent is told of those that it will not get."""

import sys

import pytest
from django.contrib.auth.models import Permission

from agents.models import Agent
from jobs.models import McpGrant, McpServer, Service
from project.console.routes import address_of
from tests.console.pages import MARKUP, page
from tests.harness.client import V1
from tests.harness.mcp_setup import OURS

LISTED = [{"name": name, "description": MARKUP, "effect": "read"} for name in ("edit", "search")]


@pytest.fixture
def wiki(user):
    return McpServer.objects.create(
        name="wiki",
        url="https://wiki.example/mcp",
        everyone=True,
        listed_tools=LISTED,
        effects={"edit": "mutate"},
    )


def send(client, method, path, **body):
    return getattr(client, method)(V1 + path, body, content_type="application/json")


def test_a_test_lists_the_tools_until_the_server_moves(operator):
    server = McpServer.objects.create(name="own", argv=OURS, effects={"die": "local"})
    assert operator.post(V1 + "mcp-servers/own/test/").json() == {"ok": True, "detail": "It has 8 tools."}
    effects = {
        each["name"]: each["effect"] for each in operator.get(V1 + "mcp-servers/own/tools/").json()["results"]
    }
    assert [effects[name] for name in ("add", "append", "hang", "die")] == [
        "read",
        "mutate",
        "destructive",
        "local",
    ]
    send(operator, "patch", "mcp-servers/own/", argv=[sys.executable, "-c", "exit('No such folder.')"])
    trial = operator.post(V1 + "mcp-servers/own/test/").json()
    assert (trial["ok"], "No such folder." in trial["detail"]) == (False, True)
    server.refresh_from_db()
    assert server.listed_tools is None


def test_only_one_who_may_change_a_server_tests_it(staff, plain, user):
    server = McpServer.objects.create(name="own", argv=OURS, everyone=True)
    for codename in "view_mcpserver", "add_mcpserver", "change_mcpserver":
        user.user_permissions.add(Permission.objects.get(codename=codename))
        answers = plain.post(V1 + "mcp-servers/own/test/"), staff.post(address_of(server, "test"))
        assert [each.status_code for each in answers] == [403, 403]


def test_the_pages_show_a_servers_tools_as_text(client, admin_user, wiki):
    client.force_login(admin_user)
    for address in address_of(wiki), page(Agent, "add"):
        text = client.get(address).text
        assert ("wiki/search" in text, MARKUP in text) == (True, False)


def test_with_oauth_a_list_is_one_users(wiki, user, root):
    wiki.oauth = True
    wiki.save()
    McpGrant.objects.create(server=wiki, user=user, listed_tools=LISTED[:1])
    assert [each["effect"] for each in wiki.tools_for(user)] == ["mutate"]
    assert [wiki.tools_for(root), wiki.tools_for(None)] == [None, None]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("tools", ["wiki/serch"]),
        ("auto_approve", ["wiki/serch"]),
        ("grants", [{"tool": "wiki/serch", "at_most": 1}]),
    ],
)
def test_a_tool_that_the_server_lacks_is_refused(plain, wiki, field, value):
    errors = send(plain, "post", "agents/", name="a", **{"tools": ["wiki/*"], field: value}).json()["errors"]
    assert "no tool named 'serch'. The nearest: search" in errors[field][0]


def test_an_agent_says_which_tools_it_will_not_be_given(staff, plain, user, wiki):
    McpServer.objects.create(name="closed", url="https://closed.example/mcp")
    Service.objects.create(name="shop", kind="http", base_url="https://shop.example")
    tools = ["read_file", "wiki/edit", "wiki/search", "closed/*", "http__shop__get", "web_search"]
    assert send(plain, "post", "agents/", name="a", tools=tools).status_code == 201
    McpServer.objects.filter(pk=wiki.pk).update(listed_tools=LISTED[:1])
    assert send(plain, "patch", "agents/a/", instructions="Changed.").status_code == 200
    found = plain.get(V1 + "agents/a/unavailable-tools/").json()["results"]
    assert {each["tool"]: each["reason"] for each in found} == {
        "wiki/search": "The MCP server wiki has no tool named 'search'. The nearest: edit.",
        "closed/*": f"{user} may not use the MCP server closed.",
        "http__shop__get": f"{user} may not use the service shop.",
        "web_search": "No search provider is set up.",
    }
    assert "No search provider is set up." in staff.get(address_of(Agent.objects.get(name="a"))).text


def test_saving_an_agent_warns_of_a_tool_that_it_will_not_be_given(staff, user):
    typed = {"owner": user.pk, "name": "a", "tools": ["web_search", "read_file"]}
    saved = staff.post(page(Agent, "add"), typed, follow=True)
    warnings = [str(each) for each in saved.context["messages"] if each.level_tag == "warning"]
    assert warnings == ["a will not be given web_search. No search provider is set up."]
