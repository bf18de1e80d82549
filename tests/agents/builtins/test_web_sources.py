"""Feeds and pages as sources, on a real site and through the real reader."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from agents.builtins.web import sources
from jobs.conf import conf
from jobs.models import Run, Task
from jobs.models.sources import SourceError, read_watch
from jobs.tasks.watching.looks import asking
from project.models import Token
from project.testing import use
from tests.harness.feeds import feed
from tests.harness.site import Site
from tests.harness.watches import check, fire
from tests.project.bearing import bearing


@pytest.fixture
def site():
    with Site() as site:
        conf.private_hosts = {("127.0.0.1", site.port)}
        yield site


@pytest.fixture
def news(site, user):
    """Shows each body in turn, and returns the new items of each look."""

    def news(what, *bodies, headers=None, **options):
        watched = read_watch({what: f"{site.url}/it", **options}, user)

        async def looks():
            cursor, seen, found = None, set(), []
            for body in bodies:
                site.page(body, path="/it", headers=headers or {})
                async with asking():
                    look = await watched.source.look(watched, cursor)
                found.append([each.data for each in look.items if each.key not in seen])
                cursor, seen = look.cursor, seen | {each.key for each in look.items}
            return found

        return asyncio.run(looks())

    return news


FEEDS = {
    "an edited entry": (feed(("1", "a")), feed(("2", "b"), ("1", "a corrected"))),
    "no ids": (feed(("", "a")), feed(("", "b"), ("", "a"))),
    "changing ids": (feed(("1", "a")), feed(("2", "b"), ("3", "a"))),
    "one id for all": (feed(("1", "a")), feed(("1", "b"), ("1", "a"))),
}


@pytest.mark.parametrize("bodies", FEEDS.values(), ids=FEEDS)
def test_a_feed_gives_each_entry_once(news, bodies):
    assert [[each["title"] for each in look] for look in news("feed", *bodies)] == [["a"], ["b"]]


def test_a_feed_is_asked_for_only_if_it_has_changed(news, site):
    first, second = news("feed", *[feed(("2", "b"), ("1", "a"))] * 2, headers={"ETag": '"v1"'})
    assert ([each["title"] for each in first], second, site.unchanged) == (["a", "b"], [], 1)


def shop(price, noise):
    return (
        f"<html><body><script>n={noise}</script><p>Updated at {noise}</p><p class=price>{price} crowns</p>"
        f"<p><a href='/cart?token={noise}'>Cart</a></p></body></html>"
    )


@pytest.mark.parametrize("options", [{"ignore": "^Updated"}, {"select": ".price"}])
def test_a_page_is_news_only_when_its_watched_text_changes(news, options):
    first, same, up, down = news("page", shop(40, 1), shop(40, 2), shop(50, 3), shop(40, 4), **options)
    assert ("40 crowns" in first[0]["text"], same) == (True, [])
    changes = [[line for line in look[0]["diff"].split("\n") if line[0] in "+-"] for look in (up, down)]
    assert changes == [["-40 crowns", "+50 crowns"], ["-50 crowns", "+40 crowns"]]


@pytest.mark.parametrize(
    ("what", "body", "options", "problem"),
    [
        ("feed", "<html><body>This domain is for sale.</body></html>", {}, "is not an RSS or Atom feed"),
        ("feed", "<rss><channel><ite", {}, "is a damaged feed"),
        ("page", shop(1, 1), {"select": ".cost"}, "has nothing that the selector '.cost' picks. Correct it"),
        ("page", shop(1, 1), {"ignore": ["."]}, "has no line that `ignore` leaves"),
        ("page", "<html><body><script>draw()</script></body></html>", {}, "without JavaScript"),
    ],
)
def test_a_broken_source_is_an_error_and_not_no_news(news, what, body, options, problem):
    with pytest.raises(SourceError, match=problem):
        news(what, body, **options)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"watch": {}}, "Give one of"),
        ({"watch": ["feed"]}, "Must be a JSON object"),
        ({"watch": {"feed": "ftp://news.example/"}}, "feed: Give an http"),
        ({"watch": {"feed": "http://127.0.0.1:1/"}}, "is not public"),
        ({"watch": {"page": "https://news.example/", "select": "p["}}, "select: Is not a CSS selector"),
        ({"watch": {"page": "https://news.example/", "ignore": "("}}, "Is not a regular expression"),
        (
            {"watch": {"feed": "https://news.example/", "each": True}, "conversation": "continue"},
            "must be fresh",
        ),
        (
            {"watch": {"feed": "https://news.example/"}, "precheck": {"url": "https://news.example/"}},
            "Give either",
        ),
    ],
)
def test_a_bad_watch_is_refused(user, fields, problem):
    task = {"name": "t", "kind": "agent", "input": {"prompt": "Look."}} | fields
    answer = bearing(Token(user=user).issue()).post("/api/v1/tasks/", task)
    assert (answer.status_code, problem in answer.text) == (400, True), answer.text


def test_a_scheduled_url_precheck_leaves_a_run_only_for_other_bytes(site, user, work):
    url = site.page("one", path="/it", headers={"ETag": '"1"'})
    Task.objects.create(owner=user, name="t", kind="errand", cron="* * * * *", precheck={"url": url})
    counts = []
    for body in ("one", "one", "two"):
        site.page(body, path="/it", headers={"ETag": f'"{body}"'})
        fire()
        check()
        list(map(work, Run.objects.claimable()))
        counts.append(Run.objects.filter(status="succeeded").count())
    assert (counts, Run.objects.count(), site.unchanged) == ([1, 1, 2], 2, 1)


def test_a_source_can_be_looked_at_before_a_task_is_saved(site, user):
    api, url = bearing(Token(user=user).issue()), site.page(feed(("1", "a")))
    found = api.post("/api/v1/watches/preview/", {"watch": {"feed": url}}).json()
    assert found == {"items": [{"title": "a", "link": "https://news.example/a"}]}
    broken = api.post("/api/v1/watches/preview/", {"watch": {"feed": f"{site.url}/gone"}})
    assert (broken.status_code, "answered HTTP 404" in broken.text) == (400, True)


@pytest.mark.parametrize(
    "watch", [{"page": "https://shop.example/", "select": ".price"}, {"service": "post"}]
)
def test_an_agent_schedules_a_watch_but_none_of_a_service_that_it_lacks(crew, user, watch):
    asked = use("schedule_task", name="price", prompt="Say if it has dropped.", cron="@hourly", watch=watch)
    outcome = crew.run_agent(
        "default", "Tell me when it drops.", user=user, replies=[asked, "Asked.", "Done."]
    )
    if "service" in watch:
        assert (outcome.questions, "a tool to read" in outcome.tool_calls[0].result) == ([], True)
        return
    assert "https://shop.example/" in outcome.questions[0].text
    crew.approve(outcome.questions[0])
    assert Task.objects.get().watch == watch


def atom(updated, *titles, padding=""):
    entries = (
        f"<entry><id>{day}</id><title>{day}</title><updated>2031-07-0{day}T00:00:00Z</updated></entry>"
        for day in titles
    )
    return (
        f'<feed xmlns="http://www.w3.org/2005/Atom"><updated>{updated}</updated>{"".join(entries)}'
        f"{padding}</feed><!-- made at {updated} -->"
    )


def test_a_feed_is_parsed_only_if_its_entries_have_changed(news, monkeypatch):
    monkeypatch.setattr(sources, "run_reader", reader := AsyncMock(wraps=sources.run_reader))
    found = news("feed", atom("01:00", 1), atom("02:00", 1), atom("03:00", 1, 2))
    assert ([[each["title"] for each in look] for look in found], reader.call_count) == (
        [["1"], [], ["2"]],
        2,
    )


def test_a_feed_whose_news_would_be_cut_off_is_an_error(news):
    padding = f"<rights>{'x' * 5_000_000}</rights>"
    assert len(news("feed", atom("", 2, 1, padding=padding))[0]) == 2
    with pytest.raises(SourceError, match="newest entries last"):
        news("feed", atom("", 1, 2, padding=padding))
