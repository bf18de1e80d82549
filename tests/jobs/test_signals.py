import pytest
from django.db import connection
from django.utils import timezone

from jobs import lifecycle
from jobs.models import Event, Run
from jobs.signals import run_finished
from tests.harness.by_hand import claim, finish, latest, queue, status


@pytest.fixture
def connect():
    connected = []
    yield lambda *receivers: [(connected.append(each), run_finished.connect(each)) for each in receivers]
    for each in connected:
        run_finished.disconnect(each)


def try_again(run):
    run.update(settle_at=timezone.now())
    lifecycle.settle(run)


def types(run):
    return list(run.events.exclude(type="status").order_by("pk").values_list("type", flat=True))


def test_a_failing_receiver_is_rolled_back_and_called_again_alone(user, tmp_path, connect):
    connect(lambda run, **_: run.record("sound_receiver_wrote"))
    run = finish(queue(user, input={"receiver_fails_until": str(tmp_path / "flag")}))
    try_again(run)
    assert status(run) == "succeeded"
    assert types(run) == ["receiver_failed", "sound_receiver_wrote", "receiver_failed"]
    (tmp_path / "flag").touch()
    try_again(run)
    assert types(run)[3:] == ["receiver_wrote", "settled"]
    assert not Run.objects.unsettled().exists()


def test_a_parent_waits_until_its_child_is_settled(user, tmp_path):
    parent = claim(queue(user))
    child = finish(queue(user, parent=parent, input={"receiver_fails_until": str(tmp_path / "flag")}))
    assert lifecycle.park(parent)
    (tmp_path / "flag").touch()
    try_again(child)
    assert status(parent) == "queued"


def test_a_receivers_database_error_leaves_the_outcome_standing(user, connect):
    def write_nonsense(**_):
        connection.cursor().execute("SELECT * FROM no_such_table")

    connect(write_nonsense)
    run = finish(queue(user))
    assert (run.status, types(run)) == ("succeeded", ["receiver_failed"])


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_a_receivers_broken_foreign_key_leaves_the_outcome_standing(user, connect):
    connect(lambda **_: Event.objects.create(run_id="0" * 32, type="stray"))
    run = finish(queue(user))
    assert (latest(run).status, types(run)) == ("succeeded", ["receiver_failed"])
