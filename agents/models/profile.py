"""What Nightcrew keeps about a user besides their login."""

from django.conf import settings
from django.db import models

from jobs.models.schedules import zone_named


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


def set_zone(user_id: int, name: str) -> None:
    Profile.objects.update_or_create({"timezone": zone_named(name).key}, user_id=user_id)
