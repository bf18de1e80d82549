"""A webhook's request, from its signature to a run."""

import hashlib
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.utils import timezone

from jobs.conf import conf
from jobs.db.guard import locked
from jobs.models import Run, Task, Webhook
from jobs.models.run import StartedBy
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.schemas import reason_of
from jobs.starting import WEBHOOKS, BacklogFull, has_room, require_room, start_or_skip
from jobs.tasks.payloads import payload_of
from jobs.tasks.senders import SENDERS, Sender, value_at
from jobs.text.storable import storable

MAX_BYTES = 27_000_000  # GitHub sends up to 25 MB, which may mean 25 MiB
MINUTE = timedelta(minutes=1)
RESERVE = 10_000  # runs past NIGHTCREW_MAX_QUEUED that may wait, for a sender that would not try again


class Flooded(Refused):
    """Even the reserve is used up."""


class Received(NamedTuple):
    payload: Any
    run: Run | None  # new or existing, or None if the webhook filters the request out


def receive(hook: Webhook, body: bytes, headers: Mapping[str, str]) -> Received:
    sender = SENDERS[hook.signature](hook, body, headers)
    try:
        sender.verify()
        payload = payload_of(body, headers.get("Content-Type", ""))
        return Received(payload, _accept(sender, payload))
    except (PermissionDenied, Flooded) as refusal:
        note_refusal(hook.address, str(refusal))
        raise
    except BacklogFull as refusal:
        _show_refusal(hook.task, "backlog", str(refusal), headers)
        raise
    except ValidationError as refusal:
        _show_refusal(hook.task, "input", reason_of(refusal), headers)
        raise


def note_refusal(address: UUID, reason: str) -> None:
    """Note a refusal that leaves no run. There may be any number, so write once a minute at most."""
    now = timezone.now()
    if stale := Webhook.objects.filter(address=address).exclude(refused_at__gt=now - MINUTE).first():
        Webhook.objects.filter(pk=stale.pk).update(refused_at=now, refusal=reason)


def _show_refusal(task: Task, code: str, reason: str, headers: Mapping[str, str]) -> None:
    """Record a refused, signed delivery as a skipped run. It has no key, so it can be sent again."""
    delivery = headers.get("X-GitHub-Delivery") or headers.get("webhook-id") or "without an id"
    lifecycle.skip(
        run_of(task, StartedBy.WEBHOOK),
        code,
        storable(f"The delivery {delivery[:100]} was refused. {reason}"),
    )


def _accept(sender: Sender, payload: Any) -> Run | None:
    hook, task, context = sender.hook, sender.hook.task, sender.context(payload)
    if context is None or not all(value_at(payload, path) in values for path, values in hook.only.items()):
        return None
    key = hashlib.sha256(sender.delivery_id(payload).encode() or sender.body).hexdigest()
    with locked(task.pk):
        if run := task.runs.filter(key=key).defer("context").first():
            return run
        wait = _paced(hook) if sender.tries_again else _held(hook)
        fields = {"key": key, "thread": _thread(hook, payload), "context": storable(context), **wait}
        return start_or_skip(task, started_by=StartedBy.WEBHOOK, **fields)


def _paced(hook: Webhook) -> dict[str, Any]:
    """The fields that make a new run wait for its turn, if `per_minute` says that it must."""
    require_room(hook.task.principal.pk)  # a 202 would tell the sender that it need not try again
    if not hook.task.enabled or (turn := _next_turn(hook)) <= timezone.now():
        return {}
    if hook.task.runs.filter(status=Run.Status.WAITING, started_at=None).count() >= conf.max_queued:
        raise BacklogFull(
            f"{conf.max_queued:,} of this webhook's runs await their turn, which is NIGHTCREW_MAX_QUEUED."
        )
    return _waiting(hook, turn)


def _held(hook: Webhook) -> dict[str, Any]:
    """`_paced` for a request that would be lost if it were refused. It also waits if the backlog is full."""
    turn, most = _next_turn(hook), conf.max_queued + RESERVE
    if not has_room(hook.task.principal.pk):
        turn = max(turn, timezone.now() + MINUTE)
    if not hook.task.enabled or turn <= timezone.now():
        return {}
    if hook.task.runs.live().filter(started_at=None).count() >= most:
        raise Flooded(f"{most:,} of this webhook's runs have yet to start, which is the most that it keeps.")
    return _waiting(hook, turn)


def _waiting(hook: Webhook, turn: datetime) -> dict[str, Any]:
    activity = f"Waiting its turn: the webhook starts {hook.per_minute:,} a minute"
    return {"status": Run.Status.WAITING, "wake_at": turn, "wakeable": False, "activity": activity}


def _next_turn(hook: Webhook) -> datetime:
    """Return when a new run may start: a minute after the run that is `per_minute` places ahead of it."""
    counted = hook.task.runs.filter(WEBHOOKS, Q(started_at__isnull=False) | Q(finished_at=None))
    times = counted.order_by("-created_at").values_list("started_at", "wake_at")
    for started_at, wake_at in times[hook.per_minute - 1 : hook.per_minute]:
        return (started_at or wake_at or timezone.now()) + MINUTE
    return timezone.now()


def _thread(hook: Webhook, payload: Any) -> str:
    value = value_at(payload, hook.conversation_field) if hook.conversation_field else None
    if value is None:
        return ""
    name = f"{hook.conversation_field}={value}"
    return name if len(name) <= 200 else hashlib.sha256(name.encode()).hexdigest()
