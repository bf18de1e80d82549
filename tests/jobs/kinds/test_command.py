import json
import sys

import pytest

from jobs.files.logs import MAX_LOG_BYTES
from tests.harness.samples import sh
from tests.harness.stack import API_KEY
from tests.harness.tree import Tree
from tests.harness.waiting import until


def python(script):
    return {"argv": [sys.executable, "-c", script]}


def log(api, run):
    return api.http.get(f"runs/{run}/log/").text


def test_a_command_gets_its_words_folder_and_variables_as_they_are(api, tmp_path):
    argv = ["sh", "-c", 'pwd; printf "%s|" "$@" "$GREETING"; cat', "sh", "a b", "$(date); *"]
    run = api.ended(api.start("command", argv=argv, cwd=str(tmp_path), env={"GREETING": "Grüße"}))
    assert run["result"] == {"exit_code": 0, "stdout": f"{tmp_path}\na b|$(date); *|Grüße|", "stderr": ""}


@pytest.mark.parametrize(("script", "code"), [("exit 3", 3), ("kill -9 $$", 137)])
def test_a_failure_keeps_its_result_and_quotes_stderr(api, script, code):
    run = api.ended(api.start("command", **sh(f"echo out; echo why >&2; {script}")))
    assert run["error"] == {"code": "exit", "message": f"sh exited with {code}. why"}
    assert run["result"] == {"exit_code": code, "stdout": "out\n", "stderr": "why\n"}


def test_what_cannot_start_says_why(api, tmp_path):
    missing = api.ended(api.start("command", argv=["no-such-program"]))["error"]
    assert (missing["code"], "no-such-program" in missing["message"]) == ("not_configured", True)
    assert api.ended(api.start("command", argv=["true"], cwd=f"{tmp_path}/x"))["error"]["message"].startswith(
        "cwd:"
    )


def test_output_reaches_the_timeline_and_the_log_while_it_runs(api, tmp_path):
    run = api.start(
        "command", **sh("echo early; until [ -e go ]; do sleep 0.1; done; echo late", cwd=str(tmp_path))
    )
    until(lambda: api.events(run, "output"))
    assert (log(api, run), api.run(run)["activity"][:19]) == ("early\n", "Running echo early;")
    (tmp_path / "go").touch()
    api.ended(run)
    assert [event["data"]["text"] for event in api.events(run, "output")] == ["early\n", "late\n"]


def test_a_flood_of_bytes_that_are_not_text_is_bounded_everywhere(api):
    flood = r"import sys; sys.stdout.buffer.write(b'HEAD\0\xff' + b'x' * 30_000_000 + b'TAIL')"
    run = api.ended(api.start("command", **python(flood)))
    stdout, whole = run["result"]["stdout"], log(api, run["id"])
    assert (stdout[:6], stdout[-4:], len(stdout) < 17_000) == ("HEAD\ufffd\ufffd", "TAIL", True)
    assert whole.endswith("x\n[The log ends here, at its limit of 16 MB.]\n")
    assert MAX_LOG_BYTES < len(whole.encode()) < MAX_LOG_BYTES + 100
    assert max(len(event["data"]["text"]) for event in api.events(run["id"], "output")) < 5_000


@pytest.mark.parametrize("end", ["timeout", "aborted"])
def test_a_timeout_or_an_abort_ends_the_whole_tree_before_the_run(api, tmp_path, end):
    tree = Tree(tmp_path)
    run = api.start("command", argv=tree.argv, timeout=5 if end == "timeout" else 100)
    until(tree.is_up)
    if end == "aborted":
        api.post(f"runs/{run}/abort/")
    assert (api.ended(run)["error"]["code"], tree.is_gone()) == (end, True)
    assert "started" in log(api, run)


def test_what_a_command_leaves_in_the_background_ends_with_it(api, tmp_path):
    tree = Tree(tmp_path)
    script = '"$@" & until [ "$(wc -l < "$4")" -eq 2 ]; do sleep 0.1; done'
    run = api.ended(api.start("command", argv=["sh", "-c", script, "sh", *tree.argv]))
    assert (run["status"], tree.is_gone()) == ("succeeded", True)


def test_a_process_gets_its_tasks_secrets_masked_in_output_and_none_of_the_servers(api, tmp_path):
    for name in ("LISTED", "UNLISTED"):
        api.post("secrets/", name=name, value=f"{name.lower()}-hunter2")
    script = "env > env.txt; env; printf listed-hun; sleep 0.4; printf ter2"
    run = api.run_now(api.task("command", sh(script, cwd=str(tmp_path)), secrets=["LISTED"]))
    given = (tmp_path / "env.txt").read_text()
    assert "LISTED=listed-hunter2" in given
    assert not any(
        word in given for word in ("UNLISTED", API_KEY, "DATABASE_URL", "NIGHTCREW_HOME", "PYTHONPATH")
    )
    shown = f"{run['result']} {api.events(run['id'])} {log(api, run['id'])} {api.list('secrets/')}"
    assert ("LISTED=***" in shown, "listed-hun" in shown, "ncr_" in shown) == (True, False, False)
    assert api.http.delete("secrets/LISTED/").status_code == 409


CALLER = """
import json, os, httpx2
env = os.environ
headers = {"Authorization": "Bearer " + env["NIGHTCREW_TOKEN"]}
http = httpx2.Client(base_url=env["NIGHTCREW_API_URL"], headers=headers, timeout=60)
run, task, state = env["NIGHTCREW_RUN"], env["NIGHTCREW_TASK"], json.loads(env["NIGHTCREW_STATE"])
child = http.post("runs/", json={"kind": "errand", "input": {}}, headers={"Idempotency-Key": "k"}).json()
print(json.dumps({
    "token": env["NIGHTCREW_TOKEN"][::-1],
    "child": http.get(f"runs/{child['id']}/?wait=30").json(),
    "state": http.put(f"runs/{run}/state/", json={"count": state.get("count", 0) + 1}).json(),
    "refused": [
        http.patch(f"tasks/{task}/", json={}).status_code,
        http.post(f"tasks/{task}/run/").status_code,
        http.post(f"runs/{run}/abort/").status_code,
        http.put(f"runs/{child['id']}/state/", json={}).status_code,
        http.post("connections/", json={"name": "mine"}).status_code,
    ],
}))
raise SystemExit(int(env.get("EXIT", 0)))
"""


def test_a_runs_token_reads_sets_state_and_starts_children_until_the_run_ends(api):
    task = api.task("command", python(CALLER))
    runs = [api.run_now(task), api.run_now(task, env={"EXIT": "1"}), api.run_now(task)]
    first, failed, third = (json.loads(run["result"]["stdout"]) for run in runs)
    assert (first["child"]["parent"], first["child"]["status"]) == (runs[0]["id"], "succeeded")
    assert third["child"]["parent"] == runs[2]["id"]
    assert first["refused"] == [403] * 5
    assert [each["state"]["count"] for each in (first, failed, third)] == [1, 2, 2]
    assert api.get(f"tasks/{task}/")["state"] == {"count": 2}
    assert (
        api.http.get("runs/", headers={"Authorization": f"Bearer {first['token'][::-1]}"}).status_code == 401
    )
