"""How each kind of sender proves that a webhook's request is its own, and tells a repeat from a new one."""

import hmac
import time
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import standardwebhooks
from django.core.exceptions import PermissionDenied

from jobs.models import Webhook

TOLERANCE = 300  # seconds, as in Stripe's and Slack's own libraries


def value_at(payload: Any, path: str) -> Any:
    for name in path.split("."):
        payload = payload.get(name) if isinstance(payload, dict) else None
    return payload


@dataclass(frozen=True)
class Sender:
    """One request, read by its sender's rules."""

    hook: Webhook
    body: bytes
    headers: Mapping[str, str]

    tries_again: ClassVar = True  # after a refusal, and for long enough that a backlog can clear

    def verify(self) -> None:
        """Raise PermissionDenied unless the request was made with the webhook's secret."""
        raise NotImplementedError

    def delivery_id(self, payload: Any) -> str:
        """What a repeat of this request has too. If it is empty, the body stands for it."""
        raise NotImplementedError

    def context(self, payload: Any) -> dict[str, Any] | None:
        """What its run is given, or None if it is to start none."""
        return {"payload": payload}

    def _require_signed(self, header: str, signed: bytes, given: Iterable[str], prefix: str = "") -> None:
        expected = prefix + hmac.new(self.hook.secret.encode(), signed, "sha256").hexdigest()
        if not any(hmac.compare_digest(expected.encode(), each.encode()) for each in given):
            raise PermissionDenied(f"{header} is missing, or does not match the body and the secret.")


class Standard(Sender):
    def verify(self) -> None:
        try:
            standardwebhooks.Webhook(self.hook.secret).verify(self.body, dict(self.headers), json_parse=False)
        except standardwebhooks.WebhookVerificationError as error:
            raise PermissionDenied(f"The Standard Webhooks signature is refused: {error}.") from None

    def delivery_id(self, payload: Any) -> str:
        return self.headers["webhook-id"]


class GitHub(Sender):
    tries_again = False

    def verify(self) -> None:
        name = "X-Hub-Signature-256"
        self._require_signed(name, self.body, [self.headers.get(name, "")], "sha256=")

    def delivery_id(self, payload: Any) -> str:
        return self.headers.get("X-GitHub-Delivery", "")

    def context(self, payload: Any) -> dict[str, Any] | None:
        event = self.headers.get("X-GitHub-Event", "")[:100]
        return None if event == "ping" else {"payload": payload} | ({"event": event} if event else {})


class Stripe(Sender):
    def verify(self) -> None:
        """While Stripe changes a secret, it signs with both."""
        name = "Stripe-Signature"
        items = [each.strip().partition("=") for each in self.headers.get(name, "").split(",")]
        at = next((value for key, _, value in items if key == "t"), "")
        signatures = [value for key, _, value in items if key == "v1"]
        self._require_signed(name, f"{at}.".encode() + self.body, signatures)
        _require_recent(name, at)

    def delivery_id(self, payload: Any) -> str:
        return str(value_at(payload, "id") or "")


class Slack(Sender):
    tries_again = False  # an event only for some minutes, and a command never

    def verify(self) -> None:
        name, at = "X-Slack-Signature", self.headers.get("X-Slack-Request-Timestamp", "")
        self._require_signed(name, f"v0:{at}:".encode() + self.body, [self.headers.get(name, "")], "v0=")
        _require_recent(name, at)

    def delivery_id(self, payload: Any) -> str:
        return str(value_at(payload, "event_id") or "")

    def context(self, payload: Any) -> dict[str, Any] | None:
        """The app's own messages start nothing, or a task that reports to Slack would never stop."""
        app = value_at(payload, "event.app_id") or value_at(payload, "event.bot_profile.app_id")
        is_own = app and app == value_at(payload, "api_app_id")
        if not isinstance(payload, dict) or is_own or payload.get("ssl_check"):
            return None
        if payload.get("type") in ("url_verification", "app_rate_limited"):
            return None
        return {"payload": {name: value for name, value in payload.items() if name != "token"}}  # a secret


class SharedSecret(Sender):
    def verify(self) -> None:
        given, secret = self.headers.get(self.hook.header, ""), self.hook.secret
        scheme, _, token = given.partition(" ")
        readings = [given, token] if scheme.lower() == "bearer" else [given]
        if not any(hmac.compare_digest(secret.encode(), each.encode()) for each in readings):
            raise PermissionDenied(f"{self.hook.header} is missing, or does not hold the secret.")

    def delivery_id(self, payload: Any) -> str:
        """Two people may fill in a form alike, so an equal body is no repeat."""
        return self.headers.get("Idempotency-Key") or self.headers.get("webhook-id") or str(uuid.uuid4())


SENDERS: dict[str, type[Sender]] = {
    Webhook.Signature.STANDARD: Standard,
    Webhook.Signature.GITHUB: GitHub,
    Webhook.Signature.STRIPE: Stripe,
    Webhook.Signature.SLACK: Slack,
    Webhook.Signature.HEADER: SharedSecret,
}


def _require_recent(header: str, at: str) -> None:
    if not (at.isdecimal() and len(at) < 20 and abs(time.time() - int(at)) <= TOLERANCE):
        raise PermissionDenied(f"{header} is of a time more than {TOLERANCE // 60} minutes from now.")
