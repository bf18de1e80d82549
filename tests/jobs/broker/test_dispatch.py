from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from jobs.broker import dispatch
from jobs.models import Run
from jobs.worker.executor.slots import Slots
from jobs.worker.executor.sweep import sweep
from jobs.worker.lease import Lease
from tests.harness.by_hand import claim, queue

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def messages(monkeypatch):
    sent = []
    app = SimpleNamespace(send_task=lambda name, args, **options: sent.append({"args": args, **options}))
    monkeypatch.setattr(dispatch, "app", app)
    monkeypatch.setattr(dispatch.publisher, "send", lambda window: dispatch.publish_runs([window]))
    return sent


def test_the_backlog_stays_in_the_database_and_each_claim_publishes_the_next(user, messages):
    runs = [queue(user) for _ in range(dispatch.WINDOW + 5)]
    assert [each["args"] for each in messages] == [[str(run.pk)] for run in runs[: dispatch.WINDOW]]
    claim(runs[0])
    assert [each["args"] for each in messages[dispatch.WINDOW :]] == [[str(runs[dispatch.WINDOW].pk)]]


def test_a_publisher_that_fills_a_window_looks_again_and_a_claim_sees_if_one_is_full(
    user, messages, monkeypatch
):
    asked = []
    monkeypatch.setattr(dispatch.publisher, "send", asked.append)
    for _ in range(dispatch.WINDOW + 1):
        queue(user)
    asked.clear()
    assert not dispatch.crowded().run()
    for _ in range(2):
        dispatch.publish_runs([(user.pk, False)])
    assert (asked, len(messages), bool(dispatch.crowded().run())) == (
        [(user.pk, False)],
        dispatch.WINDOW,
        True,
    )


def test_a_backlog_holds_up_neither_a_chat_turn_nor_another_user(user, root, messages):
    for _ in range(dispatch.WINDOW + 5):
        queue(user)
    turn, other = queue(user, attended=True), queue(root)
    sent = [(each["args"], each["queue"]) for each in messages[dispatch.WINDOW :]]
    assert sent == [([str(turn.pk)], "chat"), ([str(other.pk)], "background")]


def test_only_a_worker_with_room_republishes_and_under_a_fresh_id(user, messages):
    queue(user)
    Run.objects.update(published_at=timezone.now().replace(year=2020))
    sweep(Lease(), (), ["chat"])
    assert len(messages) == 1
    sweep(Lease(), (), ["chat", "background"])
    assert len({each["task_id"] for each in messages}) == 2


def test_a_worker_that_is_full_of_background_runs_still_has_room_for_chats():
    slots = Slots(2)
    slots.count("background", 1)
    assert slots.queues_with_room() == ["chat"]
    slots.count("chat", 1)
    assert slots.queues_with_room() == []


@pytest.mark.postgresql
def test_a_queued_run_is_found_by_its_key_although_the_statistics_favour_another_index(user):
    def store(count, **fields):
        runs = (Run(kind="errand", input={}, principal=user, guard=Run().pk, **fields) for _ in range(count))
        return Run.objects.bulk_create(runs)

    store(2000, status="succeeded", finished_at=timezone.now())
    connection.cursor().execute("ANALYZE jobs_run")
    assert (
        "jobs_run_pkey"
        in Run.objects.if_status([store(200)[-1].pk], "queued").filter(published_at=None).explain()
    )
