"""Getting an answer out of a model: adapting to its server, retrying, waiting, and falling back."""

import asyncio
import random
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from agents.llm.call import PROVIDERS, ModelCall
from agents.llm.providers import quirks
from agents.llm.providers.errors import ProviderError
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint, Request
from jobs.accounting import budgets
from jobs.accounting.holds import Hold
from jobs.models import Run
from jobs.outcomes import Failed, Wait
from jobs.worker.attempt import Attempt
from jobs.worker.capacity import places
from jobs.worker.database import query

TRIES = {"passing": 4, "timeout": 2, "no_answer": 2}
ASK_AGAIN = "[From the system, not from the user.] Your last reply was empty, or was stopped. Answer now."
LONGEST_SLEEP, LONGEST_WAIT = 20, 3600

PAUSES = (0.05, 0.1, 0.25, 0.6, 1)  # in the slot, since most calls are short
SHORTEST_PARK, LONGEST_PARK = timedelta(seconds=1), timedelta(seconds=30)


class Overflow(Failed):
    """The request is too long for the model. Whoever built it may be able to shorten it."""


class NoAnswer(Failed):
    """Twice the reply was empty, or was stopped by a filter or a refusal."""


class ModelClient:
    """A run's access to its model. Once it has fallen back, it stays there until it resumes."""

    def __init__(self, attempt: Attempt, choice: Choice, seconds: float) -> None:
        self.attempt, self.run, self.choice, self.seconds = attempt, attempt.run, choice, seconds
        self.endpoint: Endpoint | None = None

    async def hold_for(self, request: Request) -> Hold | None:
        """For a caller to commit along with its own writes. None if the call must first wait for a place."""
        endpoint = await self._endpoint()
        return (
            None if endpoint.max_calls else ModelCall(self.run, endpoint, request, "reply").hold(self.seconds)
        )

    async def ask(self, request: Request, purpose: str = "reply") -> ModelCall:
        """Return a call that succeeded, for the caller to bill. The others are billed here."""
        try:
            return await self._persist(await self._endpoint(), request, purpose)
        except ProviderError as error:
            said = f"{self.endpoint}: {error}"
            if error.kind == "overflow":
                raise Overflow("provider", said) from None
            if error.kind == "no_answer" and not self.choice.fallback:
                raise NoAnswer("provider", said) from None
            if error.kind == "key" or not self.choice.fallback:
                raise Failed("timeout" if error.kind == "timeout" else "provider", said) from None
        await self.attempt.write(self.run.record, "fallback", model=self.choice.fallback, because=said)
        self.choice, self.endpoint = replace(self.choice, model=self.choice.fallback, fallback=""), None
        return await self.ask(request, purpose)

    async def _endpoint(self) -> Endpoint:
        self.endpoint = self.endpoint or await _with_model_named(await query(choose_model, self.choice))
        return self.endpoint

    async def _persist(self, endpoint: Endpoint, request: Request, purpose: str) -> ModelCall:
        known = quirks.known(endpoint)
        while True:
            call = ModelCall(self.run, endpoint, request, purpose)
            try:
                await self._make(call, known)
                return call
            except ProviderError as error:
                quirk = quirks.learn(endpoint, error, known)
                await self.attempt.commit(call.bill(error=str(error), kind=quirk or error.kind))
                if not quirk:
                    await self._wait_or_raise(error, await query(_failures, call))
                if error.kind == "no_answer":
                    request = replace(request, trailer=f"{request.trailer}\n\n{ASK_AGAIN}".strip())

    async def _make(self, call: ModelCall, known: set[str]) -> None:
        endpoint = call.endpoint
        async with _place_at(endpoint):
            if not self.attempt.is_held:
                await reserve(self.attempt, call.hold(self.seconds), str(endpoint))
            await self.attempt.proceed()
            try:
                await call.make(known, self.seconds)
            except asyncio.CancelledError:
                await self.attempt.commit(call.bill(error="Cut off."))
                raise

    async def _wait_or_raise(self, error: ProviderError, failures: int) -> None:
        pause = max(error.retry_after or 0, random.uniform(0.25, 0.5) * 2 ** min(failures, 4))
        if failures >= TRIES.get(error.kind, 0) or pause > LONGEST_WAIT:
            raise error
        await self.attempt.write(self.run.show_activity, f"Waiting {pause:.0f} s to ask the model again")
        if pause > LONGEST_SLEEP:
            raise Wait(timezone.now() + timedelta(seconds=pause), wakeable=False)
        await asyncio.sleep(pause)


def _place_at(endpoint: Endpoint) -> AbstractAsyncContextManager[None]:
    return (
        places(f"calls to {endpoint.connection}", endpoint.max_calls) if endpoint.max_calls else nullcontext()
    )


def _failures(call: ModelCall) -> int:
    """In a row. Counted from the timeline, so that parking does not start the count again."""
    events = call.run.events
    calls = events.filter(type="model_call", data__purpose=call.purpose, data__model=str(call.endpoint))
    fresh_starts = calls.exclude(data__has_key="error") | events.filter(type="retry")
    since = fresh_starts.aggregate(last=Max("pk"))["last"] or 0
    return calls.filter(pk__gt=since, data__kind__in=list(TRIES)).count()


async def _with_model_named(endpoint: Endpoint) -> Endpoint:
    """Where nobody has named a model, a server that has only one needs no more said."""
    if endpoint.model:
        return endpoint
    try:
        async with asyncio.timeout(30):
            models = await PROVIDERS[endpoint.protocol].list_models(endpoint)
    except (ProviderError, TimeoutError) as error:
        found = f"its server did not list its models ({str(error) or 'no answer'})"
    else:
        if len(models) == 1:
            return replace(endpoint, model=models[0])
        found = f"its server has {', '.join(models[:20]) or 'none'}"
    raise Failed(
        "not_configured",
        f"The connection {endpoint.connection} has no default model, and {found}. "
        f"Set NIGHTCREW_MODEL to {endpoint.connection}/MODEL.",
    )


async def reserve(attempt: Attempt, hold: Hold, spender: str) -> None:
    """Return once the hold is placed. A spent limit fails the run, and one that is only held does not."""
    run = attempt.run
    for pause in PAUSES:
        await attempt.proceed()
        if not (limit := await attempt.write(budgets.reserve, run, hold, spender)):
            return
        await asyncio.sleep(pause)
    park = min(max((await query(_time_waited, run)) / 4, SHORTEST_PARK), LONGEST_PARK)
    await attempt.write(run.update, deadline=None)  # the next claim sets it afresh
    raise Wait(timezone.now() + park, f"Waiting for other calls to end. {limit}", wakeable=False)


def _time_waited(run: Run) -> timedelta:
    last_call = run.events.filter(type="model_call").order_by("pk").values_list("at", flat=True).last()
    return timezone.now() - (last_call or run.started_at or run.created_at)
