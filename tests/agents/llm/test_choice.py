"""Which tools a request has, and what the model is told of the others and of its situation."""

import json
import re

import pytest
from django.contrib.auth.models import Permission

from agents.catalog import TOOLS
from agents.models import Agent, SearchProvider, Skill
from agents.runtime.habits import LOOKED_AT
from agents.schemas import for_model
from agents.tools import choice
from agents.tools.toolbox import COVERED_BY
from jobs.models import Run, Service, Task
from jobs.starting import run_now, start
from tests.harness.model import say, use

WRITE = {"path": "a.txt", "content": "x"}


def told(step):
    return step.requests[0].texts("system")[0]


def size(step):
    return len(json.dumps(step.requests[0].body))


@pytest.fixture
def night(user, scripted, work):
    """Runs one task with these steps, and returns the first."""
    agent = Agent.objects.create(owner=user, name="clerk")
    input = {"agent": agent.name, "prompt": "Work."}
    task = Task.objects.create(owner=user, name="nightly", kind="agent", input=input)

    def night(*steps):
        scripted.script(*(steps := [*steps, say("Done.")]), prompt="Work.")
        run = work(run_now(Task.objects.get(pk=task.pk)))
        assert [each["ok"] for each in run.result["tool_calls"]] == [True] * (len(steps) - 1)
        return steps[0]

    return night


def test_every_tool_of_the_default_agent_is_sent_or_named_in_a_small_request(ask, open_chat, scripted):
    tools = ["*", "schedule_task", "change_task", "run_task", "delete_task", "save_skill"]
    SearchProvider.objects.create(name="searxng", url="https://search.example")
    ask(unattended := say("Hi."), tools=tools)
    open_chat(tools=tools)(scripted.script(chat := say("Hi.")))
    for step in (unattended, chat):
        reachable = {*step.requests[0].tools, *re.findall(r"\w+", told(step))}
        listed = {name for name, tool in TOOLS.items() if tool.in_wildcard or name in tools}
        assert listed - reachable <= {"ask_user", *choice.COMES_AFTER, *COVERED_BY}
        assert (size(step) <= 9000, "web_search" in step.requests[0].tools) == (True, True)
    assert ["remember" in each.requests[0].tools for each in (unattended, chat)] == [False, True]


@pytest.mark.parametrize(
    ("tool", "agent", "task", "more"),
    [
        ("http__shop__get", {}, {}, set()),
        ("http__shop__send", {}, {}, {"await_proposals"}),
        ("http__shop__get", {"sandbox_registries": True}, {}, {"run_command"}),
        ("http__shop__get", {}, {"keep_workspace": True}, {"run_command", *choice.FOR_WORK_ON_FILES}),
        ("git__code__checkout", {}, {}, {"run_command", *choice.FOR_WORK_ON_FILES}),
    ],
)
def test_an_agent_with_services_is_sent_what_its_work_can_use_and_told_of_the_rest(
    night, tool, agent, task, more
):
    Service.objects.create(name="shop", base_url="https://shop.example", everyone=True)
    Service.objects.create(name="code", kind="git", base_url="https://git.example/a/b", everyone=True)
    Agent.objects.filter(name="clerk").update(tools=["*", tool], **agent)
    Task.objects.update(**task)
    first = night(use("search_knowledge", query="await_proposals, delegate"), after := use("list_files"))
    sometimes = {"await_proposals", "run_command", *choice.FOR_WORK_ON_FILES, *choice.FOR_OTHERS_TO_DO}
    sent = set(first.requests[0].tools)
    assert (sent & sometimes, {tool, "read_file", "run_script", "web_fetch"} - sent) == (more, set())
    assert sometimes - sent <= set(re.findall(r"\w+", told(first)))
    assert {"await_proposals", "delegate"} <= set(after.requests[0].tools)


@pytest.mark.parametrize(("covered", "covering"), COVERED_BY.items())
def test_a_tool_is_not_offered_beside_one_that_covers_it(ask, covered, covering):
    ask(alone := say("Hi."), tools=[covered])
    ask(beside := say("Hi."), tools=["*", covered])
    assert [
        [each for each in (covered, covering) if each in step.requests[0].tools] for step in (alone, beside)
    ] == [[covered], [covering]]
    assert covered not in told(beside)


def test_a_tool_that_an_agent_names_is_sent(ask):
    ask(step := say("Hi."), tools=["*", "keep_notes"])
    assert ("keep_notes" in step.requests[0].tools, "keep_notes" in told(step)) == (True, False)


@pytest.mark.parametrize(
    ("query", "loaded", "answer"),
    [
        ("get_run, set_goal", ["get_run", "set_goal"], "You can now call: get_run, set_goal."),
        ("browser_open", list(choice.BROWSER), f"You can now call: {', '.join(choice.BROWSER)}."),
        ("stop_command", ["abort_job"], "You can now call: abort_job."),
        ("write_file", [], "You already have: write_file."),
        ("web_search", [], "Not set up here: web_search."),
        ("aardvark", [], "Nothing was found. Try other words."),
    ],
)
def test_a_name_loads_just_that_tool(ask, query, loaded, answer):
    ask(search := use("search_knowledge", query=query), after := say("Done."))
    assert after.requests[0].tools == search.requests[0].tools + loaded
    assert after.requests[0].texts("tool") == [answer]


def test_key_words_load_tools_unless_they_find_a_skill_which_brings_its_own(user, ask):
    def loaded():
        ask(search := use("search_knowledge", query="draw a diagram"), after := say("Done."))
        return after.requests[0].tools[len(search.requests[0].tools) :], "skills and rules" in told(search)

    tools, is_sent_to_look = loaded()
    assert (tools[0], is_sent_to_look) == ("visual", False)
    Skill.objects.create(owner=user, name="diagrams", description="Draw one", text="So.", tools=["chart"])
    assert loaded() == (["chart"], True)


def test_a_tool_that_can_only_fail_is_not_sent_and_a_call_is_told_why(ask):
    tools = ["web_search", "list_files", "search_knowledge"]
    ask(first := use("web_search", query="tides"), after := use("list_files"), tools=tools)
    assert (first.requests[0].tools, "Not set up here: web_search." in told(first)) == (
        ["list_files", "give_up"],
        True,
    )
    assert "Search is not set up" in after.requests[0].texts("tool")[0]


def test_a_task_is_sent_what_it_has_been_using_and_reaches_the_rest(night):
    nights = [night(use("write_file", **WRITE)) for _ in range(5)]
    assert ["read_file" in each.requests[0].tools for each in nights] == [True] * 3 + [False] * 2
    assert (size(nights[3]) <= 5300, "read_file" in told(nights[3])) == (True, True)
    assert nights[3].requests[0].body == nights[4].requests[0].body
    assert "write_file" in nights[3].requests[0].tools

    assert "list_files" not in night(use("list_files")).requests[0].tools
    later = ["list_files" in night().requests[0].tools for _ in range(LOOKED_AT + 1)]
    assert later == [True] * LOOKED_AT + [False]


@pytest.mark.parametrize("edited", [Agent.objects.filter(name="clerk"), Task.objects.all()])
def test_an_edit_has_a_task_start_afresh(night, edited):
    assert "read_file" not in [night() for _ in range(4)][-1].requests[0].tools
    edited.update(revision=9)
    assert "read_file" in night().requests[0].tools


def test_an_agent_with_few_tools_keeps_them_all(night):
    Agent.objects.filter(name="clerk").update(tools=["list_files", "write_file"])
    first, *_, last = (night() for _ in range(4))
    assert first.requests[0].body == last.requests[0].body


def test_a_maps_later_rows_are_sent_what_the_first_used(user, scripted, work):
    prompt = scripted.script(step := use("write_file", **WRITE), say("Done."))
    work(start("map", {"kind": "agent", "inputs": [{"prompt": prompt}] * 5, "at_once": 1}, principal=user))
    while child := Run.objects.filter(kind="agent", status="queued").first():
        work(child)
    assert [("read_file" in each.tools, "write_file" in each.tools) for each in step.requests] == [
        *[(True, True)] * 3,
        *[(False, True)] * 2,
    ]


@pytest.mark.parametrize(
    ("settings", "is_permitted", "words"),
    [
        ({}, True, "They have no network.\n"),
        ({"sandbox_network": True, "sandbox_registries": True}, False, "They have no network.\n"),
        ({"sandbox_registries": True}, True, "only the usual package registries. Install packages in"),
        ({"sandbox_network": True}, True, "their own output included, and then nothing.\n"),
        ({"sandbox_network": True, "hosts": ["a.example"]}, True, "and then only a.example.\n"),
        ({"hosts": ["a.example", "b.example"]}, True, "open any address on a.example, b.example.\n"),
    ],
)
def test_the_model_is_told_its_network(user, ask, settings, is_permitted, words):
    user.user_permissions.set(Permission.objects.filter(codename="use_sandbox_network")[:is_permitted])
    ask(step := say("Hi."), **settings)
    assert (words in told(step), "in a sandbox with sh" in told(step)) == (True, True)


def test_an_agent_without_commands_hears_nothing_of_them(ask):
    ask(step := say("Hi."), tools=["read_file"])
    assert "Commands" not in told(step)


def test_a_short_schema_keeps_all_that_a_call_depends_on():
    nullable = [{"type": "string", "maxLength": 200}, {"type": "null"}]
    kept = {"title": {"type": "string"}, "must": {"anyOf": nullable}, "skip": {"default": 0}}
    schema = {"title": "T", "additionalProperties": False, "required": ["must"]}
    schema["properties"] = kept | {"may": {"anyOf": nullable, "default": None, "description": "D"}}
    may = {"type": "string", "maxLength": 200, "description": "D"}
    assert for_model(schema) == {"required": ["must"], "properties": kept | {"may": may}}


def test_a_wrong_guess_at_a_tool_that_was_not_sent_is_given_its_signature(ask):
    ask(use("keep_notes", text="x"), last := say("Done."), tools=["*"])
    assert "Call it as keep_notes(notes: array)" in json.dumps(last.requests[0].body)


def test_the_model_is_told_that_a_script_gets_text_as_one_string():
    assert "all else as one string" in TOOLS["run_script"].description
