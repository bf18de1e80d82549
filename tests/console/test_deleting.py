"""A delete page says beforehand what would be lost, or why it cannot be done."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Question
from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.models import Run, Secret, Task
from jobs.starting import run_now
from project.console.routes import address_of
from tests.console.pages import MARKUP, page
from tests.harness.by_hand import chat_of, finish, latest, queue

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def home(tmp_path):
    conf.home = tmp_path


def test_a_refusal_comes_first_and_links_to_the_run_by_its_name(staff, user):
    run = queue(user, title=MARKUP)
    chosen = {"action": "delete_selected", "_selected_action": run.pk}
    for shown in staff.get(address_of(run, "delete")).text, staff.post(page(Run, "changelist"), chosen).text:
        assert re.search(f'in use by the run <a href="{address_of(run)}">.*&lt;script', shown)
        assert ("Are you sure" in shown, MARKUP in shown) == (False, False)


def test_a_secret_that_a_task_lists_is_refused_at_once(staff, user):
    secret = Secret.objects.create(owner=user, name="KEY", value="v")
    Task.objects.create(owner=user, name="t", kind="errand").secrets.add(secret)
    assert "The task t lists the secret KEY" in staff.get(address_of(secret, "delete")).text


def test_opening_a_delete_page_changes_nothing(client, root, user):
    client.force_login(root)
    task = Task.objects.create(owner=root, name="t", kind="errand", keep_workspace=True)
    live, ended, chat = run_now(task), finish(queue(user)), chat_of(user)
    for files in (folders := [Workspace(task.pk), Workspace(ended.pk), chat.files]):
        files.write("a.txt", b"kept")
    for each in task, ended, chat, user:
        assert "Are you sure" in client.get(address_of(each, "delete")).text
        each.refresh_from_db()
    assert [files.read("a.txt") for files in folders] == [b"kept"] * 3
    assert (latest(live).status, user.is_active) == ("queued", True)


def test_a_task_names_its_open_proposals_and_its_live_runs(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="errand")
    assert "proposal" not in staff.get(address_of(task, "delete")).text.partition("Are you sure")[2]
    asked = {"kind": Question.Kind.PROPOSAL, "expires_at": timezone.now() + timedelta(days=1)}
    Question.objects.create(run=run_now(task), conversation=chat_of(user), **asked)
    shown = staff.get(address_of(task, "delete")).text
    assert "1 open proposal will be closed" in shown
    assert "1 run under way will be aborted" in shown
