"""Starting the action of an approved proposal, and starting it again if its call took no effect."""

from datetime import timedelta

from django.utils import timezone

from agents.models import Assignment, Conversation, Question
from jobs.models import Run
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run

CARRIED_OVER = ("agent", "within", "model", "instructions")  # of the input of the run that proposed
IN_LINE = "Waiting for the actions that were proposed before it"
LOOK_AGAIN = timedelta(hours=1)  # a wait needs a time, although something else should end it


def start(proposal: Question, cause: Run) -> Run:
    """It waits until `plans.advance` finds that its turn has come. The caller holds the guard."""
    origin = proposal.run
    input = {name: origin.input[name] for name in CARRIED_OVER if origin.input.get(name) is not None}
    action = new_run(
        "action",
        {"proposal": str(proposal.pk), "tool": proposal.tool, **input},
        StartedBy.APPROVAL,
        principal_id=origin.principal_id,
        cause=cause,
        guard=origin.guard,
        status=Run.Status.WAITING,
        wake_at=timezone.now() + LOOK_AGAIN,
        activity=IN_LINE,
    )
    exposure.expose(proposal.exposed, action.pk)
    lifecycle.enqueue(action)
    Question.objects.filter(pk=proposal.pk).update(action=action)
    if chat := subjects_chat(origin):
        Assignment.objects.create(run=action, steers=chat)
    return action


def subjects_chat(run: Run) -> Conversation | None:
    """Where a customer is waiting to hear what became of this run's proposals."""
    chats = Conversation.objects.filter(guard=run.guard, subject=run.subject, is_chat=True)
    return chats.first() if run.subject else None


def may_have_acted(action: Run) -> bool:
    """Whether its call has been made, and is not known to have changed nothing."""
    events = action.events.filter(type__in=["tool_call", "tool_approved", "tool_postponed", "tool_result"])
    last = events.order_by("pk").last()
    return last is not None and not (
        last.type == "tool_postponed" or last.data.get("refused") or last.data.get("no_effect")
    )


def retry(action: Run, by: str) -> Run:
    """Start another action under the same approval. It becomes the proposal's `action`. See `start`."""
    proposal, latest = _retriable(action)
    again = start(proposal, cause=latest)
    again.record("retried", by=by)
    return again


def can_be_retried(action: Run) -> bool:
    try:
        _retriable(action)
    except Refused:
        return False
    return True


def _retriable(action: Run) -> tuple[Question, Run]:
    """Return the proposal and its latest action. The earlier ones took no effect, or it would not exist."""
    proposal = Question.objects.select_related("run", "action").filter(pk=action.input["proposal"]).first()
    if proposal and not proposal.approved:
        raise Refused("Its proposal was held back after an earlier one failed, and has lost its approval.")
    if proposal is None or (latest := proposal.action) is None:
        raise Refused("Its proposal, or its latest retry, has been deleted.")
    which = "It" if latest == action else f"Its retry, run {latest.pk},"
    if not latest.ended:
        raise Refused(f"{which} has not ended.")
    if latest.status == Run.Status.SUCCEEDED:
        raise Refused(f"{which} has succeeded, and an approved call is carried out only once.")
    if may_have_acted(latest):
        raise Refused(f"{which} may have taken effect. Check that, and have the call proposed anew if not.")
    return proposal, latest
