"""examples/plugin.py, as it stands."""

import json

from tests.harness.model import use


def test_the_plugin_adds_tools_and_a_job(stack, api, model):
    leaver, task = stack.account(), api.task("errand", {}, cron="@yearly")
    chat = api.chat(
        api.agent(tools=["list_users", "deactivate_user", "pause_task"], auto_approve=["pause_task"])
    )
    steps = use("pause_task", name=task), use("deactivate_user", username=leaver), use("list_users")
    run = api.say(chat, model.script(*steps))
    question = api.question(chat)
    assert question["text"].startswith(f"Lock {leaver} out")
    api.post(f"questions/{question['id']}/answer/", approve=True)
    paused, _, users = api.results(run)
    assert json.loads(paused) == {"name": task, "paused": True}
    assert {"username": leaver, "is_active": False, "last_login": None} in json.loads(users)
    tally = api.ended(api.post("runs/", kind="tally", input={"kind": "tally"})["id"])
    assert tally["result"] == {"by_status": {"running": 1}}
