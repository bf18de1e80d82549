import contextlib
import fcntl
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser

from agents.llm.selection import Choice, choose_model
from jobs import extras
from jobs.conf import conf
from jobs.outcomes import Failed
from project.cli import plugins
from project.cli.arguments import port
from project.cli.supervisor import Supervisor
from project.cli.terminal.installation import (
    ADMIN,
    admin_password,
    migrate,
    require_stand_alone,
    restore_notice,
)
from project.cli.terminal.screen import Screen
from project.management.commands.flower import flower_login
from project.models import Token
from project.standalone import environment
from project.upkeep.processes import mark_running

HOST = "127.0.0.1"
GRACE_SECONDS = 5
# What the children would otherwise import after their forks. None of it may start a thread or connect.
SHARED = [
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.worker.consumer",
    "genai_prices",
    "jobs.worker.executor.pool",
    "jsonschema",
    "markdown_it",
    "project.management.commands.web",
    "unfold.admin",
]

BANNER = """
Nightcrew is running. Ctrl-C stops it.

  Admin    {web}/admin/   {admin}
  Flower   {flower}
  API      {web}/api/v1/   {token}
  Data     {home}
  Model    {model}
"""


class Command(BaseCommand):
    help = "Migrate, then run web, worker, beat and Flower on this machine."
    requires_system_checks = []  # `set_up` runs them, with the plugins loaded

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=port, default=8000)
        parser.add_argument("--skip-checks", action="store_true", help="Skip system checks.")

    def handle(self, port: int, skip_checks: bool, **_: Any) -> None:
        require_stand_alone()
        mark_running()
        with _only_dev(), contextlib.ExitStack() as claims:
            if not _claim(port, claims):
                raise CommandError(f"Port {port} is taken. Choose another with --port.")
            flower_port = _claim(5555, claims) or _claim(0, claims)
            shutil.rmtree(conf.broker_folder, ignore_errors=True)
            _configure(port, flower_port)
            commands: dict[str, dict[str, int]] = {"web": {"port": port}, "worker": {}, "beat": {}}
            if not extras.missing("flower"):
                commands["flower"] = {"port": flower_port, "verbosity": 0}
            supervisor = Supervisor()
            self.banner = self.set_up(supervisor, skip_checks, flower_port)
            child = supervisor.keep_running(commands, conf.grace_seconds + 5, lambda: self.announce(port))
        if child:
            plugins.load()
            call_command(child, **commands[child])

    def set_up(self, supervisor: Supervisor, skip_checks: bool, flower_port: int) -> str:
        """Migrate, and return the banner. A child does it, so that this process never uses the database."""
        with tempfile.TemporaryFile("w+", errors="surrogateescape") as banner:
            if not (child := supervisor.fork("set-up")):
                try:
                    plugins.load()
                except ImproperlyConfigured as error:
                    raise CommandError(error) from None
                if not skip_checks:
                    self.check()
                migrate(Screen(self.stdout, self.stderr))
                banner.write(_banner(flower_port))
                sys.exit()
            for name in SHARED:
                import_module(name)
            if os.waitpid(child, 0)[1]:
                sys.exit(1)  # the child has said why
            banner.seek(0)
            return banner.read()

    def announce(self, port: int) -> None:
        if self.banner and _listens(port):
            self.stdout.write(self.banner)
            self.stdout.flush()
            self.banner = ""


def _configure(port: int, flower_port: int) -> None:
    """Give `dev`'s own defaults to the settings that no variable has set."""
    if not environment.text("NIGHTCREW_PUBLIC_URL"):
        conf.public_url = f"http://{HOST}:{port}"
        settings.CSRF_TRUSTED_ORIGINS = [conf.public_url]
    if not environment.text("NIGHTCREW_FLOWER_URL"):
        conf.flower_url = f"http://{HOST}:{flower_port}/"
    if not environment.text("NIGHTCREW_GRACE_SECONDS"):
        conf.grace_seconds = GRACE_SECONDS


@contextlib.contextmanager
def _only_dev() -> Iterator[None]:
    with (conf.home / "dev.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(f"Another `nightcrew dev` is using {conf.home}.") from None
        yield


def _claim(port: int, claims: contextlib.ExitStack) -> int:
    """The port if it is free, and otherwise 0. Asking for 0 gives any free one.

    A child binds it only seconds later. Holding its number for UDP keeps another `dev` from choosing it.
    """
    with contextlib.suppress(OSError), socket.create_server((HOST, port)) as probe:
        claims.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(probe.getsockname())
        return int(probe.getsockname()[1])
    return 0


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _banner(flower_port: int) -> str:
    password = admin_password()
    admin = User.objects.filter(username=ADMIN, is_superuser=True).first()
    if is_new := not User.objects.filter(username=ADMIN).exists():
        admin = User.objects.create_superuser(ADMIN, password=password)
    has_password = is_new or (admin and admin.check_password(password))
    token = admin and environment.kept_secret(conf.home / "admin-token", Token(user=admin).issue)
    banner = BANNER.format(
        web=conf.public_url,
        admin=f"admin / {password}" if has_password else "(your own login)",
        flower=extras.missing("flower")
        or f"http://{HOST}:{flower_port}/   {flower_login().replace(':', ' / ', 1)}",
        token=f"Bearer {token}" if token and Token.find(token) else "(`nightcrew token NAME` makes a token)",
        home=conf.home,
        model=_model(),
    )
    return f"{banner}\n{notice}\n" if (notice := restore_notice()) else banner


def _model() -> str:
    try:
        endpoint = choose_model(Choice("default"))
    except Failed as failure:
        return f"{failure}\n           Variables go in the environment, or in a .env file in this folder."
    return f"{endpoint if endpoint.model else 'the only one'} at {endpoint.url}"
