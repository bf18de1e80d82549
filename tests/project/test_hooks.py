import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import standardwebhooks

from jobs.models import Run
from tests.harness.by_hand import claim
from tests.harness.client import V1
from tests.harness.samples import github_headers


@pytest.fixture
def hook_of(plain):
    return lambda **webhook: plain.post(
        V1 + "tasks/", {"name": "t", "kind": "errand", "webhook": webhook}
    ).json()["webhook"]


@pytest.fixture
def send(client):
    def send(hook, payload, **options):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return client.post(
            hook["url"], body, "application/json", headers=github_headers(hook["secret"], body, **options)
        )

    return send


def test_githubs_signature_is_checked_and_a_repeat_is_dropped(hook_of, send, client):
    hook = hook_of(signature="github")
    assert send(hook | {"secret": "wrong"}, {}).status_code == 403
    assert (
        client.post(hook["url"], b"{}", "application/json", headers={"X-Hub-Signature-256": "é"}).status_code
        == 403
    )
    first, again = (send(hook, {"text": "a\0"}, delivery="one") for _ in range(2))
    assert (first.status_code, first.json()) == (202, again.json())
    assert Run.objects.get().context == {"payload": {"text": "a\ufffd"}, "event": "issues"}


def test_a_standard_signature_must_be_right_and_recent(hook_of, client):
    hook = hook_of()

    def status(message_id, age=0, body="{}"):
        at = datetime.now(UTC) - timedelta(minutes=age)
        signature = standardwebhooks.Webhook(hook["secret"]).sign(message_id, at, "{}")
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": signature,
        }
        return client.post(hook["url"], body, "application/json", headers=headers).status_code

    assert [status("a"), status("a"), status("b", age=10), status("c", body="[]")] == [202, 202, 403, 403]
    assert Run.objects.count() == 1


def test_githubs_form_encoding_is_read_and_its_ping_starts_nothing(hook_of, send):
    hook = hook_of(signature="github", only={"action": ["opened"]})
    assert (
        send(hook, {"action": "opened"}, event="ping").json()
        == send(hook, {"action": "closed"}).json()
        == {"run": None}
    )
    send(hook, urlencode({"payload": '{"action": "opened"}'}).encode())
    assert Run.objects.get().context["payload"] == {"action": "opened"}


def test_size_rate_and_nonsense_are_refused(hook_of, send):
    hook = hook_of(signature="github", per_minute=2)
    bodies = [b" " * 1_000_001, b"{", b"[" * 500 + b"]" * 500, {}, {}, {}]
    assert [send(hook, body).status_code for body in bodies] == [413, 400, 400, 202, 202, 429]


def test_deliveries_queue_within_a_conversation_and_not_across(hook_of, send):
    hook = hook_of(signature="github", conversation_field="issue.number")
    for number in (1, 1, 2):
        send(hook, {"issue": {"number": number}})
    assert [bool(claim(run)) for run in Run.objects.order_by("created_at")] == [True, False, True]


def test_a_webhook_keeps_its_address_and_secret_until_it_is_removed(hook_of, send, plain):
    hook = hook_of(signature="github")
    edited = plain.patch(V1 + "tasks/t/", {"webhook": {"per_minute": 5}, "enabled": False}).json()["webhook"]
    assert (edited["url"], edited["secret"], edited["signature"]) == (hook["url"], None, "github")
    assert Run.objects.get(pk=send(hook, {}).json()["run"]).error["code"] == "disabled"
    assert plain.patch(V1 + "tasks/t/", {"webhook": None}).json()["webhook"] is None
    assert send(hook, {}).status_code == 404


def test_a_delivery_that_meets_a_full_backlog_is_refused_and_can_come_again(hook_of, send, settings):
    hook, settings.MAX_QUEUED = hook_of(signature="github"), 1
    send(hook, {})
    refused = send(hook, {}, delivery="second")
    assert (refused.status_code, "NIGHTCREW_MAX_QUEUED" in refused.json()["detail"]) == (429, True)
    claim(Run.objects.get())
    assert Run.objects.get(pk=send(hook, {}, delivery="second").json()["run"]).status == "queued"
