"""Replies that get no answer, are stopped, or are retried."""

import asyncio

import pytest
from aiohttp import web

from jobs.text.markup import Span
from project.channels.messengers import named
from project.channels.messengers.base import Place, Unavailable
from tests.harness.model import say
from tests.harness.serving import Server
from tests.harness.waiting import free_port, until


def long_reply(parts):
    return say("".join(f"p{number:02} " * 1023 for number in range(1, parts + 1)))


def parts_in(texts):
    return [int(each.split()[500][1:]) for each in texts if len(each) > 4000]


def failed_reply(me):
    return until(lambda: me.list("runs/", kind="reply", status="failed"))[0]


def test_a_part_that_gets_no_answer_is_sent_twice_and_the_rest_goes_on(model, me, telegram):
    telegram.unanswered = "p01 " * 100
    telegram.hears(42, model.script(long_reply(2)))
    reply = failed_reply(me)
    assert (reply["error"]["code"], parts_in(telegram.texts(42))) == ("lost", [1, 1, 2])
    telegram.unanswered = None
    assert me.ended(me.post(f"runs/{reply['id']}/retry/")["id"])["status"] == "succeeded"
    assert parts_in(telegram.texts(42)) == [1, 1, 2, 1]


def test_a_file_that_gets_no_answer_is_sent_twice(model, me, telegram):
    telegram.unanswered = "dues.csv"
    telegram.hears(
        42, model.script(say("[it](uploads/dues.csv)")), document=telegram.file(b"a", file_name="dues.csv")
    )
    assert (failed_reply(me)["error"]["code"], len(telegram.made("sendDocument"))) == ("lost", 2)


def test_a_refused_reply_is_retried_from_the_part_that_failed(model, me, telegram):
    telegram.refused = "p02 " * 100
    telegram.hears(42, model.script(long_reply(2)))
    reply, telegram.refused = failed_reply(me), None
    assert me.ended(me.post(f"runs/{reply['id']}/retry/")["id"])["status"] == "succeeded"
    assert parts_in(telegram.texts(42)) == [1, 2]


def test_stop_ends_a_long_reply(model, me, telegram):
    telegram.hears(42, model.script(long_reply(20)))
    telegram.sent("p01")
    telegram.hears(42, "/stop")
    telegram.sent("Stopped.")
    assert len(parts_in(telegram.texts(42))) < 20
    assert len(me.list("runs/", kind="reply", status="aborted")) == 1
    telegram.hears(42, "/stop")
    telegram.sent("Nothing is running.")


class Broken(Server):
    def __init__(self, status):
        self.status = status

    async def handle(self, http):
        if not self.status:
            http.transport.abort()
        return web.Response(status=self.status or 200)


def trouble_in_sending(kind, url):
    async def send():
        messenger = named(kind)({"token": "7:a", "app_token": "b"}, url)
        with pytest.raises(Unavailable) as raised:
            await messenger.send(Place("1"), [Span("Ahoy.")])
        await messenger.aclose()
        return raised.value

    return asyncio.run(send())


@pytest.mark.parametrize("kind", ["telegram", "slack"])
def test_a_messenger_tells_an_outage_from_a_message_that_may_have_arrived(kind):
    assert not trouble_in_sending(kind, f"http://127.0.0.1:{free_port()}").may_have_arrived
    for status, may_have_arrived in [(None, True), (504, True), (502, False), (503, False)]:
        with Broken(status) as server:
            assert trouble_in_sending(kind, server.url).may_have_arrived == may_have_arrived, status
