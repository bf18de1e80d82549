import secrets
import signal
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from jobs import extras
from jobs.conf import conf
from project.cli.arguments import port
from project.cli.celery_process import prepared_app
from project.standalone.environment import kept_secret


def flower_login() -> str:
    login = conf.flower_auth or kept_secret(
        conf.home / "flower-login", lambda: f"flower:{secrets.token_urlsafe(12)}"
    )
    if not all(login.partition(":")):
        raise CommandError("NIGHTCREW_FLOWER_AUTH must be user:password.")
    return login


class Command(BaseCommand):
    help = "Run Flower, behind a password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=port, default=5555)

    def handle(self, host: str, port: int, verbosity: int, **_: Any) -> None:
        if problem := extras.missing("flower"):
            raise CommandError(problem)
        from flower.app import Flower
        from flower.options import options
        from flower.urls import settings as tornado_settings

        options.address, options.port, options.basic_auth = host, port, [flower_login()]
        flower = Flower(
            capp=prepared_app(), options=options, **tornado_settings | {"cookie_secret": secrets.token_hex()}
        )
        try:
            flower.start_http_server()
        except OSError as error:
            raise CommandError(f"Cannot listen on port {port}: {error.strerror}.") from None
        if verbosity and not conf.flower_auth:
            self.stdout.write(f"Flower's login is in {conf.home / 'flower-login'}")
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # it has nothing to save
        flower.start()
