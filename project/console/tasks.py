from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.decorators import action
from unfold.widgets import UnfoldAdminSelectWidget

from jobs.models import Task
from jobs.registry import JOBS
from jobs.starting import run_now
from project.console.base import OwnedPage


@admin.register(Task)
class TaskPage(OwnedPage):
    list_display = ["name", "owner", "kind", "cron", "timezone", "enabled", "next_run_at", "last_run_at"]
    list_filter = ["enabled", "kind"]
    search_fields = ["name"]
    ordering = ["name"]
    readonly_fields = ["next_run_at", "last_run_at"]
    actions = ["run"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "kind":
            kwargs["widget"] = UnfoldAdminSelectWidget(choices=[(name, name) for name in sorted(JOBS)])
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @action(description="Run now")
    def run(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        self.for_each(request, tasks, lambda task: f"Started {run_now(task)}.")
