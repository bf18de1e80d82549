"""Turning speech into text, at a connection's /audio/transcriptions."""

import asyncio
import io
import mimetypes
import time
from decimal import Decimal
from typing import Any

import aiohttp

from agents.llm.prices import cost_of, cost_of_audio
from agents.llm.providers import chat_completions, http
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.selection import Choice, Models, choose_model, endpoint_of
from agents.llm.types import Endpoint, Json
from agents.presets import preset_at
from jobs.accounting import allowance
from jobs.accounting.holds import Hold
from jobs.models.budget import Usage
from jobs.models.event import NewEvent
from jobs.outcomes import Failed
from jobs.runs.commit import Changes
from jobs.worker.attempt import Attempt
from jobs.worker.reservations import reserve

MAX_BYTES = 25_000_000  # OpenAI's limit, and Groq's
SECONDS_TO_ANSWER = 180
PAUSES = (1, 4)  # seconds between tries
LONGEST_PAUSE = 20
BYTES_A_SECOND = 4000  # of a voice message, whose length is estimated if nobody tells it
MOST_BYTES_A_SECOND = 40_000  # as in the best MP3. A recording's length is only its sender's word


def transcriber_for(choice: Choice) -> Endpoint | None:
    """Return the model that transcribes for an agent with this choice of model. It queries the database.

    Speech goes to another provider than the agent's only if the operator has named a model there.
    """
    models = Models.read()
    own = models.connections[choose_model(choice, models).connection]
    for connection in (own, *models.connections.values()):
        if connection.transcription_model:
            return endpoint_of(connection, connection.transcription_model)
    usual = preset.transcription_model if (preset := preset_at(own.url)) else ""
    return endpoint_of(own, usual) if usual and own.allows(usual) else None


async def transcribe(
    attempt: Attempt, endpoint: Endpoint, audio: bytes, name: str, seconds: float | None = None
) -> str:
    """Return what is said, and bill the run, or raise Failed. As any model call, it may wait for a budget.

    The extension of `name` tells the provider the format. `seconds` is the recording's length, if known.
    """
    if len(audio) > MAX_BYTES:
        raise Failed("input", f"{name} is over {MAX_BYTES // 10**6} MB, and too large to transcribe.")
    seconds = max(seconds, len(audio) / MOST_BYTES_A_SECOND) if seconds else len(audio) / BYTES_A_SECOND
    likely = _usage({}, endpoint, seconds)
    hold = Hold(
        0,
        likely.cost,
        SECONDS_TO_ANSWER,
        _facts(endpoint, likely, 0),
        f"calls to {endpoint.connection}",
        endpoint.max_calls,
        likely_cost=likely.cost or Decimal(0),
    )
    await reserve(attempt, hold, str(endpoint))
    began = time.monotonic()

    async def bill(usage: Usage, **outcome: str) -> None:
        took = time.monotonic() - began
        allowance.note_spent(usage.cost)
        event = NewEvent("model_call", _facts(endpoint, usage, took) | outcome)
        await attempt.commit(Changes([event], usage=usage, seconds=took, ends_hold=True))

    try:
        text, usage = await _persist(endpoint, audio, name, seconds)
    except ProviderError as error:
        await bill(Usage(), error=str(error), kind=error.kind)
        raise Failed("provider", f"{endpoint}: {error}") from None
    except asyncio.CancelledError:
        await bill(likely, error="Cut off.")
        raise
    await bill(usage)
    return text


async def _persist(endpoint: Endpoint, audio: bytes, name: str, seconds: float) -> tuple[str, Usage]:
    for pause in PAUSES:
        try:
            return await _ask(endpoint, audio, name, seconds)
        except ProviderError as error:
            if error.kind != "passing" or (error.retry_after or 0) > LONGEST_PAUSE:
                raise
            await asyncio.sleep(max(pause, error.retry_after or 0))
    return await _ask(endpoint, audio, name, seconds)


async def _ask(endpoint: Endpoint, audio: bytes, name: str, seconds: float) -> tuple[str, Usage]:
    extension = name.rpartition(".")[2].lower() if "." in name else "ogg"
    filename = f"speech.{'ogg' if extension in ('oga', 'opus') else extension}"  # Groq goes by the name
    form = aiohttp.FormData({"model": endpoint.model})
    form.add_field(
        "file", io.BytesIO(audio), filename=filename, content_type=mimetypes.guess_type(filename)[0]
    )
    url = chat_completions.url_of(endpoint, "audio/transcriptions")
    with translated(endpoint):
        async with asyncio.timeout(SECONDS_TO_ANSWER):
            answer = await http.send(endpoint, "POST", url, {}, form)
        return answer["text"].strip(), _usage(answer.get("usage") or {}, endpoint, seconds)


def _usage(reported: Json, endpoint: Endpoint, seconds: float) -> Usage:
    """OpenAI reports seconds or tokens, Mistral both, and Groq neither."""
    heard = _count(reported, "seconds", "prompt_audio_seconds") or seconds
    read = int(_count(reported, "input_tokens", "prompt_tokens"))
    written = int(_count(reported, "output_tokens", "completion_tokens"))
    if endpoint.own_price:
        return Usage(read, written, cost=cost_of(Usage(read, written), endpoint))
    return Usage(read, written, cost=cost_of_audio(endpoint, heard, read, written))


def _count(reported: Json, *names: str) -> float:
    return next((n for n in map(reported.get, names) if isinstance(n, int | float) and 0 < n < 10**9), 0)


def _facts(endpoint: Endpoint, usage: Usage, seconds: float) -> dict[str, Any]:
    return {
        "model": str(endpoint),
        "purpose": "transcription",
        "seconds": round(seconds, 3),
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cached_tokens": 0,
        "cost": None if usage.cost is None else float(usage.cost),
    }
