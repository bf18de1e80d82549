"""The settings in force. The Django setting NIGHTCREW is a dict of those that differ from the defaults."""

from dataclasses import fields
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.urls import reverse

from jobs.defaults import Settings


class Conf(Settings):
    def link(self, route: str, *arguments: object) -> str:
        """The public address of a page or a route, under whatever prefix the project has put them."""
        return self.public_url + reverse(route, args=arguments)

    @property
    def api_url(self) -> str:
        return self.link("nightcrew-api:root")

    @property
    def has_daily_limits(self) -> bool:
        """Whether the operator has set any. The default ceiling is not among them."""
        return any([*self.daily_limits.values(), *self.user_daily_limits.values()])

    @property
    def broker_folder(self) -> Path:
        return self.home / "broker"


def _from_settings() -> Conf:
    given, known = getattr(settings, "NIGHTCREW", {}), [each.name for each in fields(Conf)]
    if unknown := sorted(given.keys() - set(known)):
        raise ImproperlyConfigured(f"NIGHTCREW has no setting {unknown[0]!r}. It takes: {', '.join(known)}.")
    return Conf(**given)


conf = _from_settings()
