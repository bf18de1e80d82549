"""Installing a recipe by REST, from the command line and in the console."""

import pytest
from aiohttp import web
from django.urls import reverse

from agents.models import Agent
from jobs.conf import conf
from jobs.models import NotificationTarget, Service, Task
from project.recipes import catalog
from project.recipes.questions import Question
from tests.console.pages import MARKUP
from tests.harness.client import V1
from tests.harness.outside import Outside
from tests.harness.tracker import KEY, Tracker
from tests.project.cli.terminal import Said, type_in

RECIPE = """\
title: Café watch
description: It looks at a tracker.
questions:
  - {name: desk, type: service, label: Desk}
  - {name: url, type: url, label: Address}
  - {name: token, type: secret, label: Token}
  - {name: topic, type: paragraph, label: Topic, default: anything}
  - {name: at, type: time, label: Time, default: "07:00", more: true}
services:
  - name: $desk
    shared: true
    base_url: $url
    secrets: {Authorization: Bearer $token}
agents:
  - name: $name
    instructions: $topic
    tools: ["http__${desk}__get", "http__${desk}__send"]
    grants: [{tool: "http__${desk}__send", at_most: 3}]
tasks:
  - name: $name
    kind: agent
    input: {agent: $name, prompt: "Look for $topic, under $5 or $$six."}
    cron: $at * * *
    timezone: $timezone
    deliver: [{target: $notify}]
"""


@pytest.fixture
def desk(database_thread):
    with Tracker() as desk:
        desk.answers["/api"] = lambda http: web.Response(
            status=200 if http.headers["Authorization"] == f"Bearer {KEY}" else 401
        )
        desk.given = {"url": f"{desk.url}/api", "token": KEY}
        yield desk


@pytest.fixture
def install(operator, desk):
    def install(file=RECIPE, route="install", client=operator, **answers):
        return client.post(f"{V1}recipes/{route}/", {"file": file, "answers": desk.given | answers})

    return install


@pytest.fixture
def shipped(operator, scripted, database_thread):
    """Preview a shipped recipe, with some of its right answers replaced."""

    def preview(name, **answers):
        given = outside.answers(name) | answers
        conf.private_hosts = {("127.0.0.1", port) for port in outside.ports}
        return operator.post(f"{V1}recipes/preview/", {"recipe": name, "answers": given}).json()

    with Outside() as outside:
        yield preview


def made():
    return [
        each.name for model in (Service, Agent, Task) for each in model.objects.all() if not is_seed(each)
    ]


def is_seed(thing):
    return isinstance(thing, Agent) and thing.owner_id is None


def test_the_shipped_recipes_are_listed_with_their_questions(plain):
    listed = plain.get(f"{V1}recipes/").json()["results"]
    assert [each["name"] for each in listed] == list(catalog.NAMES)
    assert [each["name"] for each in listed[0]["questions"] if each["required"]] == ["feeds"]


def test_it_makes_ordinary_things_and_says_what_they_may_do(install, desk, root):
    NotificationTarget.objects.create(name="team", url="json://team.example", everyone=True)
    answer = install(at="6:30 pm", timezone="Europe/Oslo", notify="team")
    assert answer.status_code == 201, answer.text
    task, (agent,) = Task.objects.get(), answer.json()["agents"]
    assert (task.owner, task.cron, task.timezone) == (root, "30 18 * * *", "Europe/Oslo")
    assert task.input["prompt"] == "Look for anything, under $5 or $six."
    assert task.destinations.get().target.name == "team"
    assert Service.objects.get().secrets == {"Authorization": f"Bearer {KEY}"}
    assert ["desk" in str(agent[part]) for part in ("unasked", "proposed")] == [True, True]
    assert (answer.json()["dry_run"], len(desk.seen), KEY in answer.text) == ("cafe-watch", 1, False)


def test_a_preview_tests_and_stores_nothing(install):
    answer = install(route="preview")
    assert (answer.status_code, len(answer.json()["tests"]), made()) == (200, 1, [])


@pytest.mark.parametrize(
    "text",
    [
        'x"\ntasks:\n  - {name: more, kind: command, input: {argv: [id]}}',
        "$token ${token} $$ $HOME {{ token }} {% debug %} {token} %(token)s \\1",
        "{shared: true}",
        "null",
        "*alias # 1",
    ],
)
def test_an_answer_stays_text(install, text):
    assert install(topic=text).status_code == 201
    assert Agent.objects.get(name="cafe-watch").instructions == text
    assert Task.objects.get().input["prompt"] == f"Look for {text}, under $5 or $six."


def test_a_secret_is_not_read_from_the_servers_environment(install, desk, monkeypatch):
    monkeypatch.setenv("HIDDEN", KEY)
    assert install(token="$HIDDEN").status_code == 400
    assert [each.headers["Authorization"] for each in desk.seen] == ["Bearer $HIDDEN"]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"token": "wrong"}, "401"),
        ({"token": ""}, "needs an answer"),
        ({"at": "teatime"}, "Give a time"),
        ({"topic": {"a": 1}}, "Give a text"),
        ({"name": "a b"}, "Use letters"),
        ({"timezone": "Mars"}, "Mars"),
        ({"colour": "red"}, "no such question"),
        ({"notify": "nobody"}, "none to choose"),
    ],
)
def test_a_wrong_answer_is_named_and_nothing_is_made(install, answers, cause):
    answer = install(**answers)
    assert (answer.status_code, cause in answer.text, made()) == (400, True, [])


def test_a_mistake_in_the_last_entry_undoes_the_first(install):
    answer = install(RECIPE + "    retries: many\n")
    assert (answer.status_code, "Line 26" in answer.text, made()) == (400, True, [])


def test_a_misspelt_field_is_named_even_if_it_holds_an_answer(install):
    assert "Line 23: task cafe-watch: crn: Unknown field" in install(RECIPE.replace("cron:", "crn:")).text


@pytest.mark.parametrize(
    ("name", "answers", "question"),
    [
        ("mail-triage", {"imap": ""}, "imap"),
        ("morning-brief", {"imap": "mail.example"}, "imap"),
        ("database-report", {"url": "postgres://kim:word@127.0.0.1:1/shop"}, "url"),
    ],
)
def test_a_wrong_address_is_not_blamed_on_what_uses_the_service(shipped, name, answers, question):
    assert list(shipped(name, **answers)["errors"]) == [question]


def test_a_failed_test_of_a_shipped_recipe_gives_only_its_cause(shipped, tmp_path):
    errors = shipped("database-report", url=f"sqlite://{tmp_path}/none.db")["errors"]
    assert list(errors.values()) == [[f"There is no file {tmp_path}/none.db."]]


def test_what_an_agent_may_do_is_said_without_the_names_of_tools(shipped):
    report = shipped("mail-triage")
    (agent,) = report["agents"]
    assert "Move a mail to another folder of mailbox. Only once a run, if folder is" in agent["unasked"][-1]
    assert ("__" in str(agent), report["warnings"]) == (False, [])
    assert "Run one SELECT on the database." in shipped("database-report")["agents"][0]["unasked"]


def test_a_mailbox_that_cannot_send_is_warned_of(shipped):
    (warning,) = shipped("mail-triage", smtp="")["warnings"]
    assert "mail-triage cannot do this: Reply to the sender" in warning


@pytest.mark.parametrize(
    "typed",
    [
        "https://a.example/x,y\r\n\r\nhttp://b.example/ ",
        "a.example/x,y, http://b.example/,",
        "a.example/x,y; http://b.example/ https://a.example/x,y",
    ],
)
def test_addresses_are_read_as_people_paste_them(typed):
    question = Question(name="feeds", type="urls", label="Feeds")
    assert question.read(typed) == ["https://a.example/x,y", "http://b.example/"]


def test_the_wrong_one_of_several_addresses_is_named(shipped):
    errors = shipped("news-digest", feeds=["http://127.0.0.1/a", "ftp://127.0.0.1/b"])["errors"]
    assert errors == {"feeds": ["Address 2: Give an http or https address."]}


def test_a_second_one_gets_a_new_name_and_can_use_the_firsts_service(install):
    install()
    assert "exists already" in install(name="cafe-watch").text
    assert install(desk="desk", url="", token="").status_code == 201
    assert sorted(made()) == ["cafe-watch", "cafe-watch", "cafe-watch-2", "cafe-watch-2", "desk"]


def test_it_gives_a_user_no_right_that_they_lack(install, plain, desk):
    answer = install(client=plain)
    assert (answer.status_code, made(), desk.seen) == (400, [], [])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Bearer $token}", "Bearer $token, Key: abc}", "Line 13: A secret does not belong in a file"),
        ("label: Token", "label: Token, default: abc", "Line 6: "),
        ("instructions: $topic", "instructions: $token", "Line 16: $token is a secret"),
        ("instructions: $topic", "instructions: $topik", "Line 16: No question is named topik"),
        ("input: {", "input: {script: 'ask(\\\"$topic\\\")', ", "Line 22: An answer is text"),
        ("title: Café watch\n", "", "title"),
        ("type: time", "type: clock", "Line 8: type"),
        ("agents:", "agent:", "Line 14: agent"),
        (RECIPE, "- a", "A recipe has"),
    ],
)
def test_a_mistake_in_a_file_is_named_with_its_line(install, desk, old, new, cause):
    answer = install(RECIPE.replace(old, new))
    assert (answer.status_code, desk.seen) == (400, [])
    assert cause in answer.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_command_installs_a_file_as_windows_saves_it(root, desk, tmp_path, monkeypatch, encoding):
    (file := tmp_path / "mine.yaml").write_bytes(RECIPE.replace("\n", "\r\n").encode(encoding))
    monkeypatch.setenv("KEY", KEY)
    said = Said("recipes", "add", file, f"url={desk.url}/api", "token=$KEY")
    assert (said.error, made()) == (None, ["desk", "cafe-watch", "cafe-watch"])
    assert "nightcrew tasks run cafe-watch --dry-run" in said.out


def test_the_command_takes_no_secret_on_its_line(root):
    assert "is a secret" in str(Said("recipes", "add", "triage-issues", "token=abc").error)


@pytest.mark.parametrize(("last", "count"), [("y", 1), ("n", 0)])
def test_the_command_asks_again_after_a_wrong_answer(root, database_thread, monkeypatch, last, count):
    type_in(monkeypatch, f"perhaps\nno\n{last}\n")
    said = Said("recipes", "add", "answer-from-documents")
    assert ("Give yes or no" in said.err, "may do this unasked" in said.out) == (True, True)
    assert len(made()) == count


def test_the_console_sends_a_secret_nowhere_until_a_files_summary_has_been_read(client, root, desk):
    client.force_login(root)
    form = {"file": RECIPE} | {
        f"answer-{name}": each for name, each in (desk.given | {"topic": MARKUP}).items()
    }
    summary = client.post(reverse("admin:recipes"), form | {"step": "check"}).text
    assert (desk.url in summary, MARKUP in summary, desk.seen, made()) == (True, False, [], [])
    done = client.post(reverse("admin:recipes"), form | {"step": "make"}).text
    assert ("Dry run" in done, KEY in done, len(made())) == (True, False, 3)
    assert ("cafe-watch first runs <time" in done, "To get them by mail" in done) == (True, True)


def test_the_console_leads_on_to_the_files_and_the_chat(client, root, database_thread):
    client.force_login(root)
    done = client.post(reverse("admin:recipe", args=["answer-from-documents"]), {"step": "make"}).text
    assert ("Add files to" in done, "?agent=answer-from-documents" in done) == (True, True)


@pytest.mark.parametrize("name", catalog.NAMES)
def test_each_has_a_page(client, root, name):
    client.force_login(root)
    address = reverse("admin:recipe", args=[name])
    assert address in client.get(reverse("admin:recipes")).text
    assert "Continue" in client.get(address).text


def test_a_user_hears_before_the_questions_that_an_operator_must_add_the_service(client, root, user):
    def is_told(who, name="database-report"):
        client.force_login(who)
        return "only an operator" in client.get(reverse("admin:recipe", args=[name])).text

    user.is_staff = True
    user.save()
    assert (is_told(user), is_told(user, "mail-triage"), is_told(root)) == (True, False, False)
    Service.objects.create(name="shop", kind="sql", base_url="sqlite:///shop.db", everyone=True)
    assert not is_told(user)
