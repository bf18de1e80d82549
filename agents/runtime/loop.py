"""The one agent loop. Its messages are its checkpoint, so resuming is only reading them."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import QuerySet

from agents.conversations import inbox
from agents.conversations.steers import steer_with_delegates
from agents.llm.call import ModelCall
from agents.llm.client import NoAnswer
from agents.llm.types import Request
from agents.models import Message
from agents.runtime import gate, give_up, tool_calls
from agents.runtime.requests import next_request
from agents.runtime.store import Inbox, Outdated, Start
from agents.runtime.turn import Turn
from agents.runtime.window import Window, is_summary_due, start_summary
from agents.search import citations
from agents.tools.mcp import fail_if_not_connected
from jobs.db.statements import prepared
from jobs.models import Run
from jobs.models.event import NewEvent
from jobs.outcomes import Failed, Wait
from jobs.worker.database import fetch, query


async def converse(turn: Turn) -> list[Message]:
    """Carry the conversation on until a reply has no calls. Return this run's messages, ending with that.

    A step is two commits, or one if its call is an instant read. Each stores what has been done, and that the
    next thing starts. One that finds the inbox or the rights changed stores nothing, and the loop goes round
    to decide again.
    """
    window = Window(turn)
    try:
        while True:
            try:
                if await _advance(turn, window):
                    return give_up.without_success_check(turn.history.own)
            except Outdated as outdated:
                turn.history.forget_after(outdated.position)
    finally:
        with suppress(Outdated):
            await turn.store.confirm()
        await turn.store.flush()  # what has been done stands, however the run leaves off


async def _advance(turn: Turn, window: Window) -> bool:
    """Run the next calls, or else ask the model. Return whether the conversation is over."""
    store, standing = turn.store, turn.store.standing
    if calls := tool_calls.next_calls(turn):
        verdicts = [await gate.judge(turn, call) for call in calls]
        is_answered = await tool_calls.answer_at_once(turn, verdicts)
        if not is_answered and await store.commit(gate.start_of(turn, verdicts), standing):
            await tool_calls.run(turn, verdicts)
        return False
    await _take_in_news(turn)
    if store.standing != standing:
        return False
    fail_if_not_connected(turn.run, turn.history.own)
    give_up.fail_if_given_up(turn.run, turn.history.own)
    if turn.history.last.is_final:
        return await _is_over(turn)
    request, start = await _next_request(turn, window)
    if await store.commit(start, standing):  # the results, and a hold on the call's cost
        _keep_reply(turn, await _ask(turn, window, request))
        await _check_citations(turn)
    return False


async def _take_in_news(turn: Turn) -> None:
    """Read the inbox, and start a summary if one is due. Usually there is nothing to do, and no write."""
    if turn.history.progress.is_stuck:
        await turn.store.flush()  # a message that has just come would start the count again
    if turn.withheld_news:
        await turn.store.confirm()
        turn.hear_withheld_news()
    history, unread = turn.history, turn.store.standing.inbox
    has_unread = unread == Inbox.WAKES or (unread == Inbox.QUIET and not history.last.is_final)
    has_delegated = any(call["tool"] == "delegate" for call in history.last_reply_calls)

    def take_in() -> list[Message]:
        if has_delegated:
            steer_with_delegates(turn.run, turn.conversation)
        return inbox.take_in(turn.conversation, turn.run)

    if has_unread or has_delegated:
        history.add(await turn.store.write(take_in))
    goes_on = not history.last.is_final or turn.run.attended or turn.run.thread
    if goes_on and is_summary_due(history, turn.store.standing.summarized_to):
        await turn.store.write(start_summary, history)


async def _is_over(turn: Turn) -> bool:
    """A reply is not the last while something is unread, nor while jobs that the outcome needs are out."""
    run, store, history = turn.run, turn.store, turn.history
    await store.flush()
    has_children = bool((not run.attended or turn.goal) and (await fetch(_first_child(run.pk)))[0])
    may_wait = has_children and not turn.is_out_of_steps(1) and store.standing.inbox != Inbox.WAKES
    jobs_are_out = may_wait and await store.write(run.has_jobs_out)
    if store.standing.inbox == Inbox.WAKES:
        return False
    if jobs_are_out:
        raise Wait(activity="Waiting for its jobs")
    check = partial(give_up.success_check, run, history.own, has_children)
    if not run.attended and (question := await query(check) if has_children else check()):
        turn.notify(question)
        return False
    return True


@prepared
def _first_child(run: Any) -> QuerySet[Run, Any]:
    return Run.objects.filter(parent=run).values_list("pk")[:1]


async def _next_request(turn: Turn, window: Window) -> tuple[Request, Start]:
    warning = turn.history.progress.warning()
    request = await next_request(turn, window, warning)
    events = [NewEvent("warning", {"text": warning})] if warning else []
    return request, Start("Thinking", events, await turn.client.hold_for(request), is_model_call=True)


async def _ask(turn: Turn, window: Window, request: Request) -> ModelCall:
    """At the step limit, the model gives an account of what is done and what is not, with no tools."""
    if request.may_call:
        return await window.ask(request)
    # Some servers ignore a ban on calls for as long as they see tools.
    for each in (request, replace(request, tools=(), late_tools=())):
        try:
            call = await window.ask(each)
        except NoAnswer:
            break
        if not call.reply.calls:
            return call
        await turn.attempt.commit(call.bill(error="It gave no account of its work."))
    raise Failed("steps", f"It reached its limit of {turn.setup.limits.steps} steps, and gave no account.")


async def _check_citations(turn: Turn) -> None:
    """The reply is not stored yet, so whoever reads it gets the remark too. Most cite nothing."""
    reply = turn.history.last
    is_prose = reply.is_final and turn.run.kind == "agent" and turn.run.input.get("output_schema") is None
    if is_prose and (cited := citations.citations_in(reply.text)):
        reply.text += await query(citations.remark_on, turn.conversation, cited)


def _keep_reply(turn: Turn, call: ModelCall) -> None:
    bill, step = call.bill(), turn.store.step
    step.changes, event = bill, bill.events.pop()
    reply = call.as_message(turn.store.mark is not None)
    reply.private = bool(turn.memories)
    step.add(turn.history.append(reply), event)
    turn.has_replied = True
