from importlib import import_module

from django.apps import AppConfig

from project.cli import plugins

# Importing a module registers its jobs, tools and receivers.
REGISTERING = [
    "checks",
    "channels.alerts",
    "channels.ceilings",
    "channels.lapses",
    "channels.listener",
    "channels.news",
    "deliveries",
    "tools.records",
    "tools.scheduling",
    "tools.skills",
    "tracing.setup",
    "upkeep.maintenance",
]


class ProjectConfig(AppConfig):
    name = "project"
    default_auto_field = "django.db.models.BigAutoField"
    verbose_name = "Access"

    def ready(self) -> None:
        for name in REGISTERING:
            import_module(f"project.{name}")
        if not plugins.are_deferred:
            plugins.load()
