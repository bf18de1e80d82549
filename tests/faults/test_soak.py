import subprocess
import sys
from pathlib import Path

import psutil

from tests.harness.processes import is_alive
from tests.harness.stack import ROOT
from tests.harness.waiting import until
from tests.soak.audit import audit
from tests.soak.running import soak

TAMPERINGS = {
    "jobs with no steer": "UPDATE agents_message SET source_run_id = NULL, text = '' WHERE role = 'steer'",
    "messages missing": "UPDATE agents_message SET text = 'gone' WHERE role = 'user'",
    "ticks missing": "UPDATE jobs_run SET scheduled_for = scheduled_for + interval '1 hour' "
    "WHERE scheduled_for = (SELECT max(scheduled_for) FROM jobs_run)",
    "steps stored twice": "UPDATE agents_message SET text = 'again' WHERE role = 'assistant'",
    "approved proposals not carried out": "UPDATE agents_question SET action_id = NULL, "
    "arguments = jsonb_build_object('path', '/x')",
    "approvals used up": "UPDATE jobs_run SET status = 'failed', error = jsonb_build_object('code', 'lost') "
    "WHERE kind = 'action'",
    "agents not woken": "UPDATE jobs_run SET started_by = 'cause' WHERE started_by = 'steer'",
    "runs never settled": "UPDATE jobs_run SET settle_at = now() + interval '1 day'",
}


def test_a_short_soak_keeps_every_promise_and_its_audit_notices_when_one_is_broken():
    with soak(seed=1, conversations=60, lease=3, rate=2) as (cluster, load, faults):
        assert sum(faults.values()) >= 5
        assert [finding for finding in audit(cluster, load) if finding.count] == []
        cluster.stop_all()
        for statement in TAMPERINGS.values():
            cluster.sql(statement)
        load.tracker.seen *= 2
        load.planner.seen *= 2
        assert {finding.what for finding in audit(cluster, load) if finding.count} >= {
            *TAMPERINGS,
            *("changes made twice", "changes out of order", "corrections ignored"),
        }


def test_the_audit_notices_a_stop_an_exposure_a_ceiling_or_a_grant_that_does_not_hold():
    without = ["stop", "exposure", "holds", "grants"]
    with soak(seed=1, conversations=1, lease=15, rate=2, without=without) as (cluster, load, _):
        breached = [
            each.promise for each in audit(cluster, load) if each.verdict == "breached" and each.count
        ]
        assert breached == [9, 10, 11, 12]


def test_a_soak_that_is_sent_sigterm_leaves_no_process_and_no_folder():
    command = [sys.executable, "-m", "tests.soak", "--conversations=300", "--rate=1", "--lease=3"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        try:
            # PostgreSQL, Redis, the web server, three workers and two beats.
            children = until(lambda: len(found := psutil.Process(process.pid).children()) >= 8 and found, 120)
            folders = {Path(each.cwd()) for each in children} - {ROOT}
        finally:
            process.terminate()
        assert process.wait(60) != 0
    assert [each for each in children if is_alive(each.pid)] == []
    assert [each for each in folders if each.exists()] == []
