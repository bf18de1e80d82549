"""The one agent loop. Its messages are its checkpoint, so resuming is only reading them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agents import inbox
from agents.calling import call_model, with_model_named
from agents.choosing import choose_model
from agents.limits import Limits
from agents.models import Conversation, Message
from agents.providers.types import Endpoint, Request
from agents.tools.registry import Tool
from agents.tools.running import open_calls, run_call
from jobs.models import Run
from jobs.outcomes import Failed, Wait
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


@dataclass(frozen=True)
class Setup:
    """What makes one agent or sub-agent differ from the next."""

    instructions: str
    tools: Sequence[Tool]
    role: str
    model: str = ""
    limits: Limits = field(default_factory=Limits)


async def converse(attempt: Attempt, conversation: Conversation, setup: Setup) -> list[Message]:
    """Carry the conversation on until a reply has no calls. Return this run's messages, ending with that."""
    run, endpoint = attempt.run, None
    messages = await query(lambda: list(conversation.transcript()))
    while True:
        for pending in open_calls(messages):
            if pending.reply.run_id == run.pk:
                messages.append(await run_call(attempt, conversation, setup.tools, pending))
            else:
                messages.append(await attempt.write(pending.close, conversation))
        messages += await attempt.write(_begin_step, conversation, run)
        if not messages[-1].is_final:
            _check_steps(attempt, messages, setup.limits)
            endpoint = endpoint or await _endpoint(setup)
            request = Request(setup.instructions, setup.tools, messages)
            call = await call_model(attempt, endpoint, request, setup.limits.model_call_seconds)
            messages.append(await attempt.checkpoint(call.store, run, conversation))
        if messages[-1].is_final:
            break
    if not run.attended and await query(run.children.unsettled().exists):
        await attempt.write(run.show_activity, "Waiting for its jobs")
        raise Wait
    return [message for message in messages if message.run_id == run.pk]


def _begin_step(conversation: Conversation, run: Run) -> list[Message]:
    run.show_activity("Thinking")
    return inbox.take_in(conversation, run)


async def _endpoint(setup: Setup) -> Endpoint:
    return await with_model_named(await query(choose_model, setup.role, setup.model))


def _check_steps(attempt: Attempt, messages: list[Message], limits: Limits) -> None:
    replies = sum(each.run_id == attempt.run.pk and each.role == Message.Role.ASSISTANT for each in messages)
    if replies >= limits.steps:
        raise Failed("steps", f"It had not finished after {limits.steps} steps, which is its limit.")
