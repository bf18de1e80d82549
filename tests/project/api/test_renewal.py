"""Renewing a task's signing secrets."""

import pytest

from jobs.models import Destination, Task, Webhook
from project.models import Token
from tests.harness.client import V1
from tests.harness.samples import github_headers
from tests.project.bearing import bearing

URL, OTHER = "https://example.com/a", "https://example.com/b"
RENEW = V1 + "tasks/t/renew-secret/"


@pytest.fixture
def made(plain):
    deliver = [{"url": URL, "on": "error"}, {"url": URL, "on": "success"}, {"url": OTHER}]
    fields = {"name": "t", "kind": "errand", "webhook": {"signature": "github"}, "deliver": deliver}
    return plain.post(V1 + "tasks/", fields).json()


def stored():
    return [each.secret for each in [*Destination.objects.order_by("pk"), Webhook.objects.get()]]


def test_a_webhook_keeps_its_address_and_takes_only_the_new_secret(plain, client, made):
    old, new = made["webhook"], plain.post(RENEW).json()
    statuses = [
        client.post(old["url"], b"{}", "application/json", headers=github_headers(each["secret"], b"{}"))
        for each in (old, new)
    ]
    assert (new["url"], [each.status_code for each in statuses]) == (old["url"], [403, 202])
    assert (Task.objects.get().revision, "whsec" in plain.get(V1 + "tasks/t/").text) == (1, False)


def test_the_destinations_of_one_url_are_renewed_together_and_no_other(plain, made):
    before, new = stored(), plain.post(RENEW, {"url": URL}).json()["secret"]
    assert (stored(), new in before) == ([new, new, *before[2:]], False)


def test_what_has_no_secret_is_refused_by_name_and_a_stranger_renews_nothing(plain, made, django_user_model):
    before = stored()
    stranger = bearing(Token(user=django_user_model.objects.create_user("stranger")).issue())
    assert stranger.post(RENEW + "?owner=plain").status_code == 404
    assert "delivers to no such URL" in plain.post(RENEW, {"url": URL + "x"}).json()["detail"]
    assert stored() == before
    plain.patch(V1 + "tasks/t/", {"webhook": None})
    assert "has no webhook" in plain.post(RENEW).json()["detail"]


def test_a_restore_shows_the_secrets_that_it_makes(plain, made):
    plain.patch(V1 + "tasks/t/", {"webhook": None, "deliver": []})
    shown = plain.post(V1 + "tasks/t/revisions/1/restore/").json()
    assert [each["secret"] for each in [*shown["deliver"], shown["webhook"]]] == stored()
