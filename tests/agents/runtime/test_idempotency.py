"""Work that is done again, as after a restore, goes out under the same keys. Other work gets new ones."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.conversations import questions
from agents.models import Agent, Conversation, Question
from jobs.conf import conf
from jobs.models import Destination, Run, Service, Task, Trigger
from jobs.starting import run_now, stable_id
from jobs.tasks.ticks import start_ticks
from tests.harness.by_hand import finish, queue
from tests.harness.model import use_all
from tests.harness.tracker import Tracker

TICK = timezone.now().replace(microsecond=0)


@pytest.fixture
def service(transactional_db):
    with Tracker() as tracker:
        Service.objects.create(name=tracker.name, base_url=f"{tracker.url}/api", everyone=True)
        yield tracker


@pytest.fixture
def night(user, scripted, work, service):
    """Forgets all runs, plays a tick with these calls, approves its proposals, and gives what was sent."""
    Agent.objects.create(owner=user, name="labeller", tools=service.tools, grants=[service.grant(9)])
    task = Task.objects.create(owner=user, name="night", kind="agent", input={"prompt": "Look."})

    def night(tick, *steps):
        Conversation.objects.all().delete()
        Run.objects.all().delete()
        service.seen.clear()
        task.input = {"agent": "labeller", "prompt": scripted.script(use_all(*steps))}
        start_ticks(task, [tick])
        work(task.runs.get())
        for proposal in Question.objects.order_by("created_at"):
            questions.answer(proposal, "plain", approve=True)
        for run in Run.objects.live().order_by("created_at"):
            work(run)
        return {
            (each.target, each.headers.get("Idempotency-Key") or each.headers["webhook-id"])
            for each in service.seen
        }

    return night


def test_a_tick_that_is_fired_again_sends_the_same_keys(night, service):
    conf.private_hosts = {("127.0.0.1", service.port)}
    destination = Destination(task=Task.objects.get(), url=f"{service.url}/hook")
    destination.save()
    one, two, removal = service.label(1), service.label(2), service.remove(3)
    first = night(TICK, one, two, one, removal, removal)
    assert len({key for _, key in first}) == len(service.seen) == 8  # and three deliveries
    assert night(TICK, removal, two, one, removal, one) == first
    later = night(TICK + timedelta(days=1), one, two, one, removal, removal)
    assert not {key for _, key in first} & {key for _, key in later}


def test_another_call_in_the_same_place_has_another_key(night, service):
    ((_, first),), ((_, second),) = night(TICK, service.label(1)), night(TICK, service.label(1, "PUT"))
    assert first != second


def test_what_a_tick_leads_to_has_a_stable_id_and_a_run_by_hand_has_its_own(user):
    first, then = (Task.objects.create(owner=user, name=each, kind="errand", input={}) for each in "ab")
    for input in ({}, {"then": "succeed"}):
        Trigger.objects.create(upstream=first, task=then, input=input)

    def ids():
        Run.objects.all().delete()
        start_ticks(first, [TICK])
        child = queue(user, parent=(run := first.runs.get()), key="2.0")
        finish(run, result={})
        return [stable_id(each) for each in (run, child, *then.runs.order_by("created_at"))]

    once = ids()
    assert (ids(), len(set(once))) == (once, 4)
    assert stable_id(run_now(first)) != stable_id(run_now(first))
