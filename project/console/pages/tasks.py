from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import format_html
from unfold.admin import StackedInline, TabularInline
from unfold.decorators import action, display

from jobs.accounting.totals import roll_up
from jobs.files import uploads
from jobs.files.workspace import FileError, Workspace
from jobs.models import Destination, NotificationTarget, Run, Secret, ServiceAccount, Task, Trigger, Webhook
from jobs.outcomes import Refused
from jobs.rights import may_act_as, within_reach
from jobs.runs import exposure
from jobs.schemas import MAX_WIRES
from jobs.starting import run_now
from project.api.auth.authentication import user_of
from project.api.tasks import ABOUT_SECRETS, TaskSerializer
from project.console import text
from project.console.forms import writing_helpers
from project.console.forms.base import FIELDS, InlineForm
from project.console.forms.lists import LinesField, ValuesField
from project.console.forms.task import TaskForm
from project.console.forms.watch import CHOOSER
from project.console.pages.base import OwnedPage, tab
from project.console.pages.rehearsals import RehearsalsPage
from project.console.pages.revisions import RevisedPage
from project.console.pages.runs import JobFilter
from project.console.pages.task_overview import in_words, lost_with, next_times, overview, state_of
from project.console.pages.watches import WatchPage
from project.console.pages.workspaces import FilesPage
from project.console.routes import Instruction, go_to, once, route
from project.console.signing_secrets import SignedForm, WebhookForm, show_secret
from project.console.site import site

INLINE_HINTS = {
    "input": "NAME=value, one a line, in place of what that task has.",
    "only": 'What the payload must match, one field a line, such as action=["opened", "reopened"].',
}


class TaskInline:
    """An inline with the same rights as its task: whoever may see or change that may see or change this."""

    extra, max_num = 0, MAX_WIRES
    form: Any = InlineForm
    formfield_overrides: Any = FIELDS

    def get_formset(self, request: HttpRequest, obj: Task | None = None, **options: Any) -> Any:
        return super().get_formset(request, obj, validate_max=True, **options)  # type: ignore[misc]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "paths":
            return LinesField(label="Only these", help_text=db_field.help_text)
        if db_field.name in INLINE_HINTS:
            return ValuesField(help_text=INLINE_HINTS[db_field.name])
        return super().formfield_for_dbfield(db_field, request, **kwargs)  # type: ignore[misc]

    def has_view_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is None or may_act_as(user_of(request), obj.principal)

    has_add_permission = has_delete_permission = has_change_permission


class Triggers(TaskInline, TabularInline):
    model, fk_name = Trigger, "upstream"
    verbose_name_plural = "then run"
    autocomplete_fields = ["task"]
    fields = ["on", "task", "files", "paths", "input"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs["queryset"] = Task.objects.filter(within_reach(user_of(request), "owner"))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class Destinations(TaskInline, TabularInline):
    model, form = Destination, SignedForm
    verbose_name_plural = "deliver results to"

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        user = user_of(request)
        # The task may be owned by one of their service accounts.
        accounts = (
            []
            if user.is_superuser
            else list(get_user_model()._default_manager.filter(nightcrew_account__members=user))
        )
        kwargs["queryset"] = NotificationTarget.objects.usable_by(user, *accounts)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class Webhooks(TaskInline, StackedInline):
    model, form = Webhook, WebhookForm
    verbose_name_plural = "start by webhook"


@admin.register(Task, site=site)
class TaskPage(RevisedPage, RehearsalsPage, FilesPage, WatchPage, OwnedPage):
    serializer_class = TaskSerializer
    form = TaskForm
    list_display = ["name", "status", "kind", "when", "next_run", "last_run", "owner"]
    list_filter = ["enabled", "paused", JobFilter]
    list_select_related = ["owner"]
    search_fields = ["name"]
    ordering = ["name"]
    actions = ["run", "pause", "resume"]
    inlines = [Triggers, Destinations, Webhooks]
    change_form_outer_before_template = "console/task_top.html"
    stays_after_saving = True
    empty_text = "A task is a job with a schedule: an agent that writes a digest each morning, for one."
    fieldsets = [
        (None, {"fields": ["name", "kind", "input", "cron", "timezone"]}),
        tab("Cost", "daily_cost_limit", "monthly_cost_limit", "due_by"),
        tab("Timing", "at", "overlap", "catch_up", "catch_up_window", "enabled", "paused"),
        tab("Failures", "timeout", "retries", "retry_delay", "pause_after", "alert_after"),
        tab("Watch", CHOOSER, "watch"),
        tab("Precheck", "precheck"),
        tab("Memory", "conversation", "may_ask", "keep_workspace", "state"),
        tab("Rights", "owner", "run_as", "secrets"),
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        runs = (
            Run.objects.visible_to(user_of(request))
            .filter(task=OuterRef("pk"), dry_run=False)
            .order_by("-created_at")
        )
        tasks = super().get_queryset(request).prefetch_related("destinations")
        return tasks.annotate(last_status=Subquery(runs.values("status")[:1]))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **options: Any) -> Any:
        """Add an overview of the task as it is stored, even if the form holds invalid changes."""
        stored = Task.objects.filter(pk=options["obj"].pk).first() if options.get("obj") else None
        if stored:
            roll_up()
            context |= overview(stored, user_of(request))
        if upload := context["adminform"].form.upload:  # the form was refused, and a browser forgets the file
            messages.warning(request, f"{upload.name} was not stored. Choose it again.")
        context["dialogs"] = writing_helpers.dialogs(user_of(request))
        return super().render_change_form(request, context, **options)

    def get_fieldsets(self, request: HttpRequest, obj: Task | None = None) -> Any:
        """The choice of source is no field of the task, so it cannot be shown to one who may only read."""
        if self.has_change_permission(request, obj):
            return self.fieldsets
        return [tab("Watch", "watch") if CHOOSER in each[1]["fields"] else each for each in self.fieldsets]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return super().get_changeform_initial_data(request) | {
            "timezone": timezone.get_current_timezone_name()
        }

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is None or may_act_as(user_of(request), obj.principal)

    def has_delete_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Say in words what goes, where Django would list every row and miss the proposals."""
        listed = [line for task in objs for line in (f"Task: {task}", lost_with(task))]
        return listed, {"tasks": len(objs)}, set(), []

    def get_readonly_fields(self, request: HttpRequest, obj: Task | None = None) -> list[str]:
        """The owner is fixed, since a new one would inherit the triggers, secrets and webhook."""
        return ["owner"] if obj else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        match db_field.name:
            case "secrets":
                kwargs["queryset"] = Secret.objects.filter(within_reach(user_of(request), "owner"))
                kwargs["help_text"] = ABOUT_SECRETS
            case "run_as":
                kwargs["queryset"] = ServiceAccount.objects.filter(within_reach(user_of(request), "user"))
            case "paused" | "enabled":  # or a form that was open meanwhile would undo a change
                kwargs["show_hidden_initial"] = True
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Show new secrets only once every row is saved, since a refusal would take them back."""
        super().save_related(request, form, formsets, change)
        for row in (each.instance for formset in formsets for each in formset):
            if row.pk and (secret := getattr(row, "new_secret", None)):
                show_secret(request, row.url, secret)
        if form.upload:  # after the commit, since a rollback would leave the file without its mark
            transaction.on_commit(
                partial(_store, request, self.files_of(request, form.instance), form.upload)
            )

    def after_restoring(self, request: HttpRequest, shown: dict[str, Any]) -> None:
        for part in [*shown["deliver"], shown["webhook"] or {}]:
            if part.get("secret"):
                show_secret(request, part["url"], part["secret"])

    def workspace(self, task: Task) -> Workspace:
        if not task.keep_workspace:
            raise Refused(f"The task {task} keeps no files.")
        return Workspace(task.pk)

    def status(self, task: Task) -> str:
        return text.badge(state_of(task))

    def when(self, task: Task) -> str:
        return in_words(task)

    @display(description="Next run", ordering="next_run_at")
    def next_run(self, task: Task) -> str:
        return text.when(task.next_run_at)

    @display(description="Last run", ordering="last_run_at")
    def last_run(self, task: Any) -> str:
        status = text.badge(task.last_status) if task.last_status else ""
        return format_html("{} {}", status, text.when(task.last_run_at))

    @action(description="Run now")
    def run(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        self.for_each(request, tasks, lambda task: f"Started {_start(request, task)}.")

    @action(description="Pause")
    def pause(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        self.for_each(request, tasks, lambda task: _set_paused(request, task, True))

    @action(description="Resume")
    def resume(self, request: HttpRequest, tasks: QuerySet[Task]) -> None:
        self.for_each(request, tasks, lambda task: _set_paused(request, task, False))

    @route("POST", "<uuid:pk>/start/")
    def start(self, request: HttpRequest, task: Task) -> Instruction:
        return once(request, lambda: go_to(_start(request, task)))

    @route("POST", "<uuid:pk>/upload/")
    def upload(self, request: HttpRequest, task: Task) -> None:
        for file in request.FILES.getlist("files"):
            uploads.store(self.files_of(request, task), file.name or "", file, "trusted" in request.POST)

    @route("POST", "<uuid:pk>/switch/")
    def switch(self, request: HttpRequest, task: Task) -> None:
        _set_paused(request, task, request.POST.get("paused") == "yes")

    @route("POST", "<uuid:pk>/trust/")
    def trust(self, request: HttpRequest, task: Task) -> None:
        task.require_editor(user_of(request))
        exposure.trust(task.pk)

    @route("GET", "<uuid:pk>/news/")
    def news(self, request: HttpRequest, task: Task) -> HttpResponse:
        return render(request, "console/task.html", overview(task, user_of(request)))

    @route("GET", "preview/")
    def preview(self, request: HttpRequest) -> HttpResponse:
        """A schedule in words, while it is typed."""
        task = Task(cron=request.GET.get("cron", "")[:500], timezone=request.GET.get("timezone", "UTC"))
        times = next_times(task, 3)
        words = f"{in_words(task)}. Next: {'; '.join(times)}." if times else in_words(task)
        return HttpResponse(words, "text/plain; charset=utf-8")


def _store(request: HttpRequest, files: Workspace, upload: Any) -> None:
    try:
        uploads.store(files, upload.name, upload, "trusted" in request.POST)
    except FileError as error:
        messages.error(request, f"{upload.name} was not stored. {error}")


def _start(request: HttpRequest, task: Task) -> Run:
    task.require_editor(user_of(request))
    return run_now(task, dry_run=request.POST.get("dry_run") == "yes")


def _set_paused(request: HttpRequest, task: Task, paused: bool) -> str:
    task.require_editor(user_of(request))
    task.paused = paused
    task.save()
    return f"{'Paused' if paused else 'Resumed'} {task}."
