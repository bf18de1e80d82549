"""django-celery-beat's own pages, in the console's style."""

import json
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest
from django_celery_beat import admin as beat
from django_celery_beat import models

from jobs.schedules.periodic import START_TASK, find_task
from project.api.authentication import user_of
from project.console.base import Page

SCHEDULE_PAGES = {
    models.ClockedSchedule: beat.ClockedScheduleAdmin,
    models.CrontabSchedule: beat.CrontabScheduleAdmin,
    models.IntervalSchedule: beat.IntervalScheduleAdmin,
    models.SolarSchedule: beat.SolarScheduleAdmin,
}

admin.site.unregister([models.PeriodicTask, *SCHEDULE_PAGES])
for model, page in SCHEDULE_PAGES.items():
    admin.site.register(model, type(page.__name__, (page, Page), {}))


class PeriodicTaskForm(beat.PeriodicTaskForm):
    editor: Any

    def clean(self) -> dict[str, Any]:
        data: dict[str, Any] = super().clean()
        if data["task"] != START_TASK and not self.editor.is_superuser:
            raise ValidationError(f"Only a superuser can schedule anything but {START_TASK}.")
        if data["task"] == START_TASK and not self.errors:
            try:
                task = find_task(*json.loads(data["args"] or "[]"), **json.loads(data["kwargs"] or "{}"))
                task.require_editor(self.editor)
            except (TypeError, PermissionDenied) as error:
                raise ValidationError(str(error)) from None
            # With its owner, the name cannot come to mean another's task.
            data["args"], data["kwargs"] = json.dumps([task.name, task.owner.username]), "{}"
        return data


@admin.register(models.PeriodicTask)
class PeriodicTaskPage(beat.PeriodicTaskAdmin, Page):
    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = type("Form", (PeriodicTaskForm,), {"editor": user_of(request)})
        return super().get_form(request, *args, **kwargs | {"form": form})

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Its bulk actions would run or enable a row with no check of whose task it starts."""
        return dict(super().get_actions(request)) if user_of(request).is_superuser else {}
