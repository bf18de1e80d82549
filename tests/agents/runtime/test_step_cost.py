"""What a step and a turn cost in statements, commits and files. Their speed is for the benchmarks."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import patch
from uuid import UUID, uuid4

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from agents.builtins import commands
from agents.conversations.turns import say as tell
from agents.models import Agent, Connection, Conversation, Message
from jobs.accounting import allowance
from jobs.broker import dispatch
from jobs.conf import conf
from jobs.db.pipeline import Pipeline
from jobs.files.workspace import Workspace
from jobs.models import Run, Task
from jobs.signals import run_finished
from jobs.starting import run_now
from jobs.worker import endings
from jobs.worker.database import sending_from
from jobs.worker.executor.host import Host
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
            working = host.work_on(list(map(UUID, arguments)), UUID(task_id), queue)
            started.append(asyncio.run_coroutine_threadsafe(working, loop))

        loop = asyncio.get_running_loop()
        monkeypatch.setattr(dispatch, "app", SimpleNamespace(send_task=send_task))

        def publish(owner):
            started.append(database_thread.submit(dispatch.publish_runs, [owner]))

        with patch.object(dispatch.publisher, "send", publish), sending_from(loop):
            publish(owner)
            while started:
                await asyncio.wrap_future(started.pop(0))
        await hang_up()

    def note_exchange(pipeline, statements, is_urgent):
        exchanges.append(" ".join(getattr(each, "function", "SELECT") for each in statements))
        return send(pipeline, statements, is_urgent)

    exchanges, send = [], Pipeline.send
    monkeypatch.setattr(Pipeline, "send", note_exchange)

    def play(*steps, history=0, chats=1, task=False):
        runs, exchanges[:] = [], []
        if task:
            input = {"agent": "a", "prompt": scripted.script(*steps)}
            runs.append(run_now(Task.objects.create(owner=user, name=uuid4().hex, kind="agent", input=input)))
        for _ in range(0 if task else chats):
            chat = Conversation.objects.create(owner=user, agent=agent)
            Message.objects.bulk_create(
                Message(conversation=chat, position=n + 1, role="user", text="Hi.") for n in range(history)
            )
            for name in "abc":
                chat.files.write(name, name.encode())
            runs.append(tell(chat, scripted.script(*steps)).run)
        Run.objects.update(published_at=None)
        queries = database_thread.submit(capture_queries).result()
        asyncio.run(work((user.pk, not task)))
        assert {latest(run).status for run in runs} == {"succeeded"}
        return exchanges + [each["sql"] for each in queries.captured_queries]

    return play


def trips_a_step(play, step):
    short, long = (play(*map(step, names), say("Done.")) for names in ("a", "abc"))
    return (len(long) - len(short)) / 2


@pytest.mark.postgresql
@pytest.mark.parametrize(("options", "trips"), [({}, 1), ({"encoding": "ascii"}, 2)])
def test_a_step_takes_two_round_trips_or_one_with_an_instant_read(play, options, trips):
    assert trips_a_step(play, lambda name: use("read_file", path=name, **options)) == trips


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
    assert trips_a_step(play, lambda name: use("run_command", command=f"cat {name}")) == 33


@pytest.mark.postgresql
@pytest.mark.parametrize(("task", "commits"), [(False, 1), (True, 2)])
def test_a_run_that_simply_succeeds_takes_no_thread_and_a_fixed_number_of_commits(play, task, commits):
    conf.daily_limits = {"cost": None}
    play(say("Done."), task=task)  # which builds the queries
    with patch("jobs.worker.database._threads", None):
        trips = [each.split()[0] for each in play(say("Done."), task=task)]
    names = "jobs_move", "agents_commit_step", "jobs_commit"  # the claim; the opening and one step; the rest
    assert [trips.count(each) for each in names] == [1, 3, commits]


@pytest.mark.parametrize(("options", "each_step"), [({}, 1), ({"encoding": "ascii"}, 2)])
def test_a_step_takes_two_commits_or_one_with_an_instant_read(play, options, each_step):
    short, long = (
        play(*(use("read_file", path=name, **options) for name in names), say("Done."))
        for names in ("a", "abc")
    )
    commits = [sum(sql == "COMMIT" or "agents_commit_step" in sql for sql in each) for each in (short, long)]
    assert commits[1] - commits[0] == 2 * each_step


def test_a_text_file_is_opened_once_to_be_read(play):
    with patch.object(Workspace, "_open", autospec=True, side_effect=Workspace._open) as opening:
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
