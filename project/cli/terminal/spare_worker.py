from django.core.management.base import CommandError

from jobs.conf import conf
from jobs.models import Worker
from project.cli.supervisor import Child
from project.cli.terminal.installation import broker_problem
from project.cli.terminal.screen import Screen


class SpareWorker:
    """A worker of the command's own, from the moment that no other is alive."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.log = screen, conf.home / "spare-worker.log"
        self.child: Child | None = None

    def ensure(self) -> None:
        if self.child and self.child.process.poll() is not None:
            raise CommandError(f"The worker has ended. Its log is {self.log}.")
        if self.child or Worker.alive().exists():
            return
        if problem := broker_problem():
            raise CommandError(problem)
        self.screen.remark("No worker is running, so one is started for this.")
        with self.log.open("a") as log:
            # In a session of its own, or Ctrl-C would stop it before it has recorded the abort.
            self.child = Child(["worker"], {}, stdout=log, stderr=log, start_new_session=True)

    def close(self) -> None:
        """It is neither killed nor waited for, since it may have taken up other runs that were queued."""
        if self.child:
            self.child.process.terminate()
