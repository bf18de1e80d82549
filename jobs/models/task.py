"""The task: a job with an input and a schedule, and the rules for editing it."""

from __future__ import annotations

import copy
import json
import uuid
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from jobs.models.access import Secret, ServiceAccount
from jobs.models.precheck import Precheck
from jobs.models.revision import Revised
from jobs.models.schedules import Once, Schedule, is_ambiguous, refuse_if_ambiguous
from jobs.models.silence import Monitored
from jobs.models.sources import read_watch
from jobs.models.validators import UniquelyNamed, between, validate_future, validate_name
from jobs.registry import find_job
from jobs.rights import may_act_as
from jobs.schemas import field_errors
from jobs.text.storable import require_storable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from jobs.models.run import Run

MAX_STATE_BYTES = 16_384
DAY = 86_400
TIMING = {"cron", "at", "timezone", "enabled", "paused"}
DEFINING = (
    "alert_after",
    *("name", "kind", "input", "enabled", "cron", "at", "timezone", "overlap", "catch_up", "catch_up_window"),
    *("timeout", "retries", "retry_delay", "due_by", "daily_cost_limit", "monthly_cost_limit", "pause_after"),
    *("watch", "precheck", "conversation", "may_ask", "keep_workspace"),
)
WORK = {"kind", "input", "watch", "precheck", "run_as_id", "owner_id"}


def validate_state(state: object) -> None:
    require_storable(state)
    if not isinstance(state, dict) or len(json.dumps(state, ensure_ascii=False).encode()) > MAX_STATE_BYTES:
        raise ValidationError(f"The state must be a JSON object of at most {MAX_STATE_BYTES:,} bytes.")


class Task(Revised, UniquelyNamed, Monitored):
    """A job, an input and a schedule. Its id is the guard of its runs."""

    class Overlap(models.TextChoices):
        SKIP = "skip", "Skip the tick"
        QUEUE = "queue", "Queue it"
        REPLACE = "replace", "Abort the earlier run"
        ALLOW = "allow", "Run both"

    class CatchUp(models.TextChoices):
        ONCE = "once", "Run the last missed tick"
        ALL = "all", "Run every missed tick"
        NONE = "none", "Run none"

    class Conversation(models.TextChoices):
        FRESH = "fresh", "Start afresh each time"
        CONTINUE = "continue", "Continue one conversation"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100, validators=[validate_name])
    kind = models.CharField(max_length=100)
    input = models.JSONField(default=dict, blank=True)
    run_as = models.ForeignKey(ServiceAccount, models.PROTECT, null=True, blank=True)
    secrets = models.ManyToManyField(Secret, blank=True, related_name="tasks")
    enabled = models.BooleanField(default=True, help_text="If not, only Run now starts it.")

    cron = models.CharField(max_length=500, blank=True)
    at = models.DateTimeField(null=True, blank=True, help_text="Or one time only.")
    timezone = models.CharField(max_length=64, default="UTC")
    paused = models.BooleanField(default=False, help_text="Stops the schedule, but not triggers or webhooks.")
    overlap = models.CharField(
        max_length=10,
        choices=Overlap,
        default=Overlap.SKIP,
        help_text="When a tick finds an earlier run live.",
    )
    catch_up = models.CharField(
        max_length=10, choices=CatchUp, default=CatchUp.ONCE, help_text="After a time with no beat running."
    )
    catch_up_window = models.IntegerField(
        default=3600, validators=between(60, 366 * DAY), help_text="Seconds."
    )

    timeout = models.IntegerField(
        null=True, blank=True, validators=between(1, 30 * DAY), help_text="Seconds, for each try."
    )
    retries = models.IntegerField(default=0, validators=between(0, 20))
    retry_delay = models.IntegerField(
        default=10, validators=between(1, DAY), help_text="Seconds. It doubles."
    )
    due_by = models.TimeField(
        null=True,
        blank=True,
        help_text="A time of day. Until shortly before it, model calls go in batches, at half price.",
    )
    daily_cost_limit = models.DecimalField(
        max_digits=12, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(Decimal(0))]
    )
    monthly_cost_limit = models.DecimalField(
        max_digits=12, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(Decimal(0))]
    )
    pause_after = models.IntegerField(
        default=5, validators=between(0, 1000), help_text="Failures in a row. 0 means never."
    )

    watch = models.JSONField(null=True, blank=True, help_text="A source. The task runs only for its news.")
    precheck = models.JSONField(null=True, blank=True, help_text='{"url": "…"} or {"argv": ["…"]}')
    conversation = models.CharField(max_length=10, choices=Conversation, default=Conversation.FRESH)
    may_ask = models.BooleanField(
        default=False, help_text="Its agent may ask a question, and wait a day for it."
    )
    keep_workspace = models.BooleanField(default=False, help_text="Its runs share one folder of files.")
    state = models.JSONField(default=dict, blank=True, validators=[validate_state])

    precheck_digest = models.CharField(max_length=64, default="", editable=False)
    # Which ceiling has held a run back, and in which period. Empty once a run has got past.
    ceiling_reached = models.TextField(default="", editable=False)
    failures = models.IntegerField("failures in a row", default=0, editable=False)
    next_run_at = models.DateTimeField(null=True, editable=False, db_index=True)
    last_run_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    _loaded: dict[str, Any] = {}

    class Meta:
        constraints = [models.UniqueConstraint(name="one_task_a_name", fields=["owner", "name"])]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        self.pk = self.pk or uuid.uuid4()  # the admin's inlines take a new task's id away
        if self._state.adding:
            self._follow(self._edited())
        super().save(**options)
        self._loaded = self._values()

    def merge_with(self, stored: Self) -> None:
        """Write only what the caller has changed. Beat and the task's runs write to this row too."""
        edited = self._edited() - {"revision"}
        for name in self._values().keys() - edited:
            setattr(self, name, getattr(stored, name))
        self._follow(edited)

    def _follow(self, edited: set[str]) -> None:
        # A one-off that is due, and has yet to be fired, is the same moment in any zone.
        if edited & (TIMING - {"timezone"} if self.at else TIMING):
            self.next_run_at = next(iter(self.next_times(1)), None)
        self.follow_alerts(edited)
        if edited & {"paused", "enabled"}:
            self.failures = 0
        if edited & {"precheck", "input"}:
            self.precheck_digest = ""

    @property
    def guard(self) -> uuid.UUID:
        return self.pk

    def definition(self) -> dict[str, Any]:
        """It leaves out `paused` and `state`, which the task's own runs write, and every secret."""
        hook = getattr(self, "webhook", None)
        return {name: getattr(self, name) for name in DEFINING} | {
            "run_as": self.run_as and str(self.run_as),
            "secrets": sorted(each.name for each in self.secrets.all()),
            "triggers": [each.definition() for each in self.triggers.select_related("task").order_by("pk")],
            "deliver": [
                each.definition() for each in self.destinations.select_related("target").order_by("pk")
            ],
            "webhook": hook and hook.definition(),
        }

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        before = self._values()
        super().refresh_from_db(*args, **kwargs)
        self._loaded = self._loaded | {
            name: now for name, now in self._values().items() if before.get(name, ...) != now
        }

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        task = super().from_db(*args, **kwargs)
        task._loaded = task._values()
        return task

    def _values(self) -> dict[str, Any]:
        names = {field.attname for field in self._meta.fields} - self.get_deferred_fields()
        values = {name: getattr(self, name) for name in names}
        return values | {
            name: copy.deepcopy(each) for name, each in values.items() if isinstance(each, dict | list)
        }

    def _edited(self) -> set[str]:
        return {name for name, value in self._values().items() if self._loaded.get(name, ...) != value}

    def clean(self) -> None:
        """Validate the task. Its job and input are checked only if edited, so a broken task can be paused."""
        self.state, edited = self.state or {}, self._edited()
        Schedule.parse(self.cron or "* * * * *", self.timezone)
        if "cron" in edited and is_ambiguous(self.cron) and not self._has_had(self.cron):
            refuse_if_ambiguous(self.cron)
        if self.at and self.cron:
            raise ValidationError({"at": "Give either cron or at."})
        if self.at and "at" in edited:
            with field_errors("at"):
                validate_future(self.at)
        if self.kind and self.owner_id and edited & WORK:
            self.require_editor(self.owner)
            find_job(self.kind).validate(self.principal, self.input)
            Precheck.read(self.precheck, self.principal)
            if self.watch is not None:
                read_watch(self.watch, self.principal)
        if self.watch and self.precheck_url:
            raise ValidationError({"watch": "Give either a watch or a precheck with a url."})
        is_each = isinstance(self.watch, dict) and self.watch.get("each")
        if is_each and self.conversation == self.Conversation.CONTINUE:
            raise ValidationError({"watch": "each: It keeps items apart, so the conversation must be fresh."})

    @property
    def precheck_url(self) -> str:
        return str(self.precheck.get("url") or "") if isinstance(self.precheck, dict) else ""

    @property
    def is_watching(self) -> bool:
        return bool(self.watch or self.precheck_url)

    def _has_had(self, cron: str) -> bool:
        """An earlier schedule keeps its meaning, so that its revision can be restored."""
        return not self._state.adding and self.revisions().filter(value__cron=cron).exists()

    @property
    def principal(self) -> User:
        return self.run_as.user if self.run_as else self.owner

    @staticmethod
    def secrets_for(owner: User | None) -> models.QuerySet[Secret]:
        """The secrets that a task may list: only its owner's, whoever edits it and whomever it runs as."""
        return Secret.objects.filter(owner=owner)

    @property
    def has_ceiling(self) -> bool:
        return self.daily_cost_limit is not None or self.monthly_cost_limit is not None

    def require_editor(self, user: User) -> None:
        if not may_act_as(user, self.principal):
            raise PermissionDenied(f"The task {self} runs as {self.principal}, whom {user} may not act as.")

    @property
    def schedule(self) -> Schedule | Once | None:
        if self.cron:
            return Schedule.parse(self.cron, self.timezone)
        return Once(self.at, self.timezone) if self.at else None

    def input_for_repeat(self, run: Run) -> dict[str, Any]:
        """Its present input, with what a person or a trigger gave that run over the input of the time."""
        then = self.revisions().filter(revision=run.task_revision or 0).first()
        if then is None or run.kind != self.kind:
            return dict(self.input)
        return dict(self.input) | {
            name: each for name, each in run.input.items() if then.value["input"].get(name) != each
        }

    def has_changed_since(self, run: Run) -> bool:
        return (self.kind, self.input_for_repeat(run)) != (run.kind, run.input)

    def due_after(self, moment: datetime) -> datetime | None:
        """When a run that was asked for at this moment is due."""
        if self.due_by is None:
            return None
        daily = f"{self.due_by.minute} {self.due_by.hour} * * * {self.due_by.second}"
        return Schedule.parse(daily, self.timezone).after(moment)

    def next_times(self, count: int) -> list[datetime]:
        if self.schedule and self.enabled and not self.paused:
            return list(islice(self.schedule.ticks(timezone.now()), count))
        return []
