"""Deliveries, and the sending of those to a URL. Each is a separate run, retried without its task."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal
from uuid import UUID, uuid5

import aiohttp
import standardwebhooks
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils import timezone
from yarl import URL

from jobs.broker.places import deliveries_to
from jobs.models import Destination, Run
from jobs.models.run import StartedBy
from jobs.models.subject import TITLE_LENGTH
from jobs.network import PrivateHost, session_for
from jobs.outcomes import Failed
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run
from jobs.schemas import Schema
from jobs.starting import stable_id
from jobs.text.storable import storable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

RETRIES, SECONDS = 12, 30


class DeliveryInput(Schema):
    destination: int
    run: UUID
    type: Literal[
        "run.succeeded",
        "run.failed",
        "run.aborted",
        "task.paused",
        "task.at_ceiling",
        "task.overdue",
        "task.recovered",
        "question.opened",
        "action.failed",
        "item.set_aside",
    ]
    question: dict[str, Any] | None = None
    message: UUID | None = None  # its id, which a run that is repeated after a restore gives again


class Delivered(Schema):
    to: str


def announce(
    run: Run, type: str, destinations: Iterable[Destination], question: dict[str, Any] | None = None
) -> None:
    for destination in {str(each): each for each in destinations}.values():
        input: dict[str, Any] = {"destination": destination.pk, "run": str(run.pk), "type": type}
        input |= {"question": question} if question else {}
        about = (
            destination.pk,
            type,
            question and question["id"],
            *filter(None, [question and question.get("again")]),
        )
        input["message"] = str(uuid5(stable_id(run), json.dumps(about)))
        kind = "notification" if destination.target_id else "webhook"
        title = f"Delivery to {destination.label}"[:TITLE_LENGTH]
        fields = {"principal_id": destination.task.owner_id, "cause": run, "title": title}
        lifecycle.enqueue(new_run(kind, input, StartedBy.OUTCOME, **fields))


async def noting_failure(attempt: Attempt, input: DeliveryInput, delivery: Awaitable[Delivered]) -> Delivered:
    """Keep on the destination why a try failed, until one succeeds, so that its task can show it."""
    destination = Destination.objects.filter(pk=input.destination)
    address: Any = await query(destination.values("url", "target__sealed_url").first) or {}
    try:
        delivered = await delivery
    except Failed as failure:  # which says nothing of an address that has been corrected meanwhile
        await attempt.write(destination.filter(**address).update, failure=storable(str(failure)))
        raise
    await attempt.write(destination.exclude(failure="").update, failure="")
    return delivered


def look_up(principal: User, input: DeliveryInput) -> tuple[Destination, Run]:
    owned = Destination.objects.filter(task__owner=principal).select_related("task", "target")
    destination = owned.filter(pk=input.destination).first()
    whose = "charged_to" if input.type == "action.failed" else "task"
    run = destination and Run.objects.filter(pk=input.run, **{whose: destination.task}).first()
    if not (destination and run):
        raise ValidationError({"input": "destination: The run's task has no such destination any more."})
    destination.clean()
    return destination, run


def check_repeat(principal: User, input: DeliveryInput) -> None:
    """Refuse a delivery that is started by hand, unless it repeats an earlier one."""
    _, run = look_up(principal, input)
    if input.model_dump(mode="json", exclude_none=True) not in [
        each.input for each in run.effects.filter(task=None)
    ]:
        raise ValidationError({"input": "Only a delivery that has been made before can be started by hand."})


def pool_of_delivery(run: Run) -> str:
    """Name the delivery's pool of places. Destinations with the same host or target share a pool."""
    destination = Destination.objects.select_related("target").filter(pk=run.input["destination"]).first()
    if destination is None:
        return ""
    return deliveries_to(destination.label)


async def post_run(attempt: Attempt, input: DeliveryInput, describe: Callable[[Run], object]) -> Delivered:
    """The work of the `webhook` job. It is safe to repeat, since every try has the same message id."""
    destination, run = await query(look_up, attempt.run.principal, input)
    data = await query(describe, run)
    event = {"type": input.type, "timestamp": attempt.run.created_at.isoformat(), "data": data}
    body, now = json.dumps(event | ({"question": input.question} if input.question else {})), timezone.now()
    message = input.message or uuid5(run.pk, input.model_dump_json(exclude={"message"}))  # if 0.2 queued it
    message_id = f"msg_{message.hex}"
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
