"""An HTTP service's forms, files, charsets, paging, `select` and declared effects."""

import asyncio
import json
import re
from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from django.core.exceptions import ValidationError

from agents.catalog import ToolError
from agents.conversations import questions
from agents.models import Agent, Conversation, Message
from agents.rehearsals.job import rehearse
from agents.services.http.effects import effect_of
from jobs.models import Run, Service, Task
from jobs.runs.exposure import mark_of
from jobs.starting import run_now
from tests.harness.model import use, use_all
from tests.harness.tracker import KEY, Tracker
from tests.harness.waiting import free_port

PDF = b"%PDF-1.4\n\xe2\xe3 an invoice"
EFFECTS = {
    "POST /search": "read",
    "POST /graphql": "read",
    "POST /indexes/{name}/query": "read",
    "POST /reports/**": "read",
    "POST /reports/purge": "destructive",
    "GET /issues/*/close": "mutate",
}


@pytest.fixture
def desk(transactional_db):
    with Tracker() as desk:
        desk.service = Service(name="desk", base_url=f"{desk.url}/api", everyone=True)
        desk.service.secrets = {"Authorization": f"Bearer {KEY}", "X-Account": "12345678"}
        desk.service.settings = {"effects": EFFECTS}
        desk.service.save()
        yield desk


@pytest.fixture
def night(user, scripted, work, desk):
    """Runs a task that makes these calls, and gives their results."""

    def night(*steps, dry_run=False, **fields):
        tools = ["*", *(f"http__desk__{verb}" for verb in ("get", "send", "submit", "find"))]
        Agent.objects.update_or_create({"tools": tools, **fields}, owner=user, name="a")
        input = {"agent": "a", "prompt": scripted.script(use_all(*steps))}
        task = Task.objects.update_or_create({"input": input}, owner=user, name="night", kind="agent")[0]
        night.run = work(run_now(task, input, dry_run=dry_run))
        night.files = Conversation.objects.get(speakers__run=night.run).files
        return [each.text for each in Message.objects.filter(run=night.run, role="tool").order_by("pk")]

    return night


def get(path, **more):
    return use("http__desk__get", path=path, **more)


def send(path, body=None, method="POST", **more):
    return use("http__desk__send", method=method, path=path, body=body, **more)


def submit(**more):
    return use("http__desk__submit", method="POST", path="/media", **more)


def grant(verb, **more):
    return [{"tool": f"http__desk__{verb}", "at_most": 9, **more}]


def answer(body, **headers):
    return lambda _: web.Response(body=body, headers={k.replace("_", "-"): v for k, v in headers.items()})


def approve(night, work):
    questions.answer(night.run.questions.get(), "plain", approve=True)
    return work(Run.objects.get(kind="action"))


def test_a_form_is_sent_with_its_lists_and_nested_fields(night, desk):
    form = {"To": "+1 & é", "tag": ["a", "b"], "items": [{"id": 7}], "draft": True}
    night(submit(form=form), grants=grant("submit"))
    (seen,) = desk.seen
    assert (seen.headers["Content-Type"], parse_qsl(seen.body.decode())) == (
        "application/x-www-form-urlencoded",
        [("To", "+1 & é"), ("tag", "a"), ("tag", "b"), ("items[0][id]", "7"), ("draft", "true")],
    )


def test_a_service_whose_headers_name_forms_gets_a_body_as_one_but_no_other_method(night, desk):
    desk.service.secrets = {"content-type": "application/x-www-form-urlencoded"}
    desk.service.save()
    overrides = send("/a", {".method": "DELETE"}), submit(form={"_method": "DELETE"})
    night(send("/a", {"a": "b c"}), *overrides, grants=[*grant("send"), *grant("submit")])
    assert ([each.body for each in desk.seen], night.run.questions.count()) == ([b"a=b+c"], 0)


def test_a_grant_for_json_covers_no_form_and_no_file(night, desk):
    night(submit(form={"state": "closed"}), send("/a", form={"a": 1}), grants=grant("send"))
    assert (desk.seen, night.run.questions.count()) == ([], 1)


def test_what_is_uploaded_is_what_was_proposed_whatever_the_file_holds_later(night, desk, work):
    night(use("write_file", path="é.txt", content="Shown"), submit(form={"alt": "Ö"}, files={"f[]": "é.txt"}))
    proposal = night.run.questions.get()
    assert proposal.preview["title"] == "Upload é.txt to /media in desk"
    assert proposal.preview["rows"][1][:4] == ["f[]", "é.txt", "text/plain", "5"]
    night.files.write("é.txt", b"Swapped")
    assert approve(night, work).status == "succeeded"
    (seen,) = desk.seen
    parts = message_from_bytes(f"Content-Type: {seen.headers['Content-Type']}\n\n".encode() + seen.body)
    assert [each.get_payload(decode=True) for each in parts.get_payload()] == ["Ö".encode(), b"Shown"]
    assert 'name="f[]"; filename="é.txt"'.encode() in seen.body


def test_nothing_is_uploaded_if_the_file_and_its_copy_have_changed(night, desk, work):
    night(use("write_file", path="a.txt", content="Shown"), submit(file="a.txt"))
    for each in night.files.files():
        night.files.write(each.path, b"Other")
    assert ("a.txt has changed" in approve(night, work).error["message"], desk.seen) == (True, [])


def test_a_file_is_sent_as_the_whole_body_and_only_from_the_workspace(night, desk):
    steps = submit(file="a.csv"), submit(file="../a.csv"), submit(file="b.csv")
    results = night(use("write_file", path="a.csv", content="a,b"), *steps, grants=grant("submit"))
    (seen,) = desk.seen
    assert (seen.body, seen.headers["Content-Type"]) == (b"a,b", "text/csv")
    assert seen.headers["Content-Disposition"] == 'attachment; filename="a.csv"'
    assert ("leads out of the workspace" in results[2], "no file b.csv" in results[3]) == (True, True)


def test_a_text_is_read_in_its_charset(night, desk):
    cases = [("Świnoujście", "iso-8859-2", "iso-8859-2"), ("Привет", "utf-16-le", "utf-16le")]
    cases += [("Fähre", "utf-8", "iso-8859-1"), ("Fähre", "latin-1", "iso-8859-1"), ("Fähre", "utf-8", "x")]
    for index, (text, codec, declared) in enumerate(cases):
        desk.answers[f"/api/{index}"] = answer(
            text.encode(codec), Content_Type=f"text/plain; charset={declared}"
        )
    results = night(*(get(f"/{index}") for index in range(len(cases))))
    assert [each.splitlines()[-2] for each in results] == [text for text, *_ in cases]


def test_paging_headers_are_shown_and_others_are_not(night, desk):
    shown = {"X-Total-Count": "8143", "X-WP-TotalPages": "9", "X-Next-Page": "2", "Content-Range": "0-9/99"}
    desk.answers["/api/a"] = answer(b"[]", **shown, X_Account_Id="7", Set_Cookie="a=b")
    assert dict(re.findall(r"(?m)^([\w-]+): (.*)", night(get("/a"))[0])) == shown


@pytest.mark.parametrize("trusted", [False, True])
def test_a_file_is_saved_with_its_mark_and_without_the_key(night, desk, trusted):
    Service.objects.update(trusted=trusted)
    disposition = 'attachment; filename="../../March bill.pdf"'
    desk.answers["/api/a"] = answer(PDF + KEY.encode(), Content_Disposition=disposition)
    (result,), (file,) = night(get("/a")), night.files.files()
    assert re.fullmatch(r"downloads/March_bill-\w{8}\.pdf", file.path)
    assert (file.path in result, night.files.read(file.path)) == (True, PDF + b"*" * len(KEY))
    assert (mark_of(night.files.id) is None) == trusted


def test_a_large_export_is_saved_whole_and_only_its_start_is_shown(night, desk):
    export = b"berth,fee\n" * 600_000
    desk.answers["/api/a"] = answer(export, Content_Type="text/csv", Content_Disposition="attachment")
    (result,), (file,) = night(get("/a")), night.files.files()
    assert (file.size, file.path[-4:], "berth,fee" in result, len(result) < 3000) == (6_000_000, ".csv", 1, 1)


def test_a_rehearsal_fetches_a_file_again_and_replays_a_post_that_reads(night, desk, work):
    desk.answers["/api/a"] = answer(PDF)
    night(get("/a"), send("/search", {"q": "oar"}))
    rehearsal = work(rehearse(Task.objects.get(), {}))
    assert work(rehearsal.children.get()).events.filter(data__replayed=True).count() == 1
    assert [each.target for each in desk.seen] == ["/api/a", "/api/search", "/api/a"]


def test_select_gives_a_part_of_a_large_answer_and_cannot_unmask_a_key(night, desk):
    items = [{"id": number, "text": "x" * 1000} for number in range(6000)]
    desk.answers["/api/a"] = answer(json.dumps({"items": items, "key": KEY, "account": 12345678}).encode())
    (result,) = night(get("/a", select="[items[-1].id, reverse(key), account]"))
    assert '\n[5999,"***","***"]\n' in result


def test_a_select_that_fails_loses_no_answer_and_a_malformed_one_sends_nothing(night, desk):
    steps = send("/a", select="titel"), send("/b", select="abs(title)"), send("/c", select="a[")
    missing, misfit, malformed = night(*steps, grants=grant("send"))
    assert all(
        "was not applied" in each and "A ticket" in each and "Error" not in each for each in (missing, misfit)
    )
    assert ("Is not JMESPath" in malformed, desk.changes) == (True, ["POST /api/a", "POST /api/b"])


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_post_that_is_declared_a_read_runs_unasked_but_no_mutation_does(night, desk, dry_run):
    mutation = send("/graphql", {"query": "mutation { close(id: 1) }"})
    night(send("/search", {"q": "oar"}), send("/graphql", {"query": "{ a }"}), mutation, dry_run=dry_run)
    assert desk.changes == ["POST /api/search", "POST /api/graphql"]
    assert not any("Idempotency-Key" in each.headers for each in desk.seen)
    assert night.run.questions.count() == (not dry_run)


def test_no_grant_covers_a_path_that_is_declared_destructive(night, desk, work):
    night(send("/reports/purge"), grants=grant("send"))
    assert (desk.seen, night.run.questions.get().effect) == ([], "destructive")
    assert (approve(night, work).status, desk.changes) == ("succeeded", ["POST /api/reports/purge"])


def test_a_get_that_is_declared_a_change_is_proposed_and_not_reached_by_a_redirect(night, desk, work):
    desk.answers["/api/a"] = lambda _: web.Response(status=302, headers={"Location": "issues/1/close"})
    steps = get("/issues/1/close"), get("/a"), send("/issues/1/close", method="GET"), send("/b", method="GET")
    results = night(*steps)
    assert ("Use http__desk__send" in results[0], [each.target for each in desk.seen]) == (True, ["/api/a"])
    assert (approve(night, work).status, desk.seen[-1].target) == ("succeeded", "/api/issues/1/close")


@pytest.mark.parametrize(
    ("request_line", "body", "effect"),
    [
        ("POST /search?page=2", {"query": "mutation testing"}, "read"),
        ("PUT /search", None, "mutate"),
        ("POST /search/save", None, "mutate"),
        ("POST /indexes/a/query", None, "read"),
        ("POST /indexes/a%2Fdrop%3F/query", None, "mutate"),
        ("POST /indexes/drop;/query", None, "mutate"),
        ("POST /reports/a/b", None, "read"),
        *((f"POST /reports/{each}", None, "destructive") for each in ("PURGE/", "/%70urge", "purge.json;a")),
        ("GET /issues/a%2Fb/close", None, "mutate"),
        ("GET /graphql?query=mutation%7Ba%7D", None, "mutate"),
        ("GET /search?q=mutation(", None, "read"),
        ("POST /graphql", {"query": '{ search(text: "mutation") { id } }', "variables": {"id": 1}}, "read"),
        ("POST /graphql", [{"query": "{a}"}, {"query": "query A{a},mutation\ufeffB#\n{b}"}], "mutate"),
        ("POST /graphql?query=mutation+A($a:ID){a}", {"query": "{a}"}, "mutate"),
        ("POST /graphql", {"operations": r'{"query": "\u006dutation\n{a}"}'}, "mutate"),
        ("POST /graphql", {"extensions": {"persistedQuery": {"sha256Hash": "1"}}}, "mutate"),
    ],
)
def test_a_read_is_only_what_is_declared_and_a_change_is_any_spelling(request_line, body, effect):
    service = Service(base_url="https://desk.example", settings={"effects": EFFECTS})
    assert effect_of(service, *request_line.split(" ", 1), body) == effect


@pytest.mark.parametrize(
    "settings",
    [{"effects": {key: "read"}} for key in ("/search", "DELETE /a", "POST /**/a")] + [{"openapi": "a.json"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError) as error:
        Service(name="a", base_url="https://a.example", settings=settings).clean()
    assert list(error.value.message_dict) == ["settings"]


def test_the_key_goes_for_a_description_only_under_the_base_url_and_it_is_fetched_once(night, desk):
    paths = {"/api/cases/{id}/escalation": {"post": {"summary": "Escalate a ticket."}}}
    for place in "/api/spec", "/spec":
        desk.answers[place] = answer(json.dumps({"openapi": "3.1.0", "paths": paths}).encode())
        Service.objects.update(settings={"openapi": desk.url + place})
        finds = (use("http__desk__find", query=each) for each in ("escalating", "zebra"))
        found, none, _ = night(*finds, send(f"/cases/{len(place)}/escalation"))
        assert ("POST /cases/{id}/escalation" in found, "begin with: cases" in none) == (True, True)
    assert ["Authorization" in each.headers for each in desk.seen] == [True, False]
    assert night.run.questions.get().preview["title"] == "Escalate a ticket: /cases/5/escalation in desk"


def test_the_plainest_operation_with_all_the_words_is_found_first(night, desk):
    paths = {
        f"/issues/{{id}}/{each}": {"get": {"summary": f"List issue {each}"}} for each in ("events", "labels")
    }
    state = {"name": "state", "in": "query", "schema": {"enum": ["open", "closed"]}}
    paths["/issues"] = {"get": {"summary": "List repository issues"}}
    paths["/issues/{id}"] = {"patch": {"summary": "Update an issue", "parameters": [state]}}
    desk.answers["/spec"] = answer(json.dumps({"swagger": "2.0", "paths": paths}).encode())
    Service.objects.update(settings={"openapi": f"{desk.url}/spec"})
    queries = "list issues", "close an issue", "GET /issues/{id}/labels"
    results = night(*(use("http__desk__find", query=each) for each in queries))
    firsts = [each.splitlines()[3].partition(":")[0] for each in results]
    assert firsts == ["GET /issues", "PATCH /issues/{id}", "GET /issues/{id}/labels"]


def test_a_change_is_sent_again_only_once_and_with_a_new_token_which_is_masked(night, desk):
    def issue(_):
        return web.json_response({"access_token": f"token-number-{len(desk.seen)}", "token_type": "Bearer"})

    desk.answers = {
        "/token": issue,
        "/api/a": lambda _: web.Response(status=401, text="token-number-1 token-number-3"),
    }
    desk.service.oauth = {"token_url": f"{desk.url}/token", "client_id": "a", "client_secret": "b"}
    desk.service.save()
    (result,) = night(send("/a", {"a": 1}), grants=grant("send"))
    sent = [each for each in desk.seen if each.target == "/api/a"]
    assert [each.headers["Authorization"][-1] for each in sent] == ["1", "3"]
    assert {(each.body, each.headers["Idempotency-Key"]) for each in sent[1:]} == {
        (b'{"a": 1}', sent[0].headers["Idempotency-Key"])
    }
    assert "*** ***" in result


def test_a_test_names_the_cause(desk, user):
    def tried(**fields):
        service = Service(**{"name": "desk", "base_url": f"{desk.url}/api"} | fields)
        with pytest.raises(ToolError) as error:
            asyncio.run(service.driver.test(service, user))
        return str(error.value)

    desk.answers["/locked"] = lambda _: web.Response(status=401)
    assert "does not accept the key" in tried(base_url=f"{desk.url}/locked")
    assert "refuses the connection" in tried(base_url=f"http://127.0.0.1:{free_port()}")
    assert "does not speak TLS" in tried(base_url=desk.url.replace("http", "https"))
    assert "only under the base URL" in tried(settings={"openapi": f"{desk.url}/locked"})
    assert "is not an OpenAPI" in tried(settings={"openapi": f"{desk.url}/ticket"})
