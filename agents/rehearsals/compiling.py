"""The `compile` job: a model writes a script from a task's past runs, and the script is proved on them."""

import hashlib
import json
from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from agents.builtins.writing.drafts import Order, Review, bare_code, write
from agents.llm.selection import choice_for
from agents.models.agent import DEFAULT
from agents.prompts import render
from agents.rehearsals import examples
from agents.rehearsals.comparisons import Comparison, Price, price_of
from agents.rehearsals.job import repeat, start_for, task_of
from agents.rehearsals.proofs import faults_overall, prove
from agents.runtime.opening import find_agent
from agents.runtime.replay import PROOF
from agents.scripts.checks import fault_in
from agents.scripts.interpreter import MODULES
from agents.tools.results import quoted
from jobs.db.guard import locked
from jobs.models import Run, Task
from jobs.outcomes import CEILING, Failed, Refused
from jobs.registry import find_job, job
from jobs.schemas import Schema
from jobs.text.excerpts import head_and_tail
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

COMPILE = "compile"
USUAL_RUNS = 9
SCRIPT_LENGTH = 20_000  # a person must read it
INSTRUCTIONS_LENGTH = 4000
RUNS_TOLD = 3  # whose mismatches go back to the writer at once
NO_FAULTS_OF_ITS = (CEILING, "budget", "not_configured", "provider", "forbidden")  # codes of a proof's run


class CompileInput(Schema):
    task: str
    revision: int = Field(description="Of the task, when it was started.")
    runs: list[UUID] = Field(description="Those that the script is proved on, newest first.")
    held_out: list[UUID] = Field(description="Those of them that its writer is not shown.")


class CompileResult(Schema):
    script: str
    proved: bool
    price: Price
    comparisons: list[Comparison]


def compile_task(task: Task, last: int = USUAL_RUNS) -> Run:
    task.require_editor(task.owner)
    if task.kind != "agent":
        raise Refused(f"Only an agent's task can be compiled, and {task} is a {task.kind} task.")
    find_job(task.kind).validate(task.principal, task.input)
    runs, held_out = examples.choose(task, last)
    if len(runs) < examples.FEWEST:
        raise Refused(
            f"Compiling needs {examples.FEWEST} runs that have succeeded with the present prompt, "
            f"and {task} has {len(runs)}."
        )
    with locked(task.pk):
        if busy := Run.objects.live().filter(guard=task.pk, kind=COMPILE).first():
            raise Refused(f"The task {task} is being compiled already, by run {busy.pk}.")
        return start_for(
            task, COMPILE, f"Compiling {task}", runs=list(map(str, runs)), held_out=list(map(str, held_out))
        )


def compilations(task: Task) -> QuerySet[Run]:
    return Run.objects.filter(kind=COMPILE, guard=task.pk).order_by("-created_at")


@job(
    COMPILE,
    resumable=True,
    spends=True,
    can_be_dry=True,
    exposes=lambda run: "the past runs from which a script was compiled",
    internal=True,
    not_by_hand="Compile a task with POST tasks/NAME/compile/.",
)
async def run_compile(attempt: Attempt, input: CompileInput) -> CompileResult:
    trial = Trial(attempt, input)
    try:
        await write(attempt, await query(trial.order))
    except Failed as failure:
        raise Failed(failure.error["code"], str(failure), trial.latest) from None
    assert trial.latest
    return trial.latest


class Trial:
    """A run that resumes finds its drafts and their proofs again, and pays for none twice."""

    def __init__(self, attempt: Attempt, input: CompileInput) -> None:
        self.attempt, self.input = attempt, input
        self.open_runs = [each for each in input.runs if each not in input.held_out]
        self.latest: CompileResult | None = None

    def order(self) -> Order:
        task = task_of(self.attempt.run)
        given = task.input
        agent = find_agent(task.principal, given.get("agent", DEFAULT))
        standing = agent.instructions if given.get("instructions") is None else given["instructions"]
        parts = {
            "The task": given.get("prompt"),
            "The agent's instructions": head_and_tail(standing, INSTRUCTIONS_LENGTH),
            "The last value must fit": given.get("output_schema") and json.dumps(given["output_schema"]),
            "Its script so far": given.get("script"),
            "Past runs": examples.shown(task, self.open_runs),
        }
        request = "\n\n".join(f"{heading}:\n{text}" for heading, text in parts.items() if text)
        # A task that names its model may do so to keep its data there.
        choice = choice_for(agent, given.get("model")).for_role("helper")
        return Order(render("write_script", modules=MODULES), request, _review, None, self.faults_of, choice)

    async def faults_of(self, script: str) -> list[str]:
        attempt, digest = self.attempt, hashlib.sha256(script.encode()).hexdigest()[:16]
        pairs = await repeat(attempt, self.input.runs, {"script": script}, f":{digest}", **{PROOF: True})
        for error in (new.error for _, new in pairs if new.error and new.error["code"] in NO_FAULTS_OF_ITS):
            raise Failed("budget" if error["code"] == CEILING else error["code"], error["message"])
        comparisons = [
            await attempt.write(prove, attempt.run, old, new, old.pk in self.input.held_out)
            for old, new in pairs
        ]
        faults = self._mismatches(comparisons) or faults_overall(comparisons)
        price = price_of(comparisons)
        self.latest = CompileResult(script=script, proved=not faults, price=price, comparisons=comparisons)
        return faults

    def _mismatches(self, comparisons: Sequence[Comparison]) -> list[str]:
        """The writer learns of a held-out run only that there is one that does not match."""
        wrong = [each for each in comparisons if each.faults]
        told = [
            f"In run {self.open_runs.index(each.old.run) + 1}: {quoted(chr(10).join(each.faults))}"
            for each in wrong
            if not each.held_out
        ]
        unseen = (
            "It does not match a run that you are not shown. Follow the task's rule, and not the examples."
        )
        return told[:RUNS_TOLD] or ([unseen] if wrong else [])


def _review(reply: str) -> Review:
    script = bare_code(reply)
    if not 0 < len(script) <= SCRIPT_LENGTH:
        return Review(script, [f"It must have 1 to {SCRIPT_LENGTH:,} characters."])
    if hidden := sorted({each for each in script if not (each.isprintable() or each in "\n\t")}):
        return Review(script, [f"A reader would not see {''.join(hidden[:10])!a}. Write it as an escape."])
    return Review(script, list(filter(None, [fault_in(script)])))
