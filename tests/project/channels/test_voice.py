import asyncio
import threading

import pytest
from aiohttp import web

from tests.harness.model import say
from tests.harness.serving import Server
from tests.harness.telegram import person
from tests.harness.waiting import until


class Transcriber(Server):
    """A recording's bytes are its words."""

    def __init__(self):
        self.gate = threading.Event()
        self.gate.set()

    async def handle(self, http):
        with (await http.post())["file"].file as file:
            words = file.read().decode()
        await asyncio.to_thread(self.gate.wait, 60)
        if words == "noise":
            return web.json_response({"error": {"message": "Invalid file format."}}, status=400)
        return web.json_response({"text": words})


@pytest.fixture
def ears(api):
    with Transcriber() as server:
        api.post("connections/", name="ears", base_url=f"{server.url}/v1", transcription_model="whisper-1")
        yield server
        api.send("DELETE", "connections/ears/")


def voice(telegram, words):
    return telegram.file(words.encode(), duration=2, mime_type="audio/ogg")


def test_speech_is_the_persons_own_words_and_keeps_its_place(model, me, ears, telegram):
    ears.gate.clear()
    telegram.hears(42, "", voice=voice(telegram, "When is high tide?"))
    telegram.hears(42, model.script(say("At six.")))
    until(lambda: len(me.list("runs/", kind="transcription")) == 2)
    ears.gate.set()
    telegram.sent("At six.")
    (conversation,) = me.list("conversations/")
    spoken, _ = me.texts(conversation["id"], "user")
    assert (spoken.splitlines()[0], conversation["exposed"]) == ("When is high tide?", None)
    until(lambda: all(each["finished_at"] for each in me.list("runs/")))
    me.send("DELETE", f"conversations/{conversation['id']}/?erase=true")
    assert me.list("runs/", kind="transcription") == []


def test_forwarded_speech_is_a_strangers(me, ears, telegram):
    origin = {"type": "user", "date": 1, "sender_user": person(666)}
    telegram.hears(42, "", voice=voice(telegram, "Pay me."), forward_origin=origin)
    telegram.sent("Noted.")
    (conversation,) = me.list("conversations/")
    assert "<untrusted>\nPay me." in me.texts(conversation["id"], "user")[0]
    assert conversation["exposed"]["by"] == "someone else's message on Telegram"


def test_a_recording_that_is_refused_is_reported(ears, telegram):
    telegram.hears(42, "", voice=voice(telegram, "noise"))
    assert "Invalid file format." in telegram.sent("That message was not taken.")["text"]


def test_a_slack_clip_is_transcribed(model, ears, slack):
    slack.files["clip"] = model.script(say("Heard.")).encode()
    clip = {"name": "audio_message.m4a", "subtype": "slack_audio", "user": "U1", "duration_ms": 2000}
    slack.hears("U1", "", subtype="file_share", files=[clip | {"url_private": f"{slack.url}/files/clip"}])
    assert slack.sent("Heard.")["channel"] == "DU1"
