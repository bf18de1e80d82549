"""Telling the outside world. Each delivery is a run of its own, so it is retried without its task."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any, Literal
from uuid import UUID, uuid5

import aiohttp
import standardwebhooks
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.module_loading import import_string
from yarl import URL

from jobs import lifecycle
from jobs.actions.notices import notice
from jobs.models import Destination, Run
from jobs.network import PrivateHost, session_for
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

RETRIES, SECONDS = 12, 30


class DeliveryInput(Schema):
    destination: int
    run: UUID
    type: Literal[
        "run.succeeded", "run.failed", "run.aborted", "task.paused", "task.at_ceiling", "question.opened"
    ]
    question: dict[str, Any] | None = None


class Delivered(Schema):
    to: str


def announce(run: Run, type: str, destinations: Iterable[Destination], **more: object) -> None:
    for destination in {str(each): each for each in destinations}.values():
        input = {"destination": destination.pk, "run": str(run.pk), "type": type, **more}
        kind = "notification" if destination.target_id else "webhook"
        lifecycle.enqueue(Run(kind=kind, input=input, principal_id=destination.task.owner_id, cause=run))


def look_up(principal: User, input: DeliveryInput) -> tuple[Destination, Run]:
    owned = Destination.objects.filter(task__owner=principal).select_related("task", "target")
    destination = owned.filter(pk=input.destination).first()
    run = destination and destination.task.runs.filter(pk=input.run).first()
    if not (destination and run):
        raise ValidationError({"input": "destination: The run's task has no such destination any more."})
    destination.clean()
    return destination, run


def check_repeat(principal: User, input: DeliveryInput) -> None:
    """By hand, a delivery can only be made again."""
    _, run = look_up(principal, input)
    if input.model_dump(mode="json", exclude_none=True) not in [
        each.input for each in run.effects.filter(task=None)
    ]:
        raise ValidationError({"input": "Only a delivery that has been made before can be started by hand."})


@job("webhook", resumable=True, retries=RETRIES, check=check_repeat)
async def post_webhook(attempt: Attempt, input: DeliveryInput) -> Delivered:
    """Safe to repeat, since every try has the same message id."""
    destination, run = await query(look_up, attempt.run.principal, input)
    data = await query(lambda: import_string(settings.RUN_SERIALIZER)(run).data)
    event = {"type": input.type, "timestamp": attempt.run.created_at.isoformat(), "data": data}
    body, now = json.dumps(event | ({"question": input.question} if input.question else {})), timezone.now()
    message_id = f"msg_{uuid5(run.pk, input.model_dump_json()).hex}"
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(destination.secret).sign(message_id, now, body),
    }
    await attempt.proceed()
    url = URL(destination.url)
    status = await _post(url, body, headers)
    if not 200 <= status < 300:
        raise Failed("gone" if status == 410 else "delivery", f"{url.origin()} answered HTTP {status}.")
    return Delivered(to=str(url.origin()))


async def _post(url: URL, body: str, headers: dict[str, str]) -> int:
    try:
        async with (
            asyncio.timeout(SECONDS),
            session_for(url) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as answer,
        ):
            return answer.status
    except (aiohttp.ClientError, TimeoutError) as error:
        if isinstance(cause := getattr(error, "os_error", None), PrivateHost):
            raise Failed("forbidden", f"Cannot post to {url.origin()}: {cause.strerror}.") from None
        raise Failed("delivery", f"No answer from {url.origin()} ({type(error).__name__}).") from None


@job("notification", retries=RETRIES, check=check_repeat)
async def notify(attempt: Attempt, input: DeliveryInput) -> Delivered:
    """Not resumable: these services cannot tell a repeat from a new message."""
    destination, run = await query(look_up, attempt.run.principal, input)
    if destination.target is None:
        raise Failed("input", "The destination has no target.")
    title, body = notice(input.type, destination.task, run, input.question)
    await attempt.proceed()
    if not await asyncio.to_thread(
        _send, destination.target.url, title, body, input.type in ("run.succeeded", "question.opened")
    ):
        raise Failed("delivery", f"Apprise could not reach {destination.target}. The worker's log says why.")
    return Delivered(to=destination.target.name)


def _send(url: str, title: str, body: str, is_good_news: bool) -> bool:
    import apprise  # slow to import

    kind = apprise.NotifyType.SUCCESS if is_good_news else apprise.NotifyType.FAILURE
    return bool(apprise.Apprise(url).notify(body, title, kind, body_format=apprise.NotifyFormat.TEXT))
