"""The grants that answers suggest."""

import random
import uuid
from datetime import timedelta

import jsonschema
import pytest
from django.utils import timezone

from agents.models import Agent, Conversation, Question
from agents.tools.shapes import narrowest
from agents.tools.suggestions import suggestions_for
from jobs.models import Run, Service
from tests.harness.model import use

SEND = "http__desk__send"


def label(number, name="bug"):
    return {"method": "POST", "path": f"/issues/{number}/labels", "body": {"name": name}}


def covers(found, call):
    return any(
        jsonschema.Draft202012Validator(each.conditions.schema).is_valid(call)
        and set(each.conditions.schema.get("properties", ())) <= set(call)
        for each in found
    )


def answer(agent, user, calls, approved=True, within=(), subject="", **fields):
    """Store one run's answered proposals."""
    chat = Conversation.objects.create(owner=user, agent=agent)
    input = {"agent": agent.name, "prompt": "Go.", "within": list(within)}
    run = Run.objects.create(kind="agent", principal=user, input=input, guard=uuid.uuid4(), subject=subject)
    same = {"conversation": chat, "run": run, "kind": "proposal", "tool": SEND, "effect": "mutate"}
    same |= {"approved": approved, "answered_at": timezone.now(), "expires_at": timezone.now() + timedelta(1)}
    Question.objects.bulk_create(
        Question(key=str(at), arguments=each, **same | fields) for at, each in enumerate(calls)
    )


@pytest.fixture
def clerk(user):
    Service.objects.create(name="desk", base_url="https://desk.example/api", everyone=True)
    return Agent.objects.create(owner=user, name="clerk", tools=[SEND])


def test_only_a_records_number_varies_and_labels_that_recur_are_listed():
    calls = [label(n, name) for n, name in enumerate(["bug", "bug", "bug", "idea", "idea"])]
    (found,) = narrowest(SEND, [each | {"path": f"/projects/4{each['path']}"} for each in calls], [])
    assert list(map(str, found.conditions.each)) == [
        'body.name is one of "bug", "idea"',
        'method is "POST"',
        'path looks like "/projects/4/issues/{number}/labels"',
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda who: {"to": [who]},
        lambda who: {"x": who},
        lambda who: {"subject": who},
        lambda who: {"body": {"envelope": {"rcpt": [{"text": who}]}}},
        lambda who: {"to": {"text": f"Mr {who}"}},
        lambda who: {"body": f'{{"to": "{who}"}}'},
        lambda who: {"body": f"To: {who}"},
        lambda who: {"text": f"See https://{who}.example/a"},
        lambda who: {"text": f"See {who}.example"},
        lambda who: {"text": f"Ask @{who}"},
        lambda who: {"user_id": len(who)},
        lambda who: {"id": who},
        lambda who: {"path": f"/users/{len(who)}/notes"},
        lambda who: {"path": f"/orders/{len(who)}/send"},
        lambda who: {"path": f"/issues/{len(who)}?to={who}"},
    ],
)
@pytest.mark.parametrize("tool", [SEND, "mail__own__reply", "chat/post"])
def test_no_recipient_or_host_is_left_free(tool, call):
    found = narrowest(tool, [call(who) for who in ["a", "bo", "cyd", "dana", "emile", "fergus"] * 2], [])
    assert (covers(found, call("bo")), covers(found, call("a_stranger"))) == (True, False)


def test_text_may_vary_but_gains_no_address_and_the_call_no_key():
    mail = {"to": ["ann@example.com"], "subject": "Report", "body": "All is well."}
    found = narrowest("mail__own__send", [mail | {"body": f"We sold {n}."} for n in range(4)], [])
    others = [{"bcc": ["x"]}, {"to": [*mail["to"], "x"]}, {"body": "See x.example"}, {"body": "a " * 200}]
    assert [covers(found, mail | each) for each in [{}, *others]] == [True, False, False, False, False]


def test_no_refusal_is_covered_and_each_count_is_true():
    chance, suggested = random.Random(1), 0

    def call():
        text = chance.choice(
            ["No", "Thank you", f"Part {chance.randrange(9)}", "a@b", 1, 1.0, True, {}, None]
        )
        path = f"/issues/{chance.randrange(6)}/{chance.choice(['a', 'b'])}"
        return {"path": path, "body": {"text": text}} | chance.choice([{}, {}, {"cc": "x"}])

    for _ in range(40):
        good, bad = [call() for _ in range(50)], [call() for _ in range(chance.randrange(5))]
        found = narrowest(SEND, good, bad)
        assert not any(covers(found, each) for each in bad)
        assert sum(len(each.covered) for each in found) == sum(covers(found, each) for each in good)
        suggested += len(found)
    assert suggested > 40


def test_the_count_is_the_busiest_runs_and_calls_are_read_as_the_gate_reads_them(clerk, user):
    answer(clerk, user, map(label, range(3)))
    answer(clerk, user, [label(7) | {"method": "post", "path": "https://desk.example/api/issues/7/labels"}])
    answer(clerk, user, [label(8, "spam")], approved=False)
    (found,) = suggestions_for(clerk, user)
    assert (found.grant["at_most"], found.approved, found.refused) == (3, 4, 1)
    answer(clerk, user, [label(9) | {"method": "post", "body": '{"name": "bug"}'}], approved=False)
    assert suggestions_for(clerk, user) == []


def test_a_corrected_call_counts_against(clerk, user):
    answer(clerk, user, map(label, range(3)))
    answer(clerk, user, [label(9)], correction=label(9, "idea"))
    assert suggestions_for(clerk, user) == []


def test_nobody_learns_from_anothers_work_or_from_a_customers(clerk, user, root):
    clerk.owner = None
    clerk.save()
    answer(clerk, user, map(label, range(3)))
    answer(clerk, root, map(label, range(3)), subject="customer")
    assert (len(suggestions_for(clerk, user)), suggestions_for(clerk, root)) == (1, [])


def test_a_delegates_calls_count_for_the_agents_above_it(clerk, user):
    chief, other = (Agent.objects.create(owner=user, name=name, tools=[SEND]) for name in ("chief", "other"))
    answer(clerk, user, map(label, range(3)), within=["chief"])
    assert [len(suggestions_for(each, user)) for each in (clerk, chief, other)] == [1, 1, 0]


def test_nothing_is_suggested_that_is_granted_or_could_not_be(clerk, user):
    answer(clerk, user, [*map(label, range(3)), *[{"method": "PUT", "path": "/flag"}] * 3])
    clerk.grants = [
        {"tool": SEND, "at_most": 1, "arguments": {"properties": {"path": {"pattern": "labels"}}}}
    ]
    assert ["/flag" in each.words for each in suggestions_for(clerk, user)] == [True]
    clerk.tools = []
    assert suggestions_for(clerk, user) == []


def test_a_suggestion_from_real_answers_lets_the_next_run_act(api, model, tracker):
    agent = api.agent(tools=tracker.tools)
    run = api.ended(api.ask(model.script(*map(tracker.label, range(3))), agent=agent))
    for each in api.list("questions/", run=run["id"]):
        api.post(f"questions/{each['id']}/answer/", approve=True)
    (found,) = api.list(f"agents/{agent}/suggested-grants/")
    assert api.patch(f"agents/{agent}/", grants=[found["grant"]])["grants_in_words"] == [found["words"]]
    other = use(
        tracker.tools[1], method="POST", path="/issues/78/labels", body={"labels": ["bug"], "cc": "x"}
    )
    api.ended(api.ask(model.script(tracker.label(77), other), agent=agent))
    assert [each for each in tracker.changes if "/7" in each] == ["POST /api/issues/77/labels"]
    assert api.list(f"agents/{agent}/suggested-grants/") == []
