"""Exposure marks, which `jobs.runs.exposure` keeps, and uploads, which `jobs.files.uploads` does."""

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


class Upload(models.Model):
    """A file that was brought into a workspace from outside, so that no model wrote it."""

    workspace = models.UUIDField()
    path = models.TextField()
    digest = models.CharField(max_length=64, help_text="SHA-256. It is an upload only while that still fits.")
    trusted = models.BooleanField(default=False, help_text="A person vouches for it, so it exposes nothing.")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(name="upload_in_workspace", fields=["workspace"])]

    def __str__(self) -> str:
        return self.path
