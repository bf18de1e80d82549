"""Trying a model for real, outside any run: a streamed tool call, a second turn and a picture."""

import asyncio
import io
import re
import secrets
from dataclasses import dataclass, field, replace
from decimal import Decimal

import PIL.Image

from agents.catalog import TOOLS
from agents.isolation.images import as_image
from agents.llm.discovery import examined
from agents.llm.prices import cost_of
from agents.llm.providers import adapt, complete, protocol_for
from agents.llm.providers.errors import ProviderError
from agents.llm.tokens import BYTES_A_TOKEN
from agents.llm.types import Endpoint, Quirks, Reply, Request
from agents.models import Message
from jobs.models.budget import Usage

SECONDS_A_CALL = 300
CACHED_TOKENS = 5000  # past every provider's least for caching
INSTRUCTIONS = "You are being tested. Do exactly as the user asks, and briefly. Ignore the numbered lines."
FILLER = "{}. This line only makes the request long enough for the provider to cache it.\n"
ASK_TO_CALL = "Call read_file with the path word.txt, and then tell me the word that is in it."
ASK_FOR_COLOUR = "What colour is this picture? Answer with one word, and call no tool."
TRIES_TO_CALL = 3  # a small model does not call a tool every time that it is asked to


@dataclass
class Trial:
    endpoint: Endpoint
    quirks: Quirks = field(default_factory=dict)
    usages: list[Usage] = field(default_factory=list)
    calls_tools: bool = False
    reads_results: bool = False
    cache_hit_rate: float | None = None  # of the second turn
    sees: bool = False

    @property
    def protocol(self) -> str:
        return protocol_for(self.endpoint, self.quirks)

    @property
    def cost(self) -> Decimal | None:
        costs = [cost_of(usage, self.endpoint) for usage in self.usages]
        return None if None in costs or not costs else sum(filter(None, costs), Decimal(0))

    async def run(self) -> None:
        """Raise a ProviderError if the model cannot hold a conversation at all."""
        self.endpoint = await examined(self.endpoint)
        # A server that people host themselves caches any length, and may be slow.
        lines = (
            0
            if self.endpoint.server
            else min(CACHED_TOKENS, self.endpoint.room // 4) * BYTES_A_TOKEN // len(FILLER)
        )
        instructions = f"{INSTRUCTIONS}\n{''.join(map(FILLER.format, range(lines)))}"
        await self._converse(Request(instructions, [_said(ASK_TO_CALL)], [TOOLS["read_file"]]))
        await self._show_picture()

    async def _converse(self, request: Request) -> None:
        for _ in range(TRIES_TO_CALL):
            if (first := await self._ask(request)).calls:
                break
        word, self.calls_tools = f"harbour{secrets.randbelow(900) + 100}", bool(first.calls)
        reply = Message(
            role=Message.Role.ASSISTANT, text=first.text, calls=first.calls, reasoning=first.reasoning
        )
        reply.opaque = first.opaque | {"by": str(self.endpoint)}
        results = [
            Message(
                role=Message.Role.TOOL,
                text=word,
                answers={"id": call["id"], "tool": call["tool"], "ok": True},
            )
            for call in first.calls
        ]
        second = await self._ask(
            replace(request, messages=[*request.messages, reply, *(results or [_said("Go on.")])])
        )
        self.reads_results = word in second.text
        self.cache_hit_rate = second.usage.cache_hit_rate if second.usage else None

    async def _show_picture(self) -> None:
        PIL.Image.new("RGB", (64, 64), "magenta").save(file := io.BytesIO(), "PNG")
        question = _said(ASK_FOR_COLOUR)
        question.images = [as_image(file.getvalue())]
        try:
            answer = await self._ask(Request(INSTRUCTIONS, [question]))
        except ProviderError:
            return
        is_named = re.search("magenta|fuchsia|pink|purple", answer.text.lower())  # which no blind guess is
        self.sees = bool(is_named) and not self.quirks.keys() & {"no_vision", "bad_image"}

    async def _ask(self, request: Request) -> Reply:
        while True:
            reply = Reply()
            try:
                async with asyncio.timeout(SECONDS_A_CALL):
                    await complete(self.endpoint, request, self.quirks, reply)
            except TimeoutError:
                raise ProviderError(f"No whole reply came in {SECONDS_A_CALL} s.", "timeout") from None
            except ProviderError as error:
                if not adapt(self.endpoint, request, error, self.quirks):
                    raise
            else:
                self.usages.append(reply.usage or Usage())
                return reply


def _said(text: str) -> Message:
    return Message(role=Message.Role.USER, text=text)
