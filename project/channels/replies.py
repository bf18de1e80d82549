"""The `reply` job, which sends a message to a chat service. A chat's replies share a lane, to keep order."""

import asyncio
from collections.abc import Collection
from contextlib import aclosing
from datetime import timedelta
from functools import partial
from pathlib import PurePath
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from pydantic import Field

from jobs.broker.places import deliveries_to
from jobs.db.guard import locked
from jobs.files.attachments import MAX_FILES, content_of
from jobs.files.workspace import FileError, Workspace
from jobs.kinds.parts import Part, Unconfirmed, parts_sent, send_parts
from jobs.models import Run
from jobs.models.run import StartedBy
from jobs.outcomes import Failed, Wait
from jobs.registry import job
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run
from jobs.runs.timeouts import time_after_outage
from jobs.schemas import Schema
from jobs.text.markup import Span, spans_of, split
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from project.channels import chats
from project.channels.messengers.base import (
    Button,
    Messenger,
    Moved,
    Place,
    Rejected,
    Unavailable,
    tried_thrice,
)
from project.models import Pairing

PATIENCE = timedelta(days=3)
NOT_TAKEN = "That message was not taken."


class ReplyInput(Schema):
    channel: str
    pairing: int
    address: str
    thread: str = ""
    text: str
    is_markdown: bool = False
    buttons: list[tuple[str, str]] = Field(default_factory=list)
    silent: bool = False
    workspace: UUID | None = None
    files: list[str] = Field(default_factory=list)


class Sent(Schema):
    parts: int


def queue(pairing: Pairing, place: Place, text: str, cause: Run | None = None, **more: Any) -> None:
    input = ReplyInput(channel=pairing.channel.name, pairing=pairing.pk, text=text, **place._asdict(), **more)
    guard = _guard_of(pairing, place)
    lifecycle.enqueue(
        new_run(
            "reply",
            storable(input.model_dump(mode="json", exclude_defaults=True)),
            StartedBy.OUTCOME if cause else StartedBy.PERSON,
            principal_id=pairing.user_id,
            attended=True,  # so that it does not wait behind background work
            cause=cause,
            guard=guard,
            lane=f"replies:{guard}",
        )
    )


def stop(pairing: Pairing, place: Place, guards: Collection[UUID]) -> int:
    """Abort the reply that is being sent here, and the waiting ones of the chats that have these guards.

    Others, such as a task's reminder, still go. Return how many were aborted.
    """
    with locked(guard := _guard_of(pairing, place)):
        own = Run.objects.live().filter(guard=guard, input__pairing=pairing.pk).select_related("cause")
        unwanted = [
            reply
            for reply in own.order_by("-created_at")  # newest first, so that the lane is handed on once
            if place.thread in ("", reply.input.get("thread")) and _is_unwanted(reply, guards)
        ]
        for reply in unwanted:
            lifecycle.abort(reply, "Stopped from the chat.")
    return len(unwanted)


def _is_unwanted(reply: Run, guards: Collection[UUID]) -> bool:
    if last := reply.events.filter(type__in=["part_sent", "part_unconfirmed"]).order_by("pk").last():
        return last.type == "part_unconfirmed" or last.data["part"] < last.data["of"]
    return reply.cause is not None and reply.cause.guard in guards


def _guard_of(pairing: Pairing, place: Place) -> UUID:
    return uuid5(NAMESPACE_OID, f"chat {pairing.channel_id} {place.address}")


def _require_repeat(principal: User, input: ReplyInput) -> None:
    given = input.model_dump(mode="json", exclude_defaults=True)
    if not Run.objects.filter(kind="reply", principal=principal, input=given).exists():
        raise ValidationError({"input": "Only a reply that has been queued before can be started by hand."})


@job(
    "reply",
    resumable=True,
    pool=lambda run: deliveries_to(f"the channel {run.input['channel']}"),
    exposes=False,
    internal=True,
    holds_retries=True,
    check=_require_repeat,
)
async def send_reply(attempt: Attempt, input: ReplyInput) -> Sent:
    """A part that was in flight when a worker died is sent again, since no service can tell a repeat."""
    run = attempt.run
    pairing = await query(Pairing.objects.in_force().filter(pk=input.pairing, user=run.principal_id).first)
    if pairing is None:
        raise Failed("gone", "The account is no longer paired.")
    if not pairing.channel.enabled:
        raise _wait_out(Unavailable("Its channel is disabled."), run)
    async with aclosing(await asyncio.to_thread(pairing.channel.connect)) as messenger:
        try:
            return await _send(attempt, messenger, pairing, input)
        except Unavailable as trouble:
            raise _wait_out(trouble, run) from None
        except Unconfirmed as silence:
            raise _wait_out(Unavailable(str(silence)), run) from None
        except Rejected as refusal:
            raise Failed("delivery", str(refusal)) from None


async def _send(attempt: Attempt, messenger: Messenger, pairing: Pairing, input: ReplyInput) -> Sent:
    parts = await asyncio.to_thread(_parts, messenger, input)
    pause = messenger.pause if input.address == pairing.address else messenger.group_pause
    try:
        # With the lane and the pool of places, the pause keeps to the rate limits.
        await send_parts(attempt, parts, skip=await query(_sent_before, attempt.run), pause=pause)
    except Moved as moved:
        if moved.address == input.address:
            raise
        await query(chats.move, pairing.channel, input.address, moved.address)
        return await _send(attempt, messenger, pairing, input.model_copy(update={"address": moved.address}))
    return Sent(parts=len(parts))


def _sent_before(run: Run) -> set[int]:
    """The Retry of a reply that did not succeed leaves out the parts that had arrived."""
    sent = set()
    while run.started_by == StartedBy.RETRY and (earlier := run.cause) and earlier.error:
        sent.update(parts_sent(run := earlier))
    return sent


def _wait_out(trouble: Unavailable, run: Run) -> Exception:
    if timezone.now() - run.created_at > PATIENCE:
        return Failed("delivery", f"It could not be sent for {PATIENCE.days} days. {trouble}")
    until = time_after_outage(run.started_at or run.created_at, trouble.seconds)
    return Wait(until, f"Waiting to send again. {trouble}", wakeable=False)


async def _confirmed(send: Part) -> None:
    try:
        await send()
    except Unavailable as trouble:
        if trouble.may_have_arrived:
            raise Unconfirmed(str(trouble)) from None
        raise


def _parts(messenger: Messenger, input: ReplyInput) -> list[Part]:
    place, buttons = Place(input.address, input.thread), [Button(*each) for each in input.buttons]
    messages = split(spans_of(input.text) if input.is_markdown else [Span(input.text)], messenger.length)
    parts: list[Part] = [
        partial(_send_text, messenger, place, spans, buttons if spans is messages[-1] else [], input.silent)
        for spans in messages
    ]
    if input.workspace:
        parts += [
            partial(_send_file, messenger, place, Workspace(input.workspace), path)
            for path in input.files[:MAX_FILES]
        ]
    if rest := input.files[MAX_FILES:]:
        parts.append(partial(messenger.send, place, [Span(f"{len(rest)} more files were not sent.")]))
    return [partial(_confirmed, each) for each in parts]


async def _send_text(
    messenger: Messenger, place: Place, spans: list[Span], buttons: list[Button], silent: bool
) -> None:
    try:
        await messenger.send(place, spans, buttons, silent)
    except Rejected:
        if not any(span.link for span in spans):
            raise
        # A service refuses a whole message for one link that it cannot parse.
        await messenger.send(place, [Span(span.text, span.styles) for span in spans], buttons, silent)


async def _send_file(messenger: Messenger, place: Place, files: Workspace, path: str) -> None:
    """If a text gets through when the file does not, the service is up, and the rest can go on."""
    try:
        content = await asyncio.to_thread(content_of, files, path)
        upload = partial(messenger.send_file, place, PurePath(path).name, content)
        await tried_thrice(partial(_confirmed, upload))
    except (FileError, Rejected, Unavailable) as error:
        if getattr(error, "seconds", 0):
            raise
        await messenger.send(place, [Span(f"A file could not be sent. {error}")])
