"""The table of exposure marks. `jobs.exposure` reads and writes it."""

from django.db import models


class Exposure(models.Model):
    """Says that a conversation, run, task or workspace holds text that a stranger could have written."""

    id = models.UUIDField(primary_key=True, help_text="That of the conversation, run, task or workspace.")
    mark = models.JSONField(help_text="The first cause: {by, at}.")
    in_input = models.BooleanField(
        default=False, help_text="An exposed model wrote this run's or task's input."
    )

    def __str__(self) -> str:
        return f"exposure of {self.pk}"
