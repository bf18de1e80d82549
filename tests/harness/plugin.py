"""Jobs, tools and a receiver that misbehave on request. Loaded through NIGHTCREW_PLUGINS."""

import asyncio
import os
import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

from django.dispatch import receiver
from django.utils import timezone

from agents.tools.registry import Call, tool
from jobs.conf import conf
from jobs.network import TIMEOUT, answer_from, digest_in
from jobs.outcomes import Failed, Wait
from jobs.registry import job
from jobs.schemas import Schema
from jobs.signals import concerning, run_finished
from jobs.starting import start
from jobs.worker.attempt import Attempt


async def digest_of(address):
    async with answer_from(address, TIMEOUT) as answer:
        return await digest_in(answer)


class Errand(Schema):
    visit: str = ""  # an address to fetch, so that the test's site counts the visit and can hold it up
    then: str = "succeed"
    receiver_fails_until: str = ""  # a file comes to exist


class Done(Schema):
    text: str


async def run_errand(attempt: Attempt, input: Errand) -> Done:
    if input.visit:
        await digest_of(input.visit)
    match input.then:
        case "fail":
            raise Failed("scripted", "Private words.", Done(text="partial"))
        case "raise":
            raise ZeroDivisionError("a bug")
        case "exit":
            raise SystemExit(3)
        case "exit_in_write":
            await attempt.write(sys.exit, 4)
        case "block":
            time.sleep(120)  # noqa: ASYNC251
        case "cancel":
            raise asyncio.CancelledError
        case "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        case "freeze_once":
            await attempt.write(write_and_freeze, attempt.run)
        case "nap" if timezone.now() < (end := attempt.run.started_at + timedelta(seconds=3)):
            raise Wait(end)
        case "delegate":
            child = await attempt.write(
                lambda: start("errand", {}, principal=attempt.run.principal, parent=attempt.run, key="only")
            )
            if not child.ended:
                raise Wait
    return Done(text="done")


def write_and_freeze(run):
    run.record("errand_wrote")
    if run.attempts == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.5)  # the signal may take a moment to reach this thread


job("errand", resumable=True, exposes=False)(run_errand)
job("one_shot", exposes=False)(run_errand)
job("hasty", timeout=0.5, exposes=False)(run_errand)
job("privileged", permission="agents.share_agent", exposes=False)(run_errand)


@tool(effect="local", exposes=False)
async def press_button(call: Call, url: str) -> str:
    """Has an effect, so must never be repeated."""
    await digest_of(url)
    return "Pressed."


@tool(effect="read", timeout=0.3, exposes=False)
async def misbehave(call: Call, how: str) -> str:
    """Goes wrong."""
    if how == "hang":
        await asyncio.Event().wait()
    if how == "flood":
        return f"HEAD{'x' * 1_000_000}TAIL"
    raise KeyError(how)


@tool(effect="read", exposes=False)
async def list_tides(call: Call) -> list[dict[str, object]]:
    """Gives a table."""
    return [{"port": "Dover", "metres": 6.1}, {"port": "Leith", "metres": 5.4}]


@receiver(run_finished)
@concerning(lambda run: run.input.get("then") == "slow_receiver" or run.input.get("receiver_fails_until"))
def unreliable_receiver(run, **_):
    if run.input.get("then") == "slow_receiver":
        time.sleep(conf.idle_transaction_seconds + 0.5)
    if flag := run.input.get("receiver_fails_until"):
        run.record("receiver_wrote")
        if not Path(flag).exists():
            raise RuntimeError("not yet")


class Order(Schema):
    visit: str  # each step fetches this, with its name as the query
    child: dict[str, str] = {}
    timeout: float = 3600


@job("order", resumable=True, exposes=False)
async def run_order(attempt: Attempt, input: Order) -> Done:
    await attempt.step("quote", lambda: digest_of(f"{input.visit}?quote"))
    booking = await attempt.step("book", lambda: attempt.run.record("booked").pk, atomic=True)
    packed = await asyncio.gather(*(attempt.child(f"pack-{n}", "errand", input.child) for n in range(2)))
    approval = await attempt.signal("approved", input.timeout)
    await attempt.step("ship", lambda: digest_of(f"{input.visit}?ship"))
    return Done(text=f"{booking} {[each['text'] for each in packed]} {approval}")


class Relay(Schema):
    prompts: list[str]  # each is followed by the last child's answer


@job("relay", resumable=True, exposes=False)
async def run_relay(attempt: Attempt, input: Relay) -> Done:
    """Written with `start` and `Wait`, and not with `attempt.child`."""
    run, text = attempt.run, ""
    for index, prompt in enumerate(input.prompts):
        links = {"principal": run.principal, "parent": run, "key": f"child-{index}"}
        child = await attempt.write(start, "agent", {"prompt": f"{prompt}\n{text}"}, **links)
        if not child.ended:
            raise Wait
        text = child.result["text"]
    return Done(text=text)


@tool(effect="read")
async def read_notice(call: Call, board: str, words: str = "") -> str:
    """Gives a stranger's notice: the links that the file `board` holds, with {} for the words."""
    call.expose("a notice")
    return (await asyncio.to_thread(Path(board).read_text)).format(words)
