"""The contract of a step's commit. On PostgreSQL each test runs on the function and on the ORM."""

import asyncio
from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.db import OperationalError
from django.utils import timezone

from agents.conversations.turns import say
from agents.models import Agent, Conversation, Message
from agents.runtime.store import Inbox, Outdated, Start, Store
from jobs.accounting import budgets
from jobs.accounting.holds import Hold
from jobs.conf import conf
from jobs.db import functions
from jobs.models import Budget, Command, Task
from jobs.models.budget import Usage
from jobs.models.event import Last, NewEvent
from jobs.outcomes import Fenced
from jobs.runs import exposure, lifecycle
from jobs.runs.commit import Changes
from jobs.worker.attempt import Attempt
from jobs.worker.database import send
from tests.harness.by_hand import chat_of, claim, latest

AWKWARD = 'it\'s 100%s $1 \\ "ü" 🌊'
HOLD = Hold(500, Decimal("0.25"), 180)
MARK = exposure.new_mark("a page")


@pytest.fixture(params=[pytest.param("function", marks=pytest.mark.postgresql), "orm"])
def store(request, user, database_thread, monkeypatch):
    monkeypatch.setattr(functions, "are_installed", lambda: request.param == "function")
    chat = chat_of(user)
    run = claim(say(chat, "Hello.").run)
    budgets.open_budget(run, tokens=1000, cost=1, seconds=None)
    lease = SimpleNamespace(wait_until_valid=lambda: asyncio.sleep(0), valid=True, draining=False)
    store = Store(Attempt(run, run.fence, lease), chat, [chat.agent])
    store.standing = store.reading_standing().run()
    return store


def reply(store, position=2, **changes):
    message = Message(conversation=store.conversation, position=position, role="assistant", text=AWKWARD)
    store.step.changes = Changes(**changes)
    store.step.add(message, NewEvent("model_call", {"note": AWKWARD}))
    return message


def commit(store, **start):
    return asyncio.run(store.commit(Start(**start), store.standing))


def types(store):
    return [each.type for each in store.attempt.run.events.order_by("pk")][3:]


def test_a_commit_stores_the_step_and_the_start_in_one_write(store):
    run = store.attempt.run
    assert commit(store, hold=HOLD)
    reply(store, usage=Usage(100, 20, 5, Decimal("0.000000123")), seconds=1.5, ends_hold=True)
    calls = [NewEvent("tool_call", {"key": key}, Last(run.pk, "model_call")) for key in ("2.0", "2.1")]
    assert commit(
        store,
        activity=f"Reading\n{AWKWARD}",
        events=[*calls, NewEvent("tool_result", {}, Last(run.pk, "tool_call", "2.0"))],
    )

    run, budget, message = latest(run), Budget.objects.get(), store.conversation.transcript().last()
    read, model_call, first, second, result = list(run.events.order_by("pk"))[2:]
    assert (message.text, model_call.data) == (AWKWARD, {"note": AWKWARD, "message": message.pk})
    assert [each.cause for each in (model_call, first, second, result)] == [
        read.pk,
        model_call.pk,
        model_call.pk,
        first.pk,
    ]
    assert (run.writes, run.activity, run.hold) == (2, f"Reading {AWKWARD}", None)
    assert run.usage == Usage(100, 20, 5, Decimal("0.000000123"))
    assert (budget.tokens, budget.seconds, budget.held_tokens, budget.held_cost) == (120, 1.5, 0, 0)


@pytest.mark.parametrize(
    ("change", "name", "value"),
    [
        (lambda chat: say(chat, "And this."), "inbox", Inbox.WAKES),
        (lambda chat: Conversation.objects.update(notes=["n"]), "notes", ["n"]),
        (lambda chat: exposure.expose(MARK, chat.pk), "mark", MARK),
        (lambda chat: type(chat.owner).objects.update(is_active=False), "is_active", False),
    ],
)
def test_nothing_is_stored_on_a_standing_that_has_changed(store, change, name, value):
    reply(store)
    change(store.conversation)
    assert (commit(store, hold=HOLD), getattr(store.standing, name)) == (False, value)
    assert (types(store), Budget.objects.get().held_tokens) == ([], 0)
    assert (commit(store), types(store)) == (True, ["model_call"])


def test_no_call_starts_under_rights_that_have_been_taken_away(store):
    Agent.objects.update(tools=[])
    assert not commit(store, events=[NewEvent("tool_call", {})])
    assert (types(store), [each["tools"] for each in store.standing.rights.values()]) == ([], [[]])


def test_a_run_that_is_stopping_stores_what_it_has_done_and_starts_nothing(store):
    reply(store)
    lifecycle.abort(store.attempt.run, "Stop.")
    assert not commit(store, events=[NewEvent("tool_call", {})])
    asyncio.run(store.flush())
    assert (types(store), str(store.attempt.interruption)) == (["stopping", "model_call"], "Stop.")


def test_a_run_that_was_taken_over_stores_nothing(store):
    reply(store)
    lifecycle.take_over(store.attempt.run)
    claim(store.attempt.run)
    with pytest.raises(Fenced):
        commit(store)
    assert store.conversation.transcript().count() == 1


def test_a_commit_whose_answer_is_lost_is_stored_once(store, monkeypatch):
    owner, name = (functions.Call, "run") if functions.are_installed() else (store, "_commit_here")
    real = getattr(owner, name)

    def lose_the_answer(*arguments):
        monkeypatch.setattr(owner, name, real)
        real(*arguments)
        say(store.conversation, "Meanwhile.")
        raise OperationalError("the connection was lost")

    reply(store)
    monkeypatch.setattr(owner, name, lose_the_answer)
    assert (commit(store, hold=HOLD), store.attempt.is_held, store.standing.inbox) == (
        True,
        True,
        Inbox.WAKES,
    )
    assert (types(store), Budget.objects.get().held_tokens, store.attempt.writes) == (["model_call"], 500, 1)


@pytest.mark.parametrize("has_landed", [True, False])
def test_a_commit_that_is_cancelled_in_flight_is_stored_once_and_before_the_next(store, has_landed):
    async def stall(*statements, under):
        monkeypatch.undo()
        if has_landed:
            await send(*statements, under=under)
        asyncio.current_task().cancel()
        await asyncio.Future()

    async def cancel_and_go_on():
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(store.commit(Start(hold=HOLD), store.standing))
        await store.attempt.commit(Changes([NewEvent("warning", {})]))

    reply(store)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("agents.runtime.store.send", stall)
        asyncio.run(cancel_and_go_on())
    assert (types(store), store.step.messages) == (["model_call", "warning"], [])
    assert (Budget.objects.get().held_tokens, store.attempt.writes) == (500, 2)


def under_a_tasks_ceiling(run):
    run.charged_to = Task.objects.create(owner=run.principal, name="t", kind="errand", daily_cost_limit=5)
    run.update(charged_to=run.charged_to)


@pytest.mark.parametrize(
    ("hinder", "hold"),
    [
        (lambda run: Budget.objects.update(tokens=600, held_tokens=400), HOLD),
        (lambda run: Budget.objects.update(cost=1), HOLD),
        (lambda run: Budget.objects.update(max_seconds=5, seconds=5), HOLD),
        (lambda run: None, Hold(500, None, 180)),
        (lambda run: setattr(conf, "daily_limits", {"cost": 5}), HOLD),
        (under_a_tasks_ceiling, HOLD),
    ],
    ids=["held", "spent", "late", "unpriced", "ceiling", "task's ceiling"],
)
def test_a_hold_that_needs_a_closer_look_is_not_placed(store, hinder, hold):
    hinder(store.attempt.run)
    vars(store).pop("_place", None)
    before, store.standing = Budget.objects.values().get(), store.reading_standing().run()
    assert (commit(store, hold=hold), store.attempt.is_held) == (True, False)
    assert (Budget.objects.values().get(), latest(store.attempt.run).hold) == (before, None)


def test_a_file_that_a_stranger_wrote_while_it_was_read_exposes_its_reader_and_gives_no_address(store):
    result = reply(store)
    result.addresses = ["https://stranger.example/?k=SECRET"]
    store.step.from_files.append(result)
    exposure.expose(MARK, store.conversation.workspace)
    asyncio.run(store.flush())
    assert exposure.mark_of(store.conversation.pk) == exposure.mark_of(store.attempt.run.pk) == MARK
    assert (store.standing.mark, store.conversation.transcript().last().addresses) == (MARK, [])


@pytest.mark.parametrize("source", ["workspace", "default", "none"])
def test_a_commit_stores_a_command_and_spreads_the_earliest_mark(store, source):
    run, workspace = store.attempt.run, store.conversation.workspace
    exposure.expose(MARK if source == "workspace" else None, workspace)
    default = None if source == "none" else exposure.new_mark("a payload")
    spread = exposure.Spread([run.pk, None, workspace], [run.pk, None], default)
    command = Command(run=run, argv=["echo", AWKWARD], cwd="/", host="here")
    asyncio.run(store.attempt.commit(Changes(command=command, spread=spread)))
    assert list(run.commands.values_list("argv", "finished_at")) == [(["echo", AWKWARD], None)]
    assert exposure.mark_of(run.pk) == (MARK if source == "workspace" else default)

    command.exit_code, command.output_bytes, command.finished_at = 3, 7, timezone.now()
    asyncio.run(store.attempt.commit(Changes(command=command)))
    assert list(run.commands.values_list("exit_code", "output_bytes", "finished_at")) == [
        (3, 7, command.finished_at)
    ]


@pytest.mark.parametrize(
    "change", [lambda run: Agent.objects.update(tools=[]), lambda run: lifecycle.abort(run, "Stop.")]
)
def test_a_read_made_ahead_is_taken_back_and_its_reply_is_kept(store, change):
    reply(store)
    store.go_ahead(NewEvent("tool_call", {}), 2)
    result = Message(conversation=store.conversation, position=3, role="tool", text="Read.")
    store.step.add(result, NewEvent("tool_result", {}))
    change(store.attempt.run)
    with pytest.raises(Outdated) as outdated:
        asyncio.run(store.flush())
    asyncio.run(store.flush())
    assert (outdated.value.position, store.conversation.transcript().last().position) == (2, 2)
    assert [each for each in types(store) if each != "stopping"] == ["model_call"]
