import httpx2
import pytest

from tests.harness.model import say, stall, use
from tests.harness.stack import FLOWER_LOGIN
from tests.harness.waiting import listens, until


@pytest.fixture
def flower(stack):
    with httpx2.Client(base_url=stack.flower_url, auth=FLOWER_LOGIN, trust_env=False) as client:
        until(lambda: listens(client.base_url.port) and client.get("/api/workers?status=1").json())
        yield client


def row(flower, run, state):
    def look():
        found = flower.get("/api/tasks").json().get(run["celery_id"], {})
        return found.get("state") == state and found

    return until(look)


def test_flower_needs_its_password(flower):
    assert flower.get("/api/tasks", auth=("flower", "wrong")).status_code == 401


def test_rows_show_the_kind_the_id_and_the_outcome_and_no_user_text(api, model, flower):
    slow = stall("Private words.")
    aborted = api.start("research", question=model.script(slow, prompt="Private question"))
    until(lambda: slow.requests)
    api.post(f"runs/{aborted}/abort/")
    states = {
        api.ask(model.script(say("Private words."), prompt="Private prompt")): "SUCCESS",
        api.start("errand", then="fail"): "FAILURE",
        aborted: "REVOKED",
    }
    for run_id, state in states.items():
        run = api.ended(run_id)
        shown = row(flower, run, state)
        assert (shown["name"], run_id in shown["args"]) == (run["kind"], True)
        assert "Private" not in str(shown)


def test_terminate_aborts_a_run_with_its_descendants(api, model, flower):
    job, turn = stall(), stall()
    run = api.say(api.chat(), model.script(use("research", question=model.script(job)), turn))
    until(lambda: job.requests and turn.requests)
    task = row(flower, api.run(run), "STARTED")["uuid"]
    assert flower.post(f"/api/task/revoke/{task}?terminate=true").is_success
    assert "Flower" in api.ended(run)["error"]["message"]
    until(lambda: job.requests[0].hung_up and turn.requests[0].hung_up)
    row(flower, api.run(run), "REVOKED")
