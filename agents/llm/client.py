"""Getting an answer out of a model: adapting to its server, retrying, waiting, and falling back."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from agents.llm import retries
from agents.llm.call import ModelCall
from agents.llm.discovery import examined
from agents.llm.images import with_images_fitted
from agents.llm.providers import adapt, quirks
from agents.llm.providers.errors import ProviderError
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint, Quirks, Request
from agents.models.limits import Limits
from jobs.accounting.holds import Hold
from jobs.outcomes import Failed
from jobs.worker.attempt import Attempt
from jobs.worker.capacity import places
from jobs.worker.database import query
from jobs.worker.reservations import is_allowed, reserve

ASK_AGAIN = "Your last reply was empty, or was stopped. Answer now."


class Overflow(Failed):
    """The request is too long for the model. Whoever built it may be able to shorten it."""


class NoAnswer(Failed):
    """Twice the reply was empty, or was stopped by a filter or a refusal."""


class ModelClient:
    """A run's access to its model. Once it has fallen back, it stays there until it resumes."""

    def __init__(
        self, attempt: Attempt, choice: Choice, limits: Limits, chosen: Endpoint | None = None
    ) -> None:
        self.attempt, self.run, self.choice, self.limits = attempt, attempt.run, choice, limits
        self._chosen = chosen
        self._examined: Endpoint | None = None
        self._quirks: Quirks = {}
        self._outage: tuple[str, ProviderError] | None = None  # of the model that it has fallen back from

    async def endpoint(self) -> Endpoint:
        self._chosen = self._chosen or await query(choose_model, self.choice)
        self._examined = self._examined or await examined(self._chosen)
        return self._examined

    async def hold_for(self, request: Request) -> Hold | None:
        """A hold for the caller to commit. None if a place, the default ceiling or a batch comes first."""
        endpoint = await self.endpoint()
        if endpoint.max_calls or self.run.due_by:
            return None
        hold = ModelCall(self.run, endpoint, request, "reply").hold(self.limits)
        return hold if await is_allowed(hold) else None

    async def ask(self, request: Request, purpose: str = "reply") -> ModelCall:
        """Return a call that succeeded, for the caller to bill. The others are billed here."""
        try:
            return await self._persist(request, purpose)
        except ProviderError as raised:
            error = raised
        said = f"{(model := str(self._examined or self._chosen))}: {error}"
        if error.kind == "overflow":
            raise Overflow("provider", said)
        # A provider that is failing may also hang now and then.
        hangs = error.kind == "timeout" and await query(retries.is_in_outage, self.run, purpose)
        self._outage = (model, error) if error.kind == "passing" or hangs else self._outage
        if self.choice.fallback and error.kind != "key":
            await self.attempt.write(self.run.record, "fallback", model=self.choice.fallback, because=said)
            self.choice, self._chosen, self._examined, self._quirks = (
                self.choice.fallen_back(),
                None,
                None,
                {},
            )
            return await self.ask(request, purpose)
        if self._outage and not self.run.attended:
            await retries.ride_out(self.run, purpose, *self._outage, self.limits.outage_seconds)
        failure = NoAnswer if error.kind == "no_answer" else Failed
        raise failure("timeout" if error.kind == "timeout" else "provider", said)

    async def _persist(self, request: Request, purpose: str) -> ModelCall:
        self._quirks.pop("bad_image", None)  # the image may have gone from the request
        while True:
            self._quirks = quirks.known(endpoint := await self.endpoint()) | self._quirks
            call = ModelCall(self.run, endpoint, await with_images_fitted(request, self._quirks), purpose)
            try:
                await self._make(call)
                return call
            except ProviderError as error:
                quirk = adapt(endpoint, call.request, error, self._quirks)
                quirks.remember(endpoint, self._quirks)
                await self.attempt.commit(call.bill(error=str(error), kind=quirk or error.kind))
                if not quirk:
                    await retries.pause_or_raise(
                        self.attempt, call, error, has_fallback=bool(self.choice.fallback)
                    )
                if error.kind == "passing":  # a server that was away has told nothing of itself
                    self._examined = None
                if error.kind == "no_answer":
                    request = replace(request, remarks=[*request.remarks, ASK_AGAIN])

    async def _make(self, call: ModelCall) -> None:
        async with _turn_to_call(call.endpoint):
            if not self.attempt.is_held:
                await reserve(self.attempt, call.hold(self.limits), str(call.endpoint))
            await self.attempt.proceed()
            try:
                await call.make(self._quirks, self.limits)
            except asyncio.CancelledError:
                await self.attempt.commit(call.bill(error="Cut off."))
                raise


def _turn_to_call(endpoint: Endpoint) -> AbstractAsyncContextManager[None]:
    """Queue fairly within this worker. The hold then counts the calls of all workers."""
    return (
        places(f"calls to {endpoint.connection}", endpoint.max_calls) if endpoint.max_calls else nullcontext()
    )
