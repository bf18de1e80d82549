"""What Home shows, to whom, and at what cost."""

import os
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.models import Question
from jobs.conf import conf
from jobs.files.lookup import workspace_of
from jobs.files.workspace import Workspace
from jobs.models import DailyUsage, ServiceAccount, Task
from jobs.models.budget import Usage
from jobs.starting import run_now
from project.api.support import morning
from project.api.support.morning import Morning
from project.console.routes import address_of
from project.models import Token
from project.recipes import catalog
from tests.console.pages import MARKUP, page
from tests.console.test_chats import talk
from tests.harness.by_hand import FAILURE, chat_of, finish, queue
from tests.harness.client import V1
from tests.project.bearing import bearing

HOME = "/admin/"


@pytest.fixture(autouse=True)
def own_folder(tmp_path):
    conf.home = tmp_path


def task_of(user, name="digest", **fields):
    return Task.objects.create(owner=user, name=name, kind="errand", **fields)


def report(task, text, *files, **columns):
    run = run_now(task)
    for path in files:
        workspace_of(run).write(path, b"x")
    (run := finish(run, result={"text": text})).update(**columns)
    return run


def test_a_tasks_latest_result_is_readable_with_its_files_whatever_came_after_it(staff, user):
    task = task_of(user)
    report(task, "Stale.")
    run = report(task, f"All **well**. {MARKUP} See [it](z.md).", "a b.csv", "z.md", ".git/config")
    report(task, "Nothing new.", silent=True)
    report(task, "Rehearsed.", dry_run=True)
    finish(run_now(task), error=FAILURE)
    assert [(each.run, each.files) for each in Morning(user).results] == [(run, ["z.md", "a b.csv"])]
    text = staff.get(HOME).text
    assert ("<strong>well" in text, "has failed since" in text, MARKUP in text) == (True, True, False)
    assert (link := address_of(run, "files") + "a%20b.csv") in text
    assert staff.get(link).status_code == 200


def test_the_results_of_late_before_a_tasks_latest_are_listed_under_it(staff, user, root, monkeypatch):
    monkeypatch.setattr(morning, "EARLIER", 2)
    busy, calm = task_of(user, "busy"), task_of(user, "calm")
    report(calm, "Last week.", finished_at=timezone.now() - timedelta(days=7))
    for text in "First.", f"Second. {MARKUP}", "Third." * 1000, "Fourth.":
        report(busy, text)
        report(busy, "Nothing new.", silent=True)
        report(busy, "Another's.", principal=root)
    report(calm, "Today.")
    results = bearing(Token(user=user).issue()).get(V1 + "home/").json()["results"]
    assert {result["task"]: [each["opening"] for each in result["earlier"]] for result in results} == {
        "busy": [("Third." * 1000)[:200], f"Second. {MARKUP}"],
        "calm": [],
    }
    text = staff.get(HOME).text
    assert ("2 earlier results" in text, "Second." in text, MARKUP in text) == (True, True, False)


def test_checkouts_and_copies_are_no_results_unless_they_are_named(user):
    checkout = "shop/.git/HEAD", "shop/tax.py", "shop/README.md", "shop/__pycache__/tax.pyc"
    book, table = "maps/9ee9509b/results.xlsx", "maps/9ee9509b/results.csv"
    copies = "items/268bf517/1-in.xlsx", "outbox/e22a20988a1720eb/a.png", "results.xlsx", book, table
    text = f"See shop/tax.py and [it]({book})."
    report(task_of(user), text, *checkout, *copies, "results.csv", "maps/oban.png")
    (result,) = Morning(user).results
    assert result.files == ["shop/tax.py", book, "results.csv", "maps/oban.png"]


def test_a_kept_folders_older_files_are_not_the_runs(user):
    folder = Workspace((task := task_of(user, keep_workspace=True)).pk)
    folder.write("old.txt", b"x")
    os.utime(folder.root / "old.txt", (0, 0))
    report(task, "Done.", "new.txt")
    assert Morning(user).results[0].files == ["new.txt"]


def test_results_and_files_are_shown_only_to_those_who_may_see_them(user, root, django_user_model):
    report(task_of(root, "theirs"), "Secret.")
    account = ServiceAccount.objects.create(user=django_user_model.objects.create_user("robot"))
    task = task_of(user, keep_workspace=True)
    own = report(task, "Mine.", "kept.txt")
    report(task, "As the robot.", principal=account.user)
    Task.objects.filter(pk=task.pk).update(run_as=account)
    assert [(each.run, each.files) for each in Morning(user).results] == [(own, [])]
    account.members.add(user)
    assert [(each.run.result, each.files) for each in Morning(user).results] == [
        ({"text": "As the robot."}, ["kept.txt"])
    ]
    assert [each.task.name for each in Morning(root).results] == ["digest", "theirs"]


def test_a_huge_result_is_cut_and_further_tasks_are_on_the_next_page(staff, user, monkeypatch):
    monkeypatch.setattr(morning, "RESULTS", 2)
    task_of(user, "never")
    for name in "abc":
        report(task_of(user, name), f"Of {name}. " * 100_000)
    first, second = staff.get(HOME), staff.get(HOME, {"skip": 2})
    assert [[card.result.task.name for card in each.context["cards"]] for each in (first, second)] == [
        ["c", "b"],
        ["a"],
    ]
    assert ("Results of more tasks" in first.text, "Results of more tasks" in second.text) == (True, False)
    assert (len(first.text) < 200_000, "The rest is on" in first.text) == (True, True)


def test_a_failing_task_is_listed_once_with_its_error_and_a_weekends_failure_is_still_there(user):
    task = task_of(user)
    *_, last = (finish(run_now(task), error=FAILURE) for _ in range(3))
    friday, older = (finish(queue(user), error=FAILURE) for _ in range(2))
    friday.update(finished_at=timezone.now() - timedelta(hours=60))
    older.update(finished_at=timezone.now() - timedelta(days=4))
    assert [(each.kind, each.reason, each.run) for each in Morning(user).problems] == [
        ("failing", "3 failed in a row. It failed.", last),
        ("failed", "It failed.", friday),
    ]


def test_a_result_is_shown_with_what_became_of_its_proposals(staff, user):
    now, other = timezone.now(), report(task_of(user, "other"), "Calm.")
    run = report(task_of(user), "The post waits for your approval.")
    Question.objects.create(
        run=run,
        conversation=chat_of(user),
        kind="proposal",
        text="Post.",
        expires_at=now,
        answered_at=now,
        answered_by="ann",
        approved=True,
        action=finish(queue(user), result={"text": "Posted."}),
    )
    cards = staff.get(HOME).text.split("<article")[1:]
    assert [(address_of(other) in each, "by ann, and done." in each) for each in cards] == [
        (False, True),
        (True, False),
    ]


def test_the_number_of_queries_does_not_grow(staff, user):
    def queries_with(names):
        for name in names:
            run = report(task := task_of(user, name, cron="@daily", keep_workspace=True), "Done.", "a.txt")
            finish(run_now(task), error=FAILURE)
            run_now(task)
            finish(queue(user), error=FAILURE)
            finish(queue(user), result={})
            asked = {"kind": "proposal", "text": "Send it.", "expires_at": timezone.now() + timedelta(1)}
            Question.objects.create(run=run, conversation=talk(chat_of(user)), **asked)
            answer = {
                "answered_at": timezone.now(),
                "approved": True,
                "action": finish(queue(user), result={}),
            }
            Question.objects.create(run=run, conversation=chat_of(user), key="2.0", **asked, **answer)
            Question.objects.create(run=queue(user), conversation=chat_of(user), **asked)
        staff.get(HOME)  # which adds the new runs to the totals
        with CaptureQueriesContext(connection) as queries:
            staff.get(HOME)
        return len(queries)

    assert queries_with("a") == queries_with("bcde")


def test_two_users_tasks_of_one_name_are_not_added_together(client, user, root):
    for owner, cost in ((user, 1), (root, 2)):
        (run := run_now(task_of(owner))).add_usage(Usage(1, 1, 0, Decimal(cost)))
        finish(run)
    client.force_login(root)
    for address in (HOME, page(DailyUsage, "changelist")):
        spenders = client.get(address).context["spenders"]
        assert [(each["owner"], each["spent"]) for each in spenders] == [("root", 2), ("plain", 1)]
    api = bearing(Token(user=root).issue())
    for name in ("digest", "digest (deleted)"):
        rows = api.get(V1 + "usage/?by=task").json()["results"]
        assert [(each["task"], each["task_owner"], each["cost"]) for each in rows] == [
            (name, "plain", 1),
            (name, "root", 2),
        ]
        Task.objects.all().delete()


def test_the_api_gives_what_home_shows(user, root):
    run = report(task_of(user), "Done.", "a.txt")
    failed = finish(queue(user), error=FAILURE)
    talk(chat_of(user), "Plan the trip")
    report(task_of(root, "theirs"), "Secret.")
    home = bearing(Token(user=user, scopes=["read"]).issue()).get(V1 + "home/").json()
    assert [(each["run"], each["result"], each["files"]) for each in home["results"]] == [
        (str(run.pk), {"text": "Done."}, ["a.txt"])
    ]
    assert [(each["run"], each["task"]) for each in home["problems"]] == [(str(failed.pk), None)]
    assert ([each["title"] for each in home["unread"]], home["next"]) == (["Plan the trip"], None)


def test_home_offers_every_recipe_until_there_is_a_task(staff, user):
    assert staff.get(HOME).text.count('class="card" href="/admin/recipes/') == len(catalog.shipped())
    task_of(user)
    text = staff.get(HOME).text
    assert ('id="recipes"' in text, "Use a recipe" in text) == (False, True)
