"""What Nightcrew keeps about a user besides their login."""

from typing import NamedTuple

from django.conf import settings
from django.db import models

from jobs.models import Task
from jobs.models.revision import revising
from jobs.models.schedules import local_time, zone_named

TASKS_NAMED = 10


class Profile(models.Model):
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="nightcrew_profile"
    )
    timezone = models.CharField("time zone", max_length=64)

    class Meta:
        default_permissions = ()
        verbose_name = verbose_name_plural = "time zone"

    def __str__(self) -> str:
        return self.timezone


def zone_of(user_id: int) -> str:
    return next(iter(Profile.objects.filter(user=user_id).values_list("timezone", flat=True)), "UTC")


class ZoneChange(NamedTuple):
    zone: str
    moved: list[Task]
    kept: list[Task]  # scheduled in another zone

    def in_words(self) -> list[str]:
        groups = {
            "These reminders keep their time of day, in your new zone": self.moved,
            "These tasks keep their own zone": self.kept,
        }
        return [f"{heading}: {self._listed(tasks)}." for heading, tasks in groups.items() if tasks]

    def _listed(self, tasks: list[Task]) -> str:
        named = [
            f"{task}, next on {local_time(task.next_run_at, self.zone)}" if task.next_run_at else str(task)
            for task in tasks[:TASKS_NAMED]
        ]
        return "; ".join([*named, *([f"and {len(rest)} more"] if (rest := tasks[TASKS_NAMED:]) else [])])


def set_zone(user_id: int, name: str, by: object = "") -> ZoneChange:
    """The repeating reminders that an agent set in the old zone move too, except those for a group."""
    old, new = zone_of(user_id), zone_named(name).key
    elsewhere = Task.objects.filter(owner=user_id).exclude(timezone=new).order_by("pk")
    reminders = elsewhere.filter(timezone=old, origin__isnull=False).exclude(origin__chat__in_group=True)
    with revising(by):
        Profile.objects.update_or_create({"timezone": new}, user_id=user_id)
        for task in (moved := list(reminders.exclude(cron=""))):
            task.timezone = new
            task.save()
    return ZoneChange(new, moved, list(elsewhere.exclude(next_run_at=None).order_by("next_run_at")))
