"""Each request extends the one before, so that a provider's cache hits and signed thinking stays valid."""

import json
from itertools import count, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.conversations.goals import Goal
from agents.models import Connection, Rule, Skill
from tests.harness.model import Refusal, Step, say, use

NUMBERS = count()
ACTS = {
    "notes": lambda n: use("keep_notes", notes=[f"Note {n}"]),
    "no notes": lambda n: use("keep_notes", notes=[]),
    "to-dos": lambda n: use("update_todos", todos=[{"text": f"Item {n}", "status": "doing"}]),
    "skill": lambda n: use("search_knowledge", query=f"release {n}"),
    "tool": lambda n: use("search_knowledge", query=f"write_file {n}"),
    "thought": lambda n: Step(
        "Writing.", [("write_file", {"path": f"{n}", "content": "x"})], reasoning="Hm."
    ),
    "repeat": lambda n: use("no_such_tool"),
}


def as_read(body):
    """The request as the model reads it, block by block. A mark for the cache is no part of that."""
    blocks = [body.get("tools"), body.get("system"), body.get("instructions")]
    for message in body.get("messages") or body["input"]:
        is_anthropic = "system" in body
        blocks += [[message["role"], each] for each in message["content"]] if is_anthropic else [message]
    return [json.dumps(each).replace(', "cache_control": {"type": "ephemeral"}', "") for each in blocks]


def breaks(requests):
    sent = [as_read(each.body) for each in requests]
    return [before[0] != after[0] for before, after in pairwise(sent) if after[: len(before)] != before]


@pytest.mark.parametrize(
    ("protocol", "model"),
    [
        ("chat_completions", "m"),
        ("chat_completions", "anthropic/claude"),
        ("responses", "m"),
        ("anthropic", "m"),
    ],
)
@settings(max_examples=8)
@given(turns=st.lists(st.lists(st.sampled_from(sorted(ACTS)), max_size=3), min_size=2, max_size=3))
def test_every_request_extends_the_one_before(
    user, scripted, at_makers, open_chat, monkeypatch, protocol, model, turns
):
    monkeypatch.setattr("agents.tools.toolbox.SENT_WHOLE", 5)
    Connection.objects.update(protocol=protocol, default_model=model)
    skill, _ = Skill.objects.get_or_create(
        owner=user, name="release", description="A release", text="Tag it."
    )
    talk, scripted.requests = open_chat(limits={"steps": 3}), []
    for acts in turns:
        steps = [ACTS[act](next(NUMBERS)) for act in acts]
        assert talk(scripted.script(*steps, say("Done.", reasoning="So."))).status == "succeeded"
        Skill.objects.filter(pk=skill.pk).update(text=f"Tag it {next(NUMBERS)}.")
    Skill.objects.update(text="Tag it.")
    # Chat Completions has no way to add a tool late, so there the list of tools may change.
    assert set(breaks(scripted.requests)) <= ({True} if protocol == "chat_completions" else set())


@pytest.mark.parametrize("protocol", ["responses", "anthropic"])
def test_a_late_tool_joins_the_others_where_the_server_refuses_it_in_its_place(
    scripted, at_makers, ask, protocol
):
    Connection.objects.update(protocol=protocol)
    refusal = Refusal(400, {"error": {"message": "Invalid value: 'additional_tools', or role 'system'."}})
    after = say("Done.", faults=[refusal])
    assert ask(use("search_knowledge", query="keep_notes"), after).status == "succeeded"
    assert [
        ("keep_notes" in each.tools, '"name": "keep_notes"' in json.dumps(each.body))
        for each in after.requests
    ] == [
        (False, True),
        (True, True),
    ]


def test_the_model_is_told_once_of_what_changes_and_of_what_no_longer_applies(user, scripted, open_chat):
    rule, talk = Rule.objects.create(owner=user, name="fridays", when="A release", text="WAIT"), open_chat()
    talk(scripted.script(use("search_knowledge", query="release"), say("Done.")))
    talk("Again.")
    assert "".join(scripted.requests[-1].texts("user")).count("WAIT") == 1
    rule.delete()
    talk("And again.", goal=Goal(text="It is said.", rounds=1))
    told = scripted.requests[-2].texts("user")[-1]
    assert ("The rule fridays above no longer applies." in told, "It is said." in told) == (True, True)


def test_claude_behind_another_server_gets_marks_for_its_cache(scripted, ask):
    Connection.objects.update(default_model="anthropic/claude-sonnet-5.5")
    ask(use("list_files"), after := say("Done."))
    marked = [each["role"] for each in after.requests[0].messages if "cache_control" in json.dumps(each)]
    assert marked == ["system", "user", "tool"]
