"""What a conversation's page shows, and what its composer sends."""

from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from agents.conversations.workspaces import mark_of_attachments, permitted, store_upload
from agents.isolation.images import attach
from agents.models import Conversation, Message, Question
from jobs.models import Run
from jobs.runs import exposure
from jobs.runs.tree import tree_of
from jobs.text.encodings import with_plain_lines
from project.api.auth.authentication import user_of
from project.api.conversations import NewMessageSerializer
from project.console.live import feeds
from project.console.pages import workspaces
from project.console.pages.questions import MOST_WAITING, open_questions

SHOWN = 50
SHOWN_WAITING = (Message.Role.USER, Message.Role.STEER)  # a question can hold the inbox up for a day


def facts(request: HttpRequest, conversation: Conversation) -> dict[str, Any]:
    """The page's context. Runs are read first, so a conversation shown as idle has all its messages."""
    turns = conversation.live_turns()
    jobs = Run.objects.live().filter(guard=conversation.guard, assignment__steers=conversation)
    feed = feeds.feed(request, conversation.transcript().select_related("source_run__task"), "position")
    inbox = list(
        conversation.inbox().filter(role__in=SHOWN_WAITING).select_related("source_run__task")[:SHOWN]
    )
    if conversation.is_chat and conversation.owner_id == request.user.pk:
        _mark_read(conversation, [*feed.rows, *inbox])
    return {
        "conversation": conversation,
        "exposed": exposure.mark_of(conversation.pk),
        "turn": next(iter(turns), None),
        "jobs": list(jobs.order_by("created_at")[:SHOWN]),
        "broken": None if turns else _broken_turn(conversation),
        "questions": _questions_in(conversation, open_questions(user_of(request))),
        "feed": feed,
        "stopped": conversation.messages.filter(stopped=True).values_list("pk", flat=True),
        "inbox": inbox,
        "files": workspaces.listing(user_of(request), conversation.files),
    }


def _mark_read(conversation: Conversation, shown: list[Message]) -> None:
    if (newest := max((each.pk for each in shown), default=0)) > conversation.read_to:
        Conversation.objects.filter(pk=conversation.pk, read_to__lt=newest).update(read_to=newest)


def _questions_in(conversation: Conversation, waiting: QuerySet[Question]) -> list[Question]:
    """Its own, and those of the jobs that it has sent out, at any depth."""
    near = waiting.filter(Q(conversation=conversation) | Q(run__guard=conversation.guard))
    found = list(near[:MOST_WAITING])
    if all(each.conversation_id == conversation.pk for each in found):
        return found
    askers = tree_of(conversation.runs()).filter(pk__in={each.run_id for each in found})
    sent = set(askers.values_list("pk", flat=True))
    return [each for each in found if each.conversation_id == conversation.pk or each.run_id in sent]


def _broken_turn(conversation: Conversation) -> Run | None:
    last = Run.objects.filter(assignment__speaks_in=conversation).order_by("created_at").last()
    return last if last and last.error else None


def take_message(request: HttpRequest, conversation: Conversation) -> dict[str, Any]:
    """Store its uploads, and return the arguments for `say`."""
    workspace = permitted(user_of(request), conversation.files)  # which its agent can read
    uploads = request.FILES.getlist("files")
    asked = NewMessageSerializer.read(
        {
            "text": with_plain_lines(request.POST.get("text", "")),
            "when_busy": request.POST.get("when_busy", "steer"),
            "attachments": [file.name for file in uploads],
        }
    )
    paths = [store_upload(conversation, file.name or "", file, "trusted" in request.POST) for file in uploads]
    images, files = attach(paths, workspace)
    said = {"text": asked["text"], "when_busy": asked["when_busy"], "images": images, "files": files}
    return said | {
        "mark": mark_of_attachments(workspace, paths),
        "speaker": str(request.user),
        "source": "console",
    }
