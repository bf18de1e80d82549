"""A map's children. Each one's ending stores its outcome and starts the next, so the map itself sleeps."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.dispatch import receiver

from jobs.accounting import budgets
from jobs.db.rows import Row, updates
from jobs.kinds.maps.publishing import republish
from jobs.models import Map, MapItem, Run
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.registry import find_job
from jobs.rights import may_act_as
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run
from jobs.runs.receipts import Tally, tally_of
from jobs.schemas import reason_of
from jobs.signals import Together, concerning, run_finished
from jobs.starting import has_room, start

FIRST = 10  # if this many fail before any succeeds, the rest would too
STARTED_A_WRITE = 25
Status = MapItem.Status


def may_start(state: Map) -> bool:
    is_hopeless = state.failed >= FIRST and not state.succeeded
    return state.pending > 0 and state.out < state.at_once and not (state.halt or is_hopeless)


def start_some(state: Map, run: Run, most: int = STARTED_A_WRITE) -> bool:
    """Start children for the next items. Return False if the user's backlog is full. The caller saves."""
    if not may_start(state):
        return True
    count = min(most, state.at_once - state.out, state.pending)
    while count and not has_room(run.principal_id, count=count):
        count //= 2
    refusal_of = cache(lambda input: _refusal(state.kind, json.loads(input), run.principal))
    children, changes = list[Run](), dict[int, Row]()
    for item in state.items.filter(status=Status.PENDING).order_by("index")[:count]:
        if not may_start(state):
            break
        made = refusal_of(json.dumps(state.input | item.input)) or _child(state, run, item)
        if isinstance(made, Run):
            children.append(made)
            changes[item.pk] = {"status": Status.STARTED, "child": made.pk, "error": None}
        else:
            changes[item.pk] = {"status": Status.FAILED, "child": None, "error": made}
        state.out += isinstance(made, Run)
        state.failed += not isinstance(made, Run)
    lifecycle.enqueue_all(children)
    updates(MapItem, changes).store()
    return bool(count)


def _refusal(kind: str, input: object, principal: User) -> dict[str, str] | None:
    try:
        find_job(kind).validate(principal, input)
    except (ValidationError, PermissionDenied) as error:
        return _as_error(error)
    return None


def _as_error(error: ValidationError | PermissionDenied) -> dict[str, str]:
    return {
        "code": "input" if isinstance(error, ValidationError) else "forbidden",
        "message": reason_of(error),
    }


def _child(state: Map, run: Run, item: MapItem) -> Run | dict[str, str]:
    place = {"index": item.index, "workspace": str(state.workspace)}
    context = {"item": place | ({"is_upload": True} if state.is_upload else {})}
    context |= {"row": json.loads(item.row)} if item.row else {}
    links = {"principal": run.principal, "parent": run, "key": f"{item.index}.{state.retries}"}
    try:
        return new_run(state.kind, state.input | item.input, StartedBy.MAP, context=context, **links)
    except ValidationError as error:
        return _as_error(error)


def retry_item(old: Run, by: User) -> Run:
    """Run an item again, for the map that it belongs to. The caller holds the old run's guard."""
    if (state := _state_of(old)) is None:
        raise Refused("The map that this run was a part of has been deleted.")
    run, item = state.run, state.items.get(index=old.context["item"]["index"])
    if run.task and not may_act_as(by, run.task.owner):  # it gets the task's secrets
        raise PermissionDenied(f"Only {run.task.owner} can start the task {run.task}.")
    if item.status == Status.STARTED:
        raise Refused(f"Its {item} is being tried again already.")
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


def collect_all(ended: Sequence[Run]) -> None:
    """Keep the outcomes of these children, and start others in their place."""
    for _, group in groupby(sorted(ended, key=attrgetter("map_id")), attrgetter("map_id")):
        if (state := _state_of((runs := list(group))[0])) is None:
            continue
        _keep_outcomes(state, runs)
        parent = state.run
        if not (parent.ended or parent.stop):
            start_some(state, parent, most=2 * len(runs))  # to make up for any that could not start before
            parent.show_activity(state.progress)
            if not state.out:
                lifecycle.wake(parent)
        state.save()
        if parent.ended and (any(run.started_by == StartedBy.RETRY for run in runs) or not state.out):
            republish(state)


IN_BULK = Together(collect_all)


@receiver(run_finished, dispatch_uid="nightcrew.collect_item")
@concerning(lambda run: run.map_id and IN_BULK)
def collect(run: Run, **_: Any) -> None:
    collect_all([run])


def _keep_outcomes(state: Map, children: list[Run]) -> None:
    items = state.items.filter(index__in=[child.context["item"]["index"] for child in children])
    stored, changes = {index: each for index, *each in items.values_list("index", "pk", "status")}, {}
    for child in children:
        status = child.status if child.status in Status.values else Status.FAILED
        id, before = stored.get(child.context["item"]["index"], (None, None))
        if before == Status.STARTED:
            state.out -= 1
            state.succeeded += status == Status.SUCCEEDED
            state.failed += status != Status.SUCCEEDED
        if before == Status.STARTED or status == Status.SUCCEEDED:  # which may replace an earlier success
            changes[id] = {"status": status, "child": child.pk, "result": child.result, "error": child.error}
    updates(MapItem, changes).store()
    state.results_mark = state.results_mark or exposure.mark_of_runs(children)
    state.receipt = Tally.from_json(state.receipt).plus(tally_of(*children)).as_json()
    is_spent = any(child.error and child.error["code"] == "budget" for child in children)
    if is_spent and (reason := budgets.spent(state.run)):
        state.halt = {"code": "budget", "message": reason}
