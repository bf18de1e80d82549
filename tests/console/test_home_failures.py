"""Which failed runs the home page lists."""

from agents.models import Agent
from jobs.models import Run
from project.api.support.morning import Morning
from tests.agents.runtime.conftest import desk  # noqa: F401
from tests.harness.model import say, use


def test_a_job_that_an_agent_started_is_not_listed(desk, user):  # noqa: F811
    Agent.objects.filter(name="clerk").update(tools=["delegate"])
    give_up = use("give_up", reason="It is red.")
    desk.night(use("delegate", prompt=desk.model.script(give_up)), say("Mended."), say("Mended."))
    desk.carry_out()
    assert Run.objects.filter(status="failed", parent__status="succeeded").exists()
    own = desk.night(give_up)
    assert [each.run for each in Morning(user).problems] == [own]
