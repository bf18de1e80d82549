"""A script as a source of calls: `run_script`, and the script that a run has in place of its model.

Each call goes through the gate, and is stored with its result, as a model's is. No model is sent those
messages. To resume, the script starts again and is given the stored results, until it gets to a new call.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from agents.catalog import TOOLS, ToolError
from agents.conversations.first_message import Background
from agents.conversations.stops import turns_of
from agents.models import Message
from agents.models.message import FROM_A_SCRIPT, SCRIPT, SYSTEM, ToolCall, notice
from agents.runtime import asking, gate, give_up, tool_calls
from agents.runtime.turn import Turn
from agents.scripts import values
from agents.scripts.interpreter import MAX_LENGTH, Crashed, Interpreter, Invocation, Raise, ScriptError
from agents.scripts.names import ASK, GIVEN, HAND_OVER, tool_named
from agents.tools.calls import OpenCall
from agents.tools.mcp import fail_if_not_connected
from agents.tools.registry import Call, tool
from agents.tools.results import quoted
from agents.tools.script_calls import RUN_SCRIPT, ScriptCall, changes_in, script_calls, tally_of
from jobs.accounting import budgets
from jobs.db.rows import new
from jobs.models.event import NewEvent
from jobs.outcomes import Failed
from jobs.text.addresses import addresses_in
from jobs.text.masks import masked
from jobs.text.storable import storable
from jobs.worker.database import query

MAX_CALLS = 2000
MAX_TRAFFIC = 50_000_000  # characters, in all of a script's arguments and results
HANDED_OVER = "handed_over"  # the subject of the notice with which the agent takes over

# A tool is given a `Call`, which has no turn, since an approved call has none.
current_turn: ContextVar[Turn] = ContextVar("current_turn")


class Script:
    """`earlier` has the messages that follow its start, if an earlier attempt has begun it."""

    def __init__(self, turn: Turn, start: Message, earlier: Sequence[Message]) -> None:
        self.turn, self.start, self.calls = turn, start, script_calls(earlier)
        self.is_runs_own = start.role == SCRIPT
        self.printed = ""
        self._made = self._traffic = 0
        self._budget_checked_at = 0.0

    async def run(self, code: str, inputs: dict[str, Any]) -> object:
        """Return the value of its last expression, or raise ScriptError."""
        with suppress(Crashed):  # a signal to the worker's process group reaches it too
            return await self._interpret(code, inputs)
        return await self._interpret(code, inputs)

    async def _interpret(self, code: str, inputs: dict[str, Any]) -> object:
        self._made = self._traffic = 0
        then = self.turn.replay.began if self.turn.replay and self.is_runs_own else None
        interpreter = Interpreter(code, inputs, then or self.start.created_at, self.turn.history.zone)
        heard = 0

        async def answer(invocation: Invocation) -> object:
            nonlocal heard
            said = interpreter.printed[heard:]
            heard += len(said)
            return await self._answer(invocation, said)

        try:
            return await interpreter.run(
                answer, lambda name: bool(self._tool_for(name)), lambda: self._made < len(self.calls)
            )
        finally:
            self.printed = interpreter.printed
            self.turn.store.step.changes.seconds += interpreter.seconds

    def _tool_for(self, function: str) -> str | None:
        if self.is_runs_own and function in (ASK, HAND_OVER):
            return function
        return None if function == RUN_SCRIPT else tool_named(function, self.turn.toolbox.known)

    async def _answer(self, invocation: Invocation, said: str) -> object:
        """`said` is what it has printed since its last call."""
        if not (name := self._tool_for(invocation.function)):
            return Raise("NameError", f"There is no function or tool named {invocation.function}.")
        try:
            arguments = await asyncio.to_thread(values.arguments_in, invocation, self._parameters_of(name))
        except (TypeError, ValueError, RecursionError) as error:
            return Raise("TypeError", f"The arguments of {name}: {error}")
        if self.is_runs_own and name == HAND_OVER:
            raise ScriptError(f"It handed over: {json.loads(arguments).get('reason', 'it gave no reason')}")
        made = await self._next_call(name, storable(arguments), said)
        if not made.result:
            await self._make(made)
        assert made.result
        self._traffic += len(arguments) + len(made.result.text)
        if "gave_up" in (facts := made.result.answers or {}):
            raise ScriptError(f"It gave up: {facts['gave_up']}")
        return await asyncio.to_thread(
            asking.value_of if self._is_ask(made) else values.value_of, made.result
        )

    def _parameters_of(self, name: str) -> Sequence[str]:
        if self.is_runs_own and name in (ASK, HAND_OVER):
            return asking.PARAMETERS if name == ASK else ["reason"]
        return list(TOOLS[name].parameters.get("properties", ())) if name in TOOLS else ()

    def _is_ask(self, made: ScriptCall) -> bool:
        return self.is_runs_own and made.call["tool"] == ASK

    async def _next_call(self, name: str, arguments: str, said: str) -> ScriptCall:
        """Return the stored call that this repeats, or add a new one to the step."""
        turn, self._made = self.turn, self._made + 1
        if self._made <= len(self.calls):
            made = self.calls[self._made - 1]
            if (made.call["tool"].replace("-", "_"), made.call["arguments"]) != (
                name.replace("-", "_"),
                arguments,
            ):
                raise ScriptError("It was interrupted, and on resuming did not make the same calls again.")
            return made
        await self._require_room()
        call = ToolCall(id=f"script_{turn.history.position + 1}", tool=name, arguments=arguments)
        known = turn.toolbox.known.get(name)
        reads = known.effect == "read" if known else True
        # Its text is the reason that a person is shown, if the call is put to them.
        why = "" if reads else storable(said[-2000:]).strip() if self.is_runs_own else self.start.text[:2000]
        message = new(
            Message, role=SCRIPT, run_id=turn.run.pk, text=why, calls=[call], opaque={"reads": reads}
        )
        message.addresses = [] if turn.store.mark else addresses_in(json.loads(arguments))
        turn.store.step.messages.append(turn.history.append(message))
        turn.has_replied = True
        self.calls.append(made := ScriptCall(message))
        return made

    async def _require_room(self) -> None:
        if len(self.calls) >= MAX_CALLS:
            raise ScriptError(f"A script may make {MAX_CALLS:,} calls.")
        if self._traffic > MAX_TRAFFIC:
            raise ScriptError(f"A script's calls and their results may have {MAX_TRAFFIC:,} characters.")
        # A budget of seconds is otherwise looked at only before a model call.
        if (now := asyncio.get_running_loop().time()) > self._budget_checked_at + 1:
            self._budget_checked_at = now
            await self.turn.store.flush()
            if (limit := await query(budgets.first_reached, self.turn.run)) and limit.unit == "seconds":
                raise Failed("budget", str(limit))

    async def _make(self, made: ScriptCall) -> None:
        turn, pending = self.turn, OpenCall(made.message, made.call)
        if self._is_ask(made):
            await asking.answer(turn, pending, sum(map(self._is_ask, self.calls)))
        else:
            await self._through_the_gate(pending)
        made.result = turn.history.own[-1]

    async def _through_the_gate(self, pending: OpenCall) -> None:
        turn = self.turn
        while True:
            standing = turn.store.standing
            verdict = await gate.judge(turn, pending)
            verdict.call = replace(verdict.call, room=values.MAX_RESULT)  # it need not fit a context
            if await turn.store.commit(gate.start_of(turn, [verdict]), standing):
                return await tool_calls.run(turn, [verdict])

    def told(self, text: str) -> str:
        """What the script wrote may repeat whatever it has read."""
        return quoted(text) if text and self.turn.store.mark else text

    def account(self, trouble: str = "") -> str:
        """For the model that carries on after it."""
        changes = changes_in(self.calls)
        advice = " Repeat none that is done or proposed:" if changes else ""
        return "\n".join(
            filter(None, [self.told(trouble), tally_of(self.calls) + advice, self.told(changes)])
        )


async def _as_text(value: object) -> str:
    try:
        text = await asyncio.to_thread(values.as_json, value)
    except (TypeError, ValueError, RecursionError) as error:
        raise ScriptError(f"Its last value cannot be its result. {error}") from None
    return "" if value is None else value if isinstance(value, str) else text


@tool(
    effect="local",
    repeatable=True,
    impersonal=True,  # its calls' own results say what is private
    exposes=False,
    timeout=24 * 3600,  # each of its calls has a limit, and so has the run
    activity="Running a script",
)
async def run_script(call: Call, code: Annotated[str, Field(max_length=MAX_LENGTH)]) -> str:
    """Run Python in which your tools are functions with keyword arguments, for many calls in one step.

    JSON comes back parsed, all else as one string. Failures raise. You see only the last expression.
    """
    turn = current_turn.get()
    own = turn.history.own
    # Each earlier call of the same reply has a result, and this one's calls follow the last of those.
    since = next(at for at in reversed(range(len(own))) if own[at].role != SCRIPT)
    reply = next(each for each in reversed(own) if each.role == Message.Role.ASSISTANT)
    script = Script(turn, reply, own[since + 1 :])
    try:
        text = await _as_text(await script.run(code, {}))
    except ScriptError as error:
        raise ToolError(script.account(f"{script.printed[-2000:]}{error}")) from None
    finally:
        if mark := turn.store.mark:  # an address in its result may then be one that it has built
            call.provenance.mark, call.provenance.may_echo = mark, True
    said = script.told(f"{script.printed}{text}") or "It has no value."
    return f"{said}\n[{tally_of(script.calls)}]" if script.calls else said


async def stand_in(turn: Turn, code: str) -> bool:
    """Run a run's own script, unless that has been done. Return whether the agent must now take over."""
    messages = await _so_far(turn)
    if any(each.role == Message.Role.ASSISTANT or each.source == SYSTEM + HANDED_OVER for each in messages):
        return turn.history.last.source != FROM_A_SCRIPT
    start = next((each for each in messages if each.role == SCRIPT), None) or await _begin(turn, code)
    script, store = Script(turn, start, messages), turn.store
    try:
        value = await script.run(start.text, json.loads(start.opaque["given"]))
        text = await _as_text(value)
        if _has_unread(messages, start):
            raise ScriptError(
                f"It got to its end, but cannot read the messages above. Its answer: {text[:2000]}"
            )
    except ScriptError as error:
        _fail_if_told_to(turn)
        account = script.account(str(error))
        turn.notify(notice(HANDED_OVER, f"A script began this work, and stopped. Finish it.\n{account}"))
        store.step.changes.events.append(NewEvent("script", {"handed_over": masked(storable(str(error)))}))
        return True
    else:
        _fail_if_told_to(turn)
        reply = new(Message, role="assistant", run_id=turn.run.pk, source=FROM_A_SCRIPT)
        reply.text = script.printed.strip() if value is None else text
        reply.opaque = {"is_json": not isinstance(value, str | None)}
        reply.addresses = [] if store.mark else addresses_in(reply.text)
        store.step.add(turn.history.append(reply), NewEvent("script", {"calls": len(script.calls)}))
        return False
    finally:
        await store.flush()


def _has_unread(messages: Sequence[Message], start: Message) -> bool:
    """Whether a person's or a job's message was taken in when the run opened or resumed."""
    steers = [each for each in messages if each.role == Message.Role.STEER]
    has_steers = any((each.position or 0) > (start.position or 0) for each in steers)
    return has_steers or sum(each.is_request for each in messages) > 1


def _fail_if_told_to(turn: Turn) -> None:
    fail_if_not_connected(turn.run, turn.history.own)
    give_up.fail_if_given_up(turn.run, turn.history.own)


async def _so_far(turn: Turn) -> list[Message]:
    """The run's messages. A Retry in a task's thread carries on from those of another run."""
    if not any(each.source == SYSTEM + "retry" for each in turn.history.own):
        return turn.history.own
    return await query(lambda: list(turn.conversation.transcript().filter(run__in=turns_of(turn.run))))


async def _begin(turn: Turn, code: str) -> Message:
    """Store what the script starts from, since the task's state may have changed by the time it resumes."""
    run = turn.run
    given = {name: run.context.get(name) for name in GIVEN}
    given |= {"items": given["items"] or [], "state": (await query(Background.of, run)).state}
    start = new(Message, role=SCRIPT, run_id=run.pk, text=code, opaque={"given": json.dumps(given)})
    # As with its prompt, an exposed parent may have put it together.
    is_own = not (
        turn.has_exposed_input or (turn.store.mark and run.parent_id and not (run.map_id or run.rehearses))
    )
    start.addresses = addresses_in(code) if is_own else []
    turn.store.step.messages.append(turn.history.append(start))
    return start


def output_of(reply: Message) -> Any:
    return json.loads(reply.text) if reply.source == FROM_A_SCRIPT and reply.opaque.get("is_json") else None


def with_account(turn: Turn, objection: Message) -> Message:
    """If it is the script's answer that falls short, the agent must learn what has been done."""
    if (reply := turn.history.last).source == FROM_A_SCRIPT:
        objection.text += f"\nA script gave that answer. {Script(turn, reply, turn.history.own).account()}"
        turn.store.step.changes.events.append(NewEvent("script", {"handed_over": "Its answer fell short."}))
    return objection
