"""A task whose agent proposes changes to a tracker, played in this process."""

import json

from aiohttp import web

from agents.models import Agent, Question
from agents.proposals.outcomes import outcome_of
from jobs.models import Run, Service, Task
from jobs.starting import run_now
from tests.harness.model import say, use, use_all


def in_turn(*statuses, **headers):
    """Answer with these statuses, and then with 200. None hangs up."""
    left = list(statuses)

    def answer(http):
        status = left.pop(0) if left else 200
        if status is None:
            http.transport.abort()
        return web.Response(status=status or 200, headers=headers if status != 200 else {})

    return answer


def fresh(question):
    return Question.objects.get(pk=question.pk)


def states(*proposals):
    return [outcome_of(fresh(each)).state for each in proposals]


class Desk:
    def __init__(self, user, model, work, tracker):
        self.model, self.work, self.tracker = model, work, tracker
        Service.objects.create(name=tracker.name, base_url=f"{tracker.url}/api", everyone=True, timeout=20)
        tools = [*tracker.tools, "schedule_task", "delegate"]
        self.agent = Agent.objects.create(owner=user, name="clerk", tools=tools)
        input = {"agent": "clerk", "prompt": "Look."}
        self.task = Task.objects.create(owner=user, name="night", kind="agent", input=input)

    def post(self, path, **body):
        return use(self.tracker.tools[1], method="POST", path=path, body=body)

    def night(self, *steps, **fields):
        return self.work(run_now(self.task, {"prompt": self.model.script(*steps)}, **fields))

    def propose(self, *calls):
        return list(self.night(use_all(*calls), say("Proposed.")).questions.order_by("created_at"))

    def carry_out(self):
        """Work until nothing but deliveries is queued. Return the paths of all changes so far."""
        while run := Run.objects.claimable().exclude(kind="webhook").order_by("created_at").last():
            self.work(run)
        return [each.partition(" /api")[2] for each in self.tracker.changes]

    @property
    def bodies(self):
        return [json.loads(each.body) for each in self.tracker.seen]
