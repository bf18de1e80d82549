"""In a host project, being staff is not enough for the console."""

import re

import pytest
from django.contrib.auth.models import Permission
from django.urls import is_valid_path

from jobs.conf import conf
from jobs.models import Run
from project.console.live import feeds
from tests.console.pages import page
from tests.harness.by_hand import queue
from tests.harness.routes import console_routes

OPEN = ("static/", "login/", "logout/", "jobs/mcpgrant/callback/")


@pytest.fixture
def permission(db):
    list(console_routes())  # first, since the setting also decides which pages there are
    conf.stand_alone = False
    return Permission.objects.get(codename="use_console")


def test_no_page_opens_without_the_permission_whatever_others_the_user_has(staff, user, permission):
    user.user_permissions.set(Permission.objects.exclude(pk=permission.pk))
    run = str(queue(user).pk)
    for template in (each for each in console_routes() if not each.startswith(OPEN)):
        path = re.sub(r"{\w+}", "1", template.replace("{app_label}", "agents"))
        paths = [f"/admin/{each}" for each in (path, path.replace("1", run, 1))]
        answers = [send(each) for each in paths if is_valid_path(each) for send in (staff.get, staff.post)]
        assert {(each.status_code, "use_console" in each.text) for each in answers} == {(403, True)}, template
    assert staff.post("/admin/logout/").status_code == 200


def test_the_permission_opens_it_and_its_loss_ends_a_stream(staff, user, permission, monkeypatch):
    streams, real = [], feeds.EventStream
    monkeypatch.setattr(
        feeds, "EventStream", lambda *args, **more: streams.append(real(*args, **more)) or streams[0]
    )
    user.user_permissions.add(permission)
    staff.get(page(Run, "stream", queue(user).pk))
    assert streams[0].read(0)[1] is False
    user.user_permissions.clear()
    assert streams[0].read(0) == ([], True)
