"""What each origin passes on to a new run, and storing many runs at once."""

from uuid import uuid4

import pytest
from django.utils import timezone

from jobs.db.guard import locked
from jobs.models import Event, Run, Task
from jobs.models.run import StartedBy
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run
from jobs.starting import run_now
from tests.harness.by_hand import queue

MARK = exposure.new_mark("a page")


@pytest.fixture
def task(user):
    return Task.objects.create(owner=user, name="t", kind="errand", input={})


@pytest.fixture
def origin(user, task):
    run = queue(user, budgets=[str(uuid4())], charged_to=task, subject="ann", restored_at=timezone.now())
    exposure.expose(MARK, run.pk)
    return run


@pytest.mark.parametrize(
    ("started_by", "passed"),
    [
        ("parent", {"guard", "budgets", "payer", "mark"}),
        ("cause", {"budgets", "payer", "mark"}),
        ("trigger", {"budgets", "mark"}),
        ("steer", {"budgets"}),
        ("approval", {"payer"}),
        ("outcome", {"mark"}),
        ("retry", set()),
        ("person", set()),
    ],
)
def test_what_an_origin_passes_on(user, origin, started_by, passed):
    run = queue(user, started_by=started_by, **{"parent" if started_by == "parent" else "cause": origin})
    run.refresh_from_db()
    found = {
        "guard": run.guard == origin.guard,
        "budgets": run.budgets == origin.budgets,
        "payer": run.charged_to == origin.charged_to,
        "mark": exposure.mark_of(run.pk) == MARK,
    }
    assert {name for name, is_passed in found.items() if is_passed} == passed
    assert (run.started_by, run.subject, run.restored_at) == (started_by, "ann", origin.restored_at)


def test_a_run_that_starts_a_task_exposes_it_only_through_an_input(task, origin):
    assert exposure.mark_of(run_now(task, cause=origin).pk) is None
    assert exposure.mark_of(run_now(task, {"then": "fail"}, cause=origin).pk) == MARK


def test_many_children_are_stored_in_a_few_statements(
    user, origin, django_assert_num_queries, django_assert_max_num_queries
):
    earlier = queue(user, parent=origin, key="7")
    with django_assert_num_queries(0):
        runs = [new_run("errand", {}, principal=user, parent=origin, key=str(key)) for key in range(100)]
    with locked(origin.guard), django_assert_max_num_queries(12):  # SQLite takes 15 runs to a statement
        stored = lifecycle.enqueue_all(runs)
    assert stored == [*runs[:7], earlier, *runs[8:]]
    children = exposure.with_marks(Run.objects.filter(parent=origin, started_by=StartedBy.PARENT))
    assert [each.mark for each in children] == [MARK] * 100
    events = Event.objects.filter(run__parent=origin).values_list("data", "cause")
    assert list(events) == [({"status": "queued"}, origin.events.get().pk)] * 100
