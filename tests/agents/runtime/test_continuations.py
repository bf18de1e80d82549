"""An agent that awaits its proposals is woken once, with all of their outcomes."""

from datetime import timedelta
from unittest import mock

import pytest
from aiohttp import web
from django.utils import timezone

from agents.conversations import questions, turns
from agents.models import Conversation, Message, Question
from agents.runtime import continuations
from jobs.accounting.totals import roll_up
from jobs.conf import conf
from jobs.models import Budget, Run, Task
from jobs.outcomes import Fenced
from jobs.runs import exposure, lifecycle
from jobs.starting import start
from jobs.tasks.ticks import start_ticks
from project.upkeep.maintenance import prune
from tests.harness.by_hand import end_wait, latest
from tests.harness.model import say, use, use_all
from tests.harness.nights import in_turn

AWAIT = use("await_proposals")


def awaiting(desk, *calls, then=(), **fields):
    """Play a night that awaits these calls. Return its run, its proposals and the step that is woken."""
    later = [*then, say("Finished.")]
    run = desk.night(use_all(*calls, AWAIT), say("Proposed."), *later, **fields)
    desk.carry_out()
    return run, list(run.questions.order_by("created_at")), later[0]


def waiter():
    return Run.objects.filter(kind="await_proposals").latest("created_at")


def continued():
    return Run.objects.filter(kind="agent", started_by="steer")


def steer_in(step):
    (request,) = step.requests
    return request.texts("user")[-1]


def test_it_goes_on_as_a_run_of_its_task_with_every_outcome(desk):
    desk.tracker.answers["/api/tickets"] = lambda _: web.json_response({"id": "T-4711"})
    run, (ticket, mail, note), woken = awaiting(desk, *map(desk.post, ["/tickets", "/mails", "/notes"]))
    questions.answer(ticket, "ann", approve=True)
    questions.answer(mail, "ann", "Too soon.")
    desk.carry_out()
    assert (run.status, waiter().status, woken.requests) == ("succeeded", "waiting", [])
    questions.answer(note, "ann", approve=True, arguments=note.arguments | {"body": {"day": "Friday"}})
    desk.carry_out()
    again = continued().get()
    assert [word in steer_in(woken) for word in ("T-4711", "Too soon.", "Friday")] == [True] * 3
    assert (again.task, again.result["text"], waiter().result) == (
        desk.task,
        "Finished.",
        {"run": str(again.pk)},
    )
    assert (exposure.mark_of(run.pk), exposure.mark_of(again.pk)["by"]) == (
        None,
        f"the service {desk.tracker.name}",
    )
    assert Budget.objects.get(pk=run.pk).tokens == sum(
        each.input_tokens + each.output_tokens for each in (run, again)
    )


def test_it_has_only_what_is_left_of_its_grants(desk):
    desk.agent.grants = [desk.tracker.grant(2)]
    desk.agent.save()
    then = [use_all(desk.post("/b"), desk.post("/c"))]
    _, proposals, _ = awaiting(desk, desk.post("/a"), desk.tracker.remove(1), then=then)
    questions.answer_all(proposals, "ann", approve=True)
    assert desk.carry_out() == ["/a", "/issues/1", "/b"]
    assert continued().get().questions.get().arguments["path"] == "/c"


def test_expiry_wakes_it(desk):
    _, (proposal,), woken = awaiting(desk, desk.post("/a"))
    assert waiter().wake_at == proposal.expires_at
    Question.objects.update(expires_at=timezone.now())
    end_wait(waiter())
    desk.carry_out()
    assert "It expired" in steer_in(woken)


def test_it_waits_for_the_answer_to_a_held_proposal(desk):
    desk.tracker.answers["/api/a"] = in_turn(422)
    _, proposals, woken = awaiting(desk, desk.post("/a"), desk.post("/b"))
    questions.answer_all(proposals, "ann", approve=True)
    desk.carry_out()
    assert (woken.requests, waiter().status) == ([], "waiting")
    questions.answer(proposals[1], "ann")
    desk.carry_out()
    assert "HTTP 422" in steer_in(woken)


def test_it_is_woken_once_although_its_waiters_worker_dies(desk):
    _, (proposal,), woken = awaiting(desk, desk.post("/a"))
    questions.answer(proposal, "ann")
    with mock.patch("jobs.worker.executor.execution.succeed", side_effect=Fenced), pytest.raises(Fenced):
        desk.work(waiter())
    lifecycle.take_over(waiter())
    desk.carry_out()
    assert (waiter().status, continued().count(), len(woken.requests)) == ("succeeded", 1, 1)


def test_it_blocks_no_tick(desk):
    awaiting(desk, desk.post("/a"))
    start_ticks(desk.task, [timezone.now()])
    assert desk.work(desk.task.runs.get(started_by="tick")).status == "succeeded"


def test_the_rounds_are_bounded(desk, monkeypatch):
    monkeypatch.setattr(continuations, "MAX_ROUNDS", 1)
    then = [use_all(desk.post("/b"), AWAIT), told := say("That is all.")]
    awaiting(desk, desk.post("/a"), then=then)
    for _ in range(2):
        questions.answer(Question.objects.open().get(), "ann")
        desk.carry_out()
    assert ("which is the most" in told.requests[0].texts("tool")[-1], continued().count()) == (True, 1)


def test_it_awaits_its_delegates_proposals_without_a_task(desk, user):
    errand = use("delegate", prompt=desk.model.script(desk.post("/a"), say("Proposed.")))
    prompt = desk.model.script(use_all(errand, AWAIT), *(say("Waiting.") for _ in range(3)))
    start("agent", {"agent": "clerk", "prompt": prompt}, principal=user)
    desk.carry_out()
    questions.answer(Question.objects.get(), "ann", "Not that.")
    desk.carry_out()
    assert (continued().get().status, "Not that." in waiter().steer.text) == ("succeeded", True)


def test_it_awaits_an_earlier_nights_proposal_that_it_has_repeated(desk):
    (proposal,) = desk.propose(desk.post("/a"))
    *_, woken = awaiting(desk, desk.post("/a"))
    questions.answer(proposal, "ann", approve=True)
    desk.carry_out()
    assert "and done" in steer_in(woken)


def test_a_task_that_continues_one_conversation_goes_on_there(desk):
    desk.task.conversation = Task.Conversation.CONTINUE
    desk.task.save()
    _, (proposal,), _ = awaiting(desk, desk.post("/a"))
    questions.answer(proposal, "ann")
    desk.carry_out()
    assert (continued().get().status, Conversation.objects.count()) == ("succeeded", 1)


def test_it_waits_while_a_person_chats_in_its_conversation(desk):
    _, (proposal,), _ = awaiting(desk, desk.post("/a"))
    turns.say(proposal.conversation, "Why?")
    questions.answer(proposal, "ann")
    assert (desk.work(waiter()).status, continued().count()) == ("waiting", 0)
    desk.carry_out()
    end_wait(waiter())
    desk.carry_out()
    assert continued().get().status == "succeeded"


@pytest.mark.parametrize("how", ["abort", "delete", "disable"])
def test_it_does_not_go_on_against_its_owners_will(desk, how):
    _, (proposal,), woken = awaiting(desk, desk.post("/a"))
    questions.answer(proposal, "ann")
    if how == "abort":
        lifecycle.abort(waiter(), "No.")
    elif how == "delete":
        desk.task.delete()
    else:
        Task.objects.update(enabled=False)
    desk.carry_out()
    assert (waiter().ended, woken.requests, Message.objects.filter(position=None).count()) == (True, [], 0)


@pytest.mark.parametrize("is_dry", [False, True])
def test_nothing_waits_if_nothing_was_proposed(desk, is_dry):
    run, *_ = awaiting(desk, desk.post("/a") if is_dry else desk.tracker.read(), dry_run=is_dry)
    assert (latest(run).status, Run.objects.count()) == ("succeeded", 1)


def test_an_agent_that_cannot_propose_is_not_given_the_tool(desk):
    desk.agent.tools = desk.tracker.tools[:1]
    desk.agent.save()
    desk.night(step := say("Done."))
    assert "await_proposals" not in step.requests[0].tools


def test_the_results_that_it_awaits_outlast_retention(desk):
    _, (done, _), _ = awaiting(desk, desk.post("/a"), desk.post("/b"))
    questions.answer(done, "ann", approve=True)
    desk.carry_out()
    conf.retention_days = 1
    roll_up()
    assert prune(timezone.now() + timedelta(days=3)) == 0
