"""Two transactions at the same moment, many times over. SQLite would run them one after the other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection
from rest_framework.test import APIClient

from agents.conversations.turns import say
from agents.models import Conversation
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.tasks.ticks import fire_due
from project.models import Token
from tests.harness.by_hand import chat_of, claim, job_of, latest, queue, status

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

ROUNDS = 25


def race(*runners):
    barrier = threading.Barrier(len(runners))

    def run(runner):
        connection.ensure_connection()
        barrier.wait()
        try:
            return runner()
        except Refused as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(runners)) as threads:
        return list(threads.map(run, runners))


@pytest.fixture
def chats(user):
    return [chat_of(user) for _ in range(ROUNDS)]


def test_an_abort_and_a_finish_make_one_outcome_and_one_steer(chats):
    for chat in chats:
        job = claim(job_of(chat))
        race(partial(lifecycle.abort, job, "Stop."), partial(lifecycle.finish, job))
        (steer,) = chat.transcript()
        assert [event.data["status"] for event in job.events.filter(type="status").order_by("pk")][2:] == [
            status(job)
        ]
        assert ("was aborted" in steer.text) == (status(job) == "aborted")


@pytest.mark.parametrize("arrival", ["message", "steer"])
def test_what_arrives_as_a_turn_ends_is_read_by_it_or_by_the_next(chats, arrival):
    for chat in chats:
        turn, job = claim(say(chat, "First.").run), claim(job_of(chat))
        arrive = partial(say, chat, "Second.") if arrival == "message" else partial(lifecycle.finish, job)
        ended, _ = race(partial(lifecycle.finish, turn), arrive)
        (reader,) = chat.live_turns()
        assert (chat.messages.latest("pk").run, reader != turn) == (reader, bool(ended))


def test_a_parent_never_parks_for_a_child_that_has_ended(user):
    for _ in range(ROUNDS):
        parent = claim(queue(user))
        child = claim(queue(user, parent=parent))
        parked, _ = race(partial(lifecycle.park, parent), partial(lifecycle.finish, child))
        assert status(parent) == ("queued" if parked else "running")


def test_no_child_escapes_its_parents_abort(user):
    for _ in range(ROUNDS):
        parent = claim(queue(user))
        race(partial(lifecycle.abort, parent, "Stop."), partial(queue, user, parent=parent))
        assert not Run.objects.live().filter(parent=parent).exists()


def test_one_of_many_claims_wins(user):
    for _ in range(ROUNDS):
        run = queue(user)
        assert [each.fence for each in race(*[partial(claim, run)] * 3) if each] == [latest(run).fence]


def test_a_conversation_is_deleted_or_gets_its_turn_but_not_both(chats):
    for chat in chats:
        deleted, said = race(Conversation.objects.filter(pk=chat.pk).delete, partial(say, chat, "Hello."))
        assert isinstance(deleted, Refused) != isinstance(said, Refused)


def test_many_beats_fire_a_tick_once(user):
    task = Task.objects.create(owner=user, name="t", kind="errand", cron="* * * * *", overlap="allow")
    for fired in range(1, ROUNDS):
        race(*[partial(fire_due, Task.objects.get().next_run_at)] * 3)
        assert task.runs.count() == fired


def test_twin_requests_with_one_key_start_one_run(user):
    headers = {"Authorization": f"Bearer {Token(user=user).issue()}"}

    def post(key):
        body = {"kind": "errand", "input": {}}
        return (
            APIClient(headers=headers)
            .post("/api/v1/runs/", body, "json", HTTP_IDEMPOTENCY_KEY=key)
            .json()["id"]
        )

    assert [len(set(race(*[partial(post, str(key))] * 3))) for key in range(ROUNDS)] == [1] * ROUNDS
    assert Run.objects.count() == ROUNDS
