import os
import subprocess
import sys

from django.conf import settings
from django.core.management.base import CommandError

from jobs.conf import conf
from jobs.models import Worker
from project.cli.supervisor import SUPERVISED
from project.cli.terminal.installation import broker_problem
from project.cli.terminal.screen import Screen


class SpareWorker:
    """A worker that a command starts for itself when no other is alive."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.log = screen, conf.home / "spare-worker.log"
        self.child: subprocess.Popen[bytes] | None = None

    def ensure(self) -> None:
        if self.child and self.child.poll() is not None:
            raise CommandError(f"The worker has ended. Its log is {self.log}.")
        if self.child or Worker.alive().exists():
            return
        if problem := broker_problem():
            raise CommandError(problem)
        self.screen.remark("No worker is running, so one is started for this.")
        is_own = settings.SETTINGS_MODULE == "project.settings"  # another's may be in the current folder
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                [sys.executable, *(["-P"] if is_own else []), "-m", "project", "worker"],
                env=os.environ | {SUPERVISED: "1"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # or Ctrl-C would stop it before it has recorded the abort
            )

    def close(self) -> None:
        """It is neither killed nor waited for, since it may have taken up other runs that were queued."""
        if self.child:
            self.child.terminate()
