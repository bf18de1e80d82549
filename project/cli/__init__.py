"""The `nightcrew` command. Its subcommands are in `project.management.commands`."""

import gc
import importlib.metadata
import io
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from project.cli.supervisor import SUPERVISED, follow_supervisor

UNUSED_BY_THE_API = ("django.contrib.postgres", "markdown", "pygments", "requests")

OVERVIEW = """\
Nightcrew runs AI agents in the background.

usage: nightcrew COMMAND [--help]

Every day
  recipes       List ready-made jobs, or set one up
  ask "…"       Ask an agent, and stream its answer
  runs          List, show, follow and abort runs
  tasks         List tasks, or run one now
  proposals     List, approve and refuse what agents have proposed
  skills        List skills, or add one from its folder
  collections   List collections, or bring one up to date with a folder
  apply FILE    Make and change agents and tasks as a YAML file says
  export        Print your agents and tasks as YAML
  doctor        Check the installation, and say how to mend it

Running it
  dev           Everything on this machine: web, worker, beat and Flower
  web, worker, beat, flower
                Each of those alone
  migrate       Make the database's tables, or bring them up to date
  backup FILE   Write the database and the data folder to one file
  restore FILE  Put them back, and hold the work that could be done twice
  hold          Hold that work, after a restore by other means
  release       Let the held work go on
  token NAME    Make the user if needed, and print a new API token
  reseal        Encrypt the stored secrets under the present secret key
  alive         Succeed if a worker, or a beat, is alive on this machine

Django's own commands work too. `nightcrew help --commands` lists them all."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a model may write any character, whatever the locale
    if sys.argv[1:] in ([], ["--help"], ["-h"], ["help"]):
        print(OVERVIEW)
        return
    if sys.argv[1:] in (["--version"], ["version"]):  # or Django would give its own
        print(importlib.metadata.version("nightcrew"))
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    if os.environ.pop(SUPERVISED, None):
        follow_supervisor()
    try:
        _require_own_environment()
        _set_up_django()  # or Django would hide a fault in the settings behind "Unknown command"
    except ImproperlyConfigured as error:
        sys.exit(f"nightcrew: {error}")
    execute_from_command_line(["nightcrew", *sys.argv[1:]])


def _set_up_django() -> None:
    """What imports make lasts as long as the process, so the garbage collector is kept from searching it."""
    gc.disable()
    if os.environ["DJANGO_SETTINGS_MODULE"] == "project.settings":
        from project.cli import plugins  # it reads the settings

        plugins.are_deferred = sys.argv[1] == "dev"
        _import_bare_drf()
    django.setup()
    gc.freeze()
    gc.enable()


def _import_bare_drf() -> None:
    """Django REST framework imports each of its optional libraries that is installed. Hide them meanwhile."""
    hidden = [name for name in UNUSED_BY_THE_API if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # importing a None fails
    importlib.import_module("rest_framework.compat")
    for name in hidden:
        del sys.modules[name]


def _require_own_environment() -> None:
    if any(importlib.metadata.distributions(name="openai-agents")):
        raise ImproperlyConfigured(
            "The OpenAI Agents SDK is installed here, and its package is also named `agents`. "
            "Give Nightcrew a virtual environment of its own."
        )
