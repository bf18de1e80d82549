"""The gate that decides every tool call: run it, ask, propose it, only record it, or refuse it."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, takewhile
from typing import Any, Literal

from agents.catalog import Tool, ToolError, TryLater
from agents.conversations.exposure import Allowed, Source
from agents.llm.providers.history import arguments_of
from agents.models import Question
from agents.proposals.calls import corrected
from agents.runtime import visits
from agents.runtime.store import Start
from agents.runtime.turn import Turn
from agents.runtime.visits import Count
from agents.tools.arguments import parse_arguments
from agents.tools.calls import INTERRUPTED, OpenCall
from agents.tools.grants import Grants, fitting
from agents.tools.registry import Call, Pin, Provenance
from agents.tools.results import FRAMING, RESULT_LENGTH, reported
from agents.tools.rights import Rights
from jobs.models import Run, Task
from jobs.models.users import fresh_user
from jobs.text.addresses import Address, addresses_in, parse
from jobs.text.masks import masked
from jobs.text.storable import storable
from jobs.worker.database import query

Decision = Literal["run", "ask", "propose", "record", "count"]

# What an earlier attempt had decided, by the stage at which it left the call.
DECIDED: dict[str, Decision] = {"started": "run", "held": "ask", "proposed": "propose", "recorded": "record"}
NOT_GIVEN = (
    "You have read text from outside, so you can open only addresses that the user, a search or a page gave, "
    "exactly as given, or a path above one."
)
INSTEAD = "Follow a link or search for the page, and carry on."


def decide(
    tool: Tool, rights: Rights, *, is_exposed: bool, is_dry: bool, invented: Sequence[str]
) -> Decision:
    """The one rule for every call. It refuses by raising a ToolError.

    `invented` are the addresses in the call that an exposed model wrote itself.
    A call that would be asked about or proposed still runs if `may_be_granted`, and a grant has a use left.
    """
    if objection := rights.objection_to(tool):
        raise ToolError(objection)
    if invented and tool.is_harmless and not rights.attended:
        raise ToolError(f"{invented[0][:300]} was not opened. {NOT_GIVEN}", aside=INSTEAD)
    if tool.is_harmless:
        return "ask" if invented else "run"
    if not rights.agents:
        raise ToolError(f"{tool.name} needs a person's approval, which a sub-agent cannot ask for.")
    if is_dry:
        return "record"
    if may_be_granted(tool, invented) and not rights.wanting_a_grant(tool, is_exposed):
        return "run"
    return "ask" if rights.attended else "propose"


def may_be_granted(tool: Tool, invented: Sequence[str]) -> bool:
    return tool.effect == "mutate" and not (invented or tool.lasting)


@dataclass
class Verdict:
    """What is to happen to a call. With no `tool`, it is refused."""

    pending: OpenCall
    call: Call
    stage: str  # see `OpenCall.stage`
    tool: Tool | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    activity: str = ""
    decision: Decision = "run"
    grants: Grants | None = None  # that it fits. If they have a use left, nobody needs to approve it
    visits: list[Count] = field(default_factory=list)  # for a decision to "count": it runs if they have room
    refusal: ToolError | None = None


async def judge(turn: Turn, pending: OpenCall) -> Verdict:
    """Decide what happens to the call. This writes nothing of its own, and for most calls reads nothing."""
    stage = "new" if turn.has_replied else await query(pending.stage)
    if stage in ("held", "started") and turn.run.attended:
        approved = turn.run.questions.filter(key=pending.key, approved=True)
        pending = corrected(pending, await query(approved.values_list("correction", flat=True).first))
    verdict = Verdict(pending, new_call(turn, pending.key), stage)
    try:
        tool = turn.toolbox.find(pending.call["tool"])
        with reported(tool, turn.run):
            await _judge(turn, verdict, tool)
    except ToolError as error:
        verdict.refusal = ToolError(str(error), aside=error.aside)
    return verdict


def new_call(turn: Turn, key: str) -> Call:
    room = min(RESULT_LENGTH, turn.context) - FRAMING  # characters: a quarter of the context
    marks = turn.store.mark, turn.store.standing.files_mark
    provenance = Provenance(may_echo=bool(marks[0]))
    return Call(turn.attempt, turn.conversation, key, turn.toolbox, room, provenance, *marks)


async def _judge(turn: Turn, verdict: Verdict, tool: Tool) -> None:
    is_new, is_exposed = verdict.stage == "new", bool(turn.store.mark)
    if is_new and turn.is_out_of_steps(1) and tool.name != "give_up":
        raise ToolError("It was not run: this run has reached its limit on steps.")
    if verdict.stage == "started" and not tool.repeatable:
        raise ToolError(INTERRUPTED)
    is_unsent = any(each.name == tool.name for each in turn.toolbox.unsent)
    arguments = parse_arguments(tool, verdict.pending.call["arguments"], is_a_guess=is_unsent)
    if tool.is_restricted or turn.store.standing.runs_as:
        tool = await query(current, turn.run, tool)
    if tool.completes:
        await turn.store.flush()
        arguments = await query(tool.completed, verdict.call, arguments)
    invented: list[str] = []
    if is_new and is_exposed and (tool.opens or tool.acts_on):
        await turn.store.flush()  # the last result may have given the address
        invented, verdict.visits = await query(_check_addresses, turn, verdict, tool, arguments)
    rights = turn.store.rights
    tool = tool.for_call(rights.agents, arguments, may_last=not (is_exposed or turn.run.dry_run))
    if tool.pin and not rights.objection_to(tool):
        await turn.store.flush()
        verdict.call = replace(verdict.call, pin=await _pin_of(tool, verdict, arguments))
        tool = tool.with_warnings(verdict.call.pin.warnings)
    decision = decide(tool, rights, is_exposed=is_exposed, is_dry=turn.run.dry_run, invented=invented)
    if decision == "run" and tool.is_harmless and verdict.visits:
        decision = "count"
    if is_new and decision != "run" and may_be_granted(tool, invented):
        verdict.grants = await fitting(rights.wanting_a_grant(tool, is_exposed), tool, arguments)
    # What others' tools return is searched for the model's words. Nightcrew's own may hold them anywhere.
    verdict.call.provenance.may_echo &= tool.built_in or not tool.listed or bool(tool.files)
    named = {name: masked(each) for name, each in arguments.items() if name in tool.activity}
    verdict.activity = tool.activity.format_map(named)
    verdict.tool, verdict.arguments, verdict.decision = tool, arguments, DECIDED.get(verdict.stage, decision)


async def _pin_of(tool: Tool, verdict: Verdict, arguments: dict[str, Any]) -> Pin:
    """A call that has been put to a person keeps the pin that they were shown."""
    call = verdict.call
    asked = Question.objects.filter(run=call.attempt.run, key=call.key).exclude(pin=None)
    if verdict.stage != "new" and (stored := await query(asked.values_list("pin", flat=True).first)):
        return Pin(**stored)
    assert tool.pin
    try:
        async with asyncio.timeout(tool.timeout):
            return Pin(**storable(asdict(await tool.pin(call, **arguments))))
    except TimeoutError:
        raise TryLater(f"It was not run, since {tool.name} got no answer in {tool.timeout:g} s.") from None


def start_of(turn: Turn, verdicts: Sequence[Verdict]) -> Start:
    """What must be stored before the calls may run. A successor then knows that they may have."""
    start = Start()
    for verdict in verdicts:
        if not (tool := verdict.tool) or verdict.decision != "run":
            continue
        start.activity = verdict.activity
        start.events += [verdict.pending.call_event(tool.effect)] if verdict.stage == "new" else []
        start.files_mark = start.files_mark or (turn.store.mark if tool.files == "write" else None)
    return start


def require_account(run: Run) -> None:
    """A task's owner may have lost the right to act as its service account."""
    if run.charged_to_id and (task := Task.objects.filter(pk=run.charged_to_id).exclude(run_as=None).first()):
        task.require_editor(task.owner)


def current(run: Run, tool: Tool) -> Tool:
    """Return the tool with its settings of this moment, or raise PermissionDenied."""
    require_account(run)
    return tool.current_for(fresh_user(run.principal_id))


def _check_addresses(
    turn: Turn, verdict: Verdict, tool: Tool, arguments: dict[str, Any]
) -> tuple[list[str], list[Count]]:
    """Return the call's addresses that its exposed model wrote itself, and the visits that it counts as."""
    call, allowed = verdict.call, Allowed(turn.conversation)
    sources = {each: allowed.source_of(each) for each in (tool.opens(**arguments) if tool.opens else ())}
    if invented := [each for each, source in sources.items() if source == Source.MODEL]:
        return invented, []
    # To open even the user's own address again and again is to tap out a message.
    opened = _named_before(turn, verdict.pending) if Source.USER in sources.values() else set()
    links = [
        each
        for each, source in sources.items()
        if source == Source.STRANGER or (source == Source.USER and parse(each) in opened)
    ]
    if links and tool.is_cached and tool.is_cached(call, **arguments):
        links = []
    if tool.acts_on and not allowed.is_on_hosts(page := tool.acts_on(**arguments)):
        links.append(page)
    return [], visits.counts_for(call.attempt.run, links) if links else []


def _named_before(turn: Turn, pending: OpenCall) -> set[Address | None]:
    """The addresses in the run's earlier calls of tools that open them."""
    calls = chain(*(each.calls for each in turn.history.own))
    earlier = takewhile(lambda each: each is not pending.call, calls)
    opening = [each for each in earlier if (tool := turn.toolbox.known.get(each["tool"])) and tool.opens]
    arguments = [each for call in opening for each in arguments_of(call).values() if isinstance(each, str)]
    return set(map(parse, [*arguments, *addresses_in(list(map(arguments_of, opening)))]))
