import pytest

from jobs.outcomes import Failed
from jobs.processes import sandbox
from tests.harness.model import use, use_all
from tests.harness.processes import is_running, nap
from tests.harness.services import program
from tests.harness.stack import API_KEY, ROOT
from tests.harness.waiting import until


@pytest.fixture(autouse=True)
def bubblewrap():
    program("bwrap")


def shell(api, command, conversation=None, **input):
    return api.ended(api.start("shell", conversation, command=command, **input))


def test_a_command_sees_nothing_of_the_servers(stack):
    places = f"{stack.folder} {ROOT} /etc/shadow /root /home /var"
    writes = "for f in /x /usr/x /dev/x /logs/x x /tmp/x; do touch $f 2>/dev/null && echo wrote $f; done"
    command = f"ls -d {places} 2>/dev/null; cat /proc/*/environ; {writes}"
    output = shell(stack.plain, command)["result"]["output"]
    assert not any(each in output for each in [*places.split(), API_KEY, "NIGHTCREW_TOKEN", "NIGHTCREW_HOME"])
    assert (output.count("wrote"), output.endswith("wrote x\nwrote /tmp/x\n")) == (2, True)


def test_the_network_is_the_operators_to_grant(stack, api, model, site):
    command = f"curl -fs {site.page()} && echo reached"
    for client, wanted, reached in [(api, False, False), (api, True, True), (stack.plain, True, False)]:
        agent = client.agent(sandbox_network=wanted)
        (result,) = client.results(client.ask(model.script(use("run_command", command=command)), agent=agent))
        assert result.endswith("reached\n") == reached
    asked = {"kind": "shell", "input": {"command": command, "network": True}}
    assert stack.plain.http.post("runs/", json=asked).status_code == 403


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (
            "for i in 1 2 3; do (x=$(head -c 150M /dev/zero | tr '\\0' x); sleep 50; :) & done; wait",
            "400 MB of memory",
        ),
        ("for i in $(seq 100); do sleep 50 & done; wait", "64 processes"),
        ("for i in a b c; do head -c 20M /dev/zero > $i; done; sleep 50", "50 MB in the workspace"),
        ("yes $(seq 1000)", "200 MB of output"),
    ],
    ids=["memory", "processes", "disk", "output"],
)
def test_a_command_that_takes_too_much_is_stopped(api, command, reason):
    error = shell(api, command)["error"]
    assert (error["code"], reason in error["message"]) == ("limit", True)


def test_a_workspace_that_is_too_full_can_be_cleared(api):
    chat = api.chat()
    shell(api, "for i in a b c; do head -c 20M /dev/zero > $i; done", chat)
    assert shell(api, "sleep 0.5; rm a b c", chat)["status"] == "succeeded"


def test_a_tasks_secrets_are_set_only_inside_and_masked(stack):
    stack.plain.post("secrets/", name="LD_PRELOAD", value="it's\nsecret")
    task = stack.plain.task("shell", {"command": 'echo "$LD_PRELOAD" ${#LD_PRELOAD}'}, secrets=["LD_PRELOAD"])
    run = stack.plain.run_now(task)
    assert stack.plain.http.get(f"runs/{run['id']}/log/").text == "*** 11\n"


def test_the_model_sees_head_and_tail_and_can_read_the_rest(api, model):
    chat = api.chat()
    turn = api.say(chat, model.script(use("run_command", command="seq 50000; echo oops >&2; exit 3")))
    (result,) = api.results(turn)
    (command,) = api.list("runs/", parent=turn)
    assert (result.startswith("The command exited with 3.\n1\n2\n"), "50000\noops\n" in result) == (
        True,
        True,
    )
    assert (len(result) < 8300, command["steer"], api.messages(chat, "steer")) == (True, None, [])
    id = command["id"]
    reads = use_all(
        use("check_command", id=id, start=25000, lines=2),
        use("check_command", id=id, search="OOPS"),
        use("read_command_output", id=id, start=-1),
        use("run_command", command=f"sed -n 777p /logs/{id}.log"),
    )
    assert api.results(api.say(chat, model.script(reads))) == [
        "25000: 25000\n25001: 25001\n[There is more from line 25002, of 50001.]",
        "50001: oops",
        "50001: oops",
        "The command exited with 0.\n777\n",
    ]
    assert "has no command" in api.results(api.say(api.chat(), model.script(use("check_command", id=id))))[0]


@pytest.mark.parametrize("stop", ["stop_command", "abort_job"])
def test_a_background_command_is_checked_and_stopped(api, model, stop):
    chat, child = api.chat(), nap()
    turn = api.say(
        chat, model.script(use("run_command", command=f"echo begun; setsid {child} & wait", background=True))
    )
    assert api.results(turn)[0].startswith("Started shell job")
    id = api.list("runs/", parent=turn)[0]["id"]
    until(lambda: is_running(child) and api.events(id, "output"))
    steps = use_all(use("check_command", id=id), use(stop, id=id))
    assert api.results(api.say(chat, model.script(steps)))[0] == "The command is still running.\nbegun"
    assert "was aborted" in until(lambda: api.texts(chat, "steer"))[0]
    assert not is_running(child)


def test_a_command_whose_turn_is_interrupted_steers(api, model):
    chat = api.chat()
    turn = api.say(
        chat, model.script(use("run_command", command="until [ -e go ]; do sleep 0.1; done; echo went"))
    )
    api.reaches(turn, "waiting")
    api.ended(api.say(chat, "Something else.", when_busy="interrupt"))
    assert "It had started shell job" in api.texts(chat, "tool")[0]
    api.upload(chat, "go", b"")
    assert "went" in until(lambda: api.texts(chat, "steer"))[0]


def test_a_missing_sandbox_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr(sandbox, "isolation", lambda: ["sh", "-c", "echo No permissions >&2; exit 1"])
    with pytest.raises(Failed, match=r"No permissions.*Install bubblewrap.*NIGHTCREW_SANDBOX=none"):
        sandbox.require_sandbox.__wrapped__()


def test_a_command_whose_tool_is_taken_away_meanwhile_is_still_reported(api, model):
    agent = api.agent(tools=["run_command"])
    chat = api.chat(agent)
    turn = api.say(
        chat, model.script(use("run_command", command="until [ -e go ]; do sleep 0.1; done; echo went"))
    )
    api.reaches(turn, "waiting")
    api.patch(f"agents/{agent}/", tools=[])
    api.upload(chat, "go", b"")
    assert '"output": "went' in api.results(turn)[0]


def test_a_command_cannot_shut_later_ones_out_and_its_links_work(api):
    chat = api.chat()
    shell(api, "echo text > a; ln -s $PWD/a link; chmod 644 .", chat)
    assert (shell(api, "cat a", chat)["result"]["output"], api.download(chat, "link")) == (
        "text\n",
        b"text\n",
    )
