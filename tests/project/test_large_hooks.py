"""A webhook's large body, which has to be read before its signature can say who sent it."""

import asyncio
import json
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync

from jobs.models import Run, Task, Webhook
from jobs.starting import start_or_skip
from project.api.support import body_limits
from project.asgi import application
from tests.harness.client import V1
from tests.harness.samples import github_headers, sh

PIECE = b" " * 1_000_000


@pytest.fixture
def hook(transactional_db, user):
    return Webhook.objects.create(
        task=Task.objects.create(owner=user, name="t", kind="errand"), signature="github"
    )


async def post(address, receive, length, headers=None):
    sent, headers = [], {"host": "localhost", "content-length": str(length)} | (headers or {})
    scope = {"type": "http", "method": "POST", "path": f"{V1}hooks/{address}/", "query_string": b""}
    scope["headers"] = [(name.lower().encode(), value.encode()) for name, value in headers.items()]

    async def collect(message):
        sent.append(message)

    await application(scope, receive, collect)
    return sent[0]["status"]


def giving(pieces):
    async def receive():
        if not pieces:
            await asyncio.Future()
        return {"type": "http.request", "body": pieces.pop(0), "more_body": bool(pieces)}

    return receive


def test_it_needs_no_token_but_an_address_that_exists(hook):
    pieces = [PIECE] * 5 + [b"{}"]
    headers = github_headers(hook.secret, body := b"".join(pieces))
    assert (async_to_sync(post)(uuid4(), giving(pieces), len(body), headers), len(pieces)) == (404, 6)
    assert async_to_sync(post)(hook.address, giving(pieces), len(body), headers) == 202


def test_one_past_the_limit_is_not_read_and_shows_on_the_task(hook):
    assert (async_to_sync(post)(hook.address, giving(pieces := [PIECE]), 10**8), len(pieces)) == (413, 1)
    assert ("27 MB" in Webhook.objects.get().refusal, Run.objects.count()) == (True, 0)


def test_few_are_read_at_once_and_one_that_stalls_loses_its_place(hook, monkeypatch):
    monkeypatch.setattr(body_limits, "LARGE_SECONDS", 0.5)
    reading, crowds = set(), []

    async def stall():
        reading.add(this := object())
        crowds.append(len(reading))
        try:
            await asyncio.Future()
        finally:
            reading.remove(this)

    async def crowd():
        return await asyncio.gather(*(post(hook.address, stall, 10**7) for _ in range(10)))

    assert async_to_sync(crowd)() == [408] * 10
    assert max(crowds) <= body_limits.LARGE_AT_ONCE


def test_a_command_and_its_timeline_are_told_of_a_payload_too_large_for_a_variable(
    transactional_db, root, work
):
    task = Task.objects.create(
        owner=root, name="t", kind="command", input=sh('printf %s "$NIGHTCREW_LEFT_OUT"')
    )
    run = work(start_or_skip(task, context={"payload": "x" * 200_000}))
    assert run.result["stdout"] == "NIGHTCREW_PAYLOAD"
    assert f"runs/{run.pk}/context/" in json.dumps(run.events.get(type="warning").data)
