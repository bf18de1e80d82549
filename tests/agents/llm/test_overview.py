"""What one step has worked out serves the next, and never changes what is sent."""

import asyncio
import base64
import copy
import io
import random
from dataclasses import replace

import pytest
from PIL import Image

from agents.catalog import TOOLS
from agents.conversations.stops import as_shown
from agents.llm import images
from agents.llm.overview import Cache, Overview
from agents.llm.providers import PROTOCOLS, history
from agents.llm.providers.http import encoded
from agents.llm.tokens import size_of
from agents.llm.types import Endpoint, Request
from agents.models import Message

QUIRKS = ("alternating", "short_ids", "no_vision", "no_late_tools", "no_cache_control", "openapi_schemas")
URLS = ("http://server/v1", "https://api.openai.com/v1", "https://api.anthropic.com")  # none is called
Image.new("L", (1, 1)).save(PNG := io.BytesIO(), "png")
PICTURE = {"media_type": "image/png", "data": base64.b64encode(PNG.getvalue()).decode()}


@pytest.fixture(autouse=True)
def few_images(monkeypatch):
    monkeypatch.setattr(images, "MAX_IMAGES", 3)
    monkeypatch.setattr(images, "LEFT_OUT_TOGETHER", 2)


def as_sent(request):
    return asyncio.run(images.with_images_fitted(replace(request, messages=as_shown(request.messages)), {}))


def facts_of(endpoint, request, quirks):
    provider = PROTOCOLS[endpoint.protocol]
    body = provider.body_for(endpoint, request, quirks)
    return encoded(body), provider.headers(endpoint, body), size_of(request), set(request.overview.call_ids)


def afresh(request):
    """With nothing derived, and converted in one piece."""
    messages = [copy.copy(each) for each in request.messages]
    for message in messages:
        message.derived = {}
    request = as_sent(replace(request, messages=messages, cache=Cache()))
    request.overview.after_replies.clear()
    return request


def next_messages(dice, request):
    """A reply of any shape, and what follows it. Each has the same id, as reworded copies do."""

    def message(role, **fields):
        pictures = [PICTURE] * (role != "assistant" and dice.random() < 0.2)
        return Message(
            pk=1, role=role, text=dice.choice(["", f"é {dice.random()}"]), images=pictures, **fields
        )

    calls = [
        {"id": f"call_{dice.random()}", "tool": "read_file", "arguments": f'{{"n": {10 ** (30 * n)}}}'}
        for n in range(dice.randrange(3))
    ]
    return [
        message("assistant", calls=calls, preamble=request.preamble, token_ratio=dice.choice([1, 1, 2])),
        *(message("tool", answers={"id": each["id"], "tool": "read_file", "ok": True}) for each in calls),
        *(
            message(dice.choice(["user", "steer"]), stopped=dice.random() < 0.2)
            for _ in range(dice.randrange(2))
        ),
    ]


def steps(dice, protocol):
    """A conversation that mostly grows, and now and then changes in every way that one can."""
    request, late = Request("Be brief.", [Message(role="user", text="Hi.")], [TOOLS["read_file"]]), []
    for step in range(25):
        if not step or dice.random() < 0.1:
            model = dice.choice(["m", "claude-x"])
            endpoint = Endpoint("c", dice.choice(URLS), model, "", protocol=protocol, context=9000)
        if not step or dice.random() < 0.1:
            quirks = dict.fromkeys(dice.sample(QUIRKS, dice.randrange(3)))
        yield endpoint, request, quirks
        messages = [*request.messages, *next_messages(dice, request)]
        at = dice.randrange(len(messages))
        match dice.randrange(20):
            case 0:
                messages[at] = messages[at].reworded("Cleared.")
            case 1:
                del messages[:at]
            case 2:
                del messages[at + 1 :]
            case 3 | 4:
                late = [TOOLS[name] for name in dice.sample(["write_file", "list_files"], dice.randrange(3))]
            case 5:
                quirks["no_vision"] = None  # in place, as `adapt` does
        notes = dice.choice([request.notes, {}, {"goal": f"Reach {step}."}])
        remarks = dice.choice([[], [], ["Hurry."]])
        request = replace(request, messages=messages, late_tools=late, notes=notes, remarks=remarks)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_request_is_the_same_whatever_was_sent_before_it(protocol):
    for seed in range(10):
        for endpoint, request, quirks in steps(random.Random(seed), protocol):
            assert facts_of(endpoint, as_sent(request), quirks) == facts_of(endpoint, afresh(request), quirks)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_step_looks_only_at_the_latest_messages(protocol, monkeypatch):
    first = Message(role="user", text="Look.", images=[PICTURE] * 4)
    stopped = Message(role="user", text="No.", stopped=True)
    request, looks = Request("", [first, stopped], notes={"goal": "Go on."}), []
    endpoint, entries, extend_to = (
        Endpoint("c", URLS[0], "m", "", protocol=protocol),
        history._entries,
        Overview.extend_to,
    )

    def counted_entries(messages, *rest):
        looks[-1] += len(messages)
        return entries(messages, *rest)

    def counted_extension(overview, messages):
        looks[-1] += len(messages) - len(overview.messages)
        extend_to(overview, messages)

    monkeypatch.setattr(history, "_entries", counted_entries)
    monkeypatch.setattr(Overview, "extend_to", counted_extension)
    for _ in range(20):
        looks.append(0)
        facts_of(endpoint, sent := as_sent(request), {})
        reply = Message(role="assistant", text="Yes.", preamble=sent.preamble)
        request = replace(request, messages=[*request.messages, reply, Message(role="user", text="More.")])
    assert looks[-1] == looks[4] < 10
