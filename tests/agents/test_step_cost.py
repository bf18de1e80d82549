"""What a step and a turn cost in statements and commits. Their speed is for the benchmarks."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from agents.models import Agent, Connection, Conversation, Message
from agents.providers import http
from agents.starting import say as tell
from jobs.worker.attempt import Attempt
from jobs.worker.execution import execute
from jobs.worker.lease import Lease
from tests.harness.by_hand import claim, latest
from tests.harness.model import ScriptedModel, say, use
from tests.harness.waiting import until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def play(user, server, monkeypatch):
    """Runs chats' turns in this process, and gives the statements that they took."""
    local = Connection.objects.create(name="c", base_url=server.url, default_model="m")
    agent = Agent.objects.create(owner=user, name="a", connection=local, tools=["read_file"])
    monkeypatch.setattr(Lease, "valid", True)

    async def work(runs):
        await asyncio.gather(*(execute(Attempt(run, run.fence, Lease())) for run in runs))
        await http.session().close()

    def play(*steps, history=0, chats=1):
        runs = []
        for _ in range(chats):
            chat = Conversation.objects.create(owner=user, agent=agent)
            Message.objects.bulk_create(
                Message(conversation=chat, position=n + 1, role="user", text="Hi.") for n in range(history)
            )
            for name in "abc":
                chat.files.write(name, name.encode())
            runs.append(claim(tell(chat, server.script(*steps)).run))
        queries = thread.submit(lambda: CaptureQueriesContext(connections["default"]).__enter__()).result()
        asyncio.run(work(runs))
        assert {latest(run).status for run in runs} == {"succeeded"}
        return [each["sql"] for each in queries.captured_queries if "advisory" not in each["sql"]]

    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr("jobs.worker.database._threads", thread)
        yield play
        thread.submit(connections.close_all)


def test_a_step_takes_two_commits_and_a_fixed_number_of_statements(play):
    short, long = (
        play(*(use("read_file", path=name) for name in names), say("Done.")) for names in ("a", "abc")
    )
    assert (long.count("COMMIT") - short.count("COMMIT"), len(long) - len(short)) == (2 * 2, 2 * 20)


def test_a_turn_takes_no_more_statements_for_the_messages_before_it(play):
    assert len(play(say("Done."))) == len(play(say("Done."), history=150)) <= 60


def test_a_connection_caps_its_calls_in_flight(play):
    Connection.objects.update(max_calls=2)
    play(step := say("Done.", delay=0.2), chats=5)
    until(lambda: all(each.ended for each in step.requests))
    at_once = [
        sum(other.began <= each.began < other.began + 0.2 for other in step.requests)
        for each in step.requests
    ]
    assert max(at_once) <= 2
