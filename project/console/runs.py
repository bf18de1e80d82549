from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import TabularInline
from unfold.decorators import action, display

from agents.starting import retry
from jobs import lifecycle
from jobs.models import Budget, Command, Event, Run, Worker
from project.api.authentication import user_of
from project.console.base import OwnedPage, Page, Record, as_text

COLOURS = {"running": "info", "waiting": "warning", "succeeded": "success", "failed": "danger"}


class Timeline(Record, TabularInline):
    model = Event
    fields = readonly_fields = ["at", "type", "data"]
    ordering = ["pk"]
    verbose_name_plural = "timeline"
    hide_title = True

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return True


@admin.register(Run)
class RunPage(Record, OwnedPage):
    owner_path = "principal"
    list_display = [
        "__str__",
        "state",
        "activity",
        "task",
        "principal",
        "input_tokens",
        "output_tokens",
        "created_at",
    ]
    list_filter = ["status", "kind"]
    list_select_related = ["task", "principal"]
    ordering = ["-created_at"]
    show_full_result_count = False
    actions = ["abort", "retry"]
    inlines = [Timeline]
    change_form_outer_before_template = "run_buttons.html"
    fieldsets = [
        (None, {"fields": ["id", "kind", "state", "activity", "asked", "outcome"]}),
        ("Origin", {"fields": ["principal", "task", "scheduled_for", "parent", "cause", "attempts"]}),
        ("Usage", {"fields": ["input_tokens", "output_tokens", "cached_tokens", "cost"]}),
        ("Times", {"fields": ["created_at", "started_at", "finished_at"]}),
    ]

    @display(description="Status", ordering="status", label=COLOURS)
    def state(self, run: Run) -> str:
        return run.status

    @display(description="Input")
    def asked(self, run: Run) -> str:
        return as_text(run.input)

    @display(description="Outcome")
    def outcome(self, run: Run) -> str:
        parts = {name: part for name, part in [("error", run.error), ("result", run.result)] if part}
        return as_text(parts) if parts else "-"

    @action(description="Abort, with descendants")
    def abort(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        def abort(run: Run) -> str:
            lifecycle.abort(run, f"Aborted by {request.user}.")
            return f"{run} had already ended." if run.ended else f"Aborted {run}."

        self.for_each(request, runs, abort)

    @action(description="Retry")
    def retry(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.for_each(request, runs, lambda run: f"Started {retry(run, user_of(request))}.")


@admin.register(Event)
class EventPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["at", "type", "run", "data"]
    list_select_related = ["run"]
    show_full_result_count = False


@admin.register(Command)
class CommandPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["started_at", "run", "argv", "host", "exit_code", "output_bytes"]
    list_select_related = ["run"]


@admin.register(Budget)
class BudgetPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["run", "tokens", "max_tokens", "cost", "max_cost", "seconds", "max_seconds"]
    ordering = ["-run__created_at"]


@admin.register(Worker)
class WorkerPage(Record, Page):
    list_display = ["name", "started_at", "expires_at"]
