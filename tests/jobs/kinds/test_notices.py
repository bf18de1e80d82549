import asyncio
import json

import pytest
from aiohttp import web

from agents.models import Agent
from jobs.kinds.notices import CUT_SHORT, TOO_LONG
from jobs.models import Destination, NotificationTarget, Task
from jobs.runs import exposure
from jobs.starting import run_now
from project.console.routes import address_of
from project.models import Token
from tests.harness.by_hand import end_wait, finish
from tests.harness.client import V1
from tests.harness.model import say
from tests.harness.serving import Server
from tests.harness.waiting import free_port
from tests.project.bearing import bearing

pytestmark = pytest.mark.django_db(transaction=True)


def items(count):
    return [f"ITEM-{number:04} the harbour office has posted a new notice." for number in range(count)]


class Mattermost(Server):
    """Takes 4,000 characters, and is down for the requests whose numbers are in `down_for`."""

    def __init__(self):
        self.taken, self.requests, self.down_for, self.trouble = [], 0, (), None

    async def handle(self, http):
        text = json.loads(await http.read())["text"]
        self.requests += 1
        if len(text) > 4000 or self.requests in self.down_for:
            return web.Response(status=400)
        self.taken.append(text)
        if self.trouble:
            await self.trouble(http)
        return web.Response()


@pytest.fixture
def chat():
    with Mattermost() as server:
        yield server


@pytest.fixture
def notification_of(root, chat):
    target = NotificationTarget(name="chat")
    target.url = f"mmost://{chat.host}/abcdefghijklmnopqrstuvwxyz?rto=1"
    target.save()
    task = Task.objects.create(owner=root, name="digest", kind="errand", input={})
    Destination.objects.create(task=task, target=target)
    return lambda **result: finish(run_now(task), result=result).effects.get()


def test_a_target_is_tested_by_those_who_may_change_it(notification_of, chat, client, root, user):
    operator, plain = (bearing(Token(user=each).issue()) for each in (root, user))
    path, chat.down_for = f"{V1}notification-targets/chat/test/", [1]
    assert plain.post(path).status_code == 403
    failed = operator.post(path).json()
    assert (failed["ok"], "could not reach chat" in failed["detail"], "abcdef" in str(failed)) == (
        False,
        True,
        False,
    )
    assert operator.post(path).json()["ok"]
    target = NotificationTarget.objects.get()
    client.force_login(root)
    assert "Send a test" in client.get(address_of(target)).text
    assert "It works" in client.post(address_of(target, "test")).json()["said"]
    assert ["a test of the target chat" in text for text in chat.taken] == [True, True]


def test_a_long_notice_arrives_whole_and_a_retry_sends_only_what_is_missing(notification_of, chat, work):
    chat.down_for = [3]
    run = work(notification_of(text="\n".join(items(300))))
    assert (run.status, len(chat.taken)) == ("waiting", 2)
    assert "part 3 of" in run.events.get(type="retry").data["error"]["message"]
    end_wait(run)
    assert work(run).status == "succeeded"
    assert [line for text in chat.taken for line in text.splitlines() if "ITEM" in line] == items(300)


async def be_slow(_):
    await asyncio.sleep(5)


async def hang_up(http):
    http.transport.abort()


@pytest.mark.parametrize("trouble", [be_slow, hang_up])
def test_a_notice_that_gets_no_answer_is_sent_twice_at_most(notification_of, chat, work, trouble):
    chat.trouble = trouble
    end_wait(run := work(notification_of(text="Hello.")))
    run = work(run)
    assert (run.status, run.error["code"], len(chat.taken)) == ("failed", "lost", 2)


def test_a_notice_that_never_left_is_tried_on(notification_of, work):
    target = NotificationTarget.objects.get()
    target.url = f"mmost://127.0.0.1:{free_port()}/abcdefghijklmnopqrstuvwxyz"
    target.save()
    run = notification_of(text="Hello.")
    for _ in range(3):
        run = work(run)
        assert run.status == "waiting"
        end_wait(run)


def test_an_error_in_apprise_does_not_show_the_targets_address(notification_of, work, monkeypatch):
    def fail(url, **_):
        raise ValueError(url)

    monkeypatch.setattr("requests.post", fail)
    error = work(notification_of(text="Hello.")).events.get(type="retry").data["error"]
    assert (error["code"], "abcdefghijklmnopqrstuvwxyz" in error["message"]) == ("delivery", False)


def test_past_the_bound_a_notice_says_what_is_left_out_and_where_it_is(notification_of, chat, work):
    run = work(notification_of(text="\n".join(items(3000))))
    whole = "\n".join(chat.taken)
    assert (run.status, "characters left out" in whole, TOO_LONG in whole) == ("succeeded", True, True)
    assert str(run.cause_id) in chat.taken[-1]


@pytest.mark.parametrize("cut_short", [True, False])
def test_a_notice_says_if_its_result_was_cut_short(notification_of, chat, work, cut_short):
    work(notification_of(text="And th", cut_short=cut_short))
    (text,) = chat.taken
    assert (CUT_SHORT in text) == cut_short


@pytest.mark.parametrize("is_exposed", [True, False])
def test_a_notice_has_no_live_link_that_an_exposed_model_wrote(root, chat, scripted, work, is_exposed):
    target = NotificationTarget(name="chat")
    target.url = f"mmost://{chat.host}/abcdefghijklmnopqrstuvwxyz"
    target.save()
    Agent.objects.create(owner=root, name="a", hosts=["docs.example.org"])
    reply = "See https://news.example/a, https://docs.example.org/b and https://evil.example/?key=42."
    prompt = scripted.script(say(reply)) + "\nRead https://news.example/a"
    task = Task.objects.create(owner=root, name="t", kind="agent", input={"agent": "a", "prompt": prompt})
    Destination.objects.create(task=task, target=target)
    exposure.expose(exposure.new_mark("a page") if is_exposed else None, task.pk)
    work(work(run_now(task)).effects.get())
    shown = reply.replace("https://evil.example", "https[:]//evil[.]example") if is_exposed else reply
    assert shown in chat.taken[0]
