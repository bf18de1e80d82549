"""Tasks that watch a list in an API."""

import hashlib

import pytest
from aiohttp import web
from django.core.exceptions import ValidationError

from agents.services.http import source
from jobs.models import Service
from tests.harness.tracker import KEY, Tracker

ISSUES = {"service": "desk", "path": "/issues?state=open", "key": "id"}
SIZE = 2


def link(address):
    return {"Link": f'</first>; rel="first", <{address}>; rel="next"'}


# For each way of paging: its parameter, and the answer for some rows, given where the next page starts.
STYLES = {
    "link": ("at", lambda rows, at, more: (rows, link(f"?state=open&at={at}") if more else {})),
    "github": (
        "at",
        lambda rows, at, more: (rows, link(f"/repos/1/issues?state=open&at={at}") if more else {}),
    ),
    "address": (
        "at",
        lambda rows, at, more: ({"results": rows, "next": more and f"/api/issues?state=open&at={at}"}, {}),
    ),
    "token": ("pageToken", lambda rows, at, more: ({"items": rows, "nextPageToken": str(at) * more}, {})),
    "cursor": (
        "cursor",
        lambda rows, at, more: ({"issues": rows, "response_metadata": {"next_cursor": str(at) * more}}, {}),
    ),
    "offset": (
        "startAt",
        lambda rows, at, more: (
            {"issues": rows, "startAt": at - SIZE, "total": at - SIZE + len(rows) + more},
            {},
        ),
    ),
    "page": (
        "page",
        lambda rows, at, more: (
            {"data": rows, "meta": {"page": at // SIZE, "total_pages": at // SIZE + more}},
            {},
        ),
    ),
    "more": ("offset", lambda rows, at, more: ({"issues": rows, "offset": str(at - SIZE), "more": more}, {})),
    "has_more": ("starting_after", lambda rows, at, more: ({"data": rows, "has_more": more}, {})),
}


class Desk(Tracker):
    """It lists `ids`, two to a page, with an ETag for each page's body."""

    def lists(self, ids, style="link"):
        self.ids, (self.parameter, self.answer) = ids, STYLES[style]
        self.answers["/api/issues"], self.statuses = self._page, []

    def gives(self, body, **more):
        self.answers["/api/issues"] = lambda _: web.json_response(body, **more)

    def _page(self, http):
        assert (http.query["state"], http.headers["Authorization"]) == ("open", f"Bearer {KEY}")
        at = int(http.query.get(self.parameter, 0))
        if at and self.parameter in ("page", "starting_after"):
            at = (at - 1) * SIZE if self.parameter == "page" else self.ids.index(at) + 1
        rows = [{"id": each} for each in self.ids[at : at + SIZE]]
        body, headers = self.answer(rows, at + SIZE, at + SIZE < len(self.ids))
        tag = f'"{hashlib.sha256(repr(body).encode()).hexdigest()}"'
        self.statuses.append(304 if http.headers.get("If-None-Match") == tag else 200)
        if self.statuses[-1] == 304:
            return web.Response(status=304)
        return web.json_response(body, headers=headers | {"ETag": tag})


@pytest.fixture
def desk(transactional_db):
    with Desk() as desk:
        effects = {"effects": {"GET /issues/*/close": "mutate"}}
        Service(**desk.fields | {"name": "desk"}, settings=effects, everyone=True).save()
        yield desk


@pytest.mark.parametrize("style", STYLES)
def test_a_list_is_followed_through_its_pages(watch, desk, style):
    desk.lists([1, 2, 3, 4], style)
    task = watch(**ISSUES)
    assert task.news("id") == [1, 2, 3, 4]
    desk.ids += [5, 6, 7]
    assert task.news("id") == [5, 6, 7]
    assert task.news() == []


def test_unchanged_pages_are_not_sent_again_and_a_later_one_is_still_read(watch, desk):
    desk.lists([9, 8, 7, 6, 5])
    task = watch(**ISSUES)
    assert task.news("id") == [5, 6, 7, 8, 9]
    desk.lists([9, 8, 7, 6, 5, 1])
    assert task.news("id") == [1]
    assert desk.statuses == [304, 304, 200]


def test_a_full_page_that_gains_a_next_one_is_read_again_in_time(watch, desk, monkeypatch):
    desk.lists([1, 2])
    task = watch(**ISSUES)
    assert (task.news("id"), task.news(), desk.statuses) == ([1, 2], [], [200, 304])
    desk.ids.append(3)
    monkeypatch.setattr(source, "CONDITION_SECONDS", 0)
    assert task.news("id") == [3]


def test_with_the_newest_first_it_stops_at_a_page_with_nothing_new(watch, desk):
    desk.lists(list(range(1000, 0, -1)))
    task = watch(**ISSUES, newest_first=True, first="skip")
    assert (task.news(), task.news(), desk.statuses) == ([], [], [200, 200, 200, 304])
    desk.lists(list(range(1005, 0, -1)))
    assert task.news("id") == [1001, 1002, 1003, 1004, 1005]
    assert len(desk.statuses) == 4


def test_a_page_that_select_empties_does_not_stop_it(watch, desk):
    desk.lists([1])
    task = watch(**ISSUES, newest_first=True, select="[?id < `50`].{id: id}")
    assert task.news("id") == [1]
    desk.lists([99, 98, 2, 1])
    assert task.news("id") == [2]


def test_one_object_is_a_list_of_one_and_the_key_is_masked(watch, desk):
    desk.gives({"tag": {"name": "v1"}, "note": KEY, "assets": []})
    task = watch(**ISSUES | {"key": "tag.name"})
    assert KEY not in task.news("note")[0]
    desk.gives({"tag": {"name": "v2"}})
    assert task.news("tag") == [{"name": "v2"}]


@pytest.mark.parametrize(
    ("body", "more", "cause"),
    [
        ([], {"status": 500}, "HTTP 500"),
        ("<html>", {"dumps": str}, "is not JSON"),
        ({"ok": False, "errors": []}, {}, "no list of objects"),
        ([{"number": 1}], {}, "The key id is missing from one of the items, which has: number"),
        ([{"id": 1}, {"id": "1"}], {}, "Two items have the same id: 1"),
        ({"data": [], "has_more": True}, {}, "goes on, but not where"),
        ({"data": [{"id": 1}], "next_cursor": "same"}, {}, "round in a circle"),
        ([{"id": 1}], {"headers": link("/admin?page=2")}, "outside the base URL"),
        ([{"id": 1}], {"headers": link("/api/%2e%2e/admin")}, "path is refused"),
        ([{"id": 1}], {"headers": link("/api/issues/1/close")}, "would change something"),
    ],
)
def test_a_broken_list_fails_the_task_with_its_cause(watch, desk, body, more, cause):
    desk.gives(body, **more)
    assert cause in watch(**ISSUES).failure()
    assert {each.target.partition("?")[0] for each in desk.seen} == {"/api/issues"}


def test_an_endless_list_fails_the_task(watch, desk):
    desk.lists(list(range(1000)))
    assert "more than 100 pages" in watch(**ISSUES).failure()
    assert len(desk.seen) == 2 * 100  # the check, and then its run


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"path": "/issues/1/close"}, "changes something"),
        ({"path": "/../admin"}, "could leave the service"),
        ({"select": "items["}, "not JMESPath"),
    ],
)
def test_a_bad_watch_is_not_saved(watch, desk, field, cause):
    with pytest.raises(ValidationError, match=cause):
        watch(**ISSUES | field)
