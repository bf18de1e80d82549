"""Whatever people, workers and faults do, in whatever order, the promises hold."""

import contextlib
from collections import Counter
from datetime import timedelta
from itertools import pairwise

from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from agents.conversations import inbox
from agents.conversations.retries import retry
from agents.conversations.turns import say
from agents.models import Message
from agents.tools.calls import open_calls
from agents.tools.registry import Output
from jobs.models import Run
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.signals import run_finished
from tests.harness.by_hand import FAILURE, chat_of, claim, job_of

MOVES = {
    "queued": {"running", "aborted"},
    "running": {"queued", "waiting", "succeeded", "failed", "aborted"},
    "waiting": {"queued", "aborted"},
}
PICK = st.integers(0, 20)


def having(status):
    return precondition(lambda self: any(run.status == status for run in self.runs))


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, user):
        super().__init__()
        self.savepoint, self.user = transaction.savepoint(), user
        self.chat = chat_of(user)
        self.runs, self.said, self.outcomes, self.receiver_is_broken = [], 0, {}, False
        run_finished.connect(self.receive)

    def receive(self, run, **_):
        run.record("received")
        assert not self.receiver_is_broken

    def pick(self, number, status=None):
        runs = [run for run in self.runs if status in (None, run.status)]
        return runs[number % len(runs)]

    @rule(when_busy=st.sampled_from(["steer", "queue", "interrupt"]))
    def a_person_speaks(self, when_busy):
        self.said += 1
        say(self.chat, f"Message {self.said}", when_busy)

    @rule()
    def a_person_starts_a_job(self):
        job_of(self.chat)

    @precondition(lambda self: self.runs)
    @rule(number=PICK, retrying=st.booleans())
    def a_person_aborts_or_retries(self, number, retrying):
        with contextlib.suppress(Refused), transaction.atomic():
            retry(self.pick(number), self.user) if retrying else lifecycle.abort(self.pick(number), "Stop.")

    @having("queued")
    @rule(number=PICK)
    def a_message_reaches_a_worker_twice(self, number):
        run = self.pick(number, "queued")
        assert [bool(claim(run)), bool(claim(run))] == [not run.behind, False]

    @having("running")
    @rule(number=PICK, calls=st.integers(0, 2), spawns=st.booleans())
    def a_run_takes_a_step(self, number, calls, spawns):
        run = self.pick(number, "running")
        self.step(run, calls)
        if spawns:
            with contextlib.suppress(Refused):
                job_of(self.chat, parent=run)

    def step(self, run, calls):
        if not run.attended:
            return
        for pending in open_calls(list(self.chat.transcript())):
            self.chat.append(pending.result(Output("Result."), ok=True))
        inbox.take_in(self.chat, run)
        made = [{"id": str(n), "tool": "tool", "arguments": "{}"} for n in range(calls)]
        self.chat.append(Message(role="assistant", text="Reply.", calls=made, run=run))

    @having("running")
    @rule(number=PICK, how=st.sampled_from(["succeed", "fail", "park", "nap", "release", "die"]))
    def a_run_leaves_off(self, number, how):
        run = self.pick(number, "running")
        match how:
            case "succeed":
                self.succeed(run)
            case "fail":
                lifecycle.finish(run, error=FAILURE)
            case "park" | "nap":
                lifecycle.park(run, timezone.now() + timedelta(hours=1) if how == "nap" else None)
            case "release":
                lifecycle.release(run)
            case "die":
                lifecycle.take_over(run)
                lifecycle.take_over(run)

    def succeed(self, run):
        """As the loop does: it looks in the inbox again only if `finish` says so."""
        last = self.chat.transcript().last()
        if not (last and last.is_final and last.run == run and run.woken):
            self.step(run, calls=0)
        if not lifecycle.finish(run):
            self.step(run, calls=0)

    @rule(broken=st.booleans())
    def time_passes(self, broken):
        self.receiver_is_broken = broken
        for field, action in [("wake_at", lifecycle.wake_if_due), ("settle_at", lifecycle.settle)]:
            for run in Run.objects.exclude(**{field: None}):
                run.update(**{field: timezone.now()})
                action(run)

    @invariant()
    def runs_are_in_order(self):
        self.runs = list(Run.objects.select_related("parent").order_by("created_at"))
        live = [run for run in self.runs if not run.ended]
        turns = [run.behind for run in live if run.attended]
        assert turns == [False, *[True] * len(turns)][: len(turns)]
        for run in self.runs:
            if run.ended:
                assert self.outcomes.setdefault(run.pk, (run.status, run.error)) == (run.status, run.error)
        for run in live:
            if run.parent and run.parent.ended and not run.parent.attended:
                assert run.stop
            if run.status == "waiting" and not run.wake_at:
                assert run.children.unsettled().exists()

    @invariant()
    def the_conversation_is_in_order(self):
        messages = list(self.chat.messages.order_by("position"))
        steers = Counter(message.source_run_id for message in messages if message.role == "steer")
        assert steers == Counter(
            Run.objects.filter(kind="errand").exclude(finished_at=None).values_list("pk", flat=True)
        )
        is_writing = any(turn.started_at for turn in self.chat.live_turns())
        for message in (each for each in messages if each.position is None):
            assert is_writing if message.stopped else not message.run.ended
        transcript = [message for message in messages if message.position]
        assert [message.position for message in transcript] == list(range(1, len(transcript) + 1))
        for position, message in enumerate(transcript):
            assert (message.role == "tool") == bool(open_calls(transcript[:position]))
            if message.role in ("user", "steer") and message.run and message.run.status == "succeeded":
                assert message.quiet or any(later.role == "assistant" for later in transcript[position:])

    def teardown(self):
        try:
            self.everything_comes_to_an_end()
        finally:
            run_finished.disconnect(self.receive)
            transaction.savepoint_rollback(self.savepoint)

    def everything_comes_to_an_end(self):
        for _ in range(100):
            self.time_passes(broken=False)
            for run in Run.objects.claimable():
                claim(run)
            for run in Run.objects.filter(status="running"):
                self.succeed(run)
            if not Run.objects.unsettled().exists():
                break
        assert not Run.objects.unsettled().exists()
        self.the_conversation_is_in_order()
        kept = {message.text for message in self.chat.transcript().filter(role="user")}
        assert kept == {f"Message {number + 1}" for number in range(self.said)}
        for run in Run.objects.all():
            statuses = [event.data["status"] for event in run.events.filter(type="status").order_by("pk")]
            assert all(later in MOVES[earlier] for earlier, later in pairwise(statuses))
            assert run.events.filter(type="received").count() == 1


def test_the_lifecycle_keeps_its_promises(user, caplog):
    caplog.set_level("CRITICAL", "jobs.signals")
    run_state_machine_as_test(
        lambda: Lifecycle(user), settings=settings(max_examples=15, stateful_step_count=30)
    )
