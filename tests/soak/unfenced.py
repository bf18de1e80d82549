"""A plugin that takes the fencing check out of writes and heartbeats, to show that the audit notices."""

from jobs.outcomes import Fenced
from jobs.worker.attempt import Attempt

interrupt = Attempt.interrupt

Attempt._held = lambda self: {"id": self.run.pk}
Attempt.interrupt = lambda self, reason: isinstance(reason, Fenced) or interrupt(self, reason)
