"""Expanding and editing iCalendar data, as the reader does."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agents.isolation.calendar import occurrences
from agents.isolation.calendar.edits import new_event, rewritten
from agents.isolation.calendar.lines import Document
from agents.isolation.calendar.occurrences import Expander
from agents.isolation.calendar.parser import documents_in
from agents.isolation.calendar.types import Edit, Viewer
from tests.harness.caldav import event, ics

LONDON = ZoneInfo("Europe/London")
VIEWER = Viewer(LONDON.key, ["kim@quay.example"], "(?!)", "")
BERLIN = ";TZID=Europe/Berlin:"
WEEKLY = f"DTSTART{BERLIN}20310303T100000", "DURATION:PT30M", "RRULE:FREQ=WEEKLY;BYDAY=MO"


def listed(text, start="2031-03-01", end="2031-04-10", query=""):
    span = [datetime.fromisoformat(each).replace(tzinfo=LONDON) for each in (start, end)]
    documents = documents_in(text.encode()) if isinstance(text, str) else text
    return Expander(VIEWER).listing(documents, *span, query)


def starts(text, **span):
    return [each.start[5:16] for each in listed(text, **span).occurrences]


def edited(text, nth=0, series=False, **edit):
    id = listed(text).occurrences[nth].id
    return rewritten(Expander(VIEWER), [Document(text, "a.ics", "1")], id, Edit(**edit), series)


def zone(name, offset):
    rule = f"DTSTART:16010101T000000\r\nTZOFFSETFROM:{offset}\r\nTZOFFSETTO:{offset}"
    return f"BEGIN:VTIMEZONE\r\nTZID:{name}\r\nBEGIN:STANDARD\r\n{rule}\r\nEND:STANDARD\r\nEND:VTIMEZONE"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["DTSTART:20310401T090000Z"], ["04-01T10:00"]),
        (["DTSTART:20310401T090000"], ["04-01T09:00"]),
        (["DTSTART;TZID=Pacific Standard Time:20310401T090000"], ["04-01T17:00"]),
        (["DTSTART;VALUE=DATE:20310409"], ["04-09T00:00"]),
        (["DTSTART;VALUE=DATE:20310410"], []),
        (["DTSTART;VALUE=DATE:20310228", "DTEND;VALUE=DATE:20310301"], []),
        (["DTSTART:20310101T090000Z", "DURATION:P10W"], ["01-01T09:00"]),
        (["DTSTART:20310101T090000Z", "DTEND:20320101T090000Z"], ["01-01T09:00"]),
        (["DTSTART:20300101T090000Z", "RDATE:20310305T090000Z"], ["03-05T09:00"]),
        (["DTSTART;VALUE=DATE:19700315", "RRULE:FREQ=YEARLY"], ["03-15T00:00"]),
        (["DTSTART:20310401T090000Z", "STATUS:CANCELLED"], []),
        (
            ["DTSTART;TZID=America/New_York:20310303T090000", "RRULE:FREQ=WEEKLY;INTERVAL=2"],
            ["03-03T14:00", "03-17T13:00", "03-31T14:00"],
        ),
        (
            ["DTSTART;TZID=America/New_York:20310303T200000", "RRULE:FREQ=DAILY;UNTIL=20310304"],
            ["03-04T01:00", "03-05T01:00"],
        ),
    ],
)
def test_occurrences_are_in_the_users_zone(lines, expected):
    text = ics(event("A", *lines))
    assert (starts(text), listed(text).problems) == (expected, [])


def series():
    return ics(
        event("A", *WEEKLY[:2], f"{WEEKLY[2]};UNTIL=20310407T080000Z", "EXDATE:20310310T090000Z"),
        event("Moved", f"RECURRENCE-ID{BERLIN}20310317T100000", f"DTSTART{BERLIN}20310318T150000", uid="A"),
        event(
            "A",
            f"RECURRENCE-ID{BERLIN}20310324T100000",
            f"DTSTART{BERLIN}20310324T100000",
            "STATUS:CANCELLED",
        ),
    )


def test_a_series_has_its_exceptions():
    assert starts(series()) == ["03-03T09:00", "03-18T14:00", "03-31T09:00", "04-07T09:00"]
    assert starts(series(), start="2031-03-17", end="2031-03-18") == []


def test_each_resource_has_its_own_zones_and_an_unknown_one_is_marked():
    lunch = event("A", 'DTSTART;TZID="Own, Zone":20310303T120000')
    texts = [ics(zone(r"Own\, Zone", "+0300"), lunch), ics(zone(r"Own\, Zone", "+0100"), lunch), ics(lunch)]
    found = listed([Document(each, "a.ics") for each in texts]).occurrences
    assert [(each.start[11:16], each.unknown_zone) for each in found] == [
        ("09:00", False),
        ("11:00", False),
        ("12:00", True),
    ]


def test_events_that_share_a_uid_are_kept_apart_unless_they_are_versions():
    def pair(*second):
        return ics(event("A", "DTSTART:20310303T090000Z"), event("A", "DTSTART:20310304T090000Z", *second))

    assert (starts(pair()), starts(pair("SEQUENCE:1"))) == (["03-03T09:00", "03-04T09:00"], ["03-04T09:00"])


def test_only_busy_events_clash_even_with_one_that_the_query_hides():
    hour = "DTSTART:20310303T090000Z", "DURATION:PT1H"
    text = ics(
        event("Board", *hour),
        event("Dentist", "DTSTART:20310303T093000Z", "DURATION:PT1H"),
        event("Next", "DTSTART:20310303T103000Z", "DURATION:PT1H"),
        event("No", *hour, "ATTENDEE;PARTSTAT=DECLINED:MAILTO:Kim@quay.example"),
        event("Free", *hour, "TRANSP:TRANSPARENT", "ATTENDEE;PARTSTAT=DECLINED:mailto:ann@quay.example"),
        event("Day", "DTSTART;VALUE=DATE:20310303"),
    )
    assert {each.title: each.clashes or each.state for each in listed(text).occurrences} == {
        "Board": ["09:30-10:30"],
        "Dentist": ["09:00-10:00"],
        "Next": "",
        "No": "declined",
        "Free": "free",
        "Day": "",
    }
    assert [each.clashes for each in listed(text, query="dent").occurrences] == [["09:00-10:00"]]


@pytest.mark.parametrize(
    "bad",
    [
        event("Bad", "DTSTART:soon"),
        event("Bad"),
        event("Bad", "DTSTART:20310303T090000Z", "RRULE:FREQ=OFTEN"),
        event("Bad", "DTSTART:20310303T090000Z", "RRULE:FREQ=DAILY;INTERVAL=0"),
        event("Bad", "DTSTART:20010303T090000Z", "RRULE:FREQ=SECONDLY"),
        event("Bad", "DTSTART:20310303T090000Z", "RRULE:FREQ=SECONDLY;BYSETPOS=2;BYMONTH=2"),
        event("Bad", "DTSTART:20310303T090000Z").removesuffix("END:VEVENT"),
    ],
)
def test_a_broken_or_endless_event_is_reported_and_hides_nothing(bad, monkeypatch):
    monkeypatch.setattr(occurrences, "SECONDS_FOR_ONE", 0.5)
    found = listed(ics(bad, event("Good", *WEEKLY)))
    assert (found.total, [each[:5] for each in found.problems]) == (6, ["“Bad”"])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html><p>Log in",
        ics(event("A", *WEEKLY)).encode()[:-20],
        b"<!DOCTYPE a []><multistatus xmlns='DAV:'/>",
    ],
)
def test_what_is_no_whole_calendar_is_not_taken_for_an_empty_one(content):
    with pytest.raises(SystemExit):
        documents_in(content)


def test_an_edit_keeps_every_other_line():
    kept = [
        'X-ODD;X-P="a:b";Y=c:geo:1,2;3\\n',
        "CATEGORIES:a,b\\,c",
        f"DESCRIPTION:{'ü' * 90}",
        *(
            "BEGIN:VALARM",
            "UID:alarm",
            "SUMMARY:Ring",
            "ATTENDEE:mailto:a@b.example",
            "DURATION:PT5M",
            "END:VALARM",
        ),
    ]
    found = edited(
        ics(event("A", *WEEKLY, *kept)),
        1,
        title="B,\nATTENDEE:x",
        start="2031-03-11T12:00Z",
        end="2031-03-11T13:00Z",
    )
    lines = Document(found.text).text.split("\n")
    assert ([lines.count(each) for each in kept], found.guests) == ([2] * len(kept), [])
    assert {f"RECURRENCE-ID{BERLIN}20310310T100000", f"DTSTART{BERLIN}20310311T130000"} < set(lines)
    after = listed(found.text).occurrences
    assert [each.title for each in after[:3]] == ["A", "B, ATTENDEE:x", "A"]
    assert (after[1].id, after[1].attendees) == (found.id, [])


def test_a_moved_occurrence_is_edited_in_place():
    text = edited(series(), 1, location="Quay").text
    assert (text.count("BEGIN:VEVENT"), [each.location for each in listed(text).occurrences]) == (
        3,
        ["", "Quay", "", ""],
    )


@pytest.mark.parametrize(
    "start", ["DTSTART:20310303T090000", "DTSTART:20310303T090000Z", "DTSTART;VALUE=DATE:20310303"]
)
def test_one_occurrence_is_cancelled_however_its_series_gives_times(start):
    text = ics(event("A", start, "RRULE:FREQ=WEEKLY"))
    assert starts(edited(text, 5, cancelled=True).text) == starts(text)[:5]


def test_a_series_moves_with_its_exceptions_and_its_end():
    text = edited(
        series(), 2, True, title="B", start="2031-04-02T11:00+01:00", end="2031-04-02T12:00+01:00"
    ).text
    assert [(each.title, each.start[5:16], each.end[11:16]) for each in listed(text).occurrences] == [
        ("B", "03-05T11:00", "12:00"),
        ("Moved", "03-18T14:00", "14:00"),
        ("B", "04-02T11:00", "12:00"),
        ("B", "04-09T11:00", "12:00"),
    ]


def test_a_rule_that_cannot_follow_is_refused(capsys):
    text = ics(event("A", *WEEKLY[:2], "RRULE:FREQ=WEEKLY;BYDAY=MO,TH"))
    with pytest.raises(SystemExit):
        edited(text, 0, True, start="2031-03-04T09:00Z", end="2031-03-04T10:00Z")
    assert "cannot move to another day" in capsys.readouterr().err


def test_a_new_series_keeps_its_hour_and_its_last_day():
    edit = Edit("A", start="2031-03-24T09:00Z", end="2031-03-24T10:00Z")
    text = new_event("1", edit, "FREQ=WEEKLY;UNTIL=20310331", LONDON)
    assert (starts(text), "BEGIN:VTIMEZONE" in text) == (["03-24T09:00", "03-31T09:00"], True)
