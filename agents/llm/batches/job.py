"""The `batch` job, which submits one provider's batch once, follows it, and hands out its answers."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Sum
from django.db.models.functions import Length
from django.dispatch import receiver
from django.utils import timezone

from agents.llm.batches import answers
from agents.llm.batches.apis import AnthropicApi, OpenAiApi, Remote, api_for
from agents.llm.batches.calls import Deadline, charge, start_keeper
from agents.llm.call import ModelCall
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Json, Request
from agents.models import BatchedCall, Message, ProviderBatch
from jobs.models import Run
from jobs.outcomes import ABORTED, Failed, Wait
from jobs.registry import job
from jobs.runs import lifecycle
from jobs.schemas import Schema
from jobs.signals import concerning, run_finished
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

LONGEST_GATHERING = timedelta(minutes=5)
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(minutes=1)
LONGEST_LIFE = timedelta(hours=26)  # a provider ends a batch after 24
A_WRITE = 25
# OpenAI and Azure limit the tokens that an account has in all its pending batches for one model.
QUEUE_IS_FULL = re.compile(r"token_limit_exceeded|enqueued.token", re.IGNORECASE)
QUEUE_LIMIT = re.compile(r"limit(?::| of) (\d[\d,]*)", re.IGNORECASE)
FEWEST_BYTES_A_TOKEN = 2
FIRST_DEFERRAL, LONGEST_DEFERRAL = timedelta(minutes=1), timedelta(minutes=30)


class BatchInput(Schema):
    model: str


class BatchResult(Schema):
    provider_ids: list[str]


@job(
    "batch",
    resumable=True,
    exposes=False,
    internal=True,
    not_by_hand="A batch starts by itself, for a map or a task that has due_by.",
)
async def run_batch(attempt: Attempt, input: BatchInput) -> BatchResult:
    batch, deadline = await attempt.write(_end_gathering, attempt.run)
    if not batch.is_gathered:
        raise Wait(timezone.now() + SHORTEST_PAUSE, "Gathering calls")
    endpoint = await query(choose_model, Choice("default", batch.model))
    keeper = Keeper(attempt, batch, deadline, api_for(endpoint, batch.protocol))
    try:
        with translated(endpoint):
            await keeper.see_through()
    except ProviderError as error:
        if error.kind not in ("passing", "timeout") and not batch.remote_ids:  # one that is out is paid for
            await keeper.delete_files([])
            raise Failed("provider", f"{endpoint}: {error} Its calls are made live.") from None
        raise keeper.pause(f"Waiting to ask the provider again. {error}") from None
    return BatchResult(provider_ids=batch.remote_ids)


def _end_gathering(run: Run) -> tuple[ProviderBatch, Deadline]:
    """End the batch's gathering once no other run is at work that may add a call to it."""
    batch = ProviderBatch.objects.select_related("root").get(run=run)
    deadline = Deadline.of(batch.root)
    longest = min(LONGEST_GATHERING, (deadline.cancel_at - run.created_at) / 5)
    at_work = Run.objects.live().filter(guard=run.guard, due_by=batch.root.due_by, behind=False)
    is_gathering = (
        timezone.now() < run.created_at + longest and at_work.exclude(status=Run.Status.WAITING).exists()
    )
    if not (batch.is_gathered or is_gathering):
        batch.is_gathered = True
        batch.update(is_gathered=True)
    return batch, deadline


class Keeper:
    def __init__(
        self, attempt: Attempt, batch: ProviderBatch, deadline: Deadline, api: OpenAiApi | AnthropicApi
    ) -> None:
        self.attempt, self.batch, self.deadline, self.api = attempt, batch, deadline, api

    async def see_through(self) -> None:
        batch = self.batch
        if batch.sent_at and not batch.remote_ids:
            await self._find()
        if not (batch.remote_ids or await self._is_unwanted()):
            if await query(self._is_behind_another):
                raise self.pause("Waiting for an earlier batch to make room at the provider")
            await self._submit()
        remotes = [await self.api.look(id) for id in batch.remote_ids]
        for remote in remotes:
            if remote.has_ended and not batch.is_over:
                await self._collect(remote)
        if out := [each for each in remotes if not (each.has_ended or batch.is_over)]:
            await self._cancel_if_unwanted(out[0])
            raise self.pause("Waiting for the provider")
        await self._set(is_over=True)
        await self.delete_files(remotes)

    def pause(self, activity: str) -> Wait | Failed:
        now, age = timezone.now(), timezone.now() - self.attempt.run.created_at
        if now - (self.batch.sent_at or now) > LONGEST_LIFE:
            return Failed("provider", f"The batch has not ended after {LONGEST_LIFE}. {activity}")
        until = now + min(max(age / 10, SHORTEST_PAUSE), LONGEST_PAUSE)
        return Wait(min(until, self.deadline.cancel_at) if now < self.deadline.cancel_at else until, activity)

    async def _set(self, **changes: Any) -> None:
        await self.attempt.checkpoint(self.batch.update, **changes)
        vars(self.batch).update(changes)

    async def _is_unwanted(self) -> bool:
        is_awaited = await query(self.batch.calls.exclude(run=None).filter(is_over=False).exists)
        return not is_awaited or timezone.now() >= self.deadline.cancel_at

    async def _submit(self) -> None:
        calls = self.batch.calls.order_by("pk").values_list("pk", "body")
        requests = [(id.hex, body) for id, body in await query(lambda: list(calls.all()))]
        await self.attempt.proceed()
        if not self.batch.files:
            await self._set(files=await self.api.upload(requests))
        await self._set(sent_at=timezone.now())  # so that a successor looks for it before sending it again
        await self.attempt.proceed()
        try:
            id = await self.api.create(requests, self.batch.files)
        except ProviderError as error:
            if QUEUE_IS_FULL.search(str(error)):
                raise await self._defer(str(error), []) from None
            raise
        await self._set(remote_ids=[id], is_identified=True)
        await self.attempt.write(
            self.attempt.run.record, "batch_sent", id=self.batch.remote_ids[0], calls=len(requests)
        )

    def _is_behind_another(self) -> bool:
        """Once the provider's queue has been full, the batches of one deadline go one after another."""
        ours = ProviderBatch.objects.filter(root=self.batch.root_id, model=self.batch.model)
        earlier = ours.filter(pk__lt=self.batch.pk, is_over=False, run__in=Run.objects.live())
        return earlier.exists() and ours.filter(run__events__type="batch_deferred").exists()

    async def _defer(self, refusal: str, remotes: list[Remote]) -> Wait:
        """Nothing of it was run, so it can be sent again: later, or smaller."""
        await self.delete_files(remotes)
        wait = await self.attempt.checkpoint(self._take_back, self.api.endpoint.masked(refusal))
        until = min(timezone.now() + wait, self.deadline.cancel_at)
        return Wait(until, "Waiting for room in the provider's queue of batches")

    def _take_back(self, refusal: str) -> timedelta:
        """Halve a batch that is too large, or that waiting has not helped. Return how long to wait."""
        batch, run = self.batch, self.attempt.run
        batch.update(files=[], sent_at=None, remote_ids=[], is_identified=False, is_cancelled=False)
        batch.calls.filter(run=None).delete()
        ids, limit = list(batch.calls.values_list("pk", flat=True)), QUEUE_LIMIT.search(refusal)
        is_too_large = bool(limit and _size(batch) / FEWEST_BYTES_A_TOKEN > int(limit[1].replace(",", "")))
        waits = run.events.filter(type="batch_deferred", data__waits=True).count()
        others = ProviderBatch.objects.filter(model=batch.model, is_over=False, run__in=Run.objects.live())
        is_crowded = others.exclude(sent_at=None).exists()
        is_halved = len(ids) > 1 and (is_too_large or (waits > 0 and not is_crowded))
        if is_halved:
            place = {"root": batch.root, "model": batch.model, "protocol": batch.protocol}
            keeper = start_keeper(batch.root, batch.model)
            rest = ProviderBatch.objects.create(**place, run=keeper, is_gathered=True)
            batch.calls.filter(pk__in=ids[len(ids) // 2 :]).update(batch=rest)
        goes_at_once = is_halved and is_too_large
        run.record("batch_deferred", because=refusal, calls=batch.calls.count(), waits=not goes_at_once)
        return SHORTEST_PAUSE if goes_at_once else min(FIRST_DEFERRAL * 2 ** min(waits, 9), LONGEST_DEFERRAL)

    async def _find(self) -> None:
        """An earlier try may have reached the provider, although its answer never came back."""
        batch = self.batch
        found = await self.api.find(
            batch.sent_at or timezone.now(), await query(batch.calls.count), batch.files
        )
        others = ProviderBatch.objects.filter(is_identified=True, sent_at__gt=timezone.now() - LONGEST_LIFE)
        taken = {
            id for ids in await query(lambda: list(others.values_list("remote_ids", flat=True))) for id in ids
        }
        if ids := [id for id in found if id not in taken]:
            await self._set(remote_ids=ids, is_identified=self.api.tells_whose_it_is)

    async def _cancel_if_unwanted(self, remote: Remote) -> None:
        """A batch that may be another program's is never cancelled."""
        if self.batch.is_identified and not self.batch.is_cancelled and await self._is_unwanted():
            try:
                await self.api.cancel(remote.id)
            except ProviderError as error:
                if error.kind != "refused":  # as it is if the batch has just ended
                    raise
            await self._set(is_cancelled=True)
            await self.attempt.write(self.attempt.run.record, "batch_cancelled", id=remote.id)

    async def _collect(self, remote: Remote) -> None:
        if QUEUE_IS_FULL.search(remote.refusal):
            raise await self._defer(remote.refusal, [remote])
        if remote.refusal:
            await self.delete_files([remote])
            raise Failed("provider", f"{self.api.endpoint.masked(remote.refusal)} Its calls are made live.")
        own = {id.hex for id in await query(lambda: list(self.batch.calls.values_list("pk", flat=True)))}
        page: dict[str, Json] = {}
        is_own = self.batch.is_identified
        async for id, answer in self.api.answers(remote):
            is_own |= id in own
            page |= {id: answer} if answer and id in own else {}
            if len(page) == A_WRITE:
                await self.attempt.checkpoint(self._hand_out, page)
                page = {}
        await self.attempt.checkpoint(self._hand_out, page)
        if is_own:
            await self._set(is_over=True, remote_ids=[remote.id], is_identified=True)

    def _hand_out(self, page: dict[str, Json]) -> None:
        for call in self.batch.calls.filter(pk__in=list(map(UUID, page)), is_over=False).defer("body"):
            answer = page[call.pk.hex]
            call.is_over, call.body, call.answer, call.bill = (
                True,
                "",
                json.dumps(answer),
                self._bill(call, answer),
            )
            call.save()
            if call.run_id:
                lifecycle.wake(Run(pk=call.run_id, guard=self.attempt.run.guard))
            else:
                charge(self.attempt.run, call.bill | {"error": "No run was waiting for the answer any more."})

    def _bill(self, waiting: BatchedCall, answer: Json) -> Json:
        request = Request("", [Message(position=waiting.step)])
        call = ModelCall(self.attempt.run, self.api.endpoint, request, "reply", batched_as=waiting.pk.hex)
        answers.read(call, self.batch.protocol, answer)
        return call.bill().events[0].data

    async def delete_files(self, remotes: list[Remote]) -> None:
        """Prompts and answers are not left in the provider's files. Those expire anyway."""
        for file in [*self.batch.files, *(file for each in remotes for file in each.files)]:
            with suppress(ProviderError), translated(self.api.endpoint):
                await self.api.delete(file)


def _size(batch: ProviderBatch) -> int:
    return batch.calls.aggregate(size=Sum(Length("body")))["size"] or 0


@receiver(run_finished, dispatch_uid="nightcrew.close_batch")
@concerning(lambda run: run.kind == "batch")
def close_batch(run: Run, **_: Any) -> None:
    """The calls with no answer are made live. If a person has aborted it, another run cancels it."""
    for batch in ProviderBatch.objects.filter(run=run).select_related("root"):
        unanswered = batch.calls.filter(is_over=False)
        waiting = list(unanswered.exclude(run=None).values_list("run", flat=True))
        batch.update(is_gathered=True, is_refused=batch.is_refused or bool(run.error))
        if (
            run.error
            and run.error["code"] == ABORTED
            and batch.sent_at
            and not (batch.is_over or batch.is_refused)
        ):
            unanswered.update(run=None)
            batch.update(run=start_keeper(batch.root, batch.model))
        else:
            unanswered.update(is_over=True, body="")
            batch.calls.filter(run=None).delete()
        for each in waiting:
            lifecycle.wake(Run(pk=each, guard=run.guard))
