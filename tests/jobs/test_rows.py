"""The quick statements mean what the ORM's do."""

from decimal import Decimal

import pytest
from django.db import IntegrityError, connection, transaction
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs import rows
from jobs.models import Run

AWKWARD = 'it\'s 100%s $1 \\ "ü" 🌊'


def new_run(user, **fields):
    return Run(kind=AWKWARD, input={AWKWARD: [1.5, None]}, principal=user, guard=Run().pk, **fields)


def test_a_row_reads_the_same_whichever_way_it_was_written_and_read(user):
    fields = {"cost": Decimal("0.000000123"), "wake_at": timezone.now(), "attended": True, "result": "text"}
    fields["cause"] = rows.insert(new_run(user))
    ours, theirs = rows.insert(new_run(user, **fields)), new_run(user, **fields)
    theirs.save()
    for run in (ours, theirs):
        assert (
            model_to_dict(rows.get(Run, id=run.pk))
            == model_to_dict(Run.objects.get(pk=run.pk))
            == model_to_dict(run)
        )


def test_a_change_adds_to_the_rows_that_match_and_no_others_are_found(user):
    run = rows.insert(new_run(user))
    for _ in range(2):
        assert (
            rows.change(Run, {"kind": AWKWARD, "stop": None}, cost=rows.Plus(Decimal("0.25")), error=None)
            == 1
        )
    assert rows.values(Run, ("cost",), status=("queued", "running"), error=None) == [[Decimal("0.5")]]
    assert rows.find(Run, id=()) == rows.find(Run, id=run.pk, status="running") == []


@pytest.mark.django_db(transaction=True)
def test_the_statements_are_a_part_of_djangos_transaction_and_raise_its_errors(user):
    run = new_run(user)

    @transaction.atomic
    def insert_twice():
        rows.insert(rows.insert(run))

    with pytest.raises(IntegrityError):
        insert_twice()
    assert not Run.objects.exists()


@pytest.mark.postgresql
def test_a_row_is_found_by_its_key_although_the_statistics_favour_another_index(user):
    ended = {"status": "succeeded", "finished_at": timezone.now()}
    Run.objects.bulk_create(new_run(user, **ended) for _ in range(2000))
    rows.execute("ANALYZE jobs_run", [])
    backlog = Run.objects.bulk_create(new_run(user) for _ in range(200))
    with CaptureQueriesContext(connection) as sent:
        assert rows.change(Run, {"id": backlog[-1].pk, "status": "queued"}, activity="a") == 1
    assert "jobs_run_pkey" in str(rows.execute(f"EXPLAIN {sent[0]['sql']}", []))
