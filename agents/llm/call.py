"""One request to a model, and its bill."""

import asyncio
import json
import time
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, inf
from typing import Any
from uuid import uuid4

from agents.llm.prices import cost_of, likely_cost, note_cost, uncached_cost
from agents.llm.providers import complete
from agents.llm.providers.anthropic import MAX_TOKENS
from agents.llm.providers.errors import ProviderError
from agents.llm.providers.history import arguments_of
from agents.llm.tokens import ratio_of, size_of, tokens_in
from agents.llm.types import Endpoint, Quirks, Reply, Request
from agents.llm.watchdog import Watchdog
from agents.models import Message
from agents.models.limits import Limits
from jobs.accounting import allowance
from jobs.accounting.holds import Hold
from jobs.conf import conf
from jobs.db.rows import new
from jobs.files.logs import traffic_path
from jobs.live import updates
from jobs.models import Run
from jobs.models.budget import Usage
from jobs.models.event import NewEvent
from jobs.runs.commit import Changes
from jobs.text.addresses import addresses_in

LONGEST_REPLY = 128_000  # tokens, where no limit on output is set
USUAL_SECONDS = 180  # held for a call. Holding its whole limit would make a budget's calls go one at a time


def _is_credible(usage: Usage) -> bool:
    return (
        usage.input_tokens > 0 and max(usage.input_tokens, usage.output_tokens, usage.cached_tokens) < 10**9
    )


def _halved(usage: Usage, reply: Reply) -> Usage:
    """A batch costs half. A cost that the provider reported has that in it already."""
    is_reported = reply.usage and reply.usage.cost is not None
    return usage if is_reported or usage.cost is None else replace(usage, cost=usage.cost / 2)


def _stream(run: Run, step: int, part: str, text: str, at: int) -> None:
    updates.send_delta(run.guard, updates.Delta(str(run.pk), step, text, part, at))


@dataclass
class ModelCall:
    run: Run
    endpoint: Endpoint
    request: Request
    purpose: str  # only a "reply" is a step of the conversation, and is streamed
    reply: Reply = field(default_factory=Reply)
    seconds: float = 0
    batched_as: str = ""  # its id in a provider's batch

    @property
    def step(self) -> int:
        return self.request.messages[-1].position or 0

    def hold(self, limits: Limits) -> Hold:
        """Return the most that the call can cost. Input counts twice, since its size is only an estimate."""
        endpoint, sent = self.endpoint, size_of(self.request)
        unlimited = MAX_TOKENS if endpoint.protocol == "anthropic" else LONGEST_REPLY
        output = endpoint.tuning.max_output_tokens or min(unlimited, endpoint.context or unlimited)
        return Hold(
            2 * sent + output,
            uncached_cost(endpoint, 2 * sent, output),
            ceil(min(limits.model_call_seconds, USUAL_SECONDS)),
            self._facts(Usage(sent, cost=uncached_cost(endpoint, sent, 0))),
            f"calls to {endpoint.connection}",
            endpoint.max_calls,
            likely_cost=likely_cost(endpoint, sent),
        )

    async def make(self, quirks: Quirks, limits: Limits) -> None:
        began, reply = time.monotonic(), self.reply
        reply.traffic = [] if conf.record_traffic else None
        if self.purpose == "reply":
            reply.listener = partial(_stream, self.run, self.step)
        seconds = min(limits.model_call_seconds, max(limits.seconds or inf, USUAL_SECONDS))
        try:
            with Watchdog(reply, seconds, limits.model_silence_seconds):
                await complete(self.endpoint, self.request, quirks, reply)
        except ProviderError as error:
            reply.note("error", str(error))
            raise
        except asyncio.CancelledError:
            reply.accepted = True
            raise
        finally:
            self.seconds = time.monotonic() - began
            self._save_traffic()
        self.make_ids_unique()

    def as_message(self, is_exposed: bool) -> Message:
        reply = self.reply
        message = new(Message, role="assistant", run_id=self.run.pk, text=reply.text, calls=reply.calls)
        message.reasoning, message.cut_short = reply.reasoning, reply.truncated or not self.request.may_call
        message.opaque = reply.opaque and reply.opaque | {"by": str(self.endpoint)}
        message.preamble = self.request.preamble
        message.token_ratio = ratio_of(self._usage()[0].input_tokens, self.request)
        if not is_exposed:  # untrusted text cannot have influenced these addresses
            message.addresses = addresses_in([reply.text, *map(arguments_of, reply.calls)])
        return message

    def bill(self, **outcome: Any) -> Changes:
        """Return the changes that record the call, add its usage and release its hold."""
        usage, is_estimate = self._usage()
        if (cost := cost_of(usage, self.endpoint)) != usage.cost:
            usage = replace(usage, cost=cost)
        note_cost(self.endpoint, usage.cost)
        allowance.note_spent(usage.cost)
        if self.batched_as:
            usage, outcome = _halved(usage, self.reply), outcome | {"batched_as": self.batched_as}
        event = NewEvent(
            "model_call", self._facts(usage) | ({"estimated": True} if is_estimate else {}) | outcome
        )
        return Changes([event], usage=usage, seconds=self.seconds, ends_hold=True)

    def _facts(self, usage: Usage) -> dict[str, Any]:
        return {
            "model": str(self.endpoint),
            "purpose": self.purpose,
            **({"step": self.step} if self.purpose == "reply" else {}),
            "seconds": round(self.seconds, 3),
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "cached_tokens": usage.cached_tokens,
            **({"cache_write_tokens": usage.cache_write_tokens} if usage.cache_write_tokens else {}),
            "cost": None if usage.cost is None else float(usage.cost),
        }

    def _usage(self) -> tuple[Usage, bool]:
        """Return the usage, and whether any of it is an estimate. What the server has reported is kept."""
        reply = self.reply
        reported = reply.usage if reply.usage and _is_credible(reply.usage) else None
        if reported and not reply.is_usage_partial:
            return reported, False
        if not reply.accepted:
            return Usage(), True
        usage = reported or Usage(size_of(self.request))
        written = tokens_in([Message(text=reply.reasoning + reply.text, calls=reply.calls)])
        return replace(usage, output_tokens=max(usage.output_tokens, written)), True

    def make_ids_unique(self) -> None:
        """Some servers give no ids, or the same in every reply."""
        earlier, seen = self.request.overview.call_ids, {""}
        for call in self.reply.calls:
            if call["id"] in earlier or call["id"] in seen:
                call["id"] = f"call_{uuid4().hex[:24]}"
            seen.add(call["id"])

    def _save_traffic(self) -> None:
        if self.reply.traffic:
            path = traffic_path(self.run)
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as file:
                file.writelines(f"{self.endpoint.masked(json.dumps(each))}\n" for each in self.reply.traffic)
