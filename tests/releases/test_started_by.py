"""A run that an earlier release stored is told what started it."""

from importlib import import_module
from types import SimpleNamespace
from uuid import uuid4

from django.apps import apps
from django.db import connection
from django.utils import timezone

from jobs.models import Run, Task


def test_it_is_worked_out_from_the_runs_links(user):
    task, other = [Task.objects.create(owner=user, name=name, kind="errand", input={}) for name in "ab"]
    expected = {}

    def stored(started_by, kind="errand", **fields):
        run = Run.objects.create(kind=kind, input={}, principal=user, guard=uuid4(), **fields)
        expected[run.pk] = started_by
        return run

    tick, turn = (
        stored("tick", task=task, scheduled_for=timezone.now()),
        stored("person", "agent", attended=True),
    )
    stored("person", task=task)
    stored("retry", task=task, cause=stored("webhook", task=task, key="1"))
    triggered = stored("trigger", task=other, cause=tick, context={"upstream": {}})
    stored("retry", task=other, cause=triggered, context={"upstream": {}})
    stored("trigger", task=other, context={"upstream": {}})  # whose cause has been deleted
    stored("rehearsal", task=task, parent=tick, key="2", dry_run=True, context={"rehearses": "x"})
    item = stored("map", parent=tick, key="0.0", context={"item": {"index": 0}})
    stored("retry", parent=tick, cause=item, context={"item": {"index": 0, "map": "x"}})
    stored("steer", "agent", attended=True, cause=stored("parent", "agent", parent=turn, key="call"))
    stored("retry", "agent", attended=True, cause=turn)
    stored("approval", "action", cause=stored("approval", "action", cause=tick))
    stored("retry", "webhook", cause=stored("outcome", "webhook", cause=tick))
    stored("outcome", "reply", attended=True, cause=turn)
    stored("cause", "summary", cause=turn)
    stored("cause", task=other, cause=turn)

    import_module("jobs.migrations.0017_started_by").fill(apps, SimpleNamespace(connection=connection))
    assert dict(Run.objects.values_list("pk", "started_by")) == expected
