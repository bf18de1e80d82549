"""A calendar's tools, against Radicale and a site that serves ICS files."""

import asyncio
import secrets
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from aiohttp import web
from django.core.exceptions import ValidationError

from agents.catalog import NoEffect, ToolError
from agents.conversations import questions
from agents.isolation.calendar.types import id_of
from agents.models import Agent
from agents.rehearsals.job import rehearse
from agents.services import oauth
from agents.services.calendar import client
from agents.services.calendar.kind import Calendar
from agents.services.calendar.schedule import occurrences_between
from agents.tools.results import unquoted
from agents.tools.services import tools_of_service
from jobs.conf import conf
from jobs.models import Run, Service, Task
from jobs.starting import run_now
from tests.harness.caldav import PASSWORD, Radicale, event, ics
from tests.harness.model import say, use
from tests.harness.serving import Server
from tests.harness.site import Site

TOKEN = "private-0123456789abcdef"
STANDUP = "DTSTART;TZID=Europe/Berlin:20310707T100000", "DURATION:PT30M", "RRULE:FREQ=WEEKLY"
FIRST, SECOND = (id_of("Standup", datetime(2031, 7, day, 8, tzinfo=UTC)) for day in (7, 14))
LUNCH = {"title": "Lunch", "start": "2031-07-07T12:00"}


@pytest.fixture(scope="module")
def radicale():
    with Radicale() as server:
        yield server


@pytest.fixture(scope="module")
def web_site():
    with Site() as site:
        yield site


@pytest.fixture
def account(radicale):
    account = radicale.account()
    account.put("standup", event("Standup", *STANDUP, "X-KEPT:yes"))
    return account


def service_at(url, account=None, password=PASSWORD, **settings):
    login = {"username": account.name} if account else {}
    secrets = {"password": password} if account else {}
    return Service(
        name="diary", kind="calendar", base_url=url, settings=login | settings, secrets=secrets, everyone=True
    )


@pytest.fixture
def night(user, scripted, work, account):
    """Runs a task in London that makes these calls in turn. The `granted` verbs need no approval."""
    service_at(account.url, account).save()

    def night(*calls, granted=(), dry_run=False):
        name = secrets.token_hex(4)
        grants = [{"tool": f"calendar__diary__{each}", "at_most": 9} for each in granted]
        tools = [each.name for each in tools_of_service(Service.objects.get())]
        Agent.objects.create(owner=user, name=name, tools=tools, grants=grants)
        input = {"agent": name, "prompt": scripted.script(*calls, end := say("Done."))}
        task = Task.objects.create(owner=user, name=name, kind="agent", input=input, timezone="Europe/London")
        run = work(run_now(task, input, dry_run=dry_run))
        proposals = list(run.questions.order_by("created_at"))
        return SimpleNamespace(run=run, told=end.requests[0].texts("tool"), proposals=proposals)

    return night


@pytest.fixture
def approve(work):
    def approve(proposal):
        questions.answer(proposal, "plain", approve=True)
        proposal.refresh_from_db()
        return work(proposal.action)

    return approve


def call(verb, **arguments):
    return use(f"calendar__diary__{verb}", **arguments)


def tried(service):
    try:
        return asyncio.run(Calendar().test(service, None))
    except ToolError as error:
        return str(error)


def starts(account):
    span = datetime(2031, 7, 1, tzinfo=UTC), datetime(2031, 7, 22, tzinfo=UTC)
    found = asyncio.run(occurrences_between(service_at(account.url, account), None, *span, "Europe/London"))
    return [each.start[8:16] for each in found.occurrences]


def test_a_day_is_listed_in_the_tasks_zone_with_its_clashes(night, account):
    account.put(
        "a",
        event("Dentist", "DTSTART:20310714T081500Z", "DURATION:PT1H", "LOCATION:Quay 7", "DESCRIPTION:Card"),
    )
    account.put("b", event("Fair", "DTSTART;VALUE=DATE:20310713", "DTEND;VALUE=DATE:20310715"))
    day, found, backwards = night(
        call("events", start="2031-07-14", end="2031-07-14"),
        call("events", start="2031-01-01", end="2031-12-31", query="quay", details=True),
        call("events", start="2031-07-14", end="2031-07-01"),
    ).told
    assert [each.partition(" | id ")[0] for each in unquoted(day).splitlines()] == [
        "From 2031-07-14 00:00 until 2031-07-15 00:00, in Europe/London. Events: 3.",
        "Sun 2031-07-13 to Mon 2031-07-14, all day | Fair",
        "Mon 2031-07-14 09:00-09:30 | Standup | repeats | CLASH with 09:15-10:15",
        "Mon 2031-07-14 09:15-10:15 | Dentist | at Quay 7 | CLASH with 09:00-09:30",
    ]
    assert SECOND in day
    assert "Card" not in day
    assert "Events: 1." in found
    assert "Card" in found
    assert "must be after" in backwards


def test_a_secret_address_is_only_read_and_never_shown_and_a_long_list_is_cut(night, web_site):
    path = f"/{TOKEN}/basic.ics"
    daily = event(f"See {web_site.url}{path}", "DTSTART:20310101T090000Z", "RRULE:FREQ=DAILY")
    url = web_site.page(ics(daily, event("Odd", "DTSTART:soon")), path=path).replace("http", "webcal")
    Service.objects.all().delete()
    (service := service_at(f"{url}?key={TOKEN}")).full_clean()
    service.save()
    (told,) = night(call("events", start="2031-01-01", end="2033-12-31")).told
    assert [each.name for each in tools_of_service(service)] == ["calendar__diary__events"]
    assert "Events: 1,096." in told
    assert "Left out: “Odd”" in told
    assert "Go on with start=203" in told
    assert TOKEN not in told + service.shown_url + tried(service_at(f"{web_site.url}/{TOKEN}/gone"))


def test_a_calendar_is_found_from_its_server_and_a_failure_has_its_cause(account, radicale):
    assert "CalDAV calendar “Work”" in tried(service_at(radicale.url, account))
    account.make_calendar("Home")
    assert "They are: Home, Work." in tried(service_at(radicale.url, account))
    assert "“Home”" in tried(service_at(radicale.url, account, calendar="home"))
    assert "does not accept the login" in tried(service_at(account.url, account, password="wrong"))
    assert "HTTP 404" in tried(service_at(f"{account.url}missing/", account))


def test_a_page_and_a_huge_file_are_refused(web_site, monkeypatch):
    assert "is a web page" in tried(service_at(web_site.page("<html>Log in</html>")))
    assert "more than 30 MB" in tried(service_at(web_site.page(b" " * (client.MAX_BYTES + 1))))


class Feed(Server):
    def __init__(self, onward=None):
        self.onward, self.logins = onward, []

    async def handle(self, http):
        self.logins.append(http.headers.get("Authorization"))
        if self.onward:
            return web.Response(status=302, headers={"Location": self.onward})
        return web.Response(text=ics(), status=401 if self.logins[-1] == "Bearer old" else 200)


def test_a_redirect_takes_no_login_along_and_reaches_no_private_host(account):
    with Feed() as other, Feed(f"{other.url}/a.ics") as first:
        service = service_at(f"{first.url}/a.ics", account)
        assert ("not a public address" in tried(service), other.logins) == (True, [])
        conf.private_hosts = {("127.0.0.1", other.port)}
        assert ("ICS file" in tried(service), other.logins, all(first.logins)) == (True, [None], True)


def test_a_users_own_calendar_is_on_a_public_host():
    with Feed() as feed:
        service = service_at(f"{feed.url}/a.ics")
        service.owner_id = 1
        with pytest.raises(NoEffect, match="not a public address") as error:
            asyncio.run(Calendar().test(service, None))
        assert (error.type, feed.logins) == (NoEffect, [])  # to try later would not help


def test_a_rejected_token_is_renewed(monkeypatch):
    async def access_token(service, user, rejected=""):
        return "new" if rejected == "old" else "old"

    monkeypatch.setattr(oauth, "access_token", access_token)
    with Feed() as feed:
        service = service_at(f"{feed.url}/a.ics")
        service.oauth = {"token_url": feed.url, "client_id": "a"}
        assert ("ICS file" in tried(service), feed.logins) == (True, ["Bearer old", "Bearer new"])


@pytest.mark.parametrize(
    "url",
    [
        "ftp://quay.example/a",
        "quay.example",
        "https://[",
        "https://a:b@quay.example/",
        "http://quay.example/dav/",
    ],
)
def test_a_bad_address_is_refused(db, url):
    with pytest.raises(ValidationError, match="base_url"):
        service_at(url, SimpleNamespace(name="kim")).full_clean()


def test_an_event_is_added_once_it_is_approved(night, account, approve):
    (proposal,) = night(call("add", **LUNCH, repeat="FREQ=DAILY;COUNT=2", location="Quay")).proposals
    assert (proposal.preview["title"], "Lunch" in account.text()) == (
        "Add “Lunch” on Mon 2031-07-07 12:00-13:00",
        False,
    )
    assert approve(proposal).status == "succeeded"
    assert starts(account) == ["07T09:00", "07T12:00", "08T12:00", "14T09:00", "21T09:00"]


def test_bad_arguments_are_explained(night):
    told = night(
        call("add", **LUNCH, end="2031-07-07T11:00"),
        call("add", **LUNCH, repeat="FREQ=SECONDLY"),
        call("change", id=FIRST),
    ).told
    told += night(
        call("change", id="00000000-ffffffff", title="A"),
        call("events", start="tomorrow"),
    ).told
    causes = [
        "before the start",
        "Give a daily",
        "something to change",
        "No event has this id",
        "Give a date",
    ]
    assert [cause in each for cause, each in zip(causes, told, strict=True)] == [True] * 5


def test_two_occurrences_of_a_series_are_changed_in_turn(night, account, approve):
    moved, cancelled = night(
        call("change", id=FIRST, start="2031-07-08T15:00"), call("change", id=SECOND, cancel=True)
    ).proposals
    assert moved.preview["title"] == "Move “Standup” to Tue 2031-07-08 15:00-15:30"
    assert moved.preview["rows"][1:] == [["When", "Mon 2031-07-07 09:00-09:30", "Tue 2031-07-08 15:00-15:30"]]
    assert [approve(each).status for each in (moved, cancelled)] == ["succeeded"] * 2
    assert (starts(account), account.text().count("X-KEPT:yes")) == (["08T15:00", "21T09:00"], 3)


def test_no_grant_replaces_a_description_that_the_model_saw_only_part_of(night, account):
    account.put("standup", event("Standup", *STANDUP, f"DESCRIPTION:{'Agenda. ' * 300}"))
    (proposal,) = night(call("change", id=FIRST, description="Agenda."), granted=["change"]).proposals
    assert "too long to be shown" in proposal.text


def test_a_grant_covers_no_cancellation_and_no_event_with_guests(night, account):
    account.put("a", event("Board", "DTSTART:20310701T090000Z", "ATTENDEE:mailto:ann@quay.example"))
    board = id_of("Board", datetime(2031, 7, 1, 9, tzinfo=UTC))
    guests, cancellation = night(
        call("change", id=board, title="Off"),
        call("change", id=FIRST, series=True, start="2031-07-07T11:00"),
        call("change", id=id_of("Standup", datetime(2031, 7, 7, 10, tzinfo=UTC)), cancel=True),
        granted=["change"],
    ).proposals
    assert "ann@quay.example" in guests.preview["warnings"][0]
    assert cancellation.preview["title"].startswith("Cancel “Standup” on Mon")
    assert starts(account) == ["01T10:00", "07T11:00", "14T11:00", "21T11:00"]


@pytest.mark.parametrize("at_the_last_moment", [False, True])
def test_someone_elses_change_is_not_overwritten(night, account, approve, radicale, at_the_last_moment):
    def invite():
        account.put("standup", event("Standup", *STANDUP, "ATTENDEE:mailto:ann@quay.example"))

    (proposal,) = night(call("change", id=FIRST, title="Mine")).proposals
    radicale.on_put = invite if at_the_last_moment else invite()
    assert (approve(proposal).status, "Mine" in account.text(), "ann@" in account.text()) == (
        "failed",
        False,
        True,
    )


def test_a_gateways_error_leaves_the_outcome_unknown(night, account, radicale):
    radicale.on_put = lambda: "504 Gateway Timeout"
    (told,) = night(call("add", **LUNCH), granted=["add"]).told
    assert ("outcome unknown" in told, account.text().count("SUMMARY:Lunch")) == (True, 1)


def test_a_dry_run_changes_nothing(night, account):
    before, calls = account.text(), (call("add", **LUNCH), call("change", id=FIRST, title="A"))
    run = night(*calls, granted=["add", "change"], dry_run=True).run
    assert (run.events.filter(type="tool_call", data__recorded=True).count(), account.text()) == (2, before)


def test_a_rehearsal_goes_on_although_the_real_run_moved_the_event(night, work):
    done = night(call("change", id=FIRST, start="2031-07-08T15:00"), granted=["change"])
    work(rehearse(done.run.task, {}))
    again = work(Run.objects.get(started_by="rehearsal"))
    assert again.events.filter(type="tool_call", data__recorded=True).count() == 1
