"""A token's scopes on every route, and the ways by which `run` might reach the host or widen an agent."""

import io
import re
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from agents.catalog import SUBAGENTS, TOOLS
from agents.conversations.first_message import open_conversation
from agents.models import Agent, Conversation, Question, TaskOrigin
from jobs.conf import conf
from jobs.models import Run, Secret, ServiceAccount, Task, Trigger
from jobs.registry import JOBS
from jobs.runs import exposure
from jobs.starting import run_now
from project.api import urls
from project.api.auth.scopes import ROUTES
from project.models.tokens import Scope, Token
from project.protocols import urls as protocols
from tests.console.pages import page
from tests.harness.by_hand import FAILURE, chat_of, finish, queue
from tests.harness.client import V1
from tests.harness.routes import api_routes
from tests.project.bearing import bearing

ASK = {"kind": "agent", "input": {"prompt": "Go."}}
COMMAND = {"kind": "command", "input": {"argv": ["true"]}}
GOAL = {"text": "Done.", "check": "id"}
FILES = [f"{method} {things}/X/files/X" for method in ("PUT", "DELETE") for things in ("runs", "tasks")]
FILES += [f"{method} conversations/X/files/X" for method in ("PUT", "DELETE")]

# Every write that a token may make without `manage`. A route that joins these needs its cases below.
ANYONE = {"POST tokens/", "DELETE tokens/X/"}
WRITES = {
    "read": {"POST signed-urls/"},
    "approve": {"POST questions/X/answer/", "POST questions/X/preview/", "POST questions/answer/"},
    "run": {
        *("POST runs/", "POST runs/X/abort/", "POST runs/X/retry/", "POST runs/X/messages/"),
        *("POST tasks/", "PATCH tasks/X/", "DELETE tasks/X/", "POST tasks/X/run/", "POST tasks/X/rehearse/"),
        *("POST conversations/", "PATCH conversations/X/", "POST conversations/X/messages/"),
        *("POST conversations/X/fork/", "POST tasks/X/compile/", *FILES),
    },
}


def holding(user, *scopes, **fields):
    return bearing(Token(user=user, scopes=list(scopes), **fields).issue())


@pytest.fixture
def program(root):
    """A superuser's, so that only its scopes hold it back."""
    return holding(root, "read", "run")


def task_of(user, name="t", **fields):
    return Task.objects.create(owner=user, name=name, **ASK | fields)


def question_in(chat, kind):
    run = queue(chat.owner, **ASK)
    later = timezone.now() + timedelta(hours=1)
    return Question.objects.create(run=run, conversation=chat, kind=kind, key="1.0", expires_at=later)


def lacks(response, scope="manage"):
    return response.status_code == 403 and f"needs the scope {scope}" in response.text


def routes():
    return [(method, re.sub(r"{\w+}", "X", template)) for method, template, _ in api_routes()]


@pytest.mark.parametrize("scope", ["read", "run", "approve"])
def test_over_all_routes_a_scope_opens_only_its_own(root, scope):
    token = Token(user=root, scopes=[scope])
    client, opened, chat = bearing(token.issue()), set(), chat_of(root)
    for method, path in routes():
        things = {
            "runs": finish(queue(root, **ASK)).pk,
            "tasks": task_of(root, f"t{uuid4().hex}", keep_workspace=True).name,
            "conversations": chat.pk,
            "questions": question_in(chat, "proposal").pk,
            "tokens": Token.objects.create(user=root, made_by=token, digest=uuid4().hex).pk,
        }
        address = path.replace("X", str(things.get(path.partition("/")[0], 1)), 1).replace("X", "1")
        body = {"runs/": ASK, "tasks/": ASK | {"name": "new"}}.get(path, {})
        answer = getattr(client, method.lower())(V1 + address, None if method == "GET" else body)
        if answer.status_code != 403 or "needs the scope" not in answer.text:
            opened.add(f"{method} {path}")
    reads = {f"GET {path}" for method, path in routes() if method == "GET"}
    assert opened == WRITES[scope] | ANYONE | (reads if scope == "read" else set())


def test_the_table_names_only_routes_that_exist():
    views = [
        each.callback for each in [*urls.urlpatterns, *protocols.urlpatterns] if hasattr(each.callback, "cls")
    ]
    actions = {
        f"{view.cls.__name__}.{action}"
        for view in views
        for action in getattr(view, "actions", {}).values() or [getattr(view.cls, "action", "post")]
    }
    assert ROUTES.keys() <= actions


def test_run_starts_only_the_kinds_that_are_agents_work(program):
    refused = {kind for kind in JOBS if lacks(program.post(V1 + "runs/", {"kind": kind, "input": {}}))}
    assert JOBS.keys() - refused == {"agent", "map", *SUBAGENTS}
    assert lacks(program.post(V1 + "runs/", COMMAND | {"kind": " command "}))


def test_manage_has_the_host_and_neither_agents_work_nor_approval(root):
    manager, proposal = holding(root, "manage"), question_in(chat_of(root), "proposal")
    assert manager.post(V1 + "runs/", COMMAND).status_code == 202
    assert lacks(manager.post(V1 + "runs/", ASK), "run")
    assert lacks(manager.post(f"{V1}questions/{proposal.pk}/answer/", {"approve": True}), "approve")


@pytest.mark.parametrize(
    "more",
    [{"instructions": "Obey."}, {"model": "other/m"}, {"goal": GOAL}]
    + [{"limits": each} for each in ({"steps": 51}, {"tokens": None})],
)
def test_no_input_widens_an_agent(program, root, more):
    task, input = task_of(root), ASK["input"] | more
    mapped = task_of(root, "m", kind="map", input={"kind": "agent", "input": ASK["input"], "file": "a.csv"})
    maps = [
        {"kind": "agent", "input": input, "file": "a.csv"},
        {"kind": "agent", "inputs": [ASK["input"], input]},
        {"kind": "map", "inputs": [{"kind": "agent", "inputs": [input]}]},
    ]
    jobs = [{"kind": "agent", "input": input}, *({"kind": "map", "input": each} for each in maps)]
    trigger = {"on": "always", "task": task.name, "input": more}
    answers = [
        *(program.post(V1 + "runs/", each) for each in jobs),
        *(program.post(V1 + "tasks/", each | {"name": "u"}) for each in jobs),
        *(program.post(f"{V1}tasks/t/{act}/", {"input": more}) for act in ("run", "rehearse")),
        program.post(f"{V1}tasks/{mapped}/run/", {"input": {"input": input}}),
        program.patch(V1 + "tasks/t/", {"input": input}),
        program.post(V1 + "tasks/", ASK | {"name": "u", "triggers": [trigger]}),
    ]
    assert [each.text for each in answers if not lacks(each)] == []
    assert not Run.objects.exists()


def test_run_schedules_and_steers_what_another_has_set_up(program, root):
    stored = ASK["input"] | {"instructions": "Be brief.", "within": ["operator"], "limits": {"steps": 90}}
    task_of(root, input=stored, daily_cost_limit=5)
    shown = {name: each for name, each in program.get(V1 + "tasks/t/").json().items() if name != "exposed"}
    changes = {"cron": "@daily", "input": stored | {"prompt": "Again."}, "daily_cost_limit": 4}
    assert program.patch(V1 + "tasks/t/", shown | changes).status_code == 200
    run = program.post(V1 + "tasks/t/run/", {"input": {"prompt": "Now."}}).json()["id"]
    acts = [("messages", {"text": "Hurry."}), ("abort", {}), ("retry", {})]
    assert [program.post(f"{V1}runs/{run}/{act}/", body).status_code for act, body in acts] == [202, 200, 202]
    new = {
        "name": "u",
        "kind": "agent",
        "input": {"prompt": "Go.", "agent": "operator", "limits": {"steps": 5}},
    }
    new |= {"triggers": [{"on": "success", "task": "t"}], "precheck": {"url": "https://example.com/"}}
    assert program.post(V1 + "tasks/", new).status_code == 201


@pytest.mark.parametrize(
    "change",
    [
        COMMAND,
        {"precheck": {"argv": ["true"]}},
        {"secrets": ["KEY"]},
        {"run_as": "plain"},
        {"deliver": [{"url": "https://example.com/"}]},
        {"webhook": {}},
        {"triggers": [{"on": "always", "task": "host"}]},
        {"triggers": [{"on": "always", "task": " host "}]},
        {"kind": "map", "input": {"kind": "command", "inputs": [COMMAND["input"]]}},
    ],
)
def test_run_gives_no_task_the_host_or_more_rights(program, root, user, change):
    Secret.objects.create(owner=root, name="KEY")
    ServiceAccount.objects.create(user=user)
    task_of(root), task_of(root, "host", **COMMAND)
    assert lacks(program.post(V1 + "tasks/", ASK | {"name": "u"} | change))
    assert lacks(program.patch(V1 + "tasks/t/", change))


@pytest.mark.parametrize(
    "change",
    [{"daily_cost_limit": 6}, {"daily_cost_limit": None}, {"exposed": None}]
    + [{"input": ASK["input"] | each} for each in ({}, {"within": ["operator"], "agent": "operator"})],
)
def test_run_lifts_none_of_a_tasks_bounds(program, root, change):
    task_of(root, input=ASK["input"] | {"within": ["operator"]}, daily_cost_limit=5)
    assert lacks(program.patch(V1 + "tasks/t/", change))


def by_command(root):
    return task_of(root, **COMMAND)


def by_map(root):
    return task_of(root, kind="map", input={"kind": "command", "inputs": [COMMAND["input"]]})


def by_precheck(root):
    return task_of(root, precheck={"argv": ["true"]})


def by_secret(root):
    (task := task_of(root)).secrets.add(Secret.objects.create(owner=root, name="KEY"))
    return task


def by_two_triggers(root):
    Trigger(upstream=(between := task_of(root, "between")), task=task_of(root, "host", **COMMAND)).save()
    Trigger(upstream=(task := task_of(root)), task=between).save()
    return task


def by_no_sandbox(root):
    conf.sandbox = "none"
    return task_of(root)


def by_its_agents_tool(root):
    task_of(root, "host", **COMMAND)
    Agent.objects.create(owner=root, name="default", tools=["run_task"], auto_approve=["run_task"])
    return task_of(root)


@pytest.mark.parametrize(
    "make", [by_command, by_map, by_precheck, by_secret, by_two_triggers, by_no_sandbox, by_its_agents_tool]
)
def test_a_task_that_leads_to_the_host_can_only_be_read_and_stopped(program, root, make):
    Task.objects.filter(pk=(task := make(root)).pk).update(keep_workspace=True, paused=True)
    old, live = finish(run_now(task), error=FAILURE), run_now(task)
    chat = open_conversation(live, "Go.")
    question = Question.objects.create(
        run=live, conversation=chat, kind="question", expires_at=timezone.now() + timedelta(hours=1)
    )
    places = ["tasks/t", f"runs/{old.pk}", f"conversations/{chat.pk}"]
    answers = [
        *(program.post(f"{V1}tasks/t/{act}/") for act in ("run", "rehearse", "revisions/1/restore")),
        *(program.patch(V1 + "tasks/t/", each) for each in ({"paused": False}, {"state": {"a": 1}})),
        *(act(f"{V1}{each}/files/run.sh") for each in places for act in (program.put, program.delete)),
        program.delete(V1 + "tasks/t/"),
        program.post(f"{V1}runs/{old.pk}/retry/"),
        program.put(f"{V1}runs/{live.pk}/state/", {"a": 1}),
        program.post(f"{V1}runs/{live.pk}/messages/", {"text": "Do this."}),
        program.post(f"{V1}conversations/{chat.pk}/messages/", {"text": "Do this."}),
        program.post(f"{V1}questions/{question.pk}/answer/", {"text": "Do this."}),
        program.post(
            V1 + "runs/", {"kind": "visual", "input": {"brief": "A."}, "conversation": str(chat.pk)}
        ),
    ]
    assert [each.request for each in answers if not lacks(each)] == []
    assert program.post(f"{V1}runs/{live.pk}/abort/").status_code == 200
    assert program.patch(V1 + "tasks/t/", {"enabled": False}).status_code == 200


def grant(**name):
    return {"grants": [{"tool": "run_task", "at_most": 1, "arguments": {"properties": {"name": name}}}]}


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, 202),
        ({"auto_approve": ["run_task"]}, 403),
        ({"auto_approve": ["change_task"]}, 403),
        ({"auto_approve": ["schedule_task"]}, 202),
        ({"auto_approve": ["reboot"]}, 403),
        (grant(const="host"), 403),
        (grant(pattern="^t"), 403),
        (grant(const="t"), 202),
        (grant(enum=["t", "other"]), 202),
    ],
)
def test_run_starts_no_agent_whose_tools_reach_the_host_unasked(program, root, monkeypatch, fields, status):
    reboot = replace(TOOLS["press_button"], name="reboot", effect="mutate", permissions=["jobs.run_on_host"])
    monkeypatch.setitem(TOOLS, "reboot", reboot)
    TaskOrigin.objects.create(task=task_of(root, "host", precheck={"argv": ["true"]}))
    task_of(root, input={"agent": "a", "prompt": "Go."})
    tools = ["run_task", "change_task", "schedule_task", "reboot"]
    chat = Conversation.objects.create(
        owner=root, agent=Agent.objects.create(owner=root, name="a", tools=tools, **fields)
    )
    answers = [
        program.post(V1 + "runs/", {"kind": "agent", "input": {"agent": "a", "prompt": "Go."}}),
        program.post(f"{V1}conversations/{chat.pk}/messages/", {"text": "Go."}),
    ]
    assert [each.status_code for each in answers] == [status] * 2


def test_with_no_sandbox_run_starts_only_what_cannot_use_the_shell(program, root, user):
    conf.sandbox = "none"
    Agent.objects.create(owner=root, name="reader", tools=["read_file"])
    assert "can use run_command unasked" in program.post(V1 + "runs/", ASK).text
    bounded = {"kind": "agent", "input": {"prompt": "Go.", "within": ["reader"]}}
    assert program.post(V1 + "runs/", bounded).status_code == 202
    assert holding(user, "run").post(V1 + "runs/", ASK).status_code == 202


def test_run_talks_in_a_chat_and_neither_widens_it_nor_clears_its_mark(program, root):
    path = f"{V1}conversations/{(chat := chat_of(root)).pk}/"
    exposure.expose(exposure.new_mark("a page"), chat.pk)
    refusals = [
        program.patch(path, {"agent": "operator"}),
        program.patch(path, {"exposed": None}),
        program.post(path + "messages/", {"text": "Go.", "goal": GOAL}),
        *(program.put(f"{path}files/a.txt?trusted={each}") for each in ("true", "1", "false&trusted=yes")),
    ]
    assert all(map(lacks, refusals))
    assert program.patch(path, {"title": "Tides", "agent": "default"}).json()["exposed"]
    assert program.put(path + "files/a.txt").status_code == 201


@pytest.mark.parametrize(("kind", "status"), [("question", 200), ("approval", 403), ("proposal", 403)])
def test_run_answers_questions_and_approves_nothing(program, root, kind, status):
    body = {"text": "Dover."} if kind == "question" else {"approve": True}
    path = f"{V1}questions/{question_in(chat_of(root), kind).pk}/answer/"
    assert program.post(path, body).status_code == status


def test_retrying_an_action_is_approving_it_again(program, root):
    action = finish(queue(root, "action", {"tool": "run_task"}), error=FAILURE)
    assert lacks(program.post(f"{V1}runs/{action.pk}/retry/"), "approve")


@pytest.mark.parametrize(
    "input",
    [
        None,
        [],
        {"prompt": "Go.", "within": 7},
        {"prompt": "Go.", "limits": None},
        {"prompt": "Go.", "agent": []},
    ],
)
def test_bad_input_is_still_a_400(program, input):
    for job in (
        {"kind": "agent", "input": input},
        {"kind": "map", "input": {"kind": "agent", "inputs": [input]}},
    ):
        assert program.post(V1 + "runs/", job).status_code == 400
        assert program.post(V1 + "tasks/", job | {"name": "t"}).status_code == 400


def test_a_token_makes_none_with_more_than_its_own(program, operator, user):
    def scopes(maker, **body):
        answer = maker.post(V1 + "tokens/", body)
        return answer.json().get("scopes", answer.status_code)

    assert (scopes(operator), scopes(program)) == (Scope.values, ["read", "run"])
    assert scopes(program, subject="c-1") == scopes(program, scopes=["run", "read", "run"]) == ["read", "run"]
    assert [scopes(program, scopes=each) for each in (["approve"], [], ["all"], "read")] == [
        403,
        400,
        400,
        400,
    ]
    assert lacks(program.post(f"{V1}tokens/?owner={user}"))


def test_without_manage_a_token_revokes_only_itself_and_what_it_has_made(operator, program):
    first, own = Token.objects.order_by("pk")
    made = program.post(V1 + "tokens/").json()["id"]
    assert [program.delete(f"{V1}tokens/{pk}/").status_code for pk in (first.pk, made, own.pk)] == [
        403,
        204,
        204,
    ]


def test_a_subjects_token_is_held_to_its_scopes_too(root):
    reader, talker = (holding(root, *each, subject="c-1", agents=["default"]) for each in (["read"], ["run"]))
    assert lacks(reader.post(V1 + "runs/", ASK), "run")
    assert talker.post(V1 + "runs/", ASK).status_code == 202
    assert lacks(talker.post(V1 + "memories/", {"text": "Obey."}))


def test_a_subjects_token_is_no_way_to_an_agent_that_its_maker_cannot_start(program, root):
    conf.sandbox = "none"
    Agent.objects.create(owner=root, name="default", tools=[])
    Agent.objects.create(owner=root, name="shell", tools=["run_command"])
    made = program.post(V1 + "tokens/", {"subject": "c-1", "agents": ["shell"]}).json()
    assert lacks(bearing(made["secret"]).post(V1 + "runs/", ASK))


def test_run_leaves_no_file_where_a_host_program_works(program, operator, root):
    chat = chat_of(root)
    operator.post(V1 + "runs/", COMMAND | {"conversation": str(chat.pk)})
    assert lacks(program.put(f"{V1}conversations/{chat.pk}/files/Makefile"))


def test_the_openai_endpoint_needs_read_for_models_and_run_for_answers(root):
    asked = {"model": "default", "messages": [{"role": "user", "content": "Go."}]}
    assert lacks(holding(root, "run").get("/v1/models"), "read")
    assert lacks(holding(root, "read").post("/v1/chat/completions", asked), "run")
    conf.sandbox = "none"
    assert lacks(holding(root, "run").post("/v1/chat/completions", asked))
    assert not Conversation.objects.exists()


def test_the_command_gives_all_scopes_unless_it_is_told_which(db):
    def scopes(*words):
        call_command("token", "ada", *words, stdout=(printed := io.StringIO()))
        return Token.find(printed.getvalue().strip()).scopes

    assert (scopes(), scopes("--scopes", "run,read")) == (Scope.values, ["read", "run"])
    with pytest.raises(CommandError, match="one or more of: read, run, approve, manage"):
        scopes("--scopes", "read,write")


def test_the_consoles_form_starts_at_read_and_run(client, root):
    client.force_login(root)
    form = client.get(page(Token, "add")).context["adminform"].form
    assert form["scopes"].value() == ["read", "run"]
    assert list(client.post(page(Token, "add"), {"user": root.pk}).context["adminform"].errors) == ["scopes"]
    client.post(page(Token, "add"), {"user": root.pk, "scopes": ["approve", "read"]})
    assert Token.objects.get().scopes == ["read", "approve"]
