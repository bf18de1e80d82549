"""A webhook's request, from its signature to a run."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qs

import standardwebhooks
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from jobs.backlog import BacklogFull, require_room
from jobs.guard import locked
from jobs.models import Run, Webhook
from jobs.starting import set_off
from jobs.storable import MAX_NESTING, require_storable, storable

MAX_BYTES = 1_000_000


class TooMany(Exception):
    pass


def receive(hook: Webhook, body: bytes, headers: Mapping[str, str]) -> Run | None:
    """Return the delivery's run, also if it has come before, or None if it is not one that the task wants."""
    key = hashlib.sha256(_verified_id(hook, body, headers)).hexdigest()
    payload, event = _payload(body), headers.get("X-GitHub-Event")
    if event == "ping" or not all(_at(payload, path) in values for path, values in hook.only.items()):
        return None
    task = hook.task
    with locked(task.pk):
        if run := task.runs.filter(key=key).first():
            return run
        recent = task.runs.exclude(key="").filter(created_at__gt=timezone.now() - timedelta(minutes=1))
        if recent.count() >= hook.per_minute:
            raise TooMany(f"This webhook takes {hook.per_minute} deliveries a minute.")
        try:
            require_room(task.principal.pk)  # a skipped run would tell the sender that it need not try again
        except BacklogFull as refusal:
            raise TooMany(str(refusal)) from None
        context = {"payload": payload} | ({"event": event[:100]} if event else {})
        return set_off(task, key=key, thread=_thread(hook, payload), context=context)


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
