"""Playing a worker's part by hand, to put the database in an exact state."""

from uuid import uuid4

from jobs import lifecycle
from jobs.models import Run


def queue(user, kind="errand", input=None, **links):
    return lifecycle.enqueue(Run(kind=kind, input=input or {}, principal=user, **links))


def claim(run, worker_id=None):
    return lifecycle.claim(run.pk, worker_id=worker_id or uuid4(), fence=uuid4(), celery_id=uuid4())


def finish(run, **outcome):
    """Claim it if need be, and end it."""
    claim(run)
    while not lifecycle.finish(run, **outcome):
        pass
    return latest(run)


def latest(run):
    return Run.objects.get(pk=run.pk)


def status(run):
    return latest(run).status


FAILURE = {"code": "scripted", "message": "It failed."}
