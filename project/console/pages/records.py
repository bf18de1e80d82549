"""Plain lists of what Nightcrew keeps for itself."""

from typing import Any

from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator
from unfold.decorators import display

from agents.models import Assignment, Conversation, Message, Summary
from jobs.accounting.totals import roll_up
from jobs.models import Beat, Budget, Command, DailyRuns, DailyUsage, Event, Worker
from jobs.models.totals import task_name
from project.amounts import dollars, duration
from project.api.auth.authentication import user_of
from project.console.pages import totals
from project.console.pages.base import OwnedPage, Page, Record
from project.console.site import site
from project.models import IdempotencyKey


class TotalsPage(Record, OwnedPage):
    owner_path = "principal"
    list_select_related = ["principal"]
    list_filter = ["day"]
    ordering = ["-day"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).annotate(task_name=task_name())

    @display(description="Task", ordering="task_name")
    def charged_to(self, total: Any) -> str:
        return str(total.task_name)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        roll_up()
        return super().changelist_view(request, *args, **kwargs)


@admin.register(DailyUsage, site=site)
class DailyUsagePage(TotalsPage):
    list_display = ["day", "charged_to", "model", "principal", "calls", "tokens_in", "tokens_out", "spent"]
    search_fields = ["task", "model"]
    search_help_text = "A task or a model"
    empty_text = "Tokens and cost are added up here, by UTC day, as runs end."

    list_before_template = "console/usage.html"

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().changelist_view(request, *args, **kwargs)
        if (context := getattr(response, "context_data", None)) and "cl" in context:
            context |= totals.summary(user_of(request), context["cl"].queryset)
        return response

    def tokens_in(self, usage: DailyUsage) -> str:
        return f"{usage.input_tokens:,}"

    def tokens_out(self, usage: DailyUsage) -> str:
        return f"{usage.output_tokens:,}"

    @display(description="Cost")
    def spent(self, usage: DailyUsage) -> str:
        if usage.unpriced_calls == usage.calls:
            return "no price known"
        return dollars(usage.cost) + (
            f", and {usage.unpriced_calls} unpriced" if usage.unpriced_calls else ""
        )


@admin.register(DailyRuns, site=site)
class DailyRunsPage(TotalsPage):
    list_display = ["day", "charged_to", "kind", "status", "principal", "count"]


@admin.register(Event, site=site)
class EventPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["at", "type", "run"]
    list_select_related = ["run"]


@admin.register(Command, site=site)
class CommandPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["started_at", "run", "program", "host", "exit_code", "output_bytes"]
    list_select_related = ["run"]
    exclude = ["cwd"]  # the API shows no path of the server's

    def program(self, command: Command) -> str:
        return Truncator(" ".join(command.argv)).chars(80)


@admin.register(Budget, site=site)
class BudgetPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["run", "tokens", "max_tokens", "spent", "max_cost", "time", "max_seconds"]
    list_select_related = ["run"]
    ordering = ["-run__created_at"]

    @display(description="Cost")
    def spent(self, budget: Budget) -> str:
        return dollars(budget.cost)

    def time(self, budget: Budget) -> str:
        return duration(budget.seconds)


@admin.register(Worker, site=site)
class WorkerPage(Record, Page):
    list_display = ["name", "started_at", "expires_at"]


@admin.register(Beat, site=site)
class BeatPage(Record, Page):
    list_display = ["name", "seen_at"]


def _with_titles(rows: QuerySet[Any], *conversations: str) -> Any:
    return rows.prefetch_related(
        *(Prefetch(each, Conversation.objects.with_opening()) for each in conversations)
    )


@admin.register(Message, site=site)
class MessagePage(Record, OwnedPage):
    owner_path = "conversation__owner"
    list_display = ["created_at", "conversation", "role", "start"]
    list_filter = ["role"]
    list_select_related = ()
    exclude = ["images", "opaque"]  # megabytes of base64, and what only its model is given

    def get_queryset(self, request: HttpRequest) -> Any:
        return _with_titles(super().get_queryset(request), "conversation").defer(*self.exclude)

    @display(description="Text")
    def start(self, message: Message) -> str:
        return Truncator(message.text).chars(100)


@admin.register(Assignment, site=site)
class AssignmentPage(Record, OwnedPage):
    owner_path = "run__principal"
    list_display = ["run", "speaks_in", "steers", "steer_state"]
    list_select_related = ["run__steer__run"]
    ordering = ["-run__created_at"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return _with_titles(super().get_queryset(request), "speaks_in", "steers")


@admin.register(Summary, site=site)
class SummaryPage(Record, OwnedPage):
    owner_path = "conversation__owner"
    list_display = ["created_at", "conversation", "covers_to"]
    list_select_related = ()

    def get_queryset(self, request: HttpRequest) -> Any:
        return _with_titles(super().get_queryset(request), "conversation")


@admin.register(IdempotencyKey, site=site)
class IdempotencyKeyPage(Record, OwnedPage):
    owner_path = "user"
    list_display = ["key", "user", "created_at"]
    list_select_related = ["user"]
    empty_text = "The answer to a request with an Idempotency-Key is kept here, in case it is sent again."
