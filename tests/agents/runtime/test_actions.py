"""An approval is not used up by a call that never took effect."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import format_datetime
from unittest import mock

import pytest
from aiohttp import web
from django.utils import timezone

from agents.conversations import questions, retries
from agents.models import Agent, Question
from agents.models.audit import AuditedCall
from agents.services import connecting
from agents.tools.mcp import name_for
from jobs.models import Run, Service, Task
from jobs.outcomes import Fenced, Refused
from jobs.runs import lifecycle
from jobs.runs.receipts import receipt_of
from jobs.starting import run_now
from tests.harness.by_hand import end_wait, latest
from tests.harness.mcp_setup import register
from tests.harness.model import say, use, use_all
from tests.harness.nights import in_turn
from tests.harness.serving import Server
from tests.harness.tracker import Tracker, counted
from tests.harness.waiting import until

LABEL = "/api/issues/1/labels"


@pytest.fixture
def service(transactional_db):
    with Tracker() as tracker:
        Service.objects.create(name=tracker.name, base_url=f"{tracker.url}/api", everyone=True, timeout=2)
        yield tracker


@pytest.fixture
def approved(user, scripted, work, service):
    """Has a task propose these calls, approves them, and gives their actions."""
    Agent.objects.create(owner=user, name="labeller", tools=service.tools)

    def approved(*steps, approve=True):
        input = {"agent": "labeller", "prompt": scripted.script(use_all(*steps))}
        task = Task.objects.get_or_create({"input": input}, owner=user, name="night", kind="agent")[0]
        run = work(run_now(task, input))
        for proposal in run.questions.order_by("created_at") if approve else ():
            questions.answer(proposal, "plain", approve=True)
        return list(Run.objects.filter(kind="action").order_by("created_at"))

    return approved


def parts(run):
    return {part: lines[0]["count"] for part, lines in receipt_of(latest(run)).model_dump().items() if lines}


def test_actions_wait_in_order_while_their_service_refuses_connections(approved, service, work):
    first, second = approved(service.label(1), service.label(2))
    (site,) = service.runner.sites
    service.call(site.stop())
    first = work(first)
    assert (first.status, "Cannot reach" in first.activity, latest(second).status) == (
        "waiting",
        True,
        "waiting",
    )
    service.call(web.TCPSite(service.runner, "127.0.0.1", service.port).start())
    end_wait(first)
    assert [work(each).status for each in (first, second)] == ["succeeded"] * 2
    assert service.changes == [f"POST {LABEL}", "POST /api/issues/2/labels"]


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(503, "", 1), (429, "90", 90), (403, "600", 600), (503, "date", 3600), (429, "soon", 1)],
)
def test_an_action_waits_as_long_as_it_is_told(approved, service, work, status, header, seconds):
    (action,) = approved(service.label(1))
    in_an_hour = format_datetime(timezone.now() + timedelta(hours=1, seconds=1), usegmt=True)
    service.answers[LABEL] = in_turn(status, **{"Retry-After": in_an_hour if header == "date" else header})
    began = timezone.now()
    action = work(action)
    assert (
        began + timedelta(seconds=seconds - 1)
        <= action.wake_at
        <= timezone.now() + timedelta(seconds=seconds + 5)
    )
    end_wait(action)
    assert (work(action).status, parts(action)) == ("succeeded", {"done": 1})
    assert [each.outcome for each in AuditedCall.objects.filter(run=action)] == ["succeeded"]
    assert [each.headers["Idempotency-Key"] for each in service.seen] == [action.input["proposal"]] * 2


@pytest.mark.parametrize(("age", "header"), [(3, "1"), (0, "9" * 400)], ids=["old", "far off"])
def test_an_action_gives_up_after_three_days_and_can_be_retried(approved, service, work, user, age, header):
    (action,) = approved(service.label(1))
    service.answers[LABEL] = in_turn(503, **{"Retry-After": header})
    action.update(created_at=timezone.now() - timedelta(days=age))
    action = work(action)
    assert (action.error["code"], parts(action)) == ("unavailable", {"failed": 1})
    assert work(retries.retry(action, user)).status == "succeeded"


def test_an_action_that_is_aborted_while_it_waits_has_done_nothing(approved, service, work, user):
    (action,) = approved(service.label(1))
    service.answers[LABEL] = in_turn(503)
    lifecycle.abort(work(action), "No.")
    assert (parts(action), AuditedCall.objects.get(run=action).outcome) == ({"failed": 1}, "failed")
    assert work(retries.retry(latest(action), user)).status == "succeeded"


def test_an_action_is_checked_again_after_a_wait(approved, service, work, user):
    (action,) = approved(service.label(1))
    service.answers[LABEL] = in_turn(503)
    end_wait(work(action))
    Agent.objects.filter(name="labeller").update(tools=[])
    assert (work(action).error["code"], len(service.seen)) == ("forbidden", 1)
    Agent.objects.filter(name="labeller").update(tools=service.tools)
    assert work(retries.retry(latest(action), user)).status == "succeeded"


@pytest.mark.parametrize(("status", "code"), [(500, "tool"), (504, "lost"), (None, "lost")])
def test_an_action_that_may_have_taken_effect_is_not_retried(approved, service, work, user, status, code):
    (action,) = approved(service.label(1))
    service.answers[LABEL] = in_turn(503, status)
    end_wait(work(action))
    assert work(action).error["code"] == code
    with pytest.raises(Refused, match="may have taken effect"):
        retries.retry(latest(action), user)


@pytest.mark.parametrize(
    ("dies_in", "status", "sent"),
    [
        ("aiohttp.TCPConnector.connect", "succeeded", 1),
        ("agents.services.http.client.read_answer", "failed", 1),
        ("jobs.worker.executor.execution.succeed", "succeeded", 1),
    ],
    ids=["connecting", "reading the answer", "ending the run"],
)
def test_an_action_is_lost_only_if_its_worker_dies_in_mid_call(
    approved, service, work, dies_in, status, sent
):
    def die(*_, **__):
        raise Fenced

    (action,) = approved(service.label(1))
    with mock.patch(dies_in, die), pytest.raises(Fenced):
        work(action)
    lifecycle.take_over(latest(action))
    action = latest(action) if latest(action).ended else work(action)
    assert (action.status, len(service.seen)) == (status, sent)


def test_an_action_waits_if_its_time_runs_out_before_it_connects(approved, service, work, monkeypatch):
    (action,) = approved(service.label(1))
    monkeypatch.setattr(connecting._Connector, "connect", lambda *_, **__: asyncio.sleep(60))
    assert "could not connect in 2 s" in work(action).activity


def test_changes_to_other_things_keep_their_places_and_are_not_proposed_twice(approved, service):
    approved(service.label(1), service.label(2))
    approved(service.label(1), service.label(2))
    assert Question.objects.count() == 2
    approved(service.remove(1), service.label(1))
    assert Question.objects.count() == 4


def test_repeated_proposals_take_the_order_of_the_run_that_repeats_them(approved, service):
    approved(service.label(1), service.label(2), approve=False)
    approved(service.label(3), service.label(1), approve=False)
    paths = [each.arguments["path"] for each in Question.objects.order_by("created_at")]
    assert paths == [f"/issues/{number}/labels" for number in (2, 3, 1)]


def propose(api, model, tools, step):
    run = api.ended(api.ask(model.script(step), agent=api.agent(tools=tools)))
    return api.proposals(run=run["id"])[0]


def test_a_person_retries_a_refused_action_until_one_try_succeeds(stack, api, model, tracker):
    tracker.answers[LABEL] = in_turn(401, 422)
    proposal = propose(api, model, tracker.tools, tracker.label(1))
    first = api.approve(proposal)

    def retry(_=None):
        return api.http.post(f"runs/{first['id']}/retry/")

    assert stack.plain.http.post(f"runs/{first['id']}/retry/").status_code == 404
    second = api.ended(retry().json()["id"])
    assert (second["error"]["code"], second["cause"]) == ("tool", first["id"])
    with ThreadPoolExecutor(4) as threads:
        assert sorted(each.status_code for each in threads.map(retry, range(4))) == [202, 409, 409, 409]
    third = api.ended(api.get(f"questions/{proposal['id']}/")["action"])
    assert (counted(third, "done"), "has succeeded" in retry().text) == ({"send": 1}, True)
    assert [each.headers["Idempotency-Key"] for each in tracker.seen] == [proposal["id"]] * 3


class McpServer(Server):
    """Has one tool. `faults` has, for a method, the statuses of its next answers. None hangs up."""

    def __init__(self):
        self.faults, self.calls = {}, []

    async def handle(self, http):
        if http.method != "POST":
            return web.Response(status=405)
        request = json.loads(await http.read())
        if request["method"] == "tools/call":
            self.calls.append(time.monotonic())
        if self.faults.get(request["method"]):
            status = self.faults[request["method"]].pop(0)
            return in_turn(status, **{"Retry-After": "4"} if status == 429 else {})(http)
        if "id" not in request:
            return web.Response(status=202)
        about = {"name": "one", "version": "1"}
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "tools/list": {"tools": [{"name": "act", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "Acted."}]},
        }.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        return web.json_response({"jsonrpc": "2.0", "id": request["id"], **reply})


@pytest.fixture
def remote(api):
    with McpServer() as server:
        name = register(api, url=server.url)
        server.name, server.tools, server.step = name, [f"{name}/act"], use(name_for(name, "act"))
        yield server


def stop_listening(server):
    """Return the function that has it listen again."""
    server.call(next(iter(server.runner.sites)).stop())
    server.call(server.runner.server.shutdown(0.1))
    return lambda: server.call(web.TCPSite(server.runner, "127.0.0.1", server.port).start())


def test_an_action_waits_for_an_mcp_server_that_is_down_or_asks_for_a_wait(api, model, remote):
    proposal = propose(api, model, remote.tools, remote.step)
    listen, remote.faults["tools/call"] = stop_listening(remote), [429]
    action = api.post(f"questions/{proposal['id']}/answer/", approve=True)["action"]
    until(lambda: "is not available" in api.get(f"runs/{action}/")["activity"])
    listen()
    assert api.ended(action)["result"] == {"text": "Acted."}
    turned_away, taken = remote.calls
    assert taken - turned_away >= 4


@pytest.mark.parametrize(
    ("status", "code", "retry"), [(403, "tool", 202), (500, "lost", 409), (None, "lost", 409)]
)
def test_an_mcp_action_is_retried_only_if_it_was_refused(api, model, remote, status, code, retry):
    remote.faults["tools/call"] = [status]
    action = api.approve(propose(api, model, remote.tools, remote.step))
    assert (action["error"]["code"], len(remote.calls)) == (code, 1)
    assert api.http.post(f"runs/{action['id']}/retry/").status_code == retry


def test_an_mcp_job_that_was_turned_away_is_not_lost(api, remote):
    remote.faults["tools/call"] = [503]
    run = api.run_now(api.task("mcp_tool", {"server": remote.name, "tool": "act"}, retries=1, retry_delay=1))
    assert (run["status"], len(remote.calls)) == ("succeeded", 2)


def approve_in_a_chat(api, model, tools, step, meanwhile=lambda: None):
    chat = api.chat(api.agent(tools=tools))
    turn = api.say(chat, model.script(step, say("Done.")))
    question = api.question(chat)
    until(lambda: api.get(f"runs/{turn}/")["status"] == "waiting")
    meanwhile()
    api.post(f"questions/{question['id']}/answer/", approve=True)
    return turn


@pytest.mark.parametrize(("wait", "part", "sent"), [("1", "done", 2), ("3600", "failed", 1)])
def test_an_approval_in_a_chat_outlasts_a_short_outage(api, model, tracker, wait, part, sent):
    tracker.answers[LABEL] = in_turn(503, **{"Retry-After": wait})
    turn = api.ended(approve_in_a_chat(api, model, tracker.tools, tracker.label(1)))
    assert (counted(turn, part), len(tracker.seen)) == ({"send": 1}, sent)
    assert len({each.headers["Idempotency-Key"] for each in tracker.seen}) == 1


def test_an_approval_in_a_chat_waits_for_its_mcp_server(api, model, remote):
    ways_back = []
    turn = approve_in_a_chat(
        api, model, remote.tools, remote.step, lambda: ways_back.append(stop_listening(remote))
    )
    until(lambda: "is not available" in api.get(f"runs/{turn}/")["activity"])
    ways_back[0]()
    assert api.results(turn) == ["Acted."]


def test_an_mcp_call_is_corrected(api, model, remote):
    run = api.ended(api.ask(model.script(remote.step), agent=api.agent(tools=remote.tools)))
    (proposal,) = api.proposals(run=run["id"])
    action = api.post(f"questions/{proposal['id']}/answer/", approve=True, arguments={"n": 2})["action"]
    assert api.ended(action)["result"] == {"text": "Acted."}
    assert [each["arguments"] for each in api.list("audit/", run=action)] == [{"n": 2}]
