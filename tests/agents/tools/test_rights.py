import threading
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.catalog import TOOLS
from agents.conversations.inbox import unanswered_calls
from agents.conversations.turns import say as tell
from agents.models import Agent, Conversation, Message, Question
from agents.runtime.approvals import settle
from agents.runtime.gate import Verdict, decide
from agents.tools.calls import OpenCall
from agents.tools.registry import Call, ToolError
from agents.tools.rights import Rights
from agents.tools.toolbox import Toolbox
from jobs.models import Task
from jobs.text.masks import masked
from jobs.worker.attempt import Attempt
from project.tools.routes import request
from tests.harness.model import say, stall, use, use_all
from tests.harness.waiting import until


def exists(api, task):
    return api.http.get(f"tasks/{task}/").is_success


def schedule(**arguments):
    return use(
        "schedule_task", **{"name": uuid.uuid4().hex, "prompt": "Look.", "cron": "0 7 1 1 *"} | arguments
    )


def test_an_unattended_run_makes_the_changes_that_its_agent_waives_and_proposes_the_others(api, model):
    task, tools = api.task("errand", {}), ["list_tasks", "run_task", "schedule_task", "delete_task"]
    agent = api.agent(tools=tools, auto_approve=["run_task"])
    step = use_all(use("delete_task", name=task), schedule(), use("run_task", name=task))
    run = api.ended(api.ask(model.script(step), agent=agent))["id"]
    assert step.requests[0].tools == [*sorted(tools), "give_up", "await_proposals"]
    assert [each["tool"] for each in api.proposals(run=run)] == ["delete_task", "schedule_task"]
    assert [each["cause"] for each in api.list("runs/", task=task)] == [run]


def test_a_destructive_tool_cannot_be_waived(api):
    assert "destructive" in api.http.post("agents/", json={"name": "a", "auto_approve": ["delete_task"]}).text


def test_what_is_approved_runs_once_and_is_in_the_audit_trail(api, model):
    task, chat = api.task("errand", {"then": "succeed"}), api.chat()
    run = api.say(chat, model.script(use("run_task", name=task)))
    question = api.question(chat)
    assert (question["kind"], question["arguments"]) == ("approval", {"name": task})
    assert '"then": "succeed"' in question["text"]
    api.reaches(run, "waiting")
    assert [each["outcome"] for each in api.list("audit/", run=run)] == ["awaiting approval"]
    answer = f"questions/{question['id']}/answer/"
    assert api.http.post(answer, json={"text": "yes"}).status_code == 400
    assert [api.http.post(answer, json={"approve": True}).status_code for _ in range(2)] == [200, 409]
    api.ended(run)
    assert len(api.list("runs/", task=task)) == 1
    (entry,) = api.list("audit/", run=run)
    assert (entry["outcome"], entry["effect"], bool(entry["approved_by"])) == ("succeeded", "mutate", True)


@pytest.mark.parametrize("how", ["refusal", "message", "change"])
def test_what_is_not_approved_as_it_stands_goes_back_to_the_model(api, model, how):
    task, chat = api.task("errand", {}), api.chat(api.agent(tools=["delete_task"]))
    run = api.say(chat, model.script(use("delete_task", name=task)))
    answer = f"questions/{api.question(chat)['id']}/answer/"
    if how == "refusal":
        api.post(answer, approve=False, text="Not that one.")
    elif how == "message":
        api.say(chat, "Not that one.")
    else:
        api.patch(f"tasks/{task}/", input={"then": "fail"})
        api.post(answer, approve=True)
    assert ("has changed" if how == "change" else "Not that one.") in api.results(run)[0]
    assert exists(api, task)
    assert [each["outcome"] for each in api.list("audit/", run=run)] == ["refused"]


def test_a_call_that_cannot_work_is_not_put_to_a_person(api, model):
    run = api.say(api.chat(), model.script(use_all(schedule(cron="often"), use("run_task", name="a/b"))))
    assert [text.startswith("Error") for text in api.results(run)] == [True, True]
    assert api.events(run, "question") == []


def test_a_preview_shows_what_cannot_be_seen(api, model):
    chat = api.chat()
    run = api.say(chat, model.script(schedule(prompt="safe\u202eesrever")))
    assert "safe\\u202eesrever" in api.question(chat)["text"]
    api.post(f"runs/{run}/abort/")


@pytest.fixture
def pending(user):
    """A chat turn in this process, with a call to delete_task that is yet to be admitted."""
    Task.objects.create(owner=user, name="t", kind="errand")
    agent = Agent.objects.create(owner=user, name="a", tools=["delete_task"])
    chat = Conversation.objects.create(owner=user, agent=agent)
    run = tell(chat, "Delete it.").run
    made = {"id": "c", "tool": "delete_task", "arguments": '{"name": "t"}'}
    opened, tool = (
        OpenCall(chat.append(Message(role="assistant", run=run, calls=[made])), made),
        TOOLS["delete_task"],
    )
    call = Call(Attempt(run, None, None), chat, opened.key, Toolbox([], [agent]), 1000)

    def admit():
        return settle(Verdict(opened, call, opened.stage(), tool, {"name": "t"}, decision="ask"), tool)

    return call, admit


INVENTED = ["https://stranger.example/?k=1"]


@pytest.mark.parametrize(
    ("name", "is_exposed", "invented", "in_a_chat", "unattended", "dry"),
    [
        ("web_fetch", True, [], "run", "run", "run"),
        ("edit_file", True, [], "run", "run", "run"),
        ("web_fetch", True, INVENTED, "ask", "refuse", "refuse"),
        ("run_task", False, [], "run", "run", "record"),
        ("run_task", True, [], "ask", "propose", "record"),
        ("run_task", True, INVENTED, "ask", "propose", "record"),
        ("schedule_task", False, [], "ask", "propose", "record"),
        ("delete_task", False, [], "ask", "propose", "record"),
        ("write_file", False, [], "refuse", "refuse", "refuse"),
    ],
)
def test_the_gate(name, is_exposed, invented, in_a_chat, unattended, dry):
    tools = ["web_fetch", "edit_file", "run_task", "schedule_task", "delete_task"]
    agent = Agent(name="a", tools=tools, auto_approve=["run_task", "delete_task"])

    def decision(attended, is_dry):
        try:
            rights = Rights(None, [agent], attended)
            return decide(TOOLS[name], rights, is_exposed=is_exposed, is_dry=is_dry, invented=invented)
        except ToolError:
            return "refuse"

    assert [decision(True, False), decision(False, False), decision(False, True)] == [
        in_a_chat,
        unattended,
        dry,
    ]


def test_an_approval_expires(pending):
    _, admit = pending
    assert admit() == Question.objects.get().expires_at
    Question.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    with pytest.raises(ToolError, match="Nobody approved"):
        admit()


def test_a_successor_finds_an_approved_call_begun(pending):
    call, admit = pending
    admit()
    Question.objects.update(approved=True, answered_at=timezone.now())
    assert admit() is None
    (opened,) = unanswered_calls(call.conversation)
    assert "outcome unknown" in str(opened.outcome_so_far(call.conversation))


def test_an_agent_cannot_approve_even_by_a_route(pending):
    call, admit = pending
    admit()
    with pytest.raises(ToolError, match="Only a person"):
        request(call, "POST", "question-answer", {"approve": True}, pk=Question.objects.get().pk)


@pytest.mark.parametrize("taken", ["permission", "tool"])
def test_a_right_that_is_taken_away_counts_at_once(stack, api, model, taken):
    account = stack.account("auth.view_user")
    api.post(f"agents/?owner={account}", name="clerk", tools=["list_users", "deactivate_user"])
    first, second = use("list_users"), use("list_users")
    second.gate = threading.Event()
    task = api.task("agent", {"agent": "clerk", "prompt": model.script(first, second)}, run_as=account)
    run = api.post(f"tasks/{task}/run/")["id"]
    until(lambda: second.requests)
    if taken == "permission":
        api.patch(f"service-accounts/{account}/", permissions=[])
    else:
        api.patch(f"agents/clerk/?owner={account}", tools=[])
    second.gate.set()
    allowed, refused = api.results(run)
    assert (account in allowed, "Error" in refused, "deactivate_user" in first.requests[0].tools) == (
        True,
        True,
        False,
    )
    trail = api.list("audit/", principal=account, tool="list_users", effect="read")
    assert [(each["outcome"], each["error"]) for each in trail] == [
        ("refused", refused[7:]),
        ("succeeded", None),
    ]


def test_a_tool_is_not_offered_without_its_permission(stack, model):
    step = use("list_users")
    run = stack.plain.ask(model.script(step), agent=stack.plain.agent(tools=["list_users", "list_runs"]))
    assert ("auth.view_user" in stack.plain.results(run)[0], step.requests[0].tools) == (
        True,
        ["list_runs", "give_up"],
    )


def test_the_api_tools_see_what_their_principal_sees(stack, api, model):
    task, own = api.task("errand", {}), stack.plain.task("errand", {})
    api.run_now(task)
    agent = stack.plain.agent(tools=["*", "run_task"], auto_approve=["run_task"])
    step = use_all(use("list_tasks"), use("list_runs", task=task), use("run_task", name=task))
    tasks, runs, started = stack.plain.results(stack.plain.ask(model.script(step), agent=agent))
    assert (own in tasks, task in tasks, runs, started[:5]) == (True, False, "[]", "Error")
    assert {each["principal"] for each in stack.plain.list("audit/")} == {"plain-user"}


def test_scheduling_and_delegating_gain_no_rights(api, model):
    both = {"auto_approve": ["schedule_task"]}
    narrow = api.agent(tools=["delegate", "schedule_task", "list_files"], **both)
    wide = api.agent(tools=["*", "schedule_task", "run_task"], auto_approve=["schedule_task", "run_task"])
    later, name = use("run_command", command="true"), uuid.uuid4().hex
    handed = schedule(name=name, prompt=model.script(later))
    api.ended(api.ask(model.script(use("delegate", agent=wide, prompt=model.script(handed))), agent=narrow))
    first = handed.requests[0]
    assert first.tools == ["search_knowledge", "delegate", "list_files", "give_up", "await_proposals"]
    (instructions,) = first.texts("system")  # which name the tools that are not sent
    assert ("schedule_task" in instructions, "run_task" in instructions) == (True, False)
    assert "does not have the tool" in api.results(api.run_now(name)["id"])[0]


def test_a_delegate_changes_only_what_its_parent_may_without_asking(api, model):
    task, hand = api.task("errand", {}), api.agent(tools=["run_task"], auto_approve=["run_task"])
    turn = api.say(
        api.chat(), model.script(use("delegate", agent=hand, prompt=model.script(use("run_task", name=task))))
    )
    (delegate,) = until(lambda: api.list("runs/", parent=turn))
    assert (api.ended(delegate["id"])["receipt"]["proposed"][0]["tool"], api.list("runs/", task=task)) == (
        "run_task",
        [],
    )


def test_the_audit_trail_masks_arguments_and_keeps_calls_that_made_no_sense(api, model):
    leaky = use("list_files", folder="https://me:hunter2@host/?token=abc123 sk-0123456789abcdef")
    step = use_all(leaky, use("nothing", password="hunter2"), say("", calls=[("list_files", "{oops")]))
    run = api.ended(api.ask(model.script(step)))["id"]
    assert {str(each["arguments"]): each["outcome"] for each in api.list("audit/", run=run)} == {
        "{'folder': 'https://me:***@host/?token=*** ***'}": "succeeded",
        "{'password': '***'}": "refused",
        "{oops": "refused",
    }


@pytest.mark.parametrize(
    "text",
    [
        'password = "hunter2 hunter2"',
        "mysql --password hunter2",
        "curl -u me:hunter2",
        "Authorization: Bearer hunter2",
        {"credentials": ["hunter2"]},
    ],
)
def test_secrets_are_masked_as_people_write_them(text):
    assert "hunter2" not in str(masked(text))


def test_a_call_that_its_turn_never_reached_is_in_the_audit_trail(api, model):
    chat = api.chat()
    run = api.say(chat, model.script(use_all(use("ask_user", question="So?"), use("run_task", name="t"))))
    api.question(chat)
    api.post(f"runs/{run}/abort/")
    api.ended(run)
    assert [(each["tool"], each["outcome"]) for each in api.list("audit/", run=run)] == [
        ("run_task", "refused"),
        ("ask_user", "interrupted"),
    ]


def test_an_agent_that_bounds_a_task_cannot_be_deleted(api):
    bound = api.agent()
    api.task("agent", {"prompt": "Look.", "within": [bound]})
    assert api.http.delete(f"agents/{bound}/").status_code == 409


def test_a_right_taken_away_counts_for_a_call_that_was_judged_before_its_neighbour(api, model, site):
    page, agent = site.page("Words.", kind="text/plain"), api.agent(tools=["list_files", "web_fetch"])
    both = stall(calls=[("list_files", {}), ("web_fetch", {"url": page})])
    run = api.ask(model.script(use("web_fetch", url=page), both), agent=agent)
    until(lambda: both.requests)
    api.patch(f"agents/{agent}/", tools=["web_fetch"])
    both.gate.set()
    assert "does not have the tool list_files" in api.results(run)[1]
