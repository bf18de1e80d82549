import json
import sys

from agents.apps import make_built_in_agents
from agents.catalog import TOOLS
from agents.models import Agent, Message
from jobs.models import Task
from jobs.starting import run_now, start
from tests.harness.model import say, use, use_all


def failed_digest(root, work):
    argv = [sys.executable, "-c", "print('fetching'); exit('Feed is gone')"]
    return work(run_now(Task.objects.create(owner=root, name="digest", kind="command", input={"argv": argv})))


def results_of(asker, scripted, work, *uses):
    prompt = scripted.script(use_all(*uses), say("Done."))
    run = work(start("agent", {"agent": "operator", "prompt": prompt}, principal=asker))
    return [each.text for each in Message.objects.filter(run=run, role="tool").order_by("position")]


def test_the_operator_can_read_why_a_task_failed(root, scripted, work):
    id = str(failed_digest(root, work).pk)
    uses = [
        use("get_task", name="digest"),
        use("get_run", id=id),
        use("run_events", id=id),
        use("get_status"),
    ]
    *answers, log = results_of(root, scripted, work, *uses, use("read_run_log", id=id, search="FEED"))
    task, run, events, status = map(json.loads, answers)
    assert (task["failures"], run["error"]["code"], status["beat_alive"]) == (1, "exit", False)
    assert [each["data"]["status"] for each in events["results"] if each["type"] == "status"] == [
        "failed",
        "running",
        "queued",
    ]
    assert log.endswith(": Feed is gone")
    assert "fetching" not in log


def test_the_operator_sees_nothing_of_another_users(root, user, scripted, work):
    id = str(failed_digest(root, work).pk)
    uses = [use(tool, id=id) for tool in ("get_run", "run_events", "read_run_log")]
    results = results_of(user, scripted, work, *uses, use("get_task", name="digest"))
    assert len(results) == 4
    assert all(each.startswith("Error") for each in results)


def test_the_operator_is_valid_only_reads_and_keeps_its_edits(db):
    operator = Agent.objects.get(name="operator", owner=None)
    operator.full_clean()
    assert {TOOLS[name].effect for name in operator.tools} == {"read"}
    Agent.objects.filter(pk=operator.pk).update(instructions="Mine.")
    make_built_in_agents()
    assert Agent.objects.get(name="operator").instructions == "Mine."
