"""A run's side of a batch: adding its call, parking, and taking up the answer."""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Self

from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone

from agents.llm.batches import answers
from agents.llm.call import ModelCall
from agents.llm.client import ModelClient
from agents.llm.images import with_images_fitted
from agents.llm.providers import PROTOCOLS, protocol_for, quirks
from agents.llm.providers.http import encoded
from agents.llm.types import Endpoint, Request
from agents.models import BatchedCall, ProviderBatch
from jobs.accounting.holds import Hold
from jobs.models import Run
from jobs.models.budget import Usage
from jobs.models.run import StartedBy
from jobs.outcomes import Wait
from jobs.runs import lifecycle
from jobs.runs.commit import Changes
from jobs.runs.lineage import new_run
from jobs.signals import concerning, run_finished
from jobs.worker.database import query
from jobs.worker.reservations import reserve

# Shares of the time from a run's start to its deadline.
CANCEL_AT, GO_LIVE_AT = 0.7, 0.8
MAX_BYTES = 50_000_000
# Each call holds its highest cost while it is out. With a model's own limit, few would fit in a budget.
USUAL_OUTPUT_TOKENS = 8192
CUT_OFF = "The reply needed more room than a batch gives, so it is asked for again."


@dataclass(frozen=True)
class Deadline:
    root: Run  # the highest ancestor that has it
    cancel_at: datetime
    live_at: datetime

    @classmethod
    def of(cls, run: Run) -> Self:
        runs = Run.objects.defer("input")
        while run.parent_id and (parent := runs.filter(pk=run.parent_id, due_by=run.due_by).first()):
            run = parent
        span = (run.due_by or run.created_at) - run.created_at
        return cls(run, run.created_at + span * CANCEL_AT, run.created_at + span * GO_LIVE_AT)


async def batched_reply(client: ModelClient, request: Request) -> ModelCall | None:
    """Return the batch's answer, or None if the call is to be live. Until then, park the run."""
    attempt, endpoint = client.attempt, await client.endpoint()
    fitted = await with_images_fitted(request, quirks.known(endpoint))
    call = ModelCall(client.run, _capped(endpoint), fitted, "reply")
    deadline, waiting = await attempt.write(_look, client.run)
    if waiting and not waiting.is_over:
        raise await attempt.write(_park, client.run, deadline)
    if waiting and await _take_up(client, call, waiting):
        return call
    if attempt.is_held:
        await attempt.commit(Changes(ends_hold=True))
    is_tried = waiting and waiting.step == call.step
    if is_tried or endpoint.server or endpoint.cloud or not await query(_may_batch, deadline, endpoint):
        return None
    await reserve(attempt, _hold(call.hold(client.limits)), str(endpoint))
    raise await attempt.checkpoint(_add, call, deadline)


def _capped(endpoint: Endpoint) -> Endpoint:
    most = endpoint.tuning.max_output_tokens or USUAL_OUTPUT_TOKENS
    return replace(endpoint, tuning=replace(endpoint.tuning, max_output_tokens=most))


def _hold(live: Hold) -> Hold:
    cost, likely_cost = live.cost and live.cost / 2, live.likely_cost / 2
    return Hold(live.tokens, cost, seconds=0, outlasts_waits=True, likely_cost=likely_cost)


def _look(run: Run) -> tuple[Deadline, BatchedCall | None]:
    """Find the run's call. Past the time to go live, it is left to its batch, which pays for it."""
    deadline = Deadline.of(run)
    waiting = BatchedCall.objects.select_related("batch").defer("body").filter(run=run).first()
    if waiting and not waiting.is_over and timezone.now() >= deadline.live_at:
        BatchedCall.objects.filter(pk=waiting.pk).update(run=None)
        return deadline, None
    if waiting and _is_billed(run, waiting):
        waiting.answer = ""
    return deadline, waiting


def _is_billed(run: Run, waiting: BatchedCall) -> bool:
    return run.events.filter(type="model_call", data__batched_as=waiting.pk.hex).exists()


async def _take_up(client: ModelClient, call: ModelCall, waiting: BatchedCall) -> bool:
    """Read the answer into the call, and say whether it can be used. One that cannot is billed here."""
    if not (waiting.answer and waiting.bill):
        return False
    call.batched_as = waiting.pk.hex
    if (waiting.step, waiting.batch.model) != (call.step, str(call.endpoint)):
        problem = "The conversation or its model changed while the call was in a batch."
        await client.attempt.write(charge, client.run, waiting.bill | {"error": problem})
    elif problem := answers.read(call, waiting.batch.protocol, json.loads(waiting.answer)) or (
        CUT_OFF if call.reply.truncated and call.endpoint != await client.endpoint() else ""
    ):
        await client.attempt.commit(call.bill(error=problem))
    else:
        return True
    call.batched_as = ""
    return False


def _may_batch(deadline: Deadline, endpoint: Endpoint) -> bool:
    refused = ProviderBatch.objects.filter(root=deadline.root, model=str(endpoint), is_refused=True)
    return timezone.now() < deadline.cancel_at and not refused.exists()


def _add(call: ModelCall, deadline: Deadline) -> Wait:
    known = quirks.known(call.endpoint) | ({"max_completion_tokens": True} if call.endpoint.is_makers else {})
    protocol = protocol_for(call.endpoint, known)
    body = PROTOCOLS[protocol].body_for(call.endpoint, call.request, known)
    text = encoded({name: value for name, value in body.items() if name not in ("stream", "stream_options")})
    place = {"root": deadline.root, "model": str(call.endpoint), "protocol": protocol}
    batch = ProviderBatch.objects.filter(**place, is_gathered=False, size__lte=MAX_BYTES - len(text)).first()
    batch = batch or ProviderBatch.objects.create(
        **place, run=start_keeper(deadline.root, str(call.endpoint))
    )
    batch.update(size=F("size") + len(text))
    BatchedCall.objects.filter(run=call.run).delete()
    BatchedCall.objects.create(batch=batch, run=call.run, step=call.step, body=text.decode())
    return _park(call.run, deadline)


def start_keeper(root: Run, model: str) -> Run:
    """Start the `batch` run. It is not the root's child, since it must outlive an abort to cancel."""
    root.refresh_from_db(fields=["budgets"])
    wait = {"status": Run.Status.WAITING, "wake_at": timezone.now() + timedelta(seconds=1), "wakeable": False}
    links = {"principal_id": root.principal_id, "cause": root, "guard": root.guard}
    return lifecycle.enqueue(new_run("batch", {"model": model}, StartedBy.CAUSE, **links, **wait))


def _park(run: Run, deadline: Deadline) -> Wait:
    run.update(deadline=None)  # its time limit starts again when it resumes
    return Wait(deadline.live_at, "Waiting for the provider's batch")


def charge(run: Run, bill: dict[str, Any]) -> None:
    cost = None if bill["cost"] is None else Decimal(str(bill["cost"]))
    run.add_usage(Usage(bill["input_tokens"], bill["output_tokens"], bill["cached_tokens"], cost))
    run.record("model_call", **bill)


@receiver(run_finished, dispatch_uid="nightcrew.leave_batch")
@concerning(lambda run: run.due_by)
def leave_batch(run: Run, **_: Any) -> None:
    """An answer that the run never read is still paid for. A batch that nobody waits for is cancelled."""
    for waiting in BatchedCall.objects.select_related("batch__run").defer("body", "answer").filter(run=run):
        if waiting.bill and not _is_billed(run, waiting):
            charge(run, waiting.bill | {"error": "The run ended before it read the answer."})
        if waiting.is_over or not waiting.batch.is_gathered:
            waiting.delete()
            continue
        BatchedCall.objects.filter(pk=waiting.pk).update(run=None)
        if not waiting.batch.calls.exclude(run=None).exists():
            lifecycle.wake(waiting.batch.run)
