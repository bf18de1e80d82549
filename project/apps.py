from importlib import import_module

from django.apps import AppConfig
from django.core.exceptions import ImproperlyConfigured

from jobs.conf import conf


class ProjectConfig(AppConfig):
    name = "project"
    verbose_name = "Access"

    def ready(self) -> None:
        import_module("project.celery")
        import_module("project.deliveries")
        import_module("project.tools.nightcrew")
        for plugin in conf.plugins:
            try:
                import_module(plugin)
            except ModuleNotFoundError as error:
                raise ImproperlyConfigured(f"NIGHTCREW_PLUGINS: cannot import {plugin}: {error}.") from None
