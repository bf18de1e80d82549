"""System checks that name what a project lacks for holding Nightcrew, or what clashes with it."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core import checks
from django.core.management import find_commands
from django.db import connection
from django.urls import LocalePrefixPattern, NoReverseMatch, URLResolver, get_resolver, reverse

from jobs import packages
from jobs.conf import conf

# Without an app whose models are imported, Django names it before any check can run.
NEEDED = ("django.contrib.messages", "django.contrib.staticfiles", "unfold", "drf_spectacular_sidecar")
USER_FIELDS = ("is_active", "is_staff", "is_superuser")


@checks.register("nightcrew")
def check_project(**_: Any) -> list[checks.CheckMessage]:
    return [*_apps(), *_database(), *_users(), *_routes(), *_redis(), *_commands(), *_packages()]


def _apps() -> Iterator[checks.CheckMessage]:
    for name in (each for each in NEEDED if not apps.is_installed(each)):
        entry = "unfold.apps.BasicAppConfig" if name == "unfold" else name
        yield checks.Error(f"Nightcrew needs {entry!r} in INSTALLED_APPS.", id="nightcrew.E001")
    order = [each.name for each in apps.get_app_configs()]
    both = [name for name in order if name in ("unfold", "django.contrib.admin")]
    if (
        both == ["unfold", "django.contrib.admin"]
        and type(apps.get_app_config("unfold")).__name__ == "BasicAppConfig"
    ):
        yield checks.Warning(
            "Unfold comes before django.contrib.admin, so it restyles your own admin.",
            hint="Unless you mean that, put Nightcrew's apps last in INSTALLED_APPS.",
            id="nightcrew.W001",
        )


def _database() -> Iterator[checks.CheckMessage]:
    if not settings.USE_TZ:
        yield checks.Error("Nightcrew needs USE_TZ = True.", id="nightcrew.E002")
    mode = str(connection.settings_dict["OPTIONS"].get("transaction_mode")).upper()
    if connection.vendor not in ("postgresql", "sqlite"):
        yield checks.Error(
            "Nightcrew needs PostgreSQL or SQLite as the default database.", id="nightcrew.E003"
        )
    elif connection.vendor == "sqlite" and mode not in ("IMMEDIATE", "EXCLUSIVE"):
        yield checks.Error(
            "On SQLite, Nightcrew needs each transaction to take the write lock as it begins.",
            hint="""Give the database "OPTIONS": {"transaction_mode": "IMMEDIATE"}.""",
            id="nightcrew.E004",
        )


def _users() -> Iterator[checks.CheckMessage]:
    users = get_user_model()._meta
    if missing := [name for name in USER_FIELDS if name not in {field.name for field in users.fields}]:
        yield checks.Error(
            f"Nightcrew needs the fields {', '.join(missing)} on {users.label}.",
            hint="AbstractUser has them all, and PermissionsMixin the last.",
            id="nightcrew.E005",
        )


def _routes() -> Iterator[checks.CheckMessage]:
    try:
        reverse("nightcrew-api:root")
    except NoReverseMatch:
        yield checks.Error(
            "Nightcrew's routes are not in your URLconf.",
            hint="""Add path("crew/", include("project.routes")), with no namespace around it.""",
            id="nightcrew.E006",
        )
        return
    root = get_resolver()
    by_language = [
        each
        for each in root.url_patterns
        if isinstance(each, URLResolver) and isinstance(each.pattern, LocalePrefixPattern)
    ]
    if any("nightcrew-api" in each.namespace_dict for each in by_language):
        yield checks.Error(
            "Nightcrew's routes are inside i18n_patterns, where the console's links would lead nowhere.",
            hint="Include them outside it.",
            id="nightcrew.E008",
        )
    if len(root.app_dict["admin"]) > 1 and reverse("admin:index") == reverse("nightcrew:index"):
        yield checks.Error(
            "Names such as admin:index lead to Nightcrew's console, and not to your admin site.",
            hint="Include Nightcrew's routes before your admin site's.",
            id="nightcrew.E009",
        )


def _redis() -> Iterator[checks.CheckMessage]:
    if conf.redis_url.startswith("rediss") and "ssl_cert_reqs" not in conf.redis_url:
        yield checks.Error(
            "NIGHTCREW's redis_url would not verify the server's certificate.",
            hint="End it with ?ssl_cert_reqs=required&ssl_check_hostname=true.",
            id="nightcrew.E007",
        )


def _commands() -> Iterator[checks.CheckMessage]:
    """Of two apps' commands with one name, Django takes that of the first app."""
    commands = {app.name: find_commands(f"{app.path}/management") for app in apps.get_app_configs()}
    for name in commands["project"]:
        first, *others = (app for app in commands if name in commands[app])
        if first != "project":
            yield checks.Warning(
                f"The command {name} of {first} hides Nightcrew's.",
                hint=f"Import project.management.commands.{name}.Command in a command of another name.",
                id="nightcrew.W002",
            )
        elif others:
            yield checks.Warning(
                f"Nightcrew's command {name} hides that of {others[0]}.",
                hint=f"Rename that one, or put {others[0]} before Nightcrew's apps in INSTALLED_APPS.",
                id="nightcrew.W003",
            )


def _packages() -> Iterator[checks.CheckMessage]:
    for path in packages.hidden():
        yield checks.Warning(
            f"One of Nightcrew's packages hides {path}.", hint="Rename that one.", id="nightcrew.W004"
        )
