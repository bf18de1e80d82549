import socket
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from jobs.models import Beat, Worker


class Command(BaseCommand):
    help = "Succeed if a worker, or a beat, is alive on this machine. For a container's health check."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("process", choices=["worker", "beat"])

    def handle(self, process: str, **_: Any) -> None:
        alive = Worker.alive() if process == "worker" else Beat.alive()
        if not alive.filter(name__startswith=f"{socket.gethostname()}:").exists():
            raise CommandError(f"No {process} is alive on {socket.gethostname()}.")
