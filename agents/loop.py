"""The one agent loop. Its messages are its checkpoint, so resuming is only reading them."""

from dataclasses import replace

from agents import inbox, progress
from agents.calling import Model
from agents.knowledge.loading import loaded_text
from agents.memory import summaries
from agents.memory.window import Window
from agents.metering import ModelCall
from agents.models import Conversation, Message
from agents.outcomes.goals import goal_of
from agents.prompts import render
from agents.providers.types import Request
from agents.setup import Setup
from agents.steer import steer_with_delegates
from agents.tools.calls import open_calls
from agents.tools.running import run_calls
from jobs import budgets
from jobs.outcomes import Failed, Wait
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


async def converse(attempt: Attempt, conversation: Conversation, setup: Setup) -> list[Message]:
    """Carry the conversation on until a reply has no calls. Return this run's messages, ending with that."""
    run, limits = attempt.run, setup.limits
    await attempt.write(
        budgets.open_budget, run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds
    )
    window = await query(Window, attempt, conversation, setup)
    model = Model(attempt, setup.choice, limits.model_call_seconds)
    while True:
        window.add(await run_calls(attempt, conversation, setup, open_calls(window.messages)))
        window.add(await attempt.write(_begin_step, window))
        if not window.last.is_final:
            call = await _next_reply(window, model)
            window.add([await attempt.checkpoint(call.store, conversation)])
        if window.last.is_final and await query(_is_over, window):
            return window.own


def _is_over(window: Window) -> bool:
    """A reply is not the last while something is unread, nor while jobs that the outcome needs are out."""
    run = window.run
    needs_jobs = (not run.attended or goal_of(run)) and not _out_of_steps(window, 1)
    # Asked before the inbox, where the steer of a job that ends in between will be.
    jobs_are_out = needs_jobs and run.children.unsettled().exists()
    if window.conversation.inbox().filter(run=run, quiet=False).exists():
        return False
    if jobs_are_out:
        raise Wait(activity="Waiting for its jobs")
    return True


def _begin_step(window: Window) -> list[Message]:
    window.run.show_activity("Thinking")
    window.conversation.refresh_from_db(
        fields=["todos", "notes", "loaded", "summarized_to", "summary_retry_at"]
    )
    window.goal = goal_of(window.run)
    window.knowledge = loaded_text(window.conversation, window.setup.context_tokens)
    summaries.start_if_due(window)
    if any(call["tool"] == "delegate" for call in window.last_reply_calls):
        steer_with_delegates(window.run, window.conversation)
    return inbox.take_in(window.conversation, window.run)


async def _next_reply(window: Window, model: Model) -> ModelCall:
    setup, conversation = window.setup, window.conversation
    warning = progress.warning(window.own)
    if warning:
        await window.attempt.write(window.run.record, "warning", text=warning)
    last_step = _out_of_steps(window)
    trailer = render(
        "trailer",
        goal=window.goal,
        todos=conversation.todos,
        notes=conversation.notes,
        warning=warning,
        last_step=last_step,
    )
    tools = setup.toolbox.sent(conversation.loaded.get("tools", []))
    request = Request(f"{setup.instructions}\n\n{window.knowledge}".strip(), [], tools, trailer)
    return await _account(window, model, request) if last_step else await window.ask(model, request)


def _out_of_steps(window: Window, beyond: int = 0) -> bool:
    replies = sum(each.role == Message.Role.ASSISTANT for each in window.own)
    return replies >= window.setup.limits.steps + beyond


async def _account(window: Window, model: Model, request: Request) -> ModelCall:
    """At the step limit: what is done and what is not, with no tools."""
    for tools in (request.tools, ()):  # some servers ignore a ban on calls for as long as they see tools
        call = await window.ask(model, replace(request, tools=tools, may_call=False))
        if call.reply.text.strip() and not call.reply.calls:
            return call
        await window.attempt.write(call.record, error="It gave no account of its work.")
    raise Failed("steps", f"It reached its limit of {window.setup.limits.steps} steps, and gave no account.")
