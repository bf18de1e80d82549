import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import escape
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from agents.conversations.turns import say, send_out
from agents.models import (
    Agent,
    BatchedCall,
    Connection,
    Conversation,
    GrantUse,
    Memory,
    Profile,
    ProviderBatch,
    Question,
    RoleModel,
    Rule,
    SearchProvider,
    Skill,
    SkillFile,
    Summary,
    TaskOrigin,
    Visits,
)
from agents.models.collection import Collection, CollectionState
from jobs.models import (
    Beat,
    Budget,
    Command,
    DailyRuns,
    DailyUsage,
    Destination,
    Exposure,
    Map,
    MapItem,
    McpGrant,
    McpServer,
    Memo,
    NotificationTarget,
    OAuthFlow,
    Restore,
    Revision,
    Run,
    Secret,
    Service,
    ServiceAccount,
    Spending,
    SubjectCeiling,
    Task,
    Trigger,
    Upload,
    Webhook,
)
from jobs.models.watch import Watch, WatchItem
from jobs.models.worker import Capacity
from jobs.worker.lease import Lease
from project.console.urls import site
from project.models import Channel, Chat, Erasure, IdempotencyKey, Listener, Pairing, Received, Token
from tests.console.pages import MARKUP, page, task_form
from tests.harness.by_hand import chat_of, finish, queue, status
from tests.harness.samples import SKILL

ON_THEIR_TASKS_PAGE = (Trigger, Destination, Webhook, Watch, WatchItem)
OURS = [
    model
    for model in apps.get_models()
    if model._meta.app_label in ("jobs", "agents", "project")
    and model not in (*ON_THEIR_TASKS_PAGE, Capacity, Exposure, GrantUse, SkillFile, Spending)
    and model not in (Chat, Listener, OAuthFlow, Received, SubjectCeiling, TaskOrigin)
    and model not in (BatchedCall, Map, MapItem, Memo, ProviderBatch, Revision)
    and model not in (CollectionState, Erasure, Restore, Upload, Visits)
]


@pytest.fixture
def roots_things(root):
    connection = Connection.objects.create(name="c", api_key="sk-secret")
    RoleModel.objects.create(role="default", connection=connection)
    agent = Agent.objects.create(owner=root, name="a", instructions=MARKUP)
    chat = Conversation.objects.create(owner=root, agent=agent)
    turn = say(chat, MARKUP).run
    Budget.objects.create(run=turn)
    turn.record("tool_call", tool=MARKUP, key="2.0", arguments={"a": MARKUP})
    Skill.objects.create(owner=root, name="s", description=MARKUP, text=MARKUP)
    Collection.objects.create(owner=root, name="c", description=MARKUP)
    Rule.objects.create(owner=root, name="r", when=MARKUP, text=MARKUP)
    SearchProvider.objects.create(name="brave", key="sk-secret")
    Summary.objects.create(conversation=chat, covers_to=1, text=MARKUP)
    Question.objects.create(conversation=chat, run=turn, text=MARKUP, expires_at=turn.created_at)
    finish(
        send_out("errand", {"visit": MARKUP}, steers=chat, principal=root),
        error={"code": "c", "message": MARKUP},
    )
    task, other = (
        Task.objects.create(owner=root, name=name, kind="errand", input={"visit": MARKUP}, cron="@daily")
        for name in "tu"
    )
    Trigger.objects.create(upstream=task, task=other)
    target = NotificationTarget.objects.create(name="n", url="json://sk-secret@localhost")
    Destination.objects.create(task=task, target=target)
    Webhook.objects.create(task=task, secret="sk-secret", signature="github")
    Secret.objects.create(owner=root, name="KEY", value="sk-secret")
    server = McpServer.objects.create(
        name="m", argv=[MARKUP], secrets={"KEY": "sk-secret"}, oauth=True, client_secret="sk-secret"
    )
    McpGrant.objects.create(server=server, user=root, value="sk-secret", problem=MARKUP)
    Service.objects.create(
        name="s", base_url="https://a.example", description=MARKUP, secrets={"K": "sk-secret"}
    )
    ServiceAccount.objects.create(user=root)
    Command.objects.create(run=Run.objects.first(), argv=[MARKUP])
    Token(user=root).issue()
    Memory.objects.create(owner=root, agent=agent, text=MARKUP, conversation=chat)
    Profile.objects.create(user=root, timezone="Asia/Tokyo")
    channel = Channel.objects.create(name="b", kind="telegram", agent=agent, secrets={"token": "sk-secret"})
    Pairing.objects.create(channel=channel, user=root, account="1", label=MARKUP)
    IdempotencyKey.objects.create(user=root, key=MARKUP)
    Lease().renew()
    Beat.objects.create(name=MARKUP, seen_at=turn.created_at)
    for daily in (DailyRuns, DailyUsage):
        daily.objects.create(day=turn.created_at.date(), principal=root, task=MARKUP)


@pytest.mark.parametrize("model", OURS)
def test_every_model_has_pages_on_which_text_stays_text(client, root, roots_things, model):
    client.force_login(root)
    assert model.objects.exists()
    for url in [page(model, "changelist"), *(page(model, "change", each.pk) for each in model.objects.all())]:
        response = client.get(url)
        assert response.status_code == 200
        assert MARKUP not in response.text
        assert "sk-secret" not in response.text


def test_one_who_may_only_read_is_shown_no_secret(staff, user, roots_things):
    user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    for model in (Connection, SearchProvider, NotificationTarget, McpServer, Channel):
        response = staff.get(page(model, "change", model.objects.get().pk))
        assert (response.status_code, "sk-secret" in response.text) == (200, False)


def test_every_page_for_adding_opens(client, root):
    client.force_login(root)
    assert {client.get(page(model, "add")).status_code for model in site._registry} == {200, 403}


@pytest.mark.parametrize("model", OURS)
def test_staff_see_nothing_of_anothers(staff, roots_things, model):
    for thing in model.objects.exclude(owner=None) if model is Agent else model.objects.all():
        assert staff.get(page(model, "change", thing.pk)).status_code in (302, 403)
        assert page(model, "change", thing.pk) not in staff.get(page(model, "changelist")).text


def test_staff_abort_and_retry_their_own_runs_alone(staff, user, root):
    mine, theirs = queue(user), queue(root)
    for action in ("abort", "retry"):
        staff.post(page(Run, "changelist"), {"action": action, "_selected_action": [mine.pk, theirs.pk]})
    assert (status(mine), status(theirs)) == ("aborted", "queued")
    assert [run.cause for run in Run.objects.exclude(cause=None)] == [mine]


def test_a_task_is_checked_as_in_the_api(staff, user, root, roots_things):
    faults = {"owner": root.pk, "cron": "x", "timezone": "x", "input:errand:visit": "\0", "state": "[1]"}
    faults |= {
        "run_as": ServiceAccount.objects.get().pk,
        "secrets": Secret.objects.get().pk,
        "precheck:cwd": "7",
    }
    for field, value in faults.items():
        assert (
            field.partition(":")[0]
            in staff.post(page(Task, "add"), task_form(user, **{field: value})).context["adminform"].errors
        )
    for host in [{"kind": "command", "input:command:argv": "true"}, {"precheck:argv": "true"}]:
        assert "jobs.run_on_host" in staff.post(page(Task, "add"), task_form(user, **host)).text
    assert staff.post(page(Task, "add"), task_form(user)).status_code == 302
    staff.post(
        page(Task, "changelist"), {"action": "run", "_selected_action": [Task.objects.get(owner=user).pk]}
    )
    assert Task.objects.get(owner=user).runs.count() == 1


def test_a_tasks_inlines_are_saved_with_it_and_show_their_secrets_once(staff, user, roots_things):
    downstream = Task.objects.create(owner=user, name="down", kind="errand")
    inlines = {f"{inline}-TOTAL_FORMS": 1 for inline in ("triggers", "destinations", "webhook")}
    inlines |= {"triggers-0-on": "error", "triggers-0-task": downstream.pk, "destinations-0-on": "always"}
    inlines |= {
        "destinations-0-url": "https://example.com/",
        "webhook-0-signature": "github",
        "webhook-0-per_minute": 5,
    }
    forbidden = {"destinations-0-url": "", "destinations-0-target": NotificationTarget.objects.get().pk}
    assert (
        "Select a valid choice" in staff.post(page(Task, "add"), task_form(user, **inlines | forbidden)).text
    )
    saved = staff.post(page(Task, "add"), task_form(user, **inlines), follow=True)
    task = Task.objects.get(owner=user, name="t")
    assert task.triggers.get().task == downstream
    for secret in (task.webhook.secret, task.destinations.get().secret):
        assert (secret in saved.text, secret in staff.get(page(Task, "change", task.pk)).text) == (
            True,
            False,
        )


def test_a_form_that_was_open_during_a_run_keeps_the_runs_state_and_its_pause(staff, user):
    task = Task.objects.create(owner=user, name="t", kind="errand", state={"seen": 7}, paused=True)
    assert staff.post(page(Task, "change", task.pk), task_form(user)).status_code == 302
    assert Task.objects.values_list("state", "paused").get() == ({"seen": 7}, True)
    staff.post(
        page(Task, "change", task.pk), task_form(user, **{"initial-paused": "True", "state": '{"a": 1}'})
    )
    assert Task.objects.values_list("state", "paused").get() == ({"a": 1}, False)


def test_a_periodic_row_can_name_only_a_task_that_its_author_may_start(staff, user, roots_things):
    user.user_permissions.add(Permission.objects.get(codename="add_periodictask"))
    Task.objects.create(owner=user, name="mine", kind="errand")
    row = {"name": "row", "regtask": "nightcrew.start_task", "kwargs": "{}", "headers": "{}"}
    row["interval"] = IntervalSchedule.objects.create(every=1, period="hours").pk
    for args, code in [('["u"]', 200), ('["nope"]', 200), ("7", 200), ('["mine"]', 302)]:
        assert staff.post(page(PeriodicTask, "add"), row | {"args": args}).status_code == code
    assert PeriodicTask.objects.get().args == '["mine", "plain"]'
    PeriodicTask.objects.update(args='["u", "root"]')
    user.user_permissions.add(Permission.objects.get(codename="change_periodictask"))
    assert staff.get(page(PeriodicTask, "change", PeriodicTask.objects.get().pk)).status_code == 302


def test_a_secret_is_entered_in_the_admin(staff, user):
    assert (
        "value"
        in staff.post(page(Secret, "add"), {"owner": user.pk, "name": "KEY"}).context["adminform"].errors
    )
    staff.post(page(Secret, "add"), {"owner": user.pk, "name": "KEY", "value": "two\r\nlines"})
    staff.post(page(Secret, "change", Secret.objects.get().pk), {"name": "RENAMED"})
    assert (Secret.objects.get().name, Secret.objects.get().value) == ("RENAMED", "two\nlines")


def test_staff_cannot_make_or_change_a_shared_agent_or_anothers_token(staff, root):
    default = Agent.objects.get(name="default")
    assert "owner" in staff.post(page(Agent, "add"), {"name": "a"}).context["adminform"].errors
    assert staff.post(page(Agent, "change", default.pk), {"name": "mine"}).status_code == 403
    assert "user" in staff.post(page(Token, "add"), {"user": root.pk}).context["adminform"].errors


def test_a_refused_delete_gives_its_reason(staff, user):
    chat = chat_of(user)
    turn = say(chat, "Hello.").run
    shown = staff.post(page(Conversation, "delete", chat.pk), {"post": 1}, follow=True).text
    assert f'in use by the run <a href="{page(Run, "change", turn.pk)}">' in shown
    finish(turn)
    staff.post(page(Conversation, "delete", chat.pk), {"post": 1})
    assert not Conversation.objects.exists()


def test_a_key_entered_in_the_admin_stays_until_another_is_entered(client, root):
    client.force_login(root)
    fields = {"name": "c", "protocol": "anthropic", "base_url": "http://a/v1", "allowed_models": ""}
    client.post(page(Connection, "add"), fields | {"key": "sk-secret"})
    for changes, key in [
        ({"default_model": "m"}, "sk-secret"),
        ({"base_url": "http://b/v1", "key": "new"}, "new"),
    ]:
        client.post(page(Connection, "change", Connection.objects.get().pk), fields | changes)
        assert Connection.objects.get().api_key == key


def test_a_skill_file_is_uploaded_in_the_admin(staff, user):
    upload = SimpleUploadedFile("SKILL.md", SKILL.encode("utf-16"))
    assert staff.post(page(Skill, "add"), {"owner": user.pk, "file": upload}).status_code == 302
    assert (Skill.objects.get().name, Skill.objects.get().metadata) == ("release-notes", {"license": "MIT"})


def test_revisions_stay_text_and_are_for_those_who_may_edit(staff, client, user, root, roots_things):
    shared, own = Agent.objects.get(name="default"), Task.objects.get(name="t")
    assert [staff.get(page(type(each), "revisions", each.pk)).status_code for each in (shared, own)] == [
        403,
        404,
    ]
    assert staff.post(page(Agent, "restore", shared.pk), {"revision": 1}).status_code == 403
    client.force_login(root)
    shown = client.get(page(Task, "revisions", own.pk)).text
    assert (escape(MARKUP) in shown, MARKUP in shown, "sk-secret" in shown) == (True, False, False)
