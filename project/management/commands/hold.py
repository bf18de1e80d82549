from typing import Any

from django.core.management.base import CommandError

from project.cli.terminal.command import UpkeepCommand
from project.cli.terminal.installation import database_problem, restore_notice
from project.upkeep.processes import all_stopped
from project.upkeep.release import hold


class Command(UpkeepCommand):
    help = "Hold whatever could repeat, after the database has been restored by other means than `restore`."
    only_stand_alone = False

    def run(self, **_: Any) -> None:
        if problem := database_problem():
            raise CommandError(problem)
        with all_stopped():
            hold()
        self.screen.say(restore_notice())
