"""Work in every state. As a program, with a file's name, it keeps that as the data set of a release."""

import json
import subprocess
import sys
from pathlib import Path

from tests.harness.model import say, stall, use
from tests.harness.stack import Stack
from tests.harness.waiting import until

VARIABLES = {
    "NIGHTCREW_SECRET_KEY": "for-this-data-set-alone",
    "NIGHTCREW_PLUGINS": None,
    "NIGHTCREW_LEASE_SECONDS": 3,
}
PLANNER = """
for name in ("spring", "neap"):
    schedule_task(name=name, prompt="Be quick.", cron="@yearly")
await_proposals()
"Planned."
"""


def feed_of(stack, *titles):
    items = "".join(f"<item><guid>{each}</guid><title>{each}</title></item>" for each in titles)
    return {"feed": stack.site.page(f"<rss><channel>{items}</channel></rss>", kind="application/rss+xml")}


def write_scripts(model, brief):
    model.script(brief, prompt="When is high water?")
    model.script(
        use("research", question="When is high water?"), say("Asked."), say("At six."), prompt="Research it."
    )
    model.script(use("ask_user", question="Which port?"), say("Dover it is."), prompt="Ask me.")
    model.script(use("run_task", name="secretive"), say("Started."), prompt="Run it.")
    model.script(say("It is done."), prompt="Be quick.")
    model.script(say("Planned."), say("Both are scheduled."), prompt="Plan.")


def set_up(stack):
    """Leaves runs ended, running, queued, and waiting for a job, an answer, an approval and proposals."""
    api, brief = stack.api, stall()
    write_scripts(stack.model, brief)
    worker = stack.spawn("worker")
    api.post("secrets/", name="KEY", value="hunter2")
    api.post(
        "tasks/",
        name="secretive",
        kind="shell",
        input={"command": "echo ${#KEY}"},
        secrets=["KEY"],
        cron="@yearly",
    )
    api.ended(api.ask("Be quick."))
    show = {"command": 'echo "$NIGHTCREW_ITEMS"'}
    api.post("tasks/", name="watcher", kind="shell", input=show, watch=feed_of(stack, "Gale"), cron="@yearly")
    assert api.run_now("watcher", command="false")["status"] == "failed"  # so its item still waits
    api.post("tasks/", name="planner", kind="agent", input={"prompt": "Plan.", "script": PLANNER})
    assert api.run_now("planner")["status"] == "succeeded"
    until(lambda: api.list("runs/", kind="await_proposals", status="waiting"))
    for run in [api.ask("Research it."), api.say(api.chat(), "Ask me."), api.say(api.chat(), "Run it.")]:
        api.reaches(run, "waiting")
    until(lambda: brief.requests)
    stack.kill(worker)
    api.ask("Be quick.")
    api.start("map", kind="shell", inputs=[{"command": f"echo {n}"} for n in range(2)])


def carry_on(stack):
    """Everything in the scene goes on to its end, and no finished step is done again."""
    write_scripts(stack.model, say("Six."))
    before = len(stack.model.requests)
    stack.start_web()
    api = stack.api
    stack.spawn("worker")
    for question in api.list("questions/", status="open"):
        answer = {"approve": True} if question["kind"] != "question" else {"text": "Dover."}
        api.post(f"questions/{question['id']}/answer/", **answer)
    texts, calls = ["At six.", "Dover it is.", "It is done.", "It is done.", "Started."], 5
    for run in api.list("runs/", kind="await_proposals"):  # which 0.2 did not have
        assert api.ended(run["id"])["status"] == "succeeded"
        texts, calls = [*texts, "Planned.", "Both are scheduled."], calls + 1
        assert {"spring", "neap"} < {task["name"] for task in api.list("tasks/")}
        assert len(api.list("runs/", kind="action")) == 2
        api.patch("tasks/watcher/", watch=feed_of(stack))
        assert "Gale" in api.run_now("watcher")["result"]["output"]
    ended = [api.ended(run["id"])["result"]["text"] for run in api.list("runs/", kind="agent")]
    assert sorted(ended) == sorted(texts), ended
    assert api.ended(api.list("runs/", task="secretive")[0]["id"])["result"]["output"] == "7\n"
    assert len(stack.model.requests) - before == calls
    for run in api.list("runs/", kind="map"):  # which 0.1 did not have
        assert api.ended(run["id"])["result"] == {"succeeded": 2, "failed": 0}
        lines = api.http.get(f"runs/{run['id']}/files/results.jsonl").text.splitlines()
        assert [json.loads(line)["result"]["output"] for line in lines] == ["0\n", "1\n"]


def data(stack, verb, path):
    variables = stack.variables | {"DJANGO_SETTINGS_MODULE": "project.settings"}
    subprocess.run(
        [sys.executable, "-m", "tests.releases.data", verb, path], env=variables, cwd=stack.folder, check=True
    )


if __name__ == "__main__":
    with Stack(**VARIABLES) as stack:
        stack.start_web()
        set_up(stack)
        data(stack, "dump", target := Path(sys.argv[1]).resolve())
    release = json.loads(target.read_text())
    for label in ("jobs.worker", "project.token"):
        del release["rows"][label]
    for question in release["rows"]["agents.question"]:
        question["expires_at"] = "2999-01-01 00:00:00+00:00"
    for run in release["rows"]["jobs.run"]:
        run["deadline"] = None
    target.write_text(json.dumps(release, indent=1) + "\n")
