"""Starting the action of an approved proposal, and starting it again if its call took no effect."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db.models import Max
from django.utils import timezone

from agents.models import Assignment, Conversation, Question
from agents.tools.titles import shown
from jobs.models import Event, Run
from jobs.models.run import StartedBy
from jobs.models.subject import TITLE_LENGTH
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
    if (chat := subjects_chat(origin)) and proposal.correction is not None:
        input["corrected_to"] = proposal.correction  # which its steer shows the model
    action = new_run(
        "action",
        {"proposal": str(proposal.pk), "tool": proposal.tool, **input},
        StartedBy.APPROVAL,
        principal_id=origin.principal_id,
        cause=cause,
        guard=origin.guard,
        title=shown(proposal).title[:TITLE_LENGTH],
        status=Run.Status.WAITING,
        wake_at=timezone.now() + LOOK_AGAIN,
        activity=IN_LINE,
    )
    exposure.expose(proposal.exposed, action.pk)
    lifecycle.enqueue(action)
    Question.objects.filter(pk=proposal.pk).update(action=action)
    if chat:
        Assignment.objects.create(run=action, steers=chat)
    return action


def subjects_chat(run: Run) -> Conversation | None:
    """Where a customer is waiting to hear what became of this run's proposals."""
    chats = Conversation.objects.filter(guard=run.guard, subject=run.subject, is_chat=True)
    return chats.first() if run.subject else None


def may_have_acted(action: Run) -> bool:
    """Whether its call has been made, and is not known to have changed nothing."""
    return bool(_having_acted([action]))


def _having_acted(actions: list[Run]) -> set[UUID]:
    types = ["tool_call", "tool_approved", "tool_postponed", "tool_result"]
    lasts = Event.objects.filter(run__in=actions, type__in=types).values("run").annotate(last=Max("pk"))
    return {
        last.run_id
        for last in Event.objects.filter(pk__in=lasts.values("last"))
        if not (last.type == "tool_postponed" or last.data.get("refused") or last.data.get("no_effect"))
    }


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


def retriable(proposals: Iterable[Question]) -> list[Run]:
    """Return those of their actions that can be retried, with one query for all."""
    failed = [each.action for each in proposals if each.action and each.action.error]
    acted = _having_acted(failed)
    return [action for action in failed if not _obstacle(action, action.pk in acted)]


def _obstacle(latest: Run, has_acted: bool) -> str:
    if not latest.ended:
        return "has not ended."
    if latest.status == Run.Status.SUCCEEDED:
        return "has succeeded, and an approved call is carried out only once."
    return "may have taken effect. Check that, and have the call proposed anew if not." if has_acted else ""


def _retriable(action: Run) -> tuple[Question, Run]:
    """Return the proposal and its latest action. The earlier ones took no effect, or it would not exist."""
    proposal = Question.objects.select_related("run", "action").filter(pk=action.input["proposal"]).first()
    if proposal and not proposal.approved:
        raise Refused("Its proposal was held back after an earlier one failed, and has lost its approval.")
    if proposal is None or (latest := proposal.action) is None:
        raise Refused("Its proposal, or its latest retry, has been deleted.")
    which = "It" if latest == action else f"Its retry, run {latest.pk},"
    if obstacle := _obstacle(latest, may_have_acted(latest)):
        raise Refused(f"{which} {obstacle}")
    return proposal, latest
