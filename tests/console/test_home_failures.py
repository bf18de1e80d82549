"""Which failed runs the home page lists."""

from agents.models import Agent
from jobs.models import Run, Task
from jobs.starting import run_now
from project.api.support.morning import Morning
from tests.agents.runtime.conftest import desk  # noqa: F401
from tests.harness.by_hand import FAILURE, finish, latest, queue
from tests.harness.model import say, use


def test_a_job_that_an_agent_started_is_not_listed(desk, user):  # noqa: F811
    Agent.objects.filter(name="clerk").update(tools=["delegate"])
    give_up = use("give_up", reason="It is red.")
    desk.night(use("delegate", prompt=desk.model.script(give_up)), say("Mended."), say("Mended."))
    desk.carry_out()
    assert Run.objects.filter(status="failed", parent__status="succeeded").exists()
    own = desk.night(give_up)
    assert [each.run for each in Morning(user).problems] == [own]


def test_a_maps_failed_rows_do_not_crowd_out_other_failures(user, work):
    other = finish(queue(user), error=FAILURE)
    input = {"kind": "errand", "inputs": [{}] * 7}
    run = work(run_now(Task.objects.create(owner=user, name="labels", kind="map", input=input)))
    while row := run.children.live().first():
        finish(row, error=FAILURE)
    assert work(latest(run)).result == {"succeeded": 0, "failed": 7}
    assert [each.run for each in Morning(user).problems] == [run, other]
