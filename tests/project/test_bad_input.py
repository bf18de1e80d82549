import json

import pytest
from django.apps import apps

V1 = "/api/v1/"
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
        ("agents/", {"name": "a", "tools": ["nope"]}, "tools: No tool is named 'nope'"),
        ("agents/", {"name": "a", "tools": "web_fetch"}, "tools: Give a list"),
        ("agents/", {"name": "a", "tools": [{}]}, "tools: No tool"),
        ("agents/", {"name": "a", "limits": {"steps": 0}}, "limits: steps:"),
        ("agents/", {"name": "a", "model": "gpt-5"}, "model: No connection is named 'gpt-5'"),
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
