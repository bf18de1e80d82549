"""The app's configuration, which imports the modules that register jobs and receivers."""

from importlib import import_module
from pkgutil import walk_packages

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from jobs import kinds, packages
from jobs.conf import conf
from jobs.db.functions import install_current

packages.require_own()

# Importing a module registers its jobs and receivers. Every module in `kinds` is imported too.
REGISTERING = ["integrity", "tasks.admission", "tasks.monitor", "tasks.receivers", "tasks.watching.checks"]


class JobsConfig(AppConfig):
    name = "jobs"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        conf.home.mkdir(0o700, parents=True, exist_ok=True)
        for name in [*(["tasks.periodic"] if conf.stand_alone else []), *REGISTERING]:
            import_module(f"jobs.{name}")
        for module in walk_packages(kinds.__path__, "jobs.kinds."):
            import_module(module.name)
        post_migrate.connect(install_current, sender=self)
        post_migrate.connect(import_module("jobs.accounting.warnings").warn_of_default_ceiling, sender=self)
