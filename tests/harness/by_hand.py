"""Playing a worker's part by hand, to put the database in an exact state."""

from uuid import uuid4

from django.utils import timezone

from agents.conversations.turns import send_out
from agents.models import Agent, Conversation
from jobs.broker import dispatch
from jobs.db.guard import locked, retry_if_busy
from jobs.models import Run
from jobs.processes.environment import token_for
from jobs.runs import lifecycle, reading
from jobs.runs.lineage import new_run


def queue(user, kind="errand", input=None, **links):
    return lifecycle.enqueue(new_run(kind, input or {}, principal=user, **links))


def chat_of(user):
    return Conversation.objects.create(owner=user, agent=Agent.objects.get(name="default"))


def job_of(chat, **links):
    return send_out("errand", {}, steers=chat, principal=chat.owner, **links)


def token_of(run):
    """Claim it, and return what its process would call the API with."""
    return token_for(run, claim(run).fence)


def claim(run, worker_id=None):
    """Unlike a worker's, it is made on the test's own connection."""

    def under_guard():
        with locked(latest(run).guard):
            if not lifecycle.is_claimable(found := latest(run)):
                return None
            lifecycle.claiming(found, worker_id or uuid4(), uuid4(), uuid4())[0].run()
            dispatch.publish(found.principal_id, found.attended)
        return reading.with_relations(*(each.run() for each in reading.reads_for_claims([run.pk])))[0]

    return retry_if_busy(under_guard)


def finish(run, **outcome):
    """Claim it if need be, and end it."""
    claim(run)
    while not lifecycle.finish(run, **outcome):
        pass
    return latest(run)


def end_wait(run):
    """Make its time to wait be over."""
    run.update(wake_at=timezone.now())
    lifecycle.wake_if_due(run)


def latest(run):
    return Run.objects.get(pk=run.pk)


def status(run):
    return latest(run).status


FAILURE = {"code": "scripted", "message": "It failed."}
