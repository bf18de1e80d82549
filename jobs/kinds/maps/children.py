"""A map's children. Each one's ending stores its outcome and starts the next, so the map itself sleeps."""

import json
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.dispatch import receiver

from jobs.accounting import budgets
from jobs.kinds.maps.publishing import republish
from jobs.models import Map, MapItem, Run
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.rights import may_act_as
from jobs.runs import exposure, lifecycle
from jobs.runs.receipts import Tally, tally_of
from jobs.schemas import reason_of
from jobs.signals import concerning, run_finished
from jobs.starting import BacklogFull, start

FIRST = 10  # if this many fail before any succeeds, the rest would too
STARTED_A_WRITE = 25
Status = MapItem.Status


def may_start(state: Map) -> bool:
    is_hopeless = state.failed >= FIRST and not state.succeeded
    return state.pending > 0 and state.out < state.at_once and not (state.halt or is_hopeless)


def start_some(state: Map, run: Run, most: int = STARTED_A_WRITE) -> bool:
    """Start children for the next items. Return False if the user's backlog is full. The caller saves."""
    pending = state.items.filter(status=Status.PENDING).order_by("index")
    try:
        for item in pending[: min(most, state.at_once - state.out)] if may_start(state) else ():
            if may_start(state):
                _start(state, run, item)
    except BacklogFull:
        return False
    return True


def _start(state: Map, run: Run, item: MapItem) -> None:
    place = {"index": item.index, "workspace": str(state.workspace)}
    context = {"item": place | ({"is_upload": True} if state.is_upload else {})}
    context |= {"row": json.loads(item.row)} if item.row else {}
    links = {
        "started_by": StartedBy.MAP,
        "parent": run,
        "key": f"{item.index}.{state.retries}",
        "context": context,
    }
    try:
        with transaction.atomic():
            child = start(state.kind, state.input | item.input, principal=run.principal, **links)
    except (ValidationError, PermissionDenied) as error:
        code = "input" if isinstance(error, ValidationError) else "forbidden"
        item.status, item.error = Status.FAILED, {"code": code, "message": reason_of(error)}
        state.failed += 1
    else:
        item.status, item.child = Status.STARTED, child.pk
        state.out += 1
    item.save()


def retry_item(old: Run, by: User) -> Run:
    """Run an item again, for the map that it belongs to. The caller holds the old run's guard."""
    if (state := _state_of(old)) is None:
        raise Refused("The map that this run was a part of has been deleted.")
    run, item = state.run, state.items.get(index=old.context["item"]["index"])
    if run.task and not may_act_as(by, run.task.owner):  # it gets the task's secrets
        raise PermissionDenied(f"Only {run.task.owner} can start the task {run.task}.")
    if item.status == Status.STARTED:
        raise Refused(f"Item {item.index} is being tried again already.")
    context = old.context | {"item": old.context["item"] | {"map": str(run.pk)}}
    links = {"started_by": StartedBy.RETRY, "cause": old, "guard": run.guard}
    is_open = item.status != Status.SUCCEEDED  # a success stays until there is another
    parent = run if is_open and run.status == Run.Status.WAITING else None  # for its budget and its abort
    again = start(
        old.kind, old.input, principal=old.principal, parent=parent, context=context, **links, **old.labels
    )
    if is_open:
        state.failed -= item.status != Status.PENDING
        state.out += 1
        state.save()
        item.status, item.child, item.result, item.error = Status.STARTED, again.pk, None, None
        item.save()
    return again


def _state_of(child: Run) -> Map | None:
    return Map.objects.select_related("run__principal").defer("run__input").filter(pk=child.map_id).first()


@receiver(run_finished, dispatch_uid="nightcrew.collect_item")
@concerning(lambda run: run.map_id)
def collect(run: Run, **_: Any) -> None:
    if (state := _state_of(run)) is None:
        return
    _keep_outcome(state, run)
    parent = state.run
    if not (parent.ended or parent.stop):
        start_some(state, parent, most=2)  # one more than has ended, to make up for any that could not start
        parent.show_activity(state.progress)
        if not state.out:
            lifecycle.wake(parent)
    state.save()
    if parent.ended and (run.started_by == StartedBy.RETRY or not state.out):
        republish(state)


def _keep_outcome(state: Map, child: Run) -> None:
    status = child.status if child.status in Status.values else Status.FAILED
    item = state.items.filter(index=child.context["item"]["index"])
    outcome = {"status": status, "child": child.pk, "result": child.result, "error": child.error}
    if item.filter(status=Status.STARTED).update(**outcome):
        state.out -= 1
        state.succeeded += status == Status.SUCCEEDED
        state.failed += status != Status.SUCCEEDED
    elif status == Status.SUCCEEDED:  # a retry of an item that had succeeded
        item.update(**outcome)
    state.results_mark = state.results_mark or exposure.mark_of_runs([child])
    state.receipt = Tally.from_json(state.receipt).plus(tally_of(child)).as_json()
    if child.error and child.error["code"] == "budget" and (reason := budgets.spent(state.run)):
        state.halt = {"code": "budget", "message": reason}
