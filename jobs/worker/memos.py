"""What a job remembers: the results of its steps and children, and the signals sent to it."""

import json
import re
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from pydantic_core import to_json

from jobs.db.guard import locked
from jobs.models import Memo, Run
from jobs.models.memo import KEY_LENGTH, UNANSWERED
from jobs.outcomes import NOT_RETRIED, Failed, Refused
from jobs.runs import exposure, lifecycle
from jobs.starting import start

MAX_BYTES, MAX_SIGNALS = 1_000_000, 1000
NAME = re.compile(rf"\w[\w.:-]{{0,{KEY_LENGTH - 1}}}")
NAMING = f"Use up to {KEY_LENGTH} letters, digits, '_', '.', ':' and '-', and begin with a letter or a digit."


def find(run: Run, type: str, key: str) -> Memo | None:
    return Memo.objects.filter(run=run, type=type, key=key).first()


def keep_step(run: Run, key: str, result: object) -> Memo:
    if len(value := to_json(result, inf_nan_mode="null")) > MAX_BYTES:
        raise Failed("limit", f"The step {key} returned more than {MAX_BYTES:,} bytes of JSON. Use a file.")
    run.record("step", key=key)
    return Memo.objects.create(run=run, type=Memo.Type.STEP, key=key, value=value.decode())


def take_child(run: Run, key: str, kind: str, input: object) -> Memo | Run:
    """Return the child's result if it has succeeded, or else the child, which is started if need be."""
    if memo := find(run, Memo.Type.CHILD, key):
        return memo
    if (child := _child(run, key, kind, input)).status != Run.Status.SUCCEEDED:
        return child
    return Memo.objects.create(run=run, type=Memo.Type.CHILD, key=key, value=json.dumps(child.result))


def _child(parent: Run, key: str, kind: str, input: object) -> Run:
    """A retry of the parent starts a failed child again, if another try of that is safe."""
    keys = [f"{key}#{number}" for number in range(parent.retries + 1)]
    child = parent.children.filter(key__in=keys).order_by("created_at").last()
    if child and not (child.error and child.error["code"] not in NOT_RETRIED and child.key != keys[-1]):
        return child
    return start(kind, input, principal=parent.principal, parent=parent, key=keys[-1])


def carry_over(old: Run, again: Run) -> None:
    """Let the Retry of a run that did not succeed skip what that one had done."""
    kept = list(old.memos.exclude(UNANSWERED))
    if kept:
        Memo.objects.bulk_create(
            Memo(run=again, type=each.type, key=each.key, value=each.value) for each in kept
        )
        exposure.expose(exposure.mark_of_runs([old]), again.pk)


def take_signal(run: Run, name: str, seconds: float) -> Memo | datetime:
    """Return the signal or, with none yet, until when to wait. Past that, the signal is null for good."""
    if sent := find(run, Memo.Type.SIGNAL, name):
        return sent
    until = {"value": to_json(timezone.now() + timedelta(seconds=seconds)).decode()}
    wait, _ = Memo.objects.get_or_create(until, run=run, type=Memo.Type.WAIT, key=name)
    if (end := datetime.fromisoformat(json.loads(wait.value))) > timezone.now():
        return end
    run.record("signal_missed", name=name)
    return Memo.objects.create(run=run, type=Memo.Type.SIGNAL, key=name, value="null")


def awaited_signals(run: Run) -> list[str]:
    sent = run.memos.filter(type=Memo.Type.SIGNAL).values("key")
    return list(run.memos.filter(type=Memo.Type.WAIT).exclude(key__in=sent).values_list("key", flat=True))


def send_signal(run: Run, name: str, payload: dict[str, Any], by: str) -> None:
    """Store a signal, whether or not the run is waiting for it yet. The same one again does nothing."""
    if not NAME.fullmatch(name):
        raise ValidationError({"name": NAMING})
    if len((value := json.dumps(payload)).encode()) > MAX_BYTES:
        raise ValidationError(f"A signal may have {MAX_BYTES:,} bytes at most.")
    with locked(run.guard):
        if sent := find(run, Memo.Type.SIGNAL, name):
            if json.loads(sent.value) != payload:
                how = "came too late" if sent.value == "null" else "has been sent already, with another body"
                raise Refused(f"The signal {name} {how}.")
            return
        if not Run.objects.live().filter(pk=run.pk, stop__isnull=True).exists():
            raise Refused("The run has ended, or is stopping.")
        if run.memos.filter(type=Memo.Type.SIGNAL).count() >= MAX_SIGNALS:
            raise Refused(f"A run takes {MAX_SIGNALS:,} signals at most.")
        Memo.objects.create(run=run, type=Memo.Type.SIGNAL, key=name, value=value)
        run.record("signal", name=name, by=by)
        if find(run, Memo.Type.WAIT, name):
            lifecycle.wake(run)
