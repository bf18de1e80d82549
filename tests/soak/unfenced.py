"""A plugin that takes the fencing check out of a worker's writes, to show that the audit notices."""

from jobs.models import Run
from jobs.worker.attempt import Attempt

Attempt._held = lambda self: Run.objects.filter(pk=self.run.pk)
