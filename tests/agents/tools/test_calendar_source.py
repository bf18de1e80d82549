"""Tasks that watch a calendar, against Radicale."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from agents.services.calendar import source
from jobs.models import Service
from tests.harness.caldav import PASSWORD, Radicale, event, ics
from tests.harness.site import Site

HALF_HOUR = "DURATION:PT30M"


@pytest.fixture(scope="module")
def radicale():
    with Radicale() as server:
        yield server


@pytest.fixture
def account(radicale, transactional_db):
    account = radicale.account()
    login = {"settings": {"username": account.name}, "secrets": {"password": PASSWORD}}
    Service(name="diary", kind="calendar", base_url=account.url, everyone=True, **login).save()
    return account


@pytest.fixture
def at(monkeypatch):
    """Sets the source's clock to a time in July 2031, and returns the task."""

    def at(task, day, hour, minute):
        now = datetime(2031, 7, day, hour, minute, tzinfo=UTC)
        monkeypatch.setattr(source, "timezone", SimpleNamespace(now=lambda: now))
        return task

    return at


def test_each_occurrence_comes_once_when_it_is_near(watch, account, at):
    account.put("standup", event("Standup", "DTSTART:20310707T100000Z", HALF_HOUR, "RRULE:FREQ=DAILY"))
    task = watch(service="diary", minutes=10)
    assert at(task, 7, 9, 49).news() == []
    (item,) = at(task, 7, 9, 50).news()
    assert (item["title"], item["start"], "late" in item) == ("Standup", "2031-07-07T10:00:00+00:00", False)
    assert at(task, 7, 10, 5).news() == []
    assert at(task, 8, 9, 55).news("start") == ["2031-07-08T10:00:00+00:00"]


def test_a_moved_event_comes_again_and_a_renamed_one_does_not(watch, account, at):
    account.put("call", event("Call", "DTSTART:20310707T100000Z", HALF_HOUR))
    task = watch(service="diary")
    assert at(task, 7, 9, 50).news("title") == ["Call"]
    account.put("call", event("Renamed", "DTSTART:20310707T100000Z", HALF_HOUR, uid="Call"))
    assert at(task, 7, 9, 51).news() == []
    account.put("call", event("Call", "DTSTART:20310707T140000Z", HALF_HOUR))
    assert at(task, 7, 13, 50).news("start") == ["2031-07-07T14:00:00+00:00"]


def test_a_late_check_makes_up_for_what_began_since_the_last(watch, account, at):
    for name, start in [("Before", "0745"), ("Missed", "0900"), ("Running", "1000")]:
        account.put(name, event(name, f"DTSTART:20310707T{start}00Z", HALF_HOUR))
    task = watch(service="diary")
    assert at(task, 7, 8, 0).news() == []
    found = [(each["title"], each["late"]) for each in at(task, 7, 10, 10).news()]
    assert found == [("Missed", "It was over"), ("Running", "It had begun")]


def test_declined_events_are_left_out_and_whole_days_unless_asked_for(watch, account, at):
    declined = f"ATTENDEE;PARTSTAT=DECLINED:mailto:{account.name}"
    account.put("party", event("Party", "DTSTART:20310708T000000Z", HALF_HOUR, declined))
    account.put("holiday", event("Holiday", "DTSTART;VALUE=DATE:20310708"))
    assert at(watch(service="diary"), 7, 23, 50).news() == []
    assert watch(service="diary", all_day=True).news("title") == ["Holiday"]


def test_an_unreadable_event_is_told_of_once_and_a_lost_calendar_fails_the_task(watch, transactional_db, at):
    with Site() as site:
        broken = event("Broken", "DTSTART:20310707T100000Z", "RRULE:FREQ=NEVER")
        address = site.page(ics(broken), path="/diary.ics", kind="text/calendar")
        Service(name="diary", kind="calendar", base_url=address, everyone=True).save()
        task = at(watch(service="diary"), 7, 9, 50)
        assert "Broken" in task.news("left_out")[0]
        assert task.news() == []
        site.pages.clear()
        assert "HTTP 404" in task.failure()


def test_a_whole_day_begins_in_the_tasks_zone(watch, account, at):
    account.put("holiday", event("Holiday", "DTSTART;VALUE=DATE:20310708"))
    tokyo = watch(service="diary", all_day=True)
    tokyo.task.timezone = "Asia/Tokyo"
    tokyo.task.save()
    assert at(tokyo, 7, 14, 50).news("title") == ["Holiday"]
