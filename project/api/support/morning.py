"""What has happened while a user was away, and what needs them. Home and `GET home/` both show it.

The number of queries does not grow with the number of tasks or runs.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice
from os.path import lexists
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, When
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left
from django.utils import timezone

from agents.models import Assignment, Conversation, Question
from agents.tools.asides import for_people
from jobs.files.copies import purpose_of
from jobs.files.lookup import workspace_given
from jobs.files.workspace import Workspace
from jobs.kinds.maps.results import result_names
from jobs.models import Destination, McpGrant, Run, ServiceAccount, Task
from jobs.models.run import IS_A_RESULT
from jobs.registry import kinds_that
from jobs.rights import within_reach
from jobs.tasks import attention

SHOWN = 6  # of each kind of thing
RESULTS, FILES, FILES_READ, CEILINGS_MEASURED = 10, 8, 300, 20
EARLIER, OPENING = 20, 200  # results that are listed under a task's latest, and characters of each
LATELY = timedelta(days=3)  # so that Monday morning has Friday night
LONGEST_RUN = timedelta(days=40)
PROBLEMS = ("paused", "failing", "overdue", "at ceiling", "not delivering", "failed")
MENDED = Run.objects.filter(cause=OuterRef("pk"), cause__kind="action", kind="action", status="succeeded")
# The agent that started a job is told how it ended, and fails in its turn if that matters.
AN_AGENTS_OWN = Assignment.objects.filter(run=OuterRef("pk"), run__parent__assignment__isnull=False)


@dataclass(frozen=True)
class Problem:
    kind: str  # one of PROBLEMS
    reason: str
    task: Task | None
    run: Run | None = None


@dataclass(frozen=True)
class Result:
    task: Task
    run: Run
    files: list[str]
    has_more_files: bool
    earlier: list[Run]  # each with its `opening`


class Morning:
    def __init__(self, user: User, skip: int = 0) -> None:
        """`skip` is how many of the newest results to leave out."""
        self.user, self.skip, self.now = user, skip, timezone.now()
        self.tasks = Task.objects.filter(within_reach(user, "owner")).select_related("owner")
        self.runs = Run.objects.visible_to(user).prefetch_related("task__owner").defer("result", "context")
        # COALESCE keeps SQLite from the principal's index, where a narrower one will do.
        self._runs = Run.objects.alias(user=Coalesce("principal", "principal")).filter(
            within_reach(user, "user")
        )
        self._questions = Question.objects.open().filter(within_reach(user, "run__principal"))

    @cached_property
    def waiting_count(self) -> int:
        return self._questions.count()

    @cached_property
    def waiting(self) -> list[Question]:
        """Those that hold a run up come first, and then the oldest."""
        in_order = self._questions.order_by(
            Case(When(kind="proposal", then=1), default=0), "created_at"
        ).with_status()
        whole = in_order.select_related("run__task", "run__charged_to", "run__principal", "action")
        return list(whole.with_chat().defer("run__result", "run__context")[:SHOWN])

    @cached_property
    def unread(self) -> list[Conversation]:
        own: Any = Conversation.objects.filter(owner=self.user, is_chat=True).with_opening().with_news()
        return list(own.filter(unread=True).order_by("-last_message_at")[:SHOWN])

    @cached_property
    def lapsed(self) -> list[McpGrant]:
        return list(McpGrant.objects.needing(self.user))

    @cached_property
    def running(self) -> list[Run]:
        return list(self.runs.filter(status__in=["running", "waiting"]).order_by("-started_at")[:SHOWN])

    @cached_property
    def due(self) -> list[Task]:
        return list(self.tasks.exclude(next_run_at=None).order_by("next_run_at")[:SHOWN])

    @cached_property
    def finished(self) -> list[Run]:
        """Background work that belongs to no task, and so is not among the results."""
        own = self._ended_lately("succeeded").filter(attended=False).alias(above=Coalesce("parent", "task"))
        return list(own.filter(above=None).exclude(kind__in=kinds_that(lambda job: job.internal))[:SHOWN])

    @cached_property
    def problems(self) -> list[Problem]:
        marked = self.tasks.filter(enabled=True, paused=False).exclude(ceiling_reached="")
        held = self.tasks.filter(pk__in=marked.order_by("-last_run_at").values("pk")[:CEILINGS_MEASURED])
        undelivered = Destination.objects.filter(task__in=self.tasks).exclude(failure="").order_by("pk")
        failing = self._failing()
        failed = self._ended_lately("failed").exclude(Exists(MENDED)).exclude(Exists(AN_AGENTS_OWN))
        failed = failed.exclude(task__in=[each.task for each in failing])
        failed = failed.exclude(parent__kind="map")  # its map counts them, and they would crowd out the rest
        return [
            *failing,
            *(Problem("overdue", each.overdue or "", each) for each in attention.overdue(self.tasks)[:SHOWN]),
            *(Problem("at ceiling", why, each) for each, why in islice(attention.at_ceiling(held), SHOWN)),
            *(
                Problem("not delivering", each.failure, each.task)
                for each in undelivered.select_related("task__owner")[:SHOWN]
            ),
            *(Problem("failed", _error_of(each), each.task, each) for each in failed[:SHOWN]),
        ]

    def _failing(self) -> list[Problem]:
        own = self._runs.filter(task=OuterRef("pk"), dry_run=False)
        last = _ended_as("failed", own).order_by("-created_at").values("pk")[:1]
        failing = self.tasks.filter(failures__gt=0).annotate(failure=Subquery(last))
        tasks = list(failing.order_by("-enabled", "-failures", "name")[:SHOWN])
        runs = self.runs.in_bulk([each.failure for each in tasks])
        return [
            Problem(
                "paused" if task.paused else "failing",
                f"{task.failures} failed in a row. " * (task.failures > 1)
                + _error_of(runs.get(task.failure)),
                task,
                runs.get(task.failure),
            )
            for task in tasks
        ]

    def _ended_lately(self, status: str) -> QuerySet[Run]:
        """Failures are few, and have an index. Successes are found by when they ended."""
        ended: QuerySet[Run] = self._runs.filter(finished_at__gt=self.now - LATELY)
        if status == "failed":
            ended = ended.filter(status=status, created_at__gt=self.now - LONGEST_RUN).order_by("-created_at")
        else:
            ended = _ended_as(status, ended).order_by("-finished_at")
        return ended.prefetch_related("task__owner").defer("result", "context")

    @cached_property
    def _latest(self) -> list[UUID]:
        """The runs of this page's results, and the first of the next page's."""
        newest = self._runs.filter(IS_A_RESULT, task=OuterRef("pk")).order_by("-finished_at")[:1]
        tasks = self.tasks.order_by(Subquery(newest.values("finished_at")).desc(nulls_last=True), "pk")
        ids = tasks.values_list(Subquery(newest.values("pk")), flat=True)[self.skip : self.skip + RESULTS + 1]
        return list(filter(None, ids))

    @property
    def next_skip(self) -> int | None:
        return self.skip + RESULTS if self._latest[RESULTS:] else None

    @cached_property
    def results(self) -> list[Result]:
        """Each task's latest, newest first."""
        found = Run.objects.filter(pk__in=self._latest[:RESULTS]).select_related("task__owner")
        folder = Coalesce(F("assignment__speaks_in__workspace"), F("assignment__steers__workspace"))
        runs: list[Any] = list(found.annotate(folder=folder).order_by("-finished_at"))
        workspaces = [workspace_given(run, run.folder) for run in runs]
        barred = self._barred([each.id for each in workspaces])
        files = [
            [] if each.id in barred else _files_of(run, each)
            for run, each in zip(runs, workspaces, strict=True)
        ]
        earlier = self._earlier([run.task_id for run in runs])
        return [
            Result(run.task, run, paths[:FILES], len(paths) > FILES, earlier.get(run.task_id, []))
            for run, paths in zip(runs, files, strict=True)
            if run.task
        ]

    def _earlier(self, task_ids: list[UUID]) -> dict[UUID, list[Run]]:
        """By task, the results of late before its latest. A task that takes one item at a time has many."""
        results = self._runs.filter(IS_A_RESULT).order_by("-finished_at")
        oldest = results.filter(task=OuterRef("pk")).values("finished_at")[EARLIER : EARLIER + 1]
        tasks = Task.objects.filter(pk__in=task_ids)
        spans, since = Q(pk__in=[]), self.now - LATELY
        for task, edge in tasks.values_list("pk", Subquery(oldest)):
            spans |= Q(task=task, finished_at__gte=max(edge or since, since))
        found = results.filter(spans).exclude(pk__in=self._latest).only("task", "finished_at")
        by_task: dict[Any, list[Run]] = {}
        for run in found.annotate(opening=Left(KT("result__text"), OPENING, output_field=TextField())):
            by_task.setdefault(run.task_id, []).append(run)
        return by_task

    def _barred(self, workspaces: list[UUID]) -> set[UUID]:
        """Those of tasks that the user may not edit: `may_use`, for many at once."""
        editable = self.tasks.filter(Q(run_as=None) | Q(run_as__in=_accounts_of(self.user)))
        return set(
            Task.objects.filter(pk__in=workspaces).exclude(pk__in=editable).values_list("pk", flat=True)
        )


def _accounts_of(user: User) -> QuerySet[ServiceAccount]:
    return ServiceAccount.objects.filter(within_reach(user, "user"))


def _ended_as(status: str, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Filter by excluding the other statuses, or SQLite would scan all history by the status index."""
    return runs.exclude(status__in=[other for other in Run.Status.values if other != status])


def _error_of(run: Run | None) -> str:
    return for_people(run.error["message"]) if run and run.error else ""


def _files_of(run: Run, workspace: Workspace) -> list[str]:
    """What it wrote, with those that its result names first. A folder that is kept has older files too.

    A checkout, and Nightcrew's own copies of files, are left out unless the result names them.
    """
    since = run.created_at - timedelta(seconds=1)  # a file system's clock is coarse
    entries = workspace.files(limit=FILES_READ)
    paths = [each.path for each in entries if each.modified_at >= since and "/." not in f"/{each.path}"]
    said = str(run.result)
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    checkouts = tuple(f"{name}/" for name in folders if lexists(workspace.root / name / ".git"))
    paths = [path for path in paths if path in said or not (purpose_of(path) or path.startswith(checkouts))]
    # The top of the workspace has a copy of the last map's results.
    copies = {path.rpartition("/")[2] for path in paths if purpose_of(path) == "maps"}
    paths = [path for path in paths if path not in copies]
    paths.sort(key=lambda path: (path not in said, path.count("/")))
    return list(dict.fromkeys([*(result_names(run) if run.kind == "map" else ()), *paths]))
