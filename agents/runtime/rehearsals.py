"""The `rehearsal` job: a task's last runs again, dry, with another prompt or model, beside what they gave."""

import json
from typing import Any
from uuid import UUID

from django.db.models import F, Sum
from pydantic import Field

from agents.runtime.replay import ids_in_tree
from jobs.db.guard import locked
from jobs.models import Event, Run, Task
from jobs.models.run import StartedBy
from jobs.outcomes import Failed, Refused, Wait
from jobs.registry import find_job, job
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run, run_of
from jobs.runs.receipts import Receipt, receipt_of
from jobs.schemas import Schema
from jobs.starting import require_room
from jobs.text.excerpts import head_and_tail
from jobs.worker.attempt import Attempt

USUAL_LAST, MAX_LAST = 3, 20
ANSWER_LENGTH = 20_000
ANSWERS = ("output", "text", "brief")  # the first of these that a result has


class RehearsalInput(Schema):
    task: str
    input: dict[str, Any] = Field(description="What is changed.")
    runs: list[UUID] = Field(description="Those that are rehearsed, newest first.")


class Side(Schema):
    run: UUID
    status: str
    error: str | None
    answer: str
    receipt: Receipt
    steps: int = Field(description="Model calls, with those of its jobs.")
    tokens: int
    cost: float | None


class Comparison(Schema):
    old: Side
    new: Side
    replayed_reads: int = Field(description="Those that got the stored result. The others were made anew.")


class RehearsalResult(Schema):
    comparisons: list[Comparison]


def rehearse(task: Task, input: dict[str, Any], last: int = USUAL_LAST) -> Run:
    """Start a rehearsal of the task as it is now, with `input` merged over its own."""
    task.require_editor(task.owner)
    if task.kind == "map":
        raise Refused("A map cannot be rehearsed. Make a dry run of it, with a few inputs.")
    find_job(task.kind).validate(task.principal, task.input | input)
    if not find_job(task.kind).allows_dry(run_of(task, input=task.input | input)):
        raise Refused(
            f"This {task.kind} task cannot be rehearsed, since Nightcrew could not hold back its changes."
        )
    real = task.runs.filter(kind=task.kind, principal=task.principal, dry_run=False, admitted=True)
    ended = real.filter(status__in=[Run.Status.SUCCEEDED, Run.Status.FAILED]).order_by("-created_at")
    if not (runs := [str(pk) for pk in ended.values_list("pk", flat=True)[:last]]):
        raise Refused(f"The task {task} has no past run to rehearse. Try a dry run.")
    with locked(task.pk):
        require_room(task.principal.pk)
        asked = {"task": task.name, "input": input, "runs": runs}
        links = {"guard": task.pk, "charged_to": task, "dry_run": True, "title": f"Rehearsal of {task}"}
        return lifecycle.enqueue(
            new_run("rehearsal", asked, StartedBy.PERSON, principal=task.principal, **links)
        )


@job(
    "rehearsal",
    resumable=True,
    can_be_dry=True,
    exposes=False,
    internal=True,
    not_by_hand="Start a rehearsal from its task, with POST tasks/NAME/rehearse/.",
)
async def run_rehearsal(attempt: Attempt, input: RehearsalInput) -> RehearsalResult:
    pairs = [
        pair for old in input.runs if (pair := await attempt.write(_pair, attempt.run, old, input.input))
    ]
    if not pairs:
        raise Failed("gone", "The runs that it was to rehearse have been deleted.")
    if not all(new.ended for _, new in pairs):
        raise Wait(activity=f"Rehearsing {len(pairs)} of the task's runs")
    result = RehearsalResult(
        comparisons=[await attempt.write(_compare, attempt.run, *pair) for pair in pairs]
    )
    if worse := [new for old, new in pairs if new.error and not old.error]:
        problem = f"{len(worse)} of {len(pairs)} did not succeed, where the old run had."
        raise Failed("regressed", f"{problem} {(worse[0].error or {})['message'][:1000]}", result)
    return result


def _pair(rehearsal: Run, old_id: UUID, changes: dict[str, Any]) -> tuple[Run, Run] | None:
    if not (task := Task.objects.filter(pk=rehearsal.guard).first()):
        raise Failed("gone", "Its task has been deleted.")
    if not (old := task.runs.filter(pk=old_id).first()):
        return None
    key = f"{rehearsal.pk}:{old.pk}"
    return old, rehearsal.children.filter(key=key).first() or _start(rehearsal, task, old, changes, key)


def _start(rehearsal: Run, task: Task, old: Run, changes: dict[str, Any], key: str) -> Run:
    input = task.input_for_repeat(old) | changes
    find_job(task.kind).validate(task.principal, input)
    then = {"context": old.context | {"rehearses": str(old.pk)}, "new_state": _state_before(old, task)}
    return lifecycle.enqueue(
        run_of(task, StartedBy.REHEARSAL, input=input, parent=rehearsal, key=key, **then)
    )


def _state_before(old: Run, task: Task) -> Any:
    setters = task.runs.filter(status=Run.Status.SUCCEEDED, dry_run=False, new_state__isnull=False)
    earlier = setters.filter(finished_at__lte=old.started_at).order_by("created_at").last()
    return earlier.new_state if earlier else {} if setters.exists() else None


def _compare(rehearsal: Run, old: Run, new: Run) -> Comparison:
    exposure.expose(exposure.mark_of_runs([old, new]), rehearsal.pk)
    replayed = Event.objects.filter(run__in=ids_in_tree(new.pk), type="tool_result", data__replayed=True)
    return Comparison(old=_side(old), new=_side(new), replayed_reads=replayed.count())


def _side(run: Run) -> Side:
    tree = ids_in_tree(run.pk)
    spent = Run.objects.filter(pk__in=tree).aggregate(
        tokens=Sum(F("input_tokens") + F("output_tokens")), spent=Sum("cost")
    )
    return Side(
        run=run.pk,
        status=run.status,
        error=run.error and run.error["message"],
        answer=head_and_tail(_answer(run.result), ANSWER_LENGTH),
        receipt=receipt_of(run),
        steps=Event.objects.filter(run__in=tree, type="model_call").count(),
        tokens=spent["tokens"],
        cost=spent["spent"],
    )


def _answer(result: Any) -> str:
    fields = result if isinstance(result, dict) else {}
    answer = next((fields[name] for name in ANSWERS if fields.get(name) is not None), result)
    if answer is None:
        return ""
    return answer if isinstance(answer, str) else json.dumps(answer, indent=2, ensure_ascii=False)
