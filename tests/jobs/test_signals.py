import pytest
from django.db import connection
from django.utils import timezone

from jobs.models import Event, Run
from jobs.runs import lifecycle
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


def owing(run, *names):
    (run := finish(run)).update(owed=list(names), settle_at=timezone.now())
    return run


def test_a_receiver_is_owed_by_its_dispatch_uid_wherever_its_code_moves(user):
    run_finished.connect(lambda **_: 1 / 0, dispatch_uid="billing")
    try:
        run = finish(queue(user))
        run_finished.disconnect(dispatch_uid="billing")
        run_finished.connect(lambda run, **_: run.record("billed"), dispatch_uid="billing")
        try_again(run)
    finally:
        run_finished.disconnect(dispatch_uid="billing")
    assert (run.owed, types(run)) == (["billing"], ["receiver_failed", "billed", "settled"])


def test_a_receiver_that_is_not_loaded_stays_owed_until_it_is_back(user, connect):
    def bill(run, **_):
        run.record("billed")

    run = owing(queue(user), name := f"{__name__}.{bill.__qualname__}")
    for _ in range(2):
        try_again(run)
    assert (latest(run).owed, types(run)) == ([name], ["receiver_missing"])
    connect(bill)
    try_again(run)
    assert types(run)[1:] == ["billed", "settled"]


def test_aborting_does_without_a_receiver_that_is_gone_and_frees_the_parent(user):
    parent = claim(queue(user))
    child = owing(queue(user, parent=parent), "gone.for_good")
    assert lifecycle.park(parent)
    try_again(child)
    assert status(parent) == "waiting"
    lifecycle.abort(child, "Stop.")
    assert (status(child), status(parent), latest(child).owed) == ("succeeded", "queued", [])


def test_an_async_receiver_is_refused():
    async def receive(**_):
        pass

    with pytest.raises(TypeError, match="cannot be async"):
        run_finished.connect(receive)
