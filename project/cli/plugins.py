"""Importing the plugins, and the `nightcrew` module of each app."""

from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from jobs.conf import conf

are_deferred = False  # `dev` loads them after it forks, since one may start a thread or connect


def load() -> None:
    autodiscover_modules("nightcrew")
    for plugin in conf.plugins:
        try:
            import_module(plugin)
        except ModuleNotFoundError as error:
            raise ImproperlyConfigured(f"NIGHTCREW_PLUGINS: cannot import {plugin}: {error}.") from None
