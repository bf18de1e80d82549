"""What a task's page says of its trials, its deliveries and its revisions."""

import pytest

from agents.rehearsals.job import start_for
from jobs.models import Destination, NotificationTarget, Run, Task, Trigger
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import run_of
from jobs.starting import run_now
from project.console.routes import address_of
from tests.console.pages import page
from tests.harness.by_hand import finish


@pytest.fixture
def task(user):
    return Task.objects.create(owner=user, name="t", kind="errand")


def test_dry_runs_and_rehearsals_are_listed_apart_from_real_runs(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="agent", input={"prompt": "Hi."})
    real, dry = (finish(run_now(task, dry_run=each), result={"text": "Hi."}) for each in (False, True))
    rehearsal = start_for(task, "rehearsal", "Rehearsal of t", input={}, runs=[str(real.pk)])
    above, _, trials = staff.get(address_of(task)).text.partition('id="trials"')
    assert [address_of(each) in above for each in (real, dry, rehearsal)] == [True, False, False]
    assert [address_of(each) in trials for each in (real, dry, rehearsal)] == [False, True, True]
    listed = staff.get(page(Run, "changelist")).text
    assert (listed.count(">dry run</span>"), listed.count(">rehearsal</span>")) == (1, 1)


def test_a_skipped_run_is_not_called_exposed(staff, task):
    exposure.expose(exposure.new_mark("a page"), task.pk)
    ran, skipped = finish(run_now(task)), lifecycle.skip(run_of(task), "overlap", "It was busy.")
    assert ["Exposed" in staff.get(address_of(each)).text for each in (ran, skipped)] == [True, False]


def test_a_delivery_error_goes_when_its_address_is_corrected(staff, task):
    target = NotificationTarget.objects.create(name="chat", url="json://old.example", everyone=True)
    hook = Destination.objects.create(task=task, url="https://old.example", failure="Hook failed.")
    Destination.objects.create(task=task, target=target, failure="Chat failed.")

    def errors():
        target.save()
        hook.save()
        shown = staff.get(address_of(task)).text
        return "Hook failed." in shown, "Chat failed." in shown

    assert errors() == (True, True)
    hook.url = "https://new.example"
    assert errors() == (False, True)
    target.url = "json://new.example"
    assert errors() == (False, False)


def test_a_revision_is_restored_without_a_triggered_task_that_is_gone(staff, user, task):
    kept, gone = (Task.objects.create(owner=user, name=name, kind="errand") for name in ("kept", "gone"))
    for each in kept, gone:
        Trigger.objects.create(upstream=task, task=each)
    task.save()
    wanted, task.retries = task.revision, 3
    task.save()
    gone.delete()
    assert staff.post(address_of(task, "restore"), {"revision": wanted}).status_code == 200
    task.refresh_from_db()
    assert (task.retries, [each.task for each in task.triggers.all()]) == (0, [kept])
    assert "left out: the task gone" in staff.get(address_of(task)).text
