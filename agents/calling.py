"""One step's model call: its time limit, its retries and its bill."""

import asyncio
import json
import random
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from agents.models import Conversation, Message
from agents.providers.types import Endpoint, ProviderError, Reply, Request
from jobs.broker import live
from jobs.models import Run
from jobs.models.run import Usage
from jobs.outcomes import Failed
from jobs.tasks.ceilings import ceilings, reached_ceiling
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

TRIES = 4
LONGEST_PAUSE = 60
CHARACTERS_A_TOKEN = 4


@dataclass
class ModelCall:
    endpoint: Endpoint
    request: Request
    reply: Reply = field(default_factory=Reply)
    began: float = field(default_factory=time.monotonic)

    @property
    def step(self) -> int:
        return len(self.request.messages)

    async def make(self, attempt: Attempt, seconds: float) -> None:
        from agents.providers.chat_completions import complete  # slow to import: see `agents.apps`

        def stream(text: str) -> None:
            live.send_delta(attempt.run.guard, live.Delta(str(attempt.run.pk), self.step, text))

        try:
            async with asyncio.timeout(seconds):
                await complete(self.endpoint, self.request, self.reply, stream)
        except TimeoutError:
            self.reply.accepted = True
            raise Failed("timeout", f"{self.endpoint} did not finish its reply in {seconds:g} s.") from None
        except asyncio.CancelledError:
            self.reply.accepted = True
            raise

    def store(self, run: Run, conversation: Conversation) -> Message:
        reply = Message(role=Message.Role.ASSISTANT, text=self.reply.text, calls=self.reply.calls, run=run)
        self.record(run, message=conversation.append(reply).pk)
        return reply

    def record(self, run: Run, **outcome: Any) -> None:
        from agents.providers.prices import cost_of  # slow to import: see `agents.apps`

        usage = self.reply.usage or self._estimate()
        usage = replace(usage, cost=cost_of(usage, self.endpoint))
        run.add_usage(usage)
        run.record(
            "model_call",
            model=str(self.endpoint),
            step=self.step,
            seconds=round(time.monotonic() - self.began, 3),
            **asdict(usage) | {"cost": usage.cost and float(usage.cost)},
            **({} if self.reply.usage else {"estimated": True}),
            **outcome,
        )

    def _estimate(self) -> Usage:
        if not self.reply.accepted:
            return Usage()
        request, reply = self.request, self.reply
        read = len(request.instructions) + sum(_length(each.text, each.calls) for each in request.messages)
        read += sum(len(tool.description) + len(json.dumps(tool.parameters)) for tool in request.tools)
        return Usage(read // CHARACTERS_A_TOKEN, -(-_length(reply.text, reply.calls) // CHARACTERS_A_TOKEN))


def _length(text: str, calls: list[Any]) -> int:
    return len(text) + sum(len(call["arguments"]) for call in calls)


async def call_model(attempt: Attempt, endpoint: Endpoint, request: Request, seconds: float) -> ModelCall:
    """Return a call that succeeded, for the caller to store. Those that did not are billed here."""
    for tries_made in range(1, TRIES + 1):
        if attempt.run.charged_to_id:
            await query(_check_ceilings, attempt.run, endpoint)
        await attempt.proceed()
        call = ModelCall(endpoint, request)
        try:
            await call.make(attempt, seconds)
            return call
        except (asyncio.CancelledError, Failed):
            await attempt.write(call.record, attempt.run, error="Cut off.")
            raise
        except ProviderError as error:
            await attempt.write(call.record, attempt.run, error=str(error))
            failure, pause = error, max(error.retry_after or 0, random.uniform(0.25, 0.5) * 2**tries_made)
        if not failure.passing or tries_made == TRIES or pause > LONGEST_PAUSE:
            break
        await asyncio.sleep(pause)
    raise Failed("provider", f"{endpoint}: {failure}")


def _check_ceilings(run: Run, endpoint: Endpoint) -> None:
    from agents.providers.prices import cost_of  # slow to import: see `agents.apps`

    if ceilings(run) and cost_of(Usage(), endpoint) is None:
        problem = f"The task has a cost ceiling, but {endpoint} has no known price."
        raise Failed("not_configured", f"{problem} Add one to the connection's prices.")
    if reason := reached_ceiling(run):
        raise Failed("budget", reason)


async def with_model_named(endpoint: Endpoint) -> Endpoint:
    """Where nobody has named a model, a server that has only one needs no more said."""
    from agents.providers.chat_completions import list_models  # slow to import: see `agents.apps`

    if endpoint.model:
        return endpoint
    try:
        async with asyncio.timeout(30):
            models = await list_models(endpoint)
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
