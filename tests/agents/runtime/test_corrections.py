"""A person corrects a call, and what runs is what they last saw."""

from dataclasses import replace
from unittest import mock

import pytest

from agents.catalog import VERBS
from agents.conversations import questions, turns
from agents.models import Agent, Conversation, Question
from agents.models.audit import AuditedCall
from agents.runtime import tool_calls
from jobs.models import Service
from jobs.runs import lifecycle
from project.models.tokens import Token
from tests.harness.by_hand import latest
from tests.harness.client import V1
from tests.harness.model import Step, say
from tests.harness.nights import fresh, states
from tests.project.bearing import bearing

WEDNESDAY = {"method": "POST", "path": "/notes", "body": {"day": "Wednesday"}}


@pytest.fixture
def post(user):
    client = bearing(Token(user=user, scopes=["approve"]).issue())
    return lambda path, **body: client.post(f"{V1}questions/{path}/", body)


@pytest.fixture
def proposal(desk):
    step = Step("The pier is free then.", desk.post("/notes", day="Tuesday").calls)
    return desk.night(step, say("Proposed.")).questions.get()


def test_the_corrected_call_is_carried_out_and_the_audit_keeps_both(desk, proposal, post):
    seen = post(f"{proposal.pk}/preview", arguments=WEDNESDAY).json()
    assert ("Wednesday" in seen["preview"]["body"], fresh(proposal).text) == (True, proposal.text)
    answered = post(f"{proposal.pk}/answer", approve=True, arguments=WEDNESDAY, digest=seen["digest"]).json()
    assert (answered["why"], answered["correction"]) == ("The pier is free then.", WEDNESDAY)
    assert (answered["text"], answered["outcome"]["state"]) == (seen["text"], "approved")
    assert (desk.carry_out(), desk.bodies) == (["/notes"], [{"day": "Wednesday"}])
    proposed, made = AuditedCall.objects.order_by("pk")
    assert [each.data["arguments"]["body"]["day"] for each in (proposed, made)] == ["Tuesday", "Wednesday"]
    assert made.approval["correction"] == WEDNESDAY


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"approve": True, "arguments": WEDNESDAY | {"path": "/../admin"}}, "arguments"),
        ({"approve": True, "arguments": WEDNESDAY | {"method": "DELETE"}}, "arguments"),
        ({"approve": True, "arguments": {}}, "arguments"),
        ({"approve": True, "arguments": []}, "arguments"),
        ({"approve": False, "arguments": WEDNESDAY}, "arguments"),
        ({"approve": True, "text": "Say Wednesday"}, "text"),
    ],
)
def test_a_bad_correction_leaves_it_open(proposal, post, body, field):
    answer = post(f"{proposal.pk}/answer", **body)
    assert (answer.status_code, list(answer.json()["errors"]), states(proposal)) == (
        400,
        [field],
        ["waiting"],
    )


def test_a_fixed_argument_cannot_be_corrected(proposal, post):
    send = VERBS["http"]["send"]
    with mock.patch.dict(VERBS["http"], send=replace(send, tool=replace(send.tool, fixed=["path"]))):
        moved = post(f"{proposal.pk}/answer", approve=True, arguments=WEDNESDAY | {"path": "/other"})
        assert "path cannot be corrected" in moved.text
        assert post(f"{proposal.pk}/answer", approve=True, arguments=WEDNESDAY).json()["fixed"] == ["path"]


def test_the_models_own_arguments_are_no_correction(desk, proposal, post):
    same = proposal.arguments | {"method": "post"}
    assert post(f"{proposal.pk}/answer", approve=True, arguments=same).json()["correction"] is None
    assert desk.carry_out() == ["/notes"]


@pytest.mark.parametrize("change", ["address", "rights", "preview"])
def test_a_correction_approves_nothing_that_the_person_has_not_seen(desk, proposal, post, change):
    more = {}
    if change == "address":
        Service.objects.update(base_url=f"{desk.tracker.url}/elsewhere")
    elif change == "rights":
        Agent.objects.filter(name="clerk").update(tools=desk.tracker.tools[:1])
    else:
        more = {"digest": post(f"{proposal.pk}/preview", arguments=proposal.arguments).json()["digest"]}
    answer = post(f"{proposal.pk}/answer", approve=True, arguments=WEDNESDAY, **more)
    assert (answer.status_code, states(proposal)) == (409, ["waiting"])


def test_several_are_answered_by_rest(desk, post):
    ids = [str(each.pk) for each in desk.propose(desk.post("/a"), desk.post("/b"))]
    assert post("answer", ids=[*ids, str(desk.task.pk)], approve=True).status_code == 404
    assert post("answer", ids=ids, approve=True, text="But later").status_code == 400
    refused = post("answer", ids=ids[::-1], approve=False, text="Not now.").json()["results"]
    assert [(each["id"], each["outcome"]["detail"]) for each in refused] == [(id, "Not now.") for id in ids]
    assert post("answer", ids=ids, approve=True).status_code == 409


@pytest.fixture
def asked(desk, user):
    """A chat's turn that waits for an approval, and the step after that."""
    chat, after = Conversation.objects.create(owner=user, agent=desk.agent), say("Done.")
    turn = turns.say(chat, desk.model.script(desk.post("/notes", day="Tuesday"), after)).run
    return desk.work(turn), after


def test_a_call_in_a_chat_is_corrected_and_the_model_is_told(desk, asked):
    turn, after = asked
    questions.answer(turn.questions.get(), "ann", approve=True, arguments=WEDNESDAY)
    assert (desk.work(turn).status, desk.bodies) == ("succeeded", [{"day": "Wednesday"}])
    assert "Wednesday" in after.requests[0].texts("tool")[0]
    call = AuditedCall.objects.get()
    assert (call.data["arguments"]["body"], call.approval["correction"]) == ({"day": "Tuesday"}, WEDNESDAY)


def test_a_correction_that_comes_while_the_call_is_judged_is_the_one_that_runs(desk, asked, monkeypatch):
    (turn, _), settle = asked, tool_calls.settle

    def answered_meanwhile(*given):
        for question in Question.objects.open():
            questions.answer(question, "ann", approve=True, arguments=WEDNESDAY)
        return settle(*given)

    monkeypatch.setattr(tool_calls, "settle", answered_meanwhile)
    lifecycle.wake(turn)
    desk.work(turn)
    assert (latest(turn).status, desk.bodies) == ("succeeded", [{"day": "Wednesday"}])
