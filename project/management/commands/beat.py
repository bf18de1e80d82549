from typing import Any

from django.core.management.base import BaseCommand

from project.celery import app


class Command(BaseCommand):
    help = "Run Celery beat, which fires the tasks that are due."

    def handle(self, **_: Any) -> None:
        app.Beat(quiet=True).run()
