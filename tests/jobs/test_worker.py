import threading

import pytest

from tests.harness.waiting import until


@pytest.mark.parametrize(
    ("then", "error"),
    [
        ("fail", {"code": "scripted", "message": "Private words."}),
        ("raise", {"code": "error", "message": "ZeroDivisionError: a bug"}),
        ("exit", {"code": "error", "message": "SystemExit: 3"}),
        ("exit_in_write", {"code": "error", "message": "SystemExit: 4"}),
        ("cancel", {"code": "error", "message": "The job cancelled itself."}),
    ],
)
def test_whatever_a_job_raises_fails_that_run_alone(api, then, error):
    run = api.ended(api.start("errand", then=then))
    assert (run["status"], run["error"]) == ("failed", error)
    assert api.ended(api.start("errand"))["result"] == {"text": "done"}


def test_a_failure_keeps_the_result_that_it_came_with(api):
    assert api.ended(api.start("errand", then="fail"))["result"] == {"text": "partial"}


def test_a_run_that_waits_for_a_time_is_woken_by_the_sweep(api):
    api.ended(api.start("errand"))
    run = api.ended(api.start("errand", then="nap"))
    statuses = [event["data"]["status"] for event in api.events(run["id"], "status")]
    assert statuses == ["queued", "running", "waiting", "queued", "running", "succeeded"]
    assert run["attempts"] == 1


def test_a_job_can_start_a_child_and_wait_for_it(api):
    run = api.ended(api.start("errand", then="delegate"))
    assert [each["status"] for each in [run, *api.list("runs/", parent=run["id"])]] == ["succeeded"] * 2


def test_a_run_past_its_deadline_is_stopped(api, site):
    run = api.ended(api.start("hasty", visit=site.page(gate=threading.Event())))
    assert (run["status"], run["error"]["code"]) == ("failed", "timeout")


def test_the_sweep_tries_a_failed_receiver_again(api, tmp_path):
    run = api.ended(api.start("errand", receiver_fails_until=str(tmp_path / "flag")))
    assert run["status"] == "succeeded"
    assert api.events(run["id"], "receiver_failed")[0]["data"]["error"] == "RuntimeError: not yet"
    (tmp_path / "flag").touch()
    until(lambda: api.events(run["id"], "settled"))
    assert len(api.events(run["id"], "receiver_wrote")) == 1


def test_beat_fires_a_task(api):
    api.post("tasks/", name="often", kind="errand", cron="* * * * * *")
    (run, *_) = until(lambda: api.list("runs/", task="often", status="succeeded"))
    assert api.get("tasks/often/")["last_run_at"]
    api.send("DELETE", "tasks/often/")
    assert run["scheduled_for"][:19] <= run["created_at"][:19]
