from decimal import Decimal
from types import SimpleNamespace

import pytest
from aiohttp import web

from agents.llm import prices, transcription
from agents.llm.selection import Choice
from agents.llm.transcription import transcribe, transcriber_for
from agents.models import Connection
from agents.presets import PRESETS
from jobs.registry import JOBS, job
from jobs.schemas import Schema
from jobs.starting import start
from jobs.worker.database import query
from tests.harness.serving import Server

GROQS_FORMATS = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")


class Transcriber(Server):
    def __init__(self):
        self.heard, self.faults, self.usage = [], [], None

    async def handle(self, http):
        assert (http.path, http.headers["Authorization"]) == ("/v1/audio/transcriptions", "Bearer sk-speech")
        form = await http.post()
        self.heard.append((form["model"], form["file"].file.read()))
        form["file"].file.close()
        if self.faults:
            return web.json_response({"error": {"message": "Not sk-speech"}}, status=self.faults.pop(0))
        if form["file"].filename.rpartition(".")[2] not in GROQS_FORMATS:
            return web.json_response({"error": {"message": "file must be one of the types"}}, status=400)
        return web.json_response({"text": " When is high tide? ", "usage": self.usage})


class Recording(Schema):
    size: int = 3


class Words(Schema):
    text: str


@pytest.fixture
def speech(user, work, monkeypatch):
    monkeypatch.setattr(transcription, "PAUSES", (0, 0))

    @job("listen", resumable=True)
    async def listen(attempt, input: Recording) -> Words:
        endpoint = await query(transcriber_for, Choice("default"))
        return Words(text=await transcribe(attempt, endpoint, b"O" * input.size, "voice.oga", 90))

    def hear(provider="groq", **input):
        preset, listing = PRESETS[provider], prices.listing
        monkeypatch.setattr(prices, "listing", lambda model, _: listing(model, preset.url))
        Connection.objects.update(transcription_model=preset.transcription_model)
        return work(start("listen", input, principal=user))

    with Transcriber() as server:
        Connection.objects.create(name="ears", base_url=f"{server.url}/v1", api_key="sk-speech")
        yield SimpleNamespace(server=server, hear=hear)
    del JOBS["listen"]


@pytest.mark.parametrize(
    ("provider", "usage", "cost"),
    [
        ("groq", None, "0.001"),
        ("openai", {"type": "duration", "seconds": 120}, "0.009"),
        ("mistral", {"prompt_audio_seconds": 60, "prompt_tokens": 4, "completion_tokens": 9}, "0.0035"),
    ],
)
def test_speech_becomes_text_and_is_billed_by_its_length(speech, provider, usage, cost):
    speech.server.usage = usage
    run = speech.hear(provider)
    assert run.result == {"text": "When is high tide?"}
    assert speech.server.heard == [(PRESETS[provider].transcription_model, b"OOO")]
    assert (run.cost, run.hold) == (Decimal(cost), None)
    assert run.events.get(type="model_call").data["purpose"] == "transcription"


def test_a_recording_that_is_longer_than_its_sender_says_is_billed_by_its_size(speech):
    assert speech.hear(size=7_200_000).cost == Decimal("0.002")


def test_a_passing_fault_is_retried(speech):
    speech.server.faults = [429, 503]
    assert speech.hear().status == "succeeded"


def test_a_refusal_is_told_without_the_key_and_costs_nothing(speech):
    speech.server.faults = [400]
    run = speech.hear()
    assert run.error["message"] == "ears/whisper-large-v3-turbo: HTTP 400: Not ***"
    assert (len(speech.server.heard), run.cost or 0) == (1, 0)


def test_a_recording_that_is_too_large_is_not_sent(speech):
    assert "over 25 MB" in speech.hear(size=25_000_001).error["message"]
    assert speech.server.heard == []


def test_speech_goes_to_another_provider_only_if_a_model_is_named_there(db):
    Connection.objects.create(name="local", base_url="http://localhost:1/v1")
    groq = Connection.objects.create(name="groq", base_url=PRESETS["groq"].url, api_key="key")
    assert transcriber_for(Choice("default", "local")) is None
    assert str(transcriber_for(Choice("default", "groq"))) == "groq/whisper-large-v3-turbo"
    groq.transcription_model = "whisper-large-v3"
    groq.save()
    assert str(transcriber_for(Choice("default", "local"))) == "groq/whisper-large-v3"
