"""A run's proposals keep their order, and a failure holds the later ones."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations import questions, retries
from agents.models import Question
from agents.proposals.outcomes import outcome_of
from agents.proposals.plans import UNANSWERED, Change
from jobs.kinds.delivery import DeliveryInput, look_up
from jobs.models import Run, Service, Task
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from tests.harness.by_hand import end_wait, latest
from tests.harness.model import use
from tests.harness.nights import fresh, in_turn, states
from tests.harness.tracker import Tracker


def approve(*proposals):
    questions.answer_all(proposals, "ann", approve=True)


def test_proposals_that_are_answered_together_run_in_the_order_proposed(desk):
    approve(*reversed(desk.propose(*map(desk.post, ["/a", "/b", "/c"]))))
    assert Run.objects.filter(kind="action", status="queued").count() == 1
    assert desk.carry_out() == ["/a", "/b", "/c"]


def test_changes_to_one_thing_keep_their_order_however_they_are_approved(desk):
    *earlier, last = desk.propose(*(desk.post("/address", to=place) for place in "ABC"))
    approve(last)
    assert (desk.carry_out(), outcome_of(fresh(last)).detail) == ([], UNANSWERED)
    for proposal in reversed(earlier):
        approve(proposal)
        desk.carry_out()
    assert [each["to"] for each in desk.bodies] == list("ABC")


def test_an_unanswered_proposal_holds_up_no_change_to_another_thing(desk):
    approve(*desk.propose(*map(desk.post, ["/mails/1", "/mails/2", "/mails/1/flag", "/mails/3"]))[1:])
    assert desk.carry_out() == ["/mails/2", "/mails/3"]


def test_a_change_goes_once_the_one_before_it_is_refused(desk):
    first, second = desk.propose(desk.post("/a", n=1), desk.post("/a", n=2))
    approve(second)
    questions.answer(first, "ann")
    assert (desk.carry_out(), desk.bodies) == (["/a"], [{"n": 2}])


def test_a_change_goes_once_the_one_before_it_has_expired(desk):
    first, second = desk.propose(desk.post("/a", n=1), desk.post("/a", n=2))
    approve(second)
    action = fresh(second).action
    assert action.wake_at == first.expires_at
    end_wait(action)
    assert desk.carry_out() == []  # since it has woken too early
    Question.objects.filter(pk=first.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    end_wait(latest(action))
    assert (desk.carry_out(), states(first, second)) == (["/a"], ["expired", "done"])


def test_a_service_that_is_down_holds_up_only_its_own_actions(desk):
    with Tracker() as other:
        Service.objects.create(name=other.name, base_url=f"{other.url}/api", everyone=True)
        desk.agent.tools += other.tools
        desk.agent.save()
        desk.tracker.answers["/api/a"] = in_turn(503)
        proposals = desk.propose(desk.post("/a"), desk.post("/b"), other.label(1))
        approve(*proposals)
        desk.carry_out()
        assert states(*proposals) == ["approved", "approved", "done"]
        end_wait(fresh(proposals[0]).action)
        assert desk.carry_out() == ["/a", "/a", "/b"]


def test_a_failure_holds_the_later_ones_on_its_service_which_are_asked_about_again(desk, user):
    desk.tracker.answers["/api/orders"] = in_turn(422)
    schedule = use("schedule_task", name="later", prompt="Look.", cron="0 7 1 1 *")
    plan = desk.propose(*map(desk.post, ["/first", "/orders", "/invoices", "/mails"]), schedule)
    (other_run,) = desk.propose(desk.post("/other"))
    approve(*plan[:3], plan[4], other_run)
    held_action = fresh(plan[2]).action
    assert desk.carry_out() == ["/first", "/orders", "/other"]
    assert states(*plan) == ["done", "failed", "held", "held", "done"]
    assert "an earlier proposal failed: Post to /orders" in outcome_of(fresh(plan[2])).detail
    assert latest(held_action).status == "skipped"
    with pytest.raises(Refused, match="lost its approval"):
        retries.retry(latest(held_action), user)
    retries.retry(fresh(plan[1]).action, user)
    approve(plan[2])
    assert desk.carry_out()[3:] == ["/orders", "/invoices"]


def test_a_repeated_proposal_belongs_to_the_plan_of_the_run_that_repeats_it(desk):
    desk.tracker.answers["/api/orders"] = in_turn(422)
    (order,), (invoice,) = (
        desk.propose(desk.post("/orders")),
        desk.propose(*map(desk.post, ["/orders", "/bills"])),
    )
    approve(order, invoice)
    assert (desk.carry_out(), states(invoice)) == (["/orders"], ["held"])


def test_an_aborted_action_lets_the_next_one_go(desk):
    first, second = desk.propose(desk.post("/a"), desk.post("/b"))
    approve(first, second)
    lifecycle.abort(fresh(first).action, "No.")
    assert desk.carry_out() == ["/b"]


def test_a_failed_action_is_delivered_to_those_who_take_errors_in_a_persons_words(desk, user):
    desk.tracker.answers["/api/a"] = in_turn(422)
    proposals = desk.propose(desk.post("/a"), desk.post("/b"))
    wanted, _ = (
        Task.objects.get().destinations.create(url=f"https://example.com/{on}", on=on)
        for on in ("error", "success")
    )
    approve(*proposals)
    desk.carry_out()
    failure = Run.objects.get(kind="webhook", input__type="action.failed")
    destination, action = look_up(user, DeliveryInput(**failure.input))
    assert (destination, action) == (wanted, fresh(proposals[0]).action)
    assert "HTTP 422" in action.error["message"]
    assert "untrusted" not in action.error["message"]
    asked_again = Run.objects.filter(kind="webhook", input__type="question.opened")
    assert {each.input["question"]["id"] for each in asked_again} == {str(proposals[1].pk)}


def test_several_are_answered_all_or_none(desk):
    first, second = desk.propose(desk.post("/a"), desk.post("/b"))
    questions.answer(second, "bob")
    with pytest.raises(Refused, match=str(second.pk)):
        approve(first, second)
    assert (states(first), Run.objects.filter(kind="action").count()) == (["waiting"], 0)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (("mail/reply", {"mail_id": 1}), ("mail/reply", {"mail_id": 2}), False),
        (("mail/reply", {"mailId": 1}), ("mail/archive", {"mailId": "1"}), True),
        (("desk/assign", {"id": 1, "user_id": 2}), ("desk/assign", {"id": 1, "user_id": 3}), True),
        (("desk/set", {"mode": "a"}), ("desk/reset", {}), True),
        (("desk/set", {"id": 1}), ("mail/set", {"id": 1}), False),
        (("set_mode", {"to": "a"}), ("set_mode", {"to": "b"}), True),
        (("schedule_task", {"name": "a"}), ("delete_task", {"name": "a"}), True),
        (("remember", {"text": "a"}), ("delete_task", {"name": "a"}), False),
        (("http__a__send", {"path": "/x"}), ("http__b__send", {"path": "/x"}), False),
        (("http__a__send", {"path": "/x/1"}), ("http__a__delete", {"path": "/x"}), True),
    ],
)
def test_which_calls_may_change_the_same_thing(one, other, is_same):
    assert Change(*one).overlaps(Change(*other)) == Change(*other).overlaps(Change(*one)) == is_same
