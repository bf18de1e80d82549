import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from aiohttp import web
from django.utils import timezone

from agents.conversations import questions
from agents.models import Question
from jobs.accounting.totals import roll_up
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.runs import lifecycle
from jobs.runs.receipts import receipt_of
from jobs.starting import run_now
from project.upkeep.maintenance import prune
from tests.harness.by_hand import claim, latest
from tests.harness.model import say, stall, use, use_all
from tests.harness.tracker import counted
from tests.harness.waiting import until


@pytest.fixture
def night(api, model, tracker):
    """Plays a task whose agent has no grant. Gives the task, its agent and its run."""

    def night(*steps, **options):
        agent = api.agent(tools=[*tracker.tools, "delegate", "run_task"])
        task = api.task("agent", {"agent": agent, "prompt": model.script(*steps)}, **options)
        return task, agent, api.run_now(task)

    return night


def test_a_proposal_outlives_its_run_is_not_added_twice_and_runs_once(api, tracker, night):
    task, _, run = night(tracker.read(), tracker.label(1), tracker.remove(2), after := say("Done."))
    assert (run["status"], tracker.changes) == ("succeeded", [])
    assert "proposed, and not done" in after.requests[0].texts("tool")[-1]
    assert counted(api.run_now(task), "proposed") == {"send": 1, "delete": 1}
    label, remove = api.proposals(task=task)
    assert (label["run"], remove["effect"], remove["exposed"]["by"]) == (
        run["id"],
        "destructive",
        f"the service {tracker.name}",
    )
    assert label["text"].startswith(f"POST {tracker.url}/api/issues/1/labels")
    assert api.post(f"questions/{remove['id']}/answer/", approve=False)["action"] is None

    def approve(_):
        return api.http.post(f"questions/{label['id']}/answer/", json={"approve": True}).status_code

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(approve, range(4))) == [200, 409, 409, 409]
    action = api.ended(api.get(f"questions/{label['id']}/")["action"])
    assert (action["status"], action["cause"], counted(action, "done")) == (
        "succeeded",
        run["id"],
        {"send": 1},
    )
    assert [each["approved_by"] for each in api.list("audit/", run=action["id"])] == [action["principal"]]
    again = (
        api.http.post(f"runs/{action['id']}/retry/"),
        api.http.post("runs/", json={"kind": "action", "input": action["input"]}),
    )
    assert [each.status_code for each in again] == [409, 400]
    assert (tracker.changes, json.loads(tracker.seen[-1].body)) == (
        ["POST /api/issues/1/labels"],
        {"labels": ["bug"]},
    )


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda api, tracker, agent: api.patch(f"agents/{agent}/", tools=[]), "forbidden"),
        (lambda api, tracker, agent: api.patch(f"services/{tracker.name}/", base_url=tracker.url), "changed"),
    ],
    ids=["rights", "address"],
)
def test_an_approved_call_is_not_made_if_things_have_changed(api, tracker, night, change, code):
    task, agent, _ = night(tracker.label(1))
    change(api, tracker, agent)
    action = api.approve(*api.proposals(task=task))
    assert (action["error"]["code"], counted(action, "refused"), tracker.seen) == (code, {"send": 1}, [])


def test_a_task_that_was_edited_since_is_not_run_and_is_proposed_anew(api, night):
    other = api.task("errand", {})
    task, _, _ = night(use("run_task", name=other))
    api.patch(f"tasks/{other}/", input={"then": "succeed"})
    api.run_now(task)
    assert [api.approve(each)["status"] for each in api.proposals(task=task)] == ["failed", "succeeded"]
    assert len(api.list("runs/", task=other)) == 1


def test_an_action_fails_if_its_call_does(api, tracker, night):
    tracker.answers["/api/issues/1"] = lambda _: web.Response(status=404)
    tracker.answers["/api/issues/2"] = lambda http: http.transport.abort() or web.Response()
    task, _, _ = night(tracker.remove(1), tracker.remove(2))
    assert [api.approve(each)["error"]["code"] for each in api.proposals(task=task)] == ["tool", "lost"]
    assert tracker.changes == ["DELETE /api/issues/1", "DELETE /api/issues/2"]


def test_an_approved_schedule_keeps_the_bounds_of_the_run_that_proposed_it(api, model):
    name, bound = uuid.uuid4().hex, api.agent(tools=["schedule_task"])
    step = use("schedule_task", name=name, prompt="Look.", cron="0 7 1 1 *")
    run = api.ended(api.ask(model.script(step), within=[bound], instructions="Be brief."))
    assert api.approve(*api.proposals(run=run["id"]))["status"] == "succeeded"
    made = api.get(f"tasks/{name}/")["input"]
    assert (made["agent"], made["within"], made["instructions"]) == ("default", [bound], "Be brief.")


def test_programs_hear_of_each_proposal_and_people_of_all_at_once(stack, api, model, site, tracker, night):
    hook, chat = site.page(), site.page()
    target = api.post("notification-targets/", name=uuid.uuid4().hex, url=chat.replace("http", "json", 1))
    errand = model.script(use_all(tracker.label(1), tracker.label(2)))
    task, _, _ = night(use("delegate", prompt=errand), deliver=[{"url": hook}, {"target": target["name"]}])
    until(lambda: (len(site.posts[hook]), len(site.posts[chat])) == (3, 2))
    events, notices = ([json.loads(body) for _, body in site.posts[each]] for each in (hook, chat))
    links = [
        f"{stack.url}/admin/agents/question/waiting/#question-{each['id']}"
        for each in api.proposals(task=task)
    ]
    assert {each["question"]["url"] for each in events if "question" in each} == set(links)
    assert [counted(each["data"], "proposed") for each in events if "question" not in each] == [{"send": 2}]
    result, proposal = sorted(notices, key=lambda each: each["title"])
    assert (proposal["title"], proposal["message"].endswith(links[0])) == (f"{task} proposes 2 changes", True)
    assert all(f"\n{n}. Post to /issues/{n}/labels in" in proposal["message"] for n in (1, 2))
    assert f"- Proposed, not done: “Post to /issues/1/labels in {tracker.name}”, “" in result["message"]


def test_a_follow_up_answers_no_proposal(api, model, tracker):
    run = api.ask(model.script(tracker.label(1), wait := stall()), agent=api.agent(tools=tracker.tools))
    until(lambda: wait.requests)
    api.post(f"runs/{run}/messages/", text="yes")
    wait.gate.set()
    api.ended(run)
    assert len(api.proposals(run=run)) == 1


def test_neither_a_run_nor_another_user_can_approve(stack, api, tracker, night):
    task, _, _ = night(tracker.label(1))
    route = f"questions/{api.proposals(task=task)[0]['id']}/answer/"
    curl = 'curl -s -H "Authorization: Bearer $NIGHTCREW_TOKEN" --json \'{"approve": true}\''
    curl += f" ${{NIGHTCREW_API_URL}}{route}"
    assert '"status":403' in api.ended(api.start("command", argv=["sh", "-c", curl]))["result"][
        "stdout"
    ].replace(" ", "")
    assert stack.plain.http.post(route, json={"approve": True}).status_code == 404
    assert len(api.proposals(task=task)) == 1


def test_deleting_a_task_closes_its_proposals(api, tracker, night):
    task, _, run = night(tracker.label(1))
    api.send("DELETE", f"tasks/{task}/")
    assert [each["status"] for each in api.list("questions/", run=run["id"])] == ["expired"]


@pytest.fixture
def proposing(user, scripted, work):
    """Plays, in this process, a run of one task that proposes to schedule these tasks."""
    task = Task.objects.create(owner=user, name="night", kind="agent", input={"prompt": "Look."})

    def proposing(*names):
        steps = [use("schedule_task", name=each, prompt="Look.", cron="0 7 1 1 *") for each in names]
        return work(run_now(task, {"prompt": scripted.script(use_all(*steps))}))

    return proposing


def test_a_proposal_keeps_its_run_for_a_week_and_then_expires(proposing):
    run, conf.retention_days = proposing("a"), 1
    roll_up()
    assert prune(timezone.now() + timedelta(days=6)) == 0
    assert timedelta(days=7) < Question.objects.get().expires_at - run.created_at < timedelta(days=7, hours=1)
    Question.objects.update(expires_at=timezone.now())
    with pytest.raises(Refused):
        questions.answer(Question.objects.get(), "plain", approve=True)
    assert prune(timezone.now() + timedelta(days=8)) == 1


@pytest.mark.parametrize(
    ("nights", "waiting"),
    [
        (["aba"], "aba"),
        (["aa"], "aa"),
        (["aba", "aba"], "aba"),
        (["ab", "aba"], "aba"),
        (["a", "b", "a"], "ba"),
        (["a", "ba"], "ba"),
    ],
)
def test_proposals_wait_in_the_order_in_which_they_were_last_made(proposing, nights, waiting):
    for names in nights:
        assert receipt_of(proposing(*names)).proposed[0].count == len(names)
    assert "".join(each.arguments["name"] for each in Question.objects.order_by("created_at")) == waiting


@pytest.mark.parametrize(("first", "waiting"), [("a", 0), ("ab", 1)])
def test_an_approved_call_is_proposed_again_only_if_another_would_undo_it(proposing, first, waiting):
    proposing(*first)
    for proposal in Question.objects.order_by("created_at"):
        questions.answer(proposal, "plain", approve=True)
    proposing("a")
    assert Question.objects.open().count() == waiting


def test_proposals_past_the_limit_are_refused(proposing, monkeypatch):
    monkeypatch.setattr(questions, "MAX_PROPOSALS", 2)
    receipt = receipt_of(proposing("a", "b", "c", "a"))
    assert (Question.objects.count(), receipt.proposed[0].count, receipt.refused[0].count) == (2, 2, 2)


@pytest.mark.parametrize(("has_begun", "status"), [(False, "queued"), (True, "failed")])
def test_an_action_is_taken_over_only_if_its_call_had_not_started(proposing, has_begun, status):
    proposing("a")
    questions.answer(Question.objects.get(), "plain", approve=True)
    action = claim(Run.objects.get(kind="action"))
    if has_begun:
        action.record("tool_call", tool="schedule_task", key="2.0", effect="mutate")
    lifecycle.take_over(action)
    assert (latest(action).status, len(receipt_of(latest(action)).unknown)) == (status, has_begun)


def test_deleting_a_task_aborts_its_actions(proposing):
    proposing("a")
    questions.answer(Question.objects.get(), "plain", approve=True)
    Task.objects.get().delete()
    assert Run.objects.get(kind="action").status == "aborted"
