"""What a step and a turn cost in statements, commits and files. Their speed is for the benchmarks."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import patch
from uuid import UUID

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from agents.builtins import commands
from agents.conversations.turns import say as tell
from agents.models import Agent, Connection, Conversation, Message
from jobs.accounting import allowance
from jobs.broker import dispatch
from jobs.conf import conf
from jobs.executor.host import Host
from jobs.files.workspace import Workspace
from jobs.models import Run
from jobs.signals import run_finished
from jobs.worker import endings
from jobs.worker.database import query
from tests.harness.by_hand import latest
from tests.harness.in_process import hang_up
from tests.harness.model import say, use
from tests.harness.services import program
from tests.harness.waiting import until


def capture_queries():
    return CaptureQueriesContext(connections["default"]).__enter__()


@pytest.fixture
def play(user, scripted, database_thread, monkeypatch):
    """Has a worker in this process play chats' turns, and gives its round trips, with those of publishing."""
    tools = ["read_file", "run_command"]
    agent = Agent.objects.create(owner=user, name="a", connection=Connection.objects.get(), tools=tools)
    host, started = Host(), []
    host.lease.confirm(time.monotonic() + 600)
    own = {name: each for name, each in run_finished.connected.items() if each.name.startswith("nightcrew.")}
    monkeypatch.setattr(run_finished, "connected", own)
    monkeypatch.setattr(endings, "POLL_SECONDS", 60)
    monkeypatch.setattr(commands, "SECONDS_IN_SLOT", 60)

    async def work(owner):
        def send_task(name, arguments, task_id, queue, **_):
            working = host.work_on(UUID(arguments[0]), UUID(task_id), queue)
            started.append(asyncio.run_coroutine_threadsafe(working, loop))

        loop = asyncio.get_running_loop()
        monkeypatch.setattr(dispatch, "app", SimpleNamespace(send_task=send_task))
        with patch.object(dispatch.publisher, "send", lambda each: dispatch.publish_runs([each])):
            await query(dispatch.publish_runs, [owner])
            while started:
                await asyncio.wrap_future(started.pop())
        await hang_up()

    def play(*steps, history=0, chats=1):
        runs = []
        for _ in range(chats):
            chat = Conversation.objects.create(owner=user, agent=agent)
            Message.objects.bulk_create(
                Message(conversation=chat, position=n + 1, role="user", text="Hi.") for n in range(history)
            )
            for name in "abc":
                chat.files.write(name, name.encode())
            runs.append(tell(chat, scripted.script(*steps)).run)
        Run.objects.update(published_at=None)
        queries = database_thread.submit(capture_queries).result()
        asyncio.run(work((user.pk, True)))
        assert {latest(run).status for run in runs} == {"succeeded"}
        return [each["sql"] for each in queries.captured_queries]

    return play


def trips_a_step(play, step):
    short, long = (play(*map(step, names), say("Done.")) for names in ("a", "abc"))
    return (len(long) - len(short)) / 2


@pytest.mark.postgresql
def test_a_step_that_reads_a_file_takes_two_round_trips(play):
    assert trips_a_step(play, lambda name: use("read_file", path=name)) == 2


@pytest.mark.parametrize(("price", "measured"), [(None, 0), (0, 0), (3, 1)])
def test_the_default_ceiling_adds_no_query_to_a_step_or_a_start(play, monkeypatch, price, measured):
    def queries():
        return len(play(use("read_file", path="a"), use("read_file", path="b"), say("Done.")))

    monkeypatch.setattr(allowance, "SHORTEST_LIFETIME", 60)
    monkeypatch.setattr(allowance, "LONGEST_LIFETIME", 60)
    Connection.objects.update(prices={} if price is None else {"scripted": {"input": price, "output": price}})
    conf.daily_limits = {"cost": None}
    without = queries()
    conf.daily_limits = {}
    assert queries() - without == measured


@pytest.mark.postgresql
def test_a_step_with_a_quick_command_takes_a_fixed_number_of_round_trips(play):
    program("bwrap")
    assert trips_a_step(play, lambda name: use("run_command", command=f"cat {name}")) == 31


def test_a_step_that_reads_a_file_takes_two_commits(play):
    short, long = (
        play(*(use("read_file", path=name) for name in names), say("Done.")) for names in ("a", "abc")
    )
    commits = [sum(sql == "COMMIT" or "agents_commit_step" in sql for sql in each) for each in (short, long)]
    assert commits[1] - commits[0] == 2 * 2


def test_a_text_file_is_opened_once_to_be_read(play):
    with patch.object(Workspace, "open", autospec=True, side_effect=Workspace.open) as opening:
        play(use("read_file", path="a"), say("Done."))
    assert [call.args[1] for call in opening.call_args_list] == ["a"]


def test_a_turn_takes_no_more_statements_for_the_messages_before_it(play):
    assert len(play(say("Done."))) == len(play(say("Done."), history=150))


def test_a_connection_caps_its_calls_in_flight(play):
    Connection.objects.update(max_calls=2)
    play(step := say("Done.", delay=0.2), chats=5)
    until(lambda: all(each.ended for each in step.requests))
    at_once = [
        sum(other.began <= each.began < other.began + 0.2 for other in step.requests)
        for each in step.requests
    ]
    assert max(at_once) <= 2
