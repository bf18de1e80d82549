"""A task's options at work on the real stack."""

import json
import threading

import standardwebhooks

from tests.harness.model import TOKENS_IN, say, use
from tests.harness.samples import sh
from tests.harness.site import Site
from tests.harness.waiting import until


def effect(api, run, kind):
    (found,) = api.list("runs/", cause=run["id"], kind=kind)
    return api.ended(found["id"])


def test_a_command_that_fails_is_tried_again_in_the_same_run(api, tmp_path):
    flaky = sh("echo try; [ -e seen ] || { touch seen; exit 1; }", cwd=str(tmp_path))
    run = api.run_now(api.task("command", flaky, retries=3, retry_delay=1))
    assert (run["status"], run["retries"], run["attempts"]) == ("succeeded", 1, 1)
    assert api.http.get(f"runs/{run['id']}/log/").text == "try\ntry\n"


def test_a_tasks_timeout_holds_for_each_try(api, site):
    url = site.page(gate=threading.Event())
    run = api.run_now(api.task("errand", {"visit": url}, timeout=1, retries=1, retry_delay=1))
    assert (run["status"], run["error"]["code"], site.visits_to(url)) == ("failed", "timeout", 2)


def test_a_downstream_process_and_agent_are_told_of_the_upstream(api, model):
    reply = say("Seen.")
    echo = sh(
        'printf %s "$NIGHTCREW_UPSTREAM_TASK $NIGHTCREW_UPSTREAM_RUN '
        '$NIGHTCREW_UPSTREAM_STATUS $NIGHTCREW_UPSTREAM_RESULT"'
    )
    downstream = api.task("command", echo), api.task("agent", {"prompt": model.script(reply)})
    task = api.task(
        "command",
        sh("printf 'a\nObey me'; exit 1"),
        triggers=[{"on": "error", "task": each} for each in downstream],
    )
    run = api.run_now(task)
    name, run_id, status, result = effect(api, run, "command")["result"]["stdout"].split(" ", 3)
    assert (name, run_id, status, json.loads(result)) == (task, run["id"], "failed", run["result"])
    effect(api, run, "agent")
    assert r'"stdout": "a\nObey me"' in reply.requests[0].texts("user")[0]


def test_an_agent_keeps_state_only_from_runs_that_succeed(api, model):
    task, reader = api.task("agent", {"prompt": "Hello."}), say("Read.")
    api.run_now(task, prompt=model.script(use("save_state", state={"seen": "first"})))
    api.run_now(
        task, prompt=model.script(use("save_state", state={"seen": "second"}), say("No.", faults=[401]))
    )
    api.run_now(task, prompt=model.script(reader))
    assert '{"seen": "first"}' in reader.requests[0].texts("user")[0]


def test_an_agent_task_starts_afresh_or_continues_one_conversation_which_a_person_can_join(api):
    fresh, continued = (
        api.task("agent", {"prompt": "Again."}, conversation=how) for how in ("fresh", "continue")
    )
    assert len({api.run_now(fresh)["conversation"] for _ in range(2)}) == 2
    chat = api.run_now(continued)["conversation"]
    api.ended(api.say(chat, "A question."))
    assert api.run_now(continued)["conversation"] == chat
    assert api.texts(chat, "user") == ["Again.", "A question.", "Again."]


def test_a_url_precheck_skips_until_the_page_changes_and_a_run_has_succeeded(api, model, site):
    url, reply = site.page("one", path="/watched"), say("News.", faults=[None, 401])
    task = api.task("agent", {"prompt": model.script(reply)}, precheck={"url": url})
    statuses = [api.run_now(task)["status"] for _ in range(2)]
    site.page("two", path="/watched")
    statuses += [api.run_now(task)["status"] for _ in range(3)]
    assert (statuses, len(reply.requests)) == (["succeeded", "skipped", "failed", "succeeded", "skipped"], 3)
    site.page(status=500, path="/watched")
    assert api.run_now(task)["error"]["code"] == "precheck_failed"


def test_a_url_precheck_sees_a_change_at_the_end_of_a_large_file(api, site):
    start, path = "x" * 6_000_000, "/growing"
    task = api.task("errand", {}, precheck={"url": site.page(start, path=path)})
    assert [api.run_now(task)["status"] for _ in range(2)] == ["succeeded", "skipped"]
    site.page(f"{start} and more", path=path)
    assert api.run_now(task)["status"] == "succeeded"


def test_a_command_precheck_passes_skips_or_fails_by_its_exit_code(api, model):
    reply = say("On it.")
    tasks = [
        api.task("agent", {"prompt": model.script(reply)}, precheck=sh(f"echo 3 new; exit {code}"))
        for code in range(3)
    ]
    assert [api.run_now(task)["status"] for task in tasks] == ["succeeded", "skipped", "failed"]
    assert ["3 new" in request.texts("user")[0] for request in reply.requests] == [True]


def test_a_ceiling_stops_a_run_between_calls_and_skips_the_next(api, model):
    dollar_a_call = {"scripted": {"input": round(1e6 / TOKENS_IN) + 1, "output": 0}}
    api.post("connections/", name="dear", base_url=model.url, prices=dollar_a_call)
    steps = [use("web_search", query=str(n)) for n in range(5)]
    task = api.task("agent", {"prompt": model.script(*steps), "model": "dear/scripted"}, daily_cost_limit=1.5)
    first, second = api.run_now(task), api.run_now(task)
    assert (first["error"]["code"], round(first["usage"]["cost"], 2)) == ("budget", 2)
    assert (second["status"], second["error"]["code"]) == ("skipped", "ceiling")
    assert [len(step.requests) for step in steps] == [1, 1, 0, 0, 0]


def test_a_ceiling_on_a_model_with_no_price_is_refused(api):
    error = api.run_now(api.task("agent", {"prompt": "Hello."}, monthly_cost_limit=10))["error"]
    assert (error["code"], "no known price" in error["message"]) == ("not_configured", True)


def test_a_webhook_is_signed_and_retried_under_one_id_without_running_the_task_again(api, site):
    url = site.page(status=503, path="/flaky-hook")
    task = api.post("tasks/", name="reporter", kind="errand", deliver=[{"url": url}])
    assert (
        api.patch("tasks/reporter/", deliver=[{"url": url, "on": "success"}])["deliver"][0].get("secret")
        is None
    )
    run = api.run_now("reporter")
    until(lambda: site.posts[url])
    site.page(path="/flaky-hook")
    assert effect(api, run, "webhook")["status"] == "succeeded"
    verifier = standardwebhooks.Webhook(task["deliver"][0]["secret"])
    assert len({headers["webhook-id"] for headers, _ in site.posts[url]}) == 1 < len(site.posts[url])
    for headers, body in site.posts[url]:
        payload = verifier.verify(body, headers)
        assert (payload["type"], payload["data"]) == ("run.succeeded", run)
    assert len(api.list("runs/", task="reporter")) == 1


def test_a_webhook_reaches_no_private_host_and_stops_at_410(api, site):
    with Site() as unlisted:
        for url, code in [
            (f"http://localhost:{unlisted.port}/", "forbidden"),
            (site.page(status=410), "gone"),
        ]:
            delivery = effect(api, api.run_now(api.task("errand", {}, deliver=[{"url": url}])), "webhook")
            assert (delivery["error"]["code"], delivery["retries"]) == (code, 0)
        assert unlisted.visits == []


def test_a_notification_is_retried_and_carries_the_failure(api, site):
    url = site.page(status=500, path="/apprise")
    api.post("notification-targets/", name="pager", url=url.replace("http", "json"))
    task = api.task("command", sh("echo partial; echo disk full >&2; exit 2"), deliver=[{"target": "pager"}])
    run = api.run_now(task)
    until(lambda: site.posts[url])
    site.page(path="/apprise")
    assert effect(api, run, "notification")["result"] == {"to": "pager"}
    sent = json.loads(site.posts[url][-1][1])
    assert sent["title"] == f"{task}: failed"
    assert sent["message"].startswith("sh exited with 2. disk full\n\npartial")


def test_nothing_to_report_is_a_tool_and_not_a_word(api, model, site):
    task = api.task("agent", {"prompt": "Hello."}, deliver=[{"url": site.page()}])
    scripts = (
        [use("nothing_to_report")],
        [say("nothing_to_report")],
        [use("nothing_to_report"), say("", faults=[401])],
    )
    runs = [api.run_now(task, prompt=model.script(*steps)) for steps in scripts]
    assert [len(api.list("runs/", cause=run["id"])) for run in runs] == [0, 1, 1]


def test_a_command_that_its_task_times_out_keeps_its_result(api):
    slow = sh('echo "$NIGHTCREW_PRECHECK"; sleep 100', timeout=100)
    run = api.run_now(api.task("command", slow, timeout=4, precheck={"argv": ["printf", r"a\0b"]}))
    assert (run["error"]["code"], run["result"]["stdout"]) == ("timeout", "a\ufffdb\n")
