"""Totals for each UTC day, which outlast the runs that they count. `jobs.rollup` writes them."""

from django.conf import settings
from django.db import models


class Daily(models.Model):
    day = models.DateField()
    principal = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    task = models.CharField(max_length=100, help_text="The name of the task that it was charged to, if any.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.day)


class DailyUsage(Daily):
    model = models.CharField(max_length=400)
    calls = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=9, default=0, help_text="US dollars.")
    unpriced_calls = models.BigIntegerField(default=0, help_text="Their cost is not known, and not in cost.")

    class Meta:
        verbose_name_plural = "daily usage"
        constraints = [
            models.UniqueConstraint(name="one_usage_a_day", fields=["day", "principal", "task", "model"])
        ]


class DailyRuns(Daily):
    kind = models.CharField(max_length=100)
    status = models.CharField(max_length=10)
    count = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily runs"
        constraints = [
            models.UniqueConstraint(
                name="one_count_a_day", fields=["day", "principal", "task", "kind", "status"]
            )
        ]
