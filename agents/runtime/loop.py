"""The one agent loop. Its messages are its checkpoint, so resuming is only reading them."""

from dataclasses import replace

from agents.catalog import TOOLS
from agents.conversations import inbox, stops
from agents.conversations.knowledge import loaded_text
from agents.conversations.steers import steer_with_delegates
from agents.llm.call import ModelCall
from agents.llm.client import ModelClient, NoAnswer
from agents.llm.types import Request
from agents.models import Conversation, Message
from agents.prompts import render
from agents.runtime import give_up
from agents.runtime.setup import Setup
from agents.runtime.tool_calls import run_calls
from agents.runtime.window import Window, start_if_due
from agents.tools.calls import open_calls
from jobs import exposure
from jobs.accounting import budgets
from jobs.outcomes import Failed, Wait
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


async def converse(attempt: Attempt, conversation: Conversation, setup: Setup) -> list[Message]:
    """Carry the conversation on until a reply has no calls. Return this run's messages, ending with that."""
    window = await attempt.write(_open, attempt, conversation, setup)
    model, has_replied = ModelClient(attempt, setup.choice, setup.limits.model_call_seconds), False
    while True:
        window.add(await run_calls(attempt, conversation, setup, open_calls(window.messages), has_replied))
        window.add(await attempt.write(_begin_step, window))
        give_up.fail_if_given_up(attempt.run, window.own)
        if not window.last.is_final:
            call, has_replied = await _next_reply(window, model), True
            window.add([call.as_message(window.is_exposed)])
            attempt.defer(call.store, conversation, window.last)
        if window.last.is_final and await _is_over(window):
            if not (question := await query(give_up.doubt, attempt.run, window.own)):
                return give_up.upheld(window.own)
            question.run = attempt.run
            window.add([await attempt.checkpoint(conversation.append, question)])


def _open(attempt: Attempt, conversation: Conversation, setup: Setup) -> Window:
    limits = setup.limits
    budgets.open_budget(attempt.run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds)
    return Window(attempt, conversation, setup)


async def _is_over(window: Window) -> bool:
    """A reply is not the last while something is unread, nor while jobs that the outcome needs are out."""
    has_unread, jobs_are_out = await window.attempt.write(_outstanding, window)
    if jobs_are_out and not has_unread:
        raise Wait(activity="Waiting for its jobs")
    return not has_unread


def _outstanding(window: Window) -> tuple[bool, bool]:
    run = window.run
    has_unread = window.look_again() and not all(each.quiet for each in window.conversation.unread_by(run))
    needs_jobs = bool(not run.attended or window.goal) and not _out_of_steps(window, 1)
    return has_unread, needs_jobs and run.has_jobs_out()


def _begin_step(window: Window) -> list[Message]:
    run, conversation = window.run, window.conversation
    run.show_activity("Thinking")
    has_unread = window.look_again()
    window.knowledge = loaded_text(conversation, window.setup.context_tokens)
    start_if_due(window)
    if any(call["tool"] == "delegate" for call in window.last_reply_calls):
        steer_with_delegates(run, conversation)
        has_unread = True
    window.is_exposed = exposure.mark_of(conversation.pk) is not None
    return inbox.take_in(conversation, run) if has_unread else []


async def _next_reply(window: Window, model: ModelClient) -> ModelCall:
    setup, conversation = window.setup, window.conversation
    warning = window.progress.warning()
    if warning:
        await window.attempt.write(window.run.record, "warning", text=warning)
    last_step = _out_of_steps(window) and not give_up.is_doubt(window.last)
    news = {
        "goal": window.goal,
        "todos": [] if stops.is_latest_stopped(window.messages) else conversation.todos,
        "notes": conversation.notes,
        "warning": warning,
        "last_step": last_step,
    }
    trailer = render("trailer", **news) if any(news.values()) else ""
    tools = setup.toolbox.sent(conversation.loaded.get("tools", []))
    if _out_of_steps(window) and not last_step:
        tools = [TOOLS["give_up"]]
    request = Request(f"{setup.instructions}\n\n{window.knowledge}".strip(), [], tools, trailer)
    return await _account(window, model, request) if last_step else await window.ask(model, request)


def _out_of_steps(window: Window, beyond: int = 0) -> bool:
    return window.replies >= window.setup.limits.steps + beyond


async def _account(window: Window, model: ModelClient, request: Request) -> ModelCall:
    """At the step limit: what is done and what is not, with no tools."""
    for tools in (request.tools, ()):  # some servers ignore a ban on calls for as long as they see tools
        try:
            call = await window.ask(model, replace(request, tools=tools, may_call=False))
        except NoAnswer:
            break
        if not call.reply.calls:
            return call
        await window.attempt.write(call.record, error="It gave no account of its work.")
    raise Failed("steps", f"It reached its limit of {window.setup.limits.steps} steps, and gave no account.")
