"""What a step and a turn cost in statements, commits and files. Their speed is for the benchmarks."""

from unittest.mock import patch

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from agents.conversations.turns import say as tell
from agents.models import Agent, Connection, Conversation, Message
from jobs.files.workspace import Workspace
from tests.harness.by_hand import claim, latest
from tests.harness.model import say, use
from tests.harness.waiting import until


def capture_queries():
    return CaptureQueriesContext(connections["default"]).__enter__()


@pytest.fixture
def play(user, scripted, work_together, database_thread):
    """Runs chats' turns in this process, and gives the statements that they took."""
    agent = Agent.objects.create(
        owner=user, name="a", connection=Connection.objects.get(), tools=["read_file"]
    )

    def play(*steps, history=0, chats=1):
        runs = []
        for _ in range(chats):
            chat = Conversation.objects.create(owner=user, agent=agent)
            Message.objects.bulk_create(
                Message(conversation=chat, position=n + 1, role="user", text="Hi.") for n in range(history)
            )
            for name in "abc":
                chat.files.write(name, name.encode())
            runs.append(claim(tell(chat, scripted.script(*steps)).run))
        queries = database_thread.submit(capture_queries).result()
        work_together(runs)
        assert {latest(run).status for run in runs} == {"succeeded"}
        return [each["sql"] for each in queries.captured_queries if "advisory" not in each["sql"]]

    return play


def test_a_step_takes_three_commits_and_a_fixed_number_of_statements(play):
    short, long = (
        play(*(use("read_file", path=name) for name in names), say("Done.")) for names in ("a", "abc")
    )
    assert (long.count("COMMIT") - short.count("COMMIT"), len(long) - len(short)) == (2 * 3, 2 * 31)


def test_a_text_file_is_opened_once_to_be_read(play):
    with patch.object(Workspace, "open", autospec=True, side_effect=Workspace.open) as opening:
        play(use("read_file", path="a"), say("Done."))
    assert [call.args[1] for call in opening.call_args_list] == ["a"]


def test_a_turn_takes_no_more_statements_for_the_messages_before_it(play):
    assert len(play(say("Done."))) == len(play(say("Done."), history=150)) <= 65


def test_a_connection_caps_its_calls_in_flight(play):
    Connection.objects.update(max_calls=2)
    play(step := say("Done.", delay=0.2), chats=5)
    until(lambda: all(each.ended for each in step.requests))
    at_once = [
        sum(other.began <= each.began < other.began + 0.2 for other in step.requests)
        for each in step.requests
    ]
    assert max(at_once) <= 2
