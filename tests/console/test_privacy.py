"""One user's text, planted in every table, is on no page and in no answer that a second user can get."""

import re
import socket
from collections import defaultdict
from datetime import timedelta
from uuid import uuid4

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.contrib.messages import get_messages
from django.db import models, transaction
from django.test import Client
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from agents.models import (
    Agent,
    Assignment,
    AuditedCall,
    Connection,
    Conversation,
    Memory,
    Message,
    Profile,
    Rule,
    Skill,
)
from jobs.files.workspace import Workspace
from jobs.models import (
    DailyRuns,
    DailyUsage,
    Destination,
    Event,
    McpGrant,
    McpServer,
    NotificationTarget,
    Run,
    Service,
    ServiceAccount,
    Task,
    Trigger,
)
from jobs.tasks.periodic import START_TASK, arguments_for
from project.console.pages.base import OwnedPage
from project.console.urls import site
from project.models import Channel, Token
from tests.harness.client import V1
from tests.harness.routes import api_routes, console_routes
from tests.project.bearing import bearing

SEARCH = "priv"  # pages repeat what was searched for, so it is only the start of the text
PLANTED = re.compile(r"private-[\w.]+")
ADDRESS = "http://127.0.0.1/"

# The installation's own tables, which hold nothing of a user's. Any other table is planted, a new one too.
NOBODYS = {
    *("Connection", "RoleModel", "SearchProvider", "McpServer", "NotificationTarget", "Channel"),
    *("Listener", "Received", "ServiceAccount", "Worker", "Beat", "Capacity", "Restore"),
}
EMPTY = {
    "IntegerField": lambda: 1,
    "BigIntegerField": lambda: 1,
    "UUIDField": uuid4,
    "BinaryField": lambda: b"private-bytes",
    "DateField": lambda: timezone.now().date(),
    "DateTimeField": lambda: timezone.now() + timedelta(hours=1),
}


class Garden:
    """Makes a row of a table, with the user's text in each field that can hold some."""

    def __init__(self, user):
        self.rows = defaultdict(list, {User: [user]})

    def keep(self, *rows):
        for row in rows:
            self.rows[type(row)].append(row)

    def first(self, model):
        return self.rows[model][0] if self.rows[model] else self.plant(model)

    def plant(self, model, /, **given):
        row = model(**given)
        for field in model._meta.fields:
            if field.name not in given and (value := self._value(field, len(self.rows[model]))) is not None:
                setattr(row, field.name, value)
        self.keep(*model._base_manager.bulk_create([row]))
        return row

    def _value(self, field, number):
        text = f"private-{field.model.__name__}.{field.name}{number}"[: field.max_length]
        if field.is_relation:
            is_wanted = not field.null or field.related_model is User or self.rows[field.related_model]
            return (
                self.first(field.related_model) if is_wanted and field.related_model != field.model else None
            )
        if field.choices:
            return None if field.has_default() else field.choices[0][0]
        if isinstance(field, models.CharField | models.TextField):
            return None if field.name.startswith("sealed_") else text
        if isinstance(field, models.JSONField):
            return [] if field.get_default() == [] else {"text": text}
        is_needed = not (field.null or field.has_default() or field.auto_created)
        return EMPTY[field.get_internal_type()]() if is_needed else None


@pytest.fixture
def rows(db, monkeypatch):
    """By model: the first user's rows, and the shared ones that those lean on."""

    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr(socket.socket, "connect", refuse)  # some routes would call on a server
    garden = Garden(User.objects.create_user("owner", is_staff=True))
    shared = Agent.objects.create(name="common")
    garden.keep(
        Connection.objects.create(name="c", base_url=ADDRESS),
        McpServer.objects.create(name="m", url=ADDRESS, everyone=True, oauth=True),
        McpServer.objects.create(name="m2", url=ADDRESS, everyone=True),
        Service.objects.create(name="s", base_url=ADDRESS, everyone=True),
        NotificationTarget.objects.create(name="n", url="json://127.0.0.1", everyone=True),
        Channel.objects.create(name="phone", kind="telegram", agent=Agent.objects.get(name="default")),
        IntervalSchedule.objects.create(every=1, period="hours"),
    )
    garden.plant(Service, kind="http", settings={}, oauth_settings={})
    garden.plant(Agent, tools=["m/*", "http__s__get"], limits={})
    garden.keep(shared)
    input = {"prompt": "private-prompt", "agent": "common", "model": "c"}
    timing = {"cron": "", "timezone": "UTC", "precheck": None, "keep_workspace": True, "run_as": None}
    task = garden.plant(Task, kind="agent", input=input, **timing)
    garden.plant(Task, kind="mcp_tool", input={"server": "m2", "tool": "private-tool"}, **timing)
    result = {"text": "private-result", "tool_calls": []}
    ended = {"status": "succeeded", "finished_at": timezone.now(), "error": None, "hold": None, "trace": ""}
    garden.plant(Run, kind="agent", input=input, result=result, **ended)
    chat = garden.plant(Conversation, agent=shared, loaded={})
    garden.plant(Memory, agent=shared)
    garden.plant(Event, type="tool_call", data={"tool": "private-tool", "key": "1.0"})
    garden.rows[AuditedCall] = garden.rows[Event]
    garden.plant(Message, position=1, answers=None)
    garden.plant(Destination, target=None, url=f"{ADDRESS}private-url")
    garden.plant(Profile, timezone="UTC")
    garden.plant(DailyRuns, kind="agent", status="failed")  # the installation's names
    garden.plant(DailyUsage, model="c/m")
    garden.plant(Trigger, task=garden.rows[Task][1])
    garden.plant(Assignment, goal=None)
    garden.plant(McpGrant, listed_tools=[{"name": "private-tool", "description": "", "effect": "read"}])
    for model in apps.get_models():
        if model._meta.app_label in ("jobs", "agents", "project") and model.__name__ not in NOBODYS:
            garden.first(model)
    garden.keep(
        Skill.objects.create(name="common", description="For all.", text="Do."),
        Rule.objects.create(name="common", when="Always.", text="Do."),
        ServiceAccount.objects.create(user=User.objects.create_user("robot")),
        PeriodicTask.objects.create(
            name="private-row",
            task=START_TASK,
            args=arguments_for(task),
            interval=garden.first(IntervalSchedule),
        ),
    )
    for files in Workspace(task.pk), chat.files:
        files.write("a.txt", b"private-file"), files.write("private-path", b"")
    return garden.rows


class Visitor:
    def __init__(self, user, rows):
        self.rows, self.seen = rows, {}
        self.console, self.api = Client(), bearing(Token(user=user).issue())
        self.console.force_login(user)

    def ask(self, client, method, path, data=None):
        """What it changes is undone."""
        with transaction.atomic():
            answer = getattr(client, method.lower())(path, data)
            transaction.set_rollback(True)
        said = " ".join(map(str, get_messages(answer.wsgi_request)))
        client.cookies.pop("messages", None)
        text = "private-stream" if answer.streaming else answer.content.decode(errors="replace")
        for found in PLANTED.findall(f"{text} {said}"):
            if found not in path:
                self.seen.setdefault(found, f"{method} {path}")
        return answer

    def paths(self, template, model):
        parts = defaultdict(lambda: "1", path="a.txt", app_label="agents")
        for row in self.rows[model] if "{" in template else ():
            names = {"pk": row.pk, "object_id": row.pk, "name": row, "username": row}
            yield template.format_map(defaultdict(lambda: "1", parts | names))
        if "{" not in template or not self.rows[model]:
            yield template.format_map(parts)

    def browse(self, only=None):
        for template in console_routes():
            label = ".".join(template.split("/")[:2])
            model = next((each for each in site._registry if each._meta.label_lower == label), None)
            if template != "logout/" and only in (None, model):
                for path in self.paths(f"/admin/{template}", model):
                    self.open(path, model, is_list=template.count("/") == 2 and bool(model))

    def open(self, path, model, is_list):
        status = self.ask(self.console, "GET", path).status_code
        if status == 405 or (status == 200 and path.endswith("/delete/")):
            self.ask(self.console, "POST", path, {"post": "yes"})
        if status == 200 and is_list and self.rows[model]:
            self.ask(self.console, "GET", path, {"q": SEARCH})
            asked = {"action": "delete_selected", "_selected_action": [each.pk for each in self.rows[model]]}
            self.ask(self.console, "POST", path, asked)

    def search(self):
        self.ask(self.console, "GET", "/admin/search/", {"s": SEARCH, "extended": 1})
        for model in site._registry:
            for field in (each for each in model._meta.fields if each.is_relation):
                asked = {"app_label": model._meta.app_label, "model_name": model._meta.model_name}
                self.ask(self.console, "GET", "/admin/autocomplete/", asked | {"field_name": field.name})

    def call(self, only=None):
        for method, template, view in api_routes():
            model = getattr(getattr(view, "queryset", None), "model", None)
            for path in self.paths(V1 + template, model) if only in (None, model) else ():
                for query in ("", "?owner=owner"):
                    self.ask(self.api, method, path + query, {"name": "new"} if method == "PATCH" else None)

    def go_everywhere(self):
        self.browse(), self.search(), self.call()
        return self.seen


@pytest.mark.parametrize("tour", [Visitor.browse, Visitor.call])
def test_the_owner_finds_the_text_on_the_same_tour(rows, tour):
    visitor, tables = Visitor(rows[User][0], rows), [Agent, Conversation, Memory, Run, Skill, Task]
    for model in tables:
        tour(visitor, model)
        assert any(each.startswith(f"private-{model.__name__}.") for each in visitor.seen)


@pytest.mark.parametrize("has_all", [False, True])
def test_staff_with_no_permission_or_with_all_of_them_find_none(rows, staff, user, has_all):
    user.user_permissions.set(Permission.objects.all() if has_all else [])
    seen = Visitor(user, rows).go_everywhere()
    assert not seen, "\n".join(map(str, seen.items()))


def test_no_single_permission_shows_any(rows, staff, user):
    """A page may differ by which of its own model's permissions its user has, so each is tried there."""
    visitor = Visitor(user, rows)
    for permission in Permission.objects.select_related("content_type"):
        model = permission.content_type.model_class()
        is_for_all_staff = isinstance(site._registry.get(model), OwnedPage)  # which asks only about sharing
        if permission.codename.startswith("share_") or (model in site._registry and not is_for_all_staff):
            user.user_permissions.set([permission])
            visitor.browse(model), visitor.call(model)
            assert visitor.seen == {}, permission
