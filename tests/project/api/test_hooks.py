import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import standardwebhooks
from django.utils import timezone

from jobs.conf import conf
from jobs.models import Run, Webhook
from jobs.runs import lifecycle
from jobs.tasks.webhooks import MAX_BYTES
from tests.harness.by_hand import claim, finish, latest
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
        headers = github_headers(hook["secret"], body, **options)
        if hook["signature"] == "header":
            headers = {"Authorization": hook["secret"], "webhook-id": headers["X-GitHub-Delivery"]}
        return client.post(hook["url"], body, "application/json", headers=headers)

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


def test_signed_nonsense_is_refused_and_shows_in_the_tasks_runs(hook_of, send):
    hook = hook_of(signature="github")
    bodies = [b"{", b"[" * 500 + b"]" * 500]
    assert [send(hook, body, delivery="d-1").status_code for body in bodies] == [400, 400]
    assert [(run.status, run.task.name) for run in Run.objects.all()] == [("skipped", "t")] * 2
    assert all(run.error["message"].startswith("The delivery d-1 was refused.") for run in Run.objects.all())


def test_githubs_largest_payload_is_stored_whole(hook_of, send):
    text = "x" * (25 * 2**20 - 20)
    assert send(hook_of(signature="github"), {"text": text}).status_code == 202
    assert len(Run.objects.get().context["payload"]["text"]) == len(text)


@pytest.mark.parametrize(("size", "status", "word"), [(2, 403, "Signature"), (MAX_BYTES + 1, 413, "27 MB")])
def test_a_strangers_requests_leave_one_note_and_no_run(
    hook_of, send, plain, client, root, size, status, word
):
    hook = hook_of(signature="github") | {"secret": "wrong"}
    notes = []
    for _ in range(2):
        assert send(hook, b" " * size).status_code == status
        notes.append(plain.get(V1 + "tasks/t/").json()["webhook"])
    assert (notes[0], word in notes[0]["refusal"], Run.objects.count()) == (notes[1], True, 0)
    client.force_login(root)
    assert word in client.get(f"/admin/jobs/task/{Webhook.objects.get().task_id}/news/").text


def test_deliveries_past_the_rate_wait_a_minute_for_each_turn(hook_of, send):
    hook = hook_of(signature="github", per_minute=2)
    runs = [Run.objects.get(pk=send(hook, {}).json()["run"]) for _ in range(5)]
    assert [run.status for run in runs] == ["queued"] * 2 + ["waiting"] * 3
    assert runs[2].wake_at >= runs[0].created_at + timedelta(minutes=1)
    assert runs[4].wake_at == runs[2].wake_at + timedelta(minutes=1)
    assert [finish(run).status for run in runs[:2]] == ["succeeded"] * 2
    lifecycle.wake_if_due(runs[2])
    assert claim(runs[2]) is None
    runs[2].update(wake_at=timezone.now())
    lifecycle.wake_if_due(runs[2])
    assert claim(runs[2])


def test_starts_over_a_minute_ago_hold_nothing_up(hook_of, send):
    hook = hook_of(signature="github", per_minute=1)
    finish(Run.objects.get(pk=send(hook, {}).json()["run"])).update(
        started_at=timezone.now() - timedelta(seconds=61)
    )
    assert Run.objects.get(pk=send(hook, {}).json()["run"]).status == "queued"


def test_runs_that_await_their_turn_are_bounded_and_go_when_the_task_is_disabled(hook_of, send, plain):
    hook, conf.max_queued = hook_of(signature="header", per_minute=1), 2
    assert [send(hook, {}).status_code for _ in range(4)] == [202, 202, 202, 429]
    runs = list(Run.objects.order_by("created_at"))
    plain.patch(V1 + "tasks/t/", {"enabled": False})
    assert [latest(run).error["code"] for run in runs] == ["disabled"] * 3 + ["backlog"]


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


def test_a_delivery_that_meets_a_full_backlog_is_refused_and_can_come_again(hook_of, send):
    hook, conf.max_queued = hook_of(signature="header"), 1
    send(hook, {})
    refused = send(hook, {}, delivery="second")
    assert (refused.status_code, "NIGHTCREW_MAX_QUEUED" in refused.json()["detail"]) == (429, True)
    assert "second" in Run.objects.get(status="skipped").error["message"]
    claim(Run.objects.get(status="queued"))
    assert Run.objects.get(pk=send(hook, {}, delivery="second").json()["run"]).status == "queued"
