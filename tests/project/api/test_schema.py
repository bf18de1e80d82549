"""The schema, and generated requests against it. No worker runs, and nothing may leave this process."""

import os
import socket
from datetime import timedelta

import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connection, transaction
from django.utils import timezone
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from agents.models import Conversation, Question
from jobs.models import Run, Webhook
from jobs.registry import JOBS
from project.models import Token
from tests.harness.by_hand import FAILURE, finish, queue
from tests.harness.client import V1

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 6))  # for each operation
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
THINGS = {
    "agents": {"limits": {"steps": 3}},
    "collections": {},
    "connections": {"prices": {"m": {"input": 1, "output": 2}}},
    "mcp-servers": {"argv": ["true"]},
    "notification-targets": {"url": "json://127.0.0.1:9/"},
    "rules": {"when": "always", "text": "Be brief."},
    "secrets": {"value": "v"},
    "service-accounts": {},
    "skills": {"description": "A skill.", "text": "Do it."},
    "tasks": {"kind": "errand", "cron": "@daily", "keep_workspace": True, "webhook": {}},
}
GROUPS = [
    *THINGS,
    *("audit", "conversations", "hooks", "me", "metrics", "questions", "roles", "runs", "schedules"),
    *("services", "signed-urls", "skill-files", "tokens", "usage", "users", "watches"),
    *("channels", "mcp-grants", "memories", "restore", "service-grants", "service-kinds", "subjects"),
    *("home", "recipes"),
]


def test_the_schema_is_valid_and_public(client, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")
    assert b"/api/v1/runs/{id}/abort/" in client.get(V1 + "schema/").content


def test_every_job_has_its_input_and_result_typed(schema):
    schemas = schema["components"]["schemas"]
    assert schemas["Run"]["discriminator"]["mapping"].keys() == JOBS.keys()
    for name, job in JOBS.items():
        assert schemas[f"{name}.Input"]["properties"].keys() == job.input_type.model_fields.keys()
        assert schemas[f"{name}.Result"]["properties"].keys() == job.result_type.model_fields.keys()


def test_every_route_is_among_those_that_get_generated_requests(schema):
    assert {path.split("/")[3] for path in schema["paths"]} == set(GROUPS)


@pytest.fixture
def sealed(monkeypatch):
    """A generated address must never be contacted, or even looked up."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("This test has no network.")

    for owner, name in [(socket.socket, "connect"), (socket.socket, "connect_ex"), (socket, "getaddrinfo")]:
        monkeypatch.setattr(owner, name, refuse)
    yield
    assert [each for each in tried if each[:2] != ("127.0.0.1", 9)] == []  # where the known target is tested


@pytest.fixture
def patient_database(db):
    """Generating requests can leave the test's transaction idle for longer than Nightcrew allows."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


@pytest.fixture
def application(sealed, patient_database, known):
    """As Django's own client does, it leaves the test's connection open."""
    ends = (signals.request_started, signals.request_finished)
    for each in ends:
        each.disconnect(close_old_connections)
    yield get_wsgi_application()
    for each in ends:
        each.connect(close_old_connections)


@pytest.fixture
def known(operator, root, user):
    """One of everything, as the path parameters of each group of routes."""
    for path, body in THINGS.items():
        made = operator.post(f"{V1}{path}/", {"name": "one", **body})
        assert made.status_code == 201, made.content
    chat = operator.post(V1 + "conversations/").json()["id"]
    turn = Run.objects.get(
        pk=operator.post(f"{V1}conversations/{chat}/messages/", {"text": "Hi."}).json()["run"]
    )
    turn.record("tool_call", tool="t", key="k", effect="read", arguments={})
    Conversation.objects.get().files.write("a.txt", b"Text.")
    tomorrow = timezone.now() + timedelta(1)
    question = Question.objects.create(conversation_id=chat, run=turn, text="Why?", expires_at=tomorrow)
    finish(queue(root, input_tokens=5), error=FAILURE)
    (token := Token(user=root)).issue()
    ids = {"conversations": chat, "questions": question.pk, "runs": turn.pk, "tokens": token.pk}
    common = {"name": "one", "path": "a.txt", "role": "pdf", "subject": "one", "username": user.username}
    common["revision"] = 1
    common["address"] = str(Webhook.objects.get().address)
    return {group: common | {"id": str(ids.get(group))} for group in GROUPS}


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.parametrize("group", GROUPS)
def test_generated_requests_get_answers_that_fit_the_schema(schema, application, known, root, group):
    paths = {path: each for path, each in schema["paths"].items() if path.startswith(f"{V1}{group}/")}
    api = schemathesis.openapi.from_dict(schema | {"paths": paths})
    api.app = application
    headers = {"Authorization": f"Bearer {Token(user=root).issue()}", "Accept": "application/json"}
    statuses = set()
    for operation in api.get_all_operations():
        statuses |= exercise(operation.ok(), known[group], headers)
    assert min(statuses) < 300 or group in ("hooks", "schedules", "signed-urls", "skill-files", "watches")


def exercise(operation, known, headers):
    statuses = set()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(
        st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)), st.booleans()
    )
    def check(case, is_astray):
        (case.query or {}).pop("wait", None)
        if not is_astray:
            case.path_parameters = {name: known[name] for name in case.path_parameters or {}}
            case.query = {name: each for name, each in (case.query or {}).items() if name != "owner"}
        with transaction.atomic():
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)
            transaction.set_rollback(True)

    check()
    return statuses
