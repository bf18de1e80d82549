"""A named set of files, which the agents that list it can search and read."""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from typing import ClassVar

from django.db import models
from django.db.models import F, Q

from agents.models.shareable import Shareable, ShareableQuerySet
from jobs.files.workspace import Workspace


class Collection(Shareable):
    """A workspace with an index. Only people and their programs write to it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    description = models.CharField(max_length=500, blank=True, help_text="What it holds, for people.")

    objects: ClassVar[ShareableQuerySet[Collection]]

    @property
    def files(self) -> Workspace:
        return Workspace(self.pk)

    @classmethod
    def listed(cls, names: Iterable[str], user_id: int | None) -> list[Collection]:
        """For each name, the user's own collection or else the shared one. With no user, only the shared."""
        rows = cls.objects.filter(Q(owner=user_id) | Q(owner=None), name__in=list(names))
        return list(
            {row.name: row for row in rows.order_by(F("owner").asc(nulls_first=True), "name")}.values()
        )


class CollectionState(models.Model):
    """What uploads change. It is apart from the collection, so that saving that cannot undo them."""

    collection = models.OneToOneField(Collection, models.CASCADE, primary_key=True, related_name="+")
    version = models.UUIDField(default=uuid.uuid4, help_text="New after each change of the files.")
    size = models.BigIntegerField(default=0, help_text="The files take no more than this many bytes.")
    run_id = models.UUIDField(null=True, help_text="The latest run that indexes it.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"the state of {self.collection_id}"
