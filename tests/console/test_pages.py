import re
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from agents.conversations.questions import PATIENCE
from agents.conversations.turns import say
from agents.models import Agent, Connection, Conversation, Message, Question
from jobs.conf import conf
from jobs.models import Event, Run, Task, Trigger
from jobs.registry import JOBS
from project.console.live import feeds
from project.console.pages import base
from project.console.routes import address_of
from project.console.text import markdown
from project.console.urls import site
from tests.console.pages import MARKUP, page, task_form
from tests.harness.by_hand import FAILURE, chat_of, finish, queue, status

HOME = "/admin/"


def question_in(chat, **fields):
    asked = {"key": uuid4(), "text": "Sure?", "expires_at": timezone.now() + PATIENCE} | fields
    return Question.objects.create(conversation=chat, run=say(chat, "Hello.").run, **asked)


def things_of(user):
    chat, task = chat_of(user), Task.objects.create(owner=user, name="theirs", kind="errand", cron="@daily")
    finish(queue(user, task=task), error=FAILURE)
    question = question_in(chat)
    server = Connection.objects.create(name="c", base_url="http://127.0.0.1:1")
    return {Conversation: chat, Task: task, Question: question, Run: question.run, Connection: server}


def test_every_route_about_anothers_thing_is_not_found_and_needs_a_login(staff, root):
    tried = 0
    for model, thing in things_of(root).items():
        for view in vars(type(site.get_model_admin(model))).values():
            method, pattern = getattr(view, "route", ("", ""))
            if ":pk>" in pattern:
                url = page(model, "changelist") + re.sub(
                    "<.*?>", "1", re.sub(r"<\w+:pk>", str(thing.pk), pattern)
                )
                assert (
                    staff.generic(method, url).json()["detail"]
                    == f"There is no such {model._meta.verbose_name}."
                )
                assert Client().generic(method, url).url.startswith("/admin/login/")
                tried += 1
    assert tried > 15


def test_a_button_acts_only_by_a_post_that_comes_from_the_console(staff, user):
    run, careless = queue(user), Client(enforce_csrf_checks=True)
    careless.force_login(user)
    url = address_of(run, "stop")
    assert (staff.get(url).status_code, careless.post(url).status_code, status(run)) == (405, 403, "queued")
    assert (staff.post(url).json(), status(run)) == ({"go": address_of(run)}, "aborted")
    assert staff.post(address_of(run, "again")).json() == {"go": address_of(run.effects.get())}


def test_home_shows_staff_their_own_work_alone(staff, root):
    things_of(root)
    theirs = ("theirs", "Sure?", "It failed.", "1 queued", "1 in 14 days", "Flower", "Connections")
    assert [word for word in theirs if word in staff.get(HOME).text] == []
    staff.force_login(root)
    assert [word for word in theirs if word not in staff.get(HOME).text] == []
    assert "No worker is alive" in staff.get(HOME).text


@pytest.mark.parametrize(
    "text",
    [
        MARKUP,
        "[a](javascript:alert(1))",
        "[a](/admin/logout/)",
        "[a](data:text/html,b)",
        "![a](https://example.com/a.png)",
        "![a](//example.com/a.png)",
        "![a](%2e%2e/%2e%2e/a.png)",
        "![<img src=a>](https://example.com/a.png)",
        "[![a](https://example.com/a.png)](https://example.com/)",
        '```"><script>\nb\n```',
    ],
)
def test_markdown_runs_nothing_and_loads_nothing(text):
    assert not re.search(r'<script|<img|href="(?!https://)', markdown(text, Run()))


def test_a_picture_of_the_workspace_is_shown_and_any_other_image_is_a_plain_link():
    run = Run()
    shown = markdown('![By "region"](charts/a.png) ![Far](https://example.com/b.png) ![](c.svg)', run)
    files = address_of(run, "files")
    assert re.findall(r'<img src="(.*?)" alt="(.*?)"', shown) == [
        (f"{files}charts/a.png", "By &quot;region&quot;")
    ]
    assert re.findall(r'href="(.*?)"', shown) == [
        *(f"{files}charts/a.png", "https://example.com/b.png", f"{files}c.svg")
    ]
    assert re.sub("<.*?>", "", shown).split() == ["Far", "c.svg"]


def test_an_output_is_shown_once_and_in_the_order_that_it_was_written(staff, user):
    result = {"text": '{"supplier": "Tern", "net": 4711}', "output": {"net": 4711, "supplier": "Tern"}}
    text = staff.get(address_of(finish(queue(user), result=result))).text
    assert re.findall("Tern|net\\b.{1,12}4711", text) == ["Tern", "net&quot;: 4711"]


def test_a_result_is_shown_as_what_it_is(staff, user):
    sources = [{"url": "https://example.com/", "title": MARKUP}]
    result = {
        "brief": "**Yes**",
        "sources": sources,
        "svg": MARKUP,
        "html": MARKUP,
        "stdout": MARKUP,
        "x": [MARKUP],
        "pages": [1, 2],
    }
    run = finish(queue(user), result=result)
    text = staff.get(address_of(run)).text
    for shown in (
        "<strong>Yes",
        ">1, 2<",
        'href="https://example.com/"',
        '<img class="picture"',
        'sandbox="allow-scripts"',
    ):
        assert shown in text
    assert MARKUP not in text
    for name in ("svg", "html"):
        assert staff.get(page(Run, "piece", run.pk, name))["Content-Security-Policy"].startswith("sandbox ")
    assert staff.get(page(Run, "piece", run.pk, "stdout")).status_code == 404
    odd = finish(queue(user), result={"sources": [{"url": "javascript:a()"}], "text": 7})
    assert 'href="javascript' not in staff.get(address_of(odd)).text


def test_a_runs_cost_takes_in_its_descendants(staff, user):
    run = queue(user, cost=1)
    queue(user, parent=queue(user, parent=run, cost=2), cost=4)
    assert '<dd id="cost">$7.00\n' in staff.get(address_of(run)).text
    queue(user, parent=run, input_tokens=5)
    assert '<dd id="cost">$7.00+' in staff.get(address_of(run)).text


def test_a_feed_is_read_in_parts_with_no_row_missed_or_repeated(staff, user, monkeypatch):
    monkeypatch.setattr(feeds, "LENGTH", 2)
    chat = chat_of(user)
    for position in range(1, 6):
        chat.messages.create(position=position, role="user", text="Hello.")

    def read(**query):
        feed = staff.get(address_of(chat, "news"), query).context["feed"]
        return [each.position for each in feed.rows], feed.earlier, feed.has_more

    assert [read(), read(before=4), read(before=2)] == [
        ([4, 5], 4, False),
        ([2, 3], 2, False),
        ([1], None, False),
    ]
    assert [read(after=2), read(after=4)] == [([3, 4], None, True), ([5], None, False)]
    assert staff.get(address_of(chat, "news"), {"after": "9" * 30}).status_code == 400


def test_a_message_that_cannot_be_sent_says_why_and_leaves_no_conversation(staff):
    conf.workspace_bytes = 5000
    large = SimpleUploadedFile("a.txt", b"a" * 6000)
    faults = {
        "blank": {"text": " "},
        "Null": {"text": "\0"},
        "No agent": {"agent": "x"},
        "fit": {"files": large},
    }
    for word, fault in faults.items():
        assert word in staff.post(page(Conversation, "begin"), {"text": "Hello."} | fault).json()["detail"]
    assert not Conversation.objects.exists()


def test_only_the_approve_button_approves_and_only_once(staff, user):
    for sent, approved in [({"text": "yes"}, False), ({"approve": "no"}, False), ({"approve": "yes"}, True)]:
        question = question_in(chat_of(user), kind="approval")
        assert [staff.post(address_of(question, "reply"), sent).status_code for _ in "12"] == [204, 409]
        assert Question.objects.get(pk=question.pk).approved is approved
    assert staff.post(address_of(question_in(chat_of(user)), "reply"), {"text": " "}).status_code == 400


def test_a_plugins_job_gets_a_form_and_a_fault_keeps_what_was_typed(staff, user):
    assert 'name="input:errand:visit"' in staff.get(page(Task, "add")).text
    typed = {"kind": "agent", "input:agent:prompt": MARKUP, "input:agent:limits.steps": "many"}
    refused = staff.post(page(Task, "add"), task_form(user, **typed))
    assert refused.context["adminform"].errors == {
        "input": ["limits.steps: Input should be a valid integer."]
    }
    assert ('value="many"' in refused.text, MARKUP in refused.text) == (True, False)
    staff.post(page(Task, "add"), task_form(user, **typed | {"input:agent:limits.steps": "3"}))
    assert (Task.objects.get().input, Task.objects.get().precheck) == (
        {"prompt": MARKUP, "limits": {"steps": 3}},
        None,
    )


def test_a_task_whose_job_is_gone_still_opens_and_can_be_paused(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="gone", input={"a": 1}, cron="@daily")
    assert "gone" not in JOBS
    assert staff.post(address_of(task), task_form(user, kind="gone"), follow=True).redirect_chain
    for paused in ("yes", "no"):
        staff.post(address_of(task, "switch"), {"paused": paused})
        assert (Task.objects.get().next_run_at is None, Task.objects.get().input) == (
            paused == "yes",
            {"a": 1},
        )
    assert "No job is named" in staff.post(address_of(task, "start")).json()["detail"]


def test_a_task_shows_its_whole_chain_and_a_schedule_is_put_in_words(staff, user):
    a, b, c, d = (Task.objects.create(owner=user, name=name, kind="errand") for name in "abcd")
    for one, other in [(a, b), (b, c), (a, c), (c, d)]:
        Trigger.objects.create(upstream=one, task=other)
    chain = staff.get(address_of(c)).context["chain"]
    assert [[(stage.task, len(stage.triggers)) for stage in column] for column in chain] == [
        [(a, 0)],
        [(b, 1)],
        [(c, 2)],
        [(d, 1)],
    ]
    preview = page(Task, "preview")
    assert staff.get(preview, {"cron": "0 7 * * *", "timezone": "Asia/Tokyo"}).text.count("07:00 JST") == 3
    assert "not a time zone" in staff.get(preview, {"cron": "0 7 * * *", "timezone": "x"}).text


def test_an_agents_tools_and_limits_are_chosen_on_its_form(staff, user):
    fields = {"name": "a", "owner": user.pk, "context_tokens": 5000}

    def saved(**chosen):
        agent = Agent.objects.filter(owner=user).first()
        answer = staff.post(address_of(agent) if agent else page(Agent, "add"), fields | chosen)
        if answer.status_code == 200:
            return list(answer.context["adminform"].errors)
        return Agent.objects.filter(owner=user).values_list("tools", "auto_approve", "limits").get()

    assert saved(tools=["*", ""]) == (None, [], {})
    chosen = {"tools": ["read_file", "run_task"], "auto_approve": ["run_task"], "limits:cost": "0.5"}
    assert saved(**chosen) == (["read_file", "run_task"], ["run_task"], {"cost": 0.5})
    assert saved() == ([], [], {})
    assert (saved(tools=["nowhere/tool"]), saved(**{"limits:steps": "0"})) == (["tools"], ["limits"])
    assert staff.get(address_of(Agent.objects.get(name="default"))).status_code == 200


def fill(user, task, chat, run, count):
    ended = {"kind": "errand", "input": {}, "principal": user, "guard": run.guard, "rolled_up": True}
    for status_, links in [
        ("failed", {"task": task}),
        ("succeeded", {"task": task}),
        ("failed", {"parent": run}),
    ]:
        runs = [Run(status=status_, finished_at=timezone.now(), **ended, **links) for _ in range(count)]
        Run.objects.bulk_create(runs)
    start = chat.messages.count() + 1
    steers = Message.objects.bulk_create(
        Message(conversation=chat, position=start + index, role="steer", source_run=each)
        for index, each in enumerate(runs)
    )
    Event.objects.bulk_create(
        Event(run=run, type=type, data={"role": "steer", "message": each.pk, "tool": "t"})
        for each in steers
        for type in ("message", "tool_call")
    )
    for _ in range(min(count, 5)):
        question_in(chat_of(user))
        Task.objects.create(owner=user, name=uuid4().hex, kind="errand", cron="@daily")


def test_no_page_asks_more_of_the_database_as_it_fills(client, root, admin_user, monkeypatch):
    monkeypatch.setattr(base, "MOST_COUNTED", 150)
    client.force_login(admin_user)
    chat, task = chat_of(root), Task.objects.create(owner=root, name="t", kind="errand")
    run = say(chat, "Hello.").run
    ours = [model for model in site._registry if model._meta.app_label in ("jobs", "agents")]
    urls = [HOME, *map(address_of, (chat, task, run)), address_of(chat, "delete"), address_of(root, "delete")]
    urls += [page(model, "changelist") for model in ours]

    def queries(url):
        with CaptureQueriesContext(connection) as asked:
            assert client.get(url).status_code == 200
        for sql in (each["sql"] for each in asked):
            if re.search('FROM "(jobs_run|jobs_event|agents_message)"', sql):
                assert "DISTINCT" not in sql
                assert "LIMIT" in sql or "COUNT(" not in sql
        return len(asked)

    fill(root, task, chat, run, 1)
    client.get(HOME), client.get(address_of(task))  # Django's caches
    few = {url: queries(url) for url in urls}
    fill(root, task, chat, run, 120)
    assert [url for url in urls if queries(url) > few[url]] == []
    assert max(few.values()) <= 42
    assert "or more" in client.get(reverse("admin:jobs_run_changelist")).text
    assert client.get(address_of(chat)).text.count('class="said steer') == feeds.LENGTH


def test_a_form_that_is_sent_again_after_a_lost_answer_starts_nothing_more(client, root):
    client.force_login(root)
    task, failed = (
        Task.objects.create(owner=root, name="t", kind="errand"),
        finish(queue(root), error=FAILURE),
    )
    forms = [
        (reverse("admin:agents_conversation_begin"), {"text": "Hello."}),
        (address_of(chat_of(root), "say"), {"text": "Hello.", "when_busy": "queue"}),
        (address_of(task, "start"), {}),
        (address_of(failed, "again"), {}),
    ]
    for address, fields in forms:
        before = Run.objects.count()
        first, again, _ = (client.post(address, fields, headers={"Idempotency-Key": key}) for key in "aab")
        assert (first.status_code < 300, again.content, Run.objects.count()) == (
            True,
            first.content,
            before + 2,
        )
    assert Conversation.objects.count() == 3


def test_a_message_that_is_sent_again_does_not_write_its_upload_again(client, root):
    client.force_login(root)
    chat, key = chat_of(root), {"Idempotency-Key": "a"}
    for expected in (b"sent", b"edited"):
        client.post(
            address_of(chat, "say"), {"text": "Here.", "files": SimpleUploadedFile("a", b"sent")}, headers=key
        )
        assert chat.files.read("uploads/a") == expected
        chat.files.write("uploads/a", b"edited")
