import base64
import html
import json
from urllib.parse import quote, unquote

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from agents.services.http.paths import url_for
from jobs.models import Service
from tests.harness.model import use, use_all
from tests.harness.tracker import KEY, Tracker, counted
from tests.harness.waiting import free_port

CLIMBS = [
    "/../admin",
    "..",
    "/a/../../admin",
    "/%2e%2e/admin",
    "/%252e%252E/admin",
    "/..%2fadmin",
    "/..;/admin",
]
CLIMBS += [
    "/..\\admin",
    "/%c0%ae%c0%ae/admin",
    "/\uff0e\uff0e/admin",
    "/%u002e%u002e/",
    "/.%00./",
    "/.. /admin",
]
ELSEWHERE = ["//other.example/", "http://other.example/", "/a#b", "/a\r\nX: y", "/a?_method=DELETE"]


def play(api, model, tracker, *steps, **settings):
    agent = api.agent(tools=tracker.tools, **settings)
    run = api.ask(model.script(use_all(*steps)), agent=agent)
    return api.ended(run), api.results(run)


def redirect(location, status=302):
    return lambda _: web.Response(status=status, headers={"Location": location})


@pytest.mark.parametrize("path", CLIMBS + ELSEWHERE)
def test_a_path_that_could_lead_elsewhere_is_refused(path):
    with pytest.raises(ValueError, match=r"May not|Give a path"):
        url_for(Service(base_url="https://tracker.example/api"), path)


@given(
    st.lists(st.sampled_from([*"/.\\%?;@:a ", "..", "%2e", "%2f", "%25", "%5c", "é"]), max_size=8).map(
        "".join
    )
)
def test_whatever_path_is_taken_stays_under_the_base_url(path):
    try:
        url = url_for(Service(base_url="https://tracker.example/api/"), path)
    except ValueError:
        return
    steps = unquote(unquote(url.raw_path)).replace("\\", "/").split("/")
    assert (str(url.origin()), steps[:2], ".." in steps) == ("https://tracker.example", ["", "api"], False)


def test_paths_and_queries_arrive_as_they_were_meant(api, model, tracker):
    query = {"q": "a&b é", "open": True, "id": [1, 2]}
    paths = (
        f"{tracker.url}/api?page=2",
        "/100%25up/caf%E9/…",
        "issues/v1.2/.github",
        "/projects/group%2Fname",
        "/a b?x=1",
    )
    run, _ = play(api, model, tracker, *map(tracker.read, paths), tracker.read("/find?x=1", query=query))
    assert {each.target for each in tracker.seen} == {
        "/api?page=2",
        "/api/100%25up/caf%E9/%E2%80%A6",
        "/api/issues/v1.2/.github",
        "/api/projects/group%2Fname",
        "/api/a%20b?x=1",
        "/api/find?x=1&q=a%26b+%C3%A9&open=true&id=1&id=2",
    }
    assert {each.headers["Authorization"] for each in tracker.seen} == {f"Bearer {KEY}"}
    assert api.get(f"conversations/{run['transcript']}/")["exposed"]["by"] == f"the service {tracker.name}"


def test_the_key_is_masked_in_every_spelling(api, model, tracker):
    escaped = "".join(each if each.isalnum() else f"\\u{ord(each):04X}" for each in KEY)
    forms = [
        KEY,
        quote(KEY, safe=""),
        KEY.replace("/", "\\/"),
        escaped,
        html.escape(KEY).replace("=", "&#61;"),
    ]
    tracker.answers["/api/echo"] = lambda _: web.Response(
        text=" ".join(forms), status=401, headers={"Link": KEY}
    )
    run, (result,) = play(api, model, tracker, tracker.read("/echo"))
    assert ("HTTP 401" in result, result.count("***")) == (True, 6)
    stored = [api.events(run["id"]), api.list("services/"), [each.body for each in model.requests[-3:]]]
    assert "0123456789" not in json.dumps(stored)


def test_a_basic_login_is_masked_when_decoded_and_a_plain_header_is_not(api, model, tracker):
    login = base64.b64encode(b"robot:hunter2hunter2").decode()
    api.patch(
        f"services/{tracker.name}/",
        secrets={"Authorization": f"Basic {login}", "X-Org": "2", "X-Auth": "k=tries123"},
    )
    tracker.answers["/api/issues"] = lambda _: web.Response(text="2 tries with hunter2hunter2 tries123")
    assert "2 tries with *** ***" in play(api, model, tracker, tracker.read())[1][0]


def test_a_redirect_is_followed_only_by_a_read_and_within_the_base_url(api, model, tracker):
    with Tracker() as other:
        away = [f"{other.url}/api/x", "/admin", "/api-private", "/api/%2e%2e/admin", "/api/../admin"]
        tracker.answers = {f"/api/{n}": redirect(each) for n, each in enumerate(away)}
        tracker.answers |= {"/api/old": redirect("new"), "/api/issues/1/labels": redirect("/api/new", 307)}
        reads = [tracker.read(f"/{each}") for each in [*range(len(away)), "old"]]
        run, results = play(api, model, tracker, *reads, tracker.label(1), grants=[tracker.grant(1)])
        assert (other.seen, tracker.changes) == ([], ["POST /api/issues/1/labels"])
    assert [each.target for each in tracker.seen if "admin" in each.target or "private" in each.target] == []
    assert ("A ticket" in results[-2], counted(run, "failed")) == (True, {"get": 5, "send": 1})


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_change_that_gets_no_answer_is_sent_once_and_its_outcome_is_unknown(api, model, tracker, method):
    tracker.answers["/api/issues/1/labels"] = lambda http: http.transport.abort() or web.Response()
    steps = tracker.label(1, method), tracker.label(2, method)
    run, results = play(api, model, tracker, *steps, grants=[tracker.grant(2)])
    keys = {each.headers["Idempotency-Key"] for each in tracker.seen}
    assert (len(tracker.seen), len(keys), "outcome unknown" in results[0]) == (2, 2, True)
    assert (counted(run, "unknown"), counted(run, "done")) == ({"send": 1}, {"send": 1})
    assert [each["outcome"] for each in api.list("audit/", run=run["id"])] == ["succeeded", "interrupted"]


def test_a_change_that_never_left_has_failed(api, model, tracker):
    api.patch(f"services/{tracker.name}/", base_url=f"http://127.0.0.1:{free_port()}")
    run, _ = play(api, model, tracker, tracker.label(1), grants=[tracker.grant(1)])
    assert (counted(run, "failed"), counted(run, "unknown")) == ({"send": 1}, {})


def test_send_cannot_be_made_to_delete(api, model, tracker):
    override = use(tracker.tools[1], method="POST", path="/issues/1", body={"_method": "DELETE"})
    run, _ = play(api, model, tracker, tracker.label(1, "DELETE"), override, grants=[tracker.grant(9)])
    assert (tracker.seen, counted(run, "refused")) == ([], {"send": 2})


def test_a_trusted_service_exposes_nothing(api, model, tracker):
    api.patch(f"services/{tracker.name}/", trusted=True)
    play(api, model, tracker, tracker.read(), tracker.label(1), auto_approve=[tracker.tools[1]])
    assert tracker.changes == ["POST /api/issues/1/labels"]


def test_only_those_who_may_use_a_service_can(stack, api, model, tracker):
    assert stack.plain.list("services/") == []
    assert "may not use the service" in play(stack.plain, model, tracker, tracker.read())[1][0]
    api.patch(f"services/{tracker.name}/", everyone=True)
    assert ("A ticket" in play(stack.plain, model, tracker, tracker.read())[1][0], len(tracker.seen)) == (
        True,
        1,
    )


def test_a_key_does_not_follow_a_service_to_a_new_address(api, model, tracker):
    api.patch(f"services/{tracker.name}/", base_url=f"{tracker.url}/other")
    play(api, model, tracker, tracker.read())
    assert "Authorization" not in tracker.seen[0].headers


def test_a_service_that_an_agent_lists_keeps_its_name(api, tracker):
    api.agent(tools=tracker.tools[:1])
    route = f"services/{tracker.name}/"
    assert [api.http.delete(route).status_code, api.http.patch(route, json={"name": "b"}).status_code] == [
        409,
        409,
    ]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"name": "a.b"}, "ASCII letters"),
        ({"base_url": "https://a.example/?key=1"}, "Leave the query"),
        ({"secrets": {"Authorization": "Bearer a\nb"}}, "on one line"),
        ({"secrets": {"Bad name": "a"}}, "is not a header"),
        ({"secrets": ["a"]}, "Give an object"),
    ],
)
def test_a_bad_service_is_refused(api, fields, complaint):
    answer = api.http.post("services/", json={"name": "bad", "base_url": "https://a.example"} | fields)
    assert (answer.status_code, complaint in answer.text) == (400, True)
