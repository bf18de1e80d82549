"""django-celery-beat's own pages, in the console's style."""

import json
from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django_celery_beat import admin as beat
from django_celery_beat import models
from unfold.widgets import INPUT_CLASSES, SELECT_CLASSES

from jobs.models import Task
from jobs.rights import may_act_as, within_reach
from jobs.schedules.periodic import START_TASK, arguments_for, find_task, rows_starting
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

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, classes in [("regtask", SELECT_CLASSES), ("task", INPUT_CLASSES)]:
            self.fields[name].widget.attrs["class"] = " ".join(classes)

    def clean(self) -> dict[str, Any]:
        data: dict[str, Any] = super().clean()
        if data["task"] != START_TASK and not self.editor.is_superuser:
            raise ValidationError(f"Only a superuser can schedule anything but {START_TASK}.")
        if data["task"] == START_TASK and not self.errors:
            try:
                task = find_task(*json.loads(data["args"] or "[]"), **json.loads(data["kwargs"] or "{}"))
            except TypeError:
                raise ValidationError('The arguments are ["TASK"] or ["TASK", "OWNER"].') from None
            if not (may_act_as(self.editor, task.owner) and may_act_as(self.editor, task.principal)):
                raise ValidationError(f"You may not start {task.owner}'s task {task}.")
            data["args"], data["kwargs"] = arguments_for(task), "{}"
        return data


@admin.register(models.PeriodicTask)
class PeriodicTaskPage(beat.PeriodicTaskAdmin, Page):
    form = PeriodicTaskForm

    def get_queryset(self, request: HttpRequest) -> Any:
        rows, user = super().get_queryset(request), user_of(request)
        if user.is_superuser:
            return rows
        return rows.filter(pk__in=rows_starting(Task.objects.filter(within_reach(user, "owner"))))
