"""Adding ended runs to the daily totals and to the spending that ceilings count, each once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet

from jobs.db.guard import TOTALS, locked
from jobs.models import DailyRuns, DailyUsage, Event, Run, Spending, Task
from jobs.models.totals import NO_TASK

CHUNK = 200
TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
AMOUNTS = ("calls", *TOKENS, "cost", "unpriced_calls")
DAY_AND_PAYER = ("day", "principal_id", "task_id", "task")
USAGE_KEY = (*DAY_AND_PAYER, "model", "subject")
FIELDS = (
    "pk",
    "kind",
    "status",
    "finished_at",
    "principal_id",
    "subject",
    "charged_to",
    "charged_to__name",
    "cost",
    *TOKENS,
)

Line = tuple[tuple[Any, ...], Mapping[str, Any]]  # the key of a total, and what to add to it


def due() -> QuerySet[Run]:
    return Run.objects.filter(rolled_up=False, finished_at__isnull=False).order_by("finished_at")


def roll_up(chunks: int = 5) -> bool:
    """Add ended runs to the totals, and return whether none is left. Call it before showing totals."""
    for _ in range(chunks):
        if not due().exists():
            return True
        with locked(TOTALS):
            runs = {run["pk"]: run for run in due().values(*FIELDS)[:CHUNK]}
            _recall_deleted_tasks(runs)
            _add(DailyRuns, (*DAY_AND_PAYER, "kind", "status"), _endings(runs))
            _add(DailyUsage, USAGE_KEY, _usage(runs))
            _add(Spending, ("scope", "start"), _spending(runs))
            Run.objects.filter(pk__in=runs).update(rolled_up=True)
    return not due().exists()


def rename(task: Task) -> None:
    """Store the task's new name on its totals, which show that name after the task is deleted."""
    for model in (DailyRuns, DailyUsage):
        model.objects.filter(task_id=task.pk).update(task=task.name)


def forget_subject(principal_id: int, subject: str) -> None:
    """Count the subject's usage as the user's own, so that the totals stay true and no longer name them."""
    with locked(TOTALS):
        days = DailyUsage.objects.filter(principal=principal_id, subject=subject)
        rows = [each | {"subject": ""} for each in days.values(*USAGE_KEY, *AMOUNTS)]
        lines = (
            (tuple(row[name] for name in USAGE_KEY), {name: row[name] for name in AMOUNTS}) for row in rows
        )
        days.delete()
        _add(DailyUsage, USAGE_KEY, lines)
        Spending.objects.filter(scope=Spending.scope_of(principal=principal_id, subject=subject)).delete()


def note_deletion(task: Task) -> None:
    """Record the task's id and name on its uncounted runs, which are about to lose their link to it."""
    for run in Run.objects.filter(charged_to=task, rolled_up=False).only("pk"):
        run.record("task_deleted", task=task.name, task_id=str(task.pk))


def _recall_deleted_tasks(runs: Mapping[UUID, Any]) -> None:
    notes = Event.objects.filter(run__in=runs, type="task_deleted", data__has_keys=["task", "task_id"])
    for run_id, note in notes.values_list("run", "data"):
        runs[run_id].update(charged_to=UUID(note["task_id"]), charged_to__name=note["task"])


def _endings(runs: Mapping[UUID, Any]) -> Iterator[Line]:
    for run in runs.values():
        yield (run["finished_at"].date(), *_payer(run), run["kind"], run["status"]), {"count": 1}


def _spending(runs: Mapping[UUID, Any]) -> Iterator[Line]:
    for run in runs.values():
        amounts = {"tokens": run["input_tokens"] + run["output_tokens"], "cost": run["cost"] or 0}
        if any(amounts.values()):
            end = run["finished_at"]
            start = end.replace(minute=end.minute // 15 * 15, second=0, microsecond=0)
            payers = Spending.scope_of(principal=run["principal_id"]), Spending.scope_of(run["charged_to"])
            own = Spending.scope_of(principal=run["principal_id"], subject=run["subject"])
            for scope in {Spending.scope_of(), own, *payers}:
                yield (scope, start), amounts


def _usage(runs: Mapping[UUID, Any]) -> Iterator[Line]:
    counted: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
    calls = Event.objects.filter(run__in=runs, type="model_call")
    for run_id, at, call in calls.values_list("run", "at", "data"):
        counted[run_id].update(amounts := _amounts(call))
        yield (at.date(), *_payer(runs[run_id]), _name(call.get("model")), runs[run_id]["subject"]), amounts
    rests = {run_id: rest for run_id, run in runs.items() if (rest := _rest(run, counted[run_id]))}
    for run_id, model in Run.objects.filter(pk__in=rests).values_list("pk", "result__model"):
        run = runs[run_id]
        key = run["finished_at"].date(), *_payer(run), _name(model) or run["kind"], run["subject"]
        yield key, _amounts(rests[run_id])


def _rest(run: Mapping[str, Any], counted: Counter[str]) -> dict[str, Any] | None:
    """Return the usage that no `model_call` event accounts for, such as an agent CLI's."""
    tokens = {name: max(run[name] - counted[name], 0) for name in TOKENS}
    if not (any(tokens.values()) or (run["cost"] and not counted)):
        return None
    return tokens | {"cost": None if run["cost"] is None else max(run["cost"] - counted["cost"], 0)}


def _amounts(call: Mapping[str, Any]) -> dict[str, Any]:
    price = {"unpriced_calls": 1} if call.get("cost") is None else {"cost": Decimal(str(call["cost"]))}
    return {"calls": 1, **{name: call.get(name) or 0 for name in TOKENS}, **price}


def _name(model: object) -> str:
    return model[:400] if isinstance(model, str) else ""


def _payer(run: Mapping[str, Any]) -> tuple[int, UUID, str]:
    return run["principal_id"], run["charged_to"] or NO_TASK, run["charged_to__name"] or ""


def _add(model: type[DailyRuns | DailyUsage | Spending], by: tuple[str, ...], lines: Iterator[Line]) -> None:
    totals: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for key, amounts in lines:
        totals[key].update(amounts)
    for key, total in totals.items():
        row = dict(zip(by, key, strict=True))
        stored = model.objects.filter(**{name: row[name] for name in by if name != "task"})  # names change
        if not stored.update(**{name: F(name) + each for name, each in total.items()}):
            model.objects.create(**row, **total)
