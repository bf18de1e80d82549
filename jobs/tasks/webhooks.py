"""A webhook's request, from its signature to a run."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

import standardwebhooks
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.utils import timezone

from jobs.conf import conf
from jobs.db.guard import locked
from jobs.models import Run, Task, Webhook
from jobs.models.run import StartedBy
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.schemas import reason_of
from jobs.starting import WEBHOOKS, BacklogFull, require_room, start_or_skip
from jobs.text.storable import MAX_NESTING, require_storable, storable

MAX_BYTES = 27_000_000  # GitHub sends up to 25 MB, which may mean 25 MiB
MINUTE = timedelta(minutes=1)


def receive(hook: Webhook, body: bytes, headers: Mapping[str, str]) -> Run | None:
    """Verify a delivery and return its run, new or existing, or None if the webhook filters it out."""
    try:
        key = hashlib.sha256(_verified_id(hook, body, headers)).hexdigest()
    except PermissionDenied as refusal:
        note_refusal(hook.address, str(refusal))
        raise
    event = storable(headers.get("X-GitHub-Event", "")[:100])
    try:
        return _accept(hook, key, _payload(body), event)
    except BacklogFull as refusal:
        _show_refusal(hook.task, "backlog", str(refusal), headers)
        raise
    except ValidationError as refusal:
        _show_refusal(hook.task, "input", reason_of(refusal), headers)
        raise


def note_refusal(address: UUID, reason: str) -> None:
    """Note why an unverified request was refused. Anyone can send one, so write once a minute at most."""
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


def _accept(hook: Webhook, key: str, payload: Any, event: str) -> Run | None:
    if event == "ping" or not all(_at(payload, path) in values for path, values in hook.only.items()):
        return None
    task, context = hook.task, {"payload": payload} | ({"event": event} if event else {})
    with locked(task.pk):
        if run := task.runs.filter(key=key).defer("context").first():
            return run
        require_room(task.principal.pk)  # a 202 would tell the sender that it need not try again
        fields = {"key": key, "thread": _thread(hook, payload), "context": context, **_paced(hook)}
        return start_or_skip(task, started_by=StartedBy.WEBHOOK, **fields)


def _paced(hook: Webhook) -> dict[str, Any]:
    """The fields that make a new run wait for its turn, if `per_minute` says that it must."""
    if not hook.task.enabled or (turn := _next_turn(hook)) <= timezone.now():
        return {}
    if hook.task.runs.filter(status=Run.Status.WAITING, started_at=None).count() >= conf.max_queued:
        raise BacklogFull(
            f"{conf.max_queued:,} of this webhook's runs await their turn, which is NIGHTCREW_MAX_QUEUED."
        )
    activity = f"Waiting its turn: the webhook starts {hook.per_minute:,} a minute"
    return {"status": Run.Status.WAITING, "wake_at": turn, "wakeable": False, "activity": activity}


def _next_turn(hook: Webhook) -> datetime:
    """Return when a new run may start: a minute after the run that is `per_minute` places ahead of it."""
    counted = hook.task.runs.filter(WEBHOOKS, Q(started_at__isnull=False) | Q(finished_at=None))
    times = counted.order_by("-created_at").values_list("started_at", "wake_at")
    for started_at, wake_at in times[hook.per_minute - 1 : hook.per_minute]:
        return (started_at or wake_at or timezone.now()) + MINUTE
    return timezone.now()


def _verified_id(hook: Webhook, body: bytes, headers: Mapping[str, str]) -> bytes:
    if hook.signature == Webhook.Signature.GITHUB:
        expected = f"sha256={hmac.new(hook.secret.encode(), body, 'sha256').hexdigest()}"
        if not hmac.compare_digest(expected.encode(), headers.get("X-Hub-Signature-256", "").encode()):
            raise PermissionDenied(
                "X-Hub-Signature-256 is missing, or does not match the body and the secret."
            )
        return headers.get("X-GitHub-Delivery", "").encode() or body
    try:
        standardwebhooks.Webhook(hook.secret).verify(body, dict(headers), json_parse=False)
    except standardwebhooks.WebhookVerificationError as error:
        raise PermissionDenied(f"The Standard Webhooks signature is refused: {error}.") from None
    return headers["webhook-id"].encode()


def _payload(body: bytes) -> Any:
    try:
        # GitHub sends a form unless it is told otherwise.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        payload = storable(json.loads(text))
    except (ValueError, KeyError, RecursionError):
        raise ValidationError(f"The payload is not JSON of at most {MAX_NESTING} levels.") from None
    require_storable(payload, ("payload",))
    return payload


def _thread(hook: Webhook, payload: Any) -> str:
    value = _at(payload, hook.conversation_field) if hook.conversation_field else None
    if value is None:
        return ""
    name = f"{hook.conversation_field}={value}"
    return name if len(name) <= 200 else hashlib.sha256(name.encode()).hexdigest()


def _at(payload: Any, path: str) -> Any:
    for name in path.split("."):
        payload = payload.get(name) if isinstance(payload, dict) else None
    return payload
