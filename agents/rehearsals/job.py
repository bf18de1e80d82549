"""The `rehearsal` job: a task's last runs again, dry, with another prompt or model, beside what they gave."""

from typing import Any
from uuid import UUID

from pydantic import Field

from agents.conversations.first_message import state_told
from agents.rehearsals.comparisons import Comparison, Price, Verdict, compare, price_of
from jobs.db.guard import locked
from jobs.models import Run, Task
from jobs.models.run import RunQuerySet, StartedBy
from jobs.outcomes import Failed, Refused, Wait
from jobs.registry import find_job, job
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run, run_of
from jobs.schemas import Schema
from jobs.starting import require_room
from jobs.worker.attempt import Attempt

USUAL_LAST, MAX_LAST = 3, 20
NO_RUNS = "The runs that it was to rehearse have been deleted."
WORST_FIRST: list[Verdict] = ["regressed", "skipped", "different", "same"]


class RehearsalInput(Schema):
    task: str
    input: dict[str, Any] = Field(description="What is changed.")
    runs: list[UUID] = Field(description="Those that are rehearsed, newest first.")
    revision: int | None = Field(default=None, description="Of the task, when it was started.")


class RehearsalResult(Schema):
    verdict: Verdict = Field(description="The worst of its comparisons'.")
    price: Price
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
    ended = real_runs(task).filter(status__in=[Run.Status.SUCCEEDED, Run.Status.FAILED])
    if not (runs := [str(pk) for pk in ended.values_list("pk", flat=True)[:last]]):
        raise Refused(f"The task {task} has no past run to rehearse. Try a dry run.")
    return start_for(task, "rehearsal", f"Rehearsal of {task}", input=input, runs=runs)


def real_runs(task: Task) -> RunQuerySet:
    """Newest first. One that goes on after its proposals did only the rest of another's work."""
    own = Run.objects.filter(
        task=task, kind=task.kind, principal=task.principal, dry_run=False, admitted=True
    )
    return own.exclude(started_by=StartedBy.STEER).order_by("-created_at")


def start_for(task: Task, kind: str, title: str, **input: Any) -> Run:
    """Start a dry run that is none of the task's own, but is charged to it."""
    with locked(task.pk):
        require_room(task.principal.pk)
        asked = {"task": task.name, "revision": task.revision, **input}
        links: dict[str, Any] = {"guard": task.pk, "charged_to": task, "dry_run": True, "title": title}
        return lifecycle.enqueue(new_run(kind, asked, StartedBy.PERSON, principal=task.principal, **links))


@job(
    "rehearsal",
    resumable=True,
    can_be_dry=True,
    exposes=False,
    internal=True,
    not_by_hand="Start a rehearsal from its task, with POST tasks/NAME/rehearse/.",
)
async def run_rehearsal(attempt: Attempt, input: RehearsalInput) -> RehearsalResult:
    pairs = await repeat(attempt, input.runs, input.input)
    comparisons = [await attempt.write(compare, attempt.run, *pair) for pair in pairs]
    verdict = min((each.verdict for each in comparisons), key=WORST_FIRST.index)
    result = RehearsalResult(verdict=verdict, price=price_of(comparisons), comparisons=comparisons)
    skipped = [new for _, new in pairs if new.status == Run.Status.SKIPPED]
    if worse := [new for old, new in pairs if new.error and not old.error and new not in skipped]:
        problem = f"{len(worse)} of {len(pairs)} did not succeed, where the old run had."
        raise Failed("regressed", f"{problem} {(worse[0].error or {})['message'][:1000]}", result)
    if count := sum(bool(each.calls.refused) for each in comparisons):
        raise Failed("regressed", f"{count} of {len(pairs)} made a call that a person has refused.", result)
    if skipped and (why := skipped[0].error):
        problem = f"{len(skipped)} of {len(pairs)} were skipped, and so not tried. {why['message'][:1000]}"
        raise Failed(why["code"], problem, result)
    return result


async def repeat(
    attempt: Attempt, runs: list[UUID], changes: dict[str, Any], trial: str = "", **context: Any
) -> list[tuple[Run, Run]]:
    """Return each past run with its repeat, or wait for those to end. `trial` tells several rounds apart."""
    found = [await attempt.write(_pair, attempt.run, old, changes, trial, context) for old in runs]
    if not (pairs := [pair for pair in found if pair]):
        raise Failed("gone", NO_RUNS)
    if not all(new.ended for _, new in pairs):
        raise Wait(activity=f"Rehearsing {len(pairs)} of the task's runs")
    return pairs


def task_of(parent: Run) -> Task:
    if not (task := Task.objects.filter(pk=parent.guard).first()):
        raise Failed("gone", "Its task has been deleted.")
    return task


def _pair(
    parent: Run, old_id: UUID, changes: dict[str, Any], trial: str, context: dict[str, Any]
) -> tuple[Run, Run] | None:
    task = task_of(parent)
    if not (old := task.runs.filter(pk=old_id).first()):
        return None
    key = f"{parent.pk}:{old.pk}{trial}"
    if started := parent.children.filter(key=key).first():
        return old, started
    input = task.input_for_repeat(old) | changes
    find_job(task.kind).validate(task.principal, input)
    then = {
        "context": old.context | context | {"rehearses": str(old.pk)},
        "new_state": state_before(old, task),
    }
    return old, lifecycle.enqueue(
        run_of(task, StartedBy.REHEARSAL, input=input, parent=parent, key=key, **then)
    )


def state_before(old: Run, task: Task) -> Any:
    """Only an agent's first message has what a person had put there. None stands for the state of today."""
    if old.kind == "agent" and (told := state_told(old)) is not None:
        return told
    setters = task.runs.filter(status=Run.Status.SUCCEEDED, dry_run=False, new_state__isnull=False)
    earlier = setters.filter(finished_at__lte=old.started_at).order_by("created_at").last()
    return earlier.new_state if earlier else {} if setters.exists() else None
