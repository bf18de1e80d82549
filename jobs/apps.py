"""The app's configuration, which imports the modules that register jobs and receivers."""

from importlib import import_module
from pkgutil import walk_packages

from django.apps import AppConfig

from jobs import kinds

# Importing a module registers its jobs and receivers. Every module in `kinds` is imported too.
REGISTERING = ["integrity", "tasks.receivers"]


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        for name in REGISTERING:
            import_module(f"jobs.{name}")
        for module in walk_packages(kinds.__path__, "jobs.kinds."):
            import_module(module.name)
