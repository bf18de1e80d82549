"""What a browser is not needed for, of the ways in which a page could lose or hide something."""

import pytest
from django.contrib.admin.models import LogEntry

from agents.models import Agent, Connection, Conversation, Message
from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.models import McpServer, Run, Service, Task
from jobs.starting import run_now
from tests.console.pages import page, task_form
from tests.harness.by_hand import FAILURE, chat_of, finish, queue


@pytest.fixture
def admin(client, root):
    client.force_login(root)
    return client


def text(response):
    return response.content.decode()


@pytest.mark.parametrize(
    ("model", "address", "secret", "typed"),
    [
        (Connection, "base_url", "key", "k"),
        (Service, "base_url", "secrets", "A=k"),
        (McpServer, "url", "secrets", "A=k"),
    ],
)
def test_a_new_address_asks_for_the_secret_again_or_for_its_removal(admin, model, address, secret, typed):
    fields = {"name": "a", "timeout": 5, address: "https://a.example.com"}
    admin.post(page(model, "add"), fields | {secret: typed})
    change, moved = page(model, "change", model.objects.get().pk), fields | {address: "https://b.example.com"}
    assert "One is stored" in text(admin.get(change))
    assert "Type it again, or remove it" in text(admin.post(change, moved))
    assert (getattr(model.objects.get(), address), bool(getattr(model.objects.get(), secret))) == (
        fields[address],
        True,
    )
    assert f"{typed}-new" in text(admin.post(change, moved | {"name": "no good", secret: f"{typed}-new"}))
    admin.post(change, moved | {"forget": "on"})
    assert (getattr(model.objects.get(), address), bool(getattr(model.objects.get(), secret))) == (
        moved[address],
        False,
    )
    assert "None is stored" in text(admin.get(change))


def test_a_form_that_is_sent_twice_acts_once_unless_it_was_refused(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    for token in ("one page", "one page", "another"):
        staff.post(
            page(Task, "changelist"),
            {"action": "run", "_selected_action": task.pk, "csrfmiddlewaretoken": token},
        )
    taken = task_form(user, csrfmiddlewaretoken="a third")
    assert (Run.objects.count(), staff.post(page(Task, "add"), taken).status_code) == (2, 200)
    Task.objects.update(name="out-of-the-way")
    staff.post(page(Task, "add"), taken)
    assert Task.objects.count() == 2


def test_a_refused_bulk_delete_deletes_nothing_and_leaves_no_history(admin, user):
    agents = [Agent.objects.create(owner=user, name=name) for name in ("free", "used")]
    Task.objects.create(owner=user, name="t", kind="agent", input={"agent": "used"})
    asked = {"action": "delete_selected", "post": "yes", "_selected_action": [each.pk for each in agents]}
    assert "is used by" in text(admin.post(page(Agent, "changelist"), asked, follow=True))
    assert (Agent.objects.filter(owner=user).count(), LogEntry.objects.count()) == (2, 0)


def test_a_list_does_not_retry_an_input_that_its_task_has_left_behind(staff, user):
    run = finish(run_now(task := Task.objects.create(owner=user, name="t", kind="errand")), error=FAILURE)
    task.input = {"then": "nap"}
    task.save()
    answer = staff.post(page(Run, "changelist"), {"action": "retry", "_selected_action": run.pk}, follow=True)
    assert ("Its task has changed since" in text(answer), Run.objects.count()) == (True, 1)


def test_files_past_the_first_fifty_can_be_reached_and_a_missing_one_is_a_page(staff, user, tmp_path):
    conf.home, run = tmp_path, finish(queue(user))
    for number in range(52):
        Workspace(run.pk).write(f"{number:02}.html", b"<p>Hi")
    assert "files/?after=49.html" in text(staff.get(page(Run, "change", run.pk)))
    files, browser = page(Run, "files", run.pk), {"Sec-Fetch-Dest": "document"}
    assert [f"{number}.html" in text(staff.get(f"{files}?after=49.html")) for number in (49, 51)] == [
        False,
        True,
    ]
    assert (
        staff.get(f"{files}51.html?download", headers=browser)["Content-Disposition"]
        == 'attachment; filename="51.html"'
    )
    missing = staff.get(f"{files}gone.txt", headers=browser)
    assert (missing.status_code, "<p>There is no file gone.txt" in text(missing)) == (404, True)


def test_an_empty_reply_and_a_deleted_agent_are_told_of(staff, user):
    (chat := chat_of(user)).append(Message(role="assistant", text=""))
    Conversation.objects.update(agent=None)
    shown = text(staff.get(page(Conversation, "change", chat.pk)))
    assert ("reply was empty" in shown, "Its agent has been deleted" in shown) == (True, True)
    assert "an empty result" in text(
        staff.get(page(Run, "change", finish(queue(user), result={"text": ""}).pk))
    )


def test_home_says_when_there_is_no_ceiling(staff):
    assert "There is no ceiling" not in text(staff.get("/admin/"))
    conf.daily_limits = {"cost": None}
    assert "There is no ceiling" in text(staff.get("/admin/"))
    conf.daily_limits = {"cost": 5}
    assert "There is no ceiling" not in text(staff.get("/admin/"))


def test_a_mistyped_header_and_a_new_client_id_are_refused_and_lose_no_secret(admin):
    fields = {"name": "a", "timeout": 5, "url": "https://a.example.com", "oauth": "on", "client_id": "one"}
    fields["issuer"] = "https://login.example.com"
    refused = admin.post(page(McpServer, "add"), fields | {"secrets": "Authorization: Basic a2V5=="})
    assert "Write each as NAME=value" in text(refused)
    admin.post(page(McpServer, "add"), fields | {"secrets": "A = b", "client_secret": "s"})
    moved = admin.post(page(McpServer, "change", McpServer.objects.get().pk), fields | {"client_id": "two"})
    server = McpServer.objects.get()
    assert ("Type it again" in text(moved), server.client_secret, server.secrets) == (True, "s", {"A": "b"})
