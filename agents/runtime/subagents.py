"""`@subagent`: a job that runs the agent loop with its own prompt and tools, and a tool to start it."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel

from agents.catalog import SUBAGENTS, TOOLS, Tool, roles
from agents.llm.selection import Choice, choice_in, is_priced, limits_in
from agents.models import Message
from agents.models.choice import ROLE_LENGTH
from agents.runtime.children import start_job
from agents.runtime.loop import converse
from agents.runtime.opening import read_opening
from agents.runtime.turn import Setup, Turn
from agents.tools.registry import Call, Output, tool
from agents.tools.toolbox import Toolbox
from jobs.registry import JOBS, job
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

F = TypeVar("F", bound=Callable[[Attempt, Any], Awaitable[BaseModel]])


def subagent(
    name: str,
    *,
    timeout: float = 3600,
    can_be_dry: bool = False,
    exposes: bool = True,
    knows_only_messages: bool = False,
    **tool_options: Any,
) -> Callable[[F], F]:
    """Register `async def f(attempt, input: A) -> B` as a job, a tool and a model role of this name.

    The tool's arguments are the fields of A, and its description is the function's docstring.
    `timeout`, `can_be_dry`, `exposes` and `knows_only_messages` are the job's. Other options are the tool's.
    """

    def register(function: F) -> F:
        if name in roles() or len(name) > ROLE_LENGTH:
            raise ImproperlyConfigured(
                f"A sub-agent needs a name of its own, of up to {ROLE_LENGTH} characters."
            )
        job(
            name,
            resumable=True,
            spends=True,
            is_priced=lambda run: is_priced(Choice(name)),
            timeout=timeout,
            can_be_dry=can_be_dry,
            exposes=exposes,
            knows_only_messages=knows_only_messages,
            agents_work=True,
        )(function)
        input_type = JOBS[name].input_type

        async def send_out(call: Call, **arguments: Any) -> Output:
            return await start_job(call, name, input_type(**arguments))

        send_out.__name__, send_out.__module__, send_out.__doc__ = (
            name,
            function.__module__,
            inspect.getdoc(function),
        )
        tool(
            effect="local",
            repeatable=True,
            impersonal=True,
            exposes=False,
            arguments=input_type,
            **tool_options,
        )(send_out)
        SUBAGENTS.add(name)
        return function

    return register


async def run_subagent(
    attempt: Attempt, prompt: str, instructions: str, tools: Iterable[str | Tool] = ()
) -> list[Message]:
    """Run the loop in a conversation of the run's own. Return its messages, ending with the final reply."""
    turn = None
    while not turn:
        conversation = (opening := await read_opening(attempt, prompt, None, [])).conversation
        choice, limits = await query(choice_in, conversation), await query(limits_in, conversation)
        turn = await Turn.open(attempt, opening, Setup(choice, limits=limits))
    await turn.learn_context()
    turn.instructions = instructions
    turn.toolbox = Toolbox(TOOLS[each] if isinstance(each, str) else each for each in [*tools, "give_up"])
    return await converse(turn)
