"""Doing an ended run again."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from agents import inbox
from agents.models import Assignment, Conversation, Message
from agents.outcomes.goals import goal_of, set_for
from agents.starting import latest, open_turn, send_out
from agents.workspace import permitted, workspace_of
from jobs.models import Run
from jobs.outcomes import Refused
from jobs.rights import may_act_as
from jobs.starting import run_now


def retry(run: Run, by: User) -> Run:
    """A new run with the same input, in the same place."""
    if not run.ended:
        raise Refused("The run has not ended. Abort it first.")
    if run.task and not may_act_as(by, run.task.owner):
        raise PermissionDenied(f"Only {run.task.owner} can start the task {run.task}.")
    permitted(by, workspace_of(run))
    if run.task and (run.task.kind, run.task.principal) == (run.kind, run.principal):
        return run_now(run.task, run.input, cause=run, context=run.context, thread=run.thread)
    assignment = Assignment.objects.filter(run=run).first() or Assignment()
    if not run.attended:
        return send_out(
            run.kind,
            run.input,
            steers=assignment.steers,
            principal=run.principal,
            cause=run,
            context=run.context,
        )
    if assignment.speaks_in is None:
        raise Refused("The turn's conversation has been deleted.")
    return _retry_turn(run, assignment.speaks_in)


def _retry_turn(old: Run, conversation: Conversation) -> Run:
    """Carry on from where the turn stopped, so that none of its steps or jobs is done again."""
    with latest(conversation) as conversation:
        if conversation.live_turns():
            raise Refused("The conversation is busy. Retry when its turn has ended.")
        last, prompt = conversation.transcript().last(), old.input["prompt"]
        unanswered = last is not None and not last.is_final
        if not (unanswered or prompt):
            raise Refused("The conversation has been answered since, so there is nothing to retry.")
        turn = open_turn(conversation, prompt, cause=old)
        if goal := goal_of(old):
            set_for(turn, goal)
        if unanswered and old.status != Run.Status.SUCCEEDED:
            conversation.messages.filter(run=old, role=Message.Role.STEER).update(run=turn)
        inbox.hand_to(
            turn, conversation, [] if unanswered else [Message(role=Message.Role.USER, text=prompt)]
        )
        return turn
