"""A task that watches a source, with its scheduled checks and its runs worked in the test's own process."""

import pytest
from django.utils import timezone

from agents.models import Agent
from jobs.models import Run, Task
from jobs.tasks.ticks import start_ticks
from tests.harness.model import say
from tests.harness.watches import check


class Watcher:
    def __init__(self, task, work):
        self.task, self.work, self.runs = task, work, []

    def _check(self):
        self.task.refresh_from_db()
        self.runs = []
        start_ticks(self.task, [timezone.now()])
        check()
        while queued := self.task.runs.filter(status=Run.Status.QUEUED).order_by("created_at").first():
            self.runs.append(self.work(queued))

    def news(self, field=None):
        """Check it, and return the items of all the runs that follow, or one field of each."""
        self._check()
        assert [run.error for run in self.runs if run.status == Run.Status.FAILED] == []
        items = [each for run in self.runs for each in run.context.get("items", [])]
        return [each[field] for each in items] if field else items

    def failure(self):
        self._check()
        assert self.runs[0].status == Run.Status.FAILED
        return self.runs[0].error["message"]


@pytest.fixture
def watch(user, scripted, work):
    """Makes a task that watches. Its agent takes these steps with these tools, or else only answers."""

    def watch(*steps, tools=(), **watch):
        name = f"watcher{Agent.objects.count()}"
        Agent.objects.create(owner=user, name=name, tools=list(tools))
        input = {"agent": name, "prompt": scripted.script(*steps or [say("Noted.")])}
        task = Task(owner=user, name=name, kind="agent", input=input, watch=watch, pause_after=0)
        task.full_clean()
        task.save()
        return Watcher(task, work)

    return watch
