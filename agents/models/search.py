"""The web search provider's settings."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from jobs.conf import conf
from jobs.db.secrets import Sealed
from jobs.models.validators import has_moved
from jobs.network import validate_base_url


class SearchProvider(models.Model):
    """The installation's web search. It overrides the one that the environment sets."""

    class Name(models.TextChoices):
        SEARXNG = "searxng", "SearXNG"
        BRAVE = "brave"
        TAVILY = "tavily"

    id = models.IntegerField(primary_key=True, default=1, editable=False)
    name = models.CharField("provider", max_length=10, choices=Name)
    url = models.CharField(
        "URL", max_length=500, blank=True, validators=[validate_base_url], help_text="Only SearXNG needs one."
    )
    sealed_key = models.TextField(editable=False, default="")

    key = Sealed()

    def __str__(self) -> str:
        return self.get_name_display()

    def save(self, **options: Any) -> None:
        if self._has_moved():
            self.key = ""
        super().save(**options)

    def clean(self) -> None:
        if self.name == self.Name.SEARXNG and not self.url:
            raise ValidationError({"url": "Give SearXNG's address."})
        if self.name != self.Name.SEARXNG and (not self.sealed_key or self._has_moved()):
            raise ValidationError({"key": "Give the provider's API key."})

    def _has_moved(self) -> bool:
        return has_moved(self, "sealed_key", "name", "url")


def search_provider() -> SearchProvider | None:
    stored = SearchProvider.objects.first()
    if stored or not conf.search:
        return stored
    return SearchProvider(name=conf.search, url=conf.search_url, key=conf.search_key)  # type: ignore[misc]
