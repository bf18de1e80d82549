"""Grants in words, and the checks of an agent's grants and tools."""

import pytest
from django.core.exceptions import ValidationError

from agents.catalog import TOOLS
from agents.models import Agent
from agents.models.agent import unknown_tool
from agents.prompts import render
from agents.tools.conditions import in_words
from agents.tools.grants import for_the_model
from agents.tools.toolbox import Toolbox
from jobs.models import Service


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (None, "with any arguments."),
        (
            {"properties": {"path": {"pattern": "^/issues/[0-9]+$"}}},
            'if path looks like "/issues/{number}". Anything else may be given too.',
        ),
        (
            {"properties": {"path": {"pattern": "/a"}}, "additionalProperties": False},
            'if path matches the regular expression "/a". Nothing else may be given.',
        ),
        ({"properties": {"path": {"const": "a\u202e"}}}, 'if path is "a\\u202e". Anything'),
        ({"properties": {"body": {"pattern": "^a$"}}}, "if its arguments fit"),  # any object would
        ({"properties": {"body": {"properties": {"a": {"const": 1}}}}}, "if its arguments fit"),
    ],
)
def test_words_promise_no_more_than_the_schema_checks(schema, words):
    said = in_words({"tool": "http__desk__send", "at_most": 2, "arguments": schema})
    assert said.startswith(f"http__desk__send, up to 2 times a run, {words}")


def test_a_grant_needs_its_tool(user):
    agent = Agent(owner=user, name="a", grants=[{"tool": "run_task", "at_most": 1}])
    with pytest.raises(ValidationError, match="run_task is not among the agent's tools"):
        agent.clean()
    agent.tools = ["run_task"]
    agent.clean()


def test_the_model_is_told_only_of_grants_that_it_can_use():
    agent = Agent(grants=[{"tool": name, "at_most": 1} for name in ("run_task", "change_task")])
    toolbox = Toolbox([TOOLS["run_task"]], [agent])
    told = render("agent", toolbox=toolbox, grants=for_the_model(toolbox), attended=True)
    assert ("- run_task, once a run, with any arguments.\n" in told, "change_task" in told) == (True, False)
    assert for_the_model(Toolbox([TOOLS["run_task"]], [agent, Agent()])) == []


def test_a_misspelt_verb_is_told_the_real_ones_but_not_of_anothers_service(user, root):
    Service.objects.create(name="desk", base_url="https://desk.example", owner=user)
    assert "has: http__desk__get, http__desk__send" in unknown_tool("http__desk__post", user)
    for name in ("http__desk__post", "http__desk__send"):
        assert unknown_tool(name, root) == "No service is named 'desk'."


def test_taking_a_tool_away_takes_its_grants_too(user):
    grants = [{"tool": name, "at_most": 1} for name in ("run_task", "schedule_task")]
    agent = Agent.objects.create(owner=user, name="a", tools=["run_task", "schedule_task"], grants=grants)
    agent.tools = ["schedule_task"]
    agent.clean()
    assert agent.grants == grants[1:]
