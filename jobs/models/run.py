"""The run: one execution of a job, with its queries, events and usage."""

from __future__ import annotations

import uuid
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.db.rows import add_to
from jobs.models.budget import Budget, Usage
from jobs.models.event import Event, Last, NewEvent, store_event
from jobs.models.subject import Labelled
from jobs.rights import within_reach
from jobs.text.storable import storable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

LIVE = ("queued", "running", "waiting")
# A task's run that has something to show.
IS_A_RESULT = Q(task__isnull=False, status="succeeded", silent=False, dry_run=False)
ACTIVITY_LENGTH = 200
POOL_LENGTH = 150
RESTORED = "Held since a backup was restored, until a superuser releases it"


class StartedBy(models.TextChoices):
    """What starts a run. `jobs.runs.lineage` says what each passes on."""

    PERSON = "person", "a person or their program"
    TICK = "tick", "its schedule"
    WEBHOOK = "webhook", "a webhook"
    TRIGGER = "trigger", "another task's run"
    WATCH = "watch", "items that its watch had left over"
    PARENT = "parent", "its parent"
    MAP = "map", "a map"
    REHEARSAL = "rehearsal", "a rehearsal"
    RETRY = "retry", "a retry"
    STEER = "steer", "a job's outcome"
    APPROVAL = "approval", "an approval"
    OUTCOME = "outcome", "a run with something to report"
    CAUSE = "cause", "another run"


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(within_reach(user, "principal"))

    def live(self) -> Self:
        return self.filter(status__in=LIVE)

    def unsettled(self) -> Self:
        """Live, or ended with a `run_finished` receiver still to succeed."""
        # With IS NOT NULL beside an OR, SQLite would scan the table.
        return self.filter(Q(status__in=LIVE) | Q(settle_at__gt=datetime.fromtimestamp(0, UTC)))

    def claimable(self) -> Self:
        return self.filter(status="queued", behind=False, restored_at=None)

    def queued_for(self, principal_id: int, attended: bool) -> Self:
        """Return the user's queued runs, oldest first.

        Ranges replace equalities so that only one index has this order. Otherwise stale statistics can make
        PostgreSQL scan all of the user's ended runs.
        """
        own = self.filter(
            principal__pk__range=(principal_id, principal_id), attended__range=(attended, attended)
        )
        return own.filter(status="queued").order_by("principal_id", "attended", "created_at")

    def if_status(self, run_ids: list[uuid.UUID], status: str) -> Self:
        """Filter to the runs that have the status. With `status =`, PostgreSQL may scan all that have it."""
        return self.filter(pk__in=run_ids).exclude(status__in=[each for each in Run.Status if each != status])


class Run(Labelled):
    """One execution of a job. Only `jobs.runs.lifecycle` changes its status."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        ABORTED = "aborted"
        SKIPPED = "skipped"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=100)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    input = models.JSONField()
    result = models.JSONField(null=True)
    error = models.JSONField(null=True)
    activity = models.CharField(max_length=ACTIVITY_LENGTH, default="")
    attended = models.BooleanField(default=False, help_text="A person is there. Its children may outlive it.")
    dry_run = models.BooleanField(
        default=False, help_text="Its reads are real, and its changes only recorded."
    )

    principal = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    started_by = models.CharField(max_length=10, choices=StartedBy, default=StartedBy.PERSON)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    key = models.CharField(max_length=100, default="", help_text="Unique for its parent or its task.")
    cause = models.ForeignKey("self", models.SET_NULL, null=True, related_name="effects")
    task = models.ForeignKey("Task", models.SET_NULL, null=True, related_name="runs", db_index=False)
    charged_to = models.ForeignKey(
        "Task",
        models.SET_NULL,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Whose ceilings apply.",
    )

    scheduled_for = models.DateTimeField(null=True)
    context = models.JSONField(default=dict, help_text="From a trigger, a webhook or a precheck.")
    thread = models.CharField(
        max_length=200, default="", help_text="The task's conversation that it continues."
    )
    admitted = models.BooleanField(default=False, help_text="It has passed its task's ceilings and precheck.")
    precheck_digest = models.CharField(max_length=64, default="")
    new_state = models.JSONField(null=True, help_text="Becomes its task's state if it succeeds.")
    silent = models.BooleanField(default=False, help_text="It has nothing to report.")
    task_revision = models.IntegerField(null=True)
    agent_revision = models.IntegerField(null=True)
    due_by = models.DateTimeField(null=True, help_text="Until then its model calls can wait for a batch.")

    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=9, null=True, help_text="US dollars.")

    budgets = models.JSONField(default=list, help_text="The runs whose budgets it draws on.")
    hold = models.JSONField(null=True, help_text="What its call in flight may cost.")

    guard = models.UUIDField(help_text="The lock that every write to its tree takes first.")
    lane = models.CharField(max_length=100, default="", help_text="A lane's runs go one at a time.")
    behind = models.BooleanField(default=False, help_text="Another run holds its lane.")
    pool = models.CharField(
        db_column="needs",
        max_length=POOL_LENGTH,
        default="",
        help_text="The concurrency pool that limits this run, if any.",
    )
    held_back_at = models.DateTimeField(null=True, help_text="Since when it has been queued for a place.")
    restored_at = models.DateTimeField(
        null=True, help_text="It comes from a backup. It and what it causes wait for a release."
    )
    celery_id = models.UUIDField(null=True)
    published_at = models.DateTimeField(null=True)

    # No constraint: a worker's row is deleted when its lease lapses, and that is what orphans its runs.
    worker = models.ForeignKey(
        "Worker", models.DO_NOTHING, null=True, related_name="runs", db_constraint=False, db_index=False
    )
    fence = models.UUIDField(null=True, help_text="Made by each claim, and checked by each write.")
    writes = models.IntegerField(default=0, help_text="Committed by the present attempt.")
    attempts = models.IntegerField(default=1, help_text="One, plus the takeovers.")
    retries = models.IntegerField(default=0, help_text="Tries that failed and were followed by another.")
    stalls = models.IntegerField(default=0, help_text="Takeovers since it last made progress.")

    stop = models.JSONField(null=True, help_text="The error that it has been told to end with.")
    woken = models.BooleanField(default=False, help_text="Something arrived while it was running.")
    wake_at = models.DateTimeField(null=True)
    wakeable = models.BooleanField(default=True, help_text="What arrives ends its present wait early.")
    deadline = models.DateTimeField(null=True)
    owed = models.JSONField(default=list, help_text="The run_finished receivers that have yet to succeed.")
    settle_at = models.DateTimeField(null=True, help_text="When those are tried again.")
    rolled_up = models.BooleanField(default=False, help_text="It is in the daily totals.")
    trace = models.CharField(max_length=52, default="", help_text="Its place in a trace: see jobs.traces.")
    export_at = models.DateTimeField(null=True, help_text="When its spans are next sent, once it has ended.")

    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_run_a_tick",
                fields=["task", "scheduled_for"],
                condition=Q(scheduled_for__isnull=False),
            ),
            models.UniqueConstraint(name="one_run_a_delivery", fields=["task", "key"], condition=~Q(key="")),
            models.UniqueConstraint(name="one_child_a_key", fields=["parent", "key"], condition=~Q(key="")),
            models.UniqueConstraint(
                name="one_holder_a_lane",
                fields=["lane"],
                condition=Q(status__in=LIVE, behind=False) & ~Q(lane=""),
            ),
            models.CheckConstraint(
                name="ended_runs_have_an_end",
                condition=Q(status__in=LIVE, finished_at=None)
                | (~Q(status__in=LIVE) & Q(finished_at__isnull=False)),
            ),
        ]
        indexes = [
            models.Index(name="run_newest", fields=["created_at"]),
            models.Index(name="run_by_end", fields=["finished_at"]),
            models.Index(name="run_of_principal", fields=["principal", "created_at"]),
            models.Index(name="run_of_subject", fields=["subject", "created_at"], condition=~Q(subject="")),
            models.Index(name="run_of_task", fields=["task", "created_at"]),
            models.Index(name="run_result_of_task", fields=["task", "finished_at"], condition=IS_A_RESULT),
            models.Index(name="run_charges", fields=["charged_to", "finished_at"]),
            models.Index(name="run_by_status", fields=["status", "principal", "attended", "created_at"]),
            models.Index(name="run_of_status", fields=["status", "created_at"]),
            models.Index(name="run_of_kind", fields=["kind", "created_at"]),
            models.Index(name="run_live_in_guard", fields=["guard"], condition=Q(status__in=LIVE)),
            models.Index(name="run_to_roll_up", fields=["finished_at"], condition=Q(rolled_up=False)),
            models.Index(
                name="run_to_export",
                fields=["export_at"],
                condition=Q(export_at__isnull=False, finished_at__isnull=False),
            ),
            models.Index(name="run_restored", fields=["restored_at"], condition=Q(restored_at__isnull=False)),
            models.Index(name="run_unsettled", fields=["settle_at"], condition=Q(settle_at__isnull=False)),
            models.Index(
                name="run_published", fields=["published_at"], condition=Q(published_at__isnull=False)
            ),
            models.Index(
                name="run_held_back",
                fields=["principal", "attended", "pool"],
                condition=Q(held_back_at__isnull=False, published_at=None),
            ),
            models.Index(
                name="run_not_held_back",
                fields=["principal", "attended"],
                condition=Q(status="queued", behind=False, held_back_at=None),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {str(self.pk)[:8]}"

    @property
    def ended(self) -> bool:
        return self.status not in LIVE

    @property
    def usage(self) -> Usage:
        return Usage(self.input_tokens, self.output_tokens, self.cached_tokens, self.cost)

    @property
    def map_id(self) -> uuid.UUID | None:
        """The map that it does an item of, as its child or as a retry of one."""
        if "item" not in self.context:
            return None
        return uuid.UUID(named) if (named := self.context["item"].get("map")) else self.parent_id

    @property
    def rehearses(self) -> uuid.UUID | None:
        """The past run that it repeats, as a part of a rehearsal."""
        return uuid.UUID(self.context["rehearses"]) if self.started_by == StartedBy.REHEARSAL else None

    def update(self, **changes: Any) -> None:
        """Write these columns alone: `save()` would put back stale values of the others."""
        Run.objects.filter(pk=self.pk).update(**changes)

    def has_jobs_out(self) -> bool:
        """Whether any of its children is unsettled."""
        return self.children.unsettled().exists()

    def task_state(self) -> dict[str, Any]:
        """Return the state that this run has set, or else its task's stored state."""
        own, tasks = Run.objects.values_list("new_state", "task__state").get(pk=self.pk)
        return dict(tasks or {}) if own is None else dict(own)

    def record(self, type: str, cause: Last | None = None, /, **data: Any) -> Event:
        return self.add_event(NewEvent(type, data, cause))

    def add_event(self, event: NewEvent) -> Event:
        return store_event(self.pk, event)

    def show_activity(self, activity: str) -> None:
        self.update(activity=activity_line(activity))

    def add_usage(self, usage: Usage, seconds: float = 0) -> None:
        """Add usage to the run and to the budgets that it draws on."""
        counts = {name: getattr(usage, name) for name in ("input_tokens", "output_tokens", "cached_tokens")}
        cost = {} if usage.cost is None else {"cost": usage.cost}
        add_to(Budget, self.budgets, tokens=usage.input_tokens + usage.output_tokens, seconds=seconds, **cost)
        if usage != Usage():
            add_to(Run, [self.pk], **counts, **cost)


def activity_line(activity: str) -> str:
    line = " ".join(storable(activity).split())
    return line if len(line) <= ACTIVITY_LENGTH else f"{line[: ACTIVITY_LENGTH - 1]}…"
