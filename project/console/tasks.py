from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import StackedInline, TabularInline
from unfold.decorators import action, display
from unfold.widgets import UnfoldAdminSelectWidget

from jobs.models import Destination, Secret, ServiceAccount, Task, Trigger, Webhook
from jobs.registry import JOBS
from jobs.rights import may_act_as, within_reach
from jobs.starting import run_now
from project.api.authentication import user_of
from project.console.base import OwnedPage, as_text


class PartOfTask:
    """Whoever may see or change the task may see or change these."""

    extra = 0

    def has_view_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is None or may_act_as(user_of(request), obj.principal)

    has_add_permission = has_delete_permission = has_change_permission


class Triggers(PartOfTask, TabularInline):
    model, fk_name = Trigger, "upstream"

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["queryset"] = Task.objects.filter(within_reach(user_of(request), "owner"))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class Destinations(PartOfTask, TabularInline):
    model = Destination


class Webhooks(PartOfTask, StackedInline):
    model = Webhook


class TaskForm(forms.ModelForm):  # type: ignore[type-arg]
    def _post_clean(self) -> None:
        """A missing right shows on the form, which keeps what was typed."""
        try:
            super()._post_clean()  # type: ignore[misc]
        except PermissionDenied as error:
            self.add_error(None, str(error))

    def clean_secrets(self) -> Any:
        secrets = self.cleaned_data["secrets"]
        owner = self.cleaned_data.get("owner") or getattr(self.instance, "owner", None)
        if any(secret.owner != owner for secret in secrets):
            raise ValidationError("A task can list only its owner's secrets.")
        return secrets


@admin.register(Task)
class TaskPage(OwnedPage):
    form = TaskForm
    list_display = ["name", "owner", "kind", "when", "enabled", "paused", "next_run_at", "last_run_at"]
    list_filter = ["enabled", "paused", "kind"]
    search_fields = ["name"]
    ordering = ["name"]
    readonly_fields = ["when", "next_times", "failures"]
    actions = ["run"]
    inlines = [Triggers, Destinations, Webhooks]
    fieldsets = [
        (None, {"fields": ["name", "owner", "kind", "input", "enabled"]}),
        ("Schedule", {"fields": ["cron", "at", "timezone", "when", "next_times", "paused"]}),
        ("Late and overlapping ticks", {"fields": ["overlap", "catch_up", "catch_up_window"]}),
        ("Failures", {"fields": ["timeout", "retries", "retry_delay", "pause_after", "failures"]}),
        ("Cost in US dollars", {"fields": ["daily_cost_limit", "monthly_cost_limit", "precheck"]}),
        ("Memory", {"fields": ["conversation", "may_ask", "keep_workspace", "state"]}),
        ("Rights", {"fields": ["run_as", "secrets"]}),
    ]

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is None or may_act_as(user_of(request), obj.principal)

    def has_delete_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return True

    def get_readonly_fields(self, request: HttpRequest, obj: Task | None = None) -> list[str]:
        """A new owner would inherit the old one's triggers, secrets and webhook."""
        return [*self.readonly_fields, "owner"] if obj else self.readonly_fields

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        match db_field.name:
            case "kind":
                kwargs["widget"] = UnfoldAdminSelectWidget(choices=[(name, name) for name in sorted(JOBS)])
            case "secrets":
                kwargs["queryset"] = Secret.objects.filter(within_reach(user_of(request), "owner"))
            case "run_as":
                kwargs["queryset"] = ServiceAccount.objects.filter(within_reach(user_of(request), "user"))
            case "state":  # so that a form which was open meanwhile does not undo a run's work
                kwargs["show_hidden_initial"] = True
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Task, form: Any, change: bool) -> None:
        if change and "state" not in form.changed_data:
            obj.state = form.initial["state"]
        obj.save()

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        for row in formset.save():
            if secret := getattr(row, "new_secret", None):
                messages.warning(request, f"The signing secret for {row}, which is not shown again: {secret}")

    @display(description="When")
    def when(self, task: Task) -> str:
        try:
            return str(task.schedule or "By hand, a trigger or a webhook")
        except ValidationError:
            return "-"

    @display(description="Next times")
    def next_times(self, task: Task) -> str:
        stored = Task.objects.filter(pk=task.pk).first()
        times = (
            [each.astimezone(ZoneInfo(stored.timezone)) for each in stored.next_times(5)] if stored else []
        )
        return as_text("\n".join(f"{each:%a %Y-%m-%d %H:%M:%S %Z}" for each in times) or "-")

    @action(description="Run now")
    def run(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        def run(task: Task) -> str:
            task.require_editor(user_of(request))
            return f"Started {run_now(task)}."

        self.for_each(request, tasks, run)
