"""A stream is read a few packets at a time, and its listener hears of each read once."""

import itertools
import json
from types import SimpleNamespace
from uuid import uuid4

import pytest

from agents.llm import providers
from agents.llm.providers import http
from agents.llm.types import Endpoint, Reply, Request
from agents.models import Message
from jobs.live import updates
from jobs.live.updates import Delta
from tests.harness.in_process import hang_up
from tests.harness.model import ScriptedModel, say

TEXT = " ".join(map(str, range(60)))


@pytest.mark.parametrize("protocol", ["chat_completions", "responses", "anthropic"])
def test_tokens_that_trickle_in_are_all_heard_in_few_pieces(protocol, monkeypatch):
    monkeypatch.setattr(http, "REST_SHARE", 1000)
    gate, heard = SimpleNamespace(is_set=itertools.cycle([False, True]).__next__), []
    with ScriptedModel() as server:
        prompt = server.script(say(TEXT, gate=gate, patience=0.001))
        endpoint = Endpoint("c", server.url, "m", "", protocol=protocol)
        for _ in range(2):  # the second on the same connection, which must be read again
            heard.clear()
            reply = Reply(listener=lambda *delta: heard.append(delta))
            server.call(
                providers.complete(endpoint, Request("Hi.", [Message(role="user", text=prompt)]), {}, reply)
            )
        server.call(hang_up())
    assert reply.text == "".join(text for _, text, _ in heard) == TEXT
    assert all(TEXT[at:].startswith(text) for _, text, at in heard)
    assert len(heard) < 30


def test_a_frame_that_is_not_strict_json_is_still_read():
    frames = b'data: {"a": "\\ud83d"}\n\ndata: {"a": "\xf0\x9f"}\n\ndata: {"a": Infinity}\n\n'
    assert [each["a"] for each in http.Events().feed(frames)] == ["\ud83d", "\ufffd", float("inf")]


def test_interleaved_deltas_are_joined_and_none_passes_a_nudge():
    one, other = sorted([uuid4(), uuid4()])
    a, b, c = (Delta("run", 1, text, "text", at) for at, text in enumerate("abc"))
    items = [(other, a), (one, a), (other, b), (one, b), (one, None), (other, c), (one, None), (one, c)]
    assert list(updates._joined(items)) == [
        (one, a._replace(text="ab")),
        (one, None),
        (one, c),
        (other, a._replace(text="abc")),
    ]


def test_events_are_the_same_however_the_stream_is_cut():
    texts = ["a", "\n\ndata: ", "ü}", " "]
    stream = b"".join(b"data: %b\n\n" % json.dumps({"a": text}).encode() for text in texts)
    stream += (
        b': comment\n\ndata: {"a":\ndata: "two lines"}\n\n' + stream + b'data: [DONE]\n\ndata: {"a": 1}\n\n'
    )
    cuts = [at for at in range(len(stream)) if b"\n" in stream[at - 1 : at + 1]]
    for first, second in itertools.combinations(cuts, 2):
        events, pieces = http.Events(), (stream[:first], stream[first:second], stream[second:], b"")
        assert [each["a"] for piece in pieces for each in events.feed(piece)] == [*texts, "two lines", *texts]
