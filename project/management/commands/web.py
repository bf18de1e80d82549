import contextlib
from types import FrameType
from typing import Any

import uvicorn
from django.core.management.base import BaseCommand, CommandParser

from jobs.conf import conf
from jobs.live import updates
from project.api.support import streams
from project.cli.arguments import port
from project.cli.terminal.installation import require_stand_alone
from project.upkeep.processes import mark_running


class Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        streams.closing.set()
        super().handle_exit(sig, frame)


class Command(BaseCommand):
    help = "Serve the API and the admin."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=port, default=8000)

    def handle(self, host: str, port: int, **_: Any) -> None:
        require_stand_alone()
        mark_running()
        updates.start_listening()
        options: dict[str, Any] = {
            "lifespan": "off",
            "log_config": None,
            "timeout_graceful_shutdown": 5,
            "forwarded_allow_ips": conf.proxies,
        }
        server = Server(uvicorn.Config("project.asgi:application", host, port, **options))
        with contextlib.suppress(KeyboardInterrupt):
            server.run()
