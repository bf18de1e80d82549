import signal

import pytest
from django.test import RequestFactory

from jobs.conf import conf
from jobs.files.logs import log_path
from project import rates
from project.api.support.client import call_view
from tests.harness.by_hand import queue, token_of
from tests.harness.client import V1
from tests.harness.services import Redis


@pytest.fixture(autouse=True)
def low_limits():
    conf.requests_per_minute = conf.logins_per_minute = 2


def statuses(client, path="runs/", **options):
    return [client.get(V1 + path, **options).status_code for _ in range(3)]


def test_a_user_past_the_limit_is_told_it_and_is_served_again_next_minute(plain, operator, monkeypatch):
    assert statuses(plain) == statuses(operator) == [200, 200, 429]
    refusal = plain.get(V1 + "runs/")
    assert "2 requests a minute" in refusal.json()["detail"]
    assert 1 <= int(refusal["Retry-After"]) <= 60
    monkeypatch.setattr(rates, "this_minute", lambda: 2)
    assert statuses(plain) == [200, 200, 429]


def test_aborting_and_revoking_are_never_refused(plain, user):
    assert statuses(plain)[-1] == 429
    assert plain.post(f"{V1}runs/{queue(user).pk}/abort/").json()["status"] == "aborted"
    token = plain.get(V1 + "tokens/").json()["results"][0]
    assert plain.delete(f"{V1}tokens/{token['id']}/").status_code == 204


def test_a_run_and_a_stranger_use_up_only_their_own_allowance(client, plain, user):
    run = queue(user)
    assert statuses(client, HTTP_AUTHORIZATION=f"Bearer {token_of(run)}") == [
        200,
        200,
        429,
    ]
    assert statuses(client, HTTP_AUTHORIZATION="Bearer wrong") == [401, 401, 429]
    assert client.post(f"{V1}hooks/{run.pk}/").status_code == 429
    assert plain.get(V1 + "runs/").status_code == 200


def test_a_tool_that_calls_a_view_is_not_counted_and_gets_a_log_whole(user):
    (path := log_path(run := queue(user))).parent.mkdir(exist_ok=True)
    path.write_text("Output.")
    logs = [call_view(user, "GET", "run-log", {}, {"pk": run.pk}, auth=run) for _ in range(3)]
    assert logs == ["Output."] * 3


@pytest.fixture
def log_in(client, root):
    root.set_password("right")
    root.save()

    def attempt(password, address=1):
        form = {"username": "root", "password": password}
        response = client.post("/admin/login/", form, REMOTE_ADDR=f"192.0.2.{address}")
        return "in" if response.status_code == 302 else "limited" if "Too many" in response.text else "wrong"

    return attempt


def test_only_failed_logins_count_and_one_guesser_locks_nobody_else_out(log_in):
    assert [log_in("right") for _ in range(3)] == ["in"] * 3
    assert [log_in("guess") for _ in range(12)] == ["wrong"] * 2 + ["limited"] * 10
    assert (log_in("right"), log_in("right", address=2)) == ("limited", "in")


def test_guessing_from_many_addresses_is_limited_too(log_in):
    assert [log_in("guess", address) for address in range(11)] == ["wrong"] * 10 + ["limited"]


def test_an_ipv6_network_is_one_address():
    given = ["2001:db8::1", "2001:db8::2", "::ffff:192.0.2.1", "192.0.2.1", "2001:db8:1::1"]
    assert len({rates.address_of(RequestFactory().get("/", REMOTE_ADDR=each)) for each in given}) == 3


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_processes_count_together_by_redis_and_alone_without_it(fault, monkeypatch, caplog):
    monkeypatch.setattr(rates, "PATIENCE_SECONDS", 1)  # so that a busy machine is no fault
    with Redis() as redis:
        one, other = rates.Tally(redis.url), rates.Tally(redis.url)
        assert [each.add("name") for each in (one, other, other, one)] == [1, 2, 3, 4]
        assert all(0 < one.redis.ttl(key) <= 120 for key in one.redis.scan_iter())
        redis.send_signal(fault)
        assert [one.add("name") for _ in range(3)] == [3, 4, 5]
        assert caplog.text.count("Redis is not answering") == 1
        redis.crash()
        redis.start()
        monkeypatch.setattr(rates, "REST_SECONDS", 0)
        assert [each.add("new") for each in (rates.Tally(redis.url), one)] == [1, 2]
