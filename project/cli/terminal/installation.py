"""What a command needs before it can work: a database, a broker and a user."""

import fcntl
import secrets

from django.contrib.auth import get_user_model
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import Error, connection

from jobs.conf import conf
from jobs.live.pubsub import pubsub
from jobs.models.users import USERNAME
from project.cli.terminal.screen import Screen, one_line
from project.standalone import environment
from project.upkeep import schema
from project.upkeep.backup import copy_before_migrating
from project.upkeep.release import Held

ADMIN = "admin"


def database_name() -> str:
    given = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"SQLite at {given['NAME']}"
    return f"PostgreSQL's {given['NAME']} at {given['HOST'] or 'localhost'}:{given['PORT'] or 5432}"


def database_trouble(error: Exception) -> str:
    advice = (
        "Check that the file is Nightcrew's, that you may write to its folder, and that the disk has room."
        if connection.vendor == "sqlite"
        else "Check that the server is running, and the address, login and name in DATABASE_URL."
    )
    return f"Cannot use {database_name()} ({one_line(error, 200)}). {advice}"


def is_migrated() -> bool:
    return not schema.pending()


def migrate(screen: Screen) -> None:
    if connection.vendor == "sqlite" and not connection.introspection.table_names():
        schema.create_tables()
    if is_migrated():
        schema.add_built_in_rows()
    else:
        _upgrade(screen)


def _upgrade(screen: Screen) -> None:
    """SQLite is copied first, since nobody has been asked."""
    try:
        if copy := copy_before_migrating():
            screen.remark(f"Upgrading the database. A copy of it as it was is in {copy}.")
    except (Error, OSError) as error:
        raise CommandError(
            f"Cannot copy {database_name()} before upgrading it ({one_line(error, 200)}). "
            "Check that the disk has room. `nightcrew migrate` upgrades it with no copy."
        ) from None
    call_command("migrate", verbosity=0)


def restore_notice() -> str:
    if not (held := Held.find()):
        return ""
    return (
        f"Work that may have been done already is held since the {held.restore}: {held}. "
        "`nightcrew release --list` shows it. Release it with `nightcrew release`, or from Home."
    )


def database_problem() -> str:
    try:
        return "" if is_migrated() else f"{database_name()} is new or out of date. Run `nightcrew migrate`."
    except Error as error:
        return database_trouble(error)


def broker_problem() -> str:
    try:
        pubsub().ping()
    except OSError as error:
        if conf.redis_url:
            return f"Redis does not answer ({one_line(error, 200)}). Start it, or correct REDIS_URL."
        return f"Cannot make local sockets ({one_line(error, 200)}). Set TMPDIR to a folder of your own."
    return ""


def set_up(screen: Screen) -> None:
    """Prepare a SQLite database as `dev` would. Any other is left for its operator to migrate."""
    if connection.vendor != "sqlite" or not conf.stand_alone:
        return
    with (conf.home / "set-up.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_migrated():
            screen.remark(f"Setting up {database_name()}.")
            migrate(screen)
        if not User.objects.exists():
            User.objects.create_superuser(ADMIN, password=admin_password())


def require_stand_alone() -> None:
    if not conf.stand_alone:
        raise CommandError("Your own project serves Nightcrew's routes. Beside it, run `worker` and `beat`.")


def admin_password() -> str:
    return environment.kept_secret(conf.home / "admin-password", lambda: secrets.token_urlsafe(12))


def find_user(name: str | None) -> User:
    """By default `admin`, or else the only superuser, or else the only user."""
    users = get_user_model()._default_manager.filter(is_active=True).order_by(USERNAME)
    usual = [users.filter(**{USERNAME: ADMIN}), users.filter(is_superuser=True), users]
    for candidates in usual if name is None else [users.filter(**{USERNAME: one_line(name, 200)})]:
        if len(found := candidates[:2]) == 1:
            return found[0]
    if not users:
        raise CommandError("There is no user yet. `nightcrew token NAME --superuser` makes one.")
    problem = "Say whom to act as, with --user." if name is None else f"No active user is named {name!r}."
    raise CommandError(f"{problem} Choose from: {', '.join(map(str, users[:20]))}.")
