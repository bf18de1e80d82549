import hmac
import json
import time
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from slack_sdk.signature import SignatureVerifier

from jobs.conf import conf
from jobs.models import Run, Webhook
from jobs.tasks import webhooks
from jobs.tasks.payloads import URLENCODED
from tests.harness.by_hand import claim, end_wait, finish
from tests.harness.client import V1
from tests.harness.samples import github_headers

SECRET, JSON = "whsec_given-by-the-sender", "application/json"


@pytest.fixture
def poster(plain, client):
    def poster(signature, **more):
        webhook = {"signature": signature, "secret": SECRET} | more
        made = plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", "webhook": webhook}).json()
        url = made["webhook"]["url"]
        return lambda body, headers, *type: client.post(url, body, *type or [JSON], headers=headers)

    return poster


def payloads():
    return [run.context["payload"] for run in Run.objects.exclude(status="skipped").order_by("created_at")]


def by_stripe(body, age=0, secrets=(SECRET,), scheme="v1"):
    at = int(time.time()) - age
    signatures = [hmac.new(each.encode(), f"{at}.{body}".encode(), "sha256").hexdigest() for each in secrets]
    return {"Stripe-Signature": ",".join([f"t={at}", *(f"{scheme}={each}" for each in signatures)])}


def by_slack(body, age=0, secret=SECRET):
    at = str(int(time.time()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
    return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}


def test_stripes_signature_must_be_right_and_recent(poster):
    post, body = poster("stripe"), '{"id": "evt_1"}'
    wrong = [by_stripe(body, age=400), by_stripe("{}"), by_stripe(body, scheme="v0"), {}]
    wrong += [{"Stripe-Signature": "t=é,v1=é,,="}]
    assert {post(body, each).status_code for each in wrong} == {403}
    assert post(body, by_stripe(body, secrets=["old", SECRET])).status_code == 202


def test_stripes_retry_of_an_event_starts_nothing(poster):
    post = poster("stripe", only={"type": ["invoice.paid"]})
    for id, type, pending in [("a", "invoice.paid", 2), ("a", "invoice.paid", 1), ("b", "charge.failed", 1)]:
        body = json.dumps({"id": id, "type": type, "pending_webhooks": pending})
        post(body, by_stripe(body))
    assert [each["pending_webhooks"] for each in payloads()] == [2]


def test_slacks_challenge_is_answered_only_if_it_is_signed(poster):
    post = poster("slack", only={"event.type": ["app_mention"]})
    body = json.dumps({"type": "url_verification", "challenge": "3eZ", "token": "x"})
    assert post(body, by_slack(body)).json() == {"challenge": "3eZ"}
    wrong = [by_slack(body, secret="other"), by_slack(body, age=400), by_slack(body, age=-400), {}]
    assert ({post(body, each).status_code for each in wrong}, payloads()) == ({403}, [])


def test_slacks_retries_and_the_apps_own_messages_start_nothing(poster):
    post = poster("slack")
    for id, app, age in [("Ev1", None, 60), ("Ev1", None, 0), ("Ev2", "A1", 0), ("Ev3", "A2", 0)]:
        body = json.dumps({"event_id": id, "api_app_id": "A1", "event": {"app_id": app}})
        assert post(body, by_slack(body, age)).status_code == 200
    assert [each["event_id"] for each in payloads()] == ["Ev1", "Ev3"]


def test_a_slash_command_gets_an_empty_answer_and_its_token_is_not_kept(poster):
    body = urlencode({"token": "old-style", "command": "/berth", "text": "Süd & Ost"})
    answer = poster("slack")(body, by_slack(body), URLENCODED)
    assert (answer.status_code, answer.content) == (200, b"")
    assert payloads() == [{"command": "/berth", "text": "Süd & Ost"}]


def test_a_secret_in_a_header_must_be_whole_and_in_that_header(poster):
    post = poster("header", header="X-Form-Token")
    wrong = [{"X-Form-Token": SECRET[:-1]}, {"X-Form-Token": "é"}, {"Authorization": SECRET}, {}]
    assert {post("{}", each).status_code for each in wrong} == {403}
    assert {post("{}", {"x-form-token": each}).status_code for each in (SECRET, f"Bearer {SECRET}")} == {202}
    assert payloads() == [{}, {}]


def test_a_repeated_idempotency_key_starts_nothing(poster):
    post, headers = poster("header"), {"Authorization": f"Bearer {SECRET}", "Idempotency-Key": "k"}
    assert post("{}", headers).json() == post("{}", headers).json()


@pytest.mark.parametrize(
    ("body", "payload"),
    [
        ("name=Zo%C3%AB+Li&day=mon&day=tue&note=", {"name": "Zoë Li", "day": ["mon", "tue"], "note": ""}),
        ("payload=3+tonnes", {"payload": "3 tonnes"}),
        ("a=%00", {"a": "\ufffd"}),
        ('{"sent": "by curl -d"}', {"sent": "by curl -d"}),
    ],
)
def test_a_form_becomes_an_object(poster, body, payload):
    poster("header")(body, {"Authorization": SECRET}, URLENCODED)
    assert payloads() == [payload]


def test_a_multipart_form_gives_its_fields_and_describes_its_files(poster, client):
    poster("header")
    form = {"name": "Zoë", "cv": SimpleUploadedFile("cv.pdf", b"%PDF", "application/pdf")}
    client.post(Webhook.objects.get().url, form, headers={"Authorization": SECRET})
    file = {"filename": "cv.pdf", "content_type": "application/pdf", "size": 4}
    assert payloads() == [{"name": "Zoë", "cv": file}]


@pytest.mark.parametrize(
    ("body", "type"), [("a=1&" * 50_000, URLENCODED), ("x", "multipart/form-data")], ids=["many", "broken"]
)
def test_a_form_that_cannot_be_read_is_refused_with_the_reason(poster, body, type):
    assert poster("header")(body, {"Authorization": SECRET}, type).status_code == 400
    assert "The form cannot be read" in Run.objects.get().error["message"]


def test_githubs_deliveries_wait_out_a_full_backlog_and_a_flood_stores_nothing(poster, monkeypatch):
    post, conf.max_queued = poster("github"), 1
    monkeypatch.setattr(webhooks, "RESERVE", 2)
    statuses = [post(b"{}", github_headers(SECRET, b"{}")).status_code for _ in range(5)]
    first, *held = Run.objects.order_by("created_at")
    assert (statuses, [run.status for run in held]) == ([202] * 3 + [503] * 2, ["waiting"] * 2)
    assert "have yet to start" in Webhook.objects.get().refusal
    finish(first)
    end_wait(held[0])
    assert claim(held[0])
