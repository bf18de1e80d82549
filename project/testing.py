"""A pytest plugin. Its `crew` fixture runs agents and jobs in the test's process, with a scripted model."""

import asyncio
import json
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import pytest

POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Use:
    tool: str
    arguments: dict[str, Any]


def use(tool: str, /, **arguments: Any) -> Use:
    """A scripted reply that calls a tool."""
    return Use(tool, arguments)


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: Any
    result: str | None  # as the model is shown it. None while the call waits
    ok: bool


@dataclass(frozen=True)
class Outcome:
    run: Any
    status: str
    result: Any
    error: Any
    tool_calls: list[ToolCall]
    receipt: dict[str, Any]
    questions: list[Any]  # the questions, approvals and proposals that are open


Reply = str | Use | Sequence[Use]


class Crew:
    """Its methods do their own imports, since pytest loads a plugin before Django is set up."""

    def __init__(self) -> None:
        self.replies: deque[Reply] = deque()
        self.requests: list[Any] = []  # what the model was sent
        self.is_out_of_replies = False

    def run_agent(
        self, agent: str, prompt: str, *, user: Any, replies: Sequence[Reply], **labels: Any
    ) -> Outcome:
        return self.run_job("agent", {"agent": agent, "prompt": prompt}, user=user, replies=replies, **labels)

    def run_job(
        self, kind: str, input: dict[str, Any], *, user: Any, replies: Sequence[Reply] = (), **labels: Any
    ) -> Outcome:
        from project.host import start_run

        self.replies.clear()
        return self.finish(start_run(kind, input, user=user, **labels), replies)

    def approve(self, question: Any, replies: Sequence[Reply] = ()) -> Outcome:
        """Return the outcome of the proposal's action, or of the run that waited for the approval."""
        from agents.conversations.questions import answer

        answer(question, "the test", approve=True)
        question.refresh_from_db()
        return self.finish(question.action or question.run, replies)

    def finish(self, run: Any, replies: Sequence[Reply] = ()) -> Outcome:
        """Work on all that is queued, until every run has ended or waits for a person or a time."""
        self.replies = deque(replies or self.replies)
        asyncio.run(_work())
        if self.is_out_of_replies:
            pytest.fail(
                f"The model was called {len(self.requests)} times, and its script has too few replies."
            )
        return _outcome_of(run.pk)

    async def _complete(self, endpoint: Any, request: Any, quirks: Any, reply: Any) -> None:
        from agents.models.message import ToolCall as Scripted
        from jobs.outcomes import Failed

        self.requests.append(request)
        if not self.replies:
            self.is_out_of_replies = True
            raise Failed("input", "The script has no more replies.")
        step, reply.accepted = self.replies.popleft(), True
        if isinstance(step, str):
            reply.text = step
        else:
            uses = [step] if isinstance(step, Use) else step
            reply.calls = [
                Scripted(id="", tool=each.tool, arguments=json.dumps(each.arguments)) for each in uses
            ]


async def _work() -> None:
    from jobs.models import Run
    from jobs.worker.attempt import Attempt
    from jobs.worker.database import query
    from jobs.worker.executor.claims import claim
    from jobs.worker.executor.execution import execute

    lease: Any = SimpleNamespace(wait_until_valid=lambda: asyncio.sleep(0), valid=True, draining=False)
    attempts: list[asyncio.Task[Any]] = []
    while True:
        is_idle = all(each.done() for each in attempts)  # asked first, since an ending may queue a run
        queued = await query(
            lambda: list(Run.objects.claimable().order_by("created_at").values_list("pk", flat=True))
        )
        for pk in queued:
            for run in await claim({pk: (fence := uuid4())}, uuid4(), uuid4()):
                attempts.append(asyncio.create_task(execute(Attempt(run, fence, lease))))
        if is_idle and not queued:
            break
        await asyncio.sleep(POLL_SECONDS)
    await asyncio.gather(*attempts)


def _outcome_of(run_id: Any) -> Outcome:
    from agents.llm.providers.history import arguments_of
    from agents.models import Question
    from jobs.models import Run
    from jobs.runs.receipts import receipt_of

    run = Run.objects.get(pk=run_id)
    messages = list(run.messages.exclude(position=None).order_by("position"))
    results = {each.answers["id"]: (each.text, each.answers["ok"]) for each in messages if each.answers}
    calls = [
        ToolCall(call["tool"], arguments_of(call), *results.get(call["id"], (None, False)))
        for message in messages
        for call in message.calls
    ]
    questions = list(Question.objects.open().filter(run__guard=run.guard).order_by("created_at"))
    return Outcome(run, run.status, run.result, run.error, calls, receipt_of(run).model_dump(), questions)


@pytest.fixture
def crew(transactional_db: None, monkeypatch: pytest.MonkeyPatch, tmp_path: Any) -> Iterator[Crew]:
    from django.db import connections

    from agents.llm.types import Endpoint
    from jobs.broker import dispatch
    from jobs.conf import conf
    from jobs.live import updates

    crew, prices = Crew(), {"scripted": {"input": 0, "output": 0}}
    model = Endpoint("test", "http://model.invalid/v1", "scripted", "", prices, context=200_000)

    async def examined(endpoint: Endpoint) -> Endpoint:
        return endpoint

    for module in ("agents.llm.client", "agents.runtime.turn"):
        monkeypatch.setattr(f"{module}.choose_model", lambda choice, *_: replace(model, tuning=choice.tuning))
    monkeypatch.setattr("agents.llm.client.examined", examined)
    monkeypatch.setattr("agents.llm.call.complete", crew._complete)
    for courier in (dispatch.publisher, dispatch.sender, dispatch.revoker, updates.courier):
        monkeypatch.setattr(courier, "send", lambda _: None)
    monkeypatch.setattr(conf, "home", tmp_path)
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr("jobs.worker.database._threads", thread)
        yield crew
        thread.submit(connections.close_all)
