"""An idle chat's turn starts in one call on PostgreSQL, and that stores what the general path would."""

import pytest
from django.db import connection
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext

from agents.conversations import inbox
from agents.conversations.turns import say
from agents.models import Conversation, Message
from jobs.models import Event
from tests.harness.by_hand import chat_of, claim, finish, job_of, latest

pytestmark = pytest.mark.postgresql


def stored(chat):
    """All that its live turn and its last message have, without what differs between any two."""
    (turn,), message = chat.live_turns(), chat.transcript().last()
    own = ("id", "guard", "lane", "cause", "celery_id", "published_at", "created_at", "conversation", "run")
    events = [
        (
            each.type,
            each.data.get("message") == message.pk,
            Event.objects.filter(pk=each.cause).values("type").first(),
        )
        for each in turn.events.order_by("pk")
    ]
    rows = [
        model_to_dict(each, exclude=[*own, "source_run", "speaks_in", "text"])
        for each in (turn, message, turn.assignment)
    ]
    return (
        rows,
        events,
        (message.run, bool(turn.cause)) == (turn, bool(message.source_run)),
        Conversation.objects.get(pk=chat.pk).wakes,
    )


@pytest.mark.parametrize(
    "arrive", [lambda chat: say(chat, "Hello.", speaker="s"), lambda chat: finish(job_of(chat))]
)
def test_both_paths_store_the_same(user, monkeypatch, arrive):
    outcomes = []
    for is_quick in True, False:
        chat = chat_of(user)
        Conversation.objects.filter(pk=chat.pk).update(wakes=3, overrides={"model": "own/m"})
        if not is_quick:
            monkeypatch.setattr(inbox, "start_if_idle", lambda *_, **__: False)
        arrive(chat)
        outcomes.append(stored(chat))
        assert bool(chat.live_turns()[0].published_at) == is_quick
        finish(chat.live_turns()[0])
    assert outcomes[0] == outcomes[1]


def test_a_message_to_an_idle_chat_is_one_round_trip(user):
    chat = chat_of(user)
    with CaptureQueriesContext(connection) as queries:
        say(chat, "Hello.")
    assert len(queries) == 1


def test_a_user_with_a_turn_running_has_the_next_counted_against_their_share(user):
    claim(say(chat_of(user), "First.").run)
    assert latest(say(chat_of(user), "Second.").run).published_at is None


def test_calls_that_were_left_open_are_closed_before_the_message(user):
    chat = chat_of(user)
    chat.append(Message(role="assistant", calls=[{"id": "1", "tool": "list_files", "arguments": "{}"}]))
    say(chat, "Hello.")
    assert [each.role for each in chat.transcript()] == ["assistant", "tool", "user"]
