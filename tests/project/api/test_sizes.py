"""Limits on what is sent. Bodies go straight to the ASGI application, to see how much of them it reads."""

import asyncio
import json

import pytest
from asgiref.sync import async_to_sync

from jobs.files import workspace
from jobs.models import Run
from jobs.schemas import MAX_OUTPUT_SCHEMA, MAX_TEXT, MAX_WIRES
from project.asgi import application
from project.models import Token
from tests.harness.by_hand import claim
from tests.harness.client import V1

MB = 1_000_000


@async_to_sync
async def send(method, path, pieces, **headers):
    """Return the status, the body and the headers of the answer. What is left of `pieces` was never read."""
    sent, headers = [], {"host": "localhost", "content_type": "application/json"} | headers
    scope = {"type": "http", "method": method, "path": path, "query_string": b""}
    scope["headers"] = [
        (name.replace("_", "-").encode(), str(each).encode()) for name, each in headers.items()
    ]

    async def receive():
        if not pieces:
            await asyncio.Future()
        return {"type": "http.request", "body": pieces.pop(0), "more_body": bool(pieces)}

    async def collect(message):
        sent.append(message)

    await application(scope, receive, collect)
    return (
        sent[0]["status"],
        b"".join(each.get("body", b"") for each in sent).decode(),
        dict(sent[0]["headers"]),
    )


@pytest.fixture
def bearer(transactional_db, user, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_FILE_BYTES", 5 * MB)
    return f"Bearer {Token(user=user).issue()}"


@pytest.fixture
def cookie(client, root):
    client.force_login(root)
    return f"sessionid={client.cookies['sessionid'].value}"


def megabytes(count):
    return [b" " * MB] * count


@pytest.mark.parametrize(
    ("method", "path", "complaint", "read"),
    [
        ("POST", V1 + "runs/", "A request's body may be 2.5 MB at most.", 3),
        ("POST", V1 + "hooks/x/", "A webhook's body may be 27 MB at most.", 28),
        ("PUT", V1 + "runs/x/files/a", "An upload may be 5 MB at most.", 6),
        ("POST", "/admin/agents/", "An upload may be 5 MB at most.", 6),
    ],
)
def test_a_body_is_not_read_beyond_its_limit(bearer, method, path, complaint, read):
    for headers, expected in [({"content_length": 50 * MB}, 0), ({"transfer_encoding": "chunked"}, read)]:
        status, body, _ = send(method, path, pieces := megabytes(50), authorization=bearer, **headers)
        assert (status, json.loads(body)["detail"], 50 - len(pieces)) == (413, complaint, expected)


def test_a_browser_app_can_read_the_refusal(bearer, settings):
    settings.CORS_ALLOWED_ORIGINS = [origin := "https://app.example.com"]
    status, _, headers = send("POST", V1 + "runs/", megabytes(3), origin=origin)
    assert (status, headers[b"access-control-allow-origin"]) == (413, origin.encode())


def test_an_upload_is_read_only_for_someone_known(bearer, cookie, plain):
    files = f"{V1}conversations/{plain.post(V1 + 'conversations/').json()['id']}/files/"
    for method, path in [("PUT", files + "a"), ("POST", "/admin/login/")]:
        wrong = {"authorization": "Bearer wrong", "cookie": "sessionid=wrongwrong", "content_length": 5 * MB}
        assert (send(method, path, pieces := megabytes(5), **wrong)[0], len(pieces)) == (401, 5)
    assert send("PUT", files + "a", megabytes(5), authorization=bearer)[0] == 201
    assert plain.get(files).json()["results"][0]["size"] == 5 * MB
    send("POST", "/admin/", pieces := megabytes(5), cookie=cookie)
    assert pieces == []


def test_a_chunked_body_is_read_like_any_other(bearer):
    status, body, _ = send("POST", V1 + "tokens/", [b'{"name": ', b'"chunked"}', b""], authorization=bearer)
    assert (status, json.loads(body)["name"]) == (201, "chunked")


@pytest.mark.parametrize(
    ("input", "limit"),
    [
        ({"prompt": "x" * (MAX_TEXT + 1)}, "prompt: May have 1,000,000 characters"),
        (
            {"prompt": "p", "output_schema": {"title": "x" * MAX_OUTPUT_SCHEMA}},
            "output_schema: May have 100,000",
        ),
    ],
)
def test_an_input_past_a_limit_is_refused_on_every_route(plain, input, limit):
    job = {"kind": "agent", "input": input}
    longest = {"name": "t", "kind": "agent", "input": {"prompt": "x" * MAX_TEXT}}
    assert plain.post(V1 + "tasks/", longest).status_code == 201
    answers = [
        plain.post(V1 + "runs/", job),
        plain.post(V1 + "tasks/", job | {"name": "u"}),
        plain.patch(V1 + "tasks/t/", job),
        plain.post(V1 + "tasks/t/run/", {"input": input}),
    ]
    assert all(each.json()["detail"].startswith(f"input: {limit}") for each in answers)


def test_a_message_past_the_limit_is_refused(plain):
    messages = f"{V1}conversations/{plain.post(V1 + 'conversations/').json()['id']}/messages/"
    run = plain.post(messages, {"text": "x" * MAX_TEXT}).json()["run"]
    for path in (messages, f"{V1}runs/{run}/messages/"):
        assert str(MAX_TEXT) in plain.post(path, {"text": "x" * (MAX_TEXT + 1)}).json()["detail"]


def test_only_so_many_messages_wait_for_one_run(plain, monkeypatch):
    monkeypatch.setattr("agents.conversations.turns.MAX_UNREAD", 2)
    chat = f"{V1}conversations/{plain.post(V1 + 'conversations/').json()['id']}/messages/"
    claim(Run.objects.get(pk=plain.post(chat, {"text": "First."}).json()["run"]))
    queued = plain.post(V1 + "runs/", {"kind": "agent", "input": {"prompt": "p"}}).json()["id"]
    for path in (chat, f"{V1}runs/{queued}/messages/"):
        answers = [plain.post(path, {"text": "More."}) for _ in range(3)]
        assert [each.status_code for each in answers] == [202, 202, 409]
        assert answers[-1].json()["detail"].startswith("2 messages are waiting")


@pytest.mark.parametrize(
    ("field", "wire"),
    [("deliver", {"url": "https://example.com/"}), ("triggers", {"on": "success", "task": "t"})],
)
def test_a_task_has_only_so_many_destinations_and_triggers(plain, field, wire):
    answer = plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", field: [wire] * (MAX_WIRES + 1)})
    assert answer.json()["errors"] == {field: [f"Ensure this field has no more than {MAX_WIRES} elements."]}


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_json_is_refused_by_the_limit(plain, depth):
    body = '{"input": ' + "[" * depth + "]" * depth + "}"
    answer = plain.generic("POST", V1 + "runs/", body, "application/json")
    assert "nested more than 64 levels" in answer.json()["detail"]


def test_a_console_form_with_too_much_text_is_refused_by_the_limit(transactional_db, cookie):
    form = {"content_type": "application/x-www-form-urlencoded", "cookie": f"{cookie}; csrftoken={'a' * 32}"}
    status, body, _ = send("POST", "/admin/agents/agent/add/", megabytes(3), **form)
    assert (status, json.loads(body)["detail"]) == (413, "A form's text may be 2.5 MB at most.")
