import json

import pytest
from django.apps import apps

from tests.harness.client import V1

TASK = {"name": "t", "kind": "errand"}


def row_counts():
    return {model: model.objects.count() for model in apps.get_models()}


def assert_problem(response, status):
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json"), (
        response.content
    )
    assert response.json()["status"] == status
    return response.json()


@pytest.mark.parametrize(
    ("path", "body", "start"),
    [
        ("runs/", {"input": {}}, "kind: This field is required"),
        ("runs/", {"kind": "nope", "input": {}}, "kind: No job is named 'nope'"),
        ("runs/", {"kind": "research", "input": []}, "input: Must be a JSON object"),
        ("runs/", {"kind": "research", "input": {}}, "input: question: Field required"),
        ("runs/", {"kind": "research", "input": {"question": " "}}, "input: question: May not be blank"),
        ("runs/", {"kind": "research", "input": {"question": "q", "qestion": 1}}, "input: qestion: Extra"),
        (
            "runs/",
            {"kind": "research", "input": {"question": "a\0"}},
            "input: question: Holds the character U+0000",
        ),
        (
            "runs/",
            {"kind": "research", "input": {"question": "\ud83d"}},
            "input: question: Holds the character",
        ),
        ("runs/", {"kind": "errand", "input": {"\0": 1}}, "input: Holds the character"),
        ("runs/", {"kind": "errand", "input": {"n": float("nan")}}, "input: n: Is not a finite number"),
        ("runs/", {"kind": "errand", "input": json.loads("[" * 99 + "]" * 99)}, "input: Is nested"),
        ("runs/", {"kind": "errand", "input": {}, "conversation": "x"}, "conversation: Must be a valid UUID"),
        ("runs/", {"kind": "errand", "input": {}, "priority": 1}, "priority: Unknown field"),
        ("runs/", {"kind": "agent", "input": {"prompt": ""}}, "input: prompt: May not be blank"),
        ("runs/", {"kind": "agent", "input": {"prompt": "p", "agent": "x"}}, "input: agent: No agent"),
        ("runs/", {"kind": "agent", "input": {"prompt": "p", "model": "x/y"}}, "input: model: No connection"),
        ("tasks/", TASK | {"name": "a/b"}, "name: Use letters"),
        ("tasks/", TASK | {"name": "n" * 101}, "name: Ensure"),
        ("tasks/", TASK | {"cron": "61 * * * *"}, "cron: The minute"),
        ("tasks/", TASK | {"timezone": "../etc"}, "timezone: '../etc' is not a time zone"),
        ("tasks/", TASK | {"overlap": "never"}, "overlap:"),
        ("tasks/", TASK | {"kind": "research"}, "input: question: Field required"),
        ("tasks/", TASK | {"at": "2020-01-01T00:00:00Z"}, "at: That time has passed"),
        ("tasks/", TASK | {"at": "2999-01-01T00:00:00"}, "at: Give the time with its offset"),
        ("tasks/", TASK | {"at": "2999-01-01T00:00:00Z", "cron": "@daily"}, "at: Give either"),
        ("tasks/", TASK | {"at": "9999-12-31T23:59:59Z"}, "at: That time"),
        ("tasks/", TASK | {"retries": -1}, "retries:"),
        ("tasks/", TASK | {"daily_cost_limit": -1}, "daily_cost_limit:"),
        ("tasks/", TASK | {"state": {"big": "x" * 20_000}}, "state: The state must be"),
        ("tasks/", TASK | {"precheck": {}}, "precheck: Give either"),
        ("tasks/", TASK | {"precheck": {"url": "ftp://host/"}}, "precheck: url: Give an http"),
        ("tasks/", TASK | {"secrets": ["NOPE"]}, "secrets:"),
        ("tasks/", TASK | {"run_as": "root"}, "run_as:"),
        ("tasks/", TASK | {"triggers": [{"on": "always", "task": "x"}]}, "triggers: No task is named 'x'"),
        ("tasks/", TASK | {"triggers": [{"on": "always", "task": "t"}]}, "triggers: That would make a cycle"),
        ("tasks/", TASK | {"triggers": [{"task": "t"}]}, "triggers.0.on: This field is required"),
        ("tasks/", TASK | {"deliver": [{}]}, "deliver: Give either a url or a target"),
        ("tasks/", TASK | {"deliver": [{"url": "slack://a/b/c"}]}, "deliver.0.url: Give an http"),
        (
            "tasks/",
            TASK | {"deliver": [{"url": "http://127.0.0.1:9/"}]},
            "deliver.0.url: 127.0.0.1:9 is not public",
        ),
        ("tasks/", TASK | {"webhook": {"secret": "not base64!"}}, "webhook: A Standard Webhooks secret"),
        ("tasks/", TASK | {"webhook": {"only": {"action": "opened"}}}, "webhook: Give an object"),
        (
            "runs/",
            {"kind": "command", "input": {"argv": "ls -l"}},
            "input: argv: Input should be a valid list",
        ),
        ("runs/", {"kind": "command", "input": {"argv": ["a"], "env": {"A=": ""}}}, "input: env.A="),
        (
            "runs/",
            {"kind": "mcp_tool", "input": {"server": "x", "tool": "t"}},
            "input: server: No MCP server",
        ),
        ("secrets/", {"name": "NIGHTCREW_TOKEN", "value": "v"}, "name: Give the name of an environment"),
        ("mcp-servers/", {"name": "m"}, "url: Give either"),
        ("mcp-servers/", {"name": "m", "argv": ["a"], "secrets": {"A": 1}}, "secrets: Give an object"),
        (
            "notification-targets/",
            {"name": "n", "url": "nope://x"},
            "url: Give an address that Apprise knows",
        ),
        ("service-accounts/", {"name": "root"}, "name: A user has this name"),
        ("service-accounts/", {"name": "s", "permissions": ["x"]}, "permissions: No permission"),
        ("connections/", {"name": "c", "prices": {"m": {"input": 1}}}, "prices: output: Field required"),
        ("agents/", {"name": "a", "tools": ["nope"]}, "tools: No tool is named 'nope'"),
        ("agents/", {"name": "a", "tools": "web_fetch"}, "tools: Expected a list"),
        ("agents/", {"name": "a", "tools": [{}]}, "tools.0: Not a valid string"),
        ("agents/", {"name": "a", "limits": {"steps": 0}}, "limits: steps:"),
        ("agents/", {"name": "a", "model": "gpt-5"}, "model: No connection is named 'gpt-5'"),
        ("agents/", {"name": "a", "fallback": "x/y"}, "fallback: No connection"),
        ("agents/", {"name": "a", "temperature": 3}, "temperature:"),
        ("agents/", {"name": "a", "context_tokens": 10}, "context_tokens:"),
        (
            "runs/",
            {"kind": "agent", "input": {"prompt": "p", "output_schema": {"type": 7}}},
            "input: output_schema: Is not",
        ),
        (
            "runs/",
            {"kind": "agent", "input": {"prompt": "p", "goal": {"text": "g", "rounds": 0}}},
            "input: goal.rounds",
        ),
        ("conversations/", {"agent": "nobody"}, "agent: No agent"),
        ("connections/", {"name": "c", "base_url": "localhost:11434"}, "base_url: Give an http"),
        ("connections/", {"name": "c", "base_url": "http://u:p@host/"}, "base_url: Leave logins"),
        ("connections/", {"name": "c", "api_key": "sk-a\nb"}, "api_key: A key is ASCII"),
        ("connections/", {"name": "c", "allowed_models": "a"}, "allowed_models: Give a list"),
        (
            "connections/",
            {"name": "c", "allowed_models": ["a"], "default_model": "b"},
            "default_model: Is not",
        ),
    ],
)
def test_a_bad_body_is_refused_by_field_and_stores_nothing(operator, path, body, start):
    before = row_counts()
    response = operator.post(
        V1 + path, json.dumps(body), content_type="application/json", HTTP_IDEMPOTENCY_KEY="k"
    )
    problem = assert_problem(response, 400)
    assert problem["detail"].startswith(start)
    assert list(problem["errors"]) == [start.partition(":")[0]]
    assert row_counts() == before


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b"[" * 100_000, 400), (b" " * 3_000_000, 413)],
    ids=["cut off", "list", "binary", "deep", "huge"],
)
def test_a_body_that_is_no_json_object_is_refused(operator, body, status):
    assert_problem(operator.post(V1 + "runs/", body, content_type="application/json"), status)


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("runs/?limit=1001", "limit"),
        ("runs/?limit=ten", "limit"),
        ("runs/?status=done", "status"),
        ("runs/?parent=7", "parent"),
        ("runs/?cursor=cD14", "cursor"),
        ("runs/RUN/?wait=61", "wait"),
        ("runs/RUN/?wait=nan", "wait"),
        ("runs/RUN/events/?order=up", "order"),
        ("runs/RUN/events/?cursor=cD14", "cursor"),
        ("schedules/preview/?cron=@daily&after=9999-12-31T23:59:59Z", "after"),
        ("schedules/preview/", "cron"),
    ],
)
def test_a_bad_query_is_refused_by_name(operator, query, field):
    run = operator.post(V1 + "runs/", {"kind": "errand", "input": {}}).json()["id"]
    assert list(assert_problem(operator.get(V1 + query.replace("RUN", run)), 400)["errors"]) == [field]


@pytest.mark.parametrize(
    ("path", "status"),
    [("tasks/a%00/", 400), ("runs/?kind=%00", 400), ("runs/7/", 404), ("runs", 404), ("x/", 404)],
)
def test_a_bad_address_is_a_problem_too(operator, path, status):
    assert_problem(operator.get(V1 + path), status)


def test_a_blank_message_is_refused_and_any_other_is_kept_as_written(plain):
    messages = f"{V1}conversations/{plain.post(V1 + 'conversations/').json()['id']}/messages/"
    assert list(assert_problem(plain.post(messages, {"text": " \n"}), 400)["errors"]) == ["text"]
    plain.post(messages, {"text": "  indented <b>{{ x }}\n"})
    assert [each["text"] for each in plain.get(messages).json()["results"]] == ["  indented <b>{{ x }}\n"]


@pytest.mark.parametrize("path", ["tasks/", "agents/", "connections/"])
def test_a_name_that_is_taken_is_refused(operator, path):
    body = TASK if path == "tasks/" else {"name": "t"}
    assert operator.post(V1 + path, body).status_code == 201
    assert list(assert_problem(operator.post(V1 + path, body), 400)["errors"]) == ["name"]
