"""The `completion` job: one call of a model, with no tools and no conversation."""

from django.contrib.auth.models import User
from pydantic import Field

from agents.llm.client import ModelClient
from agents.llm.selection import Choice, choice_for, is_priced
from agents.llm.tokens import cut_to
from agents.llm.types import Request
from agents.models import Agent, Message
from agents.models.agent import DEFAULT
from agents.models.limits import Limits
from agents.runtime.opening import find_agent
from jobs.accounting.budgets import open_budget
from jobs.models import Run
from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

INSTRUCTIONS = "Reply only with what is asked for, in the form that is asked for."


class CompletionInput(Schema):
    prompt: str
    agent: str = Field(
        default=DEFAULT, description="Its limits apply, and its model unless `helper` has one."
    )


class CompletionResult(Schema):
    text: str
    cut_short: bool


def check_input(principal: User, input: CompletionInput) -> None:
    find_agent(principal, input.agent)


def _choice(agent: Agent) -> Choice:
    return choice_for(agent, None).for_role("helper")


def _is_priced(run: Run) -> bool:
    return is_priced(_choice(Agent.objects.named(run.input.get("agent", DEFAULT), run.principal) or Agent()))


@job("completion", resumable=True, spends=True, is_priced=_is_priced, internal=True, check=check_input)
async def run_completion(attempt: Attempt, input: CompletionInput) -> CompletionResult:
    run = attempt.run
    agent = await query(lambda: find_agent(run.principal, input.agent))
    limits = Limits(**agent.limits)
    if not run.budgets:
        await attempt.write(open_budget, run, tokens=limits.tokens, cost=limits.cost, seconds=limits.seconds)
    model = ModelClient(attempt, await query(_choice, agent), limits)
    prompt = cut_to(input.prompt, (await model.endpoint()).room / 2)
    call = await model.ask(
        Request(INSTRUCTIONS, [Message(role=Message.Role.USER, text=prompt)]), "completion"
    )
    await attempt.commit(call.bill())
    return CompletionResult(text=call.reply.text, cut_short=call.reply.truncated)
