"""Forking a conversation into a new chat."""

from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.conversations import inbox
from agents.models import Conversation, Message, Summary
from agents.models.message import WITHIN_A_STEP
from jobs.files import uploads
from jobs.files.workspace import Workspace
from jobs.models import Run
from jobs.runs import exposure


def fork(source: Conversation, message_id: int) -> Conversation:
    """A new chat with the history up to this message, and with a copy of the files as they are now."""
    files = Workspace(uuid4())
    try:
        source.files.copy_to(files)
        return _copy_history(source, message_id, files)
    except Exception:
        files.delete()
        raise


@transaction.atomic
def _copy_history(source: Conversation, message_id: int, files: Workspace) -> Conversation:
    """Copy the transcript up to this message, and any tool results that directly follow it, to a new chat."""
    at = source.transcript().filter(pk=message_id).first()
    if at is None:
        raise ValidationError({"message": "The conversation's transcript has no such message."})
    following = source.transcript().filter(position__gt=at.position).exclude(role__in=WITHIN_A_STEP).first()
    history = (
        source.transcript().filter(position__lt=following.position) if following else source.transcript()
    )
    place = {"workspace": files.id, "agent": source.agent, "overrides": source.overrides, **source.labels}
    chat = copy_of(source, list(history), before=at.position, **place)
    Conversation.objects.filter(pk=chat.pk).mark_read()
    return chat


def copy_of(
    source: Conversation, messages: list[Message], before: int | None, run: Run | None = None, **fields: Any
) -> Conversation:
    """Make a conversation of these messages, with the newest summary that ends `before` a position.

    The copied messages count as `run`'s own.
    """
    summaries = source.summaries.filter(covers_to__lt=before) if before else source.summaries
    summary = summaries.order_by("covers_to").last()
    copy = Conversation.objects.create(
        owner=source.owner,
        todos=source.todos,
        notes=source.notes,
        loaded=source.loaded,
        summarized_to=summary.covers_to if summary else 0,
        **fields,
    )
    exposure.expose(exposure.mark_of(source.pk), copy.pk)
    uploads.copy(source.files, copy.files)
    for message in messages:
        message.pk, message.conversation, message.run, message.source_run = None, copy, run, None
    Message.objects.bulk_create(messages, batch_size=500)
    if summary:
        Summary.objects.create(conversation=copy, covers_to=summary.covers_to, text=summary.text)
    inbox.close_calls(copy)
    return copy
