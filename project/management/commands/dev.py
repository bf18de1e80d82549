import contextlib
import fcntl
import shutil
import socket
from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from agents.llm.selection import Choice, choose_model
from jobs import extras
from jobs.conf import conf
from jobs.outcomes import Failed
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

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=port, default=8000)

    def handle(self, port: int, **_: Any) -> None:
        require_stand_alone()
        mark_running()
        with _only_dev(), contextlib.ExitStack() as claims:
            if not _claim(port, claims):
                raise CommandError(f"Port {port} is taken. Choose another with --port.")
            flower_port = _claim(5555, claims) or _claim(0, claims)
            shutil.rmtree(conf.broker_folder, ignore_errors=True)
            migrate(Screen(self.stdout, self.stderr))
            self.supervise(port, flower_port)

    def supervise(self, port: int, flower_port: int) -> None:
        commands = [
            ["web", f"--port={port}"],
            ["worker"],
            ["beat"],
            *([] if extras.missing("flower") else [["flower", f"--port={flower_port}", "-v0"]]),
        ]
        grace = environment.number("NIGHTCREW_GRACE_SECONDS") or GRACE_SECONDS
        addresses = {
            "NIGHTCREW_PUBLIC_URL": f"http://{HOST}:{port}",
            "NIGHTCREW_FLOWER_URL": f"http://{HOST}:{flower_port}/",
        }
        variables = {name: environment.text(name, usual) for name, usual in addresses.items()}
        web, flower = (address.rstrip("/") for address in variables.values())
        flower = extras.missing("flower") or f"{flower}/   {flower_login().replace(':', ' / ', 1)}"
        banner = BANNER.format(web=web, flower=flower, home=conf.home, **_facts())
        banner += f"\n{notice}\n" if (notice := restore_notice()) else ""
        connection.close()
        supervisor = Supervisor(commands, variables | {"NIGHTCREW_GRACE_SECONDS": str(grace)}, grace + 5)
        with contextlib.closing(supervisor):
            while supervisor.watch():
                if banner and _listens(port):
                    self.stdout.write(banner)
                    self.stdout.flush()
                    banner = ""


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


def _facts() -> dict[str, str]:
    password = admin_password()
    admin = User.objects.filter(username=ADMIN, is_superuser=True).first()
    if not User.objects.filter(username=ADMIN).exists():
        admin = User.objects.create_superuser(ADMIN, password=password)
    token = admin and environment.kept_secret(conf.home / "admin-token", Token(user=admin).issue)
    return {
        "admin": f"admin / {password}" if admin and admin.check_password(password) else "(your own login)",
        "token": f"Bearer {token}"
        if token and Token.find(token)
        else "(`nightcrew token NAME` makes a token)",
        "model": _model(),
    }


def _model() -> str:
    try:
        endpoint = choose_model(Choice("default"))
    except Failed as failure:
        return f"{failure}\n           Variables go in the environment, or in a .env file in this folder."
    return f"{endpoint if endpoint.model else 'the only one'} at {endpoint.url}"
