"""Deltas may be lost. No reader may then show a reply with a hole in it, or show it twice."""

import asyncio
import json
import re
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from hypothesis import given
from hypothesis import strategies as st

from agents.conversations.turns import say as tell
from jobs.live import updates
from jobs.live.updates import Delta
from project.api.support.following import Watch
from project.api.support.streams import EventStream
from project.protocols.openai.answers import ChatAnswer
from project.protocols.openai.requests import Completion
from project.protocols.openai.text import Text
from tests.harness.by_hand import chat_of
from tests.harness.model import say

REPLY = " The tide is high at noon, and low at six."
PIECES = [(found.start(), found[0]) for found in re.finditer(r" \S+", REPLY)]


@given(st.sets(st.sampled_from(PIECES)))
def test_a_completion_is_the_reply_whichever_deltas_arrive(arrived):
    text = Text(is_streamed=True)
    for at, piece in sorted(arrived):
        text.draft("reply", piece, at)
    text.settle("reply", REPLY)
    assert text.whole == REPLY.strip()


def by_word(delta):
    words = re.finditer(r"\s+\S*|\S+", delta.text)
    return [delta._replace(text=word[0], at=delta.at + word.start()) for word in words]


@pytest.mark.parametrize("lost", [{1}, {0}, {0, 1, 2}])
def test_replies_keep_their_order_when_the_notices_of_commits_are_lost_too(
    user, scripted, work, monkeypatch, lost
):
    chat, sent = chat_of(user), []
    prompt = scripted.script(say("Let me look.", calls=[("list_files", {})]), say("It is high."))
    turn = tell(chat, prompt).run
    asked = Completion(model="default", messages=[{"role": "user", "content": prompt}], stream=True)
    answer = ChatAnswer(SimpleNamespace(token=None), asked, chat, turn)
    monkeypatch.setattr(updates, "send_delta", lambda _, delta: sent.extend(by_word(delta)))
    monkeypatch.setattr("project.protocols.openai.chats.expect_next", lambda *_: None)
    work(turn)
    assert len({each.step for each in sent[:3]}) == 1 < len({each.step for each in sent})
    answer.watch._news.extend(each for count, each in enumerate(sent) if count not in lost)
    assert async_to_sync(answer.advance)() == "Let me look.\n\nIt is high."
    answer.close()


def test_a_hang_up_that_comes_together_with_news_is_not_missed():
    watch = Watch(guard := uuid.uuid4(), look_seconds=60)

    async def hang_up_after(turns):
        assert watch.should_look()
        waiting = asyncio.create_task(watch.wait_async())
        await asyncio.sleep(0.01)
        updates._hear(str(guard), None)
        for _ in range(turns):
            await asyncio.sleep(0)
        was_waiting = waiting.cancel()
        await asyncio.wait([waiting])
        return waiting.cancelled() == was_waiting

    with closing(watch):
        assert all(asyncio.run(hang_up_after(turns)) for turns in range(5))


def frames_of(before, after):
    """The text of each frame of a stream that is opened between those deltas."""
    guard, run = uuid.uuid4(), str(uuid.uuid4())

    def hear(pieces):
        for at, piece in pieces:
            updates._hear(str(guard), Delta(run, 1, piece, "text", at))

    def read(_):
        hear(after)
        return [], True

    async def collect():
        return "".join([each async for each in EventStream(guard, read, 0, {run}, catches_up=True)])

    hear(before)
    return [
        json.loads(each)["text"] for each in re.findall("^data: (.*)", asyncio.run(collect()), re.MULTILINE)
    ]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ([], [0, 1, 3, 4], " The tide"),
        ([0, 1], [2, 4], " The tide is"),
        ([0, 2], [3], " The"),
        ([2], [3], "…  is high"),
        ([], [0, 2, 0, 1], " The The tide"),  # the call was tried again
    ],
)
def test_an_event_stream_stops_a_replys_deltas_at_a_gap(before, after, shown):
    assert "".join(frames_of([PIECES[at] for at in before], [PIECES[at] for at in after])) == shown
