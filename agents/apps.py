"""The app's configuration, which registers jobs, tools and receivers, and creates the built-in agents."""

import contextlib
from importlib import import_module
from pkgutil import walk_packages

from django.apps import AppConfig
from django.apps import apps as global_apps
from django.apps.registry import Apps
from django.db.models.signals import post_migrate

from agents import builtins, services
from jobs.db.functions import install_current

# Importing a module registers its jobs, tools and receivers. Every module in `builtins` and `services` is
# imported too, unless its name begins with _.
REGISTERING = [
    "conversations.integrity",
    "conversations.reminders",
    "conversations.steers",
    "conversations.summaries",
    "isolation.scratch",
    "llm.batches.job",
    "rehearsals.compiling",
    "rehearsals.job",
    "runtime.actions",
    "runtime.continuations",
    "runtime.give_up",
    "runtime.job",
]


class AgentsConfig(AppConfig):
    name = "agents"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for name in REGISTERING:
            import_module(f"agents.{name}")
        for package in (builtins, services):
            for module in walk_packages(package.__path__, f"{package.__name__}."):
                if "._" not in module.name:
                    import_module(module.name)
        post_migrate.connect(install_current, sender=self)
        post_migrate.connect(make_built_in_agents, sender=self)


def make_built_in_agents(apps: Apps = global_apps, **_: object) -> None:
    """Create the `default` and `operator` agents if they are missing. Existing ones keep their edits."""
    from agents.prompts import render

    looking = ["list_tasks", "get_task", "list_runs", "get_run", "run_events", "read_run_log", "get_status"]
    built_in: dict[str, dict[str, object]] = {
        "default": {"tools": ["*", "schedule_task", "run_task", "change_task", "delete_task", "save_skill"]},
        "operator": {"tools": looking, "instructions": render("operator")},
    }
    with contextlib.suppress(LookupError):  # this app's migrations have not been applied
        for name, fields in built_in.items():
            apps.get_model("agents", "Agent").objects.get_or_create(owner=None, name=name, defaults=fields)
