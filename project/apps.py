from importlib import import_module

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from jobs.conf import conf

# Importing a module registers its jobs, tools and receivers.
REGISTERING = [
    "checks",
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
    defers_plugins = False  # `dev` loads them after it forks, since one may start a thread or connect

    def ready(self) -> None:
        for name in REGISTERING:
            import_module(f"project.{name}")
        if not self.defers_plugins:
            load_plugins()


def load_plugins() -> None:
    autodiscover_modules("nightcrew")
    for plugin in conf.plugins:
        try:
            import_module(plugin)
        except ModuleNotFoundError as error:
            raise ImproperlyConfigured(f"NIGHTCREW_PLUGINS: cannot import {plugin}: {error}.") from None
