"""What a task can watch: `@source`, the schema of a task's `watch`, and what a look at a source finds."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError
from pydantic import Field

from jobs import extras
from jobs.models.service import Service
from jobs.schemas import Schema, field_errors, parse

if TYPE_CHECKING:
    from django.contrib.auth.models import User

S = TypeVar("S", bound="type[Source]")

FIRST_ITEMS = 20  # the most that a first look hands over


class WatchOptions(Schema):
    """What every `watch` takes. A source's schema extends it."""

    first: Literal["newest", "skip"] = Field(
        default="newest",
        description=f"Whether the first check hands over up to {FIRST_ITEMS} items, or none.",
        json_schema_extra={
            "x-label": "At the first check",
            "x-options": {"newest": "Hand over the newest items", "skip": "Skip what is there already"},
        },
    )
    each: bool = Field(
        default=False,
        strict=True,
        description="Give each item a run of its own.",
        json_schema_extra={
            "x-label": "Runs",
            "x-options": {"false": "One for all new items", "true": "One for each item"},
        },
    )


class ServiceOptions(WatchOptions):
    service: str = Field(max_length=50, description="The name of a service that the task may use.")


class SourceError(Exception):
    """The source is broken, which fails the task. The message names the cause in a whole sentence."""


@dataclass(frozen=True)
class Item:
    key: str  # the same whenever the source lists it. A key that has been seen before is no news
    title: str  # one line, for people
    # JSON, for the job. The addresses in it count as a stranger's links. The console draws a `diff`.
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Found:
    items: Sequence[Item] = ()  # oldest first. They may include any that have been listed before
    cursor: Any = None  # JSON for the next look, stored together with the items. None keeps the last


@dataclass(frozen=True)
class Watched:
    """A `watch` that has been checked, as a source is given it."""

    source: Source = field(repr=False)
    options: Any  # an instance of the source's schema
    principal: User
    service: Any = None  # the `Service`, for a source of a kind of service
    timezone: str = ""  # the task's. Empty if there is no task yet

    @cached_property
    def scope(self) -> str:
        """What the cursor and the keys belong to. If it changes, the next look is a first one."""
        where = self.options.model_dump(mode="json", exclude={"first", "each"}, exclude_defaults=True)
        service = self.service and [self.service.pk, self.service.addresses]
        return hashlib.sha256(json.dumps([where, service], sort_keys=True).encode()).hexdigest()


class Source:
    """An adapter for one sort of thing to watch. Nightcrew stores its items, and hands each over once."""

    name: ClassVar[str] = ""  # the field of `watch` that chooses it, such as "feed". Or else:
    service_kind: ClassVar[str] = ""  # the kind of service that `{"service": NAME}` chooses it for
    label: ClassVar[str] = ""  # in the console, if "A NAME" will not do
    schema: ClassVar[type[WatchOptions]]  # of the whole `watch`. For a service, it extends `ServiceOptions`
    per_run: ClassVar[int] = 20  # the most items that one run is given
    private: ClassVar[bool] = True  # its items may hold what is not public

    def check(self, watched: Watched) -> None:
        """Raise a ValidationError or PermissionDenied. It may query the database, but connects to nothing.

        It is called when the task is saved and before each look. The right to use a service is checked.
        """

    async def look(self, watched: Watched, cursor: Any) -> Found:
        """List what is there or, given a cursor, what has come since. Raise SourceError if it cannot.

        The cursor is None at the first look, of whose items only the newest are handed over. A look has no
        run, and may be repeated or thrown away, so it changes nothing. It is cancelled after two minutes.
        """
        raise NotImplementedError

    async def files(self, watched: Watched, item: Item) -> Mapping[str, bytes]:
        """Fetch the item's files, by name, for the workspace of the run that is about to be given it.

        Leave out what is gone for good. A SourceError fails the run, and the item is tried again.
        """
        return {}


SOURCES: dict[str, Source] = {}
SERVICE_SOURCES: dict[str, Source] = {}


def source(adapter: S) -> S:
    registry, name = (SOURCES, adapter.name) if adapter.name else (SERVICE_SOURCES, adapter.service_kind)
    if name in ("", *registry, *ServiceOptions.model_fields):
        raise ImproperlyConfigured(f"{adapter.__name__} needs a name or a service_kind of its own.")
    registry[name] = adapter()
    return adapter


def read_watch(watch: object, principal: User, timezone: str = "") -> Watched:
    """Validate a task's `watch`, and the principal's right to it."""
    if not isinstance(watch, dict):
        raise ValidationError({"watch": "Must be a JSON object."})
    if "service" in watch:
        service = _service_named(watch["service"], principal)
        adapter = SERVICE_SOURCES[service.kind]
    elif len(named := watch.keys() & SOURCES.keys()) == 1:
        service, adapter = None, SOURCES[named.pop()]
    else:
        raise ValidationError({"watch": f"Give one of: {', '.join(sorted([*SOURCES, 'service']))}."})
    watched = Watched(adapter, parse(adapter.schema, watch, "watch"), principal, service, timezone)
    with field_errors("watch"):
        adapter.check(watched)
    return watched


def _service_named(name: object, principal: User) -> Service:
    name = parse(ServiceOptions, {"service": name}, "watch").service
    service: Service | None = (
        Service.objects.named_for(principal).usable_by(principal).filter(name=name).first()
    )
    if service is None:
        raise PermissionDenied(f"{principal} may use no service that is named {name!r}.")
    if service.kind not in SERVICE_SOURCES:
        raise ValidationError({"watch": f"service: A service of the kind {service.kind} cannot be watched."})
    if (extra := service.driver.extra) and (problem := extras.missing(extra)):
        raise ValidationError({"watch": f"service: {problem}"})
    return service
