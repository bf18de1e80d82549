import os
import socket
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from project.celery import app
from project.cli.arguments import positive


class Command(BaseCommand):
    help = "Run a Celery worker for every queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=positive, default=200, help="runs at a time (200)")

    def handle(self, concurrency: int, **_: Any) -> None:
        worker = app.Worker(
            hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
            concurrency=concurrency,
            without_gossip=True,
            without_mingle=True,
            quiet=True,
        )
        worker.start()
