"""A task's watch in the console."""

import pytest
from django.template.loader import render_to_string

from agents.models import Message
from jobs.conf import conf
from jobs.models import NotificationTarget, Task, WatchItem
from project.console.engine import own_templates
from tests.console.pages import page, task_form
from tests.harness.site import Site

PAGE = "https://shop.example/"


def test_a_watch_is_set_kept_and_taken_away_in_the_form(staff, user):
    typed = {"watching_what": "page", "watch:page:page": PAGE, "watch:page:ignore": "^Updated"}
    assert "Say what to watch" in staff.post(page(Task, "add"), task_form(user, watching_what="page")).text
    staff.post(page(Task, "add"), task_form(user, **typed))
    task = Task.objects.get()
    assert task.watch == {"page": PAGE, "ignore": ["^Updated"]}
    assert '<option value="page" selected>' in staff.get(page(Task, "change", task.pk)).text
    staff.post(page(Task, "change", task.pk), task_form(user, **typed | {"watching_what": ""}))
    assert Task.objects.get().watch is None


@pytest.mark.parametrize(("select", "shown"), [("b", "&lt;i&gt;40"), ("u", "has nothing that")])
def test_the_form_shows_what_would_be_watched(staff, user, select, shown):
    with Site() as site:
        conf.private_hosts = {("127.0.0.1", site.port)}
        url = site.page("<html><p>Terms</p><b><code>&lt;i&gt;40</code></b></html>")
        typed = {"watching_what": "page", "watch:page:page": url, "watch:page:select": select}
        answer = staff.post(page(Task, "look"), task_form(user, **typed))
    assert (shown in answer.text, "Terms" in answer.text, Task.objects.count()) == (True, False, 0)


def test_the_page_draws_a_change_and_tries_a_set_aside_item_again(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="errand", watch={"page": PAGE})
    data = {"title": "Changed", "diff": "@@ -1 +1 @@\n-40\n+<b>50"}
    item = WatchItem.objects.create(task=task, key="k", data=data, status="set_aside")
    assert '<span class="added">+&lt;b&gt;50' in staff.get(page(Task, "change", task.pk)).text
    staff.post(page(Task, "retry_items", task.pk), {"item": item.pk})
    assert (WatchItem.objects.get().status, task.runs.get().started_by) == ("waiting", "watch")


def test_the_forms_put_a_watchs_options_in_words_and_give_an_apprise_url(staff, root):
    staff.force_login(root)
    form = staff.get(page(Task, "add")).text
    assert ">At the first check</label>" in form
    assert '<option value="">One for all new items</option>' in form
    assert '<option value="skip" >Skip what is there already</option>' in form
    assert "mailtos://" in staff.get(page(NotificationTarget, "add")).text


def test_a_failed_calls_summary_loses_only_the_prefix():
    message = Message(
        role="tool", text="Error: RuntimeError: no", answers={"tool": "run_script", "ok": False}
    )
    with own_templates():
        assert "failed: RuntimeError: no<" in render_to_string("console/message.html", {"message": message})


def test_a_dismissed_item_leaves_the_page_and_starts_no_run(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="errand", watch={"page": PAGE})
    first, *_ = (
        WatchItem.objects.create(task=task, digest=key, data={"title": f"Item {key}"}, status=status)
        for key, status in (("a", "set_aside"), ("b", "set_aside"), ("c", "postponed"))
    )
    staff.post(page(Task, "dismiss_items", task.pk), {"item": first.pk})
    shown = staff.get(page(Task, "change", task.pk)).text
    assert ("Item a" in shown, "1 item was set aside" in shown) == (False, True)
    staff.post(page(Task, "dismiss_items", task.pk))
    assert [each.status for each in task.items.order_by("pk")] == ["skipped", "skipped", "postponed"]
    assert not task.runs.exists()
