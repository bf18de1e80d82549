"""A list takes so many queries, however long it is."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Conversation, Question, Summary
from jobs.accounting import totals
from jobs.models import Run
from tests.harness.by_hand import finish
from tests.harness.client import V1

QUERIES = {
    "runs/": 5,
    "runs/?conversation=CHAT": 5,
    "runs/?task=t0": 4,
    "conversations/": 3,
    "conversations/CHAT/messages/": 4,
    "conversations/CHAT/events/": 5,
    "questions/": 3,
    "audit/": 3,
    "tasks/": 6,
    "agents/": 2,
    "service-accounts/": 6,
    "tokens/": 2,
    "users/": 4,
    "usage/?by=model": 4,
}


@pytest.fixture
def chat(plain, operator):
    """Three of everything, and the id of a conversation."""
    for n in range(3):
        chat = Conversation.objects.get(pk=plain.post(V1 + "conversations/").json()["id"])
        Summary.objects.create(conversation=chat, covers_to=1, text=f"Summary {n}.")
        plain.post(V1 + "agents/", {"name": f"a{n}"})
        plain.post(V1 + "tokens/")
        plain.post(
            V1 + "tasks/",
            {"name": f"t{n}", "kind": "errand", "triggers": [{"on": "error", "task": "t0"}][:n]},
        )
        plain.post(V1 + "tasks/t0/run/")
        account = {"name": f"s{n}", "members": ["plain"], "permissions": ["jobs.run_on_host"]}
        operator.post(V1 + "service-accounts/", account)
    Conversation.objects.update(summarized_to=1)
    for n in range(3):
        body = {"kind": "errand", "input": {}, "conversation": chat.pk}
        run = Run.objects.get(pk=plain.post(V1 + "runs/", body).json()["id"])
        run.record("tool_call", tool="t", key="k")
        run.record("model_call", model=f"m{n}")
        Question.objects.create(conversation=chat, run=run, expires_at=timezone.now() + timedelta(1))
        finish(run)
        finish(chat.live_turns()[0])
    totals.roll_up()
    return str(chat.pk)


def test_each_list_takes_its_number_of_queries(plain, operator, chat, django_assert_max_num_queries):
    def queries(client, path):
        with django_assert_max_num_queries(50) as captured:
            response = client.get(V1 + path.replace("CHAT", chat))
        assert response.status_code == 200
        assert b'"results":[]' not in response.content
        return len(captured)

    assert {path: queries(plain, path) for path in QUERIES} == QUERIES
    assert queries(operator, "metrics/") == 14


def test_a_list_of_conversations_has_each_ones_summary(plain, chat):
    listed = plain.get(V1 + "conversations/").json()["results"]
    assert [each["summary"] for each in listed] == ["Summary 2.", "Summary 1.", "Summary 0."]
    assert listed[0] == plain.get(f"{V1}conversations/{chat}/").json()
