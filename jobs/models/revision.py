"""Revisions: each state that an agent or a task has been saved in, with who saved it and when."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self
from uuid import NAMESPACE_OID, UUID, uuid5

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models, transaction
from django.utils import timezone

from jobs.db.guard import locked
from jobs.models.validators import stored_copy

_saved: ContextVar[list[Revised] | None] = ContextVar("saved", default=None)


class Revision(models.Model):
    of = models.CharField(max_length=100, help_text="The model and the id of what was saved.")
    revision = models.IntegerField()
    by = models.CharField(max_length=300, help_text="Empty if no user saved it, or that is not known.")
    at = models.DateTimeField(default=timezone.now)
    value = models.JSONField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_revision_a_number", fields=["of", "revision"])]

    def __str__(self) -> str:
        return f"revision {self.revision}"


class Revised(models.Model):
    """A model of which every save that changes its `definition` makes a revision."""

    revision = models.IntegerField(default=1, editable=False)
    created_at: Any

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        with locked(self.guard):
            if stored := stored_copy(self):
                stored.revisions()
                self.merge_with(stored)
            super().save(**options)
            if (saved := _saved.get()) is None:
                self._revise(by="")
            else:
                saved.append(self)

    def merge_with(self, stored: Self) -> None:
        """Take from the stored row what others write, just before saving over it."""
        self.revision = stored.revision

    def definition(self) -> dict[str, Any]:
        """What a person has set, under the names that the API gives it."""
        raise NotImplementedError

    @property
    def guard(self) -> UUID:
        return uuid5(NAMESPACE_OID, self._label)

    def revisions(self) -> models.QuerySet[Revision]:
        """Newest first. A row that was stored without `save`, such as by a migration, gets its first here."""
        revisions = Revision.objects.filter(of=self._label).order_by("-revision")
        if not (revisions.exists() or self._awaits_its_first):
            first = Revision(of=self._label, revision=1, at=self.created_at, value=self.stored_definition())
            Revision.objects.bulk_create([first], ignore_conflicts=True)
        return revisions

    def forget_revisions(self) -> None:
        Revision.objects.filter(of=self._label).delete()

    @property
    def _awaits_its_first(self) -> bool:
        return self in (_saved.get() or ())

    @property
    def _label(self) -> str:
        return f"{self._meta.label_lower}:{self.pk}"

    def stored_definition(self) -> Any:
        stored = type(self)._default_manager.get(pk=self.pk)
        return json.loads(json.dumps(stored.definition(), cls=DjangoJSONEncoder))

    def _revise(self, by: str) -> None:
        value, last = (
            self.stored_definition(),
            Revision.objects.filter(of=self._label).order_by("revision").last(),
        )
        if last and json.dumps(last.value, sort_keys=True) == json.dumps(value, sort_keys=True):
            self.revision = last.revision
            return
        self.revision = last.revision + 1 if last else 1
        Revision.objects.create(of=self._label, revision=self.revision, by=by[:300], value=value)
        type(self)._default_manager.filter(pk=self.pk).update(revision=self.revision)


@contextmanager
def revising(by: object) -> Iterator[list[Revised]]:
    """A transaction that makes one revision of each thing that it saves, with its triggers and the like."""
    if (saved := _saved.get()) is not None:
        yield saved
        return
    saved = []
    token = _saved.set(saved)
    try:
        with transaction.atomic():
            yield saved
            for each in [] if transaction.get_rollback() else saved:
                each._revise(str(by))
    finally:
        _saved.reset(token)
