"""A superuser's run has all their permissions, and only their own things."""

from types import SimpleNamespace

import pytest

from agents.models import Agent
from agents.tools.registry import Call, ToolError
from jobs.models import Run, Task
from project.tools.routes import request
from tests.harness.by_hand import chat_of, queue, token_of
from tests.project.bearing import bearing

V1 = "/api/v1/"


@pytest.fixture
def own(root):
    return queue(root)


@pytest.fixture
def call(own):
    return Call(SimpleNamespace(run=own), None, "key", None, 1000)


@pytest.mark.parametrize("route", ["run-detail", "run-events", "run-log", "run-traffic", "run-context"])
def test_its_tools_read_its_own_runs_and_not_anothers(call, own, user, route):
    request(call, "GET", route, pk=own.pk)
    with pytest.raises(ToolError, match="No Run matches"):
        request(call, "GET", route, pk=queue(user).pk)


def test_its_tools_list_nothing_of_anothers(call, own, user):
    queue(user), chat_of(user), Task.objects.create(owner=user, name="theirs", kind="errand", input={})
    assert [run["id"] for run in request(call, "GET", "run-list")["results"]] == [str(own.pk)]
    assert request(call, "GET", "conversation-list")["results"] == []
    with pytest.raises(ToolError, match="No such owner"):
        request(call, "GET", "task-list", {"owner": user.username})


def test_a_plugins_tool_is_given_a_principal_with_the_same_reach(call, own, user):
    queue(user), Agent.objects.create(owner=user, name="theirs")
    assert list(Run.objects.visible_to(call.principal)) == [own]
    assert not Agent.objects.visible_to(call.principal).filter(name="theirs").exists()
    assert call.principal.has_perm("jobs.run_on_host")


def test_its_token_keeps_the_permissions_and_loses_the_reach(own, user, operator):
    script, theirs = bearing(token_of(own)), f"{V1}runs/{queue(user).pk}/"
    assert (script.get(theirs).status_code, operator.get(theirs).status_code) == (404, 200)
    assert script.get(f"{V1}secrets/?owner={user}").status_code == 404
    assert script.get(f"{V1}mcp-servers/").status_code == 200
