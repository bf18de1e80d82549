"""How an unattended run fails when its work was not done, rather than succeed with an excuse."""

from collections.abc import Sequence

from agents.models import Message
from agents.models.message import FROM_A_SCRIPT, SCRIPT, SYSTEM, notice
from agents.tools.asides import with_aside
from agents.tools.registry import Call, Output, tool
from agents.tools.script_calls import RUN_SCRIPT
from jobs.models import Run
from jobs.outcomes import Failed
from jobs.schemas import Text

SUCCESS_CHECK = "doubt"
QUESTION = "None of your tool calls succeeded. Was the work that you were given done all the same?"
HOW_TO_ANSWER = (
    "If it was not, call give_up with the reason. If your last reply is the true and whole result, say yes."
)
# These succeed whatever became of the work.
BOOKKEEPING = ("give_up", "nothing_to_report", "save_state", "await_proposals")


@tool(effect="local", impersonal=True, repeatable=True, listed=False, exposes=False, activity="Giving up")
async def give_up(call: Call, reason: Text) -> Output:
    """Fail this run, if its work cannot be done, as when a source is down."""
    facts = {"gave_up": reason, "retries": call.attempt.run.retries}
    return with_aside(
        "The run has failed.", "If you are reading this, it is being tried again: try the work again.", facts
    )


def fail_if_given_up(run: Run, messages: Sequence[Message]) -> None:
    """Fail the run if the model has called `give_up` in this try. A retry sees the earlier calls too."""
    for message in reversed(messages):
        if message.role == Message.Role.ASSISTANT:
            return
        if (facts := message.answers) and "gave_up" in facts and facts["retries"] == run.retries:
            raise Failed("gave_up", f"The agent gave up: {facts['gave_up']}")


def success_check(run: Run, messages: Sequence[Message], has_children: bool) -> Message | None:
    """Return a notice asking whether the work was done, if no tool call succeeded. It is asked only once."""
    given_up = [at for at, each in enumerate(messages) if each.answers and "gave_up" in each.answers]
    recent = messages[given_up[-1] if given_up else 0 :]
    results = [each.answers for each in recent if each.answers and each.answers["tool"] not in BOOKKEEPING]
    if any(each.role == SCRIPT for each in recent):  # a script is no success if all its calls have failed
        results = [each for each in results if each["tool"] != RUN_SCRIPT]
    if run.attended or not (results or given_up) or any(map(is_success_check, recent)):
        return None
    if messages[-1].source == FROM_A_SCRIPT:  # which raises if it cannot do without a call
        return None
    # Starting a job, or a command, is no success if that then failed.
    succeeded = sum(each["ok"] for each in results)
    since = {"status": Run.Status.FAILED, "created_at__gte": recent[0].created_at}
    if succeeded and succeeded > (run.children.filter(**since).count() if has_children else 0):
        return None
    return notice(SUCCESS_CHECK, QUESTION, HOW_TO_ANSWER)


def is_success_check(message: Message) -> bool:
    return message.source == SYSTEM + SUCCESS_CHECK


def without_success_check(messages: list[Message]) -> list[Message]:
    """Drop a final success check and its reply, so that the answer before them is the result."""
    return messages[:-2] if len(messages) > 2 and is_success_check(messages[-2]) else messages
