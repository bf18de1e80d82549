"""A plugin that takes out the safeguards named in SOAK_WITHOUT, to show that the audit notices."""

import os
from unittest import mock

from jobs.models import Run
from jobs.outcomes import Fenced
from jobs.runs.commit import Claim
from jobs.worker.attempt import Attempt

interrupt = Attempt.interrupt

SABOTAGE = {
    "fence": {
        "jobs.worker.attempt.Claim": lambda run, *_: Claim(
            run, *Run.objects.values_list("fence", "writes").get(pk=run.pk)
        ),
        "jobs.worker.attempt.Attempt.interrupt": lambda self, why: (
            isinstance(why, Fenced) or interrupt(self, why)
        ),
    },
    "stop": {"agents.runtime.window.as_shown": list},
    "exposure": {"agents.runtime.gate._check_addresses": lambda *_: ([], [])},
    "holds": {"jobs.accounting.holds.place": lambda *_: None},
    "grants": {"agents.tools.grants._take": lambda *_: True},
}

for safeguard in filter(None, os.environ["SOAK_WITHOUT"].split(",")):
    for name, replacement in SABOTAGE[safeguard].items():
        mock.patch(name, replacement).start()  # which fails if the name has moved
