"""A plugin that takes out the safeguards named in SOAK_WITHOUT, to show that the audit notices."""

import os

from agents.runtime import gate, window
from jobs.accounting import holds
from jobs.commit import Claim
from jobs.models import Run
from jobs.outcomes import Fenced
from jobs.worker import attempt
from jobs.worker.attempt import Attempt

without = os.environ["SOAK_WITHOUT"].split(",")

if "fence" in without:
    interrupt = Attempt.interrupt
    attempt.Claim = lambda run, *_: Claim(run, *Run.objects.values_list("fence", "writes").get(pk=run.pk))
    Attempt.interrupt = lambda self, reason: isinstance(reason, Fenced) or interrupt(self, reason)
if "stop" in without:
    window.as_shown = list
if "exposure" in without:
    gate.made_up = lambda *_: []
if "holds" in without:
    holds.place = lambda *_: None
