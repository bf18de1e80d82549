import pytest
from django.apps import apps
from django.contrib import admin
from django.urls import reverse

from agents.models import Agent, Connection, Conversation, RoleModel
from agents.starting import say, send_out
from jobs.models import Run, Task
from jobs.worker.lease import Lease
from project.models import IdempotencyKey, Token
from tests.harness.by_hand import finish, queue, status

MARKUP = "<script>alert(1)</script>"
OURS = [model for model in apps.get_models() if model._meta.app_label in ("jobs", "agents", "project")]


def page(model, name, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{name}", args=args)


@pytest.fixture
def staff(client, user):
    user.is_staff = True
    user.save()
    client.force_login(user)
    return client


@pytest.fixture
def roots_things(root):
    connection = Connection.objects.create(name="c", api_key="sk-secret")
    RoleModel.objects.create(role="default", connection=connection)
    agent = Agent.objects.create(owner=root, name="a", instructions=MARKUP)
    chat = Conversation.objects.create(owner=root, agent=agent)
    say(chat, MARKUP)
    finish(
        send_out("errand", {"visit": MARKUP}, steers=chat, principal=root),
        error={"code": "c", "message": MARKUP},
    )
    Task.objects.create(owner=root, name="t", kind="errand", input={"visit": MARKUP})
    Token(user=root).issue()
    IdempotencyKey.objects.create(user=root, key=MARKUP)
    Lease().renew()


@pytest.mark.parametrize("model", OURS)
def test_every_model_has_pages_on_which_text_stays_text(client, root, roots_things, model):
    client.force_login(root)
    assert model.objects.exists()
    for url in [page(model, "changelist"), *(page(model, "change", each.pk) for each in model.objects.all())]:
        response = client.get(url)
        assert response.status_code == 200
        assert MARKUP not in response.text
        assert "sk-secret" not in response.text


def test_every_page_for_adding_opens(client, root):
    client.force_login(root)
    assert {client.get(page(model, "add")).status_code for model in admin.site._registry} == {200, 403}


@pytest.mark.parametrize("model", OURS)
def test_staff_see_nothing_of_anothers(staff, roots_things, model):
    for thing in model.objects.exclude(name="default") if model is Agent else model.objects.all():
        assert staff.get(page(model, "change", thing.pk)).status_code in (302, 403)
        assert page(model, "change", thing.pk) not in staff.get(page(model, "changelist")).text


def test_staff_abort_and_retry_their_own_runs_alone(staff, user, root):
    mine, theirs = queue(user), queue(root)
    for action in ("abort", "retry"):
        staff.post(page(Run, "changelist"), {"action": action, "_selected_action": [mine.pk, theirs.pk]})
    assert (status(mine), status(theirs)) == ("aborted", "queued")
    assert [run.cause for run in Run.objects.exclude(cause=None)] == [mine]


def test_a_task_is_checked_as_in_the_api(staff, user, root):
    sound = {"owner": user.pk, "name": "t", "kind": "errand", "input": "{}", "timezone": "UTC"}
    sound |= {"overlap": "skip", "catch_up": "once", "enabled": "on", "cron": "@daily"}
    faults = {
        "owner": root.pk,
        "cron": "x",
        "timezone": "x",
        "input": '{"visit": "\\u0000"}',
        "kind": "privileged",
    }
    for field, value in faults.items():
        response = staff.post(page(Task, "add"), sound | {field: value})
        assert (
            response.status_code == 403 if field == "kind" else field in response.context["adminform"].errors
        )
    assert staff.post(page(Task, "add"), sound).status_code == 302
    staff.post(page(Task, "changelist"), {"action": "run", "_selected_action": [Task.objects.get().pk]})
    assert Run.objects.get().task.next_run_at


def test_staff_cannot_make_or_change_a_shared_agent_or_anothers_token(staff, root):
    default = Agent.objects.get()
    assert "owner" in staff.post(page(Agent, "add"), {"name": "a"}).context["adminform"].errors
    assert staff.post(page(Agent, "change", default.pk), {"name": "mine"}).status_code == 403
    assert "user" in staff.post(page(Token, "add"), {"user": root.pk}).context["adminform"].errors


def test_a_refused_delete_gives_its_reason(staff, user):
    chat = Conversation.objects.create(owner=user, agent=Agent.objects.get())
    turn = say(chat, "Hello.").run
    assert (
        f"in use by run {turn.pk}"
        in staff.post(page(Conversation, "delete", chat.pk), {"post": 1}, follow=True).text
    )
    finish(turn)
    staff.post(page(Conversation, "delete", chat.pk), {"post": 1})
    assert not Conversation.objects.exists()


def test_a_key_entered_in_the_admin_stays_until_the_address_changes(client, root):
    client.force_login(root)
    fields = {"name": "c", "base_url": "http://a/v1", "allowed_models": ""}
    client.post(page(Connection, "add"), fields | {"new_key": "sk-secret"})
    for changes, key in [({"default_model": "m"}, "sk-secret"), ({"base_url": "http://b/v1"}, "")]:
        client.post(page(Connection, "change", Connection.objects.get().pk), fields | changes)
        assert Connection.objects.get().api_key == key
