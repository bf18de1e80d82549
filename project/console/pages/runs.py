from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.html import format_html
from unfold.decorators import action, display

from agents import catalog
from agents.conversations import retries, turns
from agents.models import Assignment
from agents.proposals import actions
from jobs.files.logs import log_path
from jobs.files.workspace import Workspace
from jobs.kinds.maps.files import files_of
from jobs.models import Event, Run
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.registry import JOBS
from jobs.runs import exposure, lifecycle
from jobs.runs.receipts import receipt_of
from jobs.text.storable import require_storable
from jobs.worker.memos import awaited_signals, send_signal
from project.amounts import dollars
from project.api.auth.authentication import user_of
from project.api.files import serve
from project.api.runs import FollowUpSerializer
from project.api.support.serializers import whole_number
from project.console import results
from project.console.forms import writing_helpers
from project.console.live import feeds, timeline
from project.console.pages import home, maps, workspaces
from project.console.pages.base import OwnedPage, Viewed
from project.console.pages.questions import open_questions, proposals_of
from project.console.pages.tree import trees_of
from project.console.pages.workspaces import FilesPage
from project.console.routes import Instruction, address_of, go_to, once, route, wait_for
from project.console.site import site
from project.console.text import badge, gist, time_taken, when
from project.upkeep import erasure

EFFECTS_SHOWN = 20


class JobFilter(admin.SimpleListFilter):
    """Filters by job. Django's own filter would scan the table to list the kinds."""

    title, parameter_name = "job", "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in sorted(JOBS)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(kind=self.value()) if self.value() else queryset


@admin.register(Run, site=site)
class RunPage(Viewed, FilesPage, OwnedPage):
    owner_path = "principal"
    list_display = ["asked", "state", "kind", "of_task", "user", "created", "took", "tokens", "spent"]
    list_filter = ["status", JobFilter]
    list_disable_select_all = True
    ordering = ["-created_at"]
    actions = ["abort", "retry"]
    empty_text = "Every chat turn, sub-agent and scheduled job is a run, and will be listed here."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).prefetch_related("task", "principal").defer("result", "context")

    @display(description="Run")
    def asked(self, run: Run) -> str:
        return gist(run)

    @display(description="Status")
    def state(self, run: Run) -> str:
        is_rehearsal = run.kind == "rehearsal" or run.started_by == StartedBy.REHEARSAL
        trial = '{} <span class="badge queued">{}</span>' if run.dry_run else "{}"
        return format_html(trial, badge(run.status), "rehearsal" if is_rehearsal else "dry run")

    @display(description="Task")
    def of_task(self, run: Run) -> object:
        return run.task

    def user(self, run: Run) -> object:
        return run.principal

    def created(self, run: Run) -> str:
        return when(run.created_at)

    def took(self, run: Run) -> str:
        return time_taken(run)

    def tokens(self, run: Run) -> str:
        return f"{run.input_tokens + run.output_tokens:,}"

    @display(description="Own cost")
    def spent(self, run: Run) -> str:
        return dollars(run.cost)

    @action(description="Abort, with descendants")
    def abort(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        self.for_each(request, runs, lambda run: _abort(request, run))

    @action(description="Retry")
    def retry(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        oldest_first = runs.order_by("created_at")  # so that actions keep their order
        self.for_each(request, oldest_first, lambda run: _retry(request, run))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed = [
            f"{gist(run)}, with its jobs, transcripts and files. Its cost stays counted" for run in objs
        ]
        return listed, {"runs": len(listed)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Run) -> None:
        erasure.erase_run(obj, user_of(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> None:
        for run in queryset.exclude(parent__in=queryset):
            self.delete_model(request, run)

    def workspace(self, run: Run) -> Workspace:
        return files_of(run)

    def view(self, request: HttpRequest, run: Run) -> HttpResponse:
        return self.show(request, "run", original=run, **_facts(request, run))

    @route("GET", "<uuid:pk>/news/")
    def news(self, request: HttpRequest, run: Run) -> HttpResponse:
        return render(request, "console/run.html", _facts(request, run))

    @route("GET", "<uuid:pk>/failures/")
    def failures(self, request: HttpRequest, run: Run) -> HttpResponse:
        start = whole_number(request.GET.get("from", "0"), "from", "Give an item's index.")
        found = maps.failures_of(run, start, maps.ON_THEIR_OWN_PAGE)
        return self.show(request, "failures", original=run, run=run, **found)

    @route("GET", "<uuid:pk>/stream/")
    def stream(self, request: HttpRequest, run: Run) -> HttpResponseBase:
        family = Run.objects.visible_to(user_of(request)).filter(Q(pk=run.pk) | Q(parent=run))
        family = Run.objects.filter(pk=run.pk) if run.kind == "map" else family  # which may be huge
        return feeds.stream(request, run.guard, Event.objects.filter(run__in=family), Q(run=run.pk), [run])

    @route("POST", "<uuid:pk>/stop/")
    def stop(self, request: HttpRequest, run: Run) -> Instruction | None:
        report = _abort(request, run)
        if "stay" in request.POST:
            return None
        messages.success(request, report)
        return go_to(run)

    @route("POST", "<uuid:pk>/again/")
    def again(self, request: HttpRequest, run: Run) -> Instruction | None:
        order = once(request, lambda: go_to(retries.retry(run, user_of(request), "current" in request.POST)))
        return None if "stay" in request.POST else order

    @route("POST", "<uuid:pk>/tell/")
    def tell(self, request: HttpRequest, run: Run) -> None:
        text = FollowUpSerializer.read({"text": request.POST.get("text", "")})["text"]
        once(request, lambda: turns.follow_up(run, text, speaker=str(request.user), source="console"))

    @route("POST", "<uuid:pk>/signal/")
    def signal(self, request: HttpRequest, run: Run) -> None:
        text = request.POST.get("text", "")
        require_storable(text)
        send_signal(run, request.POST.get("name", ""), {"text": text} if text else {}, by=str(request.user))

    @route("GET", "<uuid:pk>/result.<slug:name>")
    def piece(self, request: HttpRequest, run: Run, name: str) -> HttpResponse:
        return results.serve_piece(request, run, name)

    @route("GET", "<uuid:pk>/log/")
    def log(self, request: HttpRequest, run: Run) -> HttpResponseBase:
        if not log_path(run).exists():
            raise Http404("The run has no log.")
        return serve(request, log_path(run).open("rb"), "log.txt")

    @route("GET", "<uuid:pk>/outcome/")
    def outcome(self, request: HttpRequest, run: Run) -> HttpResponse:
        """A run's outcome as JSON, for a button that shows the result without leaving its page."""
        fallback = run.events.filter(type="fallback").values_list("data__because", flat=True).first()
        facts = {"ended": run.ended, "status": run.status, "page": address_of(run), "fallback": fallback}
        return JsonResponse(facts | {"text": results.fields_of(run).get("text"), "error": run.error})

    @route("POST", "write/<slug:kind>/")
    def write(self, request: HttpRequest, kind: str) -> Instruction:
        return once(
            request, lambda: wait_for(writing_helpers.start_helper(kind, request.POST, user_of(request)))
        )

    @route("GET", "now/")
    def now(self, request: HttpRequest) -> HttpResponse:
        return render(request, "console/now.html", home.now(user_of(request), request.GET.get("skip", "")))


def _abort(request: HttpRequest, run: Run) -> str:
    lifecycle.abort(run, f"Aborted by {request.user}.")
    return f"{run} had already ended. Any jobs of its own are aborted." if run.ended else f"Aborted {run}."


def _retry(request: HttpRequest, run: Run) -> str:
    if run.task and run.task.has_changed_since(run):
        raise Refused("Its task has changed since. Open the run, and choose which input to use.")
    return f"Started {retries.retry(run, user_of(request))}."


def _never_began(run: Run) -> bool:
    return run.status == Run.Status.SKIPPED or (run.ended and not run.started_at)


def _may_retry(run: Run) -> bool:
    if run.kind == "action":
        return actions.can_be_retried(run)
    return not (run.rehearses or (run.kind in JOBS and JOBS[run.kind].not_by_hand))


def _effects(run: Run, visible: QuerySet[Run]) -> list[Run]:
    """What the run has led to. For one that has been retried, that is its latest try."""
    runs = visible.defer("result", "context").prefetch_related("task").order_by("created_at")
    effects = list(runs.filter(cause=run)[:EFFECTS_SHOWN])
    for at, effect in enumerate(effects):
        while effect.error and (
            again := runs.filter(cause=effect, kind=effect.kind, task=effect.task_id).last()
        ):
            effects[at] = effect = again
            vars(again)["is_retry"] = True
    return effects


def _facts(request: HttpRequest, run: Run) -> dict[str, Any]:
    """The page's context. The run is read first, so a run shown as ended has all its events."""
    visible = Run.objects.visible_to(user_of(request))
    events = feeds.feed(request, run.events.exclude(type__in=timeline.QUIET), "pk")
    tree, waiting = trees_of([run], visible)[0], open_questions(user_of(request))
    assignment = Assignment.objects.select_related("speaks_in__agent").filter(run=run).first()
    return {
        "run": run,
        "assignment": assignment,
        "exposed": None if _never_began(run) else exposure.mark_of_runs([run]),
        "tree": tree,
        "receipt": receipt_of(run).in_words(),
        "effects": (effects := _effects(run, visible)),
        "has_live_effects": bool(run.settle_at) or not all(each.ended for each in effects),
        "is_outdated": run.ended and run.task and run.task.has_changed_since(run),
        "may_delete": not (tree.is_live or run.parent_id or run.attended),
        "questions": waiting.filter(run=run).exclude(kind="proposal"),
        **proposals_of([each for _, each in tree.rows]),
        "feed": events,
        "lines": timeline.lines_of(run, events.rows),
        "has_log": log_path(run).exists(),
        "files": workspaces.listing(user_of(request), files_of(run)) if run.ended else [],
        "signals": [] if run.ended else awaited_signals(run),
        "may_retry": run.ended and _may_retry(run),
        "agent": assignment and assignment.speaks_in and assignment.speaks_in.agent,
        **(maps.map_facts(run) if run.kind == "map" else {}),
        "listens": catalog.takes_messages(run.kind) and not run.ended,
    }
