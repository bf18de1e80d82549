"""What a task keeps so that it is noticed when it stops working. `jobs.tasks.silence` sends the alerts."""

from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.timesince import timesince

from jobs.models.validators import between

LATE = timedelta(minutes=5)  # after which a tick that has not been fired counts as missed
IS_SILENT = Q(quiet_since__isnull=False, alert_at=None)


def is_overdue() -> Q:
    """The tasks for which `Monitored.overdue` has a reason."""
    return IS_SILENT | Q(missed_at__isnull=False) | Q(next_run_at__lt=timezone.now() - LATE)


def in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(timezone.get_fixed_timezone(0)):%Y-%m-%d %H:%M} UTC"


class Monitored(models.Model):
    class Alert(models.TextChoices):
        MISSED = "missed"
        NO_SCHEDULER = "no_scheduler"

    alert_after = models.IntegerField(
        null=True,
        blank=True,
        validators=between(1, 366 * 86_400),
        help_text="Seconds with no successful run, after which every destination is told. "
        "A watch that finds no news starts no run, so allow for its longest quiet spell.",
    )
    # Where `alert_after` counts from. Null while it does not count.
    quiet_since = models.DateTimeField(null=True, editable=False)
    # When the alert is due. Null once it has been sent.
    alert_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # When a tick was first found to be missed. Null once the task has run again.
    missed_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # What its destinations have been told about its schedule, for as long as that holds.
    schedule_alert = models.CharField(max_length=20, choices=Alert, default="", editable=False, db_index=True)

    at: Any
    enabled: Any
    paused: Any
    next_run_at: Any

    class Meta:
        abstract = True

    @property
    def is_silent(self) -> bool:
        return bool(self.quiet_since and not self.alert_at)

    @property
    def overdue(self) -> str | None:
        """Why the task is overdue, if it is."""
        if self.quiet_since and self.is_silent:
            # The count may have started when the alert was set, long after the last success.
            return f"No run has succeeded for at least {' '.join(timesince(self.quiet_since).split())}."
        if self.next_run_at and self.next_run_at < timezone.now() - LATE:
            return f"Its tick of {in_utc(self.next_run_at)} has not been fired."
        return "It has missed a tick, and has not run since." if self.missed_at else None

    def count_from(self, moment: datetime | None) -> None:
        """Start the count of `alert_after` or, with None, end it. A one-off's starts at its time."""
        if moment and self.alert_after:
            self.quiet_since = max(moment, self.at or moment)
            self.alert_at = self.quiet_since + timedelta(seconds=self.alert_after)
        else:
            self.quiet_since = self.alert_at = None

    def follow_alerts(self, edited: set[str]) -> None:
        """A task that has paused itself goes on counting, since nobody chose that it should be silent."""
        now, is_off = timezone.now(), self.paused or not self.enabled
        switched = edited & {"paused", "enabled"}
        if edited & {"cron", "at"} or (switched and is_off):
            self.missed_at = None
        if not self.alert_after or (is_off and (switched or not self.quiet_since)):
            self.count_from(None)
        elif "at" in edited or (switched and not self.is_silent):
            self.count_from(now)
        elif "alert_after" in edited:
            was_silent = self.is_silent
            self.count_from(self.quiet_since or now)
            if was_silent and self.alert_at and self.alert_at <= now:
                self.alert_at = None
