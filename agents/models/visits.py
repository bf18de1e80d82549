"""The count of the links that a run has opened on a stranger's site."""

from django.db import models

from jobs.models import Run


class Visits(models.Model):
    """How many links on a site have been opened unasked, by a run and by all that it has caused."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    site = models.CharField(max_length=255)
    count = models.IntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_count_a_site", fields=["run", "site"])]

    def __str__(self) -> str:
        return f"{self.count} visits to {self.site}"
