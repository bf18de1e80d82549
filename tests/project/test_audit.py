"""The audit's filters find the same calls in the API and the console, and use indexes."""

import secrets

import pytest
from django.db import connection

from agents.models import Agent, Assignment, AuditedCall, Conversation
from agents.models.audit import CALLED_TOOLS, INDEXED_LENGTH, of_effect, of_tool
from agents.tools.mcp import name_of
from jobs.models import Event, Run
from tests.console.pages import page
from tests.harness.by_hand import queue
from tests.harness.client import V1

LONG = secrets.token_hex(5000)


@pytest.fixture
def calls(user, root):
    made = [
        (user, "read_file", "read"),
        (user, "write_file", "local"),
        (root, "read_file", "read"),
        (root, "delete_task", "destructive"),
        (root, "123", None),
        (root, LONG, None),
        (root, LONG + "x", None),
    ]
    return [
        queue(who).record("tool_call", tool=tool, effect=effect, key="k").pk for who, tool, effect in made
    ]


def test_the_api_filters_by_tool_effect_and_principal(calls, operator, plain, user):
    def found(client=operator, **query):
        return [calls.index(each["id"]) for each in client.get(V1 + "audit/", query).json()["results"]]

    assert [found(tool="read_file"), found(plain, tool="read_file"), found(tool="read")] == [[2, 0], [0], []]
    assert [found(tool="123"), found(tool=LONG), found(tool=LONG[:INDEXED_LENGTH])] == [[4], [5], []]
    assert [found(effect="local"), found(tool="read_file", effect="local")] == [[1], []]
    assert [found(principal=user.username), found(principal="nobody")] == [[1, 0], []]


def test_the_console_filters_and_searches(calls, client, admin_user, user):
    def found(**query):
        listed = client.get(page(AuditedCall, "changelist"), query).context["cl"].result_list
        assert listed.query.is_sliced
        return [calls.index(each.pk) for each in listed]

    client.force_login(admin_user)
    assert [found(tool="read_file"), found(effect="destructive")] == [[2, 0], [3]]
    assert [found(q="FILE"), found(q=user.username.upper()), found(q="nothing")] == [[2, 1, 0], [1, 0], []]
    assert found(q=f'{user.username} "read"') == [0]


@pytest.fixture
def found(client, admin_user, operator):
    """The ids of the calls that the API and the console both find."""

    def found(**query):
        listed = client.get(page(AuditedCall, "changelist"), query).context["cl"].result_list
        asked = {"tool" if name in ("mcp", "q") else name: value for name, value in query.items()}
        ids = [each["id"] for each in operator.get(V1 + "audit/", asked).json()["results"]]
        assert [each.pk for each in listed] == ids
        return ids[::-1]

    client.force_login(admin_user)
    return found


def test_calls_are_found_by_user(calls, found, user):
    assert [found(principal=user.username), found(principal="nobody")] == [calls[:2], []]


def test_calls_are_found_by_mcp_server_and_tool(found, user):
    references = ["wiki/search", "wiki/page.get", "wiki2/search", "wiki.eu/search", "wiki2/page.get"]
    run = queue(user)
    ids = [run.record("tool_call", tool=name_of(each), key="k").pk for each in references]
    assert [found(mcp=each) for each in references] == [[each] for each in ids]
    assert [found(mcp="wiki/*"), found(tool="wiki.eu/*"), found(mcp="wik/*")] == [ids[:2], [ids[3]], []]
    assert found(q="wiki/search") == ids[:1]


def test_an_agents_calls_include_its_sub_agents_and_its_approved_proposals(found, operator, user):
    def call(assigned=None, **columns):
        run = queue(user)
        Run.objects.filter(pk=run.pk).update(**columns)
        if assigned:
            Assignment.objects.create(run=run, **assigned)
        return run.record("tool_call", tool="t", key="k").pk

    agents = [Agent.objects.create(owner=user, name=name) for name in ("clerk", "scout")]
    clerks, scouts, nobodys = (
        Conversation.objects.create(owner=user, agent=each) for each in [*agents, None]
    )
    made = {
        call({"speaks_in": clerks}): "clerk",
        call({"speaks_in": nobodys, "steers": clerks}): "clerk",
        call({"speaks_in": scouts, "steers": clerks}): "scout",
        call({"steers": clerks}, kind="action", input={"agent": "scout"}): "scout",
        call(kind="action", input={}): "default",
        call(): None,
    }
    assert {each["id"]: each["agent"] for each in operator.get(V1 + "audit/").json()["results"]} == made
    for name in "clerk", "scout", "default", "nobody":
        assert found(agent=name) == [id for id, agent in made.items() if agent == name]


def test_the_consoles_pages_are_newest_first(client, admin_user, user):
    run = queue(user)
    made = [run.record("tool_call", tool="t", key="k").pk for _ in range(60)]
    client.force_login(admin_user)
    lists = (client.get(page(AuditedCall, "changelist"), {"p": number}).context["cl"] for number in (1, 2))
    assert [call.pk for each in lists for call in each.result_list] == made[::-1]


@pytest.mark.postgresql
def test_each_filter_has_its_index(user):
    run, data = queue(user), {"tool": "read_file", "effect": "read"}
    Event.objects.bulk_create(Event(run=run, type="tool_call", data=data) for _ in range(5000))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE jobs_event")
        cursor.execute(f"EXPLAIN ANALYZE {CALLED_TOOLS}", {"length": INDEXED_LENGTH})
        plan = "\n".join(line for (line,) in cursor)
    assert "event_of_tool" in plan
    for index, condition in {
        "event_of_tool": of_tool("rare"),
        "event_of_effect": of_effect("local"),
        "event_of_tool_and_effect": of_tool("read_file") & of_effect("local"),
    }.items():
        assert index in AuditedCall.objects.filter(condition).order_by("-pk")[:10].explain()
