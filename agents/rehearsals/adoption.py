"""Making a proved script, or a rehearsed change, a part of its task. Only a person's request comes here."""

from typing import Any

from django.contrib.auth.models import User

from agents.rehearsals.compiling import COMPILE
from jobs.db.guard import locked
from jobs.models import Run, Task
from jobs.models.revision import revising
from jobs.outcomes import Refused


def change_in(run: Run) -> dict[str, Any]:
    """What adopting it would merge over its task's input."""
    if run.status != Run.Status.SUCCEEDED or run.kind not in (COMPILE, "rehearsal"):
        return {}
    return {"script": (run.result or {})["script"]} if run.kind == COMPILE else dict(run.input["input"])


def objection_to(run: Run, task: Task) -> str:
    """Say why it cannot be adopted, or return ""."""
    if run.guard != task.pk or not (change := change_in(run)):
        return f"That run has proved no script and rehearsed no change for {task}."
    if task.input | change == task.input:
        return "The task has this already."
    then = task.revisions().filter(revision=run.input.get("revision") or 0).first()
    is_same_work = then and (then.value["kind"], then.value["input"]) == (task.kind, task.input)
    if not is_same_work or run.principal_id != task.principal.pk:
        return "The task has changed since this was tried. Try it again."
    return ""


def adopt(task: Task, run: Run, user: User) -> None:
    with locked(task.pk), revising(by=user):
        task.refresh_from_db()
        task.require_editor(user)
        if objection := objection_to(run, task):
            raise Refused(objection)
        task.input = task.input | change_in(run)
        task.clean()
        task.save()
