import pytest
from django.contrib.auth.models import Group, Permission, User
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from agents.models import Agent, Assignment, Connection, Conversation
from jobs.files.workspace import Workspace
from jobs.models import NotificationTarget, Run, ServiceAccount, Task
from jobs.tasks.periodic import START_TASK, arguments_for
from project.console.live import feeds
from project.console.routes import address_of
from tests.console.pages import page
from tests.harness.by_hand import finish, queue


def permit(user, *codenames):
    user.user_permissions.add(*Permission.objects.filter(codename__in=codenames))


@pytest.fixture
def account(user):
    account = ServiceAccount.objects.create(user=User.objects.create_user("robot"))
    account.members.add(user)
    return account


def test_a_tasks_kept_files_are_not_reached_through_an_old_run_or_its_transcript(staff, root, account):
    task = Task.objects.create(owner=root, name="t", kind="errand", keep_workspace=True)
    Workspace(task.pk).write("plans.txt", b"Secret.")
    agent = Agent.objects.get(name="default")
    chat = Conversation.objects.create(owner=account.user, agent=agent, workspace=task.pk, is_chat=False)
    run, child = finish(queue(account.user, task=task)), finish(queue(account.user))
    Assignment.objects.create(run=child, steers=chat)

    def reached():
        files = [page(type(each), "file", each.pk, "plans.txt") for each in (run, child, chat)]
        answers = [*map(staff.get, files), staff.post(address_of(child, "again"))]
        answers.append(staff.post(address_of(chat, "say"), {"text": "Read plans.txt."}))
        listed = {"plans.txt</a>" in staff.get(address_of(each)).text for each in (run, child, chat)}
        return {each.status_code for each in answers}, listed

    assert reached() == ({403}, {False})
    staff.force_login(root)
    assert reached() == ({200, 204}, {True})


def test_no_permission_lets_staff_at_users_groups_or_accounts(staff, user, account):
    user.user_permissions.set(Permission.objects.all())
    for thing in (user, Group.objects.create(name="g"), account):
        urls = [page(type(thing), "add"), page(type(thing), "changelist"), address_of(thing)]
        assert {staff.post(url).status_code for url in [*urls, address_of(thing, "delete")]} == {403}
    assert staff.get(f"/admin/auth/user/{user.pk}/password/").status_code == 403


def test_a_superuser_cannot_lock_themselves_out(client, root):
    client.force_login(root)
    fields = {"username": "root", "date_joined_0": "2020-01-01", "date_joined_1": "00:00", "is_active": "on"}
    assert "lock yourself out" in client.post(address_of(root), fields | {"is_staff": "on"}).text
    assert client.post(address_of(root, "delete"), {"post": 1}).status_code == 403


def test_a_service_account_gets_a_user_of_its_own(client, root, user):
    client.force_login(root)
    fields = {"members": user.pk, "permissions": Permission.objects.get(codename="run_on_host").pk}
    assert "A user has this name" in client.post(page(ServiceAccount, "add"), fields | {"name": "root"}).text
    client.post(page(ServiceAccount, "add"), fields | {"name": "robot"})
    robot = user.nightcrew_memberships.get().user
    assert (robot.has_perm("jobs.run_on_host"), robot.has_usable_password()) == (True, False)


def test_an_agent_is_not_handed_to_another_owner(staff, user, account):
    agent = Agent.objects.create(owner=account.user, name="a")
    refused = staff.post(address_of(agent), {"name": "a", "owner": user.pk, "context_tokens": 5000})
    assert list(refused.context["adminform"].errors) == ["owner"]


def test_periodic_rows_need_the_right_to_change_them_and_anothers_schedule_stays(staff, user, root):
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    for owner in (user, root):
        args = arguments_for(Task.objects.create(owner=owner, name="t", kind="errand"))
        PeriodicTask.objects.create(name=f"row of {owner}", task=START_TASK, args=args, interval=hourly)
    permit(user, "view_periodictask", "change_intervalschedule", "delete_intervalschedule")
    rows = PeriodicTask.objects.filter(interval=hourly)
    disabling = {"action": "disable_tasks", "_selected_action": [row.pk for row in rows]}
    staff.post(page(PeriodicTask, "changelist"), disabling)
    assert not rows.filter(enabled=False).exists()
    permit(user, "change_periodictask", "delete_periodictask")
    staff.post(page(PeriodicTask, "changelist"), disabling)
    assert rows.get(enabled=False).name == "row of plain"
    shown = staff.get(address_of(hourly)).text
    assert ("row of plain" in shown, "row of root" in shown) == (True, False)
    assert {
        staff.post(address_of(hourly, view), {"post": 1}).status_code for view in ("change", "delete")
    } == {403}


def test_no_form_names_what_is_anothers(staff, user, root):
    server = Connection.objects.create(name="c")
    Agent.objects.create(owner=root, name="private-agent", connection=server)
    NotificationTarget.objects.create(name="private-target", url="json://localhost")
    permit(user, "delete_connection")
    for url in (address_of(server, "delete"), page(Task, "add")):
        shown = staff.get(url)
        assert (shown.status_code, "private-" in shown.text) == (200, False)


@pytest.mark.parametrize(
    "leaving", [lambda staff: staff.logout(), lambda _: User.objects.update(is_staff=False)]
)
def test_a_stream_ends_with_its_login(staff, user, monkeypatch, leaving):
    streams, real = [], feeds.EventStream
    monkeypatch.setattr(
        feeds, "EventStream", lambda *args, **more: streams.append(real(*args, **more)) or streams[0]
    )
    run = queue(user)
    staff.get(page(Run, "stream", run.pk))
    assert streams[0].read(0)[1] is False
    leaving(staff)
    assert streams[0].read(0) == ([], True)


def test_a_stream_lasts_with_sessions_in_signed_cookies(client, root, settings, monkeypatch):
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
    streams, real = [], feeds.EventStream
    monkeypatch.setattr(
        feeds, "EventStream", lambda *args, **more: streams.append(real(*args, **more)) or streams[0]
    )
    client.force_login(root)
    client.get(page(Run, "stream", queue(root).pk))
    assert streams[0].read(0)[1] is False


def test_signing_in_at_the_bare_login_page_leads_to_the_console(client, root):
    root.set_password("tide tables")
    root.save()
    assert (
        client.post("/admin/login/", {"username": root.username, "password": "tide tables"}).url == "/admin/"
    )


def test_a_shared_agent_is_read_in_lines_and_not_as_json(staff):
    agent = Agent.objects.create(name="s", tools=["web_fetch", "read_file"], limits={"steps": 7})
    shown = staff.get(address_of(agent)).text
    assert ("web_fetch<br>read_file" in shown, "steps: 7" in shown) == (True, True)
    assert "&quot;web_fetch" not in shown
